// The box that goes to a function, with the daemon's suggestions while a name is typed.
import { ask } from "../lib/api.js";
import { fill, html, note, setAttributes } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { toView } from "../lib/links.js";
import { navigate, queryOf } from "../lib/state.js";
import { nameOf, shortLineOf, toldApart } from "../widgets/places.js";

/** @import {Page, Part, Place, Scene} from "../lib/types.js" */

const SUGGESTIONS = 12;
const DELAY_MILLISECONDS = 120;

/** @returns {Part} */
export function finder() {
  const input = html("input", {
    type: "search",
    name: "find",
    role: "combobox",
    placeholder: "Go to function",
    "aria-label": "Go to function",
    "aria-controls": "suggestions",
    "aria-expanded": "false",
    autocomplete: "off",
    spellcheck: "false",
  });
  const listbox = html("div", { id: "suggestions", class: "menu", role: "listbox", hidden: true });
  /** @type {Scene | undefined} */
  let scene;
  /** @type {Place[]} */
  let places = [];
  let active = 0;
  let asking = new AbortController();

  /** @param {string} name */
  function open(name) {
    input.value = "";
    input.blur();
    if (name) navigate(toView("function", { function: name }));
  }

  /** @param {Place[]} found @param {string} remark */
  function offer(found, remark) {
    places = found;
    const options = found.map((place, index) =>
      html(
        "div",
        { id: `suggestion-${index}`, role: "option", title: place.name, onclick: () => open(place.guid ?? "") },
        html("span", { class: "name" }, nameOf(place)),
        html("span", { class: "source" }, html("bdi", {}, shortLineOf(place))),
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
    // Enter must not pick a suggestion for what was typed before.
    places = [];
    if (!text || !scene) return offer([], "");
    if (!scene.summary.symbols)
      return offer([], "Without symbols, type a whole linkage name or a GUID and press Enter.");
    await new Promise((resolve) => setTimeout(resolve, DELAY_MILLISECONDS));
    try {
      /** @type {Page & {records: Place[]}} */
      const page = await ask(
        `records${queryOf({ profile: scene.state.profile, q: text, sort: "match", limit: SUGGESTIONS })}`,
        {
          signal,
        },
      );
      const more = page.count - SUGGESTIONS;
      offer(
        toldApart(page.records),
        page.count === 0
          ? "No name matches. Enter tries it as a GUID or a linkage name."
          : more > 0
            ? `${count(more)} more; keep typing.`
            : "",
      );
    } catch (error) {
      if (!signal.aborted) offer([], /** @type {Error} */ (error).message);
    }
  }

  input.addEventListener("input", suggest);
  input.addEventListener("blur", () => {
    asking.abort();
    offer([], "");
  });
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter") open(places[active]?.guid ?? input.value.trim());
    else if (event.key === "Escape") open("");
    else if (event.key === "ArrowDown" || event.key === "ArrowUp")
      activate(active + (event.key === "ArrowDown" ? 1 : -1));
    else return;
    event.preventDefault();
  });
  // The input keeps the focus, or the list would close before the click.
  listbox.addEventListener("mousedown", (event) => event.preventDefault());
  return { element: html("div", { class: "finder" }, input, listbox), update: (next) => void (scene = next) };
}
