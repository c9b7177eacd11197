// A flame graph that zooms within the nodes that the report holds.
import { facts, fill, html, muted, note } from "../lib/dom.js";
import { amount, bytes, count, counted, difference, share, titleOf } from "../lib/format.js";
import { FlameCanvas } from "../widgets/flame_canvas.js";
import { layOut, pathTo, search, sizeOf } from "../widgets/flame_layout.js";
import { shortened } from "../widgets/places.js";
import { hideTooltip, showTooltip } from "../widgets/tooltip.js";
import { chooser, section } from "./report_parts.js";

/** @import {Child} from "../lib/dom.js" */
/** @import {FlameNode, Metric} from "../lib/types.js" */
/** @import {Box, Levels} from "../widgets/flame_layout.js" */
/** @import {Figures, PackedNode, Report} from "./report_types.js" */

/** @param {Report} report @param {PackedNode} packed @returns {FlameNode} */
function unpack(report, [index, children, figures, base]) {
  /** @param {Figures} side */
  const valuesOf = ([value, self, pruned, total_size, cold_size]) => ({
    value,
    self,
    pruned,
    totals: /** @type {any} */ ({ total_size, cold_size }),
  });
  const below = children.map((child) => unpack(report, child));
  return { ...report.functions[index], ...valuesOf(figures), base: base && valuesOf(base), children: below };
}

/** @param {FlameNode} root @param {Metric} metric */
function omission(root, metric) {
  const nodes = layOut(root).flat();
  const pruned = nodes.reduce((sum, { node }) => sum + node.pruned + (node.base?.pruned ?? 0), 0);
  return (
    pruned > 0 &&
    note(
      `Left out: all but the ${count(nodes.length)} largest frames by ${titleOf(metric).toLowerCase()}. `,
      `A grey box marks where stacks go deeper, as they do for ${share(pruned, sizeOf(root))} of the graph.`,
    )
  );
}

export class ReportFlame {
  #search = html("input", { type: "search", placeholder: "Search the graph", "aria-label": "Search the graph" });
  #breadcrumbs = html("nav", { class: "breadcrumbs", "aria-label": "Zoom" });
  #selection = html("div", { class: "selection", "aria-live": "polite" });
  #found = html("div", { class: "found", role: "status" });
  #omission = html("div");
  #canvas = new FlameCanvas({
    zoom: (box) => this.#zoom([...this.#path, ...pathTo(box)]),
    zoomOut: () => this.#zoom(this.#path.slice(0, Math.max(1, this.#path.length - 1))),
    open: () => {},
    select: (box) => this.#describe(box),
    hover: (box, event) =>
      box ? showTooltip(event, html("strong", {}, box.node.name), facts(this.#figures(box.node))) : hideTooltip(),
  });

  #report;
  #metric = "";
  #showsChange = false;
  /** From the whole graph's root to the one that is shown. @type {FlameNode[]} */
  #path = [];
  /** @type {Levels} */
  #levels = [];

  /** @param {Report} report */
  constructor(report) {
    this.#report = report;
    this.#search.addEventListener("input", () => this.#highlight());
    this.#canvas.element.ariaLabel = "Flame graph. Arrow keys move, Enter zooms, Escape zooms out.";
    /** @type {[string, string][]} */
    const views = [
      ["", "This profile"],
      ["change", "Against the base"],
    ];
    const view = chooser("View", report.base ? views : [], (value) => {
      this.#showsChange = value !== "";
      this.show(this.#metric);
    });
    const footer = html("footer", {}, this.#selection, this.#found, this.#canvas.legend);
    const body = [this.#breadcrumbs, this.#canvas.element, footer, this.#omission];
    this.element = section("flame", "Flame graph", [view, this.#search], ...body);
  }

  /** The zoom stays, as far as the new graph has its path. @param {Metric} metric */
  show(metric) {
    this.#metric = metric;
    const measure = this.#report.measures[metric];
    const root = unpack(this.#report, ((this.#showsChange && measure.change) || measure).flame);
    const path = [root];
    for (const { guid } of this.#path.slice(1)) {
      const child = path[path.length - 1].children.find((node) => node.guid === guid);
      if (!child) break;
      path.push(child);
    }
    const problem = this.#showsChange && measure.no_change;
    fill(this.#omission, problem && note(`Not compared: ${problem}.`), omission(root, metric));
    this.#zoom(path);
  }

  /** @param {FlameNode[]} path */
  #zoom(path) {
    this.#path = path;
    this.#levels = layOut(path[path.length - 1]);
    const steps = path.map(({ name }, depth) =>
      html("button", { class: "quiet", onclick: () => this.#zoom(path.slice(0, depth + 1)) }, shortened(name)),
    );
    fill(this.#breadcrumbs, ...steps);
    this.#breadcrumbs.hidden = path.length === 1;
    this.#breadcrumbs.scrollLeft = this.#breadcrumbs.scrollWidth;
    this.#canvas.show(this.#levels, false);
    this.#highlight();
  }

  /** @param {FlameNode} node @returns {[string, Child][]} */
  #figures({ value, self, pruned, totals, base }) {
    const metric = this.#metric;
    const whole = base ? "" : ` (${share(value, this.#path[0].value)} of all)`;
    return [
      [titleOf(metric), amount(metric, value) + whole],
      ["Change", base && difference(metric, base.value, value)],
      ["Self", !base && amount(metric, self - pruned)],
      ["Cold", !base && metric === "total_size" && totals.cold_size !== null && bytes(totals.cold_size)],
      ["In frames left out", pruned > 0 && amount(metric, pruned)],
    ];
  }

  /** @param {Box} box */
  #describe({ node }) {
    if (node.guid) fill(this.#selection, html("strong", {}, shortened(node.name)), facts(this.#figures(node)));
    else fill(this.#selection, muted("Click a function to zoom"));
  }

  #highlight() {
    const found = this.#search.value ? search(this.#levels, this.#search.value) : null;
    const covered = found && share(found.covered, sizeOf(this.#levels[0][0].node));
    fill(this.#found, found && `${counted(found.matches.size, "frame")} found, ${covered} of the graph`);
    this.#canvas.highlight(found && found.matches);
  }
}
