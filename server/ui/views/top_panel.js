// The largest lines, functions, files or types, or those that changed most.
import { html, note } from "../lib/dom.js";
import { amount, counted, titleOf } from "../lib/format.js";
import { chosenMetric, shownMetrics } from "../lib/metrics.js";
import { filtersOf } from "../lib/state.js";
import { pager, segments } from "../widgets/controls.js";
import { nothingFound, Panel } from "../widgets/panel.js";
import { groupingsOf, inBase, placeLinks, disambiguated } from "../widgets/places.js";
import { changeColumn, disagreementBadge, matchBadges, signedFigure, table, totalsColumns } from "../widgets/table.js";

/** @import {Diff, Metric, Component, PlaceRow, PageModel, Top} from "../lib/types.js" */
/** @import {Column} from "../widgets/table.js" */

const PAGE_ROWS = 15;

/** @param {PageModel} model @param {Top} top @param {string} title @param {"self" | "total"} scope */
function topTable(model, top, title, scope) {
  /** @type {Column<PlaceRow>[]} */
  const columns = [
    { title, kind: "place", cell: (row) => [...placeLinks(row), disagreementBadge(row)] },
    ...totalsColumns(model, (/** @type {PlaceRow} */ row) => row[scope], top.totals),
  ];
  return table(model, columns, disambiguated(top.rows));
}

/** @param {PageModel} model @param {Diff["rows"][number]} row */
function comparedPlace(model, row) {
  const hasMoved = row.base_line && row.line && row.base_line_offset !== row.line_offset;
  const notes = matchBadges(row);
  if (row.new.contexts > 0) {
    return [
      ...placeLinks(row),
      Boolean(hasMoved) && html("span", { class: "badge" }, `was ${row.base_line}`),
      ...notes,
    ];
  }
  const old = { guid: row.base_guid ?? row.guid, line_offset: row.base_line_offset ?? undefined, line: row.base_line };
  return [...placeLinks({ ...row, ...old }, inBase(model.state.base)), ...notes];
}

/** @param {PageModel} model @param {Diff} diff @param {string} title @param {Metric} sort */
function diffTable(model, diff, title, sort) {
  /** @typedef {Column<Diff["rows"][number]>} DiffColumn */
  /** @type {DiffColumn[]} */
  const deltas = shownMetrics(model).map((metric) => ({
    title: `Δ ${titleOf(metric).toLowerCase()}`,
    metric,
    kind: sort === metric ? undefined : "minor",
    cell: ({ delta }) => [signedFigure(metric, delta[metric])],
  }));
  /** @type {DiffColumn[]} */
  const columns = [
    { title, kind: "place", cell: (row) => comparedPlace(model, row) },
    changeColumn(diff.rows, sort, model.state.type),
    ...deltas,
    { title: "Now", kind: "least", cell: (row) => [amount(sort, row.new[sort])] },
  ];
  return table(model, columns, disambiguated(diff.rows));
}

/** @param {Top | Diff} answer */
function noStackNote(answer) {
  const contexts = "base" in answer ? 0 : /** @type {Top} */ (answer).unattributed.contexts;
  return contexts > 0 && note(`In no row: ${counted(contexts, "context")} stored without a stack.`);
}

/** @returns {Component} */
export function topPanel() {
  const grouping = segments("by", "Group by");
  const scoping = segments("scope", "Scope");
  const panel = new Panel("top", "Top", grouping.element, scoping.element);

  /** @param {PageModel} model */
  function update(model) {
    const { state, summary } = model;
    const { by, title, choices } = groupingsOf(summary, state.by);
    const scope = state.scope === "total" ? "total" : "self";
    const sort = chosenMetric(model);
    grouping.update(by, choices);
    scoping.update(scope, [
      ["self", "Self", "What is allocated right there"],
      ["total", "Total", "With all that its callees allocate"],
    ]);
    scoping.element.hidden = by === "type";
    panel.heading.textContent = state.base ? "Largest changes" : "Top";
    if (!sort)
      return panel.explain(
        "Nothing to rank by",
        "This profile stores neither sizes nor counts. The Contexts tab has its stacks.",
      );

    const { base, offset } = state;
    panel.load(
      model,
      base ? "diff" : "top",
      { ...filtersOf(state), base, by, scope, sort, limit: PAGE_ROWS, offset },
      (answer) => [
        answer.rows.length === 0
          ? nothingFound(model)
          : base
            ? diffTable(model, answer, title, sort)
            : topTable(model, answer, title, scope),
        noStackNote(answer),
        answer.rows.length > 0 && pager(answer, Number(offset), answer.rows.length, PAGE_ROWS),
      ],
    );
  }
  return { element: panel.element, update };
}
