// The largest contexts: of the profile, through a function, a file or a line, or with one id.
import { html } from "../lib/dom.js";
import { link } from "../lib/links.js";
import { chosenMetric } from "../lib/metrics.js";
import { filtersOf } from "../lib/state.js";
import { contextCard, isAskedAbout } from "../widgets/context_card.js";
import { field, pager } from "../widgets/controls.js";
import { nothingFound, Panel } from "../widgets/panel.js";
import { distance, shortLineOf } from "../widgets/places.js";

/** @import {Contexts, Component, PageModel} from "../lib/types.js" */

const PAGE_CONTEXTS = 20;

/** Says that the list is narrowed to one line, and undoes that. @param {PageModel} model @param {Contexts} page */
function lineChip({ state }, page) {
  if (!state.line && !state.line_offset) return null;
  const frame = page.contexts[0]?.call_stack.find((candidate) => isAskedAbout(candidate, state));
  const text = `Through ${frame ? shortLineOf(frame) : `line ${state.line || distance(Number(state.line_offset))}`} ✕`;
  const chip = link({ line: "", line_offset: "" }, { class: "chip", title: "Show the contexts of all lines" }, text);
  return html("p", { class: "narrowing" }, chip);
}

/** @returns {Component} */
export function contextsPanel() {
  const byId = field("context", "Id", {
    class: "wide",
    placeholder: "decimal or 0x…",
    title: "A context id, as the compiler prints it",
  });

  const panel = new Panel("contexts", "Contexts", byId.element);

  /** @param {PageModel} model */
  function update(model) {
    const { state } = model;
    const { context, offset, line, line_offset: lineOffset } = state;
    const sort = chosenMetric(model);
    byId.update(context);
    byId.element.hidden = state.view !== "contexts";

    /** @type {Record<string, string>} */
    const scope = context
      ? { hints: model.summary.totals.cold_size === null ? "" : "true" }
      : { function: state.function, line_offset: lineOffset, file: state.file, line, sort: sort ?? "" };
    const path = context ? `context/${encodeURIComponent(context)}` : "contexts";
    panel.load(
      model,
      path,
      { ...filtersOf(state), ...scope, limit: PAGE_CONTEXTS, offset },
      (/** @type {Contexts} */ page) => {
        if (page.contexts.length === 0) return [lineChip(model, page), nothingFound(model)];
        const cards = page.contexts.map((found, index) => contextCard(found, model, index === 0));
        return [lineChip(model, page), ...cards, pager(page, Number(offset), cards.length, PAGE_CONTEXTS)];
      },
    );
  }
  return { element: panel.element, update };
}
