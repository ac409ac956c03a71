// The golden path as a list: what each step changed and gained.

/** @import {Step} from "./model.js" */
/** @import {Store} from "./state.js" */
import { byId, html, refresh } from "./dom.js";
import { count } from "./format.js";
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
    { class: (step.share ?? 0) > 0 && !step.gone && "good" },
    isBaseline(step) ? start : (step.gone ?? step.comparison?.change),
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
      html("span", { class: step.gone ? "what gone" : "what" }, step.description || "no description"),
      html("small", { class: "clipped" }, `#${step.id} · ${step.category}`),
    ),
    html("span", { class: "result" }, step.printed, gain),
  );
  return html("li", { "data-key": step.id }, link);
}

/** @param {Store} store */
export function mountStory(store) {
  const panel = byId("story");
  /** @type {Step[]} */
  let listed = [];
  /** @type {number | undefined} */
  let followed;
  store.watch(["model"], ({ model: { golden, data } }) => {
    listed = golden.slice(-MOST_STEPS);
    const { result, totals } = data.summary;
    const start = totals.length > 1 ? `the baseline of segment ${result?.first_segment}` : "the baseline";
    const rest = golden.length > MOST_STEPS ? ` These are the last ${MOST_STEPS}.` : "";
    const summary = result?.steps
      ? `${count(result.steps, "step")} from ${start} to the best.${rest}`
      : listed.length > 1
        ? `No gain since ${start}.`
        : "Each change that is kept will be listed here.";
    const entries = listed.map((step) => entry(step, store));
    refresh(panel, html("h2", {}, "The golden path"), html("p", { class: "muted" }, summary), html("ol", {}, entries));
  });
  store.watch(["model", "shown"], ({ model, shown }) => {
    const current = shown < model.steps.length ? listed.findLast((step) => step.index < shown) : undefined;
    panel.querySelectorAll("li").forEach((element, index) => {
      const look = listed[index] === current ? "current" : listed[index].index >= shown ? "ahead" : "";
      if (element.className !== look) element.className = look;
      if (look === "current" && current?.id !== followed) panel.scrollTop = element.offsetTop - panel.clientHeight / 2;
    });
    followed = current?.id;
  });
}
