// The sections of the report that list lines: findings, the largest, and those that changed. Each opens its source.
import { html, muted, note } from "../lib/dom.js";
import { amount, count, counted, quoted, share, titleOf } from "../lib/format.js";
import { findingsList, unavailableNote } from "../widgets/findings_list.js";
import { placeLinks, disambiguated } from "../widgets/places.js";
import { sourceListing } from "../widgets/source_listing.js";
import { changeColumn, disagreementBadge, matchBadges, signedFigure, table, totalsColumns } from "../widgets/table.js";
import { section } from "./report_parts.js";

/** @import {Metric, PlaceRow, PageModel} from "../lib/types.js" */
/** @import {Column} from "../widgets/table.js" */
/** @import {ChangedRow, Located, Report} from "./report_types.js" */

const FIRST_ROWS = 10;
const FIRST_FINDINGS = 5;

/** @param {Report} report @param {Metric} metric */
const modelOf = (report, metric) =>
  /** @type {PageModel} */ (/** @type {unknown} */ ({ summary: report, state: { metric } }));

/** @param {Report} report @param {Located} place @param {Metric} metric */
function excerpt(report, { source, line }, metric) {
  const file = source === undefined ? undefined : report.sources?.[source];
  if (!line || file?.code?.[line] === undefined) return null;
  /** @type {string[]} */
  const code = [];
  for (const [number, text] of Object.entries(file.code)) code[Number(number) - 1] = text;
  const text = `${code.join("\n")}\n`;
  const listing = sourceListing({ text, lines: file.lines, metric, whole: report.totals, around: [line] });
  listing.querySelector(`[data-line="${line}"]`)?.classList.add("marked");
  const warning =
    file.fit === "changed" && note("This file has changed since it was compiled, so the lines may be off.");
  return html("div", { class: "excerpt" }, warning, listing);
}

/** Hides the items after the first few, and gives the button that shows them. @param {HTMLElement[]} items @param {number} first */
function folded(items, first) {
  if (items.length <= first + 2) return null;
  const rest = items.slice(first);
  const onclick = () => {
    for (const item of rest) item.hidden = false;
    button.remove();
  };
  const button = html("button", { class: "fold quiet", onclick }, `Show ${count(rest.length)} more`);
  for (const item of rest) item.hidden = true;
  return button;
}

/**
 * @template {Located} Row
 * @param {Report} report
 * @param {Metric} metric
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 */
function linesTable(report, metric, columns, rows) {
  const element = table(modelOf(report, metric), columns, disambiguated(rows));
  const drawn = [...element.tBodies[0].rows];
  drawn.forEach((row, index) => {
    const code = excerpt(report, rows[index], metric);
    if (!code) return;
    const below = html("tr", { class: "opened" }, html("td", { colspan: columns.length }, code));
    const onclick = () => {
      button.ariaExpanded = String(!below.isConnected);
      if (below.isConnected) below.remove();
      else row.after(below);
    };
    const button = html("button", { class: "opener", "aria-expanded": "false", "aria-label": "Source" });
    row.cells[0].firstElementChild?.prepend(button);
    row.classList.add("opens");
    row.addEventListener(
      "click",
      ({ target }) => (target === button || getSelection()?.isCollapsed !== false) && onclick(),
    );
  });
  return [element, folded(drawn, FIRST_ROWS)];
}

/** Unfolds a row of the table, opens its source, and goes there. @param {HTMLElement} largest @param {number} index */
export function revealLine(largest, index) {
  const row = /** @type {HTMLElement} */ (largest.querySelectorAll("tbody > tr:not(.opened)")[index]);
  if (row.hidden) /** @type {HTMLElement} */ (largest.querySelector(".fold")).click();
  /** @type {HTMLElement | null} */ (row.querySelector(".opener[aria-expanded=false]"))?.click();
  row.tabIndex = -1;
  row.focus({ preventScroll: true });
  row.scrollIntoView({ block: "center" });
}

/** @param {Report} report */
export function findingsSection(report) {
  const { unavailable, suggested_hide } = report;
  const findings = disambiguated(report.findings);
  const list = findingsList(findings, (finding) => {
    const code = excerpt(report, finding, finding.metric);
    return code && html("details", { open: finding === findings[0] }, html("summary", {}, "Source"), code);
  });
  return section(
    "findings",
    "Findings",
    [],
    findings.length > 0 ? list : note("No line stands out."),
    folded([...list.querySelectorAll("li")], FIRST_FINDINGS),
    unavailableNote(unavailable, report),
    suggested_hide &&
      note(
        "Allocation wrappers hide their callers. Make the report with ",
        html("code", {}, `--hide ${quoted(suggested_hide)}`),
      ),
  );
}

/** @param {Report} report @param {Metric} metric */
export function largestSection(report, metric) {
  const { rows, count: all, has_more } = report.measures[metric];
  const title = titleOf(metric).toLowerCase();
  /** @type {Column<PlaceRow & Located>[]} */
  const columns = [
    { title: "Line", kind: "place", cell: (row) => [...placeLinks(row), disagreementBadge(row)] },
    ...totalsColumns(modelOf(report, metric), (/** @type {PlaceRow} */ row) => row.self, report.totals),
  ];
  const whole = report.totals[metric] ?? 0;
  const rest = rows.reduce((left, row) => left - (row.self[metric] ?? 0), whole);
  return section(
    "top largest",
    "Largest lines",
    [],
    ...(rows.length > 0 ? linesTable(report, metric, columns, rows) : [note(`No line has any ${title}.`)]),
    has_more &&
      note(`Left out: ${counted(all - rows.length, "smaller line")}, with ${share(rest, whole)} of ${title}.`),
  );
}

/** @param {Report} report @param {Metric} metric */
export function changesSection(report, metric) {
  const { change, no_change } = report.measures[metric];
  const rows = change?.rows ?? [];
  /** @type {Column<ChangedRow>[]} */
  const columns = [
    { title: "Line", kind: "place", cell: (row) => [...placeLinks(row), ...matchBadges(row)] },
    changeColumn(rows, metric),
    { title: `Δ ${titleOf(metric).toLowerCase()}`, cell: (row) => [signedFigure(metric, row.delta[metric])] },
    { title: "Base", kind: "minor", cell: (row) => [amount(metric, row.base[metric])] },
    { title: "Now", kind: "minor", cell: (row) => [amount(metric, row.new[metric])] },
  ];
  const nothing = note(no_change ? `Not compared: ${no_change}.` : "No line has changed.");
  return section(
    "top changes",
    "Largest changes",
    [report.base?.normalize && muted("The base is scaled to the same total")],
    ...(rows.length > 0 ? linesTable(report, metric, columns, rows) : [nothing]),
    change?.has_more &&
      note(`Left out: ${counted(change.count - rows.length, "line")} that changed less or not at all.`),
  );
}
