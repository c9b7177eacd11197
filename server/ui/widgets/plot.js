// A metric by lifetime and access density. The two lines around the cold corner are sliders, and a drag
// elsewhere selects a region.
import { facts, fill, html, setAttributes, svg } from "../lib/dom.js";
import { amount, count, decimal, duration, exactDuration, fraction, share } from "../lib/format.js";
import { navigate, NO_REGION } from "../lib/state.js";
import { Axis, middleOf } from "./plot_axis.js";
import { BOTTOM, gridOf, HEIGHT, MARGIN } from "./plot_grid.js";
import { RegionFrame, regionOf } from "./plot_region.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

/** @import {Changes} from "../lib/state.js" */
/** @import {Cell, Distribution, Interval, Metric} from "../lib/types.js" */
/** @import {Point} from "./plot_region.js" */
/** @typedef {"cold_lifetime" | "cold_density"} Limit */

const MAX_RADIUS = 16;
const MIN_RADIUS = 1.5;
/** The radius of a dot with all bytes. It limits the dots' total area, so that many large ones do not merge. */
const WHOLE_RADIUS = 48;
const KEY_FACTOR = 10 ** 0.25;
const MIN_DRAG_PIXELS = 5;

/** @param {Interval} interval @param {(value: number) => string} format */
const rangeOf = ({ from, below }, format) =>
  from === 0 ? `below ${format(below)}` : `${format(from)} to ${format(below)}`;

/** @param {Cell} cell */
function figuresOf(cell) {
  return facts([
    ["Lifetime", rangeOf(cell.lifetime, duration)],
    ["Density", rangeOf(cell.access_density, decimal)],
    ["Allocations", count(cell.alloc_count)],
    ["Cold", share(cell.cold_size, cell.total_size)],
  ]);
}

export class Plot {
  #grid = svg("g", { class: "grid", "aria-hidden": "true" });
  #corner = svg("rect", { class: "cold-corner" });
  #frame = new RegionFrame();
  #dots = svg("g");
  #sliders = {
    cold_lifetime: this.#slider("cold_lifetime", "Least lifetime of cold memory"),
    cold_density: this.#slider("cold_density", "Greatest access density of cold memory"),
  };
  #knob = svg("circle", {
    class: "knob",
    r: 6,
    onpointerdown: (event) => this.#drag(event, ["cold_lifetime", "cold_density"]),
  });
  #picture = svg(
    "svg",
    { height: HEIGHT, onpointerdown: (event) => this.#selectRegion(event) },
    this.#corner,
    this.#grid,
    this.#frame.element,
    this.#dots,
    this.#sliders.cold_lifetime,
    this.#sliders.cold_density,
    this.#knob,
  );
  element = html("div", { class: "plot-view" }, this.#picture);

  /** @type {Cell[]} */
  #cells = [];
  #limits = { cold_lifetime: 1, cold_density: 1 };
  #axes = { cold_lifetime: new Axis(1, 0, 1), cold_density: new Axis(1, 0, 1) };
  /** @type {Changes} */
  #region = NO_REGION;
  #metric = "";
  #right = 0;
  #isDragging = false;

  constructor() {
    new ResizeObserver(() => this.#draw()).observe(this.element);
    // A finger on a line must not scroll the page, and touch-action has no effect inside an SVG.
    const preventScrolling = (/** @type {TouchEvent} */ event) => this.#isDragging && event.preventDefault();
    this.element.addEventListener("touchstart", preventScrolling, { passive: false });
  }

  /** @param {Changes} region */
  markRegion(region) {
    this.#region = region;
    this.#draw();
  }

  /** @param {Distribution} distribution @param {Metric} metric */
  show({ cells, thresholds }, metric) {
    this.#metric = metric;
    // Small dots are drawn last, so that large ones do not hide them.
    this.#cells = [...cells].sort((a, b) => b.value - a.value);
    if (this.#isDragging) return;
    this.#limits = { cold_lifetime: thresholds.cold_lifetime, cold_density: thresholds.cold_density };
    this.#draw();
  }

  /** @param {Limit} limit @param {string} label */
  #slider(limit, label) {
    return svg(
      "g",
      {
        class: `slider ${limit}`,
        role: "slider",
        tabindex: 0,
        "aria-label": label,
        "aria-orientation": limit === "cold_density" ? "vertical" : "horizontal",
        onpointerdown: (event) => this.#drag(event, [limit]),
        onkeydown: (event) => this.#step(event, limit),
      },
      svg("line", { class: "grip" }),
      svg("line"),
      svg("text", { "text-anchor": limit === "cold_lifetime" ? "end" : "start" }),
    );
  }

  /** @param {PointerEvent} event @returns {Point} */
  #pointOf({ clientX, clientY }) {
    const { left, top } = this.#picture.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  /**
   * @param {PointerEvent} start
   * @param {(point: Point) => void} onMove
   * @param {(isCancelled: boolean) => void} onEnd A touch that scrolls the page is cancelled.
   */
  #follow(start, onMove, onEnd) {
    const following = new AbortController();
    const options = { signal: following.signal };
    const end = (/** @type {PointerEvent} */ { type }) => {
      following.abort();
      onEnd(type === "pointercancel");
    };
    this.#picture.setPointerCapture(start.pointerId);
    this.#picture.addEventListener("pointermove", (event) => onMove(this.#pointOf(event)), options);
    this.#picture.addEventListener("pointerup", end, options);
    this.#picture.addEventListener("pointercancel", end, options);
  }

  /** @param {PointerEvent} start @param {Limit[]} limits */
  #drag(start, limits) {
    if (start.button !== 0) return;
    /** @type {Changes} */
    const changes = {};
    this.#isDragging = true;
    const move = (/** @type {Point} */ [x, y]) => {
      for (const limit of limits) {
        this.#limits[limit] = this.#axes[limit].valueAt(limit === "cold_lifetime" ? x : y);
        changes[limit] = String(this.#limits[limit]);
      }
      this.#drawLimits();
    };
    this.#follow(start, move, () => {
      this.#isDragging = false;
      navigate(changes);
    });
  }

  /** A click selects the dot under it, or nothing. @param {PointerEvent} start */
  #selectRegion(start) {
    if (start.button !== 0 || this.#isDragging) return;
    const corner = this.#pointOf(start);
    let cells = this.#cells.filter((_, i) => this.#dots.children[i] === start.target);
    hideTooltip();
    const move = (/** @type {Point} */ point) => {
      if (Math.hypot(point[0] - corner[0], point[1] - corner[1]) >= MIN_DRAG_PIXELS)
        cells = this.#cellsIn(this.#frame.span(corner, point));
    };
    this.#follow(start, move, (isCancelled) => {
      this.#draw();
      if (!isCancelled) navigate(regionOf(cells));
    });
  }

  /** @param {KeyboardEvent} event @param {Limit} limit */
  #step(event, limit) {
    if (!event.key.startsWith("Arrow") || event.altKey) return;
    event.preventDefault();
    const factor = event.key === "ArrowRight" || event.key === "ArrowUp" ? KEY_FACTOR : 1 / KEY_FACTOR;
    const axis = this.#axes[limit];
    this.#limits[limit] = axis.nearest(this.#limits[limit] * factor || (factor > 1 ? axis.min : 0));
    this.#drawLimits();
    navigate({ [limit]: String(this.#limits[limit]) }, { replace: event.repeat });
  }

  #draw() {
    if (this.element.clientWidth === 0 || this.#isDragging) return;
    this.#right = this.element.clientWidth - MARGIN.right;
    const x = new Axis(
      Math.max(this.#limits.cold_lifetime, ...this.#cells.map((cell) => cell.lifetime.below)),
      MARGIN.left,
      this.#right,
    );
    const y = new Axis(
      Math.max(this.#limits.cold_density, ...this.#cells.map((cell) => cell.access_density.below)),
      BOTTOM,
      MARGIN.top,
    );
    this.#axes = { cold_lifetime: x, cold_density: y };
    fill(this.#grid, ...gridOf(x, y, this.#right));
    const inRegion = new Set(this.#cellsIn(this.#frame.enclose(this.#region, x, y)));
    const largest = this.#cells[0]?.value;
    const sum = this.#cells.reduce((total, cell) => total + cell.value, 0);
    const radius = Math.min(MAX_RADIUS, WHOLE_RADIUS * Math.sqrt(fraction(largest, sum)));
    fill(
      this.#dots,
      ...this.#cells.map((cell) =>
        svg("circle", {
          class: cell.cold_size === 0 ? "warm" : cell.cold_size < cell.total_size ? "mixed" : "cold",
          cx: this.#centreOf(cell)[0],
          cy: this.#centreOf(cell)[1],
          opacity: inRegion.has(cell) ? 1 : 0.25,
          r: Math.max(MIN_RADIUS, radius * Math.sqrt(fraction(cell.value, largest))),
          onpointermove: (event) =>
            showTooltip(event, html("strong", {}, amount(this.#metric, cell.value)), figuresOf(cell)),
          onpointerleave: hideTooltip,
        }),
      ),
    );
    this.#drawLimits();
  }

  /** @param {Cell} cell @returns {Point} */
  #centreOf({ lifetime, access_density: density }) {
    const { cold_lifetime: x, cold_density: y } = this.#axes;
    return [x.pixelOf(middleOf(lifetime)), y.pixelOf(middleOf(density))];
  }

  /** @param {(point: Point) => boolean} isInside */
  #cellsIn(isInside) {
    return this.#cells.filter((cell) => isInside(this.#centreOf(cell)));
  }

  #drawLimits() {
    const x = this.#axes.cold_lifetime.pixelOf(this.#limits.cold_lifetime);
    const y = this.#axes.cold_density.pixelOf(this.#limits.cold_density);
    setAttributes(this.#corner, { x, y, width: Math.max(0, this.#right - x), height: BOTTOM - y });
    setAttributes(this.#knob, { cx: x, cy: y });
    this.#drawSlider(
      "cold_lifetime",
      { x1: x, x2: x, y1: MARGIN.top, y2: BOTTOM },
      { x: Math.max(x - 6, MARGIN.left + 64), y: MARGIN.top + 11 },
      `≥ ${exactDuration(this.#limits.cold_lifetime)}`,
    );
    this.#drawSlider(
      "cold_density",
      { x1: MARGIN.left, x2: this.#right, y1: y, y2: y },
      { x: MARGIN.left + 6, y: y - 6 },
      `< ${decimal(this.#limits.cold_density)}`,
    );
  }

  /**
   * @param {Limit} limit
   * @param {Record<string, number>} ends
   * @param {{x: number, y: number}} labelAt
   * @param {string} text
   */
  #drawSlider(limit, ends, labelAt, text) {
    const [grip, line, label] = this.#sliders[limit].children;
    const axis = this.#axes[limit];
    setAttributes(this.#sliders[limit], {
      "aria-valuenow": this.#limits[limit],
      "aria-valuemin": 0,
      "aria-valuemax": axis.max,
      "aria-valuetext": text,
    });
    setAttributes(grip, ends);
    setAttributes(line, ends);
    setAttributes(label, labelAt);
    label.textContent = text;
  }
}
