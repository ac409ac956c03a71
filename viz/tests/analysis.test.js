import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { Project, fitsTheWindow, launch, saved, searchRows, text, visit } from "./harness.js";

const HOSTILE = "</script><img src=x onerror=alert(1)>";
const JUDGE = `const items = require("fs").readFileSync(0, "utf8").split("<items>")[1].split("\\n").filter((line) => line[0] === "{");
  const text = ${JSON.stringify(HOSTILE)};
  for (const { id, idea } of items.map((line) => JSON.parse(line))) console.log(JSON.stringify({ id, score: 1 + (idea.length % 5),
    explanation: text, primary_mechanism: text, evidence: [], components: [text], approaches: ["add"], technique_tags: [] }));`;
const browser = await launch();
after(() => browser.close());

function report(project, ...args) {
  project.maze("analyze", ...args, "--output", "out");
  return pathToFileURL(join(project.folder, "out/report.html")).href;
}

test("a rated report has seven figures, which fit a phone", () => {
  const project = Project.withLog([...searchRows(40, 0.2), [77.3, "discard", HOSTILE]]);
  project.write("judge.cjs", JUDGE);
  project.write("maze.toml", `judge.command = "node ${join(project.folder, "judge.cjs")}"`);
  const url = report(project, "results.tsv", Project.withLog(searchRows(60, 0.1)).folder, "--rubric", "prior-art");
  return visit(
    browser,
    url,
    async (page) => {
      assert.equal(await page.locator("figure:has(svg)").count(), 7);
      assert.match(await page.locator("#figure-1").textContent(), /1 worse, not shown/);
      assert.match(await page.locator("#figure-3").textContent(), /1 worse, not shown/);
      // One ring is the key's.
      const front = await page.locator("#figure-3 td.wide").allInnerTexts();
      assert.equal(front.length + 1, await page.locator("#figure-3 .pareto").count());
      assert.match(front[0], /#\d+ \w+[^]*Rated [12], /);
      await page.locator("#figure-3 .mark.discard").last().hover({ force: true });
      assert.ok((await page.locator("#tooltip").innerText()).includes(HOSTILE));
      assert.ok(await fitsTheWindow(page));
    },
    { viewport: { width: 375, height: 720 } },
  );
});

test("a report without ratings, or without ideas, says so", () => {
  const [baseline, crashed] = [[[1, "keep", "baseline"]], [[0, "crash", "a"]]].map((rows) => Project.withLog(rows));
  return visit(browser, report(baseline, ".", crashed.folder), async (page) => {
    assert.match(await page.locator("#figure-2").innerText(), /Novelty was not rated/);
    assert.doesNotMatch(await page.locator("main").innerHTML(), /NaN|undefined/);
  });
});

test("the report begins with findings, names the most varied search, and keeps that column on a phone", () => {
  const narrow = Project.withLog([
    [200, "keep", "baseline"],
    ...[1, 2, 3, 4, 5].map((step) => [200 - step, "keep", `add dropout, loss ${201 - step} → ${200 - step}`]),
  ]);
  narrow.shell("cp results.tsv narrow.tsv");
  narrow.write("varied.tsv", Project.withLog(searchRows(30, 0.2)).shell("cat results.tsv"));
  const use = async (page) => {
    assert.match(
      await text(page, "main > :first-child ul"),
      /varied\S* was the most varied[^]*narrow\S* was the least/,
    );
    assert.ok(await page.getByRole("columnheader", { name: "entropy" }).isVisible());
    // The searches lie far apart, and share one axis all the same.
    assert.equal(await page.locator("#figure-1 .panels > svg").count(), 1);
    const approaches = await page.locator("#figure-4 .panels > svg").first().locator("text").allTextContents();
    assert.ok(approaches.includes("add") && !approaches.includes("decrease"), `${approaches}`);
    assert.match((await saved(page, "#figure-1 button")).toString(), />narrow[^]*>varied[^]*>narrow[^]*>varied/);
  };
  return visit(browser, report(narrow, "narrow.tsv", "varied.tsv", "--no-balance"), use, {
    viewport: { width: 375, height: 720 },
  });
});

test("a short log does not make the worst search the best, and variety cites a figure that shows it", () => {
  const project = Project.withLog([
    [9, "keep", "baseline"],
    [8, "keep", "add dropout"],
  ]);
  const long = Project.withLog([
    [9, "keep", "baseline"],
    [8.5, "keep", "switch to AdamW with label smoothing"],
    [1, "keep", "wider layers"],
  ]);
  project.shell("cp results.tsv short.tsv");
  project.write("long.tsv", long.shell("cat results.tsv"));
  return visit(browser, report(project, "short.tsv", "long.tsv"), async (page) => {
    const findings = await page.locator("main > :first-child li").allInnerTexts();
    assert.match(findings[0], /^Over the whole runs, long has the best loss: 1,/);
    assert.match(findings[1], /^Within the first 2 valid ideas of each run, short has the best loss: 8,/);
    assert.match(findings.join(), /long was cut to 2 of its 3 valid ideas. The best of them all is 1,/);
    assert.match(await text(page, "table"), /8.5 \(uncut 1\)/);

    const variety = page.locator("li", { hasText: "most varied" });
    const [, techniques, bits] = (await variety.innerText()).match(/(\d+ techniques), with an entropy of (\S+ bits)/);
    const figure = page.locator(await variety.locator("a").getAttribute("href"));
    assert.ok((await figure.textContent()).includes(`${techniques}, ${bits}`));
    assert.equal(await figure.locator(".share").count(), parseInt(techniques) + 1);
  });
});
