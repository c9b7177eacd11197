// How much of the cold memory the compiler can hint, what becomes of the rest, and where.
import { html, muted, note } from "../lib/dom.js";
import { bytes, count, counted, fraction, share } from "../lib/format.js";
import { link, toView } from "../lib/links.js";
import { filtersOf, NO_FILTERS } from "../lib/state.js";
import { pager, segments } from "../widgets/controls.js";
import { message, nothingFound, Panel, warningsIn } from "../widgets/panel.js";
import { nameOf, placeLinks, disambiguated } from "../widgets/places.js";
import { bar, table } from "../widgets/table.js";
import { verdictBadge } from "../widgets/verdicts.js";

/** @import {HintRow, Hints, Component, PageModel} from "../lib/types.js" */
/** @import {Column} from "../widgets/table.js" */

const PAGE_ROWS = 20;
const STAGES = [
  ["cold_size", "Cold"],
  ["compiler_cold_size", "Cold to the compiler"],
  ["at_most_size", "Can be hinted, at most"],
  ["matched_size", "Matched by the compiler"],
  ["reported_size", "Reported as hinted"],
  ["hinted_size", "Hinted in the binary"],
];

/** @param {Hints} hints */
function funnel({ totals }) {
  const stages = STAGES.filter(([key]) => typeof totals[key] === "number").map(([key, title]) =>
    html(
      "li",
      { class: key },
      html("span", {}, title),
      html("strong", {}, bytes(totals[key])),
      muted(share(totals[key], totals.cold_size)),
      bar(["cold", fraction(totals[key], totals.cold_size)]),
    ),
  );
  return html(
    "div",
    {},
    html("ol", { class: "funnel", "aria-label": "Funnel" }, ...stages),
    Boolean(totals.wrongly_cold_size) && note(`${bytes(totals.wrongly_cold_size)} of warm memory are hinted cold.`),
    totals.hinted_size === undefined &&
      note("To see what a build really hinted, start memprofd with ", html("code", {}, "--optimized BINARY"), "."),
  );
}

/** Sets off the commands and flags in a text. @param {string} text */
function withCode(text) {
  const parts = text.split(/('memprofd [^']+'|(?<= )--?[a-z][\w=+-]*)/);
  return parts.map((part, i) => (i % 2 === 1 ? html("code", {}, part.replaceAll("'", "")) : part));
}

/**
 * What a build lost, if one is given and it lost anything; otherwise the verdicts.
 * @param {Hints} hints @param {string} chosen The one whose lines are listed.
 */
function outcomes({ verdicts, losses = {} }, chosen) {
  const items = Object.entries(Object.values(losses).some(({ contexts }) => contexts > 0) ? losses : verdicts)
    .filter(([, { contexts }]) => contexts > 0)
    .sort(([, a], [, b]) => b.size - a.size)
    .map(([name, { size, contexts, label, remedy }]) =>
      html(
        "li",
        {},
        verdictBadge(name, label),
        html(
          "span",
          {},
          html("strong", {}, bytes(size)),
          ` in ${counted(contexts, "context")} · `,
          name === chosen ? link({ outcome: "" }, {}, "List all lines") : link({ outcome: name }, {}, "List its lines"),
        ),
        html("p", { class: "muted" }, ...withCode(remedy ?? "")),
      ),
    );
  return html("ul", { class: "outcomes", "aria-label": "Verdicts" }, ...items);
}

/** @param {PageModel} model @param {Hints} hints */
function sites(model, { by, rows, totals }) {
  const last = totals.hinted_size === undefined ? "at_most_size" : "hinted_size";
  /** @type {Column<HintRow>[]} */
  const columns = [
    { title: by === "line" ? "Line" : "Call of the allocator", kind: "place", cell: placeLinks },
    {
      title: "Verdict",
      cell: ({ loss, verdict, label, remedy, largest }) => [
        link(toView("contexts", { context: largest.id }), { title: remedy }, verdictBadge(loss ?? verdict, label)),
      ],
    },
    {
      title: "Clones",
      kind: "least",
      cell: (row) => [html("span", { title: row.clone.map(nameOf).join("\n") }, count(row.clone_count))],
    },
    { title: "Cold", kind: "minor", cell: (row) => [bytes(row.cold_size)] },
    { title: last === "hinted_size" ? "Hinted" : "At most", cell: (row) => [bytes(row[last])] },
  ];
  return html("div", { class: "list" }, table(model, columns, disambiguated(rows)));
}

/** @param {Hints} hints */
function nothingCold({ emptied_by, suggestions, thresholds }) {
  const choices = suggestions.map(({ cold_lifetime, cold_density, cold_size, access_share, access_share_exact }) =>
    link(
      { cold_lifetime: String(cold_lifetime), cold_density: String(cold_density) },
      {},
      `From ${cold_lifetime} s and below a density of ${cold_density}, ${bytes(cold_size)} are cold, with ` +
        `${access_share_exact ? "" : "about "}${share(access_share, 1)} of all accesses`,
    ),
  );
  if (emptied_by === "filter") {
    const { cold_lifetime, cold_density } = thresholds;
    const reset = { ...NO_FILTERS, cold_lifetime: String(cold_lifetime), cold_density: String(cold_density) };
    return message("The filters leave out all that is cold", link(reset, {}, "Reset the filters"), ...choices);
  }
  return message(
    "Nothing is cold",
    `Cold memory lives ${thresholds.cold_lifetime} s or more and is seldom used.`,
    ...choices,
    link(toView(""), {}, "Choose other thresholds in the overview's plot"),
  );
}

/** @returns {Component} */
export function hintsPanel() {
  const grouping = segments("by", "Group by");
  const panel = new Panel("hints", "What the compiler can hint as cold", grouping.element);

  /** @param {PageModel} model */
  function update(model) {
    const { state, summary } = model;
    const by = state.by === "site" ? "site" : "line";
    grouping.update(by, [
      ["line", "Lines", "The first visible line of each stack"],
      ["site", "Sites", "The calls of an allocator, as the compiler sees them"],
    ]);
    if (summary.totals.cold_size === null)
      return panel.explain("Nothing to hint", "This profile lacks the figures that tell what is cold.");
    const parameters = { ...filtersOf(state), by, outcome: state.outcome, limit: PAGE_ROWS, offset: state.offset };
    panel.load(model, "hints", parameters, (/** @type {Hints} */ hints) => {
      if (hints.count === 0 && hints.emptied_by) return [nothingCold(hints)];
      if (hints.count === 0) return [message("No line has this outcome", link({ outcome: "" }, {}, "List all lines"))];
      if (hints.rows.length === 0) return [nothingFound(model)];
      return [
        ...warningsIn(hints),
        html("div", { class: "columns" }, funnel(hints), outcomes(hints, state.outcome)),
        sites(model, hints),
        pager(hints, Number(state.offset), hints.rows.length, PAGE_ROWS),
      ];
    });
  }
  return { element: panel.element, update };
}
