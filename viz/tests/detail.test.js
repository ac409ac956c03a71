// What the panel says of an experiment, and how it treats its reader.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { PHONE, Project, isInView, launch, searchRows, shows, text, visit } from "./harness.js";

const browser = await launch();
after(() => browser.close());

const listed = async (page) => (await page.locator("#table td a").allInnerTexts()).map((id) => id.trim());
const jsonl = (...entries) => entries.map((entry) => `${JSON.stringify(entry)}\n`).join("");
const CONFIG = { type: "config", metricName: "loss", bestDirection: "lower" };

const crashing = Project.withWorker("touch parts/broken", 1, {
  "bench.sh": `if [ -e parts/broken ]; then seq -f 'step %g' 30; seq -f '  in frame %g' 30 >&2; echo 'ValueError: shapes differ' >&2; exit 1; fi
    echo METRIC loss=1`,
});
crashing.maze("run", "--experiments", "1");

test("a crash's cause is in view at once, and can be searched for", () =>
  visit(
    browser,
    `${crashing.page()}#1`,
    async (page) => {
      assert.match(await text(page, "#detail .why"), /shapes differ/);
      assert.ok(await isInView(page, "#detail .why"));
      await page.fill("#search", "valueerror");
      assert.deepEqual(await listed(page), ["#1"]);
    },
    PHONE,
  ));

test("on a phone, Close stays in view", () =>
  visit(
    browser,
    `${crashing.page()}#1`,
    async (page) => {
      const scrolled = await page.locator("#detail").evaluate((panel) => (panel.scrollTo(0, 9999), panel.scrollTop));
      assert.ok(scrolled > 100 && (await isInView(page, "#detail header button")));
    },
    PHONE,
  ));

test("Space in the panel leaves the replay alone", () =>
  visit(browser, crashing.page(), async (page) => {
    await page.click('#table a[href="#1"]');
    await page.keyboard.press(" ");
    assert.deepEqual([await text(page, "#play"), await text(page, "#position")], ["Play", "1 of 1"]);
  }));

test("closing a row or an insight's evidence takes the reader back to it", () => {
  const project = Project.withLog(searchRows(60, 0.3));
  project.maze("insight", "Dropout helps");
  const returnsFrom = async (page, selector) => {
    const opener = page.locator(selector).last();
    await opener.scrollIntoViewIfNeeded();
    const place = await page.evaluate(() => scrollY);
    await opener.click();
    assert.ok((await page.evaluate(() => scrollY)) < place);
    await page.keyboard.press("Escape");
    assert.equal(await page.evaluate(() => scrollY), place);
    assert.ok(await opener.evaluate((element) => element.closest("tr").contains(document.activeElement)));
  };
  return visit(browser, project.page(), async (page) => {
    await returnsFrom(page, "#table td.wide");
    await page.click("#tab-insights");
    await page.click("#insight-p001 summary");
    await returnsFrom(page, "#insight-p001 td a");
  });
});

test("the runs under a baseline's mean are those that it is the mean of", () => {
  const bench = `cat parts/* | awk -v r=$((MAZE_SEED % 100)) '{s += $1} END {print "METRIC loss=" 100 + s + r / 100}'`;
  const project = Project.withWorker("echo -20 > parts/a", 1, { "bench.sh": bench });
  project.maze("run", "--experiments", "1");
  project.maze("verify");
  return visit(browser, `${project.page()}#0`, async (page) => {
    const [, runs] = (await text(page, "#detail .why")).match(/(\d+) runs/);
    assert.equal(await page.locator("#detail tbody").first().locator("tr").count(), Number(runs));
    assert.match(await text(page, "#detail"), /Other runs[^]*verify/);
  });
});

test("a side line gives its plan, its next step and its state, and its steps are compared with the best", () => {
  const project = Project.withWorker(
    `if [ $MAZE_ID = 1 ]; then echo 3 > parts/rewrite; echo 'FOLLOW-UP: tune the depth'
     elif [ $MAZE_ID = 2 ]; then echo -10 > parts/win
     elif [ -e parts/rewrite ]; then echo -2 > parts/half; echo 'FOLLOW-UP: stop early'
     else echo $((MAZE_ID + 10)) > parts/loss; fi`,
    1,
  );
  const nextStep = () => JSON.parse(project.maze("graph")).nodes.find((node) => node.value === 101);
  for (let budget = 10; budget < 40 && !nextStep(); budget += 2) project.maze("run", "--experiments", String(budget));
  const { id } = nextStep();
  return visit(browser, `${project.page()}#${id}`, async (page) => {
    const panel = await text(page, "#detail");
    assert.match(panel, /Against the best\s+90 → 101 \(12.2% worse\)/);
    assert.match(panel, /The line is\s+open[^]*Plan\s+tune the depth\s+Next step\s+stop early/);
    for (const query of ["side line", "depth", "open"]) {
      await page.fill("#search", query);
      assert.deepEqual((await listed(page)).slice(0, 2), ["#1", `#${id}`], query);
    }
  });
});

test("an imported row that was not kept has its reason, and not the diff of the keep before it", () => {
  const project = Project.withWorker("", 1);
  const base = project.git("rev-parse --short HEAD");
  project.write("parts/base", "-1\n");
  project.commit();
  const commit = project.git("rev-parse --short HEAD");
  const log = jsonl(
    CONFIG,
    { commit: base, metric: 100, status: "keep", description: "baseline" },
    { commit, metric: 99, status: "keep", description: "lower" },
    { commit, metric: 0, status: "crash", description: "wider", asi: { error: "out of memory" } },
  );
  project.write("autoresearch.jsonl", log);
  return visit(browser, `${project.page()}#1`, async (page) => {
    assert.equal(await text(page, "#detail .added"), "+-1");
    await page.click('#table a[href="#2"]');
    assert.equal(await text(page, "#detail .why"), "out of memory");
    assert.equal(await page.locator("#detail .diff").count(), 0);
  });
});

test("the scale of a short first segment does not stand beside the curve of the next", () => {
  const run = (metric) => ({ metric, status: "keep", description: "change" });
  const later = Array.from({ length: 60 }, (_, index) => run(100 - index));
  const project = new Project({ "autoresearch.jsonl": jsonl(CONFIG, run(5000), CONFIG, ...later) });
  return visit(browser, project.page(), async (page) => {
    const ticks = (await page.locator("#chart text[dy]").allTextContents()).map((tick) => parseFloat(tick));
    assert.ok(ticks.length > 1 && ticks.every((tick) => tick <= 100), `${ticks}`);
  });
});

test("evidence from another run has a link, which opens it", () => {
  const project = Project.withWorker("echo -1 > parts/p$MAZE_ID; echo DESCRIPTION: add dropout", 1);
  project.maze("run", "--experiments", "1");
  project.maze("insight", "Dropout helps");
  project.maze("run", "--run", "second", "--experiments", "0");
  return visit(browser, project.page(), async (page) => {
    await shows(page, "#subject", "run second");
    await page.click("#tab-insights");
    await page.click("#insight-p001 summary");
    await page.locator("#insight-p001 a", { hasText: "#1 add dropout (run main)" }).click();
    assert.match(await text(page, "#detail"), /add dropout[^]*loss\s+99[^]*maze viz --run main/);
  });
});
