// Paints a flame graph, root at the top, and turns the pointer and the keys into actions on its boxes.
// The canvas is only as tall as what can be seen, so the depth of the graph costs nothing.
import { fill, html } from "../lib/dom.js";
import { fraction } from "../lib/format.js";
import { changeColour, coldColour } from "../lib/theme.js";
import { counterpartOf, neighbourOf } from "./flame_layout.js";
import { shortened } from "./places.js";

/** @import {FlameNode} from "../lib/types.js" */
/** @import {Box, Levels} from "./flame_layout.js" */

/**
 * @typedef {object} Actions
 * @property {(box: Box) => void} zoom
 * @property {() => void} zoomOut
 * @property {(box: Box) => void} open
 * @property {(box: Box) => void} select
 * @property {(box: Box | undefined, event: MouseEvent) => void} hover
 */

const ROW_HEIGHT = 22;
const COLD_STRIP_HEIGHT = 3;
const PADDING = 5;
/** The view is tall enough for the deepest level that has a box with this share of the width. */
const MIN_SEEN_SHARE = 0.002;
const MIN_LABEL_WIDTH = 28;

/** @param {FlameNode} node */
function colourOf({ value, base, totals }) {
  if (base) return changeColour((value - base.value) / Math.max(value, base.value, 1));
  return coldColour(totals.cold_size === null ? null : fraction(totals.cold_size, totals.total_size));
}

/**
 * Drops scopes from the front first: the end of a C++ name says most.
 * @param {CanvasRenderingContext2D} context
 * @param {string} name
 * @param {number} room
 */
function fit(context, name, room) {
  const scopes = name.split("::");
  for (let first = 0; first < scopes.length; ++first) {
    const text = (first > 0 ? "…" : "") + scopes.slice(first).join("::");
    if (context.measureText(text).width <= room) return text;
  }
  const last = scopes[scopes.length - 1];
  const letters = Math.floor((last.length * room) / context.measureText(last).width) - 2;
  return letters > 1 ? `${last.slice(0, letters)}…` : "";
}

export class FlameCanvas {
  #canvas = html("canvas");
  #extent = html("div", {}, this.#canvas);
  element = html(
    "div",
    {
      class: "flame-view",
      tabindex: 0,
      role: "application",
      "aria-label": "Flame graph. Arrow keys move, Enter zooms, Escape zooms out, O opens the function.",
    },
    this.#extent,
  );

  legend = html("div", { class: "legend" });
  /** @type {Levels} */
  #levels = [];
  /** @type {Set<Box> | null} */
  #matches = null;
  /** @type {Box | undefined} */
  #hovered;
  /** @type {Box | undefined} */
  #selected;
  #actions;

  /** @param {Actions} actions */
  constructor(actions) {
    this.#actions = actions;
    const paint = () => this.#paint();
    new ResizeObserver(paint).observe(this.element);
    addEventListener("themechange", paint);
    for (const type of ["scroll", "focus", "blur"]) this.element.addEventListener(type, paint);
    this.element.addEventListener("keydown", (event) => this.#onKey(event));
    this.#canvas.addEventListener("pointermove", (event) => this.#hover(this.#boxAt(event), event));
    this.#canvas.addEventListener("pointerleave", (event) => this.#hover(undefined, event));
    this.#canvas.addEventListener("click", (event) => {
      // After the first click of a double click has zoomed, another box is under the pointer.
      if (event.detail > 1) return;
      const box = this.#boxAt(event);
      this.#hover(undefined, event);
      if (box) this.#activate(box, event.shiftKey);
    });
  }

  /** @param {Levels} levels @param {boolean} shouldKeepPlace Whether the selection and the scrolling stay. */
  show(levels, shouldKeepPlace) {
    const { base, totals } = levels[0][0].node;
    const [low, ramp, high] = base ? ["shrank", "change", "grew"] : ["not cold", "coldness", "cold"];
    fill(this.legend, ...(base || totals.cold_size !== null ? [low, html("i", { class: `ramp ${ramp}` }), high] : []));
    this.#levels = levels;
    this.#hovered = undefined;
    this.#matches = null;
    this.#extent.style.height = `${levels.length * ROW_HEIGHT}px`;
    const depth = levels.findLastIndex((boxes) => boxes.some((box) => box.width >= MIN_SEEN_SHARE)) + 1;
    this.element.style.setProperty("--depth", `${depth * ROW_HEIGHT}px`);
    if (!shouldKeepPlace) this.element.scrollTop = 0;
    this.#select(shouldKeepPlace && this.#selected ? counterpartOf(levels, this.#selected) : levels[0][0]);
  }

  /** Dims all other boxes, and scrolls to the widest of these. Null or no match dims none. @param {Set<Box> | null} matches */
  highlight(matches) {
    this.#matches = matches?.size ? matches : null;
    if (this.#matches) {
      const top = [...this.#matches].reduce((a, b) => (b.width > a.width ? b : a)).level * ROW_HEIGHT;
      const { scrollTop, clientHeight } = this.element;
      if (top < scrollTop || top + ROW_HEIGHT > scrollTop + clientHeight) this.element.scrollTop = top - 2 * ROW_HEIGHT;
    }
    this.#paint();
  }

  /** @param {Box} box @param {boolean} shouldOpen */
  #activate(box, shouldOpen) {
    if (shouldOpen) this.#actions.open(box);
    else if (box.parent) this.#actions.zoom(box);
    else this.#actions.zoomOut();
  }

  /** The faint box of the children that were left out counts as their parent. @param {MouseEvent} event */
  #boxAt({ offsetX, offsetY }) {
    const x = offsetX / this.element.clientWidth;
    const level = Math.floor((offsetY + this.element.scrollTop) / ROW_HEIGHT);
    return (
      this.#levels[level]?.find(({ left, width }) => x >= left && x < left + width) ??
      this.#levels[level - 1]?.find((box) => box.parent && x >= box.prunedLeft && x < box.prunedLeft + box.prunedWidth)
    );
  }

  /** @param {Box | undefined} box @param {MouseEvent} event */
  #hover(box, event) {
    this.#actions.hover(box, event);
    if (box === this.#hovered) return;
    this.#hovered = box;
    this.#canvas.style.cursor = box ? "pointer" : "";
    this.#paint();
  }

  /** @param {Box} box */
  #select(box) {
    this.#selected = box;
    this.#actions.select(box);
    this.#paint();
  }

  /** @param {Box} box */
  #moveTo(box) {
    const top = box.level * ROW_HEIGHT;
    const view = this.element;
    view.scrollTop = Math.min(top, Math.max(view.scrollTop, top + ROW_HEIGHT - view.clientHeight));
    this.#select(box);
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const { key } = event;
    if (!this.#selected || event.altKey || event.ctrlKey || event.metaKey) return;
    if (key.startsWith("Arrow")) this.#moveTo(neighbourOf(this.#levels, this.#selected, key) ?? this.#selected);
    else if (key === "Enter" || key === "o") this.#activate(this.#selected, key === "o" || event.shiftKey);
    else if (key === "Escape" || key === "Backspace") this.#actions.zoomOut();
    else return;
    event.preventDefault();
  }

  #paint() {
    const { clientWidth: width, scrollTop } = this.element;
    const height = Math.min(this.element.clientHeight, this.#levels.length * ROW_HEIGHT);
    const context = this.#canvas.getContext("2d");
    if (!context || width === 0) return;
    this.#canvas.width = Math.round(width * devicePixelRatio);
    this.#canvas.height = Math.round(height * devicePixelRatio);
    this.#canvas.style.height = `${height}px`;
    context.scale(devicePixelRatio, devicePixelRatio);
    context.translate(0, -scrollTop);
    const style = getComputedStyle(this.element);
    context.font = `12px ${style.fontFamily}`;
    context.textBaseline = "middle";
    context.strokeStyle = style.color;

    const first = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT) - 1);
    for (const box of this.#levels.slice(first, Math.ceil((scrollTop + height) / ROW_HEIGHT)).flat())
      this.#paintBox(context, box, width, style.color);
    context.globalAlpha = 1;
    for (const box of [this.#hovered, this.element.matches(":focus-visible") && this.#selected]) {
      if (box)
        context.strokeRect(
          box.left * width + 0.5,
          box.level * ROW_HEIGHT + 0.5,
          Math.max(box.width * width - 2, 1),
          ROW_HEIGHT - 2,
        );
    }
  }

  /** @param {CanvasRenderingContext2D} context @param {Box} box @param {number} fullWidth @param {string} textColour */
  #paintBox(context, box, fullWidth, textColour) {
    const left = box.left * fullWidth;
    const width = box.width * fullWidth;
    const top = box.level * ROW_HEIGHT;
    const isDimmed = this.#matches !== null && !this.#matches.has(box);
    context.globalAlpha = isDimmed ? 0.22 : 1;
    context.fillStyle = colourOf(box.node);
    context.beginPath();
    context.roundRect(left, top, Math.max(width - 1, width / 2), ROW_HEIGHT - 1, width > 8 ? 2.5 : 0);
    context.fill();
    // A strip shows the cold share, since a small one hardly changes the colour.
    const { base, totals } = box.node;
    context.fillStyle = coldColour(1);
    if (!base)
      context.fillRect(
        left,
        top + ROW_HEIGHT - 1,
        Math.max(width - 1, 0) * fraction(totals.cold_size, totals.total_size),
        -COLD_STRIP_HEIGHT,
      );
    context.fillStyle = textColour;
    if (width >= MIN_LABEL_WIDTH) {
      context.globalAlpha = isDimmed ? 0.45 : 1;
      context.fillText(
        fit(context, shortened(box.node.name), width - 2 * PADDING),
        left + PADDING,
        top + ROW_HEIGHT / 2,
      );
    }
    const prunedWidth = box.prunedWidth * fullWidth - 1;
    if (prunedWidth <= 0) return;
    context.globalAlpha = 0.07;
    context.fillRect(box.prunedLeft * fullWidth, top + ROW_HEIGHT, prunedWidth, ROW_HEIGHT - 1);
    context.globalAlpha = 0.45;
    if (prunedWidth >= MIN_LABEL_WIDTH)
      context.fillText("…", box.prunedLeft * fullWidth + PADDING, top + 1.5 * ROW_HEIGHT);
  }
}
