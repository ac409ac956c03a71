import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { seeded } from "./harness.js";

globalThis.d3 = await import("d3");
const { layOut } = await import("../src/layout.js");
const { robustRange } = await import("../src/scale.js");

test("a wild value on either side stays outside the range, unless it is essential", () => {
  const random = seeded(3);
  for (let round = 0; round < 300; round++) {
    const tame = Array.from({ length: 4 + Math.floor(random() * 60) }, () => 1 + random());
    const wild = random() < 0.5 ? 1e6 : -1e6;
    const [low, high] = robustRange([...tame, wild], []);
    assert.ok(robustRange([...tame, wild], [wild]).includes(wild));
    assert.ok(low >= 0.9 && high <= 2.1 && low < high, `${low} to ${high}`);
  }
});

test("steady progress stays inside the range, however long the plateau after it", () => {
  const records = [100, 60, 35, 20, 12, 10];
  assert.deepEqual(robustRange([...records, ...Array(200).fill(10.01)], records), [10, 100]);
});

test("keeps go from left to right, and no marks overlap", () => {
  const random = seeded(5);
  for (let round = 0; round < 25; round++) {
    const keepRate = random() ** 2;
    let from;
    const steps = Array.from({ length: 1 + Math.floor(random() * 250) }, (_, index) => {
      const step = {
        index,
        from,
        segment: 0,
        category: `${index % 3}`,
        kind: random() < keepRate ? "keep" : "discard",
        share: random() - 0.5,
      };
      from = step.kind === "keep" ? step : from;
      return step;
    });
    const places = layOut(steps, 3);
    const kept = places.filter((_, index) => steps[index].kind === "keep");
    assert.ok(kept.every((place, index) => !index || place.x > kept[index - 1].x));
    assert.ok(places.every((a) => places.every((b) => a === b || Math.hypot(a.x - b.x, a.y - b.y) > a.r + b.r - 1)));
  }
});

test("the integrity hash for the CDN is that of the pinned D3", () => {
  const read = (path) => readFileSync(new URL(path, import.meta.url));
  const hash = createHash("sha384").update(read("../node_modules/d3/dist/d3.min.js")).digest("base64");
  assert.equal(JSON.parse(read("../package.json")).config.d3Integrity, `sha384-${hash}`);
});
