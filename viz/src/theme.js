// Light or dark: the system's choice, until the reader makes one.

import { byId, fill } from "./dom.js";

const KEY = "maze-theme";

/**
 * A browser may refuse a page its storage. The choice then lasts as long as the page.
 * @template T
 * @param {(storage: Storage) => T} use
 */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

export function mountTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  let chosen = withStorage((storage) => storage.getItem(KEY));
  const isDark = () => (chosen ? chosen === "dark" : system.matches);
  const apply = () => {
    document.documentElement.dataset.theme = isDark() ? "dark" : "light";
    fill(byId("theme"), isDark() ? "Light" : "Dark");
  };
  apply();
  system.addEventListener("change", apply);
  byId("theme").addEventListener("click", () => {
    const other = (chosen = isDark() ? "light" : "dark");
    withStorage((storage) => storage.setItem(KEY, other));
    apply();
  });
}
