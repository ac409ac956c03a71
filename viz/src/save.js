// Saves a figure as a file that looks the same outside the page.

import { html, set, svg } from "./dom.js";
import { textWidth } from "./labels.js";

/** @typedef {{key: SVGSVGElement, label: string}[]} Legend */

const PAINT = [
  "fill",
  "fill-opacity",
  "stroke",
  "stroke-width",
  "stroke-opacity",
  "stroke-dasharray",
  "stroke-linecap",
  "stroke-linejoin",
  "opacity",
  "font-family",
  "font-size",
  "font-weight",
];
const PNG_SCALE = 2;
const ROW = 20;
const MARGIN = 12;
const KEY_WIDTH = 24;

/**
 * The legend in rows, from `top` down.
 * @param {Legend} legend
 * @param {number} width
 * @param {number} top
 */
function laidOut(legend, width, top) {
  let [x, y] = [MARGIN, top];
  const entries = legend.flatMap(({ key, label }) => {
    const needed = KEY_WIDTH + textWidth(label) + MARGIN;
    if (x > MARGIN && x + needed > width) [x, y] = [MARGIN, y + ROW];
    const [left, isLine] = [x, key.classList.contains("line-key")];
    x += needed;
    const mark = svg("g", { transform: `translate(${left + (isLine ? 0 : 5)} ${y + (isLine ? 5 : 3)})` }, [
      ...key.children,
    ]);
    return [mark, svg("text", { x: left + KEY_WIDTH, y: y + 14 }, label)];
  });
  return { entries, bottom: legend.length ? y + ROW + MARGIN / 2 : top };
}

/**
 * @param {SVGSVGElement} figure
 * @param {Legend} legend
 */
function standalone(figure, legend) {
  const { width, height: top } = figure.getBoundingClientRect();
  const { entries, bottom: height } = laidOut(legend, width, top);
  const parts = [...figure.children].map((part) => part.cloneNode(true));
  const paper = svg("rect", { width, height, style: "fill: var(--card)" });
  const content = svg("g", { style: figure.getAttribute("style") }, parts);
  const copy = svg("svg", { width, height, viewBox: `0 0 ${width} ${height}` }, paper, content, entries);
  // The page's styles apply only to what is in the page.
  document.body.append(copy);
  const painted = [...copy.querySelectorAll("*")].map((element) => {
    const style = getComputedStyle(element);
    return { element, paint: Object.fromEntries(PAINT.map((name) => [name, style.getPropertyValue(name)])) };
  });
  copy.remove();
  for (const { element, paint } of painted) set(element, { class: null, style: null, ...paint });
  return new Blob([new XMLSerializer().serializeToString(copy)], { type: "image/svg+xml" });
}

/**
 * @param {Blob} content
 * @param {string} name
 */
const download = (content, name) => html("a", { href: URL.createObjectURL(content), download: name }).click();

/**
 * @param {SVGSVGElement} figure
 * @param {string} name
 * @param {Legend} legend
 */
export const saveSvg = (figure, name, legend) => download(standalone(figure, legend), `${name}.svg`);

/**
 * @param {SVGSVGElement} figure
 * @param {string} name
 * @param {Legend} legend
 */
export async function savePng(figure, name, legend) {
  const image = html("img", { src: URL.createObjectURL(standalone(figure, legend)) });
  await image.decode();
  const canvas = html("canvas", { width: image.width * PNG_SCALE, height: image.height * PNG_SCALE });
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  canvas.toBlob((png) => png && download(png, `${name}.png`));
}
