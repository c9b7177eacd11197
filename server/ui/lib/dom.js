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
 * If a change takes the focused element away, the focus goes to the new one with the same data-key, or else stays in
 * the container, so that Tab goes on from there.
 * @param {HTMLElement} container
 * @param {() => void} change
 */
export function keepingFocus(container, change) {
  const focused = container.contains(document.activeElement) && document.activeElement;
  change();
  if (!focused || focused === document.activeElement) return;
  const key = focused.getAttribute("data-key");
  const successor = focused.isConnected ? focused : key && container.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (!successor) container.tabIndex = -1;
  /** @type {HTMLElement} */ (successor || container).focus({ preventScroll: true });
}

/** Like fill, but keeps the focus. @param {HTMLElement} element @param {Child[]} children */
export function refill(element, ...children) {
  keepingFocus(element, () => fill(element, ...children));
}

/** A quiet line of explanation. @param {Child[]} body */
export function note(...body) {
  return html("p", { class: "note" }, ...body);
}

/** A list of terms and their values; those without a value are left out. @param {[string, Child][]} pairs */
export function facts(pairs) {
  const items = pairs.map(([term, value]) => value && html("div", {}, html("dt", {}, term), html("dd", {}, value)));
  return html("dl", { class: "facts" }, ...items);
}
