// The panels about one function or one source file, and the one about functions that the symbols do not fit.
import { facts, html } from "./dom.js";
import { bytes, counted, share } from "./format.js";
import { Panel } from "./panel.js";
import { distance, nameOf, placeLinks, sourceLink } from "./places.js";
import { link } from "./links.js";
import { chosenMetric } from "./metrics.js";
import { currentState, lensOf } from "./state.js";
import { disagreementBadge, list, totalsColumns } from "./table.js";

/** @import {Changes} from "./state.js" */
/** @import {Column} from "./table.js" */
/** @import {FunctionReport, Neighbour, Part, PlaceRow, Scene, Source, SymbolGaps, Totals} from "./types.js" */

const LIST_ROWS = 200;
const FILE_ROWS = 1000;

/** @param {Totals} totals */
function inWords({ total_size: size, cold_size: cold, alloc_count: allocations, contexts }) {
  const parts = [
    size !== null && bytes(size),
    cold !== null && `${share(cold, size)} cold`,
    allocations !== null && counted(allocations, "alloc"),
    counted(contexts, "context"),
  ];
  return parts.filter(Boolean).join(" · ");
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
  return list(scene, columns, rows, total, whenEmpty);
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

/** A link that narrows the contexts below to this line. @param {PlaceRow} row @param {Changes} changes */
function lineCell(row, changes) {
  const text = `Line ${row.line || distance(row.line_offset ?? 0)}`;
  const role = row.self.contexts > 0 ? "allocates" : "calls";
  return [
    link(
      changes,
      { class: "name", title: "Show the contexts through this line", "data-line": Object.values(changes)[0] },
      text,
    ),
    html("span", { class: "source" }, role),
    disagreementBadge(row),
  ];
}

/** Marking a line needs no new answer. @param {HTMLElement} element @param {string} line */
function markLine(element, line) {
  for (const anchor of element.querySelectorAll("[data-line]"))
    anchor.closest("tr")?.classList.toggle("marked", anchor.getAttribute("data-line") === line);
  const row = element.querySelector("tr.marked");
  const box = row?.closest(".scroll");
  if (!(row instanceof HTMLElement) || !box) return;
  if (row.offsetTop + row.offsetHeight > box.scrollTop + box.clientHeight)
    box.scrollTop = row.offsetTop - box.clientHeight / 2;
}

/** @param {Scene} scene @param {FunctionReport} report */
function functionReport(scene, report) {
  const { total } = report;
  const lineColumns = totalColumns(
    scene,
    "Lines",
    (row) => lineCell(row, { line_offset: String(row.line_offset) }),
    total,
  );
  return [
    html(
      "div",
      { class: "subject" },
      html("h3", {}, nameOf(report)),
      report.name && report.name !== report.short_name && html("p", { class: "code" }, report.name),
      facts([
        ["Total", inWords(total)],
        ["Self", inWords(report.self)],
        ["Defined at", report.file && sourceLink(report)],
        ["GUID", html("span", { class: "code" }, report.guid)],
      ]),
    ),
    html(
      "div",
      { class: "columns" },
      html(
        "div",
        {},
        neighbours(scene, "Callers", report.callers, report.caller_count, total, "None."),
        neighbours(scene, "Callees", report.callees, report.callee_count, total, "None."),
      ),
      list(scene, lineColumns, report.lines, report.line_count, "No context passes through this function."),
    ),
  ];
}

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
      (/** @type {FunctionReport} */ report) => functionReport(scene, report),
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
    await panel.load(
      scene,
      "source",
      { ...lensOf(state), file: state.file, limit: FILE_ROWS },
      (/** @type {Source} */ source) => {
        const lines = totalColumns(scene, "Lines", (row) => lineCell(row, { line: String(row.line) }), summary.totals);
        const functions = totalColumns(scene, "Functions", placeLinks, summary.totals);
        const whenEmpty = "No context passes through this file.";
        return [
          html("div", { class: "subject" }, html("h3", {}, source.file)),
          html(
            "div",
            { class: "columns" },
            list(scene, lines, source.lines, source.line_count, whenEmpty),
            list(scene, functions, source.functions, source.function_count, whenEmpty),
          ),
        ];
      },
    );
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
    panel.load(scene, "symbols", { profile: state.profile, limit: LIST_ROWS }, (/** @type {SymbolGaps} */ gaps) => [
      html(
        "div",
        { class: "columns" },
        neighbours(scene, "Without a name", gaps.unresolved, gaps.unresolved_count, summary.totals, "None."),
        neighbours(scene, "Changed since the profile", gaps.drifted, gaps.drifted_count, summary.totals, "None."),
      ),
    ]);
  }
  return { element: panel.element, update };
}
