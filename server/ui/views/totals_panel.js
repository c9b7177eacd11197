// The totals at the head of the page, under the filters and against the base. Each is also the switch to its metric.
import { html, muted, note } from "../lib/dom.js";
import { amount, bytes, counted, duration, growth, share, signed, titleOf, trend } from "../lib/format.js";
import { link } from "../lib/links.js";
import { chosenMetric, metricsOf, shownMetrics } from "../lib/metrics.js";
import { filtersOf, navigate } from "../lib/state.js";
import { picker } from "../widgets/controls.js";
import { Panel, warningsIn } from "../widgets/panel.js";
import { baseWarnings } from "../widgets/warnings.js";

/** @import {Child} from "../lib/dom.js" */
/** @import {Change, Metric, Component, PageModel, Summary, Totals} from "../lib/types.js" */

/** The tiles' titles, where they differ from those of the columns. @type {Record<Metric, string>} */
const LABELS = { total_size: "Allocated", cold_size: "Cold" };
/** @type {Record<Metric, string>} */
const MEANINGS = {
  total_size: "Every byte that was ever requested, not the peak.",
  peak_size: "What was live when the heap was largest.",
  live_size: "What was still live at the end, or at the snapshot.",
  byte_seconds: "Size times lifetime, added up: what holds memory.",
  cold_size: "Bytes that live long and are seldom used.",
};

/** @param {PageModel} model @param {Totals} totals @param {(metric: Metric) => Child} asideOf */
function tiles(model, totals, asideOf) {
  const buttons = shownMetrics(model).map((metric) =>
    html(
      "button",
      {
        class: `tile ${metric}`,
        title: `${MEANINGS[metric] ?? ""} Click to measure the whole page by it.`.trim(),
        "data-key": metric,
        "aria-pressed": String(metric === chosenMetric(model)),
        onclick: () => navigate({ metric }),
      },
      muted(LABELS[metric] ?? titleOf(metric)),
      html("strong", {}, amount(metric, totals[metric])),
      html("small", { class: "muted" }, asideOf(metric)),
    ),
  );
  return html("div", { class: "measures", role: "group", "aria-label": "Measure by" }, ...buttons);
}

/** @param {PageModel} model @param {Summary} filtered */
function totalTiles(model, { totals, recording, mean_live_size: meanLive }) {
  const whole = model.summary.totals;
  return tiles(model, totals, (metric) => {
    if (metric === "cold_size") return `${share(totals.cold_size, totals.total_size)} of bytes`;
    if (totals[metric] !== whole[metric]) return `of ${amount(metric, whole[metric])}`;
    if (metric === "peak_size") return `after ${duration(recording?.peak_time)}`;
    if (metric === "live_size") return `in ${counted(totals.live_count ?? 0, "block")}`;
    if (metric === "byte_seconds") return typeof meanLive === "number" && `${bytes(meanLive)} on average`;
    if (metric === "total_size") return `in ${counted(totals.contexts, "context")}`;
    const { total_size: size, alloc_count: allocations } = totals;
    return metric === "alloc_count" && size && allocations ? `${bytes(Math.round(size / allocations))} on average` : "";
  });
}

/** @param {PageModel} model @param {Change} change */
function changeTiles(model, { base, new: now, delta }) {
  return tiles(model, now, (metric) => {
    const relative = growth(base[metric], now[metric], model.state.type);
    const text = delta[metric] ? `${signed(metric, delta[metric])} (${relative})` : relative;
    return html("span", { class: trend(delta[metric]) }, text);
  });
}

/** Explains why the class Cold has fewer cold bytes than the whole profile. @param {Totals} mixed */
function mixedNote({ cold_size: size, contexts }) {
  return (
    Boolean(size) &&
    note(
      `Another ${bytes(size)} of cold bytes are in `,
      link({ type: "mixed" }, {}, counted(contexts, "mixed context")),
      ", where only some observations are cold.",
    )
  );
}

/** @param {HTMLElement} filterToggle @returns {Component} */
export function totalsPanel(filterToggle) {
  const more = picker("metric", "More metrics");
  const panel = new Panel("totals", "Totals", more.element, filterToggle);

  /** @param {PageModel} model */
  function update(model) {
    const { state, summary } = model;
    const shown = shownMetrics(model);
    const others = metricsOf(model).filter((metric) => !shown.includes(metric));
    more.update("", [
      ["", "More metrics"],
      ...others.map((metric) => /** @type {[string, string]} */ ([metric, titleOf(metric)])),
    ]);
    more.element.hidden = others.length === 0;
    const kind = summary.raw ? `Raw dump V${summary.raw.version}` : `Indexed V${summary.format.version}`;
    panel.heading.textContent = `${kind} · ${bytes(summary.format.file_size)}`;

    const filters = filtersOf(state);
    const isCompared = Boolean(state.base && shown[0]);
    const parameters = isCompared ? { ...filters, base: state.base, sort: shown[0], limit: 1 } : filters;
    panel.load(model, isCompared ? "diff" : "summary", parameters, async (answer, fetchMore) => {
      // What `previous` stands for can change, and a shared link should not.
      if (isCompared && answer.base !== state.base) navigate({ base: answer.base }, { replace: true });
      const warnings = isCompared ? baseWarnings(await fetchMore("summary", { profile: answer.base }), summary) : [];
      return [
        isCompared ? changeTiles(model, answer.totals) : totalTiles(model, answer),
        state.type === "cold" && mixedNote((await fetchMore("summary", { ...filters, type: "mixed" })).totals),
        ...warningsIn(answer),
        ...warningsIn({ warnings }),
      ];
    });
  }
  return { element: panel.element, update };
}
