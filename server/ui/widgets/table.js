// Tables of places and their totals. The daemon sorts them, so a click on a heading is a new request.
import { html, muted, note } from "../lib/dom.js";
import { amount, count, fraction, growth, share, signed, titleOf, trend } from "../lib/format.js";
import { link } from "../lib/links.js";
import { chosenMetric, shownMetrics } from "../lib/metrics.js";

/** @import {Child} from "../lib/dom.js" */
/** @import {Change, Metric, PageModel, Totals} from "../lib/types.js" */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Child[]} cell
 * @property {string} [kind] Its class: "place", "bar", or "least" and "minor" for what narrow panels leave out.
 * @property {Metric} [metric] What a click on the heading sorts by.
 */

/**
 * @template Row
 * @param {Column<Row>} column
 * @param {Metric | undefined} sort
 */
function heading({ title, kind, metric }, sort) {
  const hint = `Measure by ${titleOf(metric ?? "").toLowerCase()}`;
  const content = metric ? link({ metric }, { "data-key": `sort ${metric}`, title: hint }, title) : title;
  return html("th", { scope: "col", class: kind, "aria-sort": metric && metric === sort && "descending" }, content);
}

/**
 * @template Row
 * @param {PageModel} model
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 */
export function table(model, columns, rows) {
  const sort = chosenMetric(model);
  /** @param {Row} row */
  const cellsOf = (row) => columns.map(({ kind, cell }) => html("td", { class: kind }, html("div", {}, ...cell(row))));
  return html(
    "table",
    {},
    html("thead", {}, html("tr", {}, ...columns.map((column) => heading(column, sort)))),
    html("tbody", {}, ...rows.map((row) => html("tr", {}, ...cellsOf(row)))),
  );
}

/** @param {...[kind: string, fraction: number]} parts */
export function bar(...parts) {
  const pieces = parts.map(([kind, width]) => {
    const piece = html("i", { class: kind });
    piece.style.width = `${100 * width}%`;
    return piece;
  });
  return html("span", { class: "meter", "aria-hidden": "true" }, ...pieces);
}

/** @param {Metric} metric @param {Totals} totals @param {Totals} whole */
export function shareBar(metric, totals, whole) {
  const width = fraction(totals[metric], whole[metric]);
  const hasColdPart = ["total_size", "cold_size"].includes(metric) && totals.cold_size !== null;
  const cold = hasColdPart ? fraction(totals.cold_size, whole[metric]) : 0;
  return bar(["cold", cold], [hasColdPart ? "warm" : "plain", width - cold]);
}

/**
 * The columns of figures that the profile has.
 * @template Row
 * @param {PageModel} model
 * @param {(row: Row) => Totals} totalsOf
 * @param {Totals} whole What a full bar stands for.
 * @returns {Column<Row>[]}
 */
export function totalsColumns(model, totalsOf, whole) {
  const sort = chosenMetric(model);
  /** @type {Column<Row>[]} */
  const columns = shownMetrics(model).map((metric) => ({
    title: titleOf(metric),
    metric,
    kind: sort === metric ? undefined : "minor",
    cell(row) {
      const value = totalsOf(row)[metric];
      const kind = metric === "cold_size" ? "cold-text" : undefined;
      return [html("span", { class: value ? kind : "muted" }, amount(metric, value))];
    },
  }));
  if (sort) {
    columns.unshift({
      title: "Share",
      kind: "bar",
      cell: (row) => [shareBar(sort, totalsOf(row), whole), muted(share(totalsOf(row)[sort], whole[sort]))],
    });
  }
  return [...columns, { title: "Contexts", kind: sort && "least", cell: (row) => [count(totalsOf(row).contexts)] }];
}

/** Coloured by its sign. @param {Metric} metric @param {number | null} delta */
export function signedFigure(metric, delta) {
  return html("span", { class: trend(delta) }, signed(metric, delta));
}

/**
 * A full bar stands for the largest change among the rows.
 * @param {Change[]} rows @param {Metric} metric @param {string} type The class filter, if any.
 * @returns {Column<Change>}
 */
export function changeColumn(rows, metric, type = "") {
  const sizeOf = (/** @type {Change} */ { delta }) => Math.abs(delta[metric] ?? 0);
  const largest = Math.max(...rows.map(sizeOf));
  const cell = (/** @type {Change} */ row) => {
    const [before, after] = [row.base[metric], row.new[metric]];
    const title = `${amount(metric, before)} → ${amount(metric, after)}`;
    const relative = html("span", { class: "muted", title }, growth(before, after, type));
    return [bar([trend(row.delta[metric]), fraction(sizeOf(row), largest)]), relative];
  };
  return { title: "Change", kind: "bar", cell };
}

/** @param {{contexts_disagree?: boolean | null}} row */
export function disagreementBadge(row) {
  const title = "An allocation on this line is cold for only some of its callers. A hint takes at least cloning them.";
  return row.contexts_disagree && html("span", { class: "badge mixed", title }, "partly cold");
}

/** How well a place of one profile was found in another. @param {{removed?: boolean, unsure?: boolean}} row */
export function matchBadges({ removed, unsure }) {
  return [
    removed && html("span", { class: "badge", title: "The new code has no such line." }, "removed"),
    unsure && html("span", { class: "badge mixed", title: "The two sides could be matched otherwise." }, "unsure"),
  ];
}

/**
 * A table under a heading, of which the daemon may have sent only the largest rows.
 * @template Row
 * @param {PageModel} model
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {number} total
 * @param {string} whenEmpty
 */
export function list(model, columns, rows, total, whenEmpty) {
  const { title } = columns[0];
  const element = html("div", { class: "list", role: "group", "aria-label": title });
  if (rows.length === 0) {
    element.append(html("h3", {}, title), note(whenEmpty));
    return element;
  }
  element.append(html("div", { class: "scroll" }, table(model, columns, rows)));
  if (total > rows.length)
    element.append(note(`Showing ${count(rows.length)} of ${count(total)}. Filters narrow the list.`));
  return element;
}
