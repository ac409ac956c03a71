// The figures about what kinds of idea were tried.

/** @import {Run, Study} from "./study.js" */
import * as d3 from "d3";
import { svg } from "./dom.js";
import { count, whole } from "./format.js";
import { textWidth } from "./labels.js";
import { ROW_TITLE, bottomAxis, dot, fitted, plot, runTitle, scatter, text, withTip } from "./plot.js";
import { ideaTip } from "./study.js";

const MOST_COMPONENTS = 12;
const MOST_APPROACHES = 6;
const CELL = 25;
const ROW = 74;
const MAP_HEIGHT = 360;
const MAP_TICKS = 250;
const MOST_REGIONS = 14;
const BAR = 26;
const NARROWEST_NAMED = 44;

/**
 * The commonest names. The rest count as "other".
 * @param {string[]} names
 * @param {number} limit
 */
function commonest(names, limit) {
  const ranked = d3.groupSort(
    names,
    (group) => -group.length,
    (name) => name,
  );
  const kept = ranked.filter((name) => name !== "other").slice(0, ranked.length > limit ? limit - 1 : limit);
  return {
    labels: kept.length < ranked.length ? [...kept, "other"] : kept,
    of: (/** @type {string} */ name) => (kept.includes(name) ? name : "other"),
  };
}

/**
 * One heat map for each run, on the same rows, columns and shades.
 * @param {Study} study
 * @param {number} width
 */
export function heatMaps({ runs }, width) {
  const pairs = runs.map((run) =>
    run.ideas.filter((idea) => !idea.baseline).flatMap((idea) => d3.cross(idea.components, idea.approaches)),
  );
  const [rows, columns] = [MOST_COMPONENTS, MOST_APPROACHES].map((limit, side) =>
    commonest(
      pairs.flat().map((pair) => pair[side]),
      limit,
    ),
  );
  const counts = pairs.map((own) =>
    d3.rollup(
      own,
      (group) => group.length,
      ([row]) => rows.of(row),
      ([, column]) => columns.of(column),
    ),
  );
  const most = d3.max(counts.flatMap((table) => [...table.values()].flatMap((row) => [...row.values()]))) ?? 1;
  const [left, top] = [122, 62];
  const step = Math.min(64, (width - left - 14) / columns.labels.length);
  return runs.map((run, index) => {
    const cells = d3.cross(
      [...rows.labels.entries()],
      [...columns.labels.entries()],
      ([row, component], [column, approach]) => {
        const [ideas, x, y] = [
          counts[index].get(component)?.get(approach) ?? 0,
          left + column * step,
          top + row * CELL,
        ];
        const shade = ideas
          ? { fill: run.colour, "fill-opacity": 0.1 + 0.55 * Math.sqrt(ideas / most) }
          : { class: "gutter" };
        return [
          svg("rect", { x, y, width: step - 2, height: CELL - 2, rx: 3, ...shade }),
          ideas > 0 && text(x + step / 2 - 1, y + 16, whole(ideas), { "text-anchor": "middle", class: "title" }),
        ];
      },
    );
    const headings = columns.labels.map((name, column) =>
      text(0, 0, fitted(name, 66), { transform: `translate(${left + (column + 0.2) * step} ${top - 5}) rotate(-32)` }),
    );
    const names = rows.labels.map((name, row) =>
      text(left - 8, top + row * CELL + 16, fitted(name, left - 4), { "text-anchor": "end" }),
    );
    return plot(width, top + rows.labels.length * CELL, runTitle(run, 12, width), headings, names, cells.flat());
  });
}

/**
 * @param {Study} study
 * @param {Study["map"]["points"][number]} point
 */
const ideaAt = ({ runs }, { run, id }) => runs[run].ideas.find((idea) => idea.id === id);

/**
 * @param {Study} study
 * @param {Study["map"]["points"][number]} point
 */
function tipOf(study, point) {
  const idea = ideaAt(study, point);
  return idea ? ideaTip(study.runs[point.run], idea) : [];
}

/**
 * Names the commonest techniques, each where its ideas lie thickest.
 * @param {{x: number, y: number, technique: string}[]} uses
 * @param {number} width
 */
function regionNames(uses, width) {
  /** @type {{x: number, y: number, half: number}[]} */
  const taken = [];
  const common = d3
    .sort(
      d3.groups(uses, (use) => use.technique),
      ([, group]) => -group.length,
    )
    .filter(([, group]) => group.length > 2);
  return common.slice(0, MOST_REGIONS).map(([name, group]) => {
    const centre =
      d3.least(group, (one) => d3.sum(group, (other) => Math.hypot(one.x - other.x, one.y - other.y) ** 0.5)) ??
      group[0];
    const half = textWidth(name, 600) / 2 + 4;
    const [x, y] = [Math.max(half, Math.min(width - half, centre.x)), Math.max(14, centre.y - 8)];
    if (taken.some((other) => Math.abs(other.x - x) < other.half + half && Math.abs(other.y - y) < 15)) return null;
    taken.push({ x, y, half });
    return text(x, y, name, { class: "title region", "text-anchor": "middle" });
  });
}

/**
 * Each idea is drawn towards its nearest neighbours, and pushed away from the rest.
 * @param {Study} study
 * @param {number} width
 */
export function ideaMap(study, width) {
  const { points } = study.map;
  const nodes = points.map(() => ({ x: NaN, y: NaN }));
  const links = points.flatMap((point, source) =>
    point.neighbours.map(([target, likeness]) => ({ source, target, likeness })),
  );
  d3.forceSimulation(nodes)
    .stop()
    .force(
      "link",
      d3
        .forceLink(links)
        .distance(8)
        .strength((link) => 0.5 * link.likeness),
    )
    .force("charge", d3.forceManyBody().strength(-14))
    .force("x", d3.forceX().strength(0.06))
    .force("y", d3.forceY().strength(0.09))
    .tick(MAP_TICKS);
  const spanning = (/** @type {number[]} */ values, /** @type {number} */ size) =>
    d3.scaleLinear([d3.min(values) ?? 0, d3.max(values) ?? 0], [10, size - 10]);
  const [x, y] = [
    spanning(
      nodes.map((node) => node.x),
      width,
    ),
    spanning(
      nodes.map((node) => node.y),
      MAP_HEIGHT,
    ),
  ];
  const dots = points.map((point, index) =>
    dot(x(nodes[index].x), y(nodes[index].y), study.runs[point.run].colour, () => tipOf(study, point), {
      r: points.length > 400 ? 2.6 : 3.8,
    }),
  );
  const uses = points.flatMap((point, index) =>
    (ideaAt(study, point)?.techniques ?? []).map((technique) => ({
      technique,
      x: x(nodes[index].x),
      y: y(nodes[index].y),
    })),
  );
  return plot(
    width,
    MAP_HEIGHT,
    svg("rect", { class: "gutter", width, height: MAP_HEIGHT, rx: 8, "fill-opacity": 0.5 }),
    dots,
    regionNames(uses, width),
  );
}

/**
 * @param {Study} study
 * @param {number} width
 */
export function distances(study, width) {
  const bottom = study.runs.length * ROW;
  const { x, marks } = bottomAxis(
    [0, 1],
    [14, width - 14],
    [ROW_TITLE, bottom],
    "distance to the nearest idea of the same run",
  );
  const rows = study.runs.flatMap((run, row) => {
    const [top, own] = [
      row * ROW + ROW_TITLE,
      study.map.points.filter((point) => point.run === row && point.nearest !== null),
    ];
    const [median, mean] = [d3.median(own, (point) => point.nearest), d3.mean(own, (point) => point.mean_distance)];
    return [
      ...runTitle(run, top - 6, width - 140),
      mean !== undefined && text(width, top - 6, `mean of all pairs ${mean.toFixed(2)}`, { "text-anchor": "end" }),
      ...own.map((point, index) =>
        dot(x(point.nearest ?? 0), top + 22 + 15 * scatter(index), run.colour, () => tipOf(study, point)),
      ),
      median !== undefined && svg("line", { class: "median", x1: x(median), x2: x(median), y1: top + 1, y2: top + 43 }),
    ];
  });
  return plot(width, bottom + 36, marks, rows);
}

/**
 * For each run, the shares that its entropy is worked out from.
 * @param {Run[]} runs
 * @param {number} width
 */
export function techniqueShares(runs, width) {
  const rows = runs.flatMap((run, row) => {
    const top = row * ROW + ROW_TITLE;
    const uses = run.ideas.flatMap((idea) => idea.techniques);
    const techniques = d3.sort(Map.groupBy(uses, String), ([, group]) => -group.length);
    let right = 0;
    const parts = techniques.flatMap(([name, group]) => {
      const left = right;
      const size = (width * group.length) / uses.length;
      right += size;
      const look = { fill: run.colour, "fill-opacity": 0.35, stroke: "var(--card)", "stroke-width": 2 };
      const tip = withTip(() => [`${name}: ${count(group.length, "idea")}`]);
      return [
        svg("rect", { class: "share", x: left, y: top, width: size, height: BAR, ...look, ...tip }),
        size > NARROWEST_NAMED && text(left + 6, top + 17, fitted(name, size - 12), { class: "title" }),
      ];
    });
    const { unique_technique_count, technique_entropy } = run.diversity;
    const figures = `${count(unique_technique_count, "technique")}, ${technique_entropy.toFixed(2)} bits`;
    return [...runTitle(run, top - 6, width), ...parts, text(0, top + BAR + 14, figures)];
  });
  return plot(width, runs.length * ROW, rows);
}
