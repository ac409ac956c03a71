// The shapes that stand for experiments, and a way to draw tens of thousands of them.

/** @import {Step} from "./model.js" */
/** @import {Kind} from "./types.js" */
import { fill, svg } from "./dom.js";

/** How many experiments share their paths. Moving the playhead rebuilds one such chunk. */
const CHUNK = 128;

/** @type {Record<Kind, string>} */
export const KIND_NAMES = {
  keep: "kept",
  discard: "discarded",
  crash: "crashed",
  gaming: "caught gaming",
  refused: "refused",
};

/** @param {number} value */
export const round = (value) => Math.round(value * 10) / 10;

/**
 * Path data for one mark.
 * @param {Kind} kind
 * @param {number} x
 * @param {number} y
 * @param {number} radius
 */
function shape(kind, x, y, radius) {
  const [at, r] = [`M${round(x)} ${round(y)}`, round(radius)];
  const [arm, tip] = [round(radius * 0.8), round(radius * 1.25)];
  if (kind === "crash") return `${at}m${-arm} ${-arm}l${2 * arm} ${2 * arm}m0 ${-2 * arm}l${-2 * arm} ${2 * arm}`;
  if (kind === "gaming") return `${at}m0 ${-tip}l${tip} ${round(tip + arm)}h${-2 * tip}z`;
  if (kind === "refused") return `${at}m0 ${-r}l${r} ${r}l${-r} ${r}l${-r} ${-r}z`;
  return `${at}m${-r} 0a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0z`;
}

/**
 * A mark that sits in a line of text.
 * @param {{kind: Kind, colour?: string, golden?: boolean}} look
 */
export function glyph({ kind, colour, golden }) {
  const d = shape(kind, 7, 7, kind === "keep" ? 5.5 : kind === "discard" ? 3.5 : 4.8);
  const mark = svg("path", { d, class: `mark ${kind}${golden ? " golden" : ""}`, style: colour && `--c:${colour}` });
  return svg("svg", { class: "glyph", viewBox: "0 0 14 14", "aria-hidden": "true" }, mark);
}

/** @param {string} classes */
export const lineKey = (classes) =>
  svg("svg", { class: "line-key", "aria-hidden": "true" }, svg("path", { d: "M2 5H18", class: classes }));

/** @typedef {{classes: string, colour?: string, d: string}} Stroke */

/**
 * @param {Step} step
 * @param {{x: number, y: number, r: number}} place
 * @param {boolean} bright
 * @returns {Stroke}
 */
export function markOf(step, { x, y, r }, bright) {
  const classes = `mark ${step.kind}${step.golden ? " golden" : ""}${bright ? "" : " dimmed"}`;
  return { classes, colour: step.colour, d: shape(step.kind, x, y, r) };
}

/**
 * One path element for each look, however many strokes have it.
 * @param {Stroke[]} strokes
 */
export function merged(strokes) {
  /** @type {Map<string, Stroke>} */
  const looks = new Map();
  for (const stroke of strokes) {
    const key = stroke.classes + stroke.colour;
    looks.set(key, { ...stroke, d: (looks.get(key)?.d ?? "") + stroke.d });
  }
  return [...looks.values()].map(({ classes, colour, d }) =>
    svg("path", { d, class: classes, style: colour && `--c:${colour}` }),
  );
}

/** A group of strokes, one list for each experiment, of which any first few can be shown cheaply. */
export class Layer {
  element = svg("g");
  /** @type {{group: SVGGElement, strokes: Stroke[][], drawn: number}[]} */
  #chunks = [];

  /** @param {Stroke[][]} strokes */
  load(strokes) {
    const chunk = (/** @type {number} */ index) => ({
      group: svg("g"),
      strokes: strokes.slice(index * CHUNK, (index + 1) * CHUNK),
      drawn: 0,
    });
    this.#chunks = Array.from({ length: Math.ceil(strokes.length / CHUNK) }, (_, index) => chunk(index));
    fill(
      this.element,
      this.#chunks.map(({ group }) => group),
    );
  }

  /** @param {number} count */
  show(count) {
    this.#chunks.forEach((chunk, index) => {
      const wanted = Math.max(0, Math.min(chunk.strokes.length, count - index * CHUNK));
      if (wanted !== chunk.drawn) fill(chunk.group, merged(chunk.strokes.slice(0, wanted).flat()));
      chunk.drawn = wanted;
    });
  }
}
