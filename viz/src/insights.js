// The health of the insights, with each one's evidence and changelog.

/** @import {Model} from "./model.js" */
/** @import {Store} from "./state.js" */
/** @import {Answer, Effect, Insight, Measure} from "./types.js" */
import { byId, facts, html, refresh, table } from "./dom.js";
import { number, percent, whole } from "./format.js";
import { describedLink, insightLink, withLinks } from "./links.js";

/** @param {Effect | null} effect */
function comparison(effect) {
  const rates = (/** @type {Measure} */ rate) =>
    `${percent(rate.with)} against ${percent(rate.without)}${rate.difference ? ` (± ${number(rate.difference.margin * 100, 2)} points)` : ""}`;
  return (
    effect &&
    `${effect.with} attempts with it, ${effect.without} without. Kept: ${rates(effect.keep_rate)}. Crashed: ${rates(effect.crash_rate)}.`
  );
}

/**
 * @param {Insight} insight
 * @param {Model} model
 */
function dossier(insight, model) {
  const evidence = table(
    [
      {
        title: "Experiment",
        class: "wide",
        cell: ({ experiment, text }) => [
          describedLink(model, experiment),
          text !== (model.byId.get(experiment) ?? model.data.elsewhere[experiment])?.description &&
            html("div", { class: "muted" }, text),
        ],
      },
      { title: "Stance", cell: (link) => link.stance },
      { title: "Strength", class: "number", cell: (link) => link.strength.toFixed(2) },
      {
        title: "How",
        class: "optional",
        cell: ({ relation, basis, kept }) =>
          relation ? `${relation} (${basis}), ${kept ? "kept" : "not kept"}` : basis,
      },
    ],
    insight.evidence,
  );
  const changes = table(
    [
      { title: "When", class: "optional", cell: ({ at }) => new Date(at).toLocaleString() },
      { title: "Who", cell: ({ by }) => by },
      { title: "Field", cell: ({ field }) => field },
      {
        title: "Change",
        class: "wide",
        cell: (change) => [
          change.old !== null && `${change.old} → `,
          change.new ?? "nothing",
          change.field !== "reason" &&
            change.reason &&
            html("div", { class: "muted" }, withLinks(model, change.reason)),
        ],
      },
    ],
    insight.changes,
  );
  return [
    facts([
      ["Source", insight.source],
      [
        "Cites",
        [...insight.text.matchAll(/#(\d+)/g)].map(([, id]) => html("div", {}, describedLink(model, Number(id)))),
      ],
      ["Reason", insight.reason && withLinks(model, insight.reason)],
      ["Replaced by", insight.superseded_by && insightLink(model, insight.superseded_by)],
      ["Followed", comparison(insight.usage) ?? "Never, so its use is unknown."],
      ["Test", comparison(insight.test)],
    ]),
    ...(insight.evidence.length ? [html("h3", {}, "Latest evidence"), evidence] : []),
    html("h3", {}, "Changelog"),
    changes,
  ];
}

/**
 * @param {Insight} insight
 * @param {Model} model
 */
function entry(insight, model) {
  const { id, text, status, verdict, testing } = insight;
  const badges = [verdict !== "untested" && verdict, status !== "active" && status, testing && "under test"];
  const badge = (/** @type {string | false} */ word) =>
    word && html("span", { class: `badge ${word === "helps" ? "good" : word === "harms" ? "bad" : ""}` }, word);
  // A dossier is made only once it is asked for.
  const name = `insight-${id}`;
  const ontoggle = () => refresh(byId(`${name}-body`), dossier(insight, model));
  const isOpen = document.getElementById(name)?.hasAttribute("open");
  return html(
    "details",
    { id: name, ontoggle },
    html("summary", {}, html("b", {}, `${id} `), text, badges.map(badge)),
    html("div", { id: `${name}-body` }, isOpen && dossier(insight, model)),
  );
}

/**
 * @param {Answer} answer
 * @param {Model} model
 */
function card({ question, summary, items, command }, model) {
  const lines = items.map(({ insight, finding, command }) =>
    html(
      "li",
      {},
      insightLink(model, insight),
      html("div", { class: "muted" }, withLinks(model, finding), " ", html("code", {}, command)),
    ),
  );
  return html(
    "section",
    {},
    html("h2", {}, question),
    html("p", { class: "muted" }, summary),
    html("ul", {}, lines.length ? lines : html("li", {}, html("code", {}, command))),
  );
}

/** @param {Store} store */
export function mountInsights(store) {
  const panel = byId("insights");
  const note = (/** @type {string} */ words, command = "") =>
    html("p", { class: "empty" }, words, command ? html("code", {}, command) : null);
  store.watch(["model"], ({ model }) => {
    const { insights, other_insights, health, shareable } = model.data;
    if (shareable) return void refresh(panel, note("Insights were left out of this page."));
    if (!insights.length) return void refresh(panel, note("No insights yet. Add one with ", 'maze insight "..."'));
    const all = insights.length + Object.keys(other_insights).length;
    refresh(
      panel,
      html(
        "div",
        { class: "health" },
        health.map((answer) => card(answer, model)),
      ),
      all > insights.length &&
        note(`These are ${insights.length} of ${whole(all)} insights. For the rest: `, "maze insights --all"),
      insights.map((insight) => entry(insight, model)),
    );
  });
}
