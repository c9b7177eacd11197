// The opening view: the timeline, the findings, the flame graph, the top table and the plot.
import { fill, html, note } from "../lib/dom.js";
import { chosenMetric, isPlainRecording } from "../lib/metrics.js";
import { hasBounds, filtersOf, NO_REGION } from "../lib/state.js";
import { nothingFound, Panel } from "../widgets/panel.js";
import { Plot } from "../widgets/plot.js";
import { boundChips } from "./filter_bar.js";
import { findingsPanel } from "./findings_panel.js";
import { FlamePanel } from "./flame_panel.js";
import { timelinePanel } from "./timeline_panel.js";
import { topPanel } from "./top_panel.js";

/** @import {Distribution, Component, PageModel} from "../lib/types.js" */

/** @returns {Component} */
function plotPanel() {
  const panel = new Panel("plot", "Lifetime and access");
  const footer = html("footer");
  const plot = new Plot();

  /** @param {PageModel} model */
  function update(model) {
    if (panel.hideIf(isPlainRecording(model.summary))) return;
    if (model.summary.totals.cold_size === null) {
      return panel.explain(
        "Nothing to plot",
        "This profile lacks the sizes, lifetimes or access densities that tell what is cold.",
      );
    }
    const metric = chosenMetric(model) ?? "";
    const { state } = model;
    plot.markRegion(state);
    const purpose = state.base ? `see them in ${state.profile} alone` : "filter to them";
    fill(
      footer,
      hasBounds(state)
        ? html("div", { class: "chips" }, ...boundChips(state))
        : note(`Drag over dots to ${purpose}. Drag the lines to change what counts as cold.`),
    );
    // The dots outside the region stay, so that another can be chosen.
    panel.load(
      model,
      "distribution",
      { ...filtersOf(state), ...NO_REGION, metric, by: "context" },
      (/** @type {Distribution} */ distribution) => {
        plot.show(distribution, metric);
        // Under a class filter, moving the lines is the way to get dots back.
        return distribution.cells.length > 0 || state.type ? [plot.element, footer] : [nothingFound(model)];
      },
    );
  }
  return { element: panel.element, update };
}

export function overview() {
  return [timelinePanel(), findingsPanel(), new FlamePanel(), topPanel(), plotPanel()];
}
