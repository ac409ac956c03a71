// Saves a figure as a file that looks the same outside the page.

import { html, set, svg } from "./dom.js";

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

/** @param {SVGSVGElement} figure */
function standalone(figure) {
  const copy = /** @type {SVGSVGElement} */ (figure.cloneNode(true));
  const originals = figure.querySelectorAll("*");
  copy.querySelectorAll("*").forEach((element, index) => {
    const style = getComputedStyle(originals[index]);
    set(element, {
      class: null,
      style: null,
      ...Object.fromEntries(PAINT.map((name) => [name, style.getPropertyValue(name)])),
    });
  });
  const { width, height } = figure.getBoundingClientRect();
  copy.prepend(svg("rect", { width, height, fill: getComputedStyle(figure).getPropertyValue("--card") }));
  set(copy, { width, height, viewBox: `0 0 ${width} ${height}`, style: null });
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
 */
export const saveSvg = (figure, name) => download(standalone(figure), `${name}.svg`);

/**
 * @param {SVGSVGElement} figure
 * @param {string} name
 */
export async function savePng(figure, name) {
  const image = html("img", { src: URL.createObjectURL(standalone(figure)) });
  await image.decode();
  const canvas = html("canvas", { width: image.width * PNG_SCALE, height: image.height * PNG_SCALE });
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  canvas.toBlob((png) => png && download(png, `${name}.png`));
}
