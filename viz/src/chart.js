// Every result in order, with the running best and its noise.

/** @import {Model, Step} from "./model.js" */
/** @import {Place} from "./layout.js" */
/** @import {Stroke} from "./marks.js" */
/** @import {Store} from "./state.js" */
import * as d3 from "d3";
import { byId, fill, html, onResize, set, svg } from "./dom.js";
import { clip, whole } from "./format.js";
import { textWidth } from "./labels.js";
import { KIND_NAMES, Layer, glyph, lineKey, markOf, merged, round } from "./marks.js";
import { stretchOf } from "./model.js";
import { followPointer, rings } from "./pointing.js";
import { savePng, saveSvg } from "./save.js";
import { robustRange, valueAxis } from "./scale.js";
import { highlighter } from "./state.js";

const MARGIN = { top: 26, right: 14, bottom: 22 };
/** The height of a lane for results that have no place on the scale. */
const LANE = 14;
const PADDING = 9;
const NOISE_SDS = 2;
const MOST_IN_LEGEND = 24;
/** The numbers of a narrower scale would stand beside the curve of the next. */
const NARROWEST_NUMBERED = 90;
/** A scale that starts this near the margin has its numbers there, clear of its marks. */
const NEAR_THE_MARGIN = 16;

/** @param {Step} step */
const measured = (step) => (step.kind === "crash" ? null : step.value);

/**
 * Consecutive experiments with the same key.
 * @param {Step[]} steps
 * @param {(step: Step) => string | number} key
 */
function stretches(steps, key) {
  const starts = steps.filter((step, index) => !index || key(step) !== key(steps[index - 1])).map((step) => step.index);
  return starts.map((start, index) => steps.slice(start, starts[index + 1]));
}

/**
 * Segments that cannot be compared get scales of their own. Every baseline and every best is on its scale.
 * @param {Model} model
 * @param {number} width
 * @param {number} height
 */
function plan(model, width, height) {
  const { steps } = model;
  const values = (/** @type {Step[]} */ some) => some.map(measured).filter((value) => value !== null);
  const parts = stretches(steps, (step) => `${step.metric} ${stretchOf(model, step)?.first_segment}`).map((part) => ({
    part,
    range: robustRange(values(part), values(part.filter((step) => step.standing.best === step))),
  }));
  const has = (/** @type {(value: number, range: number[]) => boolean} */ test) =>
    parts.some(({ part, range }) => values(part).some((value) => test(value, range)));
  /** @type {Map<string, number>} */
  const lanes = new Map();
  let [top, bottom] = [MARGIN.top, height - MARGIN.bottom];
  if (has((value, range) => value > range[1])) lanes.set("above", (top += LANE) - LANE / 2);
  if (steps.some((step) => measured(step) === null)) lanes.set("no value", (bottom -= LANE + 1) + LANE / 2);
  if (has((value, range) => value < range[0])) lanes.set("below", (bottom -= LANE + 1) + LANE / 2);

  const axes = parts.map(({ part, range }) => ({ part, ...valueAxis(range, [bottom - PADDING, top + PADDING]) }));
  const labelWidths = axes.flatMap(({ ticks }) => ticks.map((tick) => textWidth(tick.label)));
  const left = 18 + Math.max(lanes.size ? 46 : 16, ...labelWidths);
  const x = d3.scaleLinear([-0.5, steps.length - 0.5], [left, width - MARGIN.right]);
  const axisOf = axes.flatMap((axis) => axis.part.map(() => axis));
  const y = (/** @type {Step} */ step, /** @type {number | null} */ value) => {
    const { scale, domain } = axisOf[step.index];
    if (value === null) return lanes.get("no value") ?? bottom;
    return (
      (value > domain[1] ? lanes.get("above") : value < domain[0] ? lanes.get("below") : undefined) ?? scale(value)
    );
  };
  const within = (/** @type {Step} */ step, /** @type {number} */ value) =>
    Math.max(top, Math.min(bottom, axisOf[step.index].scale(value) || bottom));
  return { axes, lanes, x, y, within, left, top, bottom };
}

/** @typedef {ReturnType<typeof plan>} Plan */

/**
 * @param {Plan} plan
 * @param {Step[]} steps
 * @param {number} height
 */
function frame({ axes, lanes, x, left, bottom }, steps, height) {
  const right = x.range()[1];
  const laneLabels = new Map([
    ["above", "off scale"],
    ["below", "off scale"],
  ]);
  const gutters = [...lanes].flatMap(([name, y]) => [
    svg("rect", { class: "gutter", x: left, y: y - LANE / 2, width: right - left, height: LANE, rx: 3 }),
    svg("text", { x: left - 6, y: y + 4, "text-anchor": "end" }, laneLabels.get(name) ?? name),
  ]);
  const widest = d3.maxIndex(axes, ({ part }) => part.length);
  const scales = axes.flatMap(({ part, ticks, isLog }, index) => {
    const [from, to] = [x(part[0].index - 0.5), x(part[0].index + part.length - 0.5)];
    const title = `${clip(part[0].metric, 40)}, ${part[0].direction} is better${isLog ? " (log scale)" : ""}`;
    const fitting = [title, part[0].metric].find((text) => textWidth(text, 600) < to - (index ? from : 12) - 8);
    const isNumbered = to - from > NARROWEST_NUMBERED || index === widest;
    const place =
      from - left > NEAR_THE_MARGIN ? { x: from + 4, dy: -3 } : { x: left - 6, dy: 4, "text-anchor": "end" };
    return [
      svg("text", { class: "title", x: index ? from + 4 : 12, y: 17 }, fitting),
      ...ticks.map((tick) => svg("line", { class: "grid", x1: from, x2: to, y1: tick.at, y2: tick.at })),
      ...ticks.map((tick) => isNumbered && svg("text", { ...place, y: tick.at }, tick.label)),
    ];
  });
  const segments = stretches(steps, (step) => step.segment)
    .slice(1)
    .flatMap((part) => {
      const [from, to] = [x(part[0].index - 0.5), x(part[0].index + part.length - 0.5)];
      return [
        svg("line", { class: "divider", x1: from, x2: from, y1: MARGIN.top, y2: height - MARGIN.bottom }),
        to - from > 76 &&
          svg("text", { x: (from + to) / 2, y: bottom - 1, "text-anchor": "middle" }, `segment ${part[0].segment}`),
      ];
    });
  const counts = x
    .ticks(Math.max(2, (right - left) / 90))
    .filter((tick) => Number.isInteger(tick) && x(tick) < right - 6);
  return [
    ...gutters,
    ...scales,
    ...segments,
    ...counts.map((tick) => svg("text", { x: x(tick), y: height - 7, "text-anchor": "middle" }, whole(Math.abs(tick)))),
  ];
}

/**
 * The best so far, and its noise, from each change of either to the next.
 * @param {Plan} plan
 * @param {Step[]} steps
 * @returns {Stroke[]}
 */
function runningBest({ x, y, within }, steps) {
  return stretches(steps, ({ standing }) => `${standing.best?.id} ${standing.noise}`).flatMap((part) => {
    const [first, next] = [part[0], steps[part[0].index + part.length]];
    const { best, noise } = first.standing;
    if (!best || best.value === null) return [];
    const continues = next?.segment === first.segment;
    const [from, to] = [round(x(first.index)), round(x(first.index + part.length - (continues ? 0 : 0.5)))];
    const drop = continues ? `V${round(y(next, next.standing.best?.value ?? best.value))}` : "";
    const [low, high] = [-1, 1].map((side) => round(within(first, (best.value ?? 0) + side * NOISE_SDS * noise)));
    const band = noise ? [{ classes: "band", d: `M${from} ${low}H${to}V${high}H${from}z` }] : [];
    return [...band, { classes: "best", d: `M${from} ${round(y(first, best.value))}H${to}${drop}` }];
  });
}

/** @param {Step[]} steps */
function lineKeys(steps) {
  const band = svg("svg", { class: "line-key" }, svg("rect", { class: "band", width: 20, height: 10 }));
  const noise = steps.some((step) => step.standing.noise) ? [{ key: band, label: `noise (± ${NOISE_SDS} sd)` }] : [];
  return [{ key: lineKey("best"), label: "best so far" }, ...noise];
}

/**
 * All that a reader needs who has the chart without the page.
 * @param {Model} model
 */
function legend({ steps, colours }) {
  const kinds = [...new Set(steps.map((step) => step.kind))];
  return [
    ...lineKeys(steps),
    ...kinds.map((kind) => ({ key: glyph({ kind, golden: kind === "keep" }), label: KIND_NAMES[kind] })),
    ...[...colours]
      .slice(0, MOST_IN_LEGEND)
      .map(([name, colour]) => ({ key: glyph({ kind: "keep", colour }), label: clip(name, 24) })),
  ];
}

/** @param {Store} store */
export function mountChart(store) {
  const container = byId("chart");
  const [axes, line, marks, keeps, overlay] = [svg("g"), svg("g"), new Layer(), new Layer(), svg("g")];
  const curtain = svg("rect", { height: "100%" });
  const shownPart = svg("g", { "clip-path": "url(#shown)" }, line);
  const picture = svg(
    "svg",
    { role: "img", "aria-label": "Each result, and the best so far" },
    svg("clipPath", { id: "shown" }, curtain),
    axes,
    marks.element,
    shownPart,
    keeps.element,
    overlay,
  );
  container.append(picture);
  /** @type {Place[]} */
  let places = [];

  const reveal = () => {
    const { shown, model } = store.state;
    const isAtEnd = shown === model.steps.length;
    const edge = places[shown - 1]?.x ?? 0;
    for (const layer of [marks, keeps]) layer.show(shown);
    set(curtain, { width: isAtEnd ? container.clientWidth : edge + 1.5 });
    const playhead =
      !isAtEnd &&
      shown > 0 &&
      svg("line", {
        class: "playhead",
        x1: edge,
        x2: edge,
        y1: MARGIN.top,
        y2: container.clientHeight - MARGIN.bottom,
      });
    fill(overlay, playhead, rings(store.state, places));
  };
  const draw = () => {
    const [{ steps }, isBright] = [store.state.model, highlighter(store.state)];
    byId("progress").hidden = !steps.length && !store.state.model.data.live;
    for (const id of ["save-svg", "save-png"]) set(byId(id), { disabled: !steps.length });
    if (!steps.length) return;
    const layout = plan(store.state.model, container.clientWidth, container.clientHeight);
    const size = Math.max(1.3, Math.min(3.4, 1.4 * Math.sqrt(container.clientWidth / steps.length)));
    const radius = (/** @type {Step} */ step) =>
      step.kind === "keep" || step.kind === "gaming" ? size * 1.25 + 0.5 : size;
    places = steps.map((step) => ({ x: layout.x(step.index), y: layout.y(step, measured(step)), r: radius(step) }));
    picture.style.setProperty("--weight", String(size / 5));
    const strokes = (/** @type {boolean} */ kept) =>
      steps.map((step) => ((step.kind === "keep") === kept ? [markOf(step, places[step.index], isBright(step))] : []));
    fill(axes, frame(layout, steps, container.clientHeight));
    fill(line, merged(runningBest(layout, steps)));
    marks.load(strokes(false));
    keeps.load(strokes(true));
    const keys = lineKeys(steps).map(({ key, label }) => html("span", {}, key, label));
    fill(byId("chart-key"), html("span", {}, "Experiments in order"), keys);
    reveal();
  };

  store.watch(["model", "filter", "goldenOnly"], draw);
  store.onChange(["shown", "selected", "hovered"], reveal);
  onResize(container, draw);
  followPointer(container, store, () => places);
  byId("save-svg").addEventListener("click", () => saveSvg(picture, "maze-progress", legend(store.state.model)));
  byId("save-png").addEventListener("click", () => savePng(picture, "maze-progress", legend(store.state.model)));
}
