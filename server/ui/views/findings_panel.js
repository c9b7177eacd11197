// The few lines that are worth changing. The first are always in view, and the rest one click away.
import { fill, html, note, setAttributes } from "../lib/dom.js";
import { link } from "../lib/links.js";
import { filtersOf } from "../lib/state.js";
import { findingsList, unavailableNote } from "../widgets/findings_list.js";
import { Panel } from "../widgets/panel.js";
import { disambiguated } from "../widgets/places.js";

/** @import {Findings, Component, PageModel} from "../lib/types.js" */

const FIRST_FINDINGS = 3;

/** @param {PageModel} model @param {string} pattern */
function wrapperNote({ state }, pattern) {
  const hide = [state.hide, pattern].filter(Boolean).join("\n");
  return note(
    "Most of this is charged to allocation wrappers. ",
    link({ hide }, { title: pattern }, "Hide them"),
    " to see their callers.",
  );
}

/** @returns {Component} */
export function findingsPanel() {
  const more = html("button", { class: "quiet", hidden: true });
  const panel = new Panel("findings", "Findings", more);
  const list = html("div");
  /** @type {Findings["findings"]} */
  let findings = [];
  let isWhole = false;

  function show() {
    fill(list, findingsList(isWhole ? findings : findings.slice(0, FIRST_FINDINGS)));
    more.hidden = findings.length <= FIRST_FINDINGS;
    more.textContent = isWhole ? "Show fewer" : `Show all ${findings.length}`;
    setAttributes(more, { "aria-expanded": String(isWhole) });
  }
  more.addEventListener("click", () => {
    isWhole = !isWhole;
    show();
  });

  /** @param {PageModel} model */
  function update(model) {
    const { state, summary } = model;
    // Findings are about one profile, so a comparison has none.
    if (panel.hideIf(Boolean(state.base) || !summary.totals.total_size || !summary.totals.alloc_count)) return;
    panel.load(model, "findings", filtersOf(state), (/** @type {Findings} */ answer) => {
      const rankOf = (/** @type {{metric: string}} */ { metric }) => (metric === state.metric ? 0 : 1);
      findings = disambiguated(answer.findings).sort((a, b) => rankOf(a) - rankOf(b));
      show();
      return [
        answer.suggested_hide && wrapperNote(model, answer.suggested_hide),
        findings.length > 0 ? list : note("No line stands out."),
        unavailableNote(answer.unavailable, summary),
      ];
    });
  }
  return { element: panel.element, update };
}
