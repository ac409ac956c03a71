// Links to experiments and to insights, which say what they lead to.

/** @import {Child} from "./dom.js" */
/** @import {Model} from "./model.js" */
import { byId, html } from "./dom.js";
import { clip } from "./format.js";

const MOST_CHARACTERS = 90;

/** @param {number} id */
export const linkTo = (id) => html("a", { href: `#${id}` }, `#${id} `);

/**
 * An id that no run has gets no link.
 * @param {Model} model
 * @param {number} id
 */
export function describedLink(model, id) {
  const step = model.byId.get(id);
  const cited = model.data.elsewhere[id];
  const description = (step ?? cited)?.description;
  if (description === undefined) return html("span", {}, `#${id}`);
  return html("a", { href: `#${id}` }, `#${id} ${clip(description, MOST_CHARACTERS)}`, cited && ` (run ${cited.run})`);
}

/** @param {string} id */
function revealInsight(id) {
  byId("tab-insights").click();
  const found = byId(`insight-${id}`);
  found.setAttribute("open", "");
  found.querySelector("summary")?.focus();
}

/**
 * @param {Model} model
 * @param {string} id
 */
export function insightLink({ data }, id) {
  const known = data.insights.find((insight) => insight.id === id);
  const label = `${id} ${clip(known?.text ?? data.other_insights[id] ?? "", MOST_CHARACTERS)}`;
  if (!known) return html("span", {}, label);
  const onclick = (/** @type {Event} */ event) => {
    event.preventDefault();
    revealInsight(id);
  };
  return html("a", { href: `#insight-${id}`, onclick }, label);
}

/**
 * maze's own words, with each id of an insight or an experiment made a link.
 * @param {Model} model
 * @param {string} text
 * @returns {Child[]}
 */
export const withLinks = (model, text) =>
  text.split(/(\bp\d{3,}\b|#\d+)/).map((part, index) => {
    if (index % 2 === 0) return part;
    return part.startsWith("#") ? describedLink(model, Number(part.slice(1))) : insightLink(model, part);
  });
