// The report of `maze analyze`.

/** @import {Study} from "./study.js" */
import { byId, fill, html, onResize, table } from "./dom.js";
import { count } from "./format.js";
import { glyph } from "./marks.js";
import { colourAt } from "./model.js";
import { noveltyLevels, paretoTable, qualityAgainstNovelty } from "./novelty-figures.js";
import { saveSvg } from "./save.js";
import { distribution, runningBest } from "./score-figures.js";
import { sharingAxes } from "./study.js";
import { mountTheme } from "./theme.js";
import { distances, heatMaps, ideaMap, techniqueShares } from "./variety-figures.js";

const GAP = 24;
const ON_A_PHONE = ["run", ">best", ">entropy"];

/** @type {Study} */
const study = JSON.parse(byId("data").textContent ?? "");
study.runs.forEach((run, index) => (run.colour = colourAt(index)));
const { runs, rubric, map } = study;
const rated = runs.filter((run) => run.novelty);

/**
 * @typedef {object} Figure
 * @property {string} title
 * @property {string} caption
 * @property {(width: number) => SVGSVGElement[]} draw Each panel, at the given width.
 * @property {number} panelWidth The least that a panel needs, to stand beside others.
 * @property {HTMLElement | null} [below]
 * @property {string} [absent] Why there may be nothing to draw.
 */

/** @param {number} panels */
const sideBySide = (panels) => Math.max(330, 1000 / Math.max(1, panels));

/** @type {Figure[]} */
const FIGURES = [
  {
    title: "Scores",
    caption: "Each dot is a valid idea. The solid line is the run's median.",
    draw: (width) => sharingAxes(runs).map((group) => distribution(group, width)),
    panelWidth: 1000,
  },
  {
    title: "Novelty levels",
    caption: "Ideas at each level of the rubric, model-labelled.",
    draw: (width) => (rubric && rated.length ? [noveltyLevels(rated, rubric, width)] : []),
    absent: "Novelty was not rated.",
    panelWidth: 1000,
  },
  {
    title: "Quality against novelty",
    caption: "The Pareto set is those of a run's ten best ideas that are on the novel side.",
    draw: (width) => (rubric ? sharingAxes(rated).map((group) => qualityAgainstNovelty(group, rubric, width)) : []),
    absent: "Novelty was not rated.",
    below: rubric && rated.length ? paretoTable(rated, rubric) : null,
    panelWidth: sideBySide(sharingAxes(rated).length),
  },
  {
    title: "Component by approach",
    caption: `What the ideas changed, and how. ${rated.length ? "The judge's labels, where it rated the idea." : "Both are read from the descriptions."}`,
    draw: (width) => (map.points.length ? heatMaps(study, width) : []),
    panelWidth: 330,
  },
  {
    title: "The idea map",
    caption: `Ideas that are alike by ${map.method} lie together; the axes mean nothing. A distance near 0 is the same idea, perhaps at another setting, and the line is the median.`,
    draw: (width) => (map.points.length ? [ideaMap(study, width), distances(study, width)] : []),
    panelWidth: 480,
  },
  {
    title: "Running best",
    caption: "The best valid score so far, whether or not it was kept.",
    draw: (width) => sharingAxes(runs).map((group) => runningBest(group, width)),
    panelWidth: sideBySide(sharingAxes(runs).length),
  },
  {
    title: "Techniques",
    caption:
      "Each part of a bar is one technique, as wide as its share. More parts, and more even ones, give a higher entropy.",
    draw: (width) => (runs.some((run) => run.diversity.unique_technique_count) ? [techniqueShares(runs, width)] : []),
    absent: "No description names a technique that maze knows.",
    panelWidth: 1000,
  },
];

const legend = () => runs.map(({ name, colour }) => ({ key: glyph({ kind: "keep", colour }), label: name }));

/**
 * @param {Figure} figure
 * @param {number} index
 */
function card({ title, caption, draw, panelWidth, absent, below }, index) {
  const [panels, ruler, name] = [html("div", { class: "panels" }), html("div"), `figure-${index + 1}`];
  const save = () =>
    panels
      .querySelectorAll("svg")
      .forEach((panel, at) => saveSvg(panel, `maze-${name}${at ? `-${at + 1}` : ""}`, legend()));
  const button = html("button", { type: "button", onclick: save }, "Save SVG");
  const paint = () => {
    const across = Math.max(1, Math.floor((ruler.clientWidth + GAP) / (panelWidth + GAP)));
    const drawn = draw(Math.floor((ruler.clientWidth + GAP) / across - GAP));
    fill(panels, drawn.length ? drawn : html("p", { class: "empty" }, absent ?? "There are no ideas to show."));
    button.hidden = !drawn.length;
  };
  const heading = html(
    "figcaption",
    {},
    html("div", {}, html("h2", {}, `Figure ${index + 1}. ${title}`), html("p", { class: "muted" }, caption)),
    button,
  );
  const element = html("figure", { id: name, class: "card" }, heading, ruler, panels, below);
  return { element, ruler, paint };
}

const columns = study.titles.map((title, index) => ({
  title: title.replace(">", ""),
  class: `${title.startsWith(">") ? "number" : index ? "" : "name"} ${ON_A_PHONE.includes(title) ? "" : "optional"}`,
  cell: (/** @type {string[]} */ row) => row[index],
}));
const findings = study.findings.map(({ text, figure }) =>
  html("li", {}, `${text} `, figure && html("a", { href: `#figure-${figure}` }, `Figure\u00a0${figure}`)),
);
const cards = FIGURES.map(card);

mountTheme();
byId("subject").textContent = "analysis";
document.title = `${runs.map((run) => run.name).join(", ")} · maze`;
fill(
  byId("analysis"),
  html(
    "section",
    {},
    html("h1", {}, `Analysis of ${count(runs.length, "run")}`),
    html("ul", {}, findings),
    html(
      "p",
      { class: "runs-key" },
      legend().map(({ key, label }) => html("span", {}, key, label)),
    ),
    html("p", { class: "muted" }, study.notes.join(" ")),
  ),
  html("section", { class: "card" }, table(columns, study.rows)),
  cards.map(({ element }) => element),
);
for (const { ruler, paint } of cards) {
  paint();
  onResize(ruler, paint);
}
document.getElementById(location.hash.slice(1))?.scrollIntoView();
