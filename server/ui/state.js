// All that the page shows follows from the query string, so Back, reload and shared links need no other code.
import { html } from "./dom.js";

/** @import {Attributes, Child} from "./dom.js" */
/** @import {Scene} from "./types.js" */

/** What narrows or reclassifies the contexts. These go to the daemon under the same names. */
const LENS_KEYS = /** @type {const} */ ([
  "type",
  "focus",
  "ignore",
  "hide",
  "system",
  "cold_lifetime",
  "cold_density",
  "hot_density",
]);
const SUBJECT_KEYS = /** @type {const} */ (["function", "line_offset", "file", "line", "context"]);
const KEYS = /** @type {const} */ ([
  "profile",
  "base",
  "view",
  ...SUBJECT_KEYS,
  ...LENS_KEYS,
  "metric",
  "invert",
  "search",
  "by",
  "scope",
  "sort",
  "offset",
  "zoom",
]);
/** These leave the lists on their page. */
const FLAME_KEYS = ["search", "zoom", "metric", "invert"];
/** A change of one of these changes the paths of the flame graph. */
const PATH_KEYS = ["invert", "hide", "system"];

/**
 * @typedef {(typeof KEYS)[number]} Key
 * @typedef {Record<Key, string>} State An empty string stands for the default.
 * @typedef {Partial<State>} Changes
 */

/** @param {readonly Key[]} keys @param {(key: Key) => string} valueOf @returns {Changes} */
const valuesOf = (keys, valueOf) => Object.fromEntries(keys.map((key) => [key, valueOf(key)]));

export const NO_LENS = valuesOf(LENS_KEYS, () => "");

export function currentState() {
  const query = new URLSearchParams(location.search);
  return /** @type {State} */ (valuesOf(KEYS, (key) => query.get(key) ?? ""));
}

/** With its question mark, and without the empty values. @param {Record<string, string | number>} parameters */
export function queryOf(parameters) {
  const pairs = Object.entries(parameters).filter(([, value]) => value !== "");
  const text = new URLSearchParams(pairs.map(([key, value]) => [key, String(value)])).toString();
  return text && `?${text.replaceAll("%2C", ",")}`;
}

/** The parameters that every question takes. @param {State} state */
export function lensOf(state) {
  return { profile: state.profile, ...valuesOf(LENS_KEYS, (key) => state[key]) };
}

/** @param {State} state */
export function hasLens(state) {
  return LENS_KEYS.some((key) => state[key]);
}

/** The metrics that the profile's schema can give, the primary ones and those in bytes first. @param {Scene} scene */
export function metricsOf({ summary }) {
  return summary.metrics
    .filter(({ available }) => available)
    .sort((a, b) => Number(b.primary) - Number(a.primary) || Number(b.unit === "bytes") - Number(a.unit === "bytes"))
    .map(({ name }) => name);
}

/** Those that tables and totals show: the primary ones, and any that is chosen. @param {Scene} scene */
export function shownMetrics(scene) {
  const { summary, state } = scene;
  const primary = summary.metrics.filter((metric) => metric.primary).map(({ name }) => name);
  return metricsOf(scene).filter((metric) => [...primary, state.sort, state.metric].includes(metric));
}

/** The one that the state asks for, if the profile has it. @param {Scene} scene @param {"metric" | "sort"} key */
export function chosenMetric(scene, key) {
  const metrics = metricsOf(scene);
  return metrics.find((metric) => metric === scene.state[key]) ?? metrics.at(0);
}

/** The changes that open a view. @param {string} view @param {Changes} subject @returns {Changes} */
export function toView(view, subject = {}) {
  return { ...valuesOf(SUBJECT_KEYS, () => ""), view, ...subject };
}

/** @param {Changes} changes */
function addressOf(changes) {
  const state = currentState();
  const changed = KEYS.filter((key) => key in changes && changes[key] !== state[key]);
  if (changed.some((key) => !FLAME_KEYS.includes(key))) state.offset = "";
  if (changed.some((key) => PATH_KEYS.includes(key))) state.zoom = "";
  return new URL(`./${queryOf({ ...state, ...changes })}`, location.href).href;
}

/** @param {Changes} changes @param {{replace?: boolean}} options With `replace`, Back skips this step. */
export function navigate(changes, { replace = false } = {}) {
  const address = addressOf(changes);
  if (address === location.href) return;
  history[replace ? "replaceState" : "pushState"](null, "", address);
  if ("view" in changes) scrollTo(0, 0);
  dispatchEvent(new PopStateEvent("popstate"));
}

/**
 * A real link, so that it can be copied or opened in a new tab.
 * @param {Changes} changes
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function link(changes, attributes, ...children) {
  const anchor = html("a", { href: addressOf(changes), ...attributes }, ...children);
  // The rest of the state may have moved on since the link was made.
  for (const type of ["pointerenter", "focus"]) anchor.addEventListener(type, () => (anchor.href = addressOf(changes)));
  anchor.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    navigate(changes);
  });
  return anchor;
}
