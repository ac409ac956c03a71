import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { Project, fitsTheWindow, launch, marks, saved, searchRows, text, visit } from "./harness.js";

const HOSTILE = "</script><!--<script><img src=x onerror=alert(1)>{{ 1 + 1 }}";
const browser = await launch();
after(() => browser.close());

// The first batch has two winners, so one is stacked; then a loss, and a crash.
const run = Project.withWorker(
  `echo 'DESCRIPTION: change '$MAZE_ID
   case $MAZE_ID in 1) echo -10 ;; 2) echo '-5 ${HOSTILE}' ;; 3) echo 7 ;; *) echo 'crash: secret detail' ;; esac > parts/p$MAZE_ID; sleep 0.3`,
  2,
);
run.maze("run", "--experiments", "4");

test("the headline, the chart and the workers follow the playhead", () =>
  visit(browser, run.page(), async (page) => {
    assert.equal(await text(page, "h1"), "100 → 85");
    assert.match(await text(page, ".tiles"), /15% better[^]*2\skept, 1\sdiscarded, 1\scrashed/);
    assert.equal(await marks(page), 5);
    assert.equal(await page.locator("#maze .link.stacked").count(), 1);
    await page.locator("#scrub").fill("1");
    assert.equal(await text(page, "h1"), "Baseline 100");
    assert.equal(await marks(page), 1);
    assert.equal(await page.locator("#summary.ahead").count(), 1);
    assert.equal(await page.locator("#chart .mark").count(), 1);
    assert.match(await text(page, "#workers"), /proposing\s+#1 /);
    await page.click("#forward");
    assert.equal(await text(page, "h1"), "100 → 90");
    await page.selectOption("#speed", "4");
    await page.click("#play");
    await page.getByText("4 of 4", { exact: true }).waitFor();
    assert.equal(await text(page, "#play"), "Play");
  }));

test("the golden walk tells each step, by keyboard alone", () =>
  visit(browser, run.page(), async (page) => {
    await page.keyboard.press("g");
    assert.match(await text(page, "#caption"), /^Baseline: loss 100/);
    await page.keyboard.press("ArrowRight");
    await page.keyboard.press("ArrowRight");
    assert.match(await text(page, "#caption"), /Step 2 of 2: change 2\s+#2, .*90 → 85 \(5.56% better\)/);
    await page.focus("#maze");
    await page.keyboard.press("ArrowUp");
    assert.equal(await text(page, "#detail h2"), "change 2");
    await page.keyboard.press("Escape");
    assert.ok(await page.locator("#detail").isHidden());
  }));

test("a link or a click selects an experiment, and its diff and log stay text", () =>
  visit(browser, `${run.page()}#2`, async (page) => {
    assert.equal(await text(page, ".diff .added"), `+-5 ${HOSTILE}`);
    assert.ok((await text(page, ".log")).includes(HOSTILE));
    assert.match(await text(page, "#detail"), /First written on\s+#0[^]*screen\s+95[^]*size\s+3/);
    for (const figure of ["#maze", "#chart"]) {
      await page.keyboard.press("Escape");
      const { x, y, width, height } = await page.locator(`${figure} .mark.crash`).boundingBox();
      await page.mouse.click(x + width / 2, y + height / 2);
      assert.match(await text(page, "#detail"), /crashed: failed[^]*secret detail/);
      assert.ok(page.url().endsWith("#4"));
      assert.equal(await page.locator(".ring.selected").count(), 2);
    }
  }));

test("a shareable page holds no diff and no log", async () => {
  const url = run.page("--shareable");
  assert.doesNotMatch(readFileSync(fileURLToPath(url), "utf8"), /secret detail|onerror=alert/);
  await visit(browser, `${url}#4`, async (page) =>
    assert.match(await text(page, "#detail"), /crashed: failed[^]*left out/),
  );
});

test("filters and search narrow the maze and the table, which sorts", () => {
  const rows = [
    [1, "keep", "baseline"],
    [1.2, "discard", "add dropout"],
    [0.9, "keep", "more dropout"],
    [0, "crash", "wider layers"],
    [1.1, "discard", "use AdamW"],
  ];
  return visit(browser, Project.withLog(rows).page(), async (page) => {
    const listed = () => page.locator("#table td.wide").allInnerTexts();
    await page.click("[data-category=regularization]");
    assert.deepEqual([await listed(), await marks(page)], [["add dropout", "more dropout"], 2]);
    await page.click("[data-kind=keep]");
    assert.deepEqual(await listed(), ["more dropout"]);
    await page.getByText("Show all").click();
    await page.fill("#search", "ADAM");
    assert.deepEqual(await listed(), ["use AdamW"]);
    await page.fill("#search", "");
    await page.getByRole("button", { name: "Value" }).click();
    assert.deepEqual(await listed(), ["more dropout", "baseline", "use AdamW", "add dropout", "wider layers"]);
    await page.click("#tab-scoreboard");
    assert.match(await text(page, "#scoreboard"), /regularization\s+2\s+1\s+0\s+100%/);
  });
});

test("hostile text is shown as it is, and saved charts are well formed", () => {
  const project = Project.withLog([
    [1, "keep", HOSTILE],
    [0.5, "keep", HOSTILE],
    [2, HOSTILE, HOSTILE],
  ]);
  project.maze("insight", HOSTILE);
  return visit(browser, `${project.page()}#1`, async (page) => {
    assert.equal(await text(page, "#detail h2"), HOSTILE);
    await page.click("#tab-insights");
    await page.click("#insight-p001 summary");
    await page.getByText("Changelog").waitFor();
    assert.equal(await text(page, "#insight-p001 td.wide"), `#1 ${HOSTILE}`);
    assert.equal(await page.locator(".health section").count(), 6);
    assert.equal(await page.locator("img").count(), 0);
    assert.match((await saved(page, "#save-svg")).toString(), /^<svg [^>]*xmlns=[^]*stroke="rgb\(224, 161, 0\)"/);
    assert.equal((await saved(page, "#save-png")).subarray(1, 4).toString(), "PNG");
  });
});

test("empty, one-node and all-crash logs explain themselves", async () => {
  const states = [
    [[], /No experiments yet/],
    [[[1, "keep", "baseline"]], /baseline is measured/],
    [
      [
        [0, "crash", "a"],
        [0, "crash", "b"],
      ],
      /Nothing was kept/,
    ],
  ];
  for (const [rows, note] of states) {
    await visit(browser, Project.withLog(rows).page(), async (page) => {
      assert.match(await text(page, "#maze .empty"), note);
      for (const key of [" ", "g", "ArrowLeft", "f", "+"]) await page.keyboard.press(key);
      assert.doesNotMatch(await text(page, "main"), /NaN|undefined|null/);
    });
  }
});

test("the same data gives the same picture, which fits a phone with no labels overlapping", async () => {
  const url = Project.withLog(searchRows(300, 0.1)).page();
  const picture = () => visit(browser, url, (page) => page.locator("#maze > svg").innerHTML());
  assert.equal(await picture(), await picture());
  const phone = { viewport: { width: 375, height: 720 }, colorScheme: "dark" };
  await visit(
    browser,
    url,
    async (page) => {
      assert.ok(await fitsTheWindow(page));
      const isDark = await page.evaluate(() => matchMedia("(prefers-color-scheme: dark)").matches);
      assert.equal(await page.getAttribute("html", "data-theme"), isDark ? "dark" : "light");
      const boxes = await page
        .locator(".label rect")
        .evaluateAll((all) => all.map((label) => label.getBoundingClientRect().toJSON()));
      const overlap = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
      assert.ok(!boxes.some((a) => boxes.some((b) => overlap(a, b))));
      const names = await page.locator(".label .name").allTextContents();
      assert.deepEqual(names.slice(0, 2), ["Best: 1.698033", "Baseline"]);
    },
    phone,
  );
});

test("a side line is a corridor that rejoins the golden path", () => {
  const project = Project.withWorker(
    `if [ $MAZE_ID = 1 ]; then echo 3 > parts/rewrite; echo 'FOLLOW-UP: tune it'
     elif [ ! -e parts/rewrite ] || [ -e parts/tuned ]; then echo 1 > parts/p$MAZE_ID
     elif [ -e parts/half ]; then echo -8 > parts/tuned; else echo -2 > parts/half; fi`,
    1,
  );
  project.maze("run", "--experiments", "40");
  const { target } = JSON.parse(project.maze("graph")).origins.find((origin) => origin.kind === "line");
  return visit(browser, `${project.page()}#${target}`, async (page) => {
    const stretches = async () => (await page.locator("#maze .link.line").getAttribute("d")).match(/M/g).length;
    // From the baseline to the rewrite, to the half-tuned one, and to the keep.
    assert.equal(await stretches(), 3);
    assert.equal(await page.locator(".key", { hasText: "side line" }).count(), 1);
    assert.match(await text(page, "#detail"), /Side line of\s+#1\s+The line is\s+won/);
    await page.locator("#scrub").fill("2");
    assert.equal(await stretches(), 1);
  });
});

test("the baseline and the best are on a scale of two ticks or more, however far from the rest", async () => {
  const plateau = (value) => [1, 2, 3, 4, 5, 6, 7, 8, 9].map((step) => [value + step / 1000, "discard", "no gain"]);
  const logs = [
    [[900, "keep", "baseline"], [1, "keep", "fix"], ...plateau(1), [1e9, "discard", "wild"]],
    [[5, "keep", "baseline"], ...plateau(5), [-4000, "keep", "leap"]],
    [
      [1000.00004, "keep", "baseline"],
      [1000.00001, "keep", "a hair"],
    ],
    [
      [2, "keep", "baseline"],
      [1.05, "keep", "between two round numbers"],
    ],
    [[0, "keep", "baseline"]],
  ];
  for (const rows of logs) {
    await visit(browser, Project.withLog(rows).page(), async (page) => {
      const { heights, lanes, ticks } = await page.locator("#chart > svg").evaluate((chart) => {
        const all = (selector) => [...chart.querySelectorAll(selector)];
        const paths = all(".mark.keep").map((path) => path.getAttribute("d"));
        return {
          heights: [...paths.join("").matchAll(/M[\d.]+ ([\d.]+)/g)].map(([, y]) => Number(y)),
          lanes: all(".gutter").map(({ y, height }) => [y.baseVal.value, y.baseVal.value + height.baseVal.value]),
          ticks: all("text[dy]").map((tick) => tick.textContent),
        };
      });
      assert.equal(new Set(heights).size, rows.filter(([, status]) => status === "keep").length);
      assert.ok(!heights.some((y) => lanes.some(([top, bottom]) => y >= top && y <= bottom)), `${rows}`);
      assert.ok(ticks.length > 1 && new Set(ticks).size === ticks.length, `${ticks}`);
    });
  }
});

test("a saved chart has a legend, as SVG and as PNG", () =>
  visit(browser, run.page(), async (page) => {
    const [svg, png] = [(await saved(page, "#save-svg")).toString(), await saved(page, "#save-png")];
    for (const label of ["best so far", "kept", "discarded", "crashed", "baseline"])
      assert.ok(svg.includes(`>${label}<`), label);
    const [height, onPage] = [
      Number(svg.match(/height="([\d.]+)"/)[1]),
      (await page.locator("#chart").boundingBox()).height,
    ];
    assert.ok(height > onPage);
    assert.equal(png.readUInt32BE(20), 2 * height);
  }));
