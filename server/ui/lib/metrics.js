// Which of a profile's metrics the page shows, and the one that it measures by.

/** @import {Summary} from "./types.js" */
/** @typedef {{summary: Pick<Summary, "metrics" | "recording">, state: {metric?: string}}} Choice */

/** These lead; the rest keep the daemon's order. */
const LEADING = ["total_size", "peak_size", "live_size", "byte_seconds", "alloc_count"];

/** @param {string} name */
const rankOf = (name) => (LEADING.includes(name) ? LEADING.indexOf(name) : LEADING.length);

/** The metrics that the profile's schema can give. @param {Choice} choice */
export function metricsOf({ summary }) {
  const names = summary.metrics.filter(({ available }) => available).map(({ name }) => name);
  return names.sort((a, b) => rankOf(a) - rankOf(b));
}

/**
 * The one that the state asks for, if the profile has it. A snapshot opens on what is live: from one to the next, the
 * allocated bytes rise even if the heap does not.
 * @param {Choice} choice
 */
export function chosenMetric(choice) {
  const metrics = metricsOf(choice);
  const wanted = choice.state.metric || (choice.summary.recording?.ended === "snapshot" && "live_size");
  return metrics.find((metric) => metric === wanted) ?? metrics.at(0);
}

/** Whether it is a recording of a program that was not built to count its accesses. @param {Choice["summary"]} summary */
export function isPlainRecording(summary) {
  const metrics = metricsOf({ summary, state: {} });
  return metrics.includes("peak_size") && !metrics.includes("access_count");
}

/** Those that tables and totals show: the primary ones, and the chosen one. @param {Choice} choice */
export function shownMetrics(choice) {
  const primary = choice.summary.metrics.filter((metric) => metric.primary).map(({ name }) => name);
  return metricsOf(choice).filter((metric) => [...primary, chosenMetric(choice)].includes(metric));
}
