// What the compiler makes of a cold context, in a few words.
import { html } from "../lib/dom.js";

/** @type {Record<string, string>} */
const ALLOWING = { direct: "direct", clone: "needs cloning" };
/** @type {Record<string, string>} */
const REFUSING = { not_new: "not operator new", indirect: "indirect call", no_line: "call without a line" };

/** @param {string} name A verdict or a loss. */
export function verdictBadge(name) {
  const text = ALLOWING[name] ?? REFUSING[name] ?? name.replaceAll("_", " ");
  return html("span", { class: name in ALLOWING ? "badge mixed" : "badge notcold" }, text);
}
