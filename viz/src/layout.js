// Where each experiment sits in the maze. Nothing here is random, so the same data gives the same picture.
//
// Experiments that others build on are hubs. The keeps wind back and forth in level rows, and the steps of a side
// line stand beside them. Each hub has its dead ends around it, sorted by category. That gives every node an anchor, and
// a force simulation settles the rest.

/** @import {Step} from "./model.js" */
import * as d3 from "d3";

/** The room that one dead end takes, as a radius. */
const LEAF_ROOM = 5.6;
const CORRIDOR = 9;
/** Between the hubs of a row, and between rows. The wide ones leave room for labels. */
const WIDE_GAPS = { along: 44, across: 56 };
const NARROW_GAPS = { along: 14, across: 26 };
const MOST_WITH_WIDE_GAPS = 40;
/** A picture of this height is shown at full size, so there is no gain in folding it smaller. */
const SMALLEST_FRAME = 260;
/** The room around a step of a side line, and how far from its ideal spot it may stand. */
const ASIDE_GAP = 10;
const ASIDE_RANGE = 320;
/** More around one hub would leave its dead ends no room. */
const MOST_CORRIDORS = 4;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
/** The simulation gets this many node updates, so that a large graph opens as quickly as a small one. */
const FORCE_BUDGET = 20_000;
/** Past this many, a mark is a few pixels wide and its anchor is as good a place as any. */
const MOST_SETTLED = 2000;

/** @typedef {{x: number, y: number, r: number}} Place */
/** @typedef {Place & {leaves: Step[], step: Step | undefined, reach: number}} Hub `reach` includes its leaves. */

/**
 * A mark's area grows with its gain, unless its code is gone.
 * @param {Step[]} steps
 */
function radii(steps) {
  const largest = d3.max(steps, (step) => (step.kind === "keep" ? step.share : 0)) || 1;
  return steps.map((step) => {
    const size = step.gone ? 0 : Math.sqrt(Math.max(0, Math.min(1, (step.share ?? 0) / largest)));
    if (step.kind === "keep") return step.share === null ? 8 : 6 + 9 * size;
    return step.kind === "discard" ? 3.6 + 2.2 * size : 4.2;
  });
}

/**
 * @param {Step[]} steps
 * @param {number[]} sizes
 */
function findHubs(steps, sizes) {
  const parents = new Set(steps.map((step) => step.from));
  /** @type {Map<Step | number, Hub>} */
  const hubs = new Map();
  for (const step of steps) {
    if (step.kind === "keep" || parents.has(step)) {
      hubs.set(step, { x: 0, y: 0, r: sizes[step.index], reach: 0, leaves: [], step });
      continue;
    }
    // Attempts from before anything was kept gather around an empty centre.
    const key = step.from ?? step.segment;
    const hub = hubs.get(key) ?? { x: 0, y: 0, r: 0, reach: 0, leaves: [], step: undefined };
    hubs.set(key, hub);
    hub.leaves.push(step);
  }
  for (const hub of hubs.values())
    hub.reach = hub.leaves.length ? orbit(hub, hub.leaves.length) + LEAF_ROOM * 1.6 : hub.r + 2;
  return [...hubs.values()];
}

/**
 * How far from its hub the nth slot lies.
 * @param {Hub} hub
 * @param {number} slot
 */
const orbit = (hub, slot) => Math.sqrt((hub.r ? hub.r + 13 : 0) ** 2 + LEAF_ROOM ** 2 * 1.25 * slot);

/**
 * Fills a row from left to right, the next from right to left, and so on. A path that climbed and fell on its way
 * across would be taken for a chart of the score.
 * @param {Hub[]} hubs
 * @param {number} width
 * @param {{along: number, across: number}} gaps
 * @returns {{width: number, height: number}} The room that it took.
 */
function wind(hubs, width, gaps) {
  const rows = [[hubs[0]]];
  hubs[0].x = hubs[0].reach;
  for (const [last, hub] of d3.pairs(hubs)) {
    const heading = rows.length % 2 ? 1 : -1;
    const x = last.x + heading * (last.reach + hub.reach + gaps.along * (hub.step?.from ? 1 : 2));
    const fits = heading > 0 ? x + hub.reach <= width : x - hub.reach >= 0;
    hub.x = fits ? x : last.x;
    if (fits) rows[rows.length - 1].push(hub);
    else rows.push([hub]);
  }
  let top = 0;
  for (const row of rows) {
    const reach = d3.max(row, (hub) => hub.reach) ?? 0;
    for (const hub of row) hub.y = top + reach;
    top += 2 * reach + gaps.across;
  }
  const [left = 0, right = 0] = d3.extent(hubs.flatMap(({ x, reach }) => [x - reach, x + reach]));
  return { width: right - left, height: top - gaps.across };
}

/**
 * @param {Hub[]} hubs
 * @param {number} aspect
 */
function placeHubs(hubs, aspect) {
  const gaps = hubs.length > MOST_WITH_WIDE_GAPS ? NARROW_GAPS : WIDE_GAPS;
  const area = d3.sum(hubs, (hub) => (2 * hub.reach + gaps.along) * (2 * hub.reach + gaps.across));
  const widths = [2.2, 1.8, 1.5, 1.3, 1.15, 1, 0.9, 0.8].map((factor) =>
    Math.max(SMALLEST_FRAME * aspect, factor * Math.sqrt(area * aspect)),
  );
  const frame = (/** @type {number} */ width) => {
    const taken = wind(hubs, width, gaps);
    return Math.max(SMALLEST_FRAME, taken.width / aspect, taken.height);
  };
  wind(hubs, d3.least(widths, frame) ?? widths[0], gaps);
}

/**
 * How far a point is from the line between two others.
 * @param {{x: number, y: number}} point
 * @param {{x: number, y: number}} from
 * @param {{x: number, y: number}} to
 */
function distanceToPath({ x, y }, from, to) {
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const along = Math.max(0, Math.min(1, ((x - from.x) * dx + (y - from.y) * dy) / (dx * dx + dy * dy || 1)));
  return Math.hypot(from.x + along * dx - x, from.y + along * dy - y);
}

/**
 * Puts each step of a side line at the free spot nearest to where its corridor is heading: towards the keep that it
 * becomes, or else on and away from the path.
 * @param {Hub[]} asides
 * @param {Hub[]} path
 * @param {Map<Step | undefined, Hub>} hubOf
 */
function placeAsides(asides, path, hubOf) {
  const placed = [...path];
  for (const hub of asides) {
    const [line, parent] = [hub.step?.side_line, hubOf.get(hub.step?.from) ?? path[0]];
    const landing = path.find(({ step }) => line !== undefined && step?.side_line === line);
    const left = asides.filter(
      ({ step }) => step?.side_line === line && (step?.index ?? 0) >= (hub.step?.index ?? 0),
    ).length;
    const stride = parent.reach + hub.reach + ASIDE_GAP;
    const [x, y] = landing
      ? [parent.x + (landing.x - parent.x) / (left + 1), parent.y + (landing.y - parent.y) / (left + 1)]
      : [parent.x + stride * 0.6, parent.y + stride * 0.8 * (parent.y <= path[0].y ? -1 : 1)];
    const isNear = (/** @type {Hub} */ other) => Math.abs(other.x - x) < ASIDE_RANGE + other.reach + hub.reach;
    const [others, stretch] = [placed.filter(isNear), path.filter(isNear)];
    const isFree = (/** @type {{x: number, y: number}} */ spot) =>
      others.every((other) => Math.hypot(other.x - spot.x, other.y - spot.y) > other.reach + hub.reach + ASIDE_GAP) &&
      d3.pairs(stretch).every(([from, to]) => distanceToPath(spot, from, to) > hub.reach + ASIDE_GAP);
    const spots = d3.range(0, ASIDE_RANGE, 8).flatMap((distance) =>
      d3.range(12).map((turn) => ({
        x: x + distance * Math.sin((turn * Math.PI) / 6),
        y: y - distance * Math.cos((turn * Math.PI) / 6),
      })),
    );
    const below = { x, y: (d3.max(others, (other) => other.y + other.reach) ?? y) + hub.reach + ASIDE_GAP };
    const passesNoHub = (/** @type {{x: number, y: number}} */ spot) =>
      stretch.every((other) => other === parent || distanceToPath(other, parent, spot) > other.reach);
    placed.push(
      Object.assign(hub, spots.find((spot) => isFree(spot) && passesNoHub(spot)) ?? spots.find(isFree) ?? below),
    );
  }
}

/**
 * A sunflower's pattern around the hub, leaving corridors for the paths to its neighbours.
 * @param {Hub} hub
 * @param {Hub[]} neighbours
 */
function slotsAround(hub, neighbours) {
  const bearings = neighbours.map((other) => Math.atan2(other.y - hub.y, other.x - hub.x));
  const slots = [];
  for (let slot = 0; slots.length < hub.leaves.length; slot++) {
    const [angle, distance] = [slot * GOLDEN_ANGLE - Math.PI / 2, orbit(hub, slot)];
    const blocks = (/** @type {number} */ bearing) =>
      Math.cos(angle - bearing) > 0 && Math.abs(Math.sin(angle - bearing)) * distance < CORRIDOR;
    if (!bearings.some(blocks)) slots.push({ dx: distance * Math.cos(angle), dy: distance * Math.sin(angle) });
  }
  return d3.sort(slots, ({ dx, dy }) => Math.atan2(dy, dx));
}

/**
 * @param {Step[]} steps
 * @param {number} aspect Width over height, of the picture to aim for.
 * @returns {Place[]}
 */
export function layOut(steps, aspect) {
  if (!steps.length) return [];
  const sizes = radii(steps);
  const hubs = findHubs(steps, sizes);
  const isAside = (/** @type {Hub} */ { step }) =>
    step?.side_line !== undefined && step.kind !== "keep" && Boolean(step.from);
  const [path, asides] = [hubs.filter((hub) => !isAside(hub)), hubs.filter(isAside)];
  const hubOf = new Map(hubs.map((hub) => [hub.step, hub]));
  placeHubs(path, aspect);
  placeAsides(asides, path, hubOf);
  const joins = [...d3.pairs(path), ...asides.map((hub) => [hubOf.get(hub.step?.from) ?? path[0], hub])];
  const neighbours = d3.group(
    joins.flatMap(([a, b]) => [
      [a, b],
      [b, a],
    ]),
    ([hub]) => hub,
  );

  /** @type {Place[]} */
  const anchors = [];
  hubs.forEach((hub) => {
    if (hub.step) anchors[hub.step.index] = hub;
    const slots = slotsAround(
      hub,
      hub.step ? (neighbours.get(hub) ?? []).slice(0, MOST_CORRIDORS).map(([, other]) => other) : [],
    );
    d3.sort(hub.leaves, (leaf) => leaf.category).forEach((leaf, slot) => {
      anchors[leaf.index] = { x: hub.x + slots[slot].dx, y: hub.y + slots[slot].dy, r: sizes[leaf.index] };
    });
  });
  return steps.length > MOST_SETTLED ? anchors : settle(steps, anchors);
}

/**
 * @param {Step[]} steps
 * @param {Place[]} anchors
 */
function settle(steps, anchors) {
  const nodes = anchors.map((anchor) => ({
    x: anchor.x,
    y: anchor.y,
    r: anchor.r,
    ...("leaves" in anchor && { fx: anchor.x, fy: anchor.y }),
  }));
  const ticks = Math.min(120, Math.floor(FORCE_BUDGET / nodes.length));
  const length = (/** @type {number} */ a, /** @type {number} */ b) =>
    Math.hypot(anchors[a].x - anchors[b].x, anchors[a].y - anchors[b].y);
  const links = steps.flatMap(({ from, index }) =>
    from ? [{ source: from.index, target: index, length: length(from.index, index) }] : [],
  );
  d3.forceSimulation(nodes)
    .stop()
    .force(
      "link",
      d3
        .forceLink(links)
        .distance((link) => link.length)
        .strength(0.3),
    )
    .force(
      "collide",
      d3.forceCollide((_, index) => anchors[index].r + 1.4),
    )
    .force("x", d3.forceX((_, index) => anchors[index].x).strength(0.12))
    .force("y", d3.forceY((_, index) => anchors[index].y).strength(0.12))
    .tick(ticks);
  return nodes;
}
