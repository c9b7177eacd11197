// The keys that work anywhere on the page, and the dialog that lists all keys.
import { openDialog } from "../lib/dialog.js";
import { facts, html } from "../lib/dom.js";
import { toView } from "../lib/links.js";
import { currentState, navigate, NO_REGION } from "../lib/state.js";
import { toggleTheme } from "../lib/theme.js";

/** @param {() => void} action */
const inOverview = (action) => () => {
  if (currentState().view) navigate(toView(""));
  action();
};

/** @param {string} selector */
function focusOn(selector) {
  const element = document.querySelector(selector);
  if (element instanceof HTMLElement) element.focus();
}

/** @type {[key: string, meaning: string, action: () => void][]} */
const SHORTCUTS = [
  ["1", "Overview", () => navigate(toView(""))],
  ["2", "Contexts", () => navigate(toView("contexts"))],
  ["3", "Hints", () => navigate(toView("hints"))],
  ["4", "Trend", () => navigate(toView("trend"))],
  ["g", "Go to a function or a line", () => focusOn("[name=find]")],
  ["/", "Search the flame graph", inOverview(() => focusOn("[name=search]"))],
  ["f", "Move into the flame graph", inOverview(() => focusOn(".flame-view"))],
  ["i", "Invert the flame graph", inOverview(() => navigate({ invert: currentState().invert ? "" : "true" }))],
  ["c", "Only cold contexts, or all", () => navigate({ type: currentState().type === "cold" ? "" : "cold" })],
  ["Escape", "Clear the region of the plot", () => navigate(NO_REGION)],
  ["t", "Light or dark", toggleTheme],
  ["?", "This list", showShortcuts],
];

const FLAME_KEYS = [
  ["← ↑ ↓ →", "Select a function"],
  ["Enter", "Zoom in"],
  ["Escape", "Zoom out"],
  ["o", "Open the function"],
];

const TIMELINE_KEYS = [
  ["← →", "Move through the run; finely with Shift"],
  ["Escape", "Return to the peak"],
];

export function showShortcuts() {
  /** @param {[string, string, ...unknown[]][] | string[][]} keys */
  const listOf = (keys) => facts(keys.map(([key, meaning]) => [meaning, html("kbd", {}, key)]));
  openDialog("Keys", [
    listOf(SHORTCUTS),
    html("h3", {}, "In the flame graph"),
    listOf(FLAME_KEYS),
    html("h3", {}, "In the timeline"),
    listOf(TIMELINE_KEYS),
  ]);
}

export function startShortcuts() {
  addEventListener("keydown", (event) => {
    const isTyping =
      event.target instanceof Element && event.target.closest("input:not([type=checkbox]), select, textarea, dialog");
    const shortcut = SHORTCUTS.find(([key]) => key === event.key);
    if (!shortcut || isTyping || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    shortcut[2]();
  });
}
