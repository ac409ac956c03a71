// Turns the page's data into what the views need at any point of the replay.

/** @import {Comparison, Data, Detail, GraphNode, Kind, SideLine, Total} from "./types.js" */
import { number } from "./format.js";

const PALETTE_SIZE = 11;
/** A longer silence is a run that was stopped and resumed, and is not counted as time spent. */
const LONGEST_GAP_MS = 10_000;

/**
 * The fates that leave nothing of a keep's code, in words.
 * @type {Record<string, string | undefined>}
 */
const GONE = { overwritten: "overwritten", reverted: "reverted", absent: "off the branch" };

/**
 * Where the run stood once an experiment had its verdict.
 * @typedef {object} Standing
 * @property {Step | undefined} baseline
 * @property {Step | undefined} best
 * @property {Total | undefined} total
 * @property {number} keep
 * @property {number} discard
 * @property {number} crash
 * @property {number} seconds
 * @property {number} tokens
 * @property {number | null} usd
 * @property {number} noise
 */

/**
 * An experiment, in the order of the log.
 * @typedef {GraphNode & Derived} Step
 * @typedef {object} Derived
 * @property {number} index
 * @property {Kind} kind
 * @property {string} outcome
 * @property {string} colour
 * @property {Comparison | undefined} comparison
 * @property {number | null} share Its gain, relative to the best before it.
 * @property {string} printed Its value, with enough digits to tell it from the best before it.
 * @property {boolean} isGain Whether it counts as a step of the golden path.
 * @property {Detail | undefined} detail
 * @property {string | undefined} cause What went wrong, in one line.
 * @property {SideLine | undefined} line The side line that it is part of.
 * @property {string | undefined} gone How a keep's code was lost, if it was.
 * @property {string} currentCommit For a keep, the one that is on the branch now.
 * @property {Step | undefined} from Its parent.
 * @property {Standing} standing
 */

/** @typedef {ReturnType<typeof buildModel>} Model */

/** @param {number} index */
export const colourAt = (index) => (index < PALETTE_SIZE ? `var(--c${index})` : "var(--c-rest)");

/**
 * Colours go by first appearance, so that they stay put while a live run grows.
 * @param {GraphNode[]} nodes
 */
function coloursOf(nodes) {
  const names = new Set(nodes.map((node) => node.category));
  const neutral = ["baseline", "other"].filter((name) => names.delete(name));
  const colours = new Map([...names].map((name, index) => [name, colourAt(index)]));
  for (const name of neutral) colours.set(name, name === "baseline" ? "var(--ink)" : "var(--c-rest)");
  return colours;
}

/** @param {GraphNode} node */
function outcomeOf({ reason, status_word, status, gain }) {
  return reason === "worse" && gain?.value === 0 ? "tie" : (reason ?? status_word ?? status).replaceAll("_", " ");
}

/**
 * @param {GraphNode} node
 * @param {Data} data
 * @returns {Kind}
 */
function kindOf(node, { refusals }) {
  if (node.reason === "gaming") return "gaming";
  return refusals.includes(node.reason ?? "") ? "refused" : node.status;
}

/** @param {Data} data */
export function buildModel(data) {
  const colours = coloursOf(data.graph.nodes);
  const parents = new Map(data.graph.links.map((link) => [link.target, link.source]));
  /** @type {Map<number, Step>} */
  const byId = new Map();
  /** @type {Standing} */
  const start = {
    baseline: undefined,
    best: undefined,
    total: undefined,
    keep: 0,
    ...data.omitted,
    seconds: 0,
    tokens: 0,
    usd: null,
    noise: 0,
  };
  let [standing, segment, clock] = [start, -1, -Infinity];

  const steps = data.graph.nodes.map((node, index) => {
    const [total, comparison] = [data.totals[node.id], data.comparisons[node.id]];
    standing = { ...standing, ...(node.segment !== segment && { baseline: undefined, best: undefined, noise: 0 }) };
    segment = node.segment;
    const detail = data.details[node.id];
    const keep = data.change?.keeps[node.id];
    /** @type {Step} */
    const step = Object.assign(node, {
      index,
      kind: kindOf(node, data),
      outcome: outcomeOf(node),
      colour: colours.get(node.category) ?? "",
      comparison,
      share: comparison?.share ?? null,
      printed:
        comparison && number(node.value) === number(standing.best?.value) ? comparison.after : number(node.value),
      isGain: Boolean(total && standing.best && total.steps > (standing.total?.steps ?? 0)),
      detail,
      cause: data.causes[node.id],
      line: data.side_lines[node.side_line ?? NaN],
      gone: keep && GONE[keep.fate],
      currentCommit: keep?.commit ?? node.commit,
      from: byId.get(parents.get(node.id) ?? NaN),
      standing,
    });
    byId.set(node.id, step);
    if (total) Object.assign(standing, { baseline: standing.baseline ?? step, best: step, total });
    if (isBaseline(step)) step.outcome = "baseline";
    else standing[node.status] += 1;
    if (detail) {
      // An interrupted experiment gets its verdict whenever the run is resumed.
      const end = node.reason === "interrupted" ? detail.started_at : detail.finished_at;
      const since = detail.started_at - clock > LONGEST_GAP_MS ? detail.started_at : clock;
      standing.seconds += Math.max(0, end - since) / 1000;
      clock = Math.max(clock, end);
      for (const { tokens, usd } of [detail.usage, detail.planner_usage ?? []].flat()) {
        standing.tokens += tokens;
        standing.usd = usd === null ? standing.usd : (standing.usd ?? 0) + usd;
      }
      standing.noise = detail.noise ?? standing.noise;
    }
    return step;
  });
  // The summary has the last word: it also knows the time that went to no experiment.
  Object.assign(standing, {
    total: data.summary.result ?? undefined,
    seconds: data.summary.seconds || standing.seconds,
  });
  const golden = steps.filter((step) => step.golden);
  return { data, steps, byId, colours, start, golden, corridors: corridorsOf(steps, data) };
}

/**
 * The ids of the steps that a side line went on from.
 * @param {Step[]} steps
 * @param {Data} data
 */
function corridorsOf(steps, data) {
  const passed = steps.flatMap(({ side_line, kind, from }) =>
    side_line !== undefined && kind !== "keep" && from ? [from] : [],
  );
  const landed = data.graph.origins.filter((origin) => origin.kind === "line").map((origin) => origin.source);
  return new Set([...passed.filter((step) => step.kind !== "keep").map((step) => step.id), ...landed]);
}

/**
 * The stretch of comparable segments that a step is in, as it ended.
 * @param {Model} model
 * @param {Step} step
 */
export const stretchOf = ({ data }, { segment }) =>
  data.summary.totals.findLast((total) => total.first_segment <= segment);

/** @param {Step} step */
export const isBaseline = (step) => step.standing.baseline === step;

/** @param {Standing} standing */
export const attemptsOf = ({ keep, discard, crash }) => keep + discard + crash;

/**
 * Where the run stood after this many of its rows.
 * @param {Model} model
 * @param {number} shown
 */
export const standingAt = ({ steps, start }, shown) => steps[shown - 1]?.standing ?? start;
