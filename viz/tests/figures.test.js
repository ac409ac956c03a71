// The page's figures are those of `maze status`. MAZE_LOGS=FOLDER also holds each log in that folder to it.

import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { extname, join } from "node:path";
import { after, test } from "node:test";
import { Project, launch, searchRows, seeded, visit } from "./harness.js";

const browser = await launch();
after(() => browser.close());

const NUMBER = String.raw`-?\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?`;
const CHANGE = new RegExp(`(${NUMBER}) → (${NUMBER}) \\((${NUMBER})% (better|worse)`, "g");
const read = (digits) => Number(digits.replaceAll(",", ""));

/** What the page says at the end of the run, and at each stop of the golden walk. */
function figures() {
  const text = (element) => element.textContent.replaceAll("\u00a0", " ");
  const all = (selector) => [...document.querySelectorAll(selector)];
  const pairs = (selector) => Object.fromEntries(all(selector).map(({ children }) => [...children].map(text)));
  const [title, story, position] = ["h1", "#story p", "#position"].map((selector) => text(all(selector)[0]));
  const found = { title, story, position, tiles: pairs(".tiles > div"), lines: pairs("#summary > div"), walk: [] };
  document.getElementById("golden-only").click();
  for (let stop = 0; stop < all("#story li").length; stop++) {
    found.walk.push(all("#caption > *").map(text));
    document.getElementById("forward").click();
  }
  return found;
}

/** Every percentage follows from the two numbers before it. */
function assertConsistent(words, direction) {
  for (const [whole, ...parts] of words.matchAll(CHANGE)) {
    const [before, after, percent] = parts.slice(0, 3).map(read);
    const gain = (direction === "lower" ? before - after : after - before) / Math.abs(before);
    assert.ok(Math.abs((100 * gain) / (parts[3] === "better" ? percent : -percent) - 1) < 0.06, whole);
  }
}

async function assertAgree(project) {
  const [printed, { summary }] = [project.maze("status"), JSON.parse(project.maze("status", "--json"))];
  const field = (label) => printed.match(new RegExp(`^${label} +(.*)`, "m"))?.[1];
  const { title, story, position, tiles, lines, walk } = await visit(browser, project.page(), (page) =>
    page.evaluate(figures),
  );

  const [attempts, counts] = field("Experiments").split(": ");
  assert.equal(tiles.Experiments.replace(/(?<=\d),(?=\d)/g, ""), attempts + counts);
  assert.equal(position.replaceAll(",", ""), `${attempts} of ${attempts}`);
  for (const [label, words] of Object.entries(lines)) assert.equal(words.split("\n")[0], field(label), label);
  const { result, totals } = summary;
  if (!result?.steps) return assert.doesNotMatch(title + story, /→|\d steps? from/);

  const [, change, values, gain, steps] = field("Gain").match(
    /^(.*?)(?:, but| since|:).*?(\S+ → \S+), a gain of (.*?)(?: \(95.*)? in (.*)/,
  );
  assert.equal(title, values);
  assert.ok(tiles.Gain.startsWith(`${change}by ${gain}`), tiles.Gain);
  assert.ok(story.startsWith(`${steps} from`), story);
  const lastStep = walk.findLast(([heading]) => heading.startsWith("Step "));
  assert.ok(lastStep[0].startsWith(`Step ${result.steps} of ${result.steps}:`), lastStep[0]);
  assert.ok(lastStep[1].endsWith(`In all, ${values} (${change}).`), lastStep[1]);
  const stepCount = totals.reduce((sum, total) => sum + total.steps, 0);
  assert.equal(walk.filter(([heading]) => heading.startsWith("Step ")).length, stepCount);
  if (totals.every((total) => total.direction === result.direction))
    for (const [heading, detail] of walk)
      if (!heading.startsWith("Baseline")) assertConsistent(detail, result.direction);
  return { title, ...tiles };
}

const keeps = (...values) => values.map((value, index) => [value, "keep", index ? `change ${index}` : "baseline"]);
const piLog = (...entries) =>
  new Project({ "autoresearch.jsonl": entries.map((entry) => `${JSON.stringify(entry)}\n`).join("") });
const config = (metricName, bestDirection) => ({ type: "config", name: "search", metricName, bestDirection });
const piRuns = (first, segment, ...values) =>
  values.map((metric, index) => ({
    run: first + index,
    commit: "abc1234",
    metric,
    status: "keep",
    description: `change ${first + index}`,
    segment,
  }));

const LOGS = {
  "a search": [() => Project.withLog(searchRows(200, 0.1, seeded(7))), /^2 → /],
  "keeps that were worse than the best": [() => Project.withLog(keeps(10, 8, 9, 8.5, 6, 7)), /^10 → 6$/],
  "a baseline of 0": [() => Project.withLog(keeps(0, -2, -3)), /^0 → -3$/],
  "values below 0": [() => Project.withLog(keeps(-10, -12, -15)), /^-10 → -15$/],
  "values that differ by a hair": [
    () => Project.withLog(keeps(1000.00004, 1000.00003, 1000.00001)),
    /^1000.00004 → 1000.00001$/,
  ],
  "a crash before the baseline": [() => Project.withLog([[0, "crash", "typo"], ...keeps(5, 4)]), /^5 → 4$/],
  "segments that go on from each other": [
    () => piLog(config("ms", "lower"), ...piRuns(1, 0, 100, 80, 70), config("ms", "lower"), ...piRuns(4, 1, 70, 60)),
    /^100 → 60$/,
  ],
  "a change of metric": [
    () => piLog(config("ms", "lower"), ...piRuns(1, 0, 100, 80), config("score", "higher"), ...piRuns(3, 1, 3, 4, 6)),
    /^3 → 6$/,
  ],
};
for (const [name, [make, title]] of Object.entries(LOGS))
  test(`the page agrees with status on a log with ${name}`, async () =>
    assert.match((await assertAgree(make())).title, title));

test("the page agrees with status on a log with no gain", () => assertAgree(Project.withLog(keeps(1, 2))));

test("the page agrees with status across a touched scorer, and then a changed one", async () => {
  const project = Project.withWorker("test $MAZE_ID != 2 && echo -10 > parts/p$MAZE_ID", 1);
  project.maze("run", "--experiments", "3");
  project.shell("echo ' # touched' >> bench.sh");
  project.commit();
  project.maze("run", "--experiments", "4");
  const joined = await assertAgree(project);
  assert.deepEqual([joined.title, joined.Experiments], ["100 → 70", "43 kept, 0 discarded, 1 crashed"]);
  project.shell("sed -i.old 's/100 + s/1000 + s/' bench.sh");
  project.commit();
  project.maze("run", "--experiments", "5");
  assert.equal((await assertAgree(project)).title, "970 → 960");
});

test("the page agrees with status on a noisy run, before and after it is verified", async () => {
  const bench = `cat parts/* | awk -v r=$(($(od -An -N1 -tu1 /dev/urandom))) '{s += $1} END {print "METRIC loss=" 100 + s + r / 128}'`;
  const project = Project.withWorker("echo -20 > parts/p$MAZE_ID", 2, { "bench.sh": bench });
  project.maze("run", "--experiments", "2");
  assert.match((await assertAgree(project)).Gain, /±/);
  project.maze("verify");
  assert.match((await assertAgree(project)).Gain, /±.*verified/);
});

const folder = process.env.MAZE_LOGS;
for (const name of folder ? readdirSync(folder).filter((name) => /\.(tsv|jsonl)$/.test(name)) : []) {
  const asAdopted = extname(name) === ".tsv" ? "results.tsv" : "autoresearch.jsonl";
  test(`the page agrees with status on ${name}`, () =>
    assertAgree(new Project({ [asAdopted]: readFileSync(join(folder, name)) })));
}
