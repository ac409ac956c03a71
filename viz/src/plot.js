// The parts of a static figure.

/** @import {Attributes, Child} from "./dom.js" */
/** @import {Run} from "./study.js" */
import { svg } from "./dom.js";
import { clip } from "./format.js";
import { textWidth } from "./labels.js";
import { valueAxis } from "./scale.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

/** The room for a run's name above its row. */
export const ROW_TITLE = 20;
const PIXELS_PER_TICK = 80;

/**
 * @param {number} width
 * @param {number} height
 * @param {(Child | Child[])[]} children
 */
export const plot = (width, height, ...children) =>
  svg("svg", { width, height, viewBox: `0 0 ${width} ${height}` }, ...children);

/**
 * @param {number} x
 * @param {number} y
 * @param {string} content
 * @param {Attributes} attributes
 */
export const text = (x, y, content, attributes = {}) => svg("text", { x, y, ...attributes }, content);

/**
 * Cuts a text to a width.
 * @param {string} content
 * @param {number} width
 */
export const fitted = (content, width) =>
  clip(content, Math.max(3, Math.floor((content.length * width) / textWidth(content, 600))));

/**
 * @param {Run} run
 * @param {number} y
 * @param {number} width
 */
export const runTitle = (run, y, width) => [
  svg("circle", { cx: 5, cy: y - 4, r: 4.5, fill: run.colour }),
  text(15, y, fitted(run.name, width - 15), { class: "title" }),
];

/**
 * @param {() => Child[]} content
 * @returns {Attributes}
 */
export const withTip = (content) => ({
  onpointermove: (event) => showTooltip(event, content()),
  onpointerleave: hideTooltip,
});

/**
 * @param {number} x
 * @param {number} y
 * @param {string} colour
 * @param {() => Child[]} tip
 * @param {Attributes} attributes
 */
export const dot = (x, y, colour, tip, attributes = {}) =>
  svg("circle", {
    cx: x,
    cy: y,
    r: 3.2,
    class: "mark discard",
    style: `--c:${colour}`,
    ...withTip(tip),
    ...attributes,
  });

/**
 * A scale along the bottom. Values beyond its domain go to its ends.
 * @param {[number, number]} domain
 * @param {[number, number]} across
 * @param {[number, number]} down
 * @param {string} title
 */
export function bottomAxis(domain, across, [top, bottom], title) {
  const { scale, ticks, isLog } = valueAxis(domain, across, PIXELS_PER_TICK);
  const marks = ticks.flatMap(({ at, label }) => [
    svg("line", { class: "grid", x1: at, x2: at, y1: top, y2: bottom }),
    text(at, bottom + 14, label, { "text-anchor": "middle" }),
  ]);
  const name = text((across[0] + across[1]) / 2, bottom + 31, isLog ? `${title} (log scale)` : title, {
    "text-anchor": "middle",
  });
  return { x: scale.clamp(true), marks: [...marks, name] };
}

/**
 * A scale up the left. Values beyond its domain go to its ends.
 * @param {[number, number]} domain
 * @param {number} right
 * @param {[number, number]} down
 * @param {string} title
 */
export function leftAxis(domain, right, [top, bottom], title) {
  const { scale, ticks, isLog } = valueAxis(domain, [bottom, top]);
  const left = 12 + Math.max(10, ...ticks.map((tick) => textWidth(tick.label)));
  const marks = ticks.flatMap(({ at, label }) => [
    svg("line", { class: "grid", x1: left, x2: right, y1: at, y2: at }),
    text(left - 6, at + 4, label, { "text-anchor": "end" }),
  ]);
  return {
    y: scale.clamp(true),
    left,
    marks: [...marks, text(0, 12, isLog ? `${title} (log scale)` : title, { class: "title" })],
  };
}

/**
 * Spreads points that would hide each other evenly from -1 to 1, the same way each time.
 * @param {number} index
 */
export const scatter = (index) => 2 * ((index * 0.618034 + 0.5) % 1) - 1;
