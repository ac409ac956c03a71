// Every experiment that passes the filter, sortable and in pages.

/** @import {Column} from "./dom.js" */
/** @import {Step} from "./model.js" */
/** @import {Store} from "./state.js" */
import { byId, fill, html, refresh, set, table } from "./dom.js";
import { clip, count, whole } from "./format.js";
import { linkTo } from "./links.js";
import { glyph } from "./marks.js";
import { matcher } from "./state.js";

const PAGE = 25;
/** Sorting a long run at every frame of a replay would slow it. */
const REDRAW_MS = 300;

/** @type {(Column<Step> & {key: (step: Step) => string | number | null})[]} */
const COLUMNS = [
  { title: "Id", class: "number", key: (step) => step.id, cell: (step) => linkTo(step.id) },
  {
    title: "Outcome",
    key: (step) => step.outcome,
    cell: (step) => [glyph(step), html("span", { class: "optional" }, clip(step.outcome, 20))],
  },
  { title: "Value", class: "number", key: (step) => step.value, cell: (step) => step.printed },
  {
    title: "Against the best",
    class: "number optional",
    key: (step) => step.share,
    cell: ({ comparison, isGain, gone }) =>
      comparison && html("span", { class: isGain && !gone ? "good" : "muted" }, gone ?? comparison.change),
  },
  { title: "Category", class: "optional", key: (step) => step.category, cell: (step) => clip(step.category, 24) },
  {
    title: "Description",
    class: "wide",
    key: (step) => step.description.toLowerCase(),
    cell: ({ description, cause }) => [clip(description, 240), cause && html("div", { class: "muted" }, cause)],
  },
];

/** @param {Store} store */
export function mountTable(store) {
  const panel = byId("table");
  const view = { column: 0, ascending: true, page: 0 };
  let drawnAt = 0;

  /** @param {Partial<typeof view>} changes */
  const turn = (changes) => {
    Object.assign(view, changes);
    draw();
  };

  function draw() {
    const { model, filter, selected, shown: reached } = store.state;
    drawnAt = performance.now();
    const { key } = COLUMNS[view.column];
    const rows = model.steps
      .slice(0, reached)
      .filter(matcher(filter))
      .sort((a, b) => {
        const [first, second] = [key(a), key(b)];
        if (first === null || second === null) return Number(first === null) - Number(second === null);
        return (first < second ? -1 : Number(first > second)) * (view.ascending ? 1 : -1);
      });
    if (!rows.length)
      return void refresh(
        panel,
        html("p", { class: "empty" }, reached ? "No experiment matches the filter." : "No experiments yet."),
      );
    const start = PAGE * Math.min(view.page, Math.ceil(rows.length / PAGE) - 1);
    const shown = rows.slice(start, start + PAGE);
    const grid = table(COLUMNS, shown);
    grid.querySelectorAll("th").forEach((heading, column) => {
      const [isSorted, { title }] = [column === view.column, COLUMNS[column]];
      const onclick = () => turn({ column, ascending: !isSorted || !view.ascending, page: 0 });
      fill(
        set(heading, { "aria-sort": isSorted && (view.ascending ? "ascending" : "descending") }),
        html("button", { type: "button", onclick }, title),
      );
    });
    grid.querySelectorAll("tbody tr").forEach((row, index) => {
      set(row, {
        "data-key": shown[index].id,
        class: shown[index].id === selected && "selected",
        onclick: (event) => {
          // The focus comes back to it when the experiment is closed.
          event.currentTarget.querySelector("a").focus({ preventScroll: true });
          store.update({ selected: shown[index].id });
        },
      });
    });
    const pager = (/** @type {string} */ name, /** @type {number} */ first) =>
      html(
        "button",
        {
          type: "button",
          disabled: first < 0 || first >= rows.length,
          onclick: () => turn({ page: first / PAGE }),
        },
        name,
      );
    const omitted = model.data.omitted.discard + model.data.omitted.crash;
    const extent = `${whole(start + 1)}–${whole(start + shown.length)} of ${count(rows.length, "row")}${reached < model.steps.length ? " up to the playhead" : ""}`;
    const note = omitted ? `. ${whole(omitted)} early ones that were not kept are counted but not shown` : "";
    refresh(
      panel,
      grid,
      html(
        "div",
        { class: "pager" },
        html("span", {}, extent + note),
        html("span", { class: "buttons" }, pager("Previous", start - PAGE), pager("Next", start + PAGE)),
      ),
    );
  }

  store.onChange(["filter"], () => void (view.page = 0));
  store.watch(["model", "filter", "selected", "playing"], draw);
  store.onChange(["shown"], ({ playing }) => void ((!playing || performance.now() - drawnAt > REDRAW_MS) && draw()));
}
