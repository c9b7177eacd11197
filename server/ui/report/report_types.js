// The data that `memprofd report` puts into the page. Rows and totals are as the routes give them.
/** @import {Diff, Finding, Metric, MetricTraits, PlaceRow, Thresholds, Timeline, Totals} from "../lib/types.js" */

/**
 * @typedef {[value: number, self: number, pruned: number, total_size: number | null, cold_size: number | null]} Figures
 * @typedef {[functionIndex: number, children: PackedNode[], figures: Figures, base?: Figures]} PackedNode
 * @typedef {{line?: number | null, source?: number}} Located `source` is an index into the report's `sources`.
 * @typedef {Diff["rows"][number] & Located} ChangedRow
 * @typedef {{code: Record<string, string> | null, lines: PlaceRow[], fit: string}} Excerpts `code` is by line number.
 */

/**
 * @template Row
 * @typedef {{rows: Row[], count: number, has_more: boolean, flame: PackedNode}} View
 */

/**
 * @typedef {object} Report
 * @property {string} version
 * @property {string} profile
 * @property {{name: string, totals: Totals, scale: number, normalize: boolean} | null} base
 * @property {Totals} totals
 * @property {MetricTraits[]} metrics
 * @property {Thresholds} thresholds
 * @property {string[]} hide
 * @property {string[]} warnings
 * @property {boolean} has_names
 * @property {Timeline | null} timeline
 * @property {(Finding & Located)[]} findings
 * @property {string[]} unavailable The kinds of findings that the profile cannot show.
 * @property {string | null} suggested_hide
 * @property {Record<Metric, View<PlaceRow & Located> & {change?: View<ChangedRow>, no_change?: string}>} measures
 * @property {{name: string, guid: string | null}[]} functions Those of the flame graphs.
 * @property {Excerpts[] | null} sources Null without --source-root.
 */

export {};
