// The search as a graph, with zoom and pan.

/** @import {Model, Step} from "./model.js" */
/** @import {Place} from "./layout.js" */
/** @import {Stroke} from "./marks.js" */
/** @import {Store} from "./state.js" */
import * as d3 from "d3";
import { byId, fill, html, onResize, prefersStillness, svg } from "./dom.js";
import { placeLabels } from "./labels.js";
import { layOut } from "./layout.js";
import { Layer, markOf, round } from "./marks.js";
import { followPointer, rings } from "./pointing.js";
import { highlighter } from "./state.js";

const LARGEST_FIT = 1.7;
/** Past this many experiments, a line from every dead end to its parent would hide the marks. */
const MOST_WITH_SPOKES = 1200;
const NARROW = 600;

/** @param {Place} place */
const at = ({ x, y }) => `${round(x)} ${round(y)}`;

/**
 * The lines that lead to each experiment.
 * @param {Model} model
 * @param {Place[]} places
 * @param {(step: Step) => boolean} isBright
 * @returns {Stroke[][]}
 */
function linksOf({ steps, byId, data, corridors }, places, isBright) {
  const origins = d3.group(data.graph.origins, (origin) => origin.target);
  return steps.map((step) => {
    const to = places[step.index];
    const strokes = (origins.get(step.id) ?? []).map(({ source, kind }) => {
      const from = places[byId.get(source)?.index ?? step.index];
      if (kind === "line") return { classes: "link line", d: `M${at(from)}L${at(to)}` };
      const bend = { x: (from.x + to.x) / 2 + (to.y - from.y) / 4, y: (from.y + to.y) / 2 - (to.x - from.x) / 4, r: 0 };
      return { classes: `link ${kind}`, d: `M${at(from)}Q${at(bend)} ${at(to)}` };
    });
    const before = steps[step.index - 1];
    const earlierBest = before && before.segment !== step.segment && before.standing.best;
    if (earlierBest) strokes.push({ classes: "link segment", d: `M${at(places[earlierBest.index])}L${at(to)}` });
    const path = step.golden ? "golden" : step.kind === "keep" ? "kept" : corridors.has(step.id) ? "line" : "";
    if (step.from && (path || steps.length <= MOST_WITH_SPOKES)) {
      const look = step.kind === "keep" || isBright(step) ? path : "dimmed";
      strokes.push({ classes: `link ${look}`, d: `M${at(places[step.from.index])}L${at(to)}` });
    }
    return strokes;
  });
}

/**
 * @param {Place[]} places
 * @param {number} width
 * @param {number} height
 */
function fitting(places, width, height) {
  const [left = 0, right = 0] = [d3.min(places, ({ x, r }) => x - r), d3.max(places, ({ x, r }) => x + r)];
  const [top = 0, bottom = 0] = [d3.min(places, ({ y, r }) => y - r), d3.max(places, ({ y, r }) => y + r)];
  // The margins are where labels go.
  const scale = Math.min(
    LARGEST_FIT,
    (width - (width < NARROW ? 30 : 130)) / (right - left),
    (height - 88) / (bottom - top),
  );
  return d3.zoomIdentity
    .translate(width / 2, height / 2)
    .scale(scale)
    .translate(-(left + right) / 2, -(top + bottom) / 2);
}

/** @param {Model} model */
function emptyNote({ steps, golden, data }) {
  if (!steps.length) {
    const hint = data.live
      ? "This page follows the run once it starts."
      : ["Start a search with ", html("code", {}, "maze run"), "."];
    return html("div", { class: "empty alone" }, html("h2", {}, "No experiments yet"), html("p", {}, hint));
  }
  if (!golden.length)
    return html(
      "p",
      { class: "empty" },
      "Nothing was kept, so there is no path. Select an attempt to see how it ended.",
    );
  return (
    steps.length === 1 && html("p", { class: "empty" }, "The baseline is measured. Each attempt will branch from here.")
  );
}

/** @param {Store} store */
export function mountMaze(store) {
  const container = byId("maze");
  const [links, marks, labelGroup, ringGroup] = [new Layer(), new Layer(), svg("g"), svg("g")];
  const world = svg("g", {}, links.element, marks.element);
  const picture = svg("svg", { "aria-hidden": "true" }, world, labelGroup, ringGroup);
  container.append(picture);
  const view = {
    places: /** @type {Place[]} */ ([]),
    onScreen: /** @type {Place[]} */ ([]),
    labels: /** @type {ReturnType<typeof placeLabels>} */ ([]),
    moved: false,
    narrow: false,
  };

  const reveal = () => {
    for (const layer of [links, marks]) layer.show(store.state.shown);
    for (const { step, element } of view.labels) element.style.display = step.index < store.state.shown ? "" : "none";
    fill(ringGroup, rings(store.state, view.onScreen));
  };
  const zoom = d3
    .zoom()
    // A plain wheel or one finger scrolls the page, until the reader has zoomed in.
    .filter((event) =>
      event.type === "wheel"
        ? event.ctrlKey || event.metaKey || view.moved
        : !event.button && (event.touches?.length !== 1 || view.moved),
    )
    .on("zoom", ({ transform, sourceEvent }) => {
      view.moved ||= Boolean(sourceEvent);
      world.setAttribute("transform", transform);
      // The golden path stays visible however far out the view is.
      world.style.setProperty("--weight", String(Math.max(1, 0.55 / transform.k)));
      view.onScreen = view.places.map(({ x, y, r }) => ({
        x: transform.applyX(x),
        y: transform.applyY(y),
        r: r * transform.k,
      }));
      view.labels = placeLabels(store.state.model, view.onScreen, container.clientWidth, container.clientHeight);
      fill(
        labelGroup,
        view.labels.map((label) => label.element),
      );
      reveal();
    });
  const surface = d3.select(/** @type {Element} */ (picture)).call(zoom);
  const smoothly = () =>
    prefersStillness() || view.places.length > MOST_WITH_SPOKES ? surface : surface.transition().duration(220);
  const fit = (animate = false) => {
    const whole = fitting(view.places, container.clientWidth, container.clientHeight);
    view.moved = false;
    zoom.scaleExtent([whole.k / 2, 6]).transform(animate ? smoothly() : surface, whole);
  };
  const zoomBy = (/** @type {number} */ factor) => {
    view.moved = true;
    zoom.scaleBy(smoothly(), factor);
  };
  const paint = () => {
    const [{ model }, isBright] = [store.state, highlighter(store.state)];
    links.load(linksOf(model, view.places, isBright));
    marks.load(model.steps.map((step) => [markOf(step, view.places[step.index], isBright(step))]));
  };
  const arrange = () => {
    // The layout shifts as a run grows. Whatever is in the middle of the reader's view stays where it is.
    const [middleX, middleY] = [container.clientWidth / 2, container.clientHeight / 2];
    const anchor = d3.minIndex(view.onScreen, ({ x, y }) => Math.hypot(x - middleX, y - middleY));
    const before = view.places[anchor];
    view.narrow = container.clientWidth < NARROW;
    view.places = layOut(store.state.model.steps, view.narrow ? 1.25 : 2.9);
    const after = view.places[anchor] ?? before;
    container.querySelector(".empty")?.remove();
    container.append(emptyNote(store.state.model) || "");
    paint();
    if (view.moved && before)
      zoom.transform(surface, d3.zoomTransform(picture).translate(before.x - after.x, before.y - after.y));
    else fit();
  };

  store.watch(["model"], arrange);
  store.onChange(["filter", "goldenOnly"], paint);
  store.watch(["shown", "filter", "goldenOnly", "selected", "hovered"], reveal);
  store.onChange(["selected"], ({ model, selected }) => {
    const index = model.byId.get(selected ?? NaN)?.index ?? -1;
    const { x, y } = view.onScreen[index] ?? { x: 0, y: 0 };
    const isOutside = x < 0 || y < 0 || x > container.clientWidth || y > container.clientHeight;
    if (isOutside) zoom.translateTo(smoothly(), view.places[index].x, view.places[index].y);
  });
  onResize(container, () => (view.narrow === container.clientWidth < NARROW && !view.moved ? fit() : arrange()));
  followPointer(container, store, () => view.onScreen);
  byId("zoom-in").addEventListener("click", () => zoomBy(1.6));
  byId("zoom-out").addEventListener("click", () => zoomBy(1 / 1.6));
  byId("zoom-fit").addEventListener("click", () => fit(true));
}
