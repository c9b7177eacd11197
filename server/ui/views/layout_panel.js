// One type: a picture of its bytes by cache line, and its members.
import { html, muted, note } from "../lib/dom.js";
import { count, counted } from "../lib/format.js";
import { filtersOf } from "../lib/state.js";
import { message, Panel } from "../widgets/panel.js";
import { shortLineOf, typeLink } from "../widgets/places.js";
import { table } from "../widgets/table.js";

/** @import {Component, Layout, Member, PageModel} from "../lib/types.js" */
/** @import {Column} from "../widgets/table.js" */
/** @typedef {{offset: number, size: number, member?: Member}} Part A hole has no member. */

const CACHE_LINE = 64;
const MAX_LINES = 16;

/** @param {Part} part */
function labelOf({ member }) {
  return member ? (member.kind === "data" && member.name) || member.data_type : "padding";
}

/** @param {Layout} layout @returns {Part[]} */
function partsOf({ members, holes }) {
  const parts = [...members.map((member) => ({ ...member, member })), ...holes];
  return parts.sort((a, b) => a.offset - b.offset);
}

/** Members that share bytes get rows of their own in the grid. @param {Part[]} parts @param {number} start */
function cacheLine(parts, start) {
  const cells = parts.flatMap((part) => {
    const [from, to] = [Math.max(part.offset, start), Math.min(part.offset + part.size, start + CACHE_LINE)];
    if (from >= to) return [];
    const title = `${labelOf(part)}: ${counted(part.size, "byte")} at ${part.offset}`;
    const cell = html("span", { class: part.member ? "member" : "hole", title }, part.member && labelOf(part));
    cell.style.gridColumn = `${from - start + 1} / ${to - start + 1}`;
    return [cell];
  });
  return [muted(count(start)), html("div", { class: "cache-line" }, ...cells)];
}

/** @param {Part[]} parts @param {number} size */
function picture(parts, size) {
  const lines = Math.ceil(size / CACHE_LINE);
  const starts = Array.from({ length: Math.min(lines, MAX_LINES) }, (_, line) => line * CACHE_LINE);
  return [
    html(
      "div",
      { class: "layout-picture", role: "img", "aria-label": "The members by cache line" },
      ...starts.flatMap((start) => cacheLine(parts, start)),
    ),
    lines > MAX_LINES && note(`The picture shows the first ${MAX_LINES} of ${count(lines)} cache lines.`),
  ];
}

/** @param {Member | undefined} member */
function accessesOf(member) {
  if (!member) return "";
  return `${member.saturated ? "≥ " : ""}${count(member.accesses)}${member.shared ? " (shared)" : ""}`;
}

/** @param {PageModel} model @param {Layout} layout @param {Part[]} parts */
function membersTable(model, layout, parts) {
  /** @type {Column<Part>[]} */
  const columns = [
    {
      title: "Member",
      kind: "place",
      cell: (part) => [
        html("span", { class: part.member ? "name" : "muted" }, labelOf(part)),
        html("span", { class: "source" }, html("bdi", {}, part.member?.kind === "data" && part.member.data_type)),
      ],
    },
    { title: "Offset", cell: ({ offset }) => [count(offset)] },
    {
      title: "Size",
      cell: ({ size, member }) => [
        member?.bit_size ? counted(member.bit_size, "bit") : `${member?.size_assumed ? "≤ " : ""}${count(size)}`,
      ],
    },
  ];
  if (layout.members[0].accesses !== null) {
    const title = layout.accesses_estimated ? "Accesses (estimate)" : "Accesses";
    columns.push({ title, cell: ({ member }) => [accessesOf(member)] });
  }
  return html("div", { class: "list" }, table(model, columns, parts));
}

/** @param {PageModel} model @param {Layout} layout */
function body(model, layout) {
  const { sizeof, padding, packed_sizeof: packed, packed_order: order, value_type: value } = layout;
  if (layout.problem) return [message("No layout", `This type has none, because ${layout.problem}.`)];
  if (layout.members.length === 0) return [note(`It has ${counted(sizeof ?? 0, "byte")}, and no members.`)];
  const parts = partsOf(layout);
  return [
    note(`${counted(sizeof ?? 0, "byte")}, ${count(padding)} of them padding. `, shortLineOf(layout)),
    ...picture(parts, sizeof ?? 0),
    order.length > 0 && note(`It would have ${packed} bytes in this order: `, html("code", {}, order.join(", "))),
    value && note("It is for a ", typeLink({ data_type: value }), "."),
    membersTable(model, layout, parts),
  ];
}

/** @returns {Component} */
export function layoutPanel() {
  const panel = new Panel("layout", "Layout");

  /** @param {PageModel} model */
  function update(model) {
    const { state } = model;
    panel.heading.textContent = state.data_type || "Layout";
    if (!state.data_type) return panel.explain("No type is chosen", "The overview's table can be grouped by type.");
    panel.load(model, "layout", filtersOf(state), (layout) => body(model, layout));
  }
  return { element: panel.element, update };
}
