// Source text with the figures beside its lines. Stretches without figures are folded.
import { html, muted } from "../lib/dom.js";
import { amount, share, titleOf } from "../lib/format.js";
import { disagreementBadge, shareBar } from "./table.js";

/** @import {Child} from "../lib/dom.js" */
/** @import {Metric, PlaceRow, Totals} from "../lib/types.js" */

/**
 * @typedef {object} Listing
 * @property {string} text The whole file.
 * @property {PlaceRow[]} lines Each has `line`, `self` and `total`.
 * @property {Metric | undefined} metric
 * @property {Totals} whole What a full bar stands for.
 * @property {number[]} [around] Makes it an excerpt, from the first of these lines to the last.
 * @property {(row: PlaceRow, number: string) => Child} [numberOf] Replaces the number of a line that has figures.
 */

/** How many lines are shown on each side of one that matters. */
const MARGIN = 3;
/** Fewer lines are not worth the row that a fold takes. */
const MIN_FOLDED_LINES = 8;
const UNFOLDED_AT_ONCE = 500;
const MAX_LINE_CHARACTERS = 1000;

/** Splits at the line ends that compilers count. @param {string} text */
function linesOf(text) {
  return text.replace(/^\uFEFF|(\r\n|\r|\n)$/g, "").split(/\r\n|\r|\n/);
}

/** @param {Listing} listing @param {PlaceRow} row */
function figuresOf({ metric, whole }, { self, total }) {
  if (!metric) return [];
  const title = `${titleOf(metric)}: ${amount(metric, self[metric])} on this line, ${amount(metric, total[metric])} with what it calls`;
  return [
    html("span", { class: self.contexts > 0 && total[metric] ? "own" : "muted", title }, amount(metric, total[metric])),
    shareBar(metric, total, whole),
    muted(share(total[metric], whole[metric])),
  ];
}

/** @param {Listing} listing @param {number} number @param {string} code @param {PlaceRow | undefined} row */
function lineRow(listing, number, code, row) {
  const shown = code.length > MAX_LINE_CHARACTERS ? `${code.slice(0, MAX_LINE_CHARACTERS)}…` : code;
  return html(
    "div",
    { class: row ? "line measured" : "line", "data-line": number },
    html("span", { class: "figures" }, ...(row ? figuresOf(listing, row) : [])),
    html("span", { class: "number" }, (row && listing.numberOf?.(row, String(number))) || String(number)),
    html("code", {}, shown),
    row && disagreementBadge(row),
  );
}

/** @param {number} first @param {number} last @param {(number: number) => HTMLElement} rowOf @returns {HTMLElement} */
function fold(first, last, rowOf) {
  const onclick = () => {
    const end = Math.min(last, first + UNFOLDED_AT_ONCE - 1);
    const rows = Array.from({ length: end - first + 1 }, (_, i) => rowOf(first + i));
    button.replaceWith(...rows, ...(end < last ? [fold(end + 1, last, rowOf)] : []));
  };
  const button = html("button", { class: "fold quiet", onclick }, `Show lines ${first}–${last}`);
  return button;
}

/** @param {Listing} listing */
export function sourceListing(listing) {
  const { around } = listing;
  const code = linesOf(listing.text);
  const rows = new Map(listing.lines.map((row) => [row.line ?? 0, row]));
  const rowOf = (/** @type {number} */ number) => lineRow(listing, number, code[number - 1] ?? "", rows.get(number));
  const anchors = (around ?? [...rows.keys()]).filter((line) => line > 0).sort((a, b) => a - b);
  const body = html("div");
  let next = around ? Math.max(1, (anchors[0] ?? 1) - MARGIN) : 1;
  /** @param {number} last @param {boolean} mayFold */
  const addUpTo = (last, mayFold) => {
    const end = Math.min(last, code.length);
    if (mayFold && end - next >= MIN_FOLDED_LINES) body.append(fold(next, end, rowOf));
    else for (let number = next; number <= end; ++number) body.append(rowOf(number));
    next = Math.max(next, end + 1);
  };
  for (const line of anchors) {
    addUpTo(line - MARGIN - 1, true);
    addUpTo(line + MARGIN, false);
  }
  if (!around) addUpTo(code.length, true);
  // Figures past the end of a file that has become shorter are still shown.
  for (const line of new Set(anchors)) if (line > code.length && rows.has(line)) body.append(rowOf(line));
  return html("div", { class: "listing", tabindex: 0, role: "group", "aria-label": "Source" }, body);
}
