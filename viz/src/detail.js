// Everything that is known about the selected experiment.

/** @import {Child} from "./dom.js" */
/** @import {Model, Step} from "./model.js" */
/** @import {Store} from "./state.js" */
/** @import {Cited, Measurement, SideLine} from "./types.js" */
import { colouredDiff } from "./diff.js";
import { byId, facts, html, refresh, table } from "./dom.js";
import { count, dollars, duration, number, shortCommit } from "./format.js";
import { insightLink, linkTo } from "./links.js";
import { KIND_NAMES, glyph } from "./marks.js";
import { isBaseline } from "./model.js";
import { followAddress, followFocus } from "./selection.js";

/**
 * @param {SideLine} line
 * @returns {Child[]}
 */
function lineState({ state, steps, tries_left }) {
  if (state === "won") return ["won, as ", linkTo(steps[steps.length - 1])];
  return [state === "open" ? `open, with ${tries_left} of its tries left` : "ended without a keep"];
}

/**
 * @param {Step} step
 * @param {Model} model
 */
function overview(step, model) {
  const { detail, gain, comparison, line } = step;
  const { data } = model;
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
    ["Its code", step.gone ?? (data.change?.keeps[step.id]?.fate === "merged" && "merged")],
    ["Also changed", data.moved[step.id]],
    ["Review", detail?.review && `accepted: ${detail.review}`],
    ["Category", step.category],
    ["Techniques", step.techniques.join(", ")],
    ["Parent", step.from && linkTo(step.from.id)],
    ["First written on", origins("stacked")],
    ["Side line of", step.side_line !== undefined && linkTo(step.side_line)],
    ["The line is", line && lineState(line)],
    ["Plan", line?.first_plan],
    [line?.state === "open" ? "Next step" : "Last plan", line?.plan !== line?.first_plan && line?.plan],
    ["Lands the line from", origins("line")],
    ["Bundles", origins("bundled")],
    [
      "Bundled into",
      data.graph.origins
        .filter((origin) => origin.source === step.id && origin.kind === "bundled")
        .map((origin) => linkTo(origin.target)),
    ],
    ["Commit", step.currentCommit && html("code", {}, shortCommit(step.currentCommit))],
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
      { title: "Purpose", cell: (run) => (run.is_shared ? `${run.purpose}, shared core` : run.purpose) },
      { title: "Value", class: "number", cell: (run) => number(run.value) },
      { title: "Time", class: "number", cell: (run) => duration(run.seconds) },
      { title: "Seed", class: "number", cell: (run) => run.seed },
    ],
    runs,
  );

/**
 * A baseline's value is the mean of only some of the runs that were taken of it.
 * @param {Step} step
 * @param {Measurement[]} runs
 */
function measurements(step, runs) {
  const titleOf = (/** @type {Measurement} */ run) => {
    if (!isBaseline(step)) return "Measurements";
    return run.purpose === "baseline" && !run.is_shared ? "The runs behind its value" : "Other runs";
  };
  return [...Map.groupBy(runs, titleOf)].flatMap(([title, group]) => [html("h3", {}, title), measurementTable(group)]);
}

/** @param {string} text */
const asLog = (text) =>
  html(
    "pre",
    { class: "log", tabindex: 0 },
    text.split("\n").map((line) => html("span", {}, line)),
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
  const why = step.detail?.why ?? step.why ?? "";
  return [
    step.cause && why.replaceAll("\n", " ") !== step.cause && [html("h3", {}, "Why, in full"), asLog(why)],
    files?.diff && [html("h3", {}, "Diff"), colouredDiff(files.diff)],
    measurements(step, runs),
    metrics.length > 0 && [
      html("h3", {}, "Other metrics"),
      facts(metrics.map(([name, value]) => [name, number(value)])),
    ],
    files?.log && [html("h3", {}, `End of ${files.log.path}`), asLog(files.log.tail)],
    absent && html("h3", {}, absent),
  ].flat();
}

/** @param {Step} step */
function verdictOf(step) {
  const { outcome, status, kind } = step;
  if (isBaseline(step)) return outcome;
  return outcome === status || kind === "gaming" ? KIND_NAMES[kind] : `${KIND_NAMES[kind]}: ${outcome}`;
}

/**
 * @param {Step} step
 * @param {Model} model
 * @param {HTMLElement} close
 */
function ofStep(step, model, close) {
  const tone = step.golden ? "gold" : step.kind === "keep" ? "good" : step.kind === "discard" ? "" : "bad";
  const badge = html("span", { class: `badge clipped ${tone}` }, verdictOf(step));
  const why = step.cause ?? step.detail?.why;
  return [
    html("header", {}, html("b", {}, glyph(step), `#${step.id}`), badge, close),
    html("h2", {}, step.description || "no description"),
    why ? html("p", { class: step.cause ? "why cause" : "why" }, why) : null,
    overview(step, model),
    ...evidence(step, model),
  ];
}

/**
 * An experiment that an insight cites, and of which the page has only the verdict.
 * @param {number} id
 * @param {Cited} cited
 * @param {HTMLElement} close
 */
function ofCited(id, { run, description, outcome, metric, value, why }, close) {
  return [
    html("header", {}, html("b", {}, `#${id}`), html("span", { class: "badge clipped" }, outcome), close),
    html("h2", {}, description || "no description"),
    why ? html("p", { class: "why" }, why) : null,
    facts([
      [metric, value !== null && html("b", {}, number(value))],
      ["Run", run],
      ["Diff and log", html("code", {}, `maze show ${id}`)],
      ["Its replay", html("code", {}, `maze viz --run ${run}`)],
    ]),
  ];
}

/** @param {Store} store */
export function mountDetail(store) {
  const panel = byId("detail");
  followAddress(store);
  store.watch(["model", "selected"], ({ model, selected }) => {
    const id = selected ?? NaN;
    const step = model.byId.get(id);
    const cited = model.data.elsewhere[id];
    panel.hidden = !step && !cited;
    byId("story").inert = !panel.hidden && getComputedStyle(panel).position !== "fixed";
    const close = html(
      "button",
      { type: "button", title: "Close (Esc)", onclick: () => store.update({ selected: null }) },
      "Close",
    );
    if (step) refresh(panel, ofStep(step, model, close));
    else if (cited) refresh(panel, ofCited(id, cited, close));
  });
  followFocus(store, panel);
}
