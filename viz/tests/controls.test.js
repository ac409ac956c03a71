// Searching, the address, the keyboard's focus, the theme and the insights.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Project, launch, shows, text, visit } from "./harness.js";

const browser = await launch();
after(() => browser.close());

const discards = Array.from({ length: 120 }, () => [3, "discard", "wider"]);
const url = Project.withLog([
  [2, "keep", "start"],
  [1.875, "keep", "add dropout"],
  [0, "crash", "deeper"],
  ...discards,
]).page();
const listed = async (page) => (await page.locator("#table td a").allInnerTexts()).map((id) => id.trim());

test("search finds an outcome, a value and an id, and the baseline is no keep", () =>
  visit(browser, url, async (page) => {
    const queries = {
      kept: "#1",
      keep: "#1",
      crashed: "#2",
      1.875: "#1",
      "#12": "#12",
      baseline: "#0",
      "kept DROP": "#1",
    };
    for (const [query, id] of Object.entries(queries)) {
      await page.fill("#search", query);
      assert.deepEqual(await listed(page), [id], query);
    }
    await page.fill("#search", "");
    await page.click("[data-kind=keep]");
    assert.deepEqual(await listed(page), ["#1"]);
  }));

test("search says how many it found", () =>
  visit(browser, url, async (page) => {
    for (const [query, count] of Object.entries({
      wider: "120 matches",
      deeper: "1 match",
      zebra: "0 matches",
      "": "",
    })) {
      await page.fill("#search", query);
      assert.equal(await text(page, "#matches"), count);
    }
  }));

test("the table follows the playhead", () =>
  visit(browser, url, async (page) => {
    await page.locator("#scrub").fill("2");
    assert.deepEqual(await listed(page), ["#0", "#1"]);
    assert.match(await text(page, ".pager"), /up to the playhead/);
    await page.click("#play");
    await shows(page, ".pager", /of \d\d+ rows/);
  }));

test("Back closes an experiment, however many were opened, and Forward opens it again", () =>
  visit(browser, url, async (page) => {
    await page.click('#table a[href="#2"]');
    await page.click('#detail a[href="#1"]');
    assert.equal(await text(page, "#detail h2"), "add dropout");
    await page.evaluate(() => history.back());
    await page.locator("#detail").waitFor({ state: "hidden" });
    assert.equal(await page.evaluate(() => location.href), url);
    await page.evaluate(() => history.forward());
    await shows(page, "#detail h2", "add dropout");
  }));

test("closing an experiment gives the focus back, and Space then plays", async () => {
  const ways = [
    ['#story a[href="#1"]', (page) => page.keyboard.press("Escape")],
    ['#table a[href="#2"]', (page) => page.getByRole("button", { name: "Close" }).click()],
  ];
  for (const [link, close] of ways) {
    await visit(browser, url, async (page) => {
      await page.focus(link);
      await page.keyboard.press("Enter");
      assert.equal(await page.evaluate(() => document.activeElement.id), "detail");
      await close(page);
      assert.ok(await page.locator(link).evaluate((element) => element === document.activeElement), link);
      await page.keyboard.press(" ");
      assert.equal(await text(page, "#play"), "Pause");
      assert.ok(await page.locator("#detail").isHidden());
    });
  }
});

test("the theme is remembered", () =>
  visit(browser, url, async (page) => {
    assert.equal(await page.getAttribute("html", "data-theme"), "light");
    await page.click("#theme");
    await page.reload();
    assert.equal(await page.getAttribute("html", "data-theme"), "dark");
  }));

test("insights link to experiments by their descriptions, and say how many there is no room for", () => {
  const project = Project.withLog([
    [2, "keep", "baseline"],
    [1, "keep", "add dropout"],
  ]);
  project.maze("insight", "Dropout helps, unlike #0");
  const word = (number) => [...String(number * 7919)].map((digit) => "bcdfghklmn"[digit]).join("a");
  const insights = Array.from({ length: 304 }, (_, index) => ({
    id: `p${100 + index}`,
    text: `${word(index + 1)} ${word(index + 500)}`,
    status: "active",
    source: "user",
    created_at: "2025-01-01T00:00:00Z",
    changes: [],
  }));
  project.write("more.yaml", JSON.stringify({ format: 1, insights }));
  project.maze("insights", "import", "more.yaml");
  return visit(browser, project.page(), async (page) => {
    await page.click("#tab-insights");
    assert.match(await text(page, "#insights .empty"), /300 of 305 insights[^]*maze insights --all/);
    await page.locator(".health a", { hasText: "p001 Dropout helps" }).first().click();
    await shows(page, "#insight-p001 .facts a", "#0 baseline");
    await page.locator("#insight-p001 a", { hasText: "#1 add dropout" }).click();
    assert.equal(await text(page, "#detail h2"), "add dropout");
  });
});
