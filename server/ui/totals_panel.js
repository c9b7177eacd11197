// The totals at the head of the page, under the filters and against the base.
import { html } from "./dom.js";
import { amount, bytes, growth, share, signed, titleOf, trend } from "./format.js";
import { Panel } from "./panel.js";
import { shownMetrics } from "./metrics.js";
import { hasLens, lensOf } from "./state.js";

/** @import {Child} from "./dom.js" */
/** @import {Change, Diff, Part, Scene, Summary, Totals} from "./types.js" */

/** Where a tile says it differently from a column. @type {Record<string, string>} */
const LABELS = { total_size: "Allocated", cold_size: "Cold", contexts: "Contexts" };

/** @param {Scene} scene @param {Totals} totals @param {(key: keyof Totals) => Child} noteOf */
function tiles(scene, totals, noteOf) {
  return [...shownMetrics(scene), "contexts"].map((key) =>
    html(
      "div",
      { class: `tile ${key}` },
      html("span", { class: "muted" }, LABELS[key] ?? titleOf(key)),
      html("div", {}, html("strong", {}, amount(key, totals[key])), noteOf(key)),
    ),
  );
}

/** @param {Scene} scene @param {Totals} totals */
function totalTiles(scene, totals) {
  const whole = scene.summary.totals;
  return tiles(scene, totals, (key) => {
    if (key === "cold_size")
      return html("span", { class: "muted" }, `${share(totals.cold_size, totals.total_size)} of bytes`);
    return totals[key] !== whole[key] && html("span", { class: "muted" }, `of ${amount(key, whole[key])}`);
  });
}

/** @param {Scene} scene @param {Change} change */
function changeTiles(scene, { base, new: now, delta }) {
  return tiles(scene, now, (key) =>
    html(
      "span",
      { class: trend(delta[key]) },
      delta[key] ? `${signed(key, delta[key])} (${growth(base[key], now[key])})` : growth(base[key], now[key]),
    ),
  );
}

/** @returns {Part} */
export function totalsPanel() {
  const panel = new Panel("totals", "Totals");
  /** @param {Scene} scene */
  function update(scene) {
    const { state, summary } = scene;
    const [sort] = shownMetrics(scene);
    const kind = summary.raw ? `Raw dump V${summary.raw.version}` : `Indexed V${summary.format.version}`;
    panel.heading.textContent = [kind, bytes(summary.format.file_size), hasLens(state) && "filters or thresholds set"]
      .filter(Boolean)
      .join(" · ");
    if (state.base && sort) {
      panel.load(scene, "diff", { ...lensOf(state), base: state.base, sort, limit: 1 }, (/** @type {Diff} */ diff) =>
        changeTiles(scene, diff.totals),
      );
    } else {
      panel.load(scene, "summary", lensOf(state), (/** @type {Summary} */ { totals }) => totalTiles(scene, totals));
    }
  }
  return { element: panel.element, update };
}
