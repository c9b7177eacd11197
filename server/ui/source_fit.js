// Whether a file's text is still the one that was profiled.
import { linesOf } from "./source_listing.js";

/** @import {PlaceRow, Source} from "./types.js" */

/** Some positions miss even in the right text, as where a function includes another file. */
const MOST_MISSES = 0.25;

/** @param {string | undefined} line @param {number} column In bytes from 1, or 0 if it is not known. */
function hasCodeAt(line, column) {
  if (line === undefined || /^\s*(\/\/.*)?$/.test(line)) return false;
  const byte = new TextEncoder().encode(line)[column - 1];
  return column === 0 || byte > " ".charCodeAt(0);
}

/** The compiler's positions in a function point at code, unless that has moved. @param {string[]} code @param {PlaceRow} row */
function hasMoved(code, { line, positions }) {
  let misses = 0;
  for (let i = 0; line && positions && i < positions.length; i += 2)
    if (positions[i] < 2 ** 31 && !hasCodeAt(code[line + positions[i] - 1], positions[i + 1])) ++misses;
  return misses > (MOST_MISSES * (positions?.length ?? 0)) / 2;
}

/**
 * A warning, if the checksum or else the text itself calls for one.
 * @param {Source} source
 * @param {string} [guid] The only function that matters.
 */
export function misfitOf({ text, text_fit: fit, functions }, guid) {
  if (fit === "changed")
    return "This file has changed since it was compiled, so figures may stand beside the wrong lines.";
  const code = linesOf(text ?? "");
  const isSuspect = fit === "unknown" && functions.some((row) => (!guid || row.guid === guid) && hasMoved(code, row));
  return (
    isSuspect && "This file seems to have changed since it was compiled, so figures may stand beside the wrong lines."
  );
}
