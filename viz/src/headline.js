// Where the run stood at the playhead, and what needs attention now.

/** @import {Child} from "./dom.js" */
/** @import {Standing} from "./model.js" */
/** @import {State, Store} from "./state.js" */
import { byId, fill, html } from "./dom.js";
import { change, count, dollars, duration, interval, number, whole } from "./format.js";
import { totalShare } from "./model.js";

/** @type {Record<string, string | undefined>} */
const ALERT_TITLES = { gaming: "Gaming", convergence: "Converged", diminishing_returns: "Diminishing returns" };

/**
 * @param {string} label
 * @param {Child} value
 * @param {string} note
 */
const tile = (label, value, note) =>
  html("div", {}, html("dt", {}, label), html("dd", {}, value, html("small", {}, note || "\u00a0")));

/** @param {Standing} standing */
function gainTile(standing) {
  const gain = standing.best?.total_gain;
  if (!gain) return null;
  if (!gain.value) return tile("Gain", "none yet", "");
  const size = html("span", { class: gain.value > 0 ? "good" : "bad" }, change(totalShare(standing)));
  const basis = gain.margin ? ", 95% interval" : standing.best?.detail ? "" : ", as logged";
  return tile("Gain", size, `by ${interval(gain)}${basis}`);
}

/** @param {State} state */
function drawHeadline({ model, shown }) {
  const step = model.steps[shown - 1];
  const standing = step?.standing ?? model.start;
  const { baseline, best, keep, discard, crash, seconds, tokens, usd } = standing;
  const { metric, direction, segment } = step ?? model.steps[0] ?? {};
  const subject = metric ? `${metric}, ${direction} is better${segment ? ` · segment ${segment}` : ""}` : "\u00a0";
  const title = !best
    ? [step ? "Nothing kept" : model.steps.length ? "Before the baseline" : "Nothing measured yet"]
    : best === baseline
      ? [html("span", { class: "from" }, "Baseline "), number(best.value)]
      : [html("span", { class: "from" }, `${number(baseline?.value)} → `), number(best.value)];
  const tiles = [
    gainTile(standing),
    tile(
      "Experiments",
      whole(keep + discard + crash),
      `${whole(keep)}\u00a0kept, ${whole(discard)}\u00a0discarded, ${whole(crash)}\u00a0crashed`,
    ),
    seconds > 0 && tile("Time", duration(seconds), ""),
    (usd !== null || tokens > 0) && tile("Cost", usd === null ? "not reported" : dollars(usd), count(tokens, "token")),
  ];
  const lead = html(
    "div",
    { class: "lead" },
    html("span", { class: "eyebrow clipped" }, subject),
    html("h1", {}, title),
  );
  fill(byId("headline"), lead, html("dl", { class: "tiles" }, tiles));
}

/** @param {State} state */
function drawAlerts({ model }) {
  const alerts = model.data.alerts.toSorted((a, b) => Number(b.kind === "gaming") - Number(a.kind === "gaming"));
  const title = (/** @type {string} */ kind) => ALERT_TITLES[kind] ?? kind;
  const open = Boolean(byId("alerts").querySelector("[open]"));
  if (!alerts.length) return void fill(byId("alerts"));
  const more = alerts.length > 1 ? ` (+${alerts.length - 1} more)` : "";
  const summary = html(
    "summary",
    {},
    html("b", {}, title(alerts[0].kind) + more),
    html("span", { class: "preview" }, ` — ${alerts[0].message.split("\n")[0].replace(/:$/, ".")}`),
  );
  const items = alerts.map(({ kind, message }) => html("li", {}, html("b", {}, `${title(kind)}: `), message));
  fill(byId("alerts"), html("details", { class: alerts[0].kind, open }, summary, html("ul", {}, items)));
}

/** @param {Store} store */
export function mountHeadline(store) {
  store.watch(["model", "shown"], drawHeadline);
  store.watch(["model"], (state) => {
    const { project, graph } = state.model.data;
    byId("subject").textContent = graph.run ? `${project} · run ${graph.run}` : project;
    document.title = `${project} · maze`;
    drawAlerts(state);
  });
}
