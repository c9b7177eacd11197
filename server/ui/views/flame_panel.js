// The flame graph with its controls, its breadcrumbs of zoomed-in functions and its legend.
import { facts, fill, html, muted, refill } from "../lib/dom.js";
import { amount, bytes, count, difference, share, titleOf } from "../lib/format.js";
import { link, toView } from "../lib/links.js";
import { chosenMetric } from "../lib/metrics.js";
import { currentState, expressionsOf, filtersOf, navigate } from "../lib/state.js";
import { segments } from "../widgets/controls.js";
import { FlameCanvas } from "../widgets/flame_canvas.js";
import { layOut, pathTo, search, sizeOf } from "../widgets/flame_layout.js";
import { message, nothingFound, Panel } from "../widgets/panel.js";
import { inBase, shortened } from "../widgets/places.js";
import { hideTooltip, showTooltip } from "../widgets/tooltip.js";

/** @import {Child} from "../lib/dom.js" */
/** @import {State} from "../lib/state.js" */
/** @import {Flame, FlameNode, FlameStep, Metric, PageModel} from "../lib/types.js" */
/** @import {Box, Levels} from "../widgets/flame_layout.js" */

// Browsers limit how often the address may be replaced.
const SEARCH_DELAY_MILLISECONDS = 150;
const MAX_FOCUS_EXPRESSIONS = 4;

/** @param {FlameStep[]} steps */
const zoomOf = (steps) => steps.map((step) => step.guid).join(",");

/** @param {FlameNode} node */
function toFunction(node) {
  return toView("function", { function: node.guid ?? "", ...(node.value === 0 && inBase(currentState().base)) });
}

/** @param {FlameNode} node @param {FlameNode} root @param {Metric} metric @returns {[string, Child][]} */
function figuresOf({ value, self, pruned, totals, base }, root, metric) {
  if (base) {
    return [
      ["Base", amount(metric, base.value)],
      ["Now", amount(metric, value)],
      ["Change", difference(metric, base.value, value, currentState().type)],
    ];
  }
  return [
    [titleOf(metric), `${amount(metric, value)} (${share(value, root.value)})`],
    ["Self", amount(metric, self - pruned)],
    [
      "Cold",
      totals.cold_size !== null &&
        metric !== "cold_size" &&
        `${bytes(totals.cold_size)} (${share(totals.cold_size, totals.total_size)})`,
    ],
    ["Allocations", totals.alloc_count !== null && metric !== "alloc_count" && count(totals.alloc_count)],
    ["Contexts", count(totals.contexts)],
  ];
}

/** @param {State} state @param {string} text @param {string} part @param {boolean} isInView */
function foundNote(state, text, part, isInView) {
  const foci = expressionsOf(state.focus);
  // In quotes, a focus selects the same stacks as a search.
  const focus = [...new Set([...foci, `"${text}"`])].join("\n");
  return [
    `Only stacks with a match are drawn: ${part} of the graph. `,
    !isInView && "The matches themselves are too fine to draw; zoom in. ",
    foci.length < MAX_FOCUS_EXPRESSIONS &&
      link({ focus, search: "" }, { title: "Narrow the whole page to it" }, "Focus on it"),
  ];
}

export class FlamePanel {
  #direction = segments("invert", "Direction");
  #search = html("input", {
    type: "search",
    name: "search",
    placeholder: "Search the graph",
    "aria-label": "Search the graph",
    spellcheck: "false",
  });
  #panel = new Panel("flame", "Flame graph", this.#direction.element, this.#search);
  element = this.#panel.element;

  #breadcrumbs = html("nav", { class: "breadcrumbs", "aria-label": "Zoom" });
  #selection = html("div", { class: "selection", "aria-live": "polite" });
  #found = html("div", { class: "found", role: "status" });
  #canvas = new FlameCanvas({
    zoom: (box) => this.#zoom(box),
    zoomOut: () => navigate({ zoom: zoomOf(this.#flame?.zoom.slice(0, -1) ?? []) }),
    open: ({ node }) => node.guid && navigate(toFunction(node)),
    select: (box) => this.#describe(box),
    hover: (box, event) => this.#hover(box, event),
  });

  #footer = html("footer", {}, this.#selection, this.#found, this.#canvas.legend);
  /** @type {Flame | undefined} */
  #flame;
  /** @type {Levels} */
  #levels = [];
  #searched = "";

  constructor() {
    let timer = 0;
    let searchedAddress = "";
    const apply = () => {
      // One search is one step for Back, however many keys it takes.
      navigate({ search: this.#search.value }, { replace: location.href === searchedAddress });
      searchedAddress = location.href;
    };
    this.#search.addEventListener("input", () => {
      clearTimeout(timer);
      timer = setTimeout(apply, SEARCH_DELAY_MILLISECONDS);
    });
  }

  /** @param {PageModel} model */
  async update(model) {
    const { state } = model;
    const metric = chosenMetric(model);
    this.#direction.update(state.invert, [
      ["", "Top down", "From main to the allocations"],
      ["true", "Inverted", "From the allocations to their callers"],
    ]);
    if (state.search !== this.#searched) {
      this.#search.value = this.#searched = state.search;
      this.#highlight();
    }
    if (!metric) return this.#panel.explain("Nothing to draw", "This profile stores neither sizes nor counts.");

    const { base, invert, zoom } = state;
    const text = shortened(state.search.trim());
    const wasShown = this.#canvas.element.isConnected;
    const whole = { ...filtersOf(state), base, metric, invert, zoom };
    // The daemon searches, since the graph at hand lacks its smallest nodes.
    await this.#panel.load(
      model,
      "flame",
      { ...whole, search: text },
      async (/** @type {Flame} */ flame, fetchMore) => {
        const unsearched = text && (await fetchMore("flame", { ...whole, max_nodes: 1 })).root;
        this.#show(flame);
        fill(
          this.#found,
          ...(text
            ? foundNote(
                state,
                text,
                share(sizeOf(flame.root), sizeOf(unsearched)),
                search(this.#levels, text).matches.size > 0 || flame.zoom.length > 0,
              )
            : []),
        );
        if (sizeOf(flame.root) > 0) return [this.#breadcrumbs, this.#canvas.element, this.#footer];
        if (text && sizeOf(unsearched) > 0) {
          const outside =
            zoom && sizeOf((await fetchMore("flame", { ...whole, zoom: "", search: text, max_nodes: 1 })).root);
          return [
            this.#breadcrumbs,
            outside
              ? message("No match under this zoom", link({ zoom: "" }, {}, "Show the matches in the whole graph"))
              : message("No match", `No function in this graph has “${text}” in its name.`),
          ];
        }
        if (zoom) return [message("Nothing under this zoom", link({ zoom: "" }, {}, "Show the whole graph"))];
        return [
          metric === "cold_size"
            ? message("Nothing is cold", "Loosen the thresholds or the filters to see what comes closest.")
            : nothingFound(model),
        ];
      },
    );
    // Only a graph that is on the page can scroll to its matches.
    if (!wasShown) this.#highlight();
  }

  /** @param {Flame} flame */
  #show(flame) {
    const isSameZoom = zoomOf(flame.zoom) === zoomOf(this.#flame?.zoom ?? []);
    this.#flame = flame;
    this.#levels = layOut(flame.root);
    const steps = [{ name: "all", guid: null }, ...flame.zoom];
    refill(
      this.#breadcrumbs,
      ...steps.map(({ name }, depth) =>
        link(
          { zoom: zoomOf(flame.zoom.slice(0, depth)) },
          { title: name, "data-key": `step ${depth}` },
          shortened(name),
        ),
      ),
    );
    this.#breadcrumbs.hidden = flame.zoom.length === 0;
    requestAnimationFrame(() => (this.#breadcrumbs.scrollLeft = this.#breadcrumbs.scrollWidth));
    this.#canvas.show(this.#levels, isSameZoom);
    this.#highlight();
  }

  /** What is known of the box is shown at once; the daemon then sends what it had left out. @param {Box} box */
  #zoom(box) {
    if (!this.#flame) return;
    /** @type {FlameStep[]} */
    const zoom = [...this.#flame.zoom, ...pathTo(box)];
    this.#show({ ...this.#flame, zoom, root: box.node });
    navigate({ zoom: zoomOf(zoom) });
  }

  /** @param {Box} box */
  #describe({ node }) {
    if (!this.#flame) return;
    const name = node.guid
      ? link(toFunction(node), { class: "name", title: `Open ${node.name}` }, shortened(node.name))
      : muted("Click a function to zoom, Shift+click to open it");
    fill(this.#selection, name, node.guid && facts(figuresOf(node, this.#flame.root, this.#flame.metric).slice(0, 3)));
  }

  /** @param {Box | undefined} box @param {MouseEvent} event */
  #hover(box, event) {
    if (!box || !this.#flame) return hideTooltip();
    const { node } = box;
    const { root, metric } = this.#flame;
    const hint = node.pruned > 0 && `${amount(metric, node.pruned)} below it is too fine to draw; zoom in to load it.`;
    showTooltip(
      event,
      html("strong", {}, node.name),
      facts(figuresOf(node, root, metric)),
      hint && html("p", { class: "muted" }, hint),
    );
  }

  #highlight() {
    const text = this.#searched.trim();
    if (this.#flame) this.#canvas.highlight(text ? search(this.#levels, text).matches : null);
  }
}
