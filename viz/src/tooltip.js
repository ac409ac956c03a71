// The one tooltip, kept inside the window.

/** @import {Child} from "./dom.js" */
import { byId, fill } from "./dom.js";

const OFFSET = 14;

/**
 * @param {MouseEvent} event
 * @param {Child[]} content
 */
export function showTooltip({ clientX, clientY }, content) {
  const tooltip = fill(byId("tooltip"), content);
  tooltip.hidden = false;
  tooltip.style.left = "0";
  const { width, height } = tooltip.getBoundingClientRect();
  const beside = (/** @type {number} */ at, /** @type {number} */ size, /** @type {number} */ limit) =>
    `${Math.max(4, at + OFFSET + size < limit ? at + OFFSET : at - OFFSET - size)}px`;
  Object.assign(tooltip.style, { left: beside(clientX, width, innerWidth), top: beside(clientY, height, innerHeight) });
}

export function hideTooltip() {
  byId("tooltip").hidden = true;
}
