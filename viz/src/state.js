// The one store that every view watches. Views never call each other.

/** @import {Model, Step} from "./model.js" */
/** @import {Activity, Kind} from "./types.js" */
import { KIND_NAMES } from "./marks.js";
import { isBaseline } from "./model.js";

/**
 * @typedef {object} State
 * @property {Model} model
 * @property {number} playhead How many experiments have their verdict. A fraction is the time between two.
 * @property {number} shown The playhead, rounded down.
 * @property {boolean} playing
 * @property {boolean} goldenOnly
 * @property {number | null} selected An id.
 * @property {number | null} hovered An id.
 * @property {Filter} filter
 * @property {Activity | null} activity Who is at work now, on a live page. Null while the server does not say.
 */

/** @typedef {{categories: string[], kinds: Kind[], query: string}} Filter Empty lists let everything through. */
/** @typedef {ReturnType<typeof createStore>} Store */

/** @type {Filter} */
export const NO_FILTER = { categories: [], kinds: [], query: "" };

/** @param {Model} model */
export function createStore(model) {
  const end = model.steps.length;
  /** @type {State} */
  const state = {
    model,
    playhead: end,
    shown: end,
    playing: false,
    goldenOnly: false,
    selected: null,
    hovered: null,
    filter: NO_FILTER,
    activity: model.data.activity,
  };
  /** @type {{keys: (keyof State)[], react: (state: State) => void}[]} */
  const watchers = [];
  return {
    state,
    /**
     * Calls `react` now, and whenever one of `keys` changes.
     * @param {(keyof State)[]} keys
     * @param {(state: State) => void} react
     */
    watch(keys, react) {
      watchers.push({ keys, react });
      react(state);
    },
    /**
     * The same, but not now.
     * @param {(keyof State)[]} keys
     * @param {(state: State) => void} react
     */
    onChange(keys, react) {
      watchers.push({ keys, react });
    },
    /** @param {Partial<Omit<State, "shown">>} changes */
    update(changes) {
      const before = { ...state };
      Object.assign(state, changes).shown = Math.floor(state.playhead);
      for (const { keys, react } of watchers) if (keys.some((key) => before[key] !== state[key])) react(state);
    },
  };
}

/**
 * A baseline is no keep, here as in every count.
 * @param {Filter} filter
 * @returns {(step: Step) => boolean}
 */
export function matcher({ categories, kinds, query }) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const mentions = (/** @type {Step} */ step) => {
    const { description, category, outcome, kind, status, techniques, value, printed, line } = step;
    const verdict = isBaseline(step) ? ["baseline"] : [outcome, KIND_NAMES[kind], KIND_NAMES[status], status];
    const ofLine = line ? ["side line", line.state, line.first_plan, line.plan] : [];
    const ofCause = step.cause ? [step.detail?.why ?? step.why] : [];
    const facts = [description, category, ...verdict, step.gone, ...techniques, value, printed, ...ofLine, ...ofCause];
    const text = facts.join(" ").toLowerCase();
    // "#12" is not #120, and digits within a hash mean nothing.
    const isNamed = (/** @type {string} */ word) =>
      word === String(step.id) ||
      (word.length > 3 && [step.commit, step.currentCommit].some((commit) => commit.startsWith(word)));
    return words.every((word) => (/^#\d+$/.test(word) ? word === `#${step.id}` : text.includes(word) || isNamed(word)));
  };
  return (step) =>
    (!categories.length || categories.includes(step.category)) &&
    (!kinds.length || (kinds.includes(step.kind) && !isBaseline(step))) &&
    (!words.length || mentions(step));
}

/**
 * Whether an experiment is drawn at full strength.
 * @param {State} state
 * @returns {(step: Step) => boolean}
 */
export function highlighter({ filter, goldenOnly }) {
  const matches = matcher(filter);
  return (step) => matches(step) && (step.golden || !goldenOnly);
}
