// The whole diff, by file.

/** @import {Child} from "./dom.js" */
/** @import {ChangedFile, Size} from "./types.js" */
import { colouredDiff } from "./diff.js";
import { html, refresh } from "./dom.js";
import { whole } from "./format.js";

/** Files start open until they come to this much. Drawing all of a large diff would slow the page. */
const MOST_OPEN_CHARACTERS = 80_000;

/** @param {string} path */
const idOf = (path) => `file-${encodeURIComponent(path)}`;

/** @param {Size} size */
export const linesChanged = ({ added, removed }) =>
  html(
    "span",
    { class: "size", title: "Lines added and removed" },
    html("span", { class: "good" }, `+${whole(added)}`),
    " ",
    html("span", { class: "bad" }, `−${whole(removed)}`),
  );

/**
 * A file that is as it was at the start has no diff to lead to.
 * @param {string} path
 * @param {Set<string>} changed
 */
export function fileLink(path, changed) {
  if (!changed.has(path)) return html("span", {}, path);
  const onclick = (/** @type {Event} */ event) => {
    event.preventDefault();
    const file = document.getElementById(idOf(path));
    file?.setAttribute("open", "");
    file?.querySelector("summary")?.focus({ preventScroll: true });
    file?.scrollIntoView();
  };
  return html("a", { href: `#${idOf(path)}`, onclick }, path);
}

/**
 * @param {ChangedFile[]} files
 * @param {(path: string) => Child[]} authorsOf
 */
export function fileList(files, authorsOf) {
  let room = MOST_OPEN_CHARACTERS;
  return files.map((file) => {
    const id = idOf(file.path);
    const fits = file.diff.length <= room;
    if (fits) room -= file.diff.length;
    const isOpen = document.getElementById(id)?.hasAttribute("open") ?? fits;
    // A diff is drawn only once it is asked for.
    const ontoggle = (/** @type {{currentTarget: HTMLDetailsElement}} */ { currentTarget }) => {
      const body = currentTarget.lastElementChild;
      if (body && !body.hasChildNodes()) refresh(body, colouredDiff(file.diff));
    };
    const authors = html("span", { class: "muted" }, authorsOf(file.path));
    return html(
      "details",
      { id, open: isOpen, ontoggle },
      html("summary", {}, html("b", {}, file.path), linesChanged(file), authors),
      html("div", {}, isOpen && colouredDiff(file.diff)),
    );
  });
}
