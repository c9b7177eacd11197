// The filters and thresholds, which hold for every view: a chip for each that is set, and a form that opens on demand.
import { html, refill, setAttributes } from "../lib/dom.js";
import { bytes, decimal, exactDuration } from "../lib/format.js";
import { link } from "../lib/links.js";
import { currentState, expressionsOf, hasFilters, filtersOf, navigate, NO_FILTERS, queryOf } from "../lib/state.js";
import { field, numberField, picker } from "../widgets/controls.js";

/** @import {Problem} from "../lib/api.js" */
/** @import {Child} from "../lib/dom.js" */
/** @import {Changes, State} from "../lib/state.js" */
/** @import {Component, PageModel} from "../lib/types.js" */

const PATTERN = { placeholder: "name, file:line or regex", class: "pattern" };
const CLASSES = new Map([
  ["", "All"],
  ["cold", "Cold"],
  ["notcold", "Not cold"],
  ["mixed", "Mixed"],
  ["hot", "Hot"],
]);
const MEANS = /** @type {const} */ ([
  { min: "min_lifetime", max: "max_lifetime", title: "Lifetime", unit: "s", format: exactDuration },
  { min: "min_size", max: "max_size", title: "Size", unit: "B", format: bytes },
  { min: "min_density", max: "max_density", title: "Density", unit: "", format: decimal },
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

/** @param {[text: string | false, undo: Changes][]} settings Those without a text are not set. */
function chipsOf(settings) {
  return settings.flatMap(([text, undo]) => (text ? link(undo, { class: "chip", title: "Remove" }, `${text} ✕`) : []));
}

/** @param {State} state */
export function boundChips(state) {
  return chipsOf(
    MEANS.map(({ min, max, title, format }) => {
      const [from, to] = [state[min], state[max]].map((bound) => bound && format(Number(bound)));
      const range = from && to ? `${from} to ${to}` : from ? `from ${from}` : to && `up to ${to}`;
      return [range && `${title}: ${range}`, { [min]: "", [max]: "" }];
    }),
  );
}

/** Of all filters but the bounds. @param {State} state */
function otherChips(state) {
  return chipsOf([
    [state.type && `Class: ${CLASSES.get(state.type) ?? state.type}`, { type: "" }],
    ...expressionSettings(state, "focus", "Focus"),
    [state.ignore && `Ignore: ${state.ignore}`, { ignore: "" }],
    [state.data_type && `Type: ${state.data_type}`, { data_type: "" }],
    ...expressionSettings(state, "hide", "Hide"),
    [state.system === "show" && "System frames", { system: "" }],
    [state.cold_lifetime && `Cold from ${state.cold_lifetime} s`, { cold_lifetime: "" }],
    [state.cold_density && `Cold under density ${state.cold_density}`, { cold_density: "" }],
    [state.hot_density && `Hot over density ${state.hot_density}`, { hot_density: "" }],
  ]);
}

/** @param {string} title @param {Child[]} fields */
const group = (title, ...fields) => html("fieldset", {}, html("legend", {}, title), ...fields);

/** @returns {Component & {toggle: HTMLElement}} */
export function filterBar() {
  const type = picker("type", "Class");
  const focus = lastExpressionField(
    "focus",
    "Focus",
    "Keep the contexts with a frame whose name, file, line or GUID matches",
  );
  const ignore = field("ignore", "Ignore", { ...PATTERN, title: "Drop the contexts with a frame that matches" });
  const dataType = field("data_type", "Type", {
    ...PATTERN,
    placeholder: "name or regex",
    title: "Keep the contexts of these types",
  });
  const hide = lastExpressionField("hide", "Hide", "Hide the frames that match; their bytes go to their callers");
  const system = html("input", { type: "checkbox", name: "system" });
  system.addEventListener("change", () => navigate({ system: system.checked ? "show" : "" }));
  const systemField = html(
    "label",
    { class: "field", title: "Show the frames in system headers, such as std::vector's" },
    system,
    html("span", {}, "Show system frames"),
  );
  const bounds = MEANS.map(({ min, max, title, unit }) => ({
    keys: [min, max],
    fields: [numberField(min, title, {}), numberField(max, "to", { "aria-label": `${title} up to` }, unit)],
  }));
  const lifetime = numberField("cold_lifetime", "Cold from a life of", { title: "The least mean lifetime" }, "s");
  const density = numberField("cold_density", "Cold under density", { title: "Accesses per byte per second" });
  const hot = numberField("hot_density", "Hot over density", {
    title: "Accesses per byte per second",
    placeholder: "off",
  });
  const ranges = group("Means", ...bounds.map(({ fields }) => html("div", {}, ...fields.map((one) => one.element))));
  const thresholds = group("Thresholds", lifetime.element, density.element, hot.element);
  const filterError = html("p", { class: "filter-error", id: "filter-error", role: "alert", hidden: true });
  const form = html(
    "div",
    { class: "panel filter-form", id: "filter-form", hidden: true },
    group("Contexts", focus.element, ignore.element, dataType.element, type.element),
    group("Frames", hide.element, systemField),
    ranges,
    thresholds,
    filterError,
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
  function showError(problem) {
    for (const input of form.querySelectorAll("input, select")) {
      const isWrong = input.getAttribute("name") === problem?.parameter;
      setAttributes(input, { "aria-invalid": isWrong && "true", "aria-describedby": isWrong && filterError.id });
    }
    if (filterError.textContent !== problem?.message) filterError.textContent = problem?.message ?? "";
    filterError.hidden = !problem;
    if (problem) open(true);
  }
  addEventListener("wrongfilter", (event) => showError(/** @type {CustomEvent} */ (event).detail));

  /** @param {State} state */
  function showChips(state) {
    const hadFocus = chips.contains(document.activeElement);
    refill(
      chips,
      ...otherChips(state),
      ...boundChips(state),
      html("button", { class: "quiet", onclick: () => navigate(NO_FILTERS) }, "Reset"),
    );
    chips.hidden = !hasFilters(state);
    if (hadFocus && chips.hidden) toggle.focus();
  }

  /** @type {string | undefined} */
  let shownFilters;
  /** @param {PageModel} model */
  function update({ state, summary }) {
    if (shownFilters !== queryOf(filtersOf(state))) {
      showError();
      showChips(state);
    }
    shownFilters = queryOf(filtersOf(state));
    const defaults = summary.thresholds;
    const hasHot = state.hot_density || defaults.hot_density !== null;
    type.update(
      state.type,
      [...CLASSES].filter(([value]) => value !== "hot" || hasHot),
    );
    focus.update(expressionsOf(state.focus).at(-1) ?? "");
    ignore.update(state.ignore);
    dataType.update(state.data_type);
    hide.update(expressionsOf(state.hide).at(-1) ?? "");
    for (const { keys, fields } of bounds) fields.forEach((one, i) => one.update(state[keys[i]]));
    lifetime.update(state.cold_lifetime, String(defaults.cold_lifetime));
    density.update(state.cold_density, String(defaults.cold_density));
    hot.update(
      state.hot_density === "off" ? "" : state.hot_density,
      state.hot_density ? "" : String(defaults.hot_density ?? ""),
    );
    system.checked = state.system === "show";
    systemField.hidden = dataType.element.hidden = !summary.symbols;
    type.element.hidden = ranges.hidden = thresholds.hidden = summary.totals.cold_contexts === null;
    if (state.base) ranges.hidden = true;
  }
  return { element: html("div", { class: "filters" }, form, chips), toggle, update };
}
