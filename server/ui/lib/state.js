// All that the page shows follows from the query string, so Back, reload and shared links need no other code.
import { useRouter } from "./links.js";

/** What a region of the plot sets. */
const REGION_KEYS = /** @type {const} */ (["min_lifetime", "max_lifetime", "min_density", "max_density"]);
/**
 * The bounds on a context's means. They do not go with a comparison: means differ from run to run, so a line would
 * seem new or gone only because it crossed a bound.
 */
const BOUND_KEYS = /** @type {const} */ ([...REGION_KEYS, "min_size", "max_size"]);
/** What narrows or reclassifies the contexts. These go to the daemon under the same names. */
const FILTER_KEYS = /** @type {const} */ ([
  "type",
  "focus",
  "ignore",
  "hide",
  "data_type",
  "system",
  "cold_lifetime",
  "cold_density",
  "hot_density",
  ...BOUND_KEYS,
]);
const SUBJECT_KEYS = /** @type {const} */ (["function", "line_offset", "file", "line", "context"]);
const KEYS = /** @type {const} */ ([
  "profile",
  "base",
  "view",
  ...SUBJECT_KEYS,
  ...FILTER_KEYS,
  "metric",
  "invert",
  "search",
  "by",
  "outcome",
  "scope",
  "profiles",
  "order",
  "last",
  "offset",
  "zoom",
]);
/** A change of any other key takes the lists back to their first page. */
const FLAME_KEYS = ["search", "zoom", "invert"];
/** A change of one of these changes the paths of the flame graph. */
const PATH_KEYS = ["invert", "hide", "system"];

/**
 * @typedef {(typeof KEYS)[number]} Key
 * @typedef {Record<Key, string>} State An empty string stands for the default.
 * @typedef {Partial<State>} Changes
 */

/** @param {readonly Key[]} keys @param {(key: Key) => string} valueOf @returns {Changes} */
const valuesOf = (keys, valueOf) => Object.fromEntries(keys.map((key) => [key, valueOf(key)]));

export const NO_FILTERS = valuesOf(FILTER_KEYS, () => "");
export const NO_REGION = valuesOf(REGION_KEYS, () => "");
export const NO_BOUNDS = valuesOf(BOUND_KEYS, () => "");

export function currentState() {
  const query = new URLSearchParams(location.search);
  query.set("invert", ["", "true", "1"].includes(query.get("invert") ?? "false") ? "true" : "");
  return /** @type {State} */ (valuesOf(KEYS, (key) => query.get(key) ?? ""));
}

/** With its question mark, and without the empty values. @param {Record<string, string | number>} parameters */
export function queryOf(parameters) {
  const pairs = Object.entries(parameters).filter(([, value]) => value !== "");
  const text = new URLSearchParams(pairs.map(([key, value]) => [key, String(value)])).toString();
  return text && `?${text.replaceAll("%2C", ",")}`;
}

/** The parameters that every question takes. @param {State} state */
export function filtersOf(state) {
  return { profile: state.profile, ...valuesOf(FILTER_KEYS, (key) => state[key]) };
}

/** @param {State} state */
export function hasFilters(state) {
  return FILTER_KEYS.some((key) => state[key]);
}

/** @param {Changes} state */
export function hasBounds(state) {
  return BOUND_KEYS.some((key) => state[key]);
}

/** The expressions of a focus or of `hide`, which has one to a line. @param {string} text */
export function expressionsOf(text) {
  return text.split("\n").filter(Boolean);
}

/** @param {Changes} changes */
function addressOf(changes) {
  const state = currentState();
  const changed = KEYS.filter((key) => key in changes && changes[key] !== state[key]);
  if (changed.some((key) => !FLAME_KEYS.includes(key))) state.offset = "";
  if (changed.some((key) => PATH_KEYS.includes(key))) state.zoom = "";
  if (hasBounds(changes)) state.base = "";
  return new URL(`./${queryOf({ ...state, ...changes })}`, location.href).href;
}

/** @param {Changes} changes @param {{replace?: boolean}} options With `replace`, Back skips this step. */
export function navigate(changes, { replace = false } = {}) {
  const address = addressOf(changes);
  if (address === location.href) return;
  history[replace ? "replaceState" : "pushState"](null, "", address);
  if ("view" in changes) scrollTo(0, 0);
  redraw();
}

export function redraw() {
  dispatchEvent(new PopStateEvent("popstate"));
}

useRouter({ addressOf, navigate });
