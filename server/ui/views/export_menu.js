// Downloads of the profile in the formats of other tools.
import { curlOf, request } from "../lib/api.js";
import { copy, openDialog, toast } from "../lib/dialog.js";
import { fill, html, muted } from "../lib/dom.js";
import { chosenMetric } from "../lib/metrics.js";
import { filtersOf, queryOf } from "../lib/state.js";
import { currentToken } from "../lib/token.js";

/** @import {Component, PageModel} from "../lib/types.js" */

const BLOB_MILLISECONDS = 60_000;

/**
 * The page asks first, since it would never hear that a link's download was refused.
 * @param {string} target
 * @param {string} fileName
 */
async function download(target, fileName) {
  toast(`Fetching ${fileName}…`);
  try {
    const response = await request(target, { onBusy: ({ message }) => toast(`Waiting for the daemon: ${message}`) });
    let href = target;
    // A link streams to the disk, but cannot carry the token.
    if (currentToken()) {
      href = URL.createObjectURL(await response.blob());
      setTimeout(() => URL.revokeObjectURL(href), BLOB_MILLISECONDS);
    } else {
      await response.body?.cancel();
    }
    html("a", { href, download: fileName }).click();
  } catch (error) {
    openDialog(`${fileName} was not saved`, [html("p", {}, /** @type {Error} */ (error).message)]);
  }
}

/** @param {string} title @param {string} purpose @param {string} target @param {string} fileName */
function entry(title, purpose, target, fileName) {
  /** @param {MouseEvent} event */
  const onclick = (event) => {
    event.preventDefault();
    download(target, fileName);
  };
  return html(
    "div",
    { class: "export" },
    html("a", { href: target, download: fileName, onclick }, html("strong", {}, title), muted(purpose)),
    html(
      "button",
      {
        class: "quiet",
        "aria-label": `Copy ${title} as curl`,
        onclick: () => copy(curlOf(target, fileName), "the curl command"),
      },
      "curl",
    ),
  );
}

/** @returns {Component} */
export function exportMenu() {
  const menu = html("div", { class: "menu" });
  const element = html("details", { class: "exports" }, html("summary", { class: "button" }, "Export"), menu);
  addEventListener("click", ({ target }) => {
    if (target instanceof Node && (menu.contains(target) || !element.contains(target))) element.open = false;
  });
  element.addEventListener("keydown", (event) => {
    if (event.key !== "Escape" || !element.open) return;
    element.open = false;
    event.preventDefault();
  });

  /** @param {PageModel} model */
  function update(model) {
    const { profile, cold_lifetime, cold_density, hot_density } = model.state;
    const { totals } = model.summary;
    const stem = profile.replaceAll("/", "-");
    const filters = filtersOf(model.state);
    const metric = chosenMetric(model);
    fill(
      menu,
      totals.total_size !== null &&
        totals.alloc_count !== null &&
        entry("pprof", "For go tool pprof; filtered", `export/pprof${queryOf(filters)}`, `${stem}.pb.gz`),
      metric &&
        entry(
          "Folded stacks",
          "For speedscope; filtered",
          `export/folded${queryOf({ ...filters, metric })}`,
          `${stem}.folded`,
        ),
      entry(
        "JSON Lines",
        "Every record",
        `export/jsonl${queryOf({ profile, cold_lifetime, cold_density, hot_density })}`,
        `${stem}.jsonl`,
      ),
      entry("YAML", "Every record, for llvm-profdata", `export/yaml${queryOf({ profile })}`, `${stem}.yaml`),
    );
  }
  return { element, update };
}
