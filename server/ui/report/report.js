// The page of `memprofd report`. It draws the data in its own file, and asks for nothing.
import { fill, html, keepFocusInPage, muted } from "../lib/dom.js";
import {
  amount,
  counted,
  decimal,
  difference,
  isExact,
  registerMetrics,
  share,
  titleOf,
  trend,
} from "../lib/format.js";
import { shownMetrics } from "../lib/metrics.js";
import { startTheme, toggleTheme } from "../lib/theme.js";
import { placeLinks } from "../widgets/places.js";
import { TimelineChart, timelineNotes } from "../widgets/timeline_chart.js";
import { tooltip } from "../widgets/tooltip.js";
import { ReportFlame } from "./report_flame.js";
import { changesSection, findingsSection, largestSection, revealLine } from "./report_lines.js";
import { chooser, section } from "./report_parts.js";

/** @import {Metric, Place, Timeline} from "../lib/types.js" */
/** @import {Report} from "./report_types.js" */

/** @param {Report} report */
function heading({ profile, base }) {
  const icon = document.querySelector("link[rel=icon]")?.getAttribute("href");
  const against = base && `against ${base.name}${base.scale === 1 ? "" : ` × ${base.scale}`}`;
  return html(
    "header",
    { class: "heading" },
    html("img", { src: icon, alt: "", width: 34, height: 34 }),
    html(
      "div",
      {},
      html("p", { class: "muted" }, "Heap report"),
      html("h1", {}, profile, " ", html("span", {}, against)),
    ),
    html("button", { class: "quiet", onclick: toggleTheme }, "Light or dark"),
  );
}

/** @param {Report} report @param {Metric} metric */
function tile({ totals, base }, metric) {
  const [now, stored] = [totals[metric], base?.totals[metric]];
  let aside = metric === "cold_size" && muted(`${share(now, totals.total_size)} of bytes`);
  if (base && typeof now === "number" && typeof stored === "number") {
    const before = Math.round(stored * base.scale);
    aside = html("span", { class: trend(now - before) }, now === before ? "same" : difference(metric, before, now));
  }
  const label = muted(metric === "total_size" ? "Allocated" : titleOf(metric));
  return html("div", { class: `panel tile ${metric}` }, label, html("strong", {}, amount(metric, now)), aside);
}

/** @param {Report} report */
function sourceNote({ sources }) {
  if (!sources) return "There is no source text, since it was made without --source-root.";
  const missing = sources.filter(({ code }) => !code).length;
  const gap = missing > 0 ? ` ${counted(missing, "file")} could not be read under --source-root.` : "";
  return `Of the source, only three lines on each side of a listed line are included.${gap}`;
}

/** @param {Report} report */
function about(report) {
  const { cold_lifetime, cold_density } = report.thresholds;
  /** @type {[string, string | false][]} */
  const items = [
    ["Allocated", "Every byte that was ever requested, not the peak."],
    ["At the peak", report.totals.peak_size !== null && "What was live when the heap was largest."],
    ["Not freed", report.totals.live_size !== null && "What was still live at the end, or at the snapshot."],
    ["Held", `Size times lifetime, added up.${isExact("byte_seconds") ? "" : " It is an estimate."}`],
    [
      "Cold",
      report.totals.cold_size !== null &&
        `Lives ${decimal(cold_lifetime)} s or more, with under ${cold_density} accesses per byte and second.`,
    ],
    [
      "Lines",
      `What system headers${report.hide.length > 0 ? ` and ${report.hide.join(", ")}` : ""} allocate counts for the caller.`,
    ],
    [
      "Left out",
      `The totals cover the profile's ${counted(report.totals.contexts, "call stack")}, but single stacks are not listed. ` +
        `Texts end after 1,000 bytes. ${sourceNote(report)} For the rest, serve the profile with memprofd.`,
    ],
    ["Made by", `memprofd ${report.version}`],
  ];
  return html(
    "dl",
    { class: "about" },
    ...items.filter(([, text]) => text).flatMap(([term, text]) => [html("dt", {}, term), html("dd", {}, text)]),
  );
}

/** The sections that follow the chosen metric. @param {Report} report @param {Metric[]} metrics */
function measured(report, metrics) {
  const flame = new ReportFlame(report);
  const tables = html("div", { class: "stacked" });
  /** @param {Metric} metric */
  const show = (metric) => {
    flame.show(metric);
    fill(tables, report.base && changesSection(report, metric), largestSection(report, metric));
  };
  const choice = chooser(
    "Measure",
    metrics.map((metric) => [metric, titleOf(metric)]),
    show,
  );
  show(metrics[0]);
  const bar = choice && html("div", { class: "measure" }, muted("Measure"), choice);

  /** Goes to a line under this metric, or else under one whose table has it. @param {Place} line @param {Metric} best */
  function showLine({ guid, line_offset }, best) {
    for (const metric of [best, ...metrics].filter((each) => metrics.includes(each))) {
      const index = report.measures[metric].rows.findIndex(
        (row) => row.guid === guid && row.line_offset === line_offset,
      );
      if (index < 0) continue;
      if (choice) choice.querySelectorAll("button")[metrics.indexOf(metric)].click();
      return revealLine(/** @type {HTMLElement} */ (tables.lastElementChild), index);
    }
  }
  return { element: html("div", { class: "stacked" }, bar, flame.element, tables), showLine };
}

/** @param {Timeline} timeline @param {(line: Place, metric: Metric) => void} showLine */
function timelineSection(timeline, showLine) {
  const chart = new TimelineChart(showLine, (row, metric) => [
    html("button", { class: "label", onclick: () => showLine(row, metric) }, ...placeLinks(row)),
  ]);
  chart.show(timeline);
  return section("timeline", "Heap over time", [], chart.element, ...timelineNotes(timeline));
}

/** @param {Report} report */
function draw(report) {
  registerMetrics(report.metrics);
  document.title = `${report.profile} · heap report`;
  const metrics = shownMetrics({ summary: report, state: {} });
  const drawable = metrics.filter((metric) => report.totals[metric] || report.base?.totals[metric]);
  const warnings = [...report.warnings];
  if (!report.has_names) warnings.push("Functions appear as GUIDs. For names, make the report with --binary PROGRAM.");
  if (drawable.length === 0) warnings.push("This profile has no sizes or counts, so there is nothing to draw.");
  const lines = drawable.length > 0 && measured(report, drawable);
  const main = html(
    "main",
    { class: "report" },
    heading(report),
    ...warnings.map((text) => html("p", { class: "banner warning" }, text[0].toUpperCase() + text.slice(1))),
    html("div", { class: "tiles" }, ...metrics.map((metric) => tile(report, metric))),
    lines && report.timeline?.live_size.some(Boolean) && timelineSection(report.timeline, lines.showLine),
    findingsSection(report),
    lines && lines.element,
    about(report),
  );
  document.getElementById("unstarted")?.replaceWith(main, tooltip);
}

startTheme();
keepFocusInPage();
draw(JSON.parse(document.getElementById("data")?.textContent ?? ""));
