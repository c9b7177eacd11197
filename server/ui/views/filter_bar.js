// The filters and thresholds, which hold for every view: a chip for each that is set, and a form that opens on demand.
import { html, refill, setAttributes } from "../lib/dom.js";
import { bytes, decimal, exactDuration } from "../lib/format.js";
import { link } from "../lib/links.js";
import { currentState, expressionsOf, hasLens, lensOf, navigate, NO_LENS, queryOf } from "../lib/state.js";
import { field, numberField, picker } from "../widgets/controls.js";

/** @import {Problem} from "../lib/api.js" */
/** @import {Child} from "../lib/dom.js" */
/** @import {Changes, State} from "../lib/state.js" */
/** @import {Part, Scene} from "../lib/types.js" */

const PATTERN = { placeholder: "regular expression", class: "pattern" };
const CLASSES = new Map([
  ["", "All"],
  ["cold", "Cold"],
  ["notcold", "Not cold"],
  ["mixed", "Mixed"],
  ["hot", "Hot"],
]);
const MEANS = /** @type {const} */ ([
  { least: "min_lifetime", most: "max_lifetime", title: "Lifetime", unit: "s", format: exactDuration },
  { least: "min_size", most: "max_size", title: "Size", unit: "B", format: bytes },
  { least: "min_density", most: "max_density", title: "Density", unit: "", format: decimal },
]);

/** @param {State} state @param {"focus" | "hide"} key @param {string} label @returns {[string, Changes][]} */
function expressionSettings(state, key, label) {
  const all = expressionsOf(state[key]);
  return all.map((expression, i) => [`${label}: ${expression}`, { [key]: all.toSpliced(i, 1).join("\n") }]);
}

/** @param {"focus" | "hide"} key @param {string} label @param {string} title */
function lastExpressionField(key, label, title) {
  const stateOf = (/** @type {string} */ text) =>
    [...expressionsOf(currentState()[key]).slice(0, -1), text].filter(Boolean).join("\n");
  return field(key, label, { ...PATTERN, title }, { stateOf });
}

/** What is set, in words, each with what undoes it. @param {State} state @returns {[string, Changes][]} */
function settingsOf(state) {
  /** @type {[string | false, Changes][]} */
  const all = [[state.type && `Class: ${CLASSES.get(state.type) ?? state.type}`, { type: "" }]];
  all.push(...expressionSettings(state, "focus", "Focus"));
  for (const { least, most, title, format } of MEANS) {
    const [from, to] = [state[least], state[most]].map((bound) => bound && format(Number(bound)));
    const range = from && to ? `${from} to ${to}` : from ? `from ${from}` : to && `up to ${to}`;
    all.push([range && `${title}: ${range}`, { [least]: "", [most]: "" }]);
  }
  all.push(
    [state.ignore && `Ignore: ${state.ignore}`, { ignore: "" }],
    ...expressionSettings(state, "hide", "Hide"),
    [state.system === "show" && "System frames", { system: "" }],
    [state.cold_lifetime && `Cold from ${state.cold_lifetime} s`, { cold_lifetime: "" }],
    [state.cold_density && `Cold under density ${state.cold_density}`, { cold_density: "" }],
    [state.hot_density && `Hot over density ${state.hot_density}`, { hot_density: "" }],
  );
  return all.flatMap(([text, undo]) => (text ? [[text, undo]] : []));
}

/** @param {string} title @param {Child[]} fields */
const group = (title, ...fields) => html("fieldset", {}, html("legend", {}, title), ...fields);

/** @returns {Part & {toggle: HTMLElement}} */
export function filterBar() {
  const type = picker("type", "Class");
  const focus = lastExpressionField(
    "focus",
    "Focus",
    "Keep the contexts with a frame whose name, file or GUID matches",
  );
  const ignore = field("ignore", "Ignore", { ...PATTERN, title: "Drop the contexts with a frame that matches" });
  const hide = lastExpressionField("hide", "Hide", "Hide the frames that match; their bytes go to their callers");
  const system = html("input", { type: "checkbox", name: "system" });
  system.addEventListener("change", () => navigate({ system: system.checked ? "show" : "" }));
  const systemField = html(
    "label",
    { class: "field", title: "Show the frames in system headers, such as std::vector's" },
    system,
    html("span", {}, "Show system frames"),
  );
  const bounds = MEANS.map(({ least, most, title, unit }) => ({
    keys: [least, most],
    fields: [numberField(least, title, {}), numberField(most, "to", { "aria-label": `${title} up to` }, unit)],
  }));
  const lifetime = numberField("cold_lifetime", "Cold from a life of", { title: "The least mean lifetime" }, "s");
  const density = numberField("cold_density", "Cold under density", { title: "Accesses per byte per second" });
  const hot = numberField("hot_density", "Hot over density", {
    title: "Accesses per byte per second",
    placeholder: "off",
  });
  const ranges = group("Means", ...bounds.map(({ fields }) => html("div", {}, ...fields.map((one) => one.element))));
  const thresholds = group("Thresholds", lifetime.element, density.element, hot.element);
  const complaint = html("p", { class: "complaint", id: "complaint", role: "alert", hidden: true });
  const form = html(
    "div",
    { class: "panel filter-form", id: "filter-form", hidden: true },
    group("Contexts", focus.element, ignore.element, type.element),
    group("Frames", hide.element, systemField),
    ranges,
    thresholds,
    complaint,
  );
  const chips = html("div", { class: "chips" });
  const toggle = html("button", { name: "filters", "aria-controls": form.id, "aria-expanded": "false" }, "Filters");
  toggle.addEventListener("click", () => open(form.hidden));

  /** @param {boolean} isOpen */
  function open(isOpen) {
    form.hidden = !isOpen;
    setAttributes(toggle, { "aria-expanded": String(isOpen) });
  }

  /** @param {Problem} [problem] */
  function complain(problem) {
    for (const input of form.querySelectorAll("input, select")) {
      const isWrong = input.getAttribute("name") === problem?.parameter;
      setAttributes(input, { "aria-invalid": isWrong && "true", "aria-describedby": isWrong && complaint.id });
    }
    if (complaint.textContent !== problem?.message) complaint.textContent = problem?.message ?? "";
    complaint.hidden = !problem;
    if (problem) open(true);
  }
  addEventListener("wrongfilter", (event) => complain(/** @type {CustomEvent} */ (event).detail));

  /** @param {State} state */
  function showChips(state) {
    const hadFocus = chips.contains(document.activeElement);
    refill(
      chips,
      ...settingsOf(state).map(([text, undo]) => link(undo, { class: "chip", title: "Remove" }, `${text} ✕`)),
      html("button", { class: "quiet", onclick: () => navigate(NO_LENS) }, "Reset"),
    );
    chips.hidden = !hasLens(state);
    if (hadFocus && chips.hidden) toggle.focus();
  }

  /** @type {string | undefined} */
  let shownLens;
  /** @param {Scene} scene */
  function update({ state, summary }) {
    if (shownLens !== queryOf(lensOf(state))) {
      complain();
      showChips(state);
    }
    shownLens = queryOf(lensOf(state));
    const defaults = summary.thresholds;
    const hasHot = state.hot_density || defaults.hot_density !== null;
    type.update(
      state.type,
      [...CLASSES].filter(([value]) => value !== "hot" || hasHot),
    );
    focus.update(expressionsOf(state.focus).at(-1) ?? "");
    ignore.update(state.ignore);
    hide.update(expressionsOf(state.hide).at(-1) ?? "");
    for (const { keys, fields } of bounds) fields.forEach((one, i) => one.update(state[keys[i]]));
    lifetime.update(state.cold_lifetime, String(defaults.cold_lifetime));
    density.update(state.cold_density, String(defaults.cold_density));
    hot.update(
      state.hot_density === "off" ? "" : state.hot_density,
      state.hot_density ? "" : String(defaults.hot_density ?? ""),
    );
    system.checked = state.system === "show";
    systemField.hidden = !summary.symbols;
    type.element.hidden = ranges.hidden = thresholds.hidden = summary.totals.cold_contexts === null;
  }
  return { element: html("div", { class: "filters" }, form, chips), toggle, update };
}
