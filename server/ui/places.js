// How functions, lines and files are named and linked, with symbols or without.
import { html } from "./dom.js";
import { link, toView } from "./links.js";

/** @import {Changes} from "./state.js" */
/** @import {Place} from "./types.js" */

/** Without the words that only take room. @param {string} name */
export function shortened(name) {
  return name.replaceAll("(anonymous namespace)::", "");
}

/** @param {Place} place */
export function nameOf(place) {
  return shortened(place.short_name ?? place.name ?? place.guid ?? "");
}

/**
 * A line that has no number is named by its distance from the start of its function. A call that the compiler gave no
 * line has a negative distance, which is stored modulo 2^32.
 * @param {number} lineOffset
 */
export function distance(lineOffset) {
  return lineOffset < 2 ** 31 ? `+${lineOffset}` : "unknown";
}

/** @param {Place} place */
export function lineOf(place) {
  if (place.file && place.line) return `${place.file}:${place.line}`;
  const line = place.line_offset !== undefined && `line ${distance(place.line_offset)}`;
  return [place.file, line].filter(Boolean).join(", ");
}

/** @param {Place} place @param {Changes} changes */
export function functionLink(place, changes = {}) {
  const subject = { function: place.guid, line_offset: String(place.line_offset ?? ""), ...changes };
  return link(toView("function", subject), { class: "name", title: place.name ?? place.guid }, nameOf(place));
}

/** @param {Place} place @param {Changes} changes */
export function sourceLink(place, changes = {}) {
  // The box cuts a long path at its start; the isolate keeps the path itself in reading order.
  const text = html("bdi", {}, lineOf(place));
  if (!place.file) return html("span", { class: "source" }, text);
  const line = place.line_offset === undefined ? "" : String(place.line ?? "");
  return link(toView("file", { file: place.file, line, ...changes }), { class: "source", title: lineOf(place) }, text);
}

/** @param {Place} place @param {Changes} changes */
export function placeLinks(place, changes = {}) {
  if (place.guid) return [functionLink(place, changes), sourceLink(place, changes)];
  return [place.file ? sourceLink(place, changes) : html("span", { class: "muted" }, "Unknown file")];
}

/** What opens something that only the base of a comparison has. @param {string} base @returns {Changes} */
export function inBase(base) {
  return { profile: base, base: "" };
}
