// How functions, lines, files and types are named and linked, with symbols or without.
import { html, muted } from "../lib/dom.js";
import { link, toView } from "../lib/links.js";

/** @import {Changes} from "../lib/state.js" */
/** @import {Place, Summary} from "../lib/types.js" */

const MAX_PATH = 32;
const MAX_COMMON_START = 40;

/** Without its anonymous namespaces. @param {string} name */
export function shortened(name) {
  return name.replaceAll("(anonymous namespace)::", "");
}

/** @param {Place} place */
export function nameOf(place) {
  return shortened(place.short_name ?? place.name ?? place.guid ?? "");
}

/** A full name without what the standard library adds by default. @param {string} name */
function compacted(name) {
  return shortened(name)
    .replace(/\[abi:\w+\]|\b(__cxx11|__1)::/g, "")
    .replace(
      /, std::(allocator|char_traits|default_delete|equal_to|hash|less)<(?:[^<>]|<(?:[^<>]|<(?:[^<>]|<[^<>]*>)*>)*>)*>/g,
      "",
    )
    .replace(/ +>/g, ">")
    .replace(/\bbasic_(string|string_view)<char>/g, "$1")
    .replace(/\bstd::|^void /g, "");
}

/** @param {string} name @returns {string} */
function withoutTemplateArguments(name) {
  const shorter = name.replace(/(?<!operator<?)<[^<>]*>/g, "");
  return shorter === name ? name : withoutTemplateArguments(shorter);
}

/**
 * Gives the test of whether a pasted full name, or a label of `disambiguated`, is that of a function.
 * @param {string} text
 * @returns {(place: {name: string, guid: string | null}) => boolean} Its name is the short one.
 */
export function pastedNameMatcher(text) {
  const [, guid] = / (0x[0-9a-f]{16})$/.exec(text) ?? [];
  const pasted = ` ${withoutTemplateArguments(compacted(text)).replace(" …", "(")}(`;
  return (place) =>
    guid ? place.guid === guid : pasted.includes(` ${withoutTemplateArguments(compacted(place.name))}(`);
}

/** Labels that differ near their start, since a narrow column cuts off the end. @param {Place[]} sameNamed Each with another GUID. */
function labelsOf(sameNamed) {
  const names = sameNamed.map((place) => compacted(place.name ?? nameOf(place)));
  let common = 0;
  while (common < names[0].length && names.every((name) => name[common] === names[0][common])) ++common;
  const start = common > MAX_COMMON_START ? names[0].slice(0, common).search(/\w*$/) : 0;
  return sameNamed.map((place, i) => {
    if (names.indexOf(names[i]) !== names.lastIndexOf(names[i])) return `${nameOf(place)} ${place.guid}`;
    return start > 0 ? `${nameOf(place)} …${names[i].slice(start)}` : names[i];
  });
}

/**
 * The same places, where functions that share a short name and a file, as a template's do, get a longer one.
 * @template {Place} Row
 * @param {Row[]} places
 * @returns {Row[]}
 */
export function disambiguated(places) {
  /** @type {Map<string, Map<string | undefined, Place>>} */
  const groups = new Map();
  for (const place of places.filter(({ name }) => name)) {
    const key = `${nameOf(place)}\n${place.file}`;
    groups.set(key, (groups.get(key) ?? new Map()).set(place.guid, place));
  }
  const labels = new Map();
  for (const group of groups.values()) {
    const sameNamed = [...group.values()];
    if (group.size > 1) labelsOf(sameNamed).forEach((label, i) => labels.set(sameNamed[i].guid, label));
  }
  return places.map((place) => (labels.has(place.guid) ? { ...place, short_name: labels.get(place.guid) } : place));
}

/** What a table can be grouped by, and which of it is. @param {Summary} summary @param {string} wanted */
export function groupingsOf(summary, wanted) {
  const titles = ["Line", "Function", ...(summary.symbols ? ["File", "Type"] : [])];
  const title = titles.find((each) => each.toLowerCase() === wanted) ?? titles[0];
  /** @type {[string, string][]} */
  const choices = titles.map((each) => [each.toLowerCase(), `${each}s`]);
  return { by: title.toLowerCase(), title, choices };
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
function lineOf(place) {
  if (place.file && place.line) return `${place.file}:${place.line}`;
  // Code without debug information has a name and a library, and nothing but offset 0.
  if (place.file && !place.line_offset) return place.file;
  const line = place.line_offset !== undefined && `line ${distance(place.line_offset)}`;
  return [place.file, line].filter(Boolean).join(", ");
}

/** A long path keeps only its last folder. @param {Place} place */
export function shortLineOf(place) {
  const parts = (place.file ?? "").split("/");
  const isLong = parts.length > 3 && parts.join("/").length > MAX_PATH;
  return lineOf(isLong ? { ...place, file: `…/${parts.slice(-2).join("/")}` } : place);
}

/** @param {Place} place @param {Changes} changes */
export function functionLink(place, changes = {}) {
  const subject = { function: place.guid, line_offset: String(place.line_offset ?? ""), ...changes };
  return link(toView("function", subject), { class: "name", title: place.name ?? place.guid }, nameOf(place));
}

/** @param {Place} place @param {Changes} changes */
export function sourceLink(place, changes = {}) {
  // The box cuts a long path at its start; the isolate keeps the path itself in reading order.
  const text = html("bdi", {}, place.guid ? shortLineOf(place) : lineOf(place));
  if (!place.file) return html("span", { class: "source" }, text);
  const line = place.line_offset === undefined ? "" : String(place.line ?? "");
  return link(toView("file", { file: place.file, line, ...changes }), { class: "source", title: lineOf(place) }, text);
}

/** Opens its layout, and filters by it. @param {Place} place @param {Changes} changes */
export function typeLink({ data_type: name }, changes = {}) {
  if (!name) return muted("Unknown type");
  return link(toView("type", { data_type: name, ...changes }), { class: "name", title: name }, name);
}

/** @param {Place} place @param {Changes} changes */
export function placeLinks(place, changes = {}) {
  if (place.guid) return [functionLink(place, changes), sourceLink(place, changes)];
  if ("data_type" in place) {
    return [typeLink(place, changes), html("span", { class: "source" }, place.sizeof ? `${place.sizeof} B each` : "")];
  }
  return [place.file ? sourceLink(place, changes) : muted("Unknown file")];
}

/** What opens something that only the base of a comparison has. @param {string} base @returns {Changes} */
export function inBase(base) {
  return { profile: base, base: "" };
}
