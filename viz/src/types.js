// The data that maze puts in the page. src/pages/replay.rs writes it.

/** @typedef {{value: number, margin: number}} Estimate A quantity with the half-width of its 95% interval. */
/** @typedef {{tokens: number, usd: number | null}} Usage */
/** @typedef {"keep" | "discard" | "crash" | "gaming" | "refused"} Kind How an experiment is marked. */

/**
 * @typedef {object} GraphNode
 * @property {number} id
 * @property {number | null} parent
 * @property {string} commit
 * @property {number | null} value
 * @property {"keep" | "discard" | "crash"} status
 * @property {string | null} reason
 * @property {string} [status_word]
 * @property {string} category
 * @property {string} description
 * @property {number} segment
 * @property {string} metric
 * @property {"lower" | "higher"} direction
 * @property {Record<string, number>} metrics
 * @property {string[]} techniques
 * @property {Estimate | null} gain
 * @property {boolean} golden
 * @property {number} [side_line] The first step of the side line that it is part of.
 */

/**
 * What is known of an experiment that maze ran itself. Times are in milliseconds since the epoch.
 * @typedef {object} Detail
 * @property {string} why
 * @property {number | null} worker
 * @property {string} proposer
 * @property {number | null} noise
 * @property {string[]} notes
 * @property {number} started_at
 * @property {[string, number][]} phases
 * @property {number} finished_at
 * @property {Usage} usage
 * @property {Usage} [planner_usage]
 * @property {{shown: string[], withheld: string[], used: string[], observed: string[]}} [insights]
 */

/** @typedef {{before: string, after: string, gain: string, change: string}} Words Two values, as maze prints them. */
/** @typedef {Words & {share: number}} Comparison An experiment against the best before it. */

/**
 * From a baseline to a best, over segments whose numbers can be compared.
 * @typedef {object} Total
 * @property {number} first_segment
 * @property {number} last_segment
 * @property {number} baseline
 * @property {number} best
 * @property {number} steps
 * @property {number} gain
 * @property {number} margin
 * @property {string} basis
 * @property {Words} words
 */

/** @typedef {{label: string, text: string}} Line */
/** @typedef {{is: "not_begun" | "running" | "finished" | "died" | "idle", at?: number | null, why?: string, failed?: boolean}} RunState */
/** @typedef {{result: Total | null, totals: Total[], state: RunState, seconds: number, lines: Line[], next: Line[]}} Summary */
/** @typedef {{why: string, since: number}} Outage */

/** @typedef {{source: number, target: number}} Link */
/** @typedef {Link & {kind: "stacked" | "bundled" | "line"}} Origin */
/** @typedef {{purpose: string, value: number | null, seconds: number, seed: number}} Measurement */
/** @typedef {{diff: string | null, log: {path: string, tail: string} | null}} Files */
/** @typedef {{worker: number, id: number, category: string, phase: string, description: string}} Worker */
/** @typedef {{category: string, tried: number, kept: number, crashed: number, gain: number}} Score */
/** @typedef {{with: number, without: number, difference: Estimate | null}} Measure */
/** @typedef {{with: number, without: number, keep_rate: Measure, crash_rate: Measure}} Effect */
/** @typedef {{question: string, summary: string, command: string, items: {insight: string, finding: string, command: string}[]}} Answer */

/**
 * @typedef {object} Insight
 * @property {string} id
 * @property {string} text
 * @property {string} status
 * @property {string} source
 * @property {string | null} reason
 * @property {string | null} superseded_by
 * @property {boolean} testing
 * @property {"helps" | "harms" | "untested"} verdict
 * @property {Effect | null} usage
 * @property {Effect | null} test
 * @property {{experiment: number, text: string, basis: string, relation: string | null, kept: boolean, stance: string, strength: number}[]} evidence
 * @property {{at: string, by: string, field: string, old: string | null, new: string | null, reason: string | null}[]} changes
 */

/**
 * @typedef {object} Data
 * @property {string} project
 * @property {boolean} live
 * @property {boolean} shareable
 * @property {string | null} settings_error
 * @property {Summary} summary
 * @property {Record<number, Total | undefined>} totals As it stood after each experiment that became the best.
 * @property {Record<number, Comparison | undefined>} comparisons
 * @property {{run: string, nodes: GraphNode[], links: Link[], origins: Origin[]}} graph
 * @property {string[]} refusals The reasons that mean that a change was turned down, whatever it scored.
 * @property {{discard: number, crash: number}} omitted
 * @property {Record<number, Detail | undefined>} details
 * @property {Record<number, Measurement[] | undefined>} measurements
 * @property {Record<number, Files | undefined>} files
 * @property {{kind: string, message: string}[]} alerts
 * @property {Score[]} scoreboard
 * @property {Insight[]} insights
 * @property {Record<string, string | undefined>} other_insights
 * @property {Answer[]} health
 * @property {Worker[]} workers
 */

export {};
