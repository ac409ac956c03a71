// Moves the playhead: play, pause, scrub, step, and the walk along the golden path.

/** @import {Model, Step} from "./model.js" */
/** @import {State, Store} from "./state.js" */
import { byId, fill, html, refresh, set } from "./dom.js";
import { clip, whole } from "./format.js";
import { attemptsOf, isBaseline, standingAt, stretchOf } from "./model.js";

/** A whole replay takes about this long, but a short run is not slowed to fill it. */
const REPLAY_SECONDS = 25;
const SLOWEST_PER_SECOND = 2.5;
const GOLDEN_STEP_SECONDS = 2;

/**
 * The playhead one step on or back.
 * @param {State} state
 * @param {1 | -1} way
 */
function stepped({ model, shown, goldenOnly }, way) {
  if (!goldenOnly) return Math.max(0, Math.min(model.steps.length, shown + way));
  const stops = model.golden.map((step) => step.index + 1);
  return way > 0
    ? (stops.find((stop) => stop > shown) ?? model.steps.length)
    : (stops.findLast((stop) => stop < shown) ?? stops[0] ?? 0);
}

/**
 * What one step of the golden path changed and gained.
 * @param {Step} step
 * @param {Model} model
 */
function narration(step, model) {
  const [{ comparison, standing }, what] = [step, clip(step.description, 200)];
  if (isBaseline(step)) return [html("b", {}, `Baseline: ${step.metric} ${step.printed}`), html("div", {}, what)];
  const place = step.isGain
    ? `Step ${standing.total?.steps} of ${stretchOf(model, step)?.steps}`
    : "Kept without a gain";
  const margin = step.gain?.margin ? `, a gain of ${comparison?.gain}` : "";
  const result = comparison ? `: ${comparison.before} → ${comparison.after} (${comparison.change}${margin})` : "";
  const all = standing.total?.words;
  const inAll = all ? ` In all, ${all.before} → ${all.after} (${all.change}).` : "";
  const facts = [`#${step.id}`, step.gone && `now ${step.gone}`, step.category].filter(Boolean).join(", ");
  return [html("b", {}, `${place}: ${what}`), html("div", {}, `${facts}${result}.${inAll}`)];
}

/**
 * @param {Store} store
 * @param {() => number} speed
 */
function animate(store, speed) {
  let [frame, waited] = [0, 0];
  const tick = (/** @type {number} */ last) => {
    frame = requestAnimationFrame((now) => {
      const { model, playhead, goldenOnly } = store.state;
      const [seconds, end] = [(Math.min(250, Math.max(0, now - last)) / 1000) * speed(), model.steps.length];
      let next = playhead + seconds * Math.max(SLOWEST_PER_SECOND, end / REPLAY_SECONDS);
      if (goldenOnly) {
        waited += seconds;
        next = waited < GOLDEN_STEP_SECONDS ? playhead : stepped(store.state, 1);
        waited %= GOLDEN_STEP_SECONDS;
      }
      store.update({ playhead: Math.min(end, next), playing: next < end });
      if (next < end) tick(now);
    });
  };
  store.onChange(["playing"], ({ playing }) => {
    cancelAnimationFrame(frame);
    waited = 0;
    if (playing) tick(performance.now());
  });
}

/** @param {Store} store */
export function mountReplay(store) {
  const [scrub, speed] = [
    /** @type {HTMLInputElement} */ (byId("scrub")),
    /** @type {HTMLSelectElement} */ (byId("speed")),
  ];
  const { state } = store;
  const beginning = (/** @type {boolean} */ goldenOnly) => (goldenOnly ? (state.model.golden[0]?.index ?? -1) + 1 : 0);
  const on = (/** @type {string} */ id, /** @type {() => void} */ act) => byId(id).addEventListener("click", act);

  on("play", () => {
    const restarts = !state.playing && state.shown === state.model.steps.length;
    store.update({ playing: !state.playing, playhead: restarts ? beginning(state.goldenOnly) : state.playhead });
  });
  on("back", () => store.update({ playing: false, playhead: stepped(state, -1) }));
  on("forward", () => store.update({ playing: false, playhead: stepped(state, 1) }));
  on("golden-only", () => {
    const begins = !state.goldenOnly && state.shown === state.model.steps.length;
    store.update({ goldenOnly: !state.goldenOnly, playhead: begins ? beginning(true) : state.playhead });
  });
  scrub.addEventListener("input", () => store.update({ playing: false, playhead: scrub.valueAsNumber }));
  animate(store, () => Number(speed.value));

  store.watch(["playing"], ({ playing }) => fill(byId("play"), playing ? "Pause" : "Play"));
  store.watch(["model", "shown", "goldenOnly"], ({ model, shown, goldenOnly }) => {
    const [done, total] = [shown, model.steps.length].map((rows) => whole(attemptsOf(standingAt(model, rows))));
    Object.assign(scrub, { max: model.steps.length, value: shown });
    fill(byId("position"), `${done} of ${total}`).style.minWidth = `${2 * total.length + 4}ch`;
    set(byId("golden-only"), { "aria-pressed": String(goldenOnly), disabled: !model.golden.length });
    const current = model.golden.findLast((step) => step.index < shown);
    refresh(byId("caption"), goldenOnly && current && narration(current, model)).hidden = !goldenOnly;
  });
}
