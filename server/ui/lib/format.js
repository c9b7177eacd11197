// Figures as people read them. Bytes and shares are rounded as the daemon's command line rounds them.
/** @import {Metric, MetricTraits, Totals} from "./types.js" */

/** @typedef {number | null | undefined} Figure Absent when the profile's schema lacks it. */

const MISSING = "–";
const SINGLE_PRECISION_DIGITS = 9;
const BYTE_UNITS = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
const whole = new Intl.NumberFormat("en-US");
// A tie, such as 6.25, goes to the even digit, as in the daemon.
const oneDecimal = new Intl.NumberFormat("en-US", {
  minimumFractionDigits: 1,
  maximumFractionDigits: 1,
  roundingMode: "halfEven",
  useGrouping: false,
});
const threeDigits = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

/** @type {Map<Metric, MetricTraits>} */
const metrics = new Map();

/** Takes the titles and units of the metrics from the daemon's summary. @param {MetricTraits[]} listed */
export function registerMetrics(listed) {
  for (const traits of listed) metrics.set(traits.name, traits);
}

/** @param {Metric} metric */
export function titleOf(metric) {
  return metrics.get(metric)?.title ?? metric;
}

/** Whether it was measured, and not estimated. @param {Metric} metric */
export function isExact(metric) {
  return metrics.get(metric)?.exact ?? false;
}

/** @param {Metric} metric */
function isInBytes(metric) {
  return metrics.get(metric)?.unit === "bytes";
}

/** @param {Figure} value */
export function bytes(value) {
  if (typeof value !== "number") return MISSING;
  if (value < 1024) return `${value} B`;
  let scaled = value / 1024;
  let unit = 0;
  for (; scaled >= 1023.95; ++unit) scaled /= 1024;
  return `${oneDecimal.format(scaled)} ${BYTE_UNITS[unit]}`;
}

/** JavaScript rounds counters above 2^53, so their last digits are not shown. @param {Figure} value */
export function count(value) {
  if (typeof value !== "number") return MISSING;
  return Number.isSafeInteger(value) ? whole.format(value) : value.toExponential(3);
}

/** @param {number} value @param {string} noun */
export function counted(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** @param {Figure} value */
export function decimal(value) {
  return typeof value === "number" ? threeDigits.format(value) : MISSING;
}

/** @param {Figure} seconds */
export function duration(seconds) {
  if (typeof seconds !== "number") return MISSING;
  if (seconds < 0.001) return "<1 ms";
  return seconds < 1 ? `${decimal(seconds * 1000)} ms` : `${decimal(seconds)} s`;
}

/** For thresholds, which can be finer than the millisecond that is measured. @param {number} seconds */
export function exactDuration(seconds) {
  return seconds < 0.001 ? `${decimal(seconds * 1000)} ms` : duration(seconds);
}

/** A value and its limit, with as many digits as tell them apart. @param {number} value @param {number} limit */
export function distinctDigits(value, limit) {
  const written = (/** @type {number} */ digits) =>
    [value, limit].map((number) => number.toLocaleString("en-US", { maximumSignificantDigits: digits }));
  let digits = 3;
  while (digits < SINGLE_PRECISION_DIGITS && new Set(written(digits)).size === 1) ++digits;
  return written(digits);
}

/** From 0 to 1. @param {Figure} part @param {Figure} total */
export function fraction(part, total) {
  return part && total ? Math.min(part / total, 1) : 0;
}

/** Says 0% and 100% only when that is exact. @param {Figure} part @param {Figure} total */
export function share(part, total) {
  if (typeof part !== "number" || typeof total !== "number") return MISSING;
  const percent = 100 * fraction(part, total);
  if (percent === 0 || percent === 100) return `${percent}%`;
  return percent < 0.5 ? "<1%" : `${Math.min(Math.round(percent), 99)}%`;
}

/**
 * Shortens each of these names to about `maxLength`, and keeps what tells it from the others: the words that all long
 * ones end with go first, and then words from the start. If two would become equal, none is shortened.
 * @param {string[]} names
 * @param {number} maxLength
 */
export function abbreviated(names, maxLength) {
  const wordsOf = (/** @type {string} */ name) => name.split(/(?<=[^\p{L}\p{N}])|(?=[^\p{L}\p{N}])/u);
  const long = names.filter((name) => name.length > maxLength).map(wordsOf);
  const isShared = (/** @type {number} */ at) => long.every((words) => words.at(at) && words.at(at) === long[0].at(at));
  let tail = 0;
  while (long.length > 1 && isShared(-tail - 1)) ++tail;
  const labels = names.map((name) => {
    if (name.length <= maxLength) return name;
    const words = wordsOf(name);
    let [start, end] = [0, words.length];
    const isLong = () => words.slice(start, end).join("").length > maxLength;
    while (isLong() && end > Math.max(words.length - tail, 1)) --end;
    while (isLong() && start < end - 1) ++start;
    if (start > 0 && start < end - 1 && /^[-_./ ]$/.test(words[start])) ++start;
    return `${start > 0 ? "…" : ""}${words.slice(start, end).join("")}${end < words.length ? "…" : ""}`;
  });
  return new Set(labels).size === names.length ? labels : names;
}

/** As one word for a shell. @param {string} word */
export function quoted(word) {
  return `'${word.replaceAll("'", "'\\''")}'`;
}

/** @param {keyof Totals} key @param {Figure} value */
export function amount(key, value) {
  if (metrics.get(key)?.unit === "byte_seconds" && typeof value === "number") return `${bytes(value)}·s`;
  return isInBytes(key) ? bytes(value) : count(value);
}

/** @param {keyof Totals} key @param {Figure} delta */
export function signed(key, delta) {
  if (!delta) return delta === 0 ? "0" : MISSING;
  return (delta > 0 ? "+" : "−") + amount(key, Math.abs(delta));
}

/**
 * @param {Figure} before
 * @param {Figure} after
 * @param {string} type The class filter, if any. A line that only changed its class is neither new nor gone.
 */
export function growth(before, after, type = "") {
  if (typeof before !== "number" || typeof after !== "number") return MISSING;
  if (before === after) return "same";
  if (before === 0) return type ? `now ${type}` : "new";
  if (after === 0) return type ? `was ${type}` : "gone";
  return `${after > before ? "+" : "−"}${oneDecimal.format((100 * Math.abs(after - before)) / before)}%`;
}

/** "+2.0 KiB (+5.0%)". @param {Metric} metric @param {number} before @param {number} after */
export function difference(metric, before, after, type = "") {
  return `${signed(metric, after - before)} (${growth(before, after, type)})`;
}

/** The class that colours a difference. @param {Figure} delta */
export function trend(delta) {
  if (!delta) return "muted";
  return delta > 0 ? "grew" : "shrank";
}
