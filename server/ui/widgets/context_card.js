// One allocation context: a line that sums it up, and under it why it has its class, its counters and its stack.
import { copy } from "../lib/dialog.js";
import { facts, html, muted } from "../lib/dom.js";
import { amount, bytes, count, counted, distinctDigits, duration, titleOf } from "../lib/format.js";
import { link, toView } from "../lib/links.js";
import { chosenMetric } from "../lib/metrics.js";
import { accessHistogram } from "./histogram.js";
import { functionLink, nameOf, shortLineOf, sourceLink, typeLink } from "./places.js";
import { verdictBadge } from "./verdicts.js";

/** @import {State} from "../lib/state.js" */
/** @import {Context, Frame, PageModel, Why} from "../lib/types.js" */

const CLASS_NAMES = { cold: "cold", notcold: "not cold", hot: "hot", mixed: "mixed" };
const SUMMARY_FRAMES = 6;

/** @param {Why} why */
function reasonOf({ blocked_by: blockers }) {
  const reasons = [
    blockers.includes("lifetime") && "freed too soon",
    blockers.includes("density") && "accessed too often",
    blockers.includes("uncounted") && "accesses unknown",
  ];
  return reasons.filter(Boolean).join(", ");
}

/** Of several observations, the one furthest from cold decides. @param {Context} context @param {Why} why */
function explanation({ observations }, why) {
  const isOne = observations === 1;
  const unit = why.cold_lifetime < 1 ? "ms" : "s";
  const scale = unit === "ms" ? 1000 : 1;
  const [lifetime, minLifetime] = distinctDigits((why.shortest_lifetime ?? 0) * scale, why.cold_lifetime * scale);
  const [density, maxDensity] = distinctDigits(why.highest_density ?? 0, why.cold_density);
  const life =
    unit === "s" && (why.shortest_lifetime ?? 0) < 0.9 ? duration(why.shortest_lifetime) : `${lifetime} ${unit}`;
  /** @param {string} blocker @param {string} measured @param {string} needed */
  const test = (blocker, measured, needed) => {
    const isMissed = why.blocked_by.includes(blocker);
    const mark = html(
      "span",
      { class: isMissed ? "missed" : "cold-text", role: "img", "aria-label": isMissed ? "Missed" : "Met" },
      isMissed ? "✕" : "✓",
    );
    return html("li", {}, mark, html("div", {}, measured, html("div", { class: "muted" }, needed)));
  };
  return [
    html("h3", {}, why.blocked_by.length > 0 ? "Why it is not cold" : "Why it is cold"),
    html(
      "ul",
      { class: "why" },
      test(
        "lifetime",
        `${isOne ? "Lives" : "The briefest observation lives"} ${life} on average`,
        `Cold needs at least ${minLifetime} ${unit}`,
      ),
      why.blocked_by.includes("uncounted")
        ? test("uncounted", "Its accesses are unknown", "No instrumented code is on its stack")
        : test(
            "density",
            `${isOne ? "" : "The busiest has "}${density} accesses per byte per second`,
            `Cold needs fewer than ${maxDensity}`,
          ),
    ),
    !isOne &&
      html("p", { class: "muted" }, `Each of its ${counted(observations, "observation")} has to meet both thresholds.`),
  ];
}

/** @param {Context} context */
function figures({ info, totals, held, hint }) {
  const range = (/** @type {string[]} */ ...ends) => [...new Set(ends)].join(" to ");
  const heldAs = (/** @type {number | null} */ value) => amount("byte_seconds", value);
  return facts([
    ["Block size", typeof info.min_size === "number" && range(bytes(info.min_size), bytes(info.max_size))],
    [titleOf("peak_size"), Boolean(totals.peak_size) && bytes(totals.peak_size)],
    [
      titleOf("live_size"),
      totals.live_count ? `${bytes(totals.live_size)} in ${counted(totals.live_count, "block")}` : null,
    ],
    [titleOf("byte_seconds"), held && heldAs(held.estimate)],
    ["Held (bounds)", held && held.low !== held.high && range(heldAs(held.low), heldAs(held.high))],
    ["Compiler's verdict", hint && hint.verdict !== "notcold" && verdictBadge(hint.verdict, hint.label)],
  ]);
}

/** @param {Frame} frame @param {State} state */
export function isAskedAbout(frame, state) {
  if (state.file) return frame.file === state.file && (!state.line || String(frame.line) === state.line);
  return (
    [frame.guid, frame.short_name, frame.name].includes(state.function) &&
    (!state.line_offset || String(frame.line_offset) === state.line_offset)
  );
}

/** A context whose frames are all hidden shows its leaf. @param {Context} context @param {number} index */
const isVisible = (context, index) => !context.call_stack[index].hidden || index === context.first_visible;

/** Leaf first. Each run of hidden frames is folded. @param {Context} context @param {State} state */
function stack(context, state) {
  if (context.call_stack.length === 0) return html("p", { class: "muted" }, "This context was stored without a stack.");
  /** @type {HTMLElement[]} */
  const items = [];
  /** @type {HTMLElement[]} */
  const run = [];
  const foldRun = () => {
    if (run.length === 0) return;
    const title = html("summary", {}, counted(run.length, "hidden frame"));
    items.push(html("li", {}, html("details", { class: "folded" }, title, html("ol", {}, ...run.splice(0)))));
  };
  context.call_stack.forEach((frame, i) => {
    if (isVisible(context, i)) foldRun();
    (isVisible(context, i) ? items : run).push(
      html(
        "li",
        { class: isAskedAbout(frame, state) ? "frame marked" : "frame" },
        functionLink(frame),
        frame.inline && html("span", { class: "badge" }, "inlined"),
        sourceLink(frame),
      ),
    );
  });
  foldRun();
  return html("ol", { class: "stack" }, ...items);
}

/** @param {Context} context @param {State} state */
function details(context, state) {
  const { id, info, why, histogram } = context;
  const counters = facts(Object.entries(info).map(([name, value]) => [name, count(value)]));
  return html(
    "div",
    { class: "context-body" },
    html(
      "div",
      {},
      html("h3", {}, "Stack, from the allocation up"),
      stack(context, state),
      histogram && html("h3", {}, "Accesses by offset in the block"),
      histogram && accessHistogram(histogram, context.histogram_truncated ?? false),
    ),
    html(
      "div",
      {},
      context.data_type && html("h3", {}, "Type"),
      context.data_type && html("p", {}, typeLink(context)),
      ...(why ? explanation(context, why) : []),
      html("h3", {}, "Figures"),
      figures(context),
      html("h3", {}, "Context id"),
      html(
        "p",
        {},
        link(toView("contexts", { context: id }), { class: "code" }, id),
        " ",
        html(
          "button",
          { class: "quiet", title: "As the compiler prints it", onclick: () => copy(BigInt(id).toString(), "the id") },
          "Copy decimal",
        ),
      ),
      html(
        "details",
        { class: "folded" },
        html("summary", {}, counted(Object.keys(info).length, "stored counter")),
        counters,
      ),
    ),
  );
}

/** @param {Context} context @param {PageModel} model @param {boolean} isOpen */
export function contextCard(context, model, isOpen) {
  const { state } = model;
  const { type, totals, why } = context;
  const metric = chosenMetric(model) ?? "";
  const aside =
    metric === "alloc_count"
      ? bytes(totals.total_size)
      : totals.alloc_count !== null && counted(totals.alloc_count, "alloc");
  const [leaf, ...callers] = context.call_stack.filter((_, i) => isVisible(context, i)).slice(0, SUMMARY_FRAMES);
  const card = html(
    "details",
    { class: "context", open: isOpen },
    html(
      "summary",
      {},
      type && html("span", { class: `badge ${type}` }, CLASS_NAMES[type]),
      html(
        "span",
        { class: "context-path" },
        html(
          "span",
          {},
          html("span", { class: "name" }, leaf ? nameOf(leaf) : "No stack"),
          " ",
          leaf && html("span", { class: "source" }, shortLineOf(leaf)),
        ),
        muted(callers.map((frame) => `← ${nameOf(frame)}`).join(" ")),
      ),
      why && html("span", { class: "reason muted" }, reasonOf(why)),
      html("span", { class: "context-size" }, html("strong", {}, amount(metric, totals[metric])), muted(aside)),
    ),
  );
  // Stacks can have thousands of frames, so each is built only when it is wanted.
  if (isOpen) card.append(details(context, state));
  else card.addEventListener("toggle", () => card.append(details(context, state)), { once: true });
  return card;
}
