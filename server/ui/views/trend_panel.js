// The chosen metric over many profiles, and the places that changed most. Each profile opens its comparison.
import { sentenceOf } from "../lib/api.js";
import { facts, html, muted, note, svg } from "../lib/dom.js";
import { abbreviated, amount, difference, fraction, growth, titleOf, trend } from "../lib/format.js";
import { link, toView } from "../lib/links.js";
import { chosenMetric } from "../lib/metrics.js";
import { filtersOf } from "../lib/state.js";
import { field, numberField, pager, segments } from "../widgets/controls.js";
import { Panel, warningsIn } from "../widgets/panel.js";
import { groupingsOf, placeLinks, disambiguated } from "../widgets/places.js";
import { matchBadges, signedFigure, table } from "../widgets/table.js";
import { hideTooltip, showTooltip } from "../widgets/tooltip.js";

/** @import {Component, PageModel, Trend, TrendRow} from "../lib/types.js" */
/** @import {Column} from "../widgets/table.js" */

const PAGE_ROWS = 15;
const LAST_PROFILES = "30";
/** More columns than this may be too narrow for their labels. */
const MAX_LABELLED = 10;
const MAX_LABEL_LENGTH = 16;
const SPARK = { width: 120, height: 18 };

/** @param {PageModel} model @param {Trend} answer @param {number} index @param {string} label */
function column({ state }, { metric, points }, index, label) {
  const { profile, modified, totals, problem } = points[index];
  const before = points.slice(0, index).findLast((each) => each.totals);
  const [value, old] = [totals?.[metric], before?.totals?.[metric]];
  const change = typeof value === "number" && typeof old === "number" ? value - old : null;
  const fill = html("i");
  fill.style.height = `${100 * fraction(value, Math.max(...points.map((each) => each.totals?.[metric] ?? 0)))}%`;
  const figures = facts([
    [titleOf(metric), totals && amount(metric, value)],
    ["Change", typeof value === "number" && typeof old === "number" && difference(metric, old, value)],
    ["Written", modified && new Date(modified).toLocaleString()],
  ]);
  const action = totals && before ? `Compare with ${before.profile}` : "Open";
  /** @param {{clientX: number, clientY: number}} at */
  const describe = (at) =>
    showTooltip(
      at,
      html("strong", {}, profile),
      figures,
      html("p", { class: "muted" }, problem ? sentenceOf(problem) : action),
    );
  return link(
    toView("", { profile, base: (totals && before?.profile) ?? "", zoom: "" }),
    {
      class: totals ? "point" : "point gap",
      "aria-label": `${profile}: ${totals ? amount(metric, value) : "no figures"}. ${action}`,
      "aria-current": profile === state.profile && "true",
      onpointermove: describe,
      onpointerleave: hideTooltip,
      onfocus({ target }) {
        const { right, bottom } = target.getBoundingClientRect();
        describe({ clientX: right, clientY: bottom });
      },
      onblur: hideTooltip,
    },
    html("span", { class: "value" }, amount(metric, value)),
    html("span", { class: `value ${trend(change)}` }, change !== null && growth(old, value)),
    html("span", { class: "column" }, fill),
    html("span", { class: "source" }, html("bdi", {}, label)),
  );
}

/** @param {PageModel} model @param {Trend} answer */
function chart(model, answer) {
  const { points } = answer;
  const labels = abbreviated(
    points.map(({ profile }) => profile),
    MAX_LABEL_LENGTH,
  );
  const columns = labels.map((label, i) => column(model, answer, i, label));
  const ends = [points[0], points[points.length - 1]].map(({ profile, totals }) =>
    html("span", {}, `${profile}: ${amount(answer.metric, totals?.[answer.metric])}`),
  );
  const help = muted("Click a profile to compare it with the one before.");
  return [
    html("div", { class: "points" }, ...columns),
    html("div", { class: points.length > MAX_LABELLED ? "note ends" : "note ends few" }, ends[0], help, ends[1]),
  ];
}

/** From zero to its largest value. A gap breaks the line. @param {TrendRow} row */
function sparkline({ values, change }) {
  const largest = Math.max(...values.map((value) => value ?? 0));
  const steps = values.map((value, i) => {
    if (value === null) return "";
    const at = `${1 + fraction(i, values.length - 1) * (SPARK.width - 2)} ${SPARK.height - 1 - fraction(value, largest) * (SPARK.height - 2)}`;
    return typeof values[i - 1] === "number" ? `L${at}` : `M${at}h0`;
  });
  return svg(
    "svg",
    { ...SPARK, class: `spark ${trend(change)}`, "aria-hidden": "true" },
    svg("path", { d: steps.join("") }),
  );
}

/** @param {PageModel} model @param {Trend} answer @param {string} title */
function changes(model, { metric, rows }, title) {
  const firstOf = (/** @type {TrendRow} */ row) => row.values.find((value) => value !== null);
  const lastOf = (/** @type {TrendRow} */ row) => row.values.findLast((value) => value !== null);
  /** @type {Column<TrendRow>[]} */
  const columns = [
    { title, kind: "place", cell: (row) => [...placeLinks(row, { profile: row.last_profile }), ...matchBadges(row)] },
    { title: "Course", kind: "bar", cell: (row) => [sparkline(row)] },
    { title: "First", kind: "minor", cell: (row) => [amount(metric, firstOf(row))] },
    { title: "Last", kind: "minor", cell: (row) => [amount(metric, lastOf(row))] },
    { title: "Change", cell: ({ change }) => [signedFigure(metric, change)] },
  ];
  return html("div", { class: "list" }, table(model, columns, disambiguated(rows)));
}

/** @returns {Component} */
export function trendPanel() {
  const grouping = segments("by", "Group by");
  const ordering = segments("order", "Order");
  const pattern = field("profiles", "Profiles", { placeholder: "*", title: "A shell pattern, such as nightly-*" });
  const last = numberField("last", "Last", { min: 1, step: 1, title: "How many profiles, from the end" });
  const panel = new Panel("trend", "Trend", grouping.element, ordering.element, pattern.element, last.element);

  /** @param {PageModel} model */
  function update(model) {
    const { state, summary } = model;
    const { by, title, choices } = groupingsOf(summary, state.by);
    const metric = chosenMetric(model);
    grouping.update(by, choices);
    ordering.update(state.order === "name" ? "name" : "", [
      ["", "By time", "By when each was recorded, or else when its file was written"],
      ["name", "By name", "Numbers count by their value"],
    ]);
    pattern.update(state.profiles);
    last.update(state.last, LAST_PROFILES);
    if (!metric) return panel.explain("Nothing to follow", "This profile stores neither sizes nor counts.");
    const { profiles, order, offset } = state;
    const series = { profiles, order, last: state.last || LAST_PROFILES };
    const parameters = { ...filtersOf(state), profile: "", ...series, metric, by, limit: PAGE_ROWS, offset };
    panel.load(model, "trend", parameters, (/** @type {Trend} */ answer) => [
      ...chart(model, answer),
      ...warningsIn(answer),
      answer.rows.length > 0 ? changes(model, answer, title) : note("No context passes the filters."),
      answer.rows.length > 0 && pager(answer, Number(offset), answer.rows.length, PAGE_ROWS),
    ]);
  }
  return { element: panel.element, update };
}
