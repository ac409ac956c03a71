// The health of the insights, with each one's evidence and changelog.

/** @import {Store} from "./state.js" */
/** @import {Answer, Effect, Insight, Measure} from "./types.js" */
import { linkTo } from "./detail.js";
import { byId, facts, fill, html, table } from "./dom.js";
import { number, percent } from "./format.js";

/** @param {Effect | null} effect */
function comparison(effect) {
  const rates = (/** @type {Measure} */ rate) =>
    `${percent(rate.with)} against ${percent(rate.without)}${rate.difference ? ` (± ${number(rate.difference.margin * 100, 2)} points)` : ""}`;
  return (
    effect &&
    `${effect.with} attempts with it, ${effect.without} without. Kept: ${rates(effect.keep_rate)}. Crashed: ${rates(effect.crash_rate)}.`
  );
}

/** @param {Insight} insight */
function dossier(insight) {
  const evidence = table(
    [
      { title: "Id", cell: (link) => linkTo(link.experiment) },
      { title: "Stance", cell: (link) => link.stance },
      { title: "Strength", class: "number", cell: (link) => link.strength.toFixed(2) },
      {
        title: "How",
        class: "optional",
        cell: ({ relation, basis, kept }) =>
          relation ? `${relation} (${basis}), ${kept ? "kept" : "not kept"}` : basis,
      },
      { title: "What", class: "wide", cell: (link) => link.text },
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
          change.field !== "reason" && change.reason && html("div", { class: "muted" }, change.reason),
        ],
      },
    ],
    insight.changes,
  );
  return [
    facts([
      ["Source", insight.source],
      ["Reason", insight.reason],
      ["Replaced by", insight.superseded_by],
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
 * @param {boolean} open
 */
function entry(insight, open) {
  const { id, text, status, verdict, testing } = insight;
  const badges = [verdict !== "untested" && verdict, status !== "active" && status, testing && "under test"];
  const badge = (/** @type {string | false} */ word) =>
    word && html("span", { class: `badge ${word === "helps" ? "good" : word === "harms" ? "bad" : ""}` }, word);
  const body = html("div");
  const ontoggle = () => body.hasChildNodes() || fill(body, dossier(insight));
  return html(
    "details",
    { id: `insight-${id}`, open, ontoggle },
    html("summary", {}, html("b", {}, `${id} `), text, badges.map(badge)),
    body,
  );
}

/** @param {Answer} answer */
function card({ question, summary, items, command }) {
  const reveal = (/** @type {string} */ id) => {
    const found = document.getElementById(`insight-${id}`);
    found?.setAttribute("open", "");
    found?.querySelector("summary")?.focus();
  };
  const lines = items.map(({ insight, finding, command }) =>
    html(
      "li",
      {},
      html("button", { type: "button", onclick: () => reveal(insight) }, insight),
      ` ${finding}: `,
      html("code", {}, command),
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
  store.watch(["model"], ({ model: { data } }) => {
    if (!data.insights.length)
      return void fill(
        panel,
        html("p", { class: "empty" }, "No insights yet. Add one with ", html("code", {}, 'maze insight "..."')),
      );
    const opened = [...panel.querySelectorAll("details[open]")].map((element) => element.id);
    fill(
      panel,
      html("div", { class: "health" }, data.health.map(card)),
      data.insights.map((insight) => entry(insight, opened.includes(`insight-${insight.id}`))),
    );
  });
}
