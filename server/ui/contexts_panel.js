// The largest contexts: of the profile, through a function, a file or a line, or with one id.
import { contextCard, isAskedAbout } from "./context_card.js";
import { field, pager, picker } from "./controls.js";
import { html } from "./dom.js";
import { titleOf } from "./format.js";
import { nothingFound, Panel } from "./panel.js";
import { distance, lineOf } from "./places.js";
import { link } from "./links.js";
import { chosenMetric, metricsOf } from "./metrics.js";
import { lensOf } from "./state.js";

/** @import {Contexts, Part, Scene} from "./types.js" */

const PAGE_CONTEXTS = 20;

/** Says that the list is narrowed to one line, and undoes that. @param {Scene} scene @param {Contexts} page */
function lineChip({ state }, page) {
  if (!state.line && !state.line_offset) return null;
  const frame = page.contexts[0]?.call_stack.find((candidate) => isAskedAbout(candidate, state));
  const text = `Through ${frame ? lineOf(frame) : `line ${state.line || distance(Number(state.line_offset))}`} ✕`;
  const chip = link({ line: "", line_offset: "" }, { class: "chip", title: "Show the contexts of all lines" }, text);
  return html("p", { class: "narrowing" }, chip);
}

/** @returns {Part} */
export function contextsPanel() {
  const sorting = picker("metric", "Sort by");
  const byId = field("context", "Id", {
    class: "wide",
    placeholder: "decimal or 0x…",
    title: "A context id, as the compiler prints it",
  });

  const panel = new Panel("contexts", "Contexts", sorting.element, byId.element);

  /** @param {Scene} scene */
  function update(scene) {
    const { state } = scene;
    const { context, offset, line, line_offset: lineOffset } = state;
    const sort = chosenMetric(scene);
    sorting.update(
      sort ?? "",
      metricsOf(scene).map((metric) => [metric, titleOf(metric)]),
    );
    byId.update(context);
    byId.element.hidden = state.view !== "contexts";

    /** @type {Record<string, string>} */
    const scope = context
      ? {}
      : { function: state.function, line_offset: lineOffset, file: state.file, line, sort: sort ?? "" };
    const path = context ? `context/${encodeURIComponent(context)}` : "contexts";
    panel.load(
      scene,
      path,
      { ...lensOf(state), ...scope, limit: PAGE_CONTEXTS, offset },
      (/** @type {Contexts} */ page) => {
        if (page.contexts.length === 0) return [lineChip(scene, page), nothingFound(scene)];
        const cards = page.contexts.map((found, index) => contextCard(found, state, index === 0));
        return [lineChip(scene, page), ...cards, pager(page, Number(offset), cards.length, PAGE_CONTEXTS)];
      },
    );
  }
  return { element: panel.element, update };
}
