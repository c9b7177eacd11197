// A logarithmic axis over whole decades, wide enough for the data and for a threshold.

/** @import {Interval} from "../lib/types.js" */

/** The daemon's grid starts here, and has one more cell for all that is smaller. */
const GRID_START = 1e-3;
const MIN_EXPONENT = Math.log10(GRID_START) - 0.6;
const MIN_TICK_PIXELS = 50;

/** @param {Interval} interval */
export function middleOf({ from, below }) {
  return from === 0 ? GRID_START / 2 : Math.sqrt(from * below);
}

export class Axis {
  #start;
  #end;
  #lastExponent;

  /** @param {number} largest Of the values to show. @param {number} start @param {number} end In pixels. */
  constructor(largest, start, end) {
    this.#start = start;
    this.#end = end;
    this.#lastExponent = Math.max(1, Math.ceil(Math.log10(largest) + 0.3));
  }

  /** The smallest above zero. */
  get min() {
    return Number((10 ** MIN_EXPONENT).toPrecision(2));
  }

  get max() {
    return 10 ** this.#lastExponent;
  }

  /** @param {number} value */
  pixelOf(value) {
    const part = (Math.log10(value) - MIN_EXPONENT) / (this.#lastExponent - MIN_EXPONENT);
    return this.#start + Math.max(part, 0) * (this.#end - this.#start);
  }

  /** @param {number} pixel */
  valueAt(pixel) {
    const part = (pixel - this.#start) / (this.#end - this.#start);
    return this.nearest(10 ** (MIN_EXPONENT + part * (this.#lastExponent - MIN_EXPONENT)));
  }

  /** A round value on the axis, which starts with zero. @param {number} value */
  nearest(value) {
    return value < this.min ? 0 : Number(Math.min(value, this.max).toPrecision(2));
  }

  ticks() {
    const decade = Math.abs(this.pixelOf(10) - this.pixelOf(1));
    const step = Math.max(1, Math.ceil(MIN_TICK_PIXELS / Math.max(decade, 1)));
    const ticks = [];
    for (let exponent = Math.log10(GRID_START); exponent <= this.#lastExponent; exponent += step)
      ticks.push(10 ** exponent);
    return ticks;
  }
}
