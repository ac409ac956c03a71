// The data of an analysis, as src/cli/analyze/output.rs writes it, and what its figures have in common.

/** @import {Child} from "./dom.js" */
import { html } from "./dom.js";
import { clip, number } from "./format.js";
import { robustRange } from "./scale.js";

/** @typedef {{score: number, explanation: string, verification: {claimed: number} | null}} Rating */

/**
 * @typedef {object} Idea
 * @property {number} id
 * @property {number} value
 * @property {string} description
 * @property {boolean} kept
 * @property {boolean} baseline
 * @property {string[]} techniques
 * @property {string[]} components
 * @property {string[]} approaches
 * @property {Rating | null} rating
 */

/**
 * @typedef {object} Run
 * @property {string} name
 * @property {string} metric
 * @property {"lower" | "higher"} direction
 * @property {Idea[]} ideas
 * @property {{baseline: number | null, best: number | null, median: number | null}} quality
 * @property {{unique_technique_count: number, technique_entropy: number}} diversity
 * @property {{distribution: Record<string, number>, pareto: number[], rated: number} | null} novelty
 * @property {string} colour Added by the page.
 */

/** @typedef {{direction: string, novel_threshold: number, levels: Record<string, string>}} Rubric */
/** @typedef {{run: number, id: number, neighbours: [number, number][], nearest: number | null, mean_distance: number | null}} Point */

/**
 * @typedef {object} Study
 * @property {Run[]} runs
 * @property {Rubric | null} rubric
 * @property {string[]} notes
 * @property {{text: string, figure: number | null}[]} findings
 * @property {string[]} titles
 * @property {string[][]} rows
 * @property {{method: string, points: Point[]}} map
 */

/** @param {Run} run */
export const metricTitle = ({ metric, direction }) => `${clip(metric, 30)}, ${direction} is better`;

/**
 * A range that holds every baseline and every best, so it trims outliers on the bad side only.
 * @param {Run[]} runs Of one metric.
 * @returns {[number, number]}
 */
export function scoreRange(runs) {
  const values = runs.flatMap((run) => run.ideas.map((idea) => idea.value));
  return robustRange(
    values,
    runs.flatMap(({ quality }) => [quality.baseline ?? [], quality.best ?? []].flat()),
  );
}

/**
 * The rubric's levels, from the least novel to the most.
 * @param {Rubric} rubric
 */
export function levelsOf({ levels, direction, novel_threshold }) {
  const sign = direction === "higher_is_more_novel" ? 1 : -1;
  const all = Object.entries(levels).map(([score, name]) => ({
    score: Number(score),
    name,
    novel: sign * Number(score) >= sign * novel_threshold,
  }));
  return all.sort((a, b) => sign * (a.score - b.score));
}

/**
 * @param {Run} run
 * @param {Idea} idea
 * @returns {Child[]}
 */
export const ideaTip = (run, { id, value, description, rating }) => [
  html("b", {}, `${run.name} #${id}: ${number(value)}`),
  html("div", {}, clip(description, 200)),
  rating && html("div", { class: "muted" }, `Rated ${rating.score}: ${clip(rating.explanation, 200)}`),
];

/**
 * Runs of one metric share an axis, or they could not be compared by eye.
 * @param {Run[]} runs
 */
export const sharingAxes = (runs) => [
  ...Map.groupBy(
    runs.filter(({ ideas }) => ideas.length),
    metricTitle,
  ).values(),
];
