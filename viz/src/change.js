// What a merge would bring: each keep with its gain and its price, every other commit, and the whole diff.

/** @import {Child} from "./dom.js" */
/** @import {Model, Step} from "./model.js" */
/** @import {Store} from "./state.js" */
/** @import {Change, Commit} from "./types.js" */
import * as d3 from "d3";
import { fileLink, fileList, linesChanged } from "./change-files.js";
import { byId, facts, html, refresh } from "./dom.js";
import { count, shortCommit } from "./format.js";
import { linkTo } from "./links.js";

const ADDRESS = "#change";
/** The list of files below has the rest. */
const MOST_PATHS = 12;

/** @param {string} commit */
const hash = (commit) => html("code", {}, shortCommit(commit));

/** @param {string} text */
const command = (text) => html("code", { class: "command" }, text);

/** @param {number} share Of the longest bar. */
const meter = (share) => html("span", { class: "meter", style: `--share:${Math.max(0, share)}` });

/** @param {Commit} commit */
const linesOf = ({ added, removed }) => added + removed;

/**
 * Returns how to draw a commit's row. All rows share the scales of their bars.
 * @param {Change} change
 * @param {Model} model
 */
function rowMaker({ commits, files }, model) {
  const stepOf = (/** @type {Commit} */ commit) => model.byId.get(commit.keep ?? NaN);
  const creditOf = (/** @type {Step | undefined} */ step) => (step && !step.gone ? (step.share ?? 0) : 0);
  const largestGain = d3.max(commits, (commit) => creditOf(stepOf(commit))) || 1;
  const mostLines = d3.max(commits, linesOf) || 1;
  const changed = new Set(files.map((file) => file.path));

  const gain = (/** @type {Step | undefined} */ step) => {
    if (!step?.comparison || step.gone) return [html("span", { class: "muted" }, step?.gone ?? "no keep")];
    const { change, before, after } = step.comparison;
    return [html("b", {}, change), meter(creditOf(step) / largestGain), html("small", {}, `${before} → ${after}`)];
  };
  const paths = (/** @type {Commit} */ { paths }) => {
    const links = paths.slice(0, MOST_PATHS).flatMap((path, index) => [index > 0 && ", ", fileLink(path, changed)]);
    return paths.length > MOST_PATHS ? [...links, ` and ${paths.length - MOST_PATHS} more`] : links;
  };
  return (/** @type {Commit} */ commit) => {
    const step = stepOf(commit);
    const isThere = step && !step.gone;
    const title = step ? [linkTo(step.id), step.description || "no description"] : [commit.subject];
    const about = facts([
      ["Also changed", isThere && model.data.moved[step.id]],
      ["Review", isThere && step.detail?.review && `accepted: ${step.detail.review}`],
      ["Files", paths(commit)],
      ["Commit", [hash(commit.id), !step && commit.author && ` by ${commit.author}`]],
      ["To drop it", isThere && commit.drop && command(commit.drop)],
    ]);
    return html(
      "li",
      { "data-key": commit.id },
      html("div", { class: "gain" }, gain(step)),
      html("div", { class: "lines" }, linesChanged(commit), meter(Math.min(1, linesOf(commit) / mostLines))),
      html("div", { class: "about" }, html("div", { class: step?.gone ? "muted" : "subject" }, title), about),
    );
  };
}

/**
 * @param {string} name
 * @param {string} title
 * @param {HTMLElement[]} rows
 */
const group = (name, title, rows) =>
  rows.length > 0 && html("section", { id: name }, html("h2", {}, title), html("ol", {}, rows));

/**
 * Returns the links to the keeps, and the hashes of the other commits, that changed a file and still have a part in it.
 * @param {Change} change
 * @param {Model} model
 */
function authorFinder({ commits }, model) {
  const edits = commits
    .filter((commit) => !model.byId.get(commit.keep ?? NaN)?.gone)
    .flatMap((commit) => commit.paths.map((path) => ({ path, commit })));
  const byPath = Map.groupBy(edits, (edit) => edit.path);
  return (/** @type {string} */ path) =>
    (byPath.get(path) ?? []).map(({ commit }) =>
      commit.keep === null ? `${shortCommit(commit.id)} ` : linkTo(commit.keep),
    );
}

/**
 * @param {Change} change
 * @param {Model} model
 * @returns {Child[]}
 */
function view(change, model) {
  const { commits, underneath, files } = change;
  const { summary, shareable } = model.data;
  const row = rowMaker(change, model);
  const isGone = (/** @type {Commit} */ commit) => Boolean(model.byId.get(commit.keep ?? NaN)?.gone);
  const keeps = commits.filter((commit) => commit.keep !== null && !isGone(commit));
  const others = commits.filter((commit) => commit.keep === null);
  const absent = model.steps
    .filter((step) => change.keeps[step.id]?.fate === "absent")
    .map((step) => html("li", { class: "plain" }, linkTo(step.id), step.description));
  const merge = summary.next.find((line) => line.label === "Merge");
  const extent = html(
    "p",
    {},
    [`${change.branch} has ${count(commits.length, "commit")} on top of `, hash(change.base), ". "],
    merge && ["To merge: ", command(merge.text)],
  );
  const diff = shareable
    ? html("p", { class: "muted" }, "Diffs and the names of files were left out of this page.")
    : html(
        "section",
        { id: "files" },
        html("h2", {}, count(files.length, "changed file")),
        fileList(files, authorFinder(change, model)),
      );
  return [
    extent,
    group("keeps", "Keeps", keeps.map(row)),
    group("others", "Other commits on the branch", others.map(row)),
    group(
      "underneath",
      "The run began on commits that your checkout lacks. A merge brings them too",
      underneath.map(row),
    ),
    group("gone", "Keeps on the branch whose code is gone", commits.filter(isGone).map(row)),
    group("absent", "Keeps that are not on the branch", absent),
    diff,
  ];
}

function reveal() {
  byId("tab-change").click();
  byId("change").focus({ preventScroll: true });
  byId("records").scrollIntoView();
}

/** A link for elsewhere on the page. */
export function changeLink() {
  const onclick = (/** @type {Event} */ event) => {
    event.preventDefault();
    reveal();
  };
  return html("a", { id: "to-change", href: ADDRESS, onclick }, "See the change");
}

/** @param {Store} store */
export function mountChange(store) {
  store.watch(["model"], ({ model }) => {
    const { change, change_error } = model.data;
    const why = change_error ? `The change cannot be read: ${change_error}` : "maze has no branch for these results.";
    refresh(byId("change"), change ? view(change, model) : html("p", { class: "empty" }, why));
  });
  if (location.hash === ADDRESS) reveal();
}
