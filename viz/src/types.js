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
 * @property {string} [why] The reason that an imported log gives for not keeping it.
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
 * @property {string} [review] What the reviewer said, if it accepted the change.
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
/** @typedef {{is: "not_begun" | "running" | "finished" | "died" | "idle", at?: number | null, why?: string, failed?: boolean, by_user?: boolean}} RunState */
/** @typedef {{result: Total | null, totals: Total[], state: RunState, seconds: number, lines: Line[], next: Line[]}} Summary */
/** @typedef {{why: string, since: number, gives_up_at: number}} Outage */

/** @typedef {{source: number, target: number}} Link */
/** @typedef {Link & {kind: "stacked" | "bundled" | "line"}} Origin */
/** @typedef {{purpose: string, value: number | null, seconds: number, seed: number, is_shared?: boolean}} Measurement */
/** @typedef {{diff: string | null, log: {path: string, tail: string} | null}} Files */
/** @typedef {{category: string, tried: number, kept: number, crashed: number, gain: number}} Score */
/** @typedef {{with: number, without: number, difference: Estimate | null}} Measure */
/** @typedef {{with: number, without: number, keep_rate: Measure, crash_rate: Measure}} Effect */
/** @typedef {{question: string, summary: string, command: string, items: {insight: string, finding: string, command: string}[]}} Answer */

/**
 * @typedef {object} Worker
 * @property {number} worker
 * @property {number} id
 * @property {string} category
 * @property {string} phase
 * @property {string} description
 * @property {number} [seconds_in_phase] Only a live page has it, and the action.
 * @property {string | null} [action] What the worker did last.
 */

/**
 * @typedef {object} Activity
 * @property {Worker[]} workers
 * @property {Outage | null} waiting
 * @property {number | null} started_at When the search that is alive was started.
 * @property {number} now By the server's clock.
 */

/**
 * @typedef {object} SideLine
 * @property {number} id That of its first step.
 * @property {string} first_plan
 * @property {string} plan The latest, which is its next step.
 * @property {number[]} steps
 * @property {number} tries_left
 * @property {"open" | "won" | "ended"} state
 */

/** @typedef {{added: number, removed: number}} Size In lines. */
/** @typedef {Size & {path: string, diff: string}} ChangedFile */
/** @typedef {Size & {id: string, subject: string, author: string, paths: string[], keep: number | null, drop: string | null}} Commit */
/** @typedef {"present" | "merged" | "overwritten" | "reverted" | "absent"} Fate What has become of a keep. */

/**
 * All that a merge would bring.
 * @typedef {object} Change
 * @property {string} branch
 * @property {string} base
 * @property {string} tip
 * @property {Commit[]} commits From the base to the tip.
 * @property {Commit[]} underneath Those up to the base that the user's checkout lacks.
 * @property {Record<number, {fate: Fate, commit: string | null} | undefined>} keeps
 * @property {ChangedFile[]} files
 */

/** @typedef {{run: string, description: string, outcome: string, metric: string, value: number | null, why: string}} Cited */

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
 * @property {number | null} counted_until Up to when the summary has counted the time of a run that goes on.
 * @property {Change | null} change
 * @property {string | null} change_error
 * @property {Record<number, Total | undefined>} totals As it stood after each experiment that became the best.
 * @property {Record<number, Comparison | undefined>} comparisons
 * @property {{run: string, nodes: GraphNode[], links: Link[], origins: Origin[]}} graph
 * @property {string[]} refusals The reasons that mean that a change was turned down, whatever it scored.
 * @property {{discard: number, crash: number}} omitted
 * @property {Record<number, Detail | undefined>} details
 * @property {Record<number, string | undefined>} causes What went wrong, in one line.
 * @property {Record<number, string | undefined>} moved What else each experiment moved.
 * @property {Record<number, SideLine | undefined>} side_lines
 * @property {Record<number, Measurement[] | undefined>} measurements
 * @property {Record<number, Files | undefined>} files
 * @property {{kind: string, message: string}[]} alerts
 * @property {Score[]} scoreboard
 * @property {Insight[]} insights
 * @property {Record<string, string | undefined>} other_insights
 * @property {Answer[]} health
 * @property {Record<number, Cited | undefined>} elsewhere Experiments that insights cite, and that are not drawn.
 * @property {Activity} activity
 */

export {};
