// Inputs that are bound to one key of the state. They are updated in place, and so keep the focus.
import { html, muted, refill, setAttributes } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { link } from "../lib/links.js";
import { navigate } from "../lib/state.js";

/** @import {Attributes} from "../lib/dom.js" */
/** @import {Key} from "../lib/state.js" */
/** @import {Page} from "../lib/types.js" */

/**
 * Gives a function that shows one element for each choice, and makes them anew only when the choices change.
 * @template {(string | undefined)[]} Choice
 * @param {HTMLElement} element
 * @param {(choice: Choice) => HTMLElement} make
 */
export function choiceRenderer(element, make) {
  let shown = "";
  return (/** @type {Choice[]} */ choices) => {
    if (shown !== JSON.stringify(choices)) refill(element, ...choices.map(make));
    shown = JSON.stringify(choices);
    return element.children;
  };
}

/** A row of buttons, one of which is pressed. @param {Key} key @param {string} label */
export function segments(key, label) {
  const element = html("div", { class: "segments", role: "group", "aria-label": label });
  const offer = choiceRenderer(element, ([value, text, title]) =>
    html("button", { title, onclick: () => navigate({ [key]: value }) }, text),
  );
  /** @param {string | undefined} current @param {[value: string, text: string, hint?: string][]} choices */
  const update = (current, choices) => {
    const buttons = offer(choices);
    choices.forEach(([value], i) => setAttributes(buttons[i], { "aria-pressed": String(value === current) }));
    element.hidden = choices.length < 2;
  };
  return { element, update };
}

/** @param {Key} key @param {string} label */
export function picker(key, label) {
  const select = html("select", { name: key, "aria-label": label });
  select.addEventListener("change", () => navigate({ [key]: select.value }));
  const offer = choiceRenderer(select, ([value, text]) => html("option", { value, title: value }, text));
  /** @param {string} current @param {[value: string, text: string][]} choices */
  const update = (current, choices) => {
    offer(choices.some(([value]) => value === current) ? choices : [...choices, [current, current]]);
    select.value = current;
  };
  return { element: html("label", { class: "field" }, html("span", {}, label), select), update };
}

/**
 * Takes effect on Enter or on leaving it.
 * @param {Key} key
 * @param {string} label
 * @param {Attributes} attributes
 * @param {{unit?: string, stateOf?: (text: string) => string}} options `stateOf` makes the state's value of the text.
 */
export function field(key, label, { title, ...attributes }, { unit = "", stateOf = (text) => text } = {}) {
  const input = html("input", { name: key, spellcheck: "false", autocomplete: "off", ...attributes });
  input.addEventListener("change", () => input.reportValidity() && navigate({ [key]: stateOf(input.value.trim()) }));
  let shown = "";
  /** @param {string} value @param {string} fallback What holds while it is empty. */
  const update = (value, fallback = "") => {
    const text = value || fallback;
    // What is being typed is only replaced when the state itself has changed.
    if (text !== shown || document.activeElement !== input) input.value = text;
    shown = text;
    input.classList.toggle("set", value !== "");
  };
  return {
    element: html("label", { class: "field", title }, html("span", {}, label), input, unit && html("span", {}, unit)),
    input,
    update,
  };
}

/** Steps by 1, or for a value below 1 by a unit of its first digit: 0.05 becomes 0.06. @param {number} value @param {1 | -1} direction */
function stepped(value, direction) {
  const leading = value > 0 ? 10 ** Math.floor(Math.log10(value) + direction * 1e-9) : 1;
  return Number((value + direction * Math.min(1, leading)).toPrecision(12));
}

/** @param {Key} key @param {string} label @param {Attributes} attributes */
export function numberField(key, label, attributes, unit = "") {
  const made = field(key, label, { type: "number", min: 0, step: "any", ...attributes }, { unit });
  made.input.addEventListener("keydown", (event) => {
    if (event.key !== "ArrowUp" && event.key !== "ArrowDown") return;
    event.preventDefault();
    const next = stepped(Number(made.input.value), event.key === "ArrowUp" ? 1 : -1);
    const value = Math.max(Number(made.input.min), made.input.step === "1" ? Math.round(next) : next);
    navigate({ [key]: String(value) }, { replace: event.repeat });
  });
  return made;
}

/** @param {MouseEvent} event */
function showTopOfPanel({ target }) {
  const panel = target instanceof Element && target.closest(".panel");
  if (panel && panel.getBoundingClientRect().top < 0) panel.scrollIntoView();
}

/** @param {Page} page @param {number} offset @param {number} shown @param {number} limit */
export function pager(page, offset, shown, limit) {
  if (offset === 0 && !page.next) return null;
  /** @param {string} text @param {boolean} isPossible @param {number} to */
  const step = (text, isPossible, to) =>
    isPossible
      ? link({ offset: to > 0 ? String(to) : "" }, { class: "button", "data-key": text, onclick: showTopOfPanel }, text)
      : html("button", { "aria-disabled": "true", "data-key": text }, text);
  return html(
    "nav",
    { class: "pager", "aria-label": "Pages" },
    muted(`${count(offset + 1)}–${count(offset + shown)} of ${count(page.count)}`),
    step("Previous", offset > 0, offset - limit),
    step("Next", page.next !== null, offset + shown),
  );
}
