// Downloads of the profile in the formats of other tools.
import { curlOf, request } from "../lib/api.js";
import { copy, toast } from "../lib/dialog.js";
import { fill, html } from "../lib/dom.js";
import { chosenMetric } from "../lib/metrics.js";
import { lensOf, queryOf } from "../lib/state.js";
import { currentToken } from "../lib/token.js";

/** @import {Part, Scene} from "../lib/types.js" */

const BLOB_MILLISECONDS = 60_000;

/**
 * A link cannot carry the token, so the page fetches the file and hands it over.
 * @param {string} target
 * @param {string} fileName
 */
async function downloadWithToken(target, fileName) {
  toast(`Fetching ${fileName}…`);
  try {
    const address = URL.createObjectURL(await (await request(target)).blob());
    html("a", { href: address, download: fileName }).click();
    setTimeout(() => URL.revokeObjectURL(address), BLOB_MILLISECONDS);
  } catch (error) {
    toast(`${fileName} was not saved: ${/** @type {Error} */ (error).message}`);
  }
}

/** @param {string} title @param {string} purpose @param {string} target @param {string} fileName */
function entry(title, purpose, target, fileName) {
  /** @param {MouseEvent} event */
  const onclick = (event) => {
    if (!currentToken()) return;
    event.preventDefault();
    downloadWithToken(target, fileName);
  };
  return html(
    "div",
    { class: "export" },
    html(
      "a",
      { href: target, download: fileName, onclick },
      html("strong", {}, title),
      html("span", { class: "muted" }, purpose),
    ),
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

/** @returns {Part} */
export function exportMenu() {
  const menu = html("div", { class: "menu" });
  const element = html("details", { class: "exports" }, html("summary", { class: "button" }, "Export"), menu);
  addEventListener("click", ({ target }) => {
    if (target instanceof Node && (menu.contains(target) || !element.contains(target))) element.open = false;
  });
  element.addEventListener("keydown", (event) => event.key === "Escape" && (element.open = false));

  /** @param {Scene} scene */
  function update(scene) {
    const { profile, cold_lifetime, cold_density, hot_density } = scene.state;
    const { totals } = scene.summary;
    const stem = profile.replaceAll("/", "-");
    const lens = lensOf(scene.state);
    const metric = chosenMetric(scene);
    fill(
      menu,
      totals.total_size !== null &&
        totals.alloc_count !== null &&
        entry("pprof", "For go tool pprof; filtered", `export/pprof${queryOf(lens)}`, `${stem}.pb.gz`),
      metric &&
        entry(
          "Folded stacks",
          "For speedscope; filtered",
          `export/folded${queryOf({ ...lens, metric })}`,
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
