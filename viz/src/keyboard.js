// Shortcuts. Most press a button, so that there is one way for each thing to happen.

/** @import {Store} from "./state.js" */
import { byId } from "./dom.js";
import { highlighter } from "./state.js";

/** @type {Record<string, string | undefined>} */
const BUTTONS = {
  " ": "play",
  ArrowLeft: "back",
  ArrowRight: "forward",
  g: "golden-only",
  f: "zoom-fit",
  "+": "zoom-in",
  "=": "zoom-in",
  "-": "zoom-out",
};

/**
 * @param {Store} store
 * @param {boolean} forwards
 */
function selectNeighbour(store, forwards) {
  const { model, shown, selected } = store.state;
  const visible = model.steps.slice(0, shown).filter(highlighter(store.state));
  const index = visible.findIndex((step) => step.id === selected);
  const next = forwards ? visible[index + 1] : index < 0 ? visible.at(-1) : visible[index - 1];
  if (next) store.update({ selected: next.id });
}

/** @param {Store} store */
export function mountKeyboard(store) {
  addEventListener("keydown", (event) => {
    const { key, target } = event;
    const isOn = (/** @type {string} */ selector) => target instanceof Element && target.matches(selector);
    if (key === "Escape") return store.update({ selected: null });
    // Where there is much to read, Space turns the page.
    const takesSpace = "#search, select, pre, button, summary, #detail, #detail *, #change, #change *";
    const isTaken = isOn(key === " " ? takesSpace : "input, select, pre");
    if (isTaken || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
    const button = BUTTONS[key.length === 1 ? key.toLowerCase() : key];
    if (button) byId(button).click();
    else if (key === "/") byId("search").focus();
    else if (isOn("#maze") && (key === "ArrowDown" || key === "ArrowUp")) selectNeighbour(store, key === "ArrowDown");
    else return;
    event.preventDefault();
  });
}
