// Names the steps of the golden path, as many as fit without covering anything.

/** @import {Model, Step} from "./model.js" */
/** @import {Place} from "./layout.js" */
import * as d3 from "d3";
import { svg } from "./dom.js";
import { clip, count } from "./format.js";
import { isBaseline } from "./model.js";

const CELL = 4;
const LINE = 13;
const PIXELS_PER_LABEL = 80;
const CROWD = 60;
/** Kept marks get this margin, so that no label seems to belong to the wrong one. */
const CLEARANCE = 4;
const DISTANCES = [9, 15, 22, 32, 44, 60];
/** Up and down first: the path itself runs sideways. */
const BEARINGS = [-90, 90, -60, 120, -120, 60, -30, 150, -150, 30, 0, 180, -75, 105, -105, 75, -15, 165, -165, 15].map(
  (degrees) => (degrees * Math.PI) / 180,
);
/** Where the zoom buttons are. */
const CORNER = { width: 124, height: 44 };

const ruler = document.createElement("canvas").getContext("2d");

/**
 * @param {string} text
 * @param {number} weight
 */
export function textWidth(text, weight = 400) {
  if (!ruler) return text.length * 6.5;
  ruler.font = `${weight} 11px Inter, system-ui, sans-serif`;
  // The page's digits are tabular, and a canvas cannot measure those.
  return ruler.measureText(text.replace(/\d/g, "0")).width * 1.04;
}

/** Which parts of the screen are taken. */
class Occupancy {
  /**
   * @param {number} width
   * @param {number} height
   */
  constructor(width, height) {
    this.columns = Math.ceil(width / CELL);
    this.rows = Math.ceil(height / CELL);
    this.cells = new Uint8Array(this.columns * this.rows);
  }

  /** @param {[number, number, number, number]} box */
  take([left, top, right, bottom]) {
    const [first, last] = [Math.max(0, Math.floor(left / CELL)), Math.min(this.columns, Math.ceil(right / CELL))];
    for (
      let row = Math.max(0, Math.floor(top / CELL));
      row < Math.min(this.rows, bottom / CELL) && first < last;
      row++
    ) {
      this.cells.fill(1, row * this.columns + first, row * this.columns + last);
    }
  }

  /**
   * @param {{x: number, y: number}} from
   * @param {{x: number, y: number}} to
   */
  takeLine(from, to) {
    const parts = Math.min(400, Math.ceil(Math.hypot(to.x - from.x, to.y - from.y) / CELL));
    for (let part = 0; part < parts; part++) {
      const [x, y] = [from.x + ((to.x - from.x) * part) / parts, from.y + ((to.y - from.y) * part) / parts];
      this.take([x - 1, y - 1, x + 1, y + 1]);
    }
  }

  /**
   * The nearest left edge at which something this wide is on the screen.
   * @param {number} left
   * @param {number} width
   */
  within(left, width) {
    return Math.max(CELL, Math.min(left, (this.columns - 1) * CELL - width - 0.01));
  }

  /** @param {[number, number, number, number]} box */
  isFree([left, top, right, bottom]) {
    if (left < CELL || top < CELL || right > (this.columns - 1) * CELL || bottom > (this.rows - 1) * CELL) return false;
    for (let row = Math.floor(top / CELL); row < bottom / CELL; row++) {
      const start = row * this.columns;
      if (this.cells.subarray(start + Math.floor(left / CELL), start + Math.ceil(right / CELL)).includes(1))
        return false;
    }
    return true;
  }
}

/** @typedef {{step: Step, place: Place, lines: string[], isEnd?: boolean}} Wish A label, and the step that it appears with. */

/**
 * The best and the baselines first, then the largest gains.
 * @param {Step[]} golden
 * @param {Place[]} places
 * @param {number} limit The most characters of a description.
 * @returns {Wish[]}
 */
function pathWishes(golden, places, limit) {
  const isLast = (/** @type {Step} */ step) => step === golden.at(-1);
  const rank = (/** @type {Step} */ step) =>
    isLast(step) ? 3e9 : isBaseline(step) ? 2e9 - step.index : step.gone ? 0 : (step.share ?? 0);
  const wording = (/** @type {Step} */ step) => {
    if (isBaseline(step)) return [step.segment ? `Baseline, segment ${step.segment}` : "Baseline", step.printed];
    return [
      isLast(step) ? `Best: ${step.printed}` : `#${step.id} · ${step.comparison?.change}`,
      clip(step.description, limit),
    ];
  };
  const ranked = d3.sort(
    golden.filter((step) => rank(step) > 0),
    (step) => -rank(step),
  );
  return ranked.map((step) => ({
    step,
    place: places[step.index],
    lines: wording(step),
    isEnd: isLast(step) || isBaseline(step),
  }));
}

/**
 * Explains a crowd of dead ends that holds much of the run.
 * @param {Step[]} steps
 * @param {Place[]} places
 * @returns {Wish[]}
 */
function crowdWishes(steps, places) {
  const crowds = d3.groups(
    steps.filter((step) => step.kind !== "keep"),
    (step) => step.from,
  );
  return crowds.flatMap(([hub, ends]) => {
    if (!hub || ends.length < Math.max(CROWD, steps.length / 4)) return [];
    const { x, y } = places[hub.index];
    const r = d3.max(ends, ({ index }) => Math.hypot(places[index].x - x, places[index].y - y) + places[index].r) ?? 0;
    return [
      {
        step: ends[ends.length - 1],
        place: { x, y, r },
        lines: [count(ends.length, "dead end"), `all tried on #${hub.id}`],
      },
    ];
  });
}

/**
 * Draws a label at the nearest free spot, and takes that spot.
 * @param {Place} place
 * @param {string[]} lines
 * @param {Occupancy[]} grids What a label may not cover, then others to keep up to date.
 * @param {Occupancy} walls What its leader may not cross.
 */
function label({ x, y, r }, lines, grids, walls) {
  const [width, height] = [Math.max(textWidth(lines[0], 650), textWidth(lines[1] ?? "")) + 6, 4 + LINE * lines.length];
  for (const [distance, bearing] of d3.cross(DISTANCES, BEARINGS)) {
    const [cos, sin] = [Math.cos(bearing), Math.sin(bearing)];
    const along = (/** @type {number} */ part) => ({ x: x + (r + part) * cos, y: y + (r + part) * sin });
    const [start, end, isBeside] = [along(1), along(distance), Math.abs(cos) > 0.7];
    const wanted = end.x + ((isBeside ? Math.sign(cos) : cos * 1.6) - 1) * (width / 2);
    // Above or below its mark, a label can slide away from the edge and still meet its leader.
    const left = isBeside ? wanted : walls.within(wanted, width);
    const top = end.y + ((isBeside ? 0 : Math.sign(sin)) - 1) * (height / 2);
    const crossing = d3
      .range(CLEARANCE + CELL, distance, CELL / 2)
      .map(along)
      .some(({ x, y }) => !walls.isFree([x, y, x + 0.1, y + 0.1]));
    if (crossing || !grids[0].isFree([left, top, left + width, top + height])) continue;
    for (const grid of grids) {
      grid.take([left - 4, top - 2, left + width + 4, top + height + 2]);
      grid.takeLine(start, end);
    }
    const text = (/** @type {string} */ line, /** @type {number} */ row) =>
      svg(
        "text",
        { x: left + width / 2, y: top + LINE * (row + 1) - 1, "text-anchor": "middle", class: !row && "name" },
        line,
      );
    const leader = svg("line", { x1: start.x, y1: start.y, x2: end.x, y2: end.y });
    return svg(
      "g",
      { class: "label" },
      leader,
      svg("rect", { x: left, y: top, width, height, rx: 4 }),
      lines.map(text),
    );
  }
  return undefined;
}

/**
 * @param {Model} model
 * @param {Place[]} places On the screen.
 * @param {number} width
 * @param {number} height
 * @returns {{step: Step, element: SVGGElement}[]}
 */
export function placeLabels({ steps, byId, data }, places, width, height) {
  const grids = [1, 2, 3, 4].map(() => new Occupancy(width, height));
  const [taken, anyMark, path, onlyLabels] = grids;
  for (const grid of grids) grid.take([width - CORNER.width, 0, width, CORNER.height]);
  for (const { kind, from, index, side_line } of steps) {
    const { x, y, r } = places[index];
    const reach = r + (kind === "keep" ? CLEARANCE : 0);
    taken.take([x - reach, y - reach, x + reach, y + reach]);
    for (const grid of kind === "keep" ? [anyMark, path] : [anyMark])
      grid.take([x - r * 0.7, y - r * 0.7, x + r * 0.7, y + r * 0.7]);
    if (from && side_line !== undefined) taken.takeLine(places[from.index], places[index]);
    if (from && kind === "keep")
      for (const grid of [taken, anyMark, path]) grid.takeLine(places[from.index], places[index]);
  }
  for (const { source, target } of data.graph.origins.filter((origin) => origin.kind === "line")) {
    const [from, to] = [byId.get(source), byId.get(target)];
    if (from && to) taken.takeLine(places[from.index], places[to.index]);
  }
  const isInView = (/** @type {Place} */ { x, y }) => x > 0 && x < width && y > 0 && y < height;
  const named = pathWishes(
    steps.filter((step) => step.golden),
    places,
    width < 600 ? 18 : 26,
  );
  const wishes = [
    ...named.filter(({ place }) => isInView(place)).slice(0, width / PIXELS_PER_LABEL),
    ...crowdWishes(steps, places),
  ];
  return wishes.flatMap(({ step, place, lines, isEnd }) => {
    const title = lines.slice(0, 1);
    // A leader that passes over a dead end seems to point at it, so that comes late. The two ends of the path are always
    // named, even if that covers dead ends or the path.
    const element =
      label(place, lines, grids, anyMark) ??
      label(place, title, grids, anyMark) ??
      label(place, lines, grids, path) ??
      label(place, title, grids, path) ??
      (isEnd &&
        (label(place, title, [path, ...grids], path) ?? label(place, title, [onlyLabels, ...grids], onlyLabels)));
    return element ? [{ step, element }] : [];
  });
}
