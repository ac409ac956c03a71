// Builds elements. Strings only ever become text nodes or attribute values, never markup.

import morphdom from "morphdom";

/** @typedef {Node | string | number | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => void)>} Attributes */

/** The names that listeners were set under. They are properties, which morphdom does not copy. */
const listenerNames = new Set();

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes Functions are listeners, named like `onclick`. False and null leave one out.
 * @returns {E}
 */
export function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      listenerNames.add(name);
      Object.assign(element, { [name]: value });
    } else if (value === false || value === null || value === undefined) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : String(value));
  }
  return element;
}

/**
 * Replaces an element's children.
 * @template {Element} E
 * @param {E} element
 * @param {(Child | Child[])[]} children
 * @returns {E}
 */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat()) {
    if (child !== false && child !== null && child !== undefined)
      element.append(child instanceof Node ? child : String(child));
  }
  return element;
}

/**
 * As `fill`, but the elements that are there stay, and with them the reader's focus, scrolling and selection. They are
 * matched by `id` or `data-key`, and else in order. A listener must therefore find its element through its event.
 * @template {Element} E
 * @param {E} element
 * @param {(Child | Child[])[]} children
 * @returns {E}
 */
export function refresh(element, ...children) {
  const focused = document.activeElement;
  morphdom(element, html("div", {}, ...children), {
    childrenOnly: true,
    getNodeKey: (node) => node instanceof Element && (node.id || node.getAttribute("data-key")),
    onBeforeElUpdated(old, fresh) {
      // Whether it is open stays the reader's choice.
      fresh.toggleAttribute("open", old.hasAttribute("open"));
      for (const name of listenerNames) Reflect.set(old, name, Reflect.get(fresh, name));
      return true;
    },
  });
  // Moving an element takes its focus.
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return fill(set(document.createElement(tag), attributes), ...children);
}

/**
 * @template {keyof SVGElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(set(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes), ...children);
}

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * A list of labelled values. Those without a value are left out.
 * @param {[string, Child | Child[]][]} pairs
 */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => (Array.isArray(value) ? value.length : value));
  return html(
    "dl",
    { class: "facts" },
    known.flatMap(([label, value]) => [html("dt", {}, label), html("dd", {}, value)]),
  );
}

/**
 * @template R
 * @typedef {{title: string, class?: string, cell: (row: R) => Child | Child[]}} Column
 */

/**
 * @template R
 * @param {Column<R>[]} columns
 * @param {R[]} rows
 */
export function table(columns, rows) {
  const titles = columns.map((column) => html("th", { class: column.class, scope: "col" }, column.title));
  const line = (/** @type {R} */ row) =>
    html(
      "tr",
      {},
      columns.map((column) => html("td", { class: column.class }, column.cell(row))),
    );
  return html(
    "div",
    { class: "scrolls" },
    html("table", {}, html("thead", {}, html("tr", {}, titles)), html("tbody", {}, rows.map(line))),
  );
}

/**
 * Calls `draw` whenever the element's size changes.
 * @param {Element} element
 * @param {() => void} draw
 */
export function onResize(element, draw) {
  let known = `${element.clientWidth} ${element.clientHeight}`;
  new ResizeObserver(() => {
    const size = `${element.clientWidth} ${element.clientHeight}`;
    if (size !== known) requestAnimationFrame(draw);
    known = size;
  }).observe(element);
}

export const prefersStillness = () => matchMedia("(prefers-reduced-motion: reduce)").matches;
