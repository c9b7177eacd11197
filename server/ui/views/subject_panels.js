// The panels about one function or one source file, and the one about functions that the symbols do not fit.
import { facts, html, note } from "../lib/dom.js";
import { amount, count, counted, share } from "../lib/format.js";
import { link } from "../lib/links.js";
import { chosenMetric } from "../lib/metrics.js";
import { currentState, lensOf } from "../lib/state.js";
import { pager } from "../widgets/controls.js";
import { nothingFound, Panel } from "../widgets/panel.js";
import { distance, nameOf, placeLinks, sourceLink, toldApart } from "../widgets/places.js";
import { sourceListing } from "../widgets/source_listing.js";
import { disagreementBadge, list, totalsColumns } from "../widgets/table.js";

/** @import {Changes} from "../lib/state.js" */
/** @import {FunctionReport, Neighbour, Part, PlaceRow, Scene, Source, SymbolGaps, Totals} from "../lib/types.js" */
/** @import {Column} from "../widgets/table.js" */

const LIST_ROWS = 200;
const PAGE_ROWS = 25;
const FILE_ROWS = 1000;

/** @param {Scene} scene @param {Totals} totals */
function inWords(scene, totals) {
  const metric = chosenMetric(scene);
  if (totals.contexts === 0) return "Nothing";
  const figure = metric && `${amount(metric, totals[metric])} (${share(totals[metric], scene.summary.totals[metric])})`;
  return [figure, counted(totals.contexts, "context")].filter(Boolean).join(" in ");
}

/**
 * @param {Scene} scene
 * @param {string} title
 * @param {Neighbour[]} rows
 * @param {number} total
 * @param {Totals} whole
 * @param {string} whenEmpty
 */
function neighbours(scene, title, rows, total, whole, whenEmpty) {
  /** @type {Column<Neighbour>[]} */
  const columns = [
    { title, kind: "place", cell: placeLinks },
    ...totalsColumns(scene, (/** @type {Neighbour} */ row) => row.totals, whole),
  ];
  return list(scene, columns, toldApart(rows), total, whenEmpty);
}

/**
 * @param {Scene} scene
 * @param {string} title
 * @param {Column<PlaceRow>["cell"]} cell
 * @param {Totals} whole
 * @returns {Column<PlaceRow>[]}
 */
function totalColumns(scene, title, cell, whole) {
  return [{ title, kind: "place", cell }, ...totalsColumns(scene, (/** @type {PlaceRow} */ row) => row.total, whole)];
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

/** Marking a line needs no new answer. @param {HTMLElement} element @param {string} line */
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
 * @param {Scene} scene
 * @param {Source | undefined} source
 * @param {{guid?: string, line?: number | null, lines: PlaceRow[], line_count: number}} subject A function or the file.
 * @param {Totals} whole
 */
function linesOf(scene, source, { guid, line: first, lines, line_count: lineCount }, whole) {
  /** @type {(row: PlaceRow) => Changes} */
  const narrowing = (row) => (guid ? { line_offset: String(row.line_offset) } : { line: String(row.line) });
  const columns = totalColumns(scene, "Lines", (row) => lineCell(row, narrowing(row)), whole);
  const whenEmpty = "No context passes through it.";
  if (typeof source?.text !== "string") {
    const reason = source?.text_unavailable && note(`The code is not shown: ${source.text_unavailable}.`);
    return html("div", {}, list(scene, columns, lines, lineCount, whenEmpty), reason);
  }
  const misfit =
    source.text_fit === "changed" &&
    "This file has changed since it was compiled, so figures may stand beside the wrong lines.";
  const unplaced = lines.filter((row) => !row.line);
  const listing = sourceListing({
    text: source.text,
    lines,
    metric: chosenMetric(scene),
    whole,
    around: guid ? [first ?? 0, ...lines.map((row) => row.line ?? 0)] : undefined,
    numberOf: (row, number) => lineLink(narrowing(row), number),
  });
  return html(
    "div",
    { class: "text" },
    misfit && html("p", { class: "banner warning" }, misfit),
    listing,
    unplaced.length > 0 && list(scene, columns, unplaced, unplaced.length, whenEmpty),
    lineCount > lines.length &&
      note(`Only ${count(lines.length)} of ${counted(lineCount, "line")} show their figures. Filters narrow them.`),
  );
}

/** @param {Scene} scene @param {FunctionReport} report @param {Source | undefined} source */
function functionReport(scene, report, source) {
  const { total } = report;
  const callers = report.callers.map((row) => ({ ...row, line: row.call_line, line_offset: row.call_line_offset }));
  return [
    html(
      "div",
      { class: "subject" },
      html("h3", {}, nameOf(report)),
      report.name && report.name !== report.short_name && html("p", { class: "code" }, report.name),
      facts([
        ["Total", inWords(scene, total)],
        ["Self", inWords(scene, report.self)],
        ["Defined at", report.file && sourceLink(report)],
        ["GUID", html("span", { class: "code" }, report.guid)],
      ]),
    ),
    html(
      "div",
      { class: "columns" },
      linesOf(scene, source, report, total),
      html(
        "div",
        {},
        neighbours(scene, "Callers", callers, report.caller_count, total, "None."),
        neighbours(scene, "Callees", report.callees, report.callee_count, total, "None."),
      ),
    ),
  ];
}

/** @param {Scene} scene @param {string} file */
const sourceParameters = ({ state }, file) => ({ ...lensOf(state), file, text: "true", limit: FILE_ROWS });

/** @returns {Part} */
export function functionPanel() {
  const panel = new Panel("function", "Function");
  /** @param {Scene} scene */
  async function update(scene) {
    const { state } = scene;
    const parameters = { ...lensOf(state), sort: chosenMetric(scene) ?? "", limit: LIST_ROWS };
    await panel.load(
      scene,
      `function/${encodeURIComponent(state.function)}`,
      parameters,
      async (/** @type {FunctionReport} */ report, askMore) => {
        const without = (/** @type {Error} */ error) => ({ text_unavailable: error.message });
        const source = report.file
          ? await askMore("source", sourceParameters(scene, report.file)).catch(without)
          : undefined;
        return functionReport(scene, report, source);
      },
    );
    markLine(panel.element, currentState().line_offset);
  }
  return { element: panel.element, update };
}

/** @returns {Part} */
export function filePanel() {
  const panel = new Panel("file", "File");
  /** @param {Scene} scene */
  async function update(scene) {
    const { state, summary } = scene;
    await panel.load(scene, "source", sourceParameters(scene, state.file), (/** @type {Source} */ source) => {
      const functions = totalColumns(scene, "Functions", placeLinks, summary.totals);
      const whenEmpty = "No context passes through this file.";
      return [
        html("div", { class: "subject" }, html("h3", {}, source.file)),
        html(
          "div",
          { class: "columns" },
          linesOf(scene, source, source, summary.totals),
          list(scene, functions, toldApart(source.functions), source.function_count, whenEmpty),
        ),
      ];
    });
    markLine(panel.element, currentState().line);
  }
  return { element: panel.element, update };
}

/** @returns {Part} */
export function symbolsPanel() {
  const panel = new Panel("symbols", "Functions that the symbols do not fit");
  /** @param {Scene} scene */
  function update(scene) {
    const { state, summary } = scene;
    const { offset } = state;
    const parameters = { ...lensOf(state), sort: chosenMetric(scene) ?? "", limit: PAGE_ROWS, offset };
    panel.load(scene, "symbols", parameters, (/** @type {SymbolGaps} */ gaps) => {
      /** @param {string} title @param {Neighbour[]} rows @param {number} all */
      const part = (title, rows, all) =>
        neighbours(
          scene,
          `${title} (${count(all)})`,
          rows,
          rows.length,
          summary.totals,
          all > 0 ? "No more." : "None.",
        );
      const shown = Math.max(gaps.unresolved.length, gaps.drifted.length);
      const page = { count: Math.max(gaps.unresolved_count, gaps.drifted_count), next: gaps.next };
      if (offset && shown === 0) return [nothingFound(scene)];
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
