// The figures about scores alone. Each takes the runs of one metric.

/** @import {Run} from "./study.js" */
import * as d3 from "d3";
import { svg } from "./dom.js";
import { number, whole } from "./format.js";
import { ROW_TITLE, bottomAxis, dot, leftAxis, plot, runTitle, scatter, text } from "./plot.js";
import { ideaTip, metricTitle, scoreRange } from "./study.js";

const ROW = 78;
const MOST_DOTS = 1500;

/**
 * @param {Run[]} runs
 * @param {number} width
 */
export function distribution(runs, width) {
  const [range, bottom] = [scoreRange(runs), runs.length * ROW];
  const { x, marks } = bottomAxis(range, [24, width - 24], [ROW_TITLE, bottom], metricTitle(runs[0]));
  const rows = runs.flatMap((run, row) => {
    const [top, { baseline, median }] = [row * ROW + ROW_TITLE, run.quality];
    const inRange = run.ideas.filter(({ value }) => value >= range[0] && value <= range[1]);
    const stride = Math.ceil(inRange.length / MOST_DOTS);
    const dots = inRange
      .filter((idea, index) => idea.kept || index % stride === 0)
      .map((idea, index) => dot(x(idea.value), top + 22 + 15 * scatter(index), run.colour, () => ideaTip(run, idea)));
    const rule = (/** @type {number} */ value, /** @type {string} */ look) =>
      svg("line", { class: look, x1: x(value), x2: x(value), y1: top + 1, y2: top + 43 });
    const side = x(baseline ?? 0) > width - 50 ? "end" : x(baseline ?? 0) < 50 ? "start" : "middle";
    const trimmed = run.ideas.length - inRange.length;
    return [
      ...runTitle(run, top - 6, width - 110),
      trimmed > 0 && text(width, top - 6, `${whole(trimmed)} worse, not shown`, { "text-anchor": "end" }),
      ...dots,
      median !== null && rule(median, "median"),
      ...(baseline === null
        ? []
        : [rule(baseline, "reference"), text(x(baseline), top + 54, "baseline", { "text-anchor": side })]),
    ];
  });
  return plot(width, bottom + 36, marks, rows);
}

/**
 * @param {Run[]} runs
 * @param {number} width
 */
export function runningBest(runs, width) {
  const [bottom, isLower] = [250, runs[0].direction === "lower"];
  const records = runs.map((run) => {
    let best = Infinity;
    const isRecord = (/** @type {number} */ cost) => cost < best && Number.isFinite((best = cost));
    return run.ideas
      .map((idea, index) => ({ idea, count: index + 1 }))
      .filter(({ idea }) => isRecord(isLower ? idea.value : -idea.value));
  });
  const range = scoreRange(runs.map((run, index) => ({ ...run, ideas: records[index].map(({ idea }) => idea) })));
  const { y, left, marks } = leftAxis(range, width - 12, [28, bottom - 8], metricTitle(runs[0]));
  const longest = d3.max(runs, (run) => run.ideas.length) ?? 1;
  const x = d3.scaleLinear([1, Math.max(2, longest)], [left + 8, width - 16]);
  const counts = x
    .ticks(width / 90)
    .filter(Number.isInteger)
    .map((count) => text(x(count), bottom + 14, whole(count), { "text-anchor": "middle" }));
  const lines = runs.flatMap((run, index) => {
    const d = records[index]
      .map(({ idea, count }, step) => (step ? `H${x(count)}V${y(idea.value)}` : `M${x(count)} ${y(idea.value)}`))
      .join("");
    return [
      svg("path", { class: "best", style: `stroke:${run.colour}`, d: `${d}H${x(run.ideas.length)}` }),
      ...records[index].map(({ idea, count }) => dot(x(count), y(idea.value), run.colour, () => ideaTip(run, idea))),
      ...runTitle(run, bottom + 54 + index * 18, width - 110),
      text(width, bottom + 54 + index * 18, `best ${number(run.quality.best)}`, { "text-anchor": "end" }),
    ];
  });
  return plot(
    width,
    bottom + 44 + runs.length * 18,
    marks,
    counts,
    text((left + width) / 2, bottom + 31, "valid ideas so far", { "text-anchor": "middle" }),
    lines,
  );
}
