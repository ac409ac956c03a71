// The golden path as a list: what each step changed and gained.

/** @import {Step} from "./model.js" */
/** @import {Store} from "./state.js" */
import { byId, fill, html } from "./dom.js";
import { change, count, number } from "./format.js";
import { glyph } from "./marks.js";
import { isBaseline } from "./model.js";

/** The list holds the latest steps. The table has them all. */
const MOST_STEPS = 400;

/**
 * @param {Step} step
 * @param {Store} store
 */
function entry(step, store) {
  const start = step.segment ? `segment ${step.segment}` : "start";
  const gain = html(
    "small",
    { class: (step.share ?? 0) > 0 && "good" },
    isBaseline(step) ? start : step.share !== null && change(step.share),
  );
  const link = html(
    "a",
    {
      href: `#${step.id}`,
      onpointerenter: () => store.update({ hovered: step.id }),
      onpointerleave: () => store.update({ hovered: null }),
    },
    glyph(step),
    html(
      "span",
      {},
      html("span", { class: "what" }, step.description || "no description"),
      html("small", { class: "clipped" }, `#${step.id} · ${step.category}`),
    ),
    html("span", { class: "result" }, number(step.value), gain),
  );
  return html("li", {}, link);
}

/** @param {Store} store */
export function mountStory(store) {
  const panel = byId("story");
  /** @type {{step: Step, element: HTMLElement}[]} */
  let entries = [];
  store.watch(["model"], ({ model: { golden } }) => {
    entries = golden.slice(-MOST_STEPS).map((step) => ({ step, element: entry(step, store) }));
    const steps = golden.filter((step) => !isBaseline(step)).length;
    const rest = golden.length > MOST_STEPS ? ` These are the last ${MOST_STEPS}.` : "";
    const summary = steps
      ? `${count(steps, "kept change")} from the baseline to the best.${rest}`
      : "Each change that is kept will be listed here.";
    fill(
      panel,
      html("h2", {}, "The golden path"),
      html("p", { class: "muted" }, summary),
      html(
        "ol",
        {},
        entries.map(({ element }) => element),
      ),
    );
  });
  store.watch(["model", "shown"], ({ model, shown }) => {
    const current = shown < model.steps.length ? entries.findLast(({ step }) => step.index < shown) : undefined;
    const moved = current && current.element.className !== "current";
    for (const item of entries) {
      const look = item === current ? "current" : item.step.index >= shown ? "ahead" : "";
      if (item.element.className !== look) item.element.className = look;
    }
    if (moved) panel.scrollTop = current.element.offsetTop - panel.clientHeight / 2;
  });
}
