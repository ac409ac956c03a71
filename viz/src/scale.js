// A value axis that a few wild results cannot flatten.

import * as d3 from "d3";
import { number } from "./format.js";

/** A value is wild when its distance from all others is this many times their whole range. */
const WILD = 8;
const MOST_WILD = 3;
/** Positive values that span more than this ratio get a logarithmic axis. */
const LOG_RATIO = 50;

/** @param {number[]} sorted */
function withoutWildEnds(sorted) {
  const distinct = [...new Set(sorted)];
  for (let round = 0; round < MOST_WILD; round++) {
    // Several wild values may lie close together.
    for (const group of [1, 2, 3].filter((size) => distinct.length >= 3 * size + 1)) {
      const last = distinct.length - 1;
      if (distinct[last - group + 1] - distinct[last - group] > WILD * (distinct[last - group] - distinct[0]))
        distinct.splice(-group);
      else if (distinct[group] - distinct[group - 1] > WILD * (distinct[last] - distinct[group]))
        distinct.splice(0, group);
    }
  }
  return distinct;
}

/**
 * The range that shows the bulk of `values`, and all of `essential`.
 * @param {number[]} values
 * @param {number[]} essential
 * @returns {[number, number]}
 */
export function robustRange(values, essential) {
  const sorted = d3.sort([...values, ...essential]);
  if (!sorted.length) return [0, 1];
  const [lower, upper] = [sorted[Math.ceil((sorted.length - 1) * 0.2)], sorted[Math.floor((sorted.length - 1) * 0.8)]];
  const reach = 1.5 * Math.abs(upper - lower);
  const bulk = sorted.length < 8 ? sorted : sorted.filter((value) => value >= lower - reach && value <= upper + reach);
  const core = d3.sort([...withoutWildEnds(d3.sort([...bulk, ...essential])), ...essential]);
  const [low, high] = [core[0], core[core.length - 1]];
  const slack = (high - low) * 0.3 || Infinity;
  const [from = low, to = high] = d3.extent(sorted.filter((value) => value >= low - slack && value <= high + slack));
  const flat = Math.abs(from) * 0.05 || 1;
  return from === to ? [from - flat, to + flat] : [from, to];
}

/**
 * @param {[number, number]} domain
 * @param {[number, number]} pixels
 */
export function valueAxis(domain, pixels, pixelsPerTick = 42) {
  const isLog = domain[0] > 0 && domain[1] / domain[0] > LOG_RATIO;
  const scale = (isLog ? d3.scaleLog() : d3.scaleLinear()).domain(domain).range(pixels);
  const wanted = Math.max(2, Math.round(Math.abs(pixels[1] - pixels[0]) / pixelsPerTick));
  const round = scale.ticks(wanted).filter((tick) => !isLog || scale.tickFormat(wanted)(tick) !== "");
  // One tick gives no scale.
  const values =
    [round, scale.ticks(2 * wanted)].find((ticks) => new Set(ticks).size > 1 && ticks.length <= 3 * wanted) ?? domain;
  const short = (/** @type {number} */ tick) =>
    Math.abs(tick) >= 1e5 && Math.abs(tick) < 1e15 ? d3.format(".6~s")(tick) : number(tick, 9);
  const label = new Set(values.map(short)).size === values.length ? short : String;
  return { scale, domain, isLog, ticks: values.map((tick) => ({ at: scale(tick), label: label(tick) })) };
}
