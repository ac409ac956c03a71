// Who is working on what: now on a live page, and from recorded times in a replay.

/** @import {Model} from "./model.js" */
/** @import {Store} from "./state.js" */
/** @import {Worker} from "./types.js" */
import { byId, fill, html } from "./dom.js";

/** How far past the playhead an experiment that is under way can have its verdict. */
const LOOK_AHEAD = 1000;

/**
 * @param {Model} model
 * @param {number} playhead
 * @returns {Worker[]}
 */
function workingAt({ steps }, playhead) {
  const shown = Math.floor(playhead);
  const next = steps[shown]?.detail;
  if (!next) return [];
  const since = Math.max(steps[shown - 1]?.detail?.finished_at ?? 0, next.started_at);
  const now = since + (next.finished_at - since) * (playhead - shown);
  return steps.slice(shown, shown + LOOK_AHEAD).flatMap(({ id, category, description, detail }) => {
    if (!detail || detail.worker === null || detail.started_at > now) return [];
    const phase = detail.phases.findLast(([, at]) => at <= now)?.[0] ?? "proposing";
    return [{ worker: detail.worker, id, category, phase, description: phase === "proposing" ? "" : description }];
  });
}

/**
 * @param {Model} model
 * @returns {Map<number, string>} The kind of worker in each slot.
 */
const rosterOf = ({ steps }) =>
  new Map(steps.flatMap(({ detail }) => (detail && detail.worker !== null ? [[detail.worker, detail.proposer]] : [])));

/** @param {Store} store */
export function mountWorkers(store) {
  let [roster, drawn] = [rosterOf(store.state.model), ""];
  store.onChange(["model"], ({ model }) => void (roster = rosterOf(model)));
  store.watch(["model", "playhead", "workers"], ({ model, playhead, workers }) => {
    const isAtEnd = playhead === model.steps.length;
    const working = isAtEnd ? workers : workingAt(model, playhead);
    const slots = [...new Set([...roster.keys(), ...working.map((busy) => busy.worker)])].sort((a, b) => a - b);
    const content = JSON.stringify([slots, working, isAtEnd && model.steps.length]);
    if (content === drawn) return;
    drawn = content;
    const record = (/** @type {number} */ slot) => {
      const own = model.steps.filter((step) => step.detail?.worker === slot);
      return `${own.length} tried, ${own.filter((step) => step.kind === "keep").length} kept`;
    };
    const card = (/** @type {number} */ slot) => {
      const busy = working.findLast((other) => other.worker === slot);
      const name = html(
        "span",
        { class: "clipped" },
        html("b", {}, `Worker ${slot} `),
        html("span", { class: "muted" }, roster.get(slot)),
      );
      const task = busy
        ? `#${busy.id} ${busy.category}${busy.description && `: ${busy.description}`}`
        : isAtEnd
          ? record(slot)
          : "\u00a0";
      const style = busy && `--c:${model.colours.get(busy.category) ?? "var(--muted)"}`;
      const phase = html("span", { class: busy ? "phase" : "muted" }, busy?.phase ?? "idle");
      return html(
        "div",
        { class: "worker", role: "listitem", style },
        html("div", {}, name, phase),
        html("div", { class: "clipped muted", title: task }, task),
      );
    };
    fill(byId("workers"), slots.map(card));
  });
}
