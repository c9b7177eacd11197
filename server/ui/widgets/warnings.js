// What the user should know before trusting the names and the figures.
import { html } from "../lib/dom.js";
import { bytes, count } from "../lib/format.js";
import { link, toView } from "../lib/links.js";

/** @import {Child} from "../lib/dom.js" */
/** @import {Fit, ProfileEntry, Summary} from "../lib/types.js" */

/** @param {"hint" | "warning"} kind @param {string} title @param {Child[]} body */
export function banner(kind, title, ...body) {
  return html("p", { class: `banner ${kind}` }, html("strong", {}, title), " ", ...body);
}

/** @param {Fit} fit */
function fitWarning({ fit, functions, resolved }) {
  const unknown = `${count(functions - resolved)} of ${count(functions)} functions have no name.`;
  const which = link(toView("symbols"), {}, "See which functions");
  if (fit === "partial")
    return banner(
      "hint",
      "Some symbols are missing.",
      `${unknown} A shared library may need its own --binary. `,
      which,
    );
  if (fit === "stale")
    return banner(
      "warning",
      "The binary is stale.",
      "Its code has changed since the profile was recorded, so some lines may be wrong. ",
      which,
    );
  return (
    fit === "mismatch" &&
    banner(
      "warning",
      "The binary does not match this profile.",
      `${unknown} Give memprofd the program that was profiled. `,
      which,
    )
  );
}

/** @param {Summary} summary */
function binaryWarnings({ symbols, raw, totals }) {
  const unused = symbols?.unused_binaries ?? [];
  const modules = (raw?.unexplained_modules ?? []).filter(
    (module) => module.self_size >= (totals.total_size ?? 0) / 100,
  );
  return [
    unused.length > 0 &&
      banner("warning", "Binaries that were not used:", `${unused.join(", ")}. They are not the profiled builds.`),
    ...modules.map(({ build_id, self_size }) =>
      banner(
        "hint",
        `${bytes(self_size)} are allocated in a module without a binary.`,
        `They are charged to its callers. Add it with --binary (${build_id ? `build id ${build_id}` : "it has no build id"}).`,
      ),
    ),
  ];
}

/** @param {ProfileEntry | undefined} entry */
export function loadWarning(entry) {
  if (!entry?.error) return undefined;
  return entry.load_failed
    ? banner("warning", `${entry.name} could not be loaded, so any figures of it are old.`, entry.error)
    : banner("warning", `The symbols of ${entry.name} could not be loaded.`, entry.error);
}

/** What makes a comparison with this base less sure. @param {Summary} base @param {Summary} shown */
export function baseWarnings({ symbols, raw }, shown) {
  return [
    !symbols && shown.symbols && "The base has no symbols, so lines may be matched wrongly after an edit.",
    symbols && symbols.fit !== "ok" && "The symbols of the base do not fit it wholly, so lines may be matched wrongly.",
    raw && "The base is a raw dump, which lacks the blocks over 128 KiB that were alive at exit.",
  ].filter((warning) => typeof warning === "string");
}

/** @param {Summary} summary @param {ProfileEntry | undefined} entry */
export function warningsAbout(summary, entry) {
  const { symbols, raw } = summary;
  return [
    symbols
      ? fitWarning(symbols)
      : !entry?.error &&
        banner(
          "hint",
          "No symbols.",
          "Functions appear as GUIDs. For names and lines, start memprofd with ",
          html("code", {}, "--binary PROGRAM"),
          ".",
        ),
    ...binaryWarnings(summary),
    raw &&
      banner(
        "hint",
        "Large live blocks are missing.",
        "A raw dump lacks those over 128 KiB. ",
        html("code", {}, "memprofd record"),
        " counts them.",
      ),
    raw &&
      raw.dropped_size > 0 &&
      banner("hint", `${bytes(raw.dropped_size)} are left out.`, "Their stacks have no frame in the given binary."),
  ];
}
