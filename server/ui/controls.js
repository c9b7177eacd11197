// Inputs that are bound to one key of the state.
import { html, refill, setAttributes } from "./dom.js";
import { count } from "./format.js";
import { link } from "./links.js";
import { navigate } from "./state.js";

/** @import {Attributes} from "./dom.js" */
/** @import {Key} from "./state.js" */
/** @import {Page} from "./types.js" */

/** A row of buttons, one of which is pressed. @param {Key} key @param {string} label */
export function segments(key, label) {
  const element = html("div", { class: "segments", role: "group", "aria-label": label });
  /** @param {string | undefined} current @param {[value: string, text: string, hint?: string][]} choices */
  const update = (current, choices) => {
    const buttons = choices.map(([value, text, title]) =>
      html(
        "button",
        {
          title,
          "data-key": `${key} ${value}`,
          "aria-pressed": String(value === current),
          onclick: () => navigate({ [key]: value }),
        },
        text,
      ),
    );
    refill(element, ...buttons);
    element.hidden = choices.length < 2;
  };
  return { element, update };
}

/** @param {Key} key @param {string} label */
export function picker(key, label) {
  const select = html("select", { name: key });
  select.addEventListener("change", () => navigate({ [key]: select.value }));
  let shown = "";
  /** @param {string} current @param {[value: string, text: string][]} choices */
  const update = (current, choices) => {
    const all = choices.some(([value]) => value === current) ? choices : [...choices, [current, current]];
    // Replacing the options would close the list under the pointer.
    if (shown !== JSON.stringify(all))
      select.replaceChildren(...all.map(([value, text]) => html("option", { value }, text)));
    shown = JSON.stringify(all);
    select.value = current;
  };
  return { element: html("label", { class: "field" }, html("span", {}, label), select), update };
}

/** Takes effect on Enter or on leaving it. @param {Key} key @param {string} label @param {Attributes} attributes */
export function field(key, label, { title, ...attributes }, unit = "") {
  const input = html("input", { name: key, spellcheck: "false", autocomplete: "off", ...attributes });
  input.addEventListener("change", () => input.reportValidity() && navigate({ [key]: input.value.trim() }));
  let shown = "";
  /** @param {string} value @param {string} [fallback] What holds while it is empty. */
  const update = (value, fallback) => {
    // What is being typed is only replaced when the state itself has changed.
    if (value !== shown || document.activeElement !== input) input.value = value;
    shown = value;
    if (fallback) setAttributes(input, { placeholder: fallback });
    input.classList.toggle("set", value !== "");
  };
  return {
    element: html("label", { class: "field", title }, html("span", {}, label), input, unit && html("span", {}, unit)),
    update,
  };
}

/** @param {Page} page @param {number} offset @param {number} shown @param {number} limit */
export function pager(page, offset, shown, limit) {
  if (offset === 0 && !page.next) return null;
  /** @param {string} text @param {boolean} isPossible @param {number} to */
  const step = (text, isPossible, to) =>
    isPossible
      ? link({ offset: to > 0 ? String(to) : "" }, { class: "button", "data-key": text }, text)
      : html("button", { disabled: true }, text);
  return html(
    "nav",
    { class: "pager", "aria-label": "Pages" },
    html("span", { class: "muted" }, `${count(offset + 1)}–${count(offset + shown)} of ${count(page.count)}`),
    step("Previous", offset > 0, offset - limit),
    step("Next", page.next !== null, offset + shown),
  );
}
