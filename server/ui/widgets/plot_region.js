// A region of the plot: the filters that it stands for, and the frame that shows it.
import { setAttributes, svg } from "../lib/dom.js";
import { NO_REGION } from "../lib/state.js";

/** @import {Changes} from "../lib/state.js" */
/** @import {Cell, Interval} from "../lib/types.js" */
/** @import {Axis} from "./plot_axis.js" */
/** @typedef {[x: number, y: number]} Point */

/** A cell excludes its upper edge and a filter includes it, so the filter's bound is a little lower. */
const JUST_BELOW = 0.99999;

/** The filters that keep these cells, and all between them. @param {Cell[]} cells @returns {Changes} */
export function regionOf(cells) {
  if (cells.length === 0) return NO_REGION;
  const boundsOf = (/** @type {Interval[]} */ intervals) => [
    String(Math.min(...intervals.map(({ from }) => from)) || ""),
    String(Number((JUST_BELOW * Math.max(...intervals.map(({ below }) => below))).toPrecision(6))),
  ];
  const [min_lifetime, max_lifetime] = boundsOf(cells.map((cell) => cell.lifetime));
  const [min_density, max_density] = boundsOf(cells.map((cell) => cell.access_density));
  return { min_lifetime, max_lifetime, min_density, max_density };
}

/** @param {number} value @param {number} one @param {number} other */
const isBetween = (value, one, other) => value >= Math.min(one, other) && value <= Math.max(one, other);

export class RegionFrame {
  element = svg("rect", { class: "region", visibility: "hidden" });

  /** Gives the test of whether a point is inside. @param {Point} one @param {Point} other Opposite corners. */
  span([x1, y1], [x2, y2], isVisible = true) {
    setAttributes(this.element, {
      x: Math.min(x1, x2),
      y: Math.min(y1, y2),
      width: Math.abs(x2 - x1),
      height: Math.abs(y2 - y1),
      visibility: !isVisible && "hidden",
    });
    return (/** @type {Point} */ [x, y]) => isBetween(x, x1, x2) && isBetween(y, y1, y2);
  }

  /** @param {Changes} region @param {Axis} x @param {Axis} y */
  enclose({ min_lifetime, max_lifetime, min_density, max_density }, x, y) {
    /** @param {Axis} axis @param {string | undefined} bound @param {number} fallback */
    const pixelOf = (axis, bound, fallback) =>
      axis.pixelOf(Math.min(Math.abs(Number(bound || fallback)) || 0, axis.max));
    return this.span(
      [pixelOf(x, min_lifetime, 0), pixelOf(y, min_density, 0)],
      [pixelOf(x, max_lifetime, Infinity), pixelOf(y, max_density, Infinity)],
      Boolean(min_lifetime || max_lifetime || min_density || max_density),
    );
  }
}
