// What each category tried and gained in the latest segment.

/** @import {Store} from "./state.js" */
import * as d3 from "d3";
import { byId, html, refresh, table } from "./dom.js";
import { clip, percent, whole } from "./format.js";
import { glyph } from "./marks.js";

/** @param {Store} store */
export function mountScoreboard(store) {
  store.watch(["model"], ({ model: { data, colours } }) => {
    if (!data.scoreboard.length)
      return void refresh(byId("scoreboard"), html("p", { class: "empty" }, "No category has been tried yet."));
    const total = d3.sum(data.scoreboard, (score) => Math.max(0, score.gain));
    const colour = (/** @type {string} */ name) => colours.get(name) ?? "var(--c-rest)";
    const bar = (/** @type {string} */ name, /** @type {number} */ share) => [
      html("span", { class: "bar", style: `--c:${colour(name)};width:${Math.max(0.5, share * 60)}%` }),
      percent(share),
    ];
    const grid = table(
      [
        {
          title: "Category",
          cell: ({ category }) => [glyph({ kind: "keep", colour: colour(category) }), clip(category, 24)],
        },
        { title: "Tried", class: "number", cell: (score) => whole(score.tried) },
        { title: "Kept", class: "number", cell: (score) => whole(score.kept) },
        { title: "Crashed", class: "number optional", cell: (score) => whole(score.crashed) },
        {
          title: "Of the gain",
          class: "wide",
          cell: ({ category, gain }) => (gain > 0 ? bar(category, gain / total) : "–"),
        },
      ],
      data.scoreboard,
    );
    refresh(byId("scoreboard"), grid);
  });
}
