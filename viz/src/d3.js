// D3 is a classic script in the page, embedded or from a CDN.

export const d3 = /** @type {typeof import("d3")} */ (Reflect.get(globalThis, "d3"));

if (!d3) {
  document.body.textContent = "This page could not load D3. It needs the network, unless maze is built with npm.";
  throw new Error("D3 is missing");
}
