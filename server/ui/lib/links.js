// Links within the page. Until a router is given they are plain text, as in a static report.
import { html } from "./dom.js";

/** @import {Attributes, Child} from "./dom.js" */
/** @import {Changes} from "./state.js" */
/** @typedef {{addressOf: (changes: Changes) => string, navigate: (changes: Changes) => void}} Router */

const NO_SUBJECT = { function: "", line_offset: "", file: "", line: "", context: "", outcome: "" };

/** @type {Router | undefined} */
let router;

/** @param {Router} given */
export function useRouter(given) {
  router = given;
}

/** The changes that open a view. @param {string} view @param {Changes} subject @returns {Changes} */
export function toView(view, subject = {}) {
  return { ...NO_SUBJECT, view, ...subject };
}

/**
 * A real link, so that it can be copied or opened in a new tab.
 * @param {Changes} changes
 * @param {Attributes} attributes
 * @param {Child[]} children
 * @returns {HTMLElement}
 */
export function link(changes, attributes, ...children) {
  if (!router) return html("span", attributes, ...children);
  const { addressOf, navigate } = router;
  const anchor = html("a", { href: addressOf(changes), ...attributes }, ...children);
  // The rest of the state may have moved on since the link was made.
  for (const type of ["pointerenter", "focus"]) anchor.addEventListener(type, () => (anchor.href = addressOf(changes)));
  anchor.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    navigate(changes);
  });
  return anchor;
}
