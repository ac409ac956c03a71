// Shows one of the panels under the stage.

import { byId, set } from "./dom.js";

/** @type {Record<string, number | undefined>} */
const ARROWS = { ArrowLeft: -1, ArrowRight: 1 };

export function mountTabs() {
  const tabs = [...byId("tabs").querySelectorAll("button")];
  const choose = (/** @type {HTMLButtonElement} */ chosen) => {
    for (const tab of tabs) {
      set(tab, { "aria-selected": String(tab === chosen), tabindex: tab === chosen ? 0 : -1 });
      byId(tab.getAttribute("aria-controls") ?? "").hidden = tab !== chosen;
    }
    return chosen;
  };
  tabs.forEach((tab, index) => {
    tab.addEventListener("click", () => choose(tab));
    tab.addEventListener("keydown", (event) => {
      const way = ARROWS[event.key];
      if (!way) return;
      event.preventDefault();
      choose(tabs[(index + way + tabs.length) % tabs.length]).focus();
    });
  });
  choose(tabs[0]);
}
