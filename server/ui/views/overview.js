// The opening view: the findings, the flame graph, the top table and the plot.
import { note } from "../lib/dom.js";
import { chosenMetric } from "../lib/metrics.js";
import { lensOf, NO_REGION } from "../lib/state.js";
import { nothingFound, Panel } from "../widgets/panel.js";
import { Plot } from "../widgets/plot.js";
import { findingsPanel } from "./findings_panel.js";
import { FlamePanel } from "./flame_panel.js";
import { topPanel } from "./top_panel.js";

/** @import {Distribution, Part, Scene} from "../lib/types.js" */

/** @returns {Part} */
function plotPanel() {
  const panel = new Panel("plot", "Lifetime and access");
  const plot = new Plot();
  const help = note("Drag over dots to filter to them. Drag the lines to change what counts as cold.");

  /** @param {Scene} scene */
  function update(scene) {
    if (scene.summary.totals.cold_size === null) {
      return panel.explain(
        "Nothing to plot",
        "This profile lacks the sizes, lifetimes or access densities that tell what is cold.",
      );
    }
    const metric = chosenMetric(scene) ?? "";
    plot.markRegion(scene.state);
    // The dots outside the region stay, so that another can be chosen.
    panel.load(
      scene,
      "distribution",
      { ...lensOf(scene.state), ...NO_REGION, metric },
      (/** @type {Distribution} */ distribution) => {
        plot.show(distribution, metric);
        // Under a class filter, moving the lines is the way to get dots back.
        return distribution.cells.length > 0 || scene.state.type ? [plot.element, help] : [nothingFound(scene)];
      },
    );
  }
  return { element: panel.element, update };
}

export function overview() {
  return [findingsPanel(), new FlamePanel(), topPanel(), plotPanel()];
}
