// Which bytes of a context's blocks are accessed: one bar for each eight.
import { html, svg } from "../lib/dom.js";
import { count, counted, fraction } from "../lib/format.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

const CELL_BYTES = 8;
const HEIGHT = 100;
/** So that a few accesses can be told from none. */
const MIN_HEIGHT = 4;
const MAX_CELLS_WITH_GAPS = 64;

/** @param {number[]} cells @param {boolean} isTruncated */
export function accessHistogram(cells, isTruncated) {
  const largest = Math.max(...cells);
  const width = cells.length > MAX_CELLS_WITH_GAPS ? 1 : 0.85;
  const bars = cells.map((accesses, i) =>
    accesses > 0
      ? `M${i} ${HEIGHT}h${width}v-${Math.max(MIN_HEIGHT, HEIGHT * fraction(accesses, largest))}h-${width}z`
      : "",
  );
  const size = cells.length * CELL_BYTES;
  const unused = cells.filter((accesses) => accesses === 0).length * CELL_BYTES;
  const caption = `${count(unused)} of ${isTruncated ? "the first " : ""}${counted(size, "byte")} are never accessed.`;
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${cells.length} ${HEIGHT}`, preserveAspectRatio: "none", role: "img", "aria-label": caption },
    svg("path", { d: bars.join("") }),
  );
  picture.addEventListener("pointermove", (event) => {
    const box = picture.getBoundingClientRect();
    const i = Math.min(
      cells.length - 1,
      Math.floor(cells.length * fraction(Math.max(0, event.clientX - box.left), box.width)),
    );
    const range = `Bytes ${count(i * CELL_BYTES)}–${count((i + 1) * CELL_BYTES - 1)}`;
    showTooltip(event, html("strong", {}, range), `Accesses: ${count(cells[i])}`);
  });
  picture.addEventListener("pointerleave", hideTooltip);
  const ends = html("div", { class: "ends muted" }, html("span", {}, "0"), html("span", {}, `${count(size)} B`));
  return html("figure", { class: "histogram" }, picture, ends, html("figcaption", { class: "muted" }, caption));
}
