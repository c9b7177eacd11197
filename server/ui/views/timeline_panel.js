// The heap over the run, for a profile that `record` made.
import { toView } from "../lib/links.js";
import { filtersOf, navigate } from "../lib/state.js";
import { nothingFound, Panel } from "../widgets/panel.js";
import { placeLinks } from "../widgets/places.js";
import { TIMELINE_ROWS, TimelineChart, timelineNotes } from "../widgets/timeline_chart.js";

/** @import {Component, PageModel, Timeline} from "../lib/types.js" */

/** @returns {Component} */
export function timelinePanel() {
  const panel = new Panel("timeline", "Heap over time");
  const chart = new TimelineChart(
    (row, metric) => navigate(toView("function", { function: row.guid, line_offset: String(row.line_offset), metric })),
    (row, metric) => placeLinks(row, { metric }),
  );

  /** @param {PageModel} model */
  function update(model) {
    const { state, summary } = model;
    // It is about one profile, so a comparison has none.
    if (panel.hideIf(Boolean(state.base) || !summary.totals.peak_size)) return;
    const parameters = { ...filtersOf(state), by: "line", limit: TIMELINE_ROWS };
    panel.load(model, "timeline", parameters, (/** @type {Timeline} */ timeline) => {
      if (!timeline.live_size.some(Boolean)) return [nothingFound(model)];
      chart.show(timeline);
      return [chart.element, ...timelineNotes(timeline)];
    });
  }
  return { element: panel.element, update };
}
