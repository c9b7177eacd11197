// What the compiler makes of a cold context, in the answer's words.
import { html } from "../lib/dom.js";

/** @param {string} name A verdict or a loss. @param {string} label */
export function verdictBadge(name, label) {
  return html("span", { class: ["direct", "clone"].includes(name) ? "badge mixed" : "badge notcold" }, label);
}
