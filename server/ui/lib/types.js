// The parts of the daemon's answers that the page reads. A figure that the profile's schema lacks is null.

/**
 * @typedef {string} Metric One of those that the summary lists.
 * @typedef {{available: boolean, primary: boolean, exact: boolean}} MetricFlags
 * @typedef {{name: Metric, title: string, unit: string} & MetricFlags} MetricTraits
 * @typedef {Record<Metric, number | null> & {contexts: number, cold_contexts: number | null}} Totals
 * @typedef {{base: Totals, new: Totals, delta: Totals}} Change
 * @typedef {{cold_density: number, cold_lifetime: number, hot_density: number | null}} Thresholds
 * @typedef {"ok" | "partial" | "stale" | "mismatch"} Verdict
 * @typedef {{functions: number, resolved: number, fit: Verdict, unused_binaries?: string[]}} Fit
 * @typedef {{count: number, next: string | null}} Page
 */

/**
 * A function, a line, a file or a type. Names are absent without symbols, and null where unknown.
 * @typedef {object} Place
 * @property {string} [guid]
 * @property {number} [line_offset]
 * @property {string | null} [name]
 * @property {string | null} [short_name]
 * @property {string | null} [file]
 * @property {number | null} [line]
 * @property {string | null} [data_type]
 * @property {number | null} [sizeof]
 */

/**
 * @typedef {{accesses: number | null, saturated?: boolean, shared?: boolean}} Accesses
 * @typedef {{offset: number, size: number}} Extent
 * @typedef {{name: string | null, kind: string, data_type: string, size_assumed: boolean, bit_size?: number}} MemberFacts
 * @typedef {Extent & Accesses & MemberFacts} Member
 * @typedef {{padding: number | null, packed_sizeof: number | null, packed_order: string[], holes: Extent[]}} Padding
 * @typedef {{problem: string | null, value_type: string | null, accesses_estimated: boolean}} LayoutFacts
 * @typedef {Place & Padding & LayoutFacts & {members: Member[]}} Layout
 */

/**
 * @typedef {Place & {self: Totals, total: Totals, contexts_disagree?: boolean | null}} PlaceRow
 * @typedef {Place & {totals: Totals, call_line?: number | null, call_line_offset?: number}} Neighbour
 * @typedef {Place & {kind: string, summary: string, advice: string, metric: Metric, totals: Totals}} Finding
 * @typedef {Place & {column: number, inline: boolean, hidden: boolean}} Frame
 * @typedef {Page & {totals: Totals, unattributed: Totals, rows: PlaceRow[]}} Top
 * @typedef {{base_guid?: string | null, base_line_offset?: number | null, base_line?: number | null}} BasePlace
 * @typedef {BasePlace & {removed?: boolean, unsure?: boolean}} Match
 * @typedef {Page & {totals: Change, rows: (Place & Change & Match)[]}} Diff
 * @typedef {{findings: Finding[], unavailable: string[], suggested_hide: string | null}} Findings
 * @typedef {{text: string | null, text_fit: string, text_unavailable: string | null}} SourceText
 * @typedef {{line_count: number, function_count: number, lines: PlaceRow[], functions: PlaceRow[]}} SourceLists
 * @typedef {SourceText & SourceLists & {file: string}} Source
 */

/**
 * @typedef {Record<string, {contexts: number, size: number, label: string, remedy?: string}>} SizesByName
 * @typedef {{cold_size: number, at_most_size: number, hinted_size?: number}} Funnel
 * @typedef {{verdict: string, loss?: string | null, label: string, remedy: string | null, largest: {id: string}}} Outcome
 * @typedef {Place & Funnel & Outcome & {clone: Place[], clone_count: number}} HintRow
 * @typedef {{verdicts: SizesByName, losses?: SizesByName, totals: Record<string, number | null | undefined>}} HintTotals
 * @typedef {Thresholds & {cold_size: number, access_share: number, access_share_exact: boolean}} Suggestion
 * @typedef {{emptied_by: string | null, suggestions: Suggestion[]}} NothingCold
 * @typedef {Page & HintTotals & NothingCold & {by: string, thresholds: Thresholds, rows: HintRow[], warnings?: string[]}} Hints
 */

/**
 * @typedef {{profile: string, modified: string | null, totals: Totals | null, problem: string | null}} TrendPoint
 * @typedef {Place & Match & {values: (number | null)[], change: number | null, last_profile: string}} TrendRow
 * @typedef {Page & {metric: Metric, points: TrendPoint[], rows: TrendRow[], warnings?: string[]}} Trend
 */

/**
 * @typedef {Place & {values: number[], largest: number}} TimelineRow
 * @typedef {object} Timeline Each list but `rows` is by interval.
 * @property {number} interval In seconds.
 * @property {number[]} live_size
 * @property {boolean} lower_bound
 * @property {(number | null)[]} rss
 * @property {string | null} rss_note
 * @property {number} peak_index Of the whole heap, whatever the filters.
 * @property {number} peak_time
 * @property {TimelineRow[]} rows
 * @property {number[]} rest
 */

/**
 * @typedef {object} ProfileEntry
 * @property {string} name
 * @property {string} path
 * @property {string} state
 * @property {string | null} error
 * @property {boolean} load_failed Whether `error` is that of the last try to load it, and not only of its symbols.
 * @property {string} stamp
 * @typedef {{started: string, next: string | null, default: string | null, profiles: ProfileEntry[]}} Catalog
 */

/** @typedef {{build_id: string, self_size: number, total_size: number}} UnexplainedModule */

/**
 * @typedef {object} Summary
 * @property {string} profile
 * @property {{version: number, file_size: number}} format
 * @property {Totals} totals
 * @property {MetricTraits[]} metrics
 * @property {Thresholds} thresholds
 * @property {number | null} [mean_live_size]
 * @property {{ended: string | null, peak_time: number | null} | null} [recording]
 * @property {Fit} [symbols]
 * @property {{version: number, dropped_size: number, unexplained_modules?: UnexplainedModule[]}} [raw]
 */

/**
 * @typedef {object} FunctionLists
 * @property {Neighbour[]} callers
 * @property {Neighbour[]} callees
 * @property {PlaceRow[]} lines
 * @property {number} caller_count
 * @property {number} callee_count
 * @property {number} line_count
 * @typedef {PlaceRow & FunctionLists} FunctionReport
 */

/**
 * @typedef {Thresholds & {shortest_lifetime: number | null, highest_density: number | null, blocked_by: string[]}} Why
 * @typedef {object} Context
 * @property {string} id
 * @property {"cold" | "notcold" | "hot" | "mixed" | null} type
 * @property {number} observations
 * @property {Record<string, number | null | undefined>} info
 * @property {Totals} totals
 * @property {{low: number | null, estimate: number, high: number | null} | null} held
 * @property {string | null} [data_type]
 * @property {{verdict: string, label: string}} [hint]
 * @property {number[]} [histogram]
 * @property {boolean} [histogram_truncated]
 * @property {Why | null} why
 * @property {number | null} first_visible
 * @property {Frame[]} call_stack
 * @typedef {Page & {contexts: Context[]}} Contexts
 */

/**
 * @typedef {{value: number, self: number, pruned: number, totals: Totals}} FlameValues
 * @typedef {{name: string, guid: string | null}} FlameStep
 * @typedef {FlameValues & FlameStep & {base?: FlameValues, children: FlameNode[]}} FlameNode
 * @typedef {{metric: Metric, zoom: FlameStep[], root: FlameNode}} Flame
 */

/**
 * @typedef {{from: number, below: number}} Interval
 * @typedef {object} Cell
 * @property {Interval} lifetime
 * @property {Interval} access_density
 * @property {number} alloc_count
 * @property {number} total_size
 * @property {number} cold_size
 * @property {number} value
 * @typedef {{thresholds: Thresholds, cells: Cell[]}} Distribution
 */

/**
 * @typedef {object} SymbolGaps
 * @property {Neighbour[]} unresolved
 * @property {Neighbour[]} drifted
 * @property {number} unresolved_count
 * @property {number} drifted_count
 * @property {string | null} next
 */

/**
 * What every part of the page is drawn from.
 * @typedef {object} PageModel
 * @property {import("./state.js").State} state
 * @property {Summary} summary Of the whole profile, under the daemon's own thresholds.
 * @property {(...profiles: string[]) => string} stampOf Changes when answers about those profiles become old.
 * @typedef {{element: HTMLElement, update: (model: PageModel) => void}} Component
 */

export {};
