// Follows a served run, and says truly how it stands and whether the server answers.

/** @import {Store} from "./state.js" */
/** @import {Activity, Data, RunState} from "./types.js" */
import { byId, refresh, set } from "./dom.js";
import { duration, moment } from "./format.js";
import { buildModel } from "./model.js";

const POLL_MS = 1000;
/** Redrawing a large run takes time, and gets at most one part in this many. */
const REST_FACTOR = 4;
const LONGEST_REST_MS = 10_000;
/** An answer that is this late is reported, and one that is `GIVE_UP` times as late is asked for again. */
const PATIENCE_MS = { "pulse.json": 2500, "data.json": 10_000 };
const GIVE_UP = 8;

/** @typedef {Activity & {version: string}} Pulse */
/** @typedef {{badge: string, tone?: "good" | "bad", detail?: string}} Status */

/** The server answered, but could not read the results. */
class Unreadable extends Error {}

/**
 * @param {keyof typeof PATIENCE_MS} name
 * @param {() => void} onLate
 */
async function load(name, onLate) {
  const timer = setTimeout(onLate, PATIENCE_MS[name]);
  try {
    const response = await fetch(name, { signal: AbortSignal.timeout(GIVE_UP * PATIENCE_MS[name]) });
    if (!response.ok) throw new Unreadable(await response.text());
    return await response.json();
  } finally {
    clearTimeout(timer);
  }
}

/**
 * @param {RunState} state
 * @param {string} time
 * @returns {Status}
 */
function ending({ failed, by_user }, time) {
  if (failed) return { badge: `Failed ${time}`, tone: "bad" };
  return { badge: `${by_user ? "Stopped" : "Finished"} ${time}` };
}

/**
 * @param {Data} data
 * @param {Pulse} pulse
 * @returns {Status}
 */
function statusOf({ summary: { state } }, { workers, waiting, now }) {
  const time = state.at ? moment(state.at) : "";
  if (waiting) {
    const left = duration(Math.max(0, waiting.gives_up_at - now) / 1000);
    const limit = `The run gives up in ${left}, at ${moment(waiting.gives_up_at)}, or sooner if its time is up.`;
    const detail = `The champion itself cannot be measured, so no worker starts. ${limit}\n${waiting.why}`;
    return { badge: `Waiting since ${moment(waiting.since)}`, tone: "bad", detail };
  }
  if (workers.length && workers.every((worker) => worker.phase === "paused"))
    return { badge: "Waiting", tone: "bad", detail: "Every worker has met a rate or usage limit, and will try again." };
  /** @type {Record<typeof state.is, Status>} */
  const statuses = {
    not_begun: { badge: "Not begun" },
    running: { badge: "Running", tone: "good" },
    finished: ending(state, time),
    died: { badge: `Died after ${time}`, tone: "bad" },
    idle: { badge: time ? `Idle since ${time}` : "Watching the log" },
  };
  return statuses[state.is];
}

/**
 * @param {Status} status
 * @param {Data} data
 */
function show({ badge, tone, detail }, { settings_error }) {
  set(refresh(byId("live"), badge), { hidden: false, class: `badge ${tone ?? ""}` });
  const typo =
    settings_error !== null && `maze.toml cannot be read, so the results are shown without it. ${settings_error}`;
  const notice = [detail, typo].filter(Boolean).join("\n");
  refresh(byId("notice"), notice).hidden = !notice;
}

/** @param {Store} store */
export async function followRun(store) {
  let [known, heardAt] = ["", Date.now()];
  const doubt = (/** @type {string} */ badge, /** @type {string} */ why) => {
    store.update({ activity: null });
    show(
      { badge, tone: "bad", detail: `${why}\nThe page is as of ${moment(heardAt)}, and keeps trying.` },
      store.state.model.data,
    );
  };
  const onLate = () => doubt("Not answering", "`maze viz --serve` does not answer. It may be paused or busy.");
  for (;;) {
    let redrawMs = 0;
    try {
      /** @type {Pulse} */
      const pulse = await load("pulse.json", onLate);
      if (pulse.version !== known) {
        const [data, started] = [await load("data.json", onLate), performance.now()];
        const [model, { playhead, model: old }] = [buildModel(data), store.state];
        const end = model.steps.length;
        store.update({ model, playhead: playhead === old.steps.length ? end : Math.min(playhead, end) });
        [known, redrawMs] = [pulse.version, performance.now() - started];
      }
      heardAt = Date.now();
      store.update({ activity: pulse });
      show(statusOf(store.state.model.data, pulse), store.state.model.data);
    } catch (error) {
      if (error instanceof Unreadable) doubt("Cannot read the results", error.message);
      else if (error instanceof DOMException && error.name === "TimeoutError") onLate();
      else doubt("Disconnected", "`maze viz --serve` has stopped, which says nothing about the run.");
    }
    const rest = Math.min(LONGEST_REST_MS, Math.max(POLL_MS, REST_FACTOR * redrawMs));
    await new Promise((resume) => setTimeout(resume, rest));
  }
}
