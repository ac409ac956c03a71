// The lessons that briefs carry.

/** @import {Store} from "./state.js" */
import { byId, fill, html, table } from "./dom.js";

/** @param {Store} store */
export function mountInsights(store) {
  store.watch(["model"], ({ model: { data } }) => {
    const none = html(
      "p",
      { class: "empty" },
      "No insights yet. Add one with ",
      html("code", {}, 'maze insight "..."'),
    );
    const grid = table(
      [
        { title: "Id", cell: (insight) => insight.id },
        { title: "Status", cell: (insight) => insight.status },
        { title: "Insight", class: "wide", cell: (insight) => insight.text },
      ],
      data.insights,
    );
    fill(byId("insights"), data.insights.length ? grid : none);
  });
}
