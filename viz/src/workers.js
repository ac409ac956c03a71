// Who is working on what: now on a live page, and from recorded times in a replay.

/** @import {Model} from "./model.js" */
/** @import {Store} from "./state.js" */
/** @import {Worker} from "./types.js" */
import { byId, html, refresh } from "./dom.js";
import { duration } from "./format.js";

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

/** @param {Worker} worker */
const phaseOf = ({ phase, seconds_in_phase }) =>
  seconds_in_phase === undefined ? phase : `${phase} ${duration(Math.floor(seconds_in_phase))}`;

/** @param {Store} store */
export function mountWorkers(store) {
  let [roster, drawn] = [rosterOf(store.state.model), ""];
  /** A worker that has no result yet keeps its card while the server is silent. */
  const seen = new Set(roster.keys());
  store.onChange(["model"], ({ model }) => {
    [roster, drawn] = [rosterOf(model), ""];
    seen.clear();
  });
  store.watch(["model", "playhead", "activity"], ({ model, playhead, activity }) => {
    const workers = activity?.workers;
    const isAtEnd = playhead === model.steps.length;
    const working = isAtEnd ? workers : workingAt(model, playhead);
    for (const slot of [...roster.keys(), ...(workers ?? []).map((busy) => busy.worker)]) seen.add(slot);
    const slots = [...seen].sort((a, b) => a - b);
    const content = JSON.stringify([slots, working, isAtEnd && model.steps.length]);
    if (content === drawn) return;
    drawn = content;
    const record = (/** @type {number} */ slot) => {
      const own = model.steps.filter((step) => step.detail?.worker === slot);
      return `${own.length} tried, ${own.filter((step) => step.kind === "keep").length} kept`;
    };
    const card = (/** @type {number} */ slot) => {
      // In a stream, a worker starts on its next change while its last is still being measured.
      const [busy, ...earlier] = (working ?? []).filter((other) => other.worker === slot).sort((a, b) => b.id - a.id);
      const name = html(
        "span",
        { class: "clipped" },
        html("b", {}, `Worker ${slot} `),
        html("span", { class: "muted" }, roster.get(slot)),
      );
      const task = (/** @type {Worker} */ { description, category }) =>
        `${category}${description && `: ${description}`}`;
      const lines = [
        busy ? `#${busy.id} ${task(busy)}` : isAtEnd ? record(slot) : "\u00a0",
        ...(busy?.action ? [busy.action] : []),
        ...earlier.map((other) => `#${other.id} ${phaseOf(other)} · ${task(other)}`),
      ];
      const style = busy && `--c:${model.colours.get(busy.category) ?? "var(--muted)"}`;
      const phase = html(
        "span",
        { class: busy ? "phase" : "muted" },
        busy ? phaseOf(busy) : working ? "idle" : "unknown",
      );
      return html(
        "div",
        { class: "worker", role: "listitem", style },
        html("div", {}, name, phase),
        lines.map((line) => html("div", { class: "clipped muted", title: line }, line)),
      );
    };
    refresh(byId("workers"), slots.map(card));
  });
}
