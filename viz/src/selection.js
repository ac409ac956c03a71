// What opening and closing an experiment does to the address, the history and the keyboard's focus.

/** @import {Store} from "./state.js" */
import { byId } from "./dom.js";

/** @param {string} hash */
const idIn = (hash) => (/^#\d+$/.test(hash) ? Number(hash.slice(1)) : null);

/**
 * The address names the selection, so that a link can point to one experiment. Opening one adds a single entry to the
 * history, however many others follow it, so Back closes it.
 * @param {Store} store
 */
export function followAddress(store) {
  const read = () => store.update({ selected: idIn(location.hash) });
  read();
  addEventListener("hashchange", read);
  addEventListener("click", (event) => {
    const id = idIn((event.target instanceof Element && event.target.closest("a")?.hash) || "");
    if (id === null || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    store.update({ selected: id });
  });
  store.onChange(["selected"], ({ selected }) => {
    if (selected === idIn(location.hash)) return;
    const address = selected === null ? location.pathname + location.search : `#${selected}`;
    if (idIn(location.hash) === null && !history.state?.isAdded) history.pushState({ isAdded: true }, "", address);
    else history.replaceState(history.state, "", address);
  });
}

/**
 * The panel takes the focus and comes into view. Closing it takes the reader back to whatever opened it. Call this once
 * the panel is mounted.
 * @param {Store} store
 * @param {HTMLElement} panel
 */
export function followFocus(store, panel) {
  /** @type {HTMLElement | undefined} */
  let opener;
  /** @type {number | undefined} How far the page was scrolled before it went up to the panel. */
  let place;
  addEventListener("focusin", ({ target }) => {
    // Space on a button would press it again, where the reader means to play.
    if (target instanceof HTMLElement && !panel.contains(target)) opener = target.matches("a") ? target : undefined;
  });
  store.onChange(["selected"], ({ selected }) => {
    const active = document.activeElement;
    for (const part of [panel, ...panel.querySelectorAll("pre, .scrolls")]) part.scrollTo(0, 0);
    if (selected === null) {
      const isLost = !active || active === document.body || panel.contains(active);
      if (isLost) (opener?.checkVisibility() ? opener : byId("maze")).focus({ preventScroll: true });
      if (place !== undefined) scrollTo(scrollX, place);
      place = undefined;
    } else if (active !== byId("maze")) {
      panel.focus({ preventScroll: true });
      if (panel.getBoundingClientRect().top >= 0) return;
      if (!panel.contains(active)) place = scrollY;
      panel.scrollIntoView();
    }
  });
}
