// The bar at the top: the profile and its base, and what can be done from any view.
import { html, setAttributes, svg } from "../lib/dom.js";
import { abbreviated } from "../lib/format.js";
import { link, toView } from "../lib/links.js";
import { navigate } from "../lib/state.js";
import { toggleTheme } from "../lib/theme.js";
import { choiceRenderer, picker } from "../widgets/controls.js";
import { showShortcuts } from "./shortcuts.js";

/** @import {State} from "../lib/state.js" */
/** @import {ProfileEntry} from "../lib/types.js" */

/** The views that have a tab only while they are open. */
const TEMPORARY_TABS = new Map([
  ["function", "Function"],
  ["file", "File"],
  ["type", "Type"],
  ["symbols", "Symbols"],
]);

const MAX_NAME_LENGTH = 24;

/** @param {ProfileEntry[]} profiles @returns {[string, string][]} */
function choicesOf(profiles) {
  const labels = abbreviated(
    profiles.map(({ name }) => name),
    MAX_NAME_LENGTH,
  );
  return profiles.map(({ name, state }, i) => [name, state === "failed" ? `${labels[i]} (failed)` : labels[i]]);
}

function themeIcon() {
  return svg(
    "svg",
    { width: 14, height: 14, viewBox: "0 0 14 14", "aria-hidden": "true" },
    svg("circle", { cx: 7, cy: 7, r: 6, fill: "none", stroke: "currentColor", "stroke-width": 1.5 }),
    svg("path", { d: "M7 1a6 6 0 0 1 0 12z", fill: "currentColor" }),
  );
}

/** @param {HTMLElement[]} tools */
export function topBar(...tools) {
  const tabs = html("nav", { class: "tabs", "aria-label": "Views" });
  const offerTabs = choiceRenderer(tabs, ([view = "", title]) =>
    link(TEMPORARY_TABS.has(view) ? {} : toView(view), { "data-key": title }, title),
  );
  const profile = picker("profile", "Profile");
  const base = picker("base", "Compare with");
  const swap = html(
    "button",
    { class: "quiet", title: "Swap the profile and its base", "aria-label": "Swap the profile and its base" },
    "⇄",
  );
  const element = html(
    "header",
    { class: "top-bar" },
    link(
      toView(""),
      { class: "brand" },
      html("img", { src: "ui/icon.svg", alt: "", width: 22, height: 22 }),
      html("h1", {}, "memprofd"),
    ),
    tabs,
    html("div", { class: "pickers" }, profile.element, base.element, swap),
    html(
      "div",
      { class: "tools" },
      ...tools,
      html(
        "button",
        { class: "icon", title: "Light or dark (t)", "aria-label": "Light or dark", onclick: toggleTheme },
        themeIcon(),
      ),
      html("button", { class: "icon", title: "Keys (?)", "aria-label": "Keys", onclick: showShortcuts }, "?"),
    ),
  );

  /** @param {State} state @param {ProfileEntry[]} profiles @param {boolean} offersHints */
  function update(state, profiles, offersHints) {
    /** @type {[string, string][]} */
    const views = [
      ["", "Overview"],
      ["contexts", "Contexts"],
    ];
    if (offersHints || state.view === "hints") views.push(["hints", "Hints"]);
    if (profiles.length > 1 || state.view === "trend") views.push(["trend", "Trend"]);
    views.push(...[...TEMPORARY_TABS].filter(([view]) => view === state.view));
    const links = offerTabs(views);
    views.forEach(([view], i) => setAttributes(links[i], { "aria-current": view === state.view && "page" }));
    const choices = choicesOf(profiles);
    profile.update(state.profile, choices);
    base.update(state.base, [["", "nothing"], ...choices.filter(([name]) => name !== state.profile)]);
    profile.element.hidden = profiles.length === 0;
    base.element.hidden = profiles.length < 2 && !state.base;
    swap.hidden = !state.base;
    swap.onclick = () => navigate({ profile: state.base, base: state.profile });
  }
  return { element, update };
}
