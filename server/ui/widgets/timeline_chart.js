// The heap over a run: live bytes stacked by the largest lines, the resident size, and the peak. The legend gives the
// figures of one moment, which is the peak until the pointer or the arrow keys choose another.
import { fill, html, note, setAttributes, svg } from "../lib/dom.js";
import { bytes, decimal } from "../lib/format.js";
import { disambiguated, nameOf, shortLineOf } from "./places.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

/** @import {Child} from "../lib/dom.js" */
/** @import {Metric, Timeline, TimelineRow} from "../lib/types.js" */

/**
 * @typedef {object} Band
 * @property {TimelineRow} [row] Absent for the bytes that are in no row.
 * @property {number[]} values
 * @property {string} colour Its class.
 */

/** As many as charts.css has colours. */
export const TIMELINE_ROWS = 6;

const HEIGHT = 200;
const MARGIN = { top: 22, right: 6, bottom: 20, left: 54 };
const PIXELS_PER_TIME_LABEL = 90;
/** A resident size of more than this many peaks would flatten the bands, so the axis does not make room for it. */
const MAX_RESIDENT_RATIO = 4;

/** The least of 1, 2, 5, 10, 20 and so on that is not below the value. @param {number} value */
function roundStep(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 5].find((factor) => factor * power >= value) ?? 10);
}

/** From 0 up to the end. @param {number} step @param {number} end */
const multiples = (step, end) => Array.from({ length: Math.floor(end / step) + 1 }, (_, i) => i * step);

/** @param {number} seconds */
const timeOf = (seconds) => (seconds > 0 && seconds < 1 ? `${decimal(seconds * 1000)} ms` : `${decimal(seconds)} s`);

/** The mean as a part of the largest value. @param {Band} band */
const steadiness = ({ values }) => values.reduce((sum, value) => sum + value, 0) / Math.max(1, ...values);

/** What the chart alone does not tell. @param {Timeline} timeline */
export function timelineNotes({ rss_note, lower_bound }) {
  return [
    rss_note && note(rss_note),
    lower_bound && note("Away from the peak, small contexts that pass the filters are missing from these figures."),
  ];
}

export class TimelineChart {
  #picture = svg("svg", { height: HEIGHT, "aria-hidden": "true" });
  #cursor = svg("line", { class: "cursor", y1: MARGIN.top, y2: HEIGHT - MARGIN.bottom });
  #view = html(
    "div",
    {
      class: "timeline-view",
      tabindex: 0,
      role: "slider",
      "aria-label": "Moment of the run. Arrow keys move, Escape returns to the peak.",
      onkeydown: (event) => this.#step(event),
      onpointermove: (event) => this.#select(this.#intervalAt(event.clientX)),
      onpointerleave: () => this.#select(this.#peak),
    },
    this.#picture,
  );
  #legend = html("ol", { class: "timeline-legend" });
  element = html("div", { class: "timeline-chart" }, this.#view, this.#legend);

  #open;
  #labelOf;
  /** @type {Omit<Timeline, "rows" | "rest" | "rss_note" | "lower_bound">} */
  #timeline = { interval: 0, live_size: [], rss: [], peak_index: 0, peak_time: 0 };
  /** @type {Band[]} */
  #bands = [];
  /** Each puts the figure of an interval into the legend. @type {((interval: number) => void)[]} */
  #readouts = [];
  #selected = 0;

  /**
   * Both are told the metric that shows the line best.
   * @param {(row: TimelineRow, metric: Metric) => void} open For a click on a band.
   * @param {(row: TimelineRow, metric: Metric) => Child[]} labelOf Leads to the same line, from the legend.
   */
  constructor(open, labelOf) {
    this.#open = open;
    this.#labelOf = labelOf;
    new ResizeObserver(() => this.#draw()).observe(this.#view);
  }

  /** @param {Timeline} timeline */
  show(timeline) {
    const { rows, rest } = (this.#timeline = timeline);
    this.#bands = disambiguated(rows).map((row, i) => ({ row, values: row.values, colour: `band-${i}` }));
    if (rest.some(Boolean)) this.#bands.push({ values: rest, colour: "band-rest" });
    this.#fillLegend();
    this.#draw();
    this.#select(this.#peak);
  }

  get #peak() {
    return this.#timeline.peak_index;
  }

  /** @param {number} index */
  #timeAt(index) {
    return timeOf(index === this.#peak ? this.#timeline.peak_time : index * this.#timeline.interval);
  }

  /** @param {TimelineRow} row @returns {Metric} */
  #metricOf({ values, largest }) {
    if (values.at(-1) === largest) return "live_size";
    return 2 * values[this.#peak] >= largest ? "peak_size" : "byte_seconds";
  }

  #fillLegend() {
    const { live_size: live, rss } = this.#timeline;
    const moment = html("strong");
    this.#readouts = [(i) => fill(moment, i === this.#peak ? "Live at the peak" : `Live at ${this.#timeAt(i)}`)];
    /** @param {string} kind @param {Child[]} label @param {(number | null)[]} values */
    const item = (kind, label, values) => {
      const figure = html("span", { class: "figure" });
      this.#readouts.push((i) => fill(figure, bytes(values[i])));
      return html("li", { class: kind }, html("i"), html("span", { class: "label" }, ...label), figure);
    };
    const bands = this.#bands.map(({ row, values, colour }) =>
      item(colour, row ? this.#labelOf(row, this.#metricOf(row)) : ["Other lines"], values),
    );
    const resident = this.#drawnResidentSize() > 0 ? "Resident size" : "Resident size, above the chart";
    fill(this.#legend, item("all", [moment], live), ...bands, rss.some(Boolean) && item("resident", [resident], rss));
  }

  /** The largest resident size, or 0 if the axis does not reach it. */
  #drawnResidentSize() {
    const { live_size: live, rss } = this.#timeline;
    const largest = Math.max(...rss.map(Number));
    return largest <= MAX_RESIDENT_RATIO * Math.max(...live) ? largest : 0;
  }

  /** Where an interval starts. Its middle is half an interval on. @param {number} interval */
  #xOf(interval) {
    const width = this.#view.clientWidth - MARGIN.left - MARGIN.right;
    return MARGIN.left + (width * interval) / this.#timeline.live_size.length;
  }

  /** @param {number} clientX @returns {number} */
  #intervalAt(clientX) {
    const x = clientX - this.#view.getBoundingClientRect().left;
    return Math.floor((x - MARGIN.left) / (this.#xOf(1) - MARGIN.left));
  }

  #draw() {
    const { live_size: live, rss } = this.#timeline;
    if (live.length === 0 || this.#view.clientWidth === 0) return;
    const top = Math.max(1, ...live, this.#drawnResidentSize());
    const yOf = (/** @type {number} */ size) => MARGIN.top + (HEIGHT - MARGIN.top - MARGIN.bottom) * (1 - size / top);
    /** Both ends of an interval. @param {number} size @param {number} i */
    const level = (size, i) => [i, i + 1].map((end) => `${this.#xOf(end).toFixed(1)} ${yOf(size).toFixed(1)}`);

    // A band takes the shape of those under it, so the brief ones go on top.
    let below = live.map(() => 0);
    const areas = this.#bands
      .toSorted((a, b) => Number(Boolean(a.row)) - Number(Boolean(b.row)) || steadiness(b) - steadiness(a))
      .map((band) => {
        const above = below.map((size, i) => size + band.values[i]);
        const outline = [...above.flatMap(level), ...below.flatMap(level).reverse()];
        below = above;
        return this.#area(band, `M${outline.join("L")}z`);
      });
    const resident = rss.map((size, i) => (size ? (rss[i - 1] ? "L" : "M") + level(size, i).join("L") : ""));
    fill(
      this.#picture,
      svg("g", { class: "grid" }, ...this.#sizeAxis(top, yOf), ...this.#timeAxis()),
      ...areas,
      this.#drawnResidentSize() > 0 && svg("path", { class: "resident", d: resident.join("") }),
      this.#cursor,
      this.#peakMark(yOf(live[this.#peak]), yOf(top)),
    );
    this.#select(this.#selected);
  }

  /** @param {Band} band @param {string} outline */
  #area({ row, values, colour }, outline) {
    /** @param {PointerEvent} event */
    const describe = (event) =>
      showTooltip(
        event,
        html("strong", {}, row ? nameOf(row) : "Other lines"),
        html(
          "p",
          {},
          [bytes(values[this.#intervalAt(event.clientX)]), row && shortLineOf(row)].filter(Boolean).join(" · "),
        ),
      );
    return svg("path", {
      class: `band ${colour}`,
      d: outline,
      onpointermove: describe,
      onpointerleave: hideTooltip,
      onclick: row && (() => this.#open(row, this.#metricOf(row))),
    });
  }

  /** @param {number} top @param {(size: number) => number} yOf */
  #sizeAxis(top, yOf) {
    const step = 2 ** Math.max(0, Math.ceil(Math.log2(top / 5)));
    return multiples(step, top).flatMap((size) => [
      svg("line", { x1: MARGIN.left, x2: this.#xOf(this.#timeline.live_size.length), y1: yOf(size), y2: yOf(size) }),
      svg("text", { x: MARGIN.left - 6, y: yOf(size) + 4, "text-anchor": "end" }, bytes(size).replace(".0 ", " ")),
    ]);
  }

  #timeAxis() {
    const { interval, live_size: live } = this.#timeline;
    const [end, right] = [interval * live.length, this.#xOf(live.length)];
    return multiples(roundStep((end * PIXELS_PER_TIME_LABEL) / this.#view.clientWidth), end).map((seconds) => {
      const x = this.#xOf(seconds / interval);
      return svg("text", { x, y: HEIGHT - 5, "text-anchor": x > right - 20 ? "end" : "middle" }, timeOf(seconds));
    });
  }

  /** @param {number} y @param {number} topY The label stands above it, clear of the resident size's line. */
  #peakMark(y, topY) {
    const { live_size: live } = this.#timeline;
    const x = this.#xOf(this.#peak + 0.5);
    const anchor = ["start", "middle", "end"][Math.floor((3 * this.#peak) / live.length)];
    // What the filters keep may be largest at another moment.
    const size = live[this.#peak] === Math.max(...live) ? bytes(live[this.#peak]) : "of the whole heap";
    const label = `Peak ${size} at ${this.#timeAt(this.#peak)}`;
    return svg(
      "g",
      { class: "peak" },
      svg("circle", { cx: x, cy: y, r: 3 }),
      svg("text", { x, y: topY - 7, "text-anchor": anchor }, label),
    );
  }

  /** @param {number} interval */
  #select(interval) {
    const { live_size: live } = this.#timeline;
    const i = (this.#selected = Math.max(0, Math.min(interval, live.length - 1)));
    for (const readout of this.#readouts) readout(i);
    const x = this.#xOf(i + 0.5);
    setAttributes(this.#cursor, { x1: x, x2: x, visibility: i === this.#peak && "hidden" });
    setAttributes(this.#view, {
      "aria-valuemax": live.length - 1,
      "aria-valuenow": i,
      "aria-valuetext": `${bytes(live[i])} at ${this.#timeAt(i)}`,
    });
  }

  /** @param {KeyboardEvent} event */
  #step(event) {
    const intervals = this.#timeline.live_size.length;
    const stride = event.shiftKey ? 1 : Math.ceil(intervals / 50);
    /** @type {Record<string, number | undefined>} */
    const targets = {
      ArrowLeft: this.#selected - stride,
      ArrowRight: this.#selected + stride,
      Home: 0,
      End: intervals - 1,
      Escape: this.#peak,
    };
    const target = targets[event.key];
    if (target === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    this.#select(target);
  }
}
