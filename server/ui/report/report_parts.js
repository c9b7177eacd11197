// The frames and switches that the sections of the report share.
import { html } from "../lib/dom.js";

/** @import {Child} from "../lib/dom.js" */

/** @param {string} name Its class. @param {string} title @param {Child[]} controls @param {Child[]} body */
export function section(name, title, controls, ...body) {
  const header = html("header", {}, html("h2", {}, title), html("div", { class: "controls" }, ...controls));
  return html("section", { class: `panel ${name}`, "aria-label": title }, header, ...body);
}

/**
 * A row of buttons, the first of which starts pressed.
 * @param {string} label
 * @param {[value: string, text: string][]} options
 * @param {(value: string) => void} choose
 */
export function chooser(label, options, choose) {
  const buttons = options.map(([value, text], index) => {
    const onclick = () => {
      for (const button of buttons) button.setAttribute("aria-pressed", String(button === buttons[index]));
      choose(value);
    };
    return html("button", { "aria-pressed": String(index === 0), onclick }, text);
  });
  return options.length > 1 && html("div", { class: "segments", role: "group", "aria-label": label }, ...buttons);
}
