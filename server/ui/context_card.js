// One allocation context: a line that sums it up, and under it why it has its class, its counters and its stack.
import { copy } from "./dialog.js";
import { facts, html } from "./dom.js";
import { bytes, count, counted, decimal, duration } from "./format.js";
import { functionLink, lineOf, nameOf, sourceLink } from "./places.js";
import { link, toView } from "./links.js";

/** @import {State} from "./state.js" */
/** @import {Context, Frame, Why} from "./types.js" */

const CLASS_NAMES = { cold: "cold", notcold: "not cold", hot: "hot", mixed: "mixed" };
const SUMMARY_FRAMES = 6;

/** @param {Why} why */
function reasonOf({ blocked_by: blockers }) {
  const reasons = [
    blockers.includes("lifetime") && "freed too soon",
    blockers.includes("density") && "accessed too often",
  ];
  return reasons.filter(Boolean).join(", ");
}

/** @param {Context} context @param {Why} why */
function explanation({ observations }, why) {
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
        `Lives ${duration(why.mean_lifetime)} on average`,
        `Cold needs at least ${duration(why.cold_lifetime)}`,
      ),
      test(
        "density",
        `${decimal(why.access_density)} accesses per byte per second`,
        `Cold needs fewer than ${decimal(why.cold_density)}`,
      ),
    ),
    observations > 1 &&
      html(
        "p",
        { class: "muted" },
        `These are means over ${counted(observations, "observation")}. Each has to meet both thresholds by itself.`,
      ),
  ];
}

/** @param {Frame} frame @param {State} state */
export function isAskedAbout(frame, state) {
  if (state.file) return frame.file === state.file && (!state.line || String(frame.line) === state.line);
  return (
    [frame.guid, frame.short_name, frame.name].includes(state.function) &&
    (!state.line_offset || String(frame.line_offset) === state.line_offset)
  );
}

/**
 * Leaf first. The hidden frames before the user's own line are folded.
 * @param {Context} context
 * @param {State} state
 */
function stack({ call_stack: frames, first_visible: firstVisible }, state) {
  if (frames.length === 0) return [html("p", { class: "muted" }, "This context was stored without a stack.")];
  const items = frames.map((frame) =>
    html(
      "li",
      { class: isAskedAbout(frame, state) && "marked" },
      functionLink(frame),
      frame.inline && html("span", { class: "badge" }, "inlined"),
      sourceLink(frame),
    ),
  );
  const hidden = items.splice(0, firstVisible ?? 0);
  return [
    hidden.length > 0 &&
      html(
        "details",
        { class: "folded" },
        html("summary", {}, counted(hidden.length, "hidden frame")),
        html("ol", { class: "stack" }, ...hidden),
      ),
    html("ol", { class: "stack" }, ...items),
  ];
}

/** @param {Context} context @param {State} state */
function details(context, state) {
  const { id, info, why } = context;
  const counters = facts(Object.entries(info).map(([name, value]) => [name, count(value)]));
  return html(
    "div",
    { class: "context-body" },
    html("div", {}, html("h3", {}, "Stack, from the allocation up"), ...stack(context, state)),
    html(
      "div",
      {},
      ...(why ? explanation(context, why) : []),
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

/** @param {Context} context @param {State} state @param {boolean} isOpen */
export function contextCard(context, state, isOpen) {
  const { type, info, why } = context;
  const [leaf, ...callers] = context.call_stack.slice(context.first_visible ?? 0).slice(0, SUMMARY_FRAMES);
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
          leaf && html("span", { class: "source" }, lineOf(leaf)),
        ),
        html("span", { class: "muted" }, callers.map((frame) => `← ${nameOf(frame)}`).join(" ")),
      ),
      why && html("span", { class: "reason muted" }, reasonOf(why)),
      html(
        "span",
        { class: "context-size" },
        html("strong", {}, bytes(info.total_size)),
        typeof info.alloc_count === "number" && html("span", { class: "muted" }, counted(info.alloc_count, "alloc")),
      ),
    ),
  );
  // Stacks can have thousands of frames, so each is built only when it is wanted.
  if (isOpen) card.append(details(context, state));
  else card.addEventListener("toggle", () => card.append(details(context, state)), { once: true });
  return card;
}
