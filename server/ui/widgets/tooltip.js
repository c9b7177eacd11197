// The one box that follows the pointer over the charts.
import { fill, html } from "../lib/dom.js";

/** @import {Child} from "../lib/dom.js" */

const GAP = 14;

export const tooltip = html("div", { class: "tooltip", role: "tooltip", hidden: true });

/** @param {{clientX: number, clientY: number}} at @param {Child[]} content */
export function showTooltip({ clientX, clientY }, ...content) {
  fill(tooltip, ...content);
  tooltip.hidden = false;
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const left = Math.max(0, Math.min(clientX + GAP, document.documentElement.clientWidth - width - GAP));
  const top = clientY + GAP + height < innerHeight ? clientY + GAP : Math.max(0, clientY - GAP - height);
  tooltip.style.translate = `${left}px ${top}px`;
}

export function hideTooltip() {
  tooltip.hidden = true;
}
