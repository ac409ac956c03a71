// Where the run stood at the playhead, and what needs attention now.

/** @import {Child} from "./dom.js" */
/** @import {Standing} from "./model.js" */
/** @import {State, Store} from "./state.js" */
/** @import {Line, Total} from "./types.js" */
import { changeLink } from "./change.js";
import { byId, html, refresh } from "./dom.js";
import { count, dollars, duration, whole } from "./format.js";
import { attemptsOf, standingAt } from "./model.js";

/** @type {Record<string, string | undefined>} */
const ALERT_TITLES = { gaming: "Gaming", convergence: "Converged", diminishing_returns: "Diminishing returns" };

/** @type {Record<string, string | undefined>} */
const BASES = { logged: ", as logged", verified: ", verified" };
/** The lines of the summary that have tiles of their own. */
const IN_TILES = ["Gain", "Experiments", "Time", "Cost"];

/**
 * @param {string} label
 * @param {Child} value
 * @param {string} note
 */
const tile = (label, value, note) =>
  html("div", {}, html("dt", {}, label), html("dd", {}, value, html("small", {}, note || "\u00a0")));

/** @param {Total} total */
function gainTile({ steps, gain, margin, basis, words }) {
  if (!steps) return tile("Gain", "none yet", "");
  const tone = gain > margin ? "good" : gain < -margin ? "bad" : "";
  const note = `by ${words.gain}${BASES[basis] ?? ""}${tone ? "" : ", within noise"}`;
  return tile("Gain", html("span", { class: tone }, words.change), note);
}

/**
 * The time of a live run that its summary has yet to count.
 * @param {State} state
 */
function secondsUncounted({ model, activity }) {
  if (!activity?.started_at) return 0;
  return Math.max(0, activity.now - Math.max(activity.started_at, model.data.counted_until ?? 0)) / 1000;
}

/**
 * Agents report what they spent only when they are done, so a live run's cost lags.
 * @param {Standing} standing
 * @param {boolean} isRunning
 */
function costTile({ usd, tokens }, isRunning) {
  if (usd === null && !tokens) return isRunning && tile("Cost", "unknown", "none reported yet");
  return tile(isRunning ? "Cost so far" : "Cost", usd === null ? "not reported" : dollars(usd), count(tokens, "token"));
}

/** @param {State} state */
function drawHeadline(state) {
  const { model, shown } = state;
  const isRunning = model.data.summary.state.is === "running" && shown === model.steps.length;
  const step = model.steps[shown - 1];
  const standing = standingAt(model, shown);
  const { total, keep, discard, crash } = standing;
  const seconds = isRunning ? Math.floor(model.data.summary.seconds + secondsUncounted(state)) : standing.seconds;
  const { metric, direction } = model.byId.get(total?.best ?? NaN) ?? model.steps[0] ?? {};
  const since =
    total && total.first_segment !== model.data.summary.totals[0]?.first_segment
      ? ` · from segment ${total.first_segment}`
      : "";
  const subject = metric ? `${metric}, ${direction} is better${since}` : "\u00a0";
  const title = !total
    ? [step ? "Nothing kept" : model.steps.length ? "Before the baseline" : "Nothing measured yet"]
    : [html("span", { class: "from" }, total.steps ? `${total.words.before} → ` : "Baseline "), total.words.after];
  const tiles = [
    total && gainTile(total),
    tile(
      "Experiments",
      whole(attemptsOf(standing)),
      `${whole(keep)}\u00a0kept, ${whole(discard)}\u00a0discarded, ${whole(crash)}\u00a0crashed`,
    ),
    (seconds > 0 || isRunning) && tile("Time", duration(seconds), ""),
    costTile(standing, isRunning),
  ];
  const lead = html(
    "div",
    { class: "lead" },
    html("span", { class: "eyebrow clipped" }, subject),
    html("h1", {}, title),
    Boolean(model.data.change?.commits.length) && changeLink(),
  );
  refresh(byId("headline"), lead, html("dl", { class: "tiles" }, tiles));
}

/** @param {State} state */
function drawAlerts({ model }) {
  const alerts = model.data.alerts.toSorted((a, b) => Number(b.kind === "gaming") - Number(a.kind === "gaming"));
  const title = (/** @type {string} */ kind) => ALERT_TITLES[kind] ?? kind;
  if (!alerts.length) return void refresh(byId("alerts"));
  const more = alerts.length > 1 ? ` (+${alerts.length - 1} more)` : "";
  const summary = html(
    "summary",
    {},
    html("b", {}, title(alerts[0].kind) + more),
    html("span", { class: "preview" }, ` — ${alerts[0].message.split("\n")[0].replace(/:$/, ".")}`),
  );
  const items = alerts.map(({ kind, message }) => html("li", {}, html("b", {}, `${title(kind)}: `), message));
  refresh(byId("alerts"), html("details", { class: alerts[0].kind }, summary, html("ul", {}, items)));
}

/**
 * The end of the run, in the words of `maze status`.
 * @param {State} state
 */
function drawSummary({ model: { data } }) {
  const entry = (/** @type {Line} */ { label, text }, isCommand = false) =>
    html(
      "div",
      { "data-key": label },
      html("dt", {}, label),
      html(
        "dd",
        { class: label === "Stopped" && data.summary.state.failed && "bad" },
        isCommand ? html("code", {}, text) : text,
      ),
    );
  const lines = data.summary.lines.filter((line) => !IN_TILES.includes(line.label)).map((line) => entry(line));
  const commands = data.shareable ? [] : data.summary.next.map((line) => entry(line, true));
  const contents = "Figures and descriptions only: no diff, log, error or insight";
  refresh(byId("summary"), lines, commands, data.shareable && entry({ label: "This page", text: contents }));
}

/** @param {Store} store */
export function mountHeadline(store) {
  store.watch(["model", "shown", "activity"], drawHeadline);
  // The summary is of the end, and must not seem to vouch for the figures of an earlier moment.
  store.watch(["model", "shown"], ({ model, shown }) =>
    byId("summary").classList.toggle("ahead", shown < model.steps.length),
  );
  store.watch(["model"], (state) => {
    const { project, graph } = state.model.data;
    byId("subject").textContent = graph.run ? `${project} · run ${graph.run}` : project;
    document.title = `${project} · maze`;
    drawSummary(state);
    drawAlerts(state);
  });
}
