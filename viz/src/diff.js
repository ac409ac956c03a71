// A patch, with its added and removed lines coloured.

import { html } from "./dom.js";

/** @type {Record<string, string | undefined>} */
const LINE_LOOKS = { "+": "added", "-": "removed", "@": "hunk" };

/** @param {string} diff */
export function colouredDiff(diff) {
  let isInHeader = false;
  const lines = diff.split("\n").flatMap((line) => {
    if (line.startsWith("diff --git ")) {
      isInHeader = true;
      return [html("span", { class: "file" }, line.slice(line.lastIndexOf(" b/") + 1).replace(/^b\//, ""))];
    }
    isInHeader &&= !line.startsWith("@@");
    if (isInHeader) return /^(index|---|\+\+\+) /.test(line) ? [] : [html("span", { class: "hunk" }, line)];
    return [html("span", { class: LINE_LOOKS[line[0]] }, line)];
  });
  return html("pre", { class: "diff", tabindex: 0 }, lines);
}
