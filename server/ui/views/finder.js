// The box that goes to a function or a line, with the daemon's suggestions while a name is typed.
import { ask, Problem } from "../lib/api.js";
import { fill, html, note, setAttributes } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { toView } from "../lib/links.js";
import { navigate, queryOf } from "../lib/state.js";
import { nameOf, shortLineOf, disambiguated } from "../widgets/places.js";

/** @import {Page, Component, Place, PageModel} from "../lib/types.js" */

const SUGGESTIONS = 12;
const DELAY_MILLISECONDS = 120;
/** As the page prints a line, with or without a shortened path, or as a compiler does, with a column. */
const FILE_AND_LINE = /^(?:…\/)?(.*?[^:]):(\d+)(?::\d+)?:?$/;

/**
 * The places that a text may mean, the best first, and a remark on them.
 * @param {string} profile
 * @param {string} text
 * @param {AbortSignal} signal
 * @returns {Promise<[Place[], string]>}
 */
async function find(profile, text, signal) {
  const [, path, line] = FILE_AND_LINE.exec(text) ?? [];
  if (path) {
    /** @type {Place[]} */
    const files = await ask(`source${queryOf({ profile, file: path, limit: 1 })}`, { signal }).then(
      (source) => [source],
      (error) => (error instanceof Problem && error.candidates.length > 0 ? error.candidates : Promise.reject(error)),
    );
    return [files.map(({ file }) => ({ file, line: Number(line) })), ""];
  }
  /** @type {Page & {records: Place[]}} */
  const page = await ask(`records${queryOf({ profile, q: text, sort: "match", limit: SUGGESTIONS })}`, { signal });
  if (page.count === 0) return [[], "No name matches. Enter tries it as a GUID or a linkage name."];
  return [
    disambiguated(page.records),
    page.count > SUGGESTIONS ? `${count(page.count - SUGGESTIONS)} more; keep typing.` : "",
  ];
}

/** @returns {Component} */
export function finder() {
  const input = html("input", {
    type: "search",
    name: "find",
    role: "combobox",
    placeholder: "Go to function or line",
    "aria-label": "Go to function or line",
    "aria-controls": "suggestions",
    "aria-expanded": "false",
    autocomplete: "off",
    spellcheck: "false",
  });
  const listbox = html("div", { id: "suggestions", class: "menu", role: "listbox", hidden: true });
  /** @type {PageModel | undefined} */
  let model;
  /** @type {Place[]} */
  let places = [];
  let active = 0;
  let asking = new AbortController();
  let suggesting = Promise.resolve();

  /** @param {Place} [place] Without one, the box only closes. */
  function open(place) {
    input.value = "";
    document.querySelector("main")?.focus({ preventScroll: true });
    if (place?.guid) navigate(toView("function", { function: place.guid }));
    else if (place?.file) navigate(toView("file", { file: place.file, line: String(place.line) }));
  }

  /** Enter may come before the suggestions do. */
  async function openActive() {
    const { signal } = asking;
    await suggesting;
    const text = input.value.trim();
    // For a line, the list already says why there is no such file.
    if (!signal.aborted && (places.length > 0 || !FILE_AND_LINE.test(text))) open(places[active] ?? { guid: text });
  }

  /** @param {Place[]} found @param {string} remark */
  function offer(found, remark) {
    places = found;
    const options = found.map((place, index) =>
      html(
        "div",
        { id: `suggestion-${index}`, role: "option", title: place.name, onclick: () => open(place) },
        html("span", { class: "name" }, nameOf(place) || shortLineOf(place)),
        place.guid && html("span", { class: "source" }, html("bdi", {}, shortLineOf(place))),
      ),
    );
    fill(listbox, ...options, remark && note(remark));
    listbox.hidden = !listbox.hasChildNodes();
    setAttributes(input, { "aria-expanded": String(!listbox.hidden) });
    activate(0);
  }

  /** @param {number} index */
  function activate(index) {
    active = (index + places.length) % places.length;
    places.forEach((_, i) => setAttributes(listbox.children[i], { "aria-selected": String(i === active) }));
    setAttributes(input, { "aria-activedescendant": places.length > 0 && `suggestion-${active}` });
  }

  async function suggest() {
    asking.abort();
    const { signal } = (asking = new AbortController());
    const text = input.value.trim();
    if (!text || !model) return offer([], "");
    if (!model.summary.symbols)
      return offer([], "Without symbols, type a whole linkage name or a GUID and press Enter.");
    await new Promise((resolve) => setTimeout(resolve, DELAY_MILLISECONDS));
    try {
      offer(...(await find(model.state.profile, text, signal)));
    } catch (error) {
      if (!signal.aborted) offer([], /** @type {Error} */ (error).message);
    }
  }

  input.addEventListener("input", () => (suggesting = suggest()));
  input.addEventListener("focus", () => (suggesting = suggest()));
  input.addEventListener("blur", () => {
    asking.abort();
    offer([], "");
  });
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter") openActive();
    else if (event.key === "Escape") open();
    else if (event.key === "ArrowDown" || event.key === "ArrowUp")
      activate(active + (event.key === "ArrowDown" ? 1 : -1));
    else return;
    event.preventDefault();
  });
  // The input keeps the focus, or the list would close before the click.
  listbox.addEventListener("mousedown", (event) => event.preventDefault());
  return { element: html("div", { class: "finder" }, input, listbox), update: (next) => void (model = next) };
}
