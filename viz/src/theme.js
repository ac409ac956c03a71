// Light or dark: the system's choice, until the reader makes one.

import { byId, fill } from "./dom.js";

export function mountTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const apply = (/** @type {boolean} */ dark) => {
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    fill(byId("theme"), dark ? "Light" : "Dark");
  };
  apply(system.matches);
  system.addEventListener("change", () => apply(system.matches));
  byId("theme").addEventListener("click", () => apply(document.documentElement.dataset.theme !== "dark"));
}
