// The legend, which is also the filter.

/** @import {Child} from "./dom.js" */
/** @import {Store} from "./state.js" */
/** @import {Kind} from "./types.js" */
import * as d3 from "d3";
import { byId, fill, html, refresh, set } from "./dom.js";
import { whole } from "./format.js";
import { KIND_NAMES, glyph, lineKey } from "./marks.js";
import { isBaseline } from "./model.js";
import { NO_FILTER, matcher } from "./state.js";

/** Rarer categories are found by searching. */
const MOST_CHIPS = 16;

/**
 * @template T
 * @param {T[]} list
 * @param {T} item
 */
const toggled = (list, item) => (list.includes(item) ? list.filter((other) => other !== item) : [...list, item]);

/** @param {Store} store */
export function mountFilters(store) {
  const bar = byId("filters");
  const narrow = (/** @type {object} */ change) => store.update({ filter: { ...store.state.filter, ...change } });
  const search = html("input", {
    id: "search",
    type: "search",
    placeholder: "Search (/)",
    "aria-label": "Search experiments",
    oninput: () => narrow({ query: search.value }),
  });
  const clear = html(
    "button",
    { class: "chip", type: "button", onclick: () => store.update({ filter: NO_FILTER }) },
    "Show all",
  );
  const chips = html("span", { style: "display: contents" });
  const matches = html("output", { id: "matches", for: "search" });
  fill(bar, chips, clear, matches, search);

  /**
   * @param {"kind" | "category"} facet
   * @param {string} name
   * @param {Child[]} content
   * @param {() => void} onclick
   */
  const chip = (facet, name, content, onclick) =>
    html(
      "button",
      {
        class: "chip clipped",
        type: "button",
        [`data-${facet}`]: name,
        "data-key": facet + name,
        title: "Show only these",
        onclick,
      },
      content,
    );

  store.watch(["model"], ({ model: { steps, colours, corridors, data } }) => {
    bar.hidden = !steps.length;
    const present = new Set(steps.filter((step) => !isBaseline(step)).map((step) => step.kind));
    const kinds = /** @type {Kind[]} */ (Object.keys(KIND_NAMES)).filter((kind) => present.has(kind));
    const common = d3
      .groupSort(
        steps,
        (group) => -group.length,
        (step) => step.category,
      )
      .slice(0, MOST_CHIPS);
    const categories = [...colours].filter(([name]) => name !== "baseline" && common.includes(name));
    refresh(
      chips,
      kinds.map((kind) =>
        chip("kind", kind, [glyph({ kind, golden: kind === "keep" }), KIND_NAMES[kind]], () =>
          narrow({ kinds: toggled(store.state.filter.kinds, kind) }),
        ),
      ),
      [...new Set([...data.graph.origins.map((origin) => origin.kind), ...(corridors.size ? ["line"] : [])])].map(
        (kind) => html("span", { class: "key" }, lineKey(`link ${kind}`), kind === "line" ? "side line" : kind),
      ),
      categories.length > 0 && html("span", { class: "gap" }),
      categories.map(([name, colour]) =>
        chip("category", name, [glyph({ kind: "keep", colour }), name], () =>
          narrow({ categories: toggled(store.state.filter.categories, name) }),
        ),
      ),
    );
  });
  store.watch(["model", "filter"], ({ model, filter }) => {
    for (const button of chips.querySelectorAll("button")) {
      const { kind, category = "" } = button.dataset;
      set(button, {
        "aria-pressed": String(
          kind ? filter.kinds.some((chosen) => chosen === kind) : filter.categories.includes(category),
        ),
      });
    }
    clear.hidden = !filter.kinds.length && !filter.categories.length && !filter.query;
    const found = model.steps.filter(matcher(filter)).length;
    fill(matches, !clear.hidden && `${whole(found)} ${found === 1 ? "match" : "matches"}`);
    if (search.value !== filter.query) search.value = filter.query;
  });
}
