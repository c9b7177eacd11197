// The panels about one function or one source file, and the one about functions that the symbols do not fit.
import { ask } from "../lib/api.js";
import { POLL_MILLISECONDS } from "../lib/catalog.js";
import { facts, html, note } from "../lib/dom.js";
import { amount, count, counted, share } from "../lib/format.js";
import { link } from "../lib/links.js";
import { chosenMetric } from "../lib/metrics.js";
import { currentState, filtersOf, queryOf, redraw } from "../lib/state.js";
import { pager } from "../widgets/controls.js";
import { nothingFound, Panel } from "../widgets/panel.js";
import { distance, nameOf, placeLinks, sourceLink, disambiguated } from "../widgets/places.js";
import { sourceListing } from "../widgets/source_listing.js";
import { disagreementBadge, list, totalsColumns } from "../widgets/table.js";

/** @import {Changes} from "../lib/state.js" */
/** @import {FunctionReport, Neighbour, Component, PlaceRow, PageModel, Source, SymbolGaps, Totals} from "../lib/types.js" */
/** @import {Column} from "../widgets/table.js" */

const LIST_ROWS = 200;
const PAGE_ROWS = 25;
const FILE_ROWS = 1000;

/** @param {PageModel} model @param {Totals} totals */
function inWords(model, totals) {
  const metric = chosenMetric(model);
  if (totals.contexts === 0) return "Nothing";
  const figure = metric && `${amount(metric, totals[metric])} (${share(totals[metric], model.summary.totals[metric])})`;
  return [figure, counted(totals.contexts, "context")].filter(Boolean).join(" in ");
}

/**
 * @param {PageModel} model
 * @param {string} title
 * @param {Neighbour[]} rows
 * @param {number} total
 * @param {Totals} whole
 * @param {string} whenEmpty
 */
function neighbours(model, title, rows, total, whole, whenEmpty) {
  /** @type {Column<Neighbour>[]} */
  const columns = [
    { title, kind: "place", cell: placeLinks },
    ...totalsColumns(model, (/** @type {Neighbour} */ row) => row.totals, whole),
  ];
  return list(model, columns, disambiguated(rows), total, whenEmpty);
}

/**
 * @param {PageModel} model
 * @param {string} title
 * @param {Column<PlaceRow>["cell"]} cell
 * @param {Totals} whole
 * @returns {Column<PlaceRow>[]}
 */
function totalColumns(model, title, cell, whole) {
  return [{ title, kind: "place", cell }, ...totalsColumns(model, (/** @type {PlaceRow} */ row) => row.total, whole)];
}

/** @param {Changes} changes What narrows the contexts below to a line. @param {string} text */
function lineLink(changes, text) {
  const [line] = Object.values(changes);
  return link(changes, { class: "name", title: "Show the contexts through this line", "data-line": line }, text);
}

/** @param {PlaceRow} row @param {Changes} changes */
function lineCell(row, changes) {
  return [
    lineLink(changes, `Line ${row.line || distance(row.line_offset ?? 0)}`),
    html("span", { class: "source" }, row.self.contexts > 0 ? "allocates" : "calls"),
    disagreementBadge(row),
  ];
}

/** Highlights a line in the panel as it is, and scrolls to it. @param {HTMLElement} element @param {string} line */
function markLine(element, line) {
  for (const anchor of element.querySelectorAll("a[data-line]"))
    anchor.closest("tr, .line")?.classList.toggle("marked", anchor.getAttribute("data-line") === line);
  const row = element.querySelector(".marked");
  const box = row?.closest(".scroll, .listing");
  if (!row || !box) return;
  const top = row.getBoundingClientRect().top - box.getBoundingClientRect().top;
  if (top < 0 || top + row.clientHeight > box.clientHeight) box.scrollTop += top - box.clientHeight / 2;
}

/**
 * The figures of lines: beside their text if the daemon has it, and otherwise in a table.
 * @param {PageModel} model
 * @param {Source | undefined} source
 * @param {{guid?: string, line?: number | null, lines: PlaceRow[], line_count: number}} subject A function or the file.
 * @param {Totals} whole
 */
function linesOf(model, source, { guid, line: first, lines, line_count: lineCount }, whole) {
  /** @type {(row: PlaceRow) => Changes} */
  const narrowing = (row) => (guid ? { line_offset: String(row.line_offset) } : { line: String(row.line) });
  const columns = totalColumns(model, "Lines", (row) => lineCell(row, narrowing(row)), whole);
  const whenEmpty = "No context passes through it.";
  if (typeof source?.text !== "string") {
    const reason = source?.text_unavailable && note(`The code is not shown: ${source.text_unavailable}.`);
    return html("div", {}, list(model, columns, lines, lineCount, whenEmpty), reason);
  }
  const mismatch =
    source.text_fit === "changed" &&
    "This file has changed since it was compiled, so figures may stand beside the wrong lines.";
  const unplaced = lines.filter((row) => !row.line);
  const listing = sourceListing({
    text: source.text,
    lines,
    metric: chosenMetric(model),
    whole,
    around: guid ? [first ?? 0, ...lines.map((row) => row.line ?? 0)] : undefined,
    numberOf: (row, number) => lineLink(narrowing(row), number),
  });
  return html(
    "div",
    { class: "text" },
    mismatch && html("p", { class: "banner warning" }, mismatch),
    listing,
    unplaced.length > 0 && list(model, columns, unplaced, unplaced.length, whenEmpty),
    lineCount > lines.length &&
      note(`Only ${count(lines.length)} of ${counted(lineCount, "line")} show their figures. Filters narrow them.`),
  );
}

/** @param {PageModel} model @param {FunctionReport} report @param {Source | undefined} source */
function functionReport(model, report, source) {
  const { total } = report;
  const callers = report.callers.map((row) => ({ ...row, line: row.call_line, line_offset: row.call_line_offset }));
  return [
    html(
      "div",
      { class: "subject" },
      html("h3", {}, nameOf(report)),
      report.name && report.name !== report.short_name && html("p", { class: "code" }, report.name),
      facts([
        ["Total", inWords(model, total)],
        ["Self", inWords(model, report.self)],
        ["Defined at", report.file && sourceLink(report)],
        ["GUID", html("span", { class: "code" }, report.guid)],
      ]),
    ),
    html(
      "div",
      { class: "columns" },
      linesOf(model, source, report, total),
      html(
        "div",
        {},
        neighbours(model, "Callers", callers, report.caller_count, total, "None."),
        neighbours(model, "Callees", report.callees, report.callee_count, total, "None."),
      ),
    ),
  ];
}

/** @param {PageModel} model @param {string} file */
const sourceParameters = ({ state }, file) => ({ ...filtersOf(state), file, text: "true", limit: FILE_ROWS });

/**
 * Draws a panel anew when its source file is edited, which changes no stamp of the profile.
 * @param {Panel} panel
 * @returns {(model: PageModel, source: Source | undefined) => void} Sets the text that the panel shows.
 */
function watchSource(panel) {
  /** @type {{model: PageModel, source: Source} | undefined} */
  let shown;
  async function poll() {
    const before = shown;
    if (before && panel.element.isConnected && !document.hidden) {
      const { model, source } = before;
      const target = `source${queryOf({ profile: model.state.profile, file: source.file, text: "true", limit: 1 })}`;
      // The banners tell of a daemon or a profile that fails.
      const { text } = await ask(target).catch(() => source);
      if (shown === before && text !== source.text) {
        panel.invalidate();
        redraw();
      }
    }
    setTimeout(poll, POLL_MILLISECONDS);
  }
  poll();
  return (model, source) => void (shown = source?.file ? { model, source } : undefined);
}

/** @returns {Component} */
export function functionPanel() {
  const panel = new Panel("function", "Function");
  const watch = watchSource(panel);
  /** @param {PageModel} model */
  async function update(model) {
    const { state } = model;
    const parameters = { ...filtersOf(state), sort: chosenMetric(model) ?? "", limit: LIST_ROWS };
    await panel.load(
      model,
      `function/${encodeURIComponent(state.function)}`,
      parameters,
      async (/** @type {FunctionReport} */ report, fetchMore) => {
        const without = (/** @type {Error} */ error) => ({ text_unavailable: error.message });
        const source = report.file
          ? await fetchMore("source", sourceParameters(model, report.file)).catch(without)
          : undefined;
        watch(model, source);
        return functionReport(model, report, source);
      },
    );
    markLine(panel.element, currentState().line_offset);
  }
  return { element: panel.element, update };
}

/** @returns {Component} */
export function filePanel() {
  const panel = new Panel("file", "File");
  const watch = watchSource(panel);
  /** @param {PageModel} model */
  async function update(model) {
    const { state, summary } = model;
    await panel.load(model, "source", sourceParameters(model, state.file), (/** @type {Source} */ source) => {
      watch(model, source);
      const functions = totalColumns(model, "Functions", placeLinks, summary.totals);
      const whenEmpty = "No context passes through this file.";
      return [
        html("div", { class: "subject" }, html("h3", {}, source.file)),
        html(
          "div",
          { class: "columns" },
          linesOf(model, source, source, summary.totals),
          list(model, functions, disambiguated(source.functions), source.function_count, whenEmpty),
        ),
      ];
    });
    markLine(panel.element, currentState().line);
  }
  return { element: panel.element, update };
}

/** @returns {Component} */
export function symbolsPanel() {
  const panel = new Panel("symbols", "Functions that the symbols do not fit");
  /** @param {PageModel} model */
  function update(model) {
    const { state, summary } = model;
    const { offset } = state;
    const parameters = { ...filtersOf(state), sort: chosenMetric(model) ?? "", limit: PAGE_ROWS, offset };
    panel.load(model, "symbols", parameters, (/** @type {SymbolGaps} */ gaps) => {
      /** @param {string} title @param {Neighbour[]} rows @param {number} all */
      const part = (title, rows, all) =>
        neighbours(
          model,
          `${title} (${count(all)})`,
          rows,
          rows.length,
          summary.totals,
          all > 0 ? "No more." : "None.",
        );
      const shown = Math.max(gaps.unresolved.length, gaps.drifted.length);
      const page = { count: Math.max(gaps.unresolved_count, gaps.drifted_count), next: gaps.next };
      if (offset && shown === 0) return [nothingFound(model)];
      return [
        html(
          "div",
          { class: "columns" },
          part("Without a name", gaps.unresolved, gaps.unresolved_count),
          part("Changed since the profile", gaps.drifted, gaps.drifted_count),
        ),
        pager(page, Number(offset), shown, PAGE_ROWS),
      ];
    });
  }
  return { element: panel.element, update };
}
