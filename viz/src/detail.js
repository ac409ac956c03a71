// Everything that is known about the selected experiment.

/** @import {Model, Step} from "./model.js" */
/** @import {Store} from "./state.js" */
/** @import {Measurement} from "./types.js" */
import { byId, facts, html, refresh, table } from "./dom.js";
import { count, dollars, duration, number } from "./format.js";
import { insightLink, linkTo } from "./links.js";
import { KIND_NAMES, glyph } from "./marks.js";
import { isBaseline } from "./model.js";
import { followAddress, followFocus } from "./selection.js";

/** @type {Record<string, string | undefined>} */
const LINE_LOOKS = { "+": "added", "-": "removed", "@": "hunk" };

/** @param {string} diff */
function colouredDiff(diff) {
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

/**
 * @param {Step} step
 * @param {Model} model
 */
function overview(step, model) {
  const [{ detail, gain, comparison }, { data }] = [step, model];
  const insights = (/** @type {string[]} */ ids = []) => ids.map((id) => html("div", {}, insightLink(model, id)));
  const origins = (/** @type {string} */ kind) =>
    data.graph.origins
      .filter((origin) => origin.target === step.id && origin.kind === kind)
      .map((origin) => linkTo(origin.source));
  const { tokens = 0, usd = null } = detail?.usage ?? {};
  return facts([
    [step.metric, step.value !== null && html("b", {}, step.printed)],
    ["Against the best", comparison && `${comparison.before} → ${comparison.after} (${comparison.change})`],
    ["Gain, 95%", gain?.margin ? comparison?.gain : null],
    ["Category", step.category],
    ["Techniques", step.techniques.join(", ")],
    ["Parent", step.from && linkTo(step.from.id)],
    ["First written on", origins("stacked")],
    ["Side line of", step.side_line !== undefined && linkTo(step.side_line)],
    ["Lands the line from", origins("line")],
    ["Bundles", origins("bundled")],
    [
      "Bundled into",
      data.graph.origins
        .filter((origin) => origin.source === step.id && origin.kind === "bundled")
        .map((origin) => linkTo(origin.target)),
    ],
    ["Commit", step.commit && html("code", {}, step.commit.slice(0, 12))],
    ["Worker", detail && detail.worker !== null && `${detail.worker} (${detail.proposer})`],
    ["Time", detail && duration((detail.finished_at - detail.started_at) / 1000)],
    ["Cost", [usd !== null && dollars(usd), tokens > 0 && count(tokens, "token")].filter(Boolean).join(", ")],
    ["Insights shown", insights(detail?.insights?.shown)],
    ["Withheld", insights(detail?.insights?.withheld)],
    ["Used", insights(detail?.insights?.used)],
    ["Observed", detail?.insights?.observed.join(" ")],
    ["Notes", detail?.notes.join("; ")],
  ]);
}

/** @param {Measurement[]} runs */
const measurementTable = (runs) =>
  table(
    [
      { title: "Purpose", cell: (run) => run.purpose },
      { title: "Value", class: "number", cell: (run) => number(run.value) },
      { title: "Time", class: "number", cell: (run) => duration(run.seconds) },
      { title: "Seed", class: "number", cell: (run) => run.seed },
    ],
    runs,
  );

/**
 * @param {Step} step
 * @param {Model} model
 */
function evidence(step, { data }) {
  const [runs = [], files] = [data.measurements[step.id], data.files[step.id]];
  const metrics = Object.entries(step.metrics);
  const absent = data.shareable
    ? "Diffs, logs and errors were left out of this page."
    : !files && ["For the diff and the log: ", html("code", {}, `maze show ${step.id}`)];
  return [
    files?.diff && [html("h3", {}, "Diff"), colouredDiff(files.diff)],
    runs.length > 0 && [html("h3", {}, "Measurements"), measurementTable(runs)],
    metrics.length > 0 && [
      html("h3", {}, "Other metrics"),
      facts(metrics.map(([name, value]) => [name, number(value)])),
    ],
    files?.log && [
      html("h3", {}, `End of ${files.log.path}`),
      html(
        "pre",
        { class: "log", tabindex: 0 },
        files.log.tail.split("\n").map((line) => html("span", {}, line)),
      ),
    ],
    absent && html("h3", {}, absent),
  ].flat();
}

/** @param {Step} step */
function verdictOf(step) {
  const { outcome, status, kind } = step;
  if (isBaseline(step)) return outcome;
  return outcome === status || kind === "gaming" ? KIND_NAMES[kind] : `${KIND_NAMES[kind]}: ${outcome}`;
}

/** @param {Store} store */
export function mountDetail(store) {
  const panel = byId("detail");
  followAddress(store);
  store.watch(["model", "selected"], ({ model, selected }) => {
    const step = model.byId.get(selected ?? NaN);
    panel.hidden = !step;
    byId("story").inert = Boolean(step) && getComputedStyle(panel).position !== "fixed";
    if (!step) return;
    const tone = step.golden ? "gold" : step.kind === "keep" ? "good" : step.kind === "discard" ? "" : "bad";
    const close = html(
      "button",
      { type: "button", title: "Close (Esc)", onclick: () => store.update({ selected: null }) },
      "Close",
    );
    refresh(
      panel,
      html(
        "header",
        {},
        html("b", {}, glyph(step), `#${step.id}`),
        html("span", { class: `badge clipped ${tone}` }, verdictOf(step)),
        close,
      ),
      html("h2", {}, step.description || "no description"),
      step.detail?.why ? html("p", { class: "why" }, step.detail.why) : null,
      overview(step, model),
      evidence(step, model),
    );
  });
  followFocus(store, panel);
}
