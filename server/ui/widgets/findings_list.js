// The findings of a profile: where, what was seen, and what to do about it.
import { html, note } from "../lib/dom.js";
import { isPlainRecording } from "../lib/metrics.js";
import { placeLinks, typeLink } from "./places.js";

/** @import {Child} from "../lib/dom.js" */
/** @import {Finding, Summary} from "../lib/types.js" */

/** @type {Record<string, string>} */
const KINDS = {
  peak: "Peak",
  leak: "Leak",
  held: "Held",
  temporary: "Temporary",
  growth: "Growth",
  untouched: "Untouched",
  cold: "Cold",
  padding: "Padding",
  make_shared: "make_shared",
};

/** @param {Finding[]} findings @param {(finding: Finding) => Child} [below] Adds to a finding, such as its source. */
export function findingsList(findings, below) {
  const items = findings.map((finding) => {
    const more = below?.(finding);
    // The function opens at the line, measured by what shows the finding.
    const links = placeLinks(finding, { metric: finding.metric });
    return html(
      "li",
      {},
      html("span", { class: "badge" }, KINDS[finding.kind] ?? finding.kind),
      html("div", { class: "finding-place" }, ...links, finding.data_type && typeLink(finding)),
      html("div", {}, html("p", {}, finding.summary), html("p", { class: "muted" }, finding.advice)),
      more && html("div", { class: "finding-more" }, more),
    );
  });
  return html("ol", { class: "findings-list" }, ...items);
}

/** @param {string[]} kinds Those that could not be looked for. @param {Pick<Summary, "metrics">} summary */
export function unavailableNote(kinds, summary) {
  if (isPlainRecording(summary)) {
    const flags = html("code", {}, "$(memprofd flags record)");
    return note("To also see accesses, and cold and untouched memory, record a build by clang with ", flags, ".");
  }
  return kinds.length > 0 && note(`This profile lacks the figures or the types for these kinds: ${kinds.join(", ")}.`);
}
