import assert from "node:assert/strict";
import { test } from "node:test";
import { layOut } from "../src/layout.js";
import { robustRange } from "../src/scale.js";
import { seeded } from "./harness.js";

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

test("keeps lie in level rows, unlike a chart, and no marks overlap", () => {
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
    const isInLine = (last, place) => place.y === last.y || (place.x === last.x && place.y > last.y);
    assert.ok(kept.slice(1).every((place, index) => isInLine(kept[index], place)));
    assert.ok(places.every((a) => places.every((b) => a === b || Math.hypot(a.x - b.x, a.y - b.y) > a.r + b.r - 1)));
  }
});
