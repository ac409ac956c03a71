// Follows a served run.

/** @import {Store} from "./state.js" */
import { byId, fill, set } from "./dom.js";
import { buildModel } from "./model.js";

const POLL_MS = 1000;
/** Redrawing a large run takes time, and gets at most one part in this many. */
const REST_FACTOR = 4;

/** @param {string} name */
async function load(name) {
  const response = await fetch(name);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** @param {Store} store */
export async function followRun(store) {
  const badge = byId("live");
  let known;
  for (;;) {
    const started = performance.now();
    try {
      const { version, workers, waiting } = await load("pulse.json");
      if (version !== known) {
        const model = buildModel(await load("data.json"));
        const { playhead, model: old } = store.state;
        store.update({
          model,
          playhead: playhead === old.steps.length ? model.steps.length : Math.min(playhead, model.steps.length),
        });
        known = version;
      }
      store.update({ workers });
      if (waiting) {
        const cause = waiting.why.trim().split("\n").at(-1);
        set(fill(badge, `Waiting: ${cause}`), { hidden: false, class: "badge bad", title: waiting.why });
      } else {
        set(fill(badge, workers.length ? "Live" : "Following"), {
          hidden: false,
          class: `badge ${workers.length ? "good" : ""}`,
          title: null,
        });
      }
    } catch (error) {
      store.update({ workers: [] });
      set(fill(badge, "Disconnected"), { hidden: false, class: "badge bad", title: String(error) });
    }
    await new Promise((resume) => setTimeout(resume, Math.max(POLL_MS, REST_FACTOR * (performance.now() - started))));
  }
}
