// The plot's size in pixels, and what lies behind its dots: grid lines, ticks and the titles of the axes.
import { svg } from "../lib/dom.js";
import { duration } from "../lib/format.js";

/** @import {Axis} from "./plot_axis.js" */

export const HEIGHT = 320;
export const MARGIN = { top: 14, right: 26, bottom: 42, left: 58 };
export const BOTTOM = HEIGHT - MARGIN.bottom;
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {Axis} x @param {Axis} y @param {number} right */
export function gridOf(x, y, right) {
  return [
    ...x
      .ticks()
      .flatMap((tick) => [
        svg("line", { x1: x.pixelOf(tick), x2: x.pixelOf(tick), y1: MARGIN.top, y2: BOTTOM }),
        svg(
          "text",
          { x: x.pixelOf(tick), y: BOTTOM + 16, "text-anchor": "middle" },
          tick < 1e4 ? duration(tick) : `${compact.format(tick)} s`,
        ),
      ]),
    ...y
      .ticks()
      .flatMap((tick) => [
        svg("line", { x1: MARGIN.left, x2: right, y1: y.pixelOf(tick), y2: y.pixelOf(tick) }),
        svg("text", { x: MARGIN.left - 6, y: y.pixelOf(tick) + 4, "text-anchor": "end" }, compact.format(tick)),
      ]),
    svg("path", { d: `M${MARGIN.left} ${MARGIN.top}V${BOTTOM}H${right}` }),
    svg("text", { x: (MARGIN.left + right) / 2, y: HEIGHT - 6, "text-anchor": "middle" }, "Mean lifetime"),
    svg(
      "text",
      { transform: `translate(14 ${(MARGIN.top + BOTTOM) / 2}) rotate(-90)`, "text-anchor": "middle" },
      "Accesses per byte per second",
    ),
  ];
}
