// The figures about the judge's ratings.

/** @import {Rubric, Run} from "./study.js" */
import * as d3 from "d3";
import { html, svg, table } from "./dom.js";
import { clip, number, whole } from "./format.js";
import { glyph } from "./marks.js";
import { dot, fitted, leftAxis, plot, runTitle, scatter, text } from "./plot.js";
import { ideaTip, levelsOf, metricTitle, scoreRange } from "./study.js";

const ROW = 84;
const BAR = 44;

/**
 * A column for each level, with the novel side shaded.
 * @param {Rubric} rubric
 * @param {[number, number]} across
 * @param {number} top
 * @param {number} bottom
 */
function levelColumns(rubric, across, top, bottom) {
  const levels = levelsOf(rubric);
  const band = d3.scaleBand(
    levels.map((level) => level.score),
    across,
  );
  const centre = (/** @type {number} */ score) => (band(score) ?? 0) + band.bandwidth() / 2;
  const from = band(levels.find((level) => level.novel)?.score ?? 0) ?? 0;
  const names = levels.flatMap(({ score, name }) => {
    const [first, ...rest] = name.split(" ");
    return [String(score), first, rest.join(" ")].map((line, row) =>
      text(centre(score), bottom + 14 + row * 13, fitted(line, band.bandwidth() + 2), {
        "text-anchor": "middle",
        class: !row && "title",
      }),
    );
  });
  const shade = svg("rect", { class: "band", x: from, y: top, width: across[1] - from, height: bottom - top, rx: 4 });
  return {
    centre,
    width: band.bandwidth(),
    marks: [shade, text(across[1], top - 5, "novel side", { "text-anchor": "end" }), ...names],
  };
}

/**
 * @param {Run[]} runs
 * @param {Rubric} rubric
 * @param {number} width
 */
export function noveltyLevels(runs, rubric, width) {
  const bottom = 18 + runs.length * ROW;
  const columns = levelColumns(rubric, [0, width], 18, bottom);
  const shares = runs.flatMap(({ novelty }) =>
    Object.values(novelty?.distribution ?? {}).map((count) => count / (novelty?.rated ?? 1)),
  );
  const rows = runs.flatMap((run, row) => {
    const floor = 18 + (row + 1) * ROW - 2;
    const bars = Object.entries(run.novelty?.distribution ?? {}).flatMap(([score, count]) => {
      const [x, height] = [
        columns.centre(Number(score)),
        (BAR * count) / (run.novelty?.rated ?? 1) / Math.max(...shares),
      ];
      const bar = svg("rect", {
        x: x - columns.width * 0.3,
        y: floor - height,
        width: columns.width * 0.6,
        height,
        rx: 2,
        fill: run.colour,
      });
      return [bar, text(x, floor - height - 4, whole(count), { "text-anchor": "middle" })];
    });
    return [
      ...runTitle(run, floor - ROW + 18, width),
      svg("line", { class: "grid", x1: 0, x2: width, y1: floor, y2: floor }),
      ...bars,
    ];
  });
  return plot(width, bottom + 46, columns.marks, rows);
}

/**
 * @param {Run[]} runs Of one metric.
 * @param {Rubric} rubric
 * @param {number} width
 */
export function qualityAgainstNovelty(runs, rubric, width) {
  const pareto = runs.flatMap((run) => run.ideas.filter((idea) => run.novelty?.pareto.includes(idea.id)));
  const [low = 0, high = 1] = d3.extent([...scoreRange(runs), ...pareto.map((idea) => idea.value)]);
  /** @type {[[number, number], number]} */
  const [range, bottom] = [[low, high], 280];
  const { y, left, marks } = leftAxis(range, width, [30, bottom - 10], metricTitle(runs[0]));
  const columns = levelColumns(rubric, [left, width], 18, bottom);
  const novelScores = levelsOf(rubric)
    .filter((level) => level.novel)
    .map((level) => level.score);
  const isOffScale = (/** @type {{value: number}} */ { value }) => value < range[0] || value > range[1];
  const dots = runs.flatMap((run) =>
    run.ideas.flatMap((idea, index) => {
      if (!idea.rating || isOffScale(idea)) return [];
      const [cx, cy] = [columns.centre(idea.rating.score) + scatter(index) * columns.width * 0.36, y(idea.value)];
      const isVerified = idea.rating.verification && novelScores.includes(idea.rating.score);
      const ring = run.novelty?.pareto.includes(idea.id) && svg("circle", { class: "pareto", cx, cy, r: 7.5 });
      return [
        ring,
        dot(cx, cy, run.colour, () => ideaTip(run, idea), isVerified ? { class: "mark verified", r: 4 } : {}),
      ];
    }),
  );
  const key = [
    svg("circle", { class: "pareto", cx: 9, cy: bottom + 60, r: 7 }),
    text(22, bottom + 64, "Pareto set"),
    svg("circle", { class: "mark verified", cx: 104, cy: bottom + 60, r: 4 }),
    text(114, bottom + 64, "verified as novel"),
  ];
  return plot(
    width,
    bottom + 74 + runs.length * 18,
    columns.marks,
    marks,
    dots,
    key,
    runs.flatMap((run, row) => {
      const [line, trimmed] = [
        bottom + 84 + row * 18,
        run.ideas.filter((idea) => idea.rating && isOffScale(idea)).length,
      ];
      const note = trimmed > 0 && text(width, line, `${whole(trimmed)} worse, not shown`, { "text-anchor": "end" });
      return [...runTitle(run, line, width - 130), note];
    }),
  );
}

/**
 * The ringed ideas of that figure, in words.
 * @param {Run[]} runs
 * @param {Rubric} rubric
 */
export function paretoTable(runs, rubric) {
  const rows = runs.flatMap((run) =>
    (run.novelty?.pareto ?? [])
      .flatMap((id) => run.ideas.filter((idea) => idea.id === id))
      .map((idea) => ({ run, idea })),
  );
  if (!rows.length) return html("p", { class: "muted" }, "No idea is both among its run's ten best and novel.");
  return table(
    [
      {
        title: "The Pareto set",
        class: "wide",
        cell: ({ run, idea }) => [
          glyph({ kind: "keep", colour: run.colour }),
          html("b", {}, `${run.name} #${idea.id} `),
          clip(idea.description, 200),
          html("div", { class: "muted" }, `Rated ${idea.rating?.score}, ${rubric.levels[idea.rating?.score ?? 0]}`),
        ],
      },
      { title: "Score", class: "number", cell: ({ idea }) => number(idea.value) },
    ],
    rows,
  );
}
