// Hovering over and selecting experiments, the same in every figure.

/** @import {Step} from "./model.js" */
/** @import {Place} from "./layout.js" */
/** @import {State, Store} from "./state.js" */
import * as d3 from "d3";
import { html, svg } from "./dom.js";
import { clip } from "./format.js";
import { glyph } from "./marks.js";
import { highlighter } from "./state.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

/** How near the pointer must be, in pixels. A finger gets twice as much. */
const REACH = 9;

/**
 * @param {HTMLElement} container
 * @param {Store} store
 * @param {() => Place[]} places Where each experiment is on the screen now.
 */
export function followPointer(container, store, places) {
  const nearest = (/** @type {PointerEvent} */ event) => {
    if (event.target instanceof HTMLButtonElement) return undefined;
    const [[x, y], all, isBright] = [d3.pointer(event, container), places(), highlighter(store.state)];
    const distance = (/** @type {Step} */ { index }) => Math.hypot(all[index].x - x, all[index].y - y) - all[index].r;
    const reach = event.pointerType === "touch" ? 2 * REACH : REACH;
    const near = store.state.model.steps.slice(0, store.state.shown).filter((step) => distance(step) < reach);
    return d3.least(near.filter(isBright), distance);
  };
  const hover = (/** @type {Step | undefined} */ step) => {
    container.classList.toggle("pointing", Boolean(step));
    store.update({ hovered: step?.id ?? null });
    if (!step) hideTooltip();
  };
  container.addEventListener("pointermove", (event) => {
    const step = event.pointerType === "touch" || event.buttons ? undefined : nearest(event);
    hover(step);
    if (step) showTooltip(event, summary(step));
  });
  container.addEventListener("pointerleave", () => hover(undefined));
  container.addEventListener("click", (event) => {
    if (event.target instanceof HTMLButtonElement) return;
    store.update({ selected: nearest(/** @type {PointerEvent} */ (event))?.id ?? null });
  });
}

/** @param {Step} step */
function summary(step) {
  const result = [step.category, step.value !== null && step.printed, step.comparison?.change];
  return [
    html("b", {}, glyph(step), `#${step.id} ${step.outcome}`),
    html("div", {}, clip(step.description, 200)),
    html("div", { class: "muted" }, result.filter(Boolean).join(" · ")),
  ];
}

/**
 * Circles around the selected and the hovered experiment, and around the current step of a golden walk.
 * @param {State} state
 * @param {Place[]} places
 */
export function rings({ model, shown, selected, hovered, goldenOnly }, places) {
  const current = goldenOnly ? model.golden.findLast((step) => step.index < shown)?.id : undefined;
  return Object.entries({ selected: selected ?? current, hovered }).map(([role, id]) => {
    const step = model.byId.get(id ?? NaN);
    const place = step && step.index < shown && places[step.index];
    return place && svg("circle", { class: `ring ${role}`, cx: place.x, cy: place.y, r: place.r + 4 });
  });
}
