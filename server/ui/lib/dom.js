// The one way that elements are made. Strings only ever become text nodes and attribute values, never markup.

/**
 * @typedef {Node | string | false | null | undefined} Child
 * @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes
 */

/** @param {Element} element @param {Child[]} children */
export function fill(element, ...children) {
  element.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
}

/** A function under `onclick` becomes a listener. @param {Element} element @param {Attributes} attributes */
export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value === false || value === null || value === undefined) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : String(value));
  }
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  setAttributes(element, attributes);
  fill(element, ...children);
  return element;
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  setAttributes(element, attributes);
  fill(element, ...children);
  return element;
}

/**
 * Like fill, but if the focused element is replaced, the focus goes to the new one with the same data-key.
 * @param {HTMLElement} element
 * @param {Child[]} children
 */
export function refill(element, ...children) {
  const focused = element.contains(document.activeElement) && document.activeElement;
  fill(element, ...children);
  if (!focused) return;
  const key = focused.getAttribute("data-key");
  const next = focused.isConnected ? focused : key && element.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (next) /** @type {HTMLElement} */ (next).focus({ preventScroll: true });
}

/** From now on, a focused element that is removed or hidden leaves the focus to its nearest visible ancestor. */
export function keepFocusInPage() {
  /** The element that had the focus last, and its ancestors. @type {HTMLElement[]} */
  let path = [];
  addEventListener("focusin", (event) => (path = event.composedPath().filter((node) => node instanceof HTMLElement)));
  new MutationObserver(() => {
    if (document.activeElement !== document.body && document.activeElement !== path[0]) return;
    const visible = path.find((element) => element.checkVisibility());
    if (!visible || visible === path[0] || visible === document.body) return;
    if (visible.tabIndex < 0) visible.tabIndex = -1;
    visible.focus({ preventScroll: true });
  }).observe(document.body, { subtree: true, childList: true, attributeFilter: ["hidden"] });
}

/** A quiet line of explanation. @param {Child[]} body */
export function note(...body) {
  return html("p", { class: "note" }, ...body);
}

/** @param {Child} text */
export function muted(text) {
  return html("span", { class: "muted" }, text);
}

/** A list of terms and their values; those without a value are left out. @param {[string, Child][]} pairs */
export function facts(pairs) {
  const items = pairs.map(([term, value]) => value && html("div", {}, html("dt", {}, term), html("dd", {}, value)));
  return html("dl", { class: "facts" }, ...items);
}
