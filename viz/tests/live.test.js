// A served page says what is so about the run and the server, and moves nothing that the reader has touched.

import assert from "node:assert/strict";
import { once } from "node:events";
import { after, test } from "node:test";
import { Project, launch, marks, searchRows, shows, text, visit } from "./harness.js";

const browser = await launch();
after(() => browser.close());

const TIME = /\d\d?[:.]\d\d/.source;
/** The browser logs each request that fails. */
const OFFLINE = { tolerated: /Failed to load resource/ };
/** A shell line that waits until `open` is called with the same name. */
const gate = (name) => `until [ -e "$HOME/${name}" ]; do sleep 0.05; done`;
const open = (project, name) => project.write(`../${name}`, "");
const WINS = `echo -1 > parts/p$MAZE_ID; echo DESCRIPTION: change $MAZE_ID`;

test("a run reads not begun, running and finished, and its results appear", async (t) => {
  const project = Project.withWorker(`${gate("go")}; ${WINS}`, 1);
  await visit(browser, (await project.serve(t)).url, async (page) => {
    await shows(page, "#live", "Not begun");
    assert.match(await text(page, "#maze"), /No experiments yet/);
    project.start(t, "run", "--experiments", "2");
    await shows(page, "#workers", "proposing");
    await shows(page, "h1", "Baseline 100");
    await shows(page, "#live", "Running");
    open(project, "go");
    await shows(page, "#live", new RegExp(`^Finished .*${TIME}`));
    assert.equal(await text(page, "h1"), "100 → 98");
    assert.match(await text(page, "#summary"), /Stopped\s+.*2 experiments[^]*git merge maze\/main/);
    assert.match(await text(page, "#workers"), /idle\s+2 tried, 2 kept/);
    assert.equal(await marks(page), 3);
  });
});

test("a run reads waiting and why during an outage, and died once it is killed", async (t) => {
  const bench = `if [ -e "$HOME/down" ]; then echo device lost >&2; exit 1; fi; echo METRIC loss=1`;
  const project = Project.withWorker(`touch "$HOME/down"; ${WINS}`, 1, { "bench.sh": bench });
  await visit(browser, (await project.serve(t)).url, async (page) => {
    const search = project.start(t, "run");
    await shows(page, "#live", new RegExp(`^Waiting since .*${TIME}`));
    assert.match(await text(page, "#notice"), /gives up in \d+[hm] [^]*device lost/);
    search.kill("SIGKILL");
    await shows(page, "#live", new RegExp(`^Died after .*${TIME}`));
    assert.match(await text(page, "#summary"), /Resume\s+maze run/);
    assert.ok(await page.locator("#notice").isHidden());
    assert.equal(await page.locator("#workers .phase").count(), 0);
  });
});

test("a paused server, a stopped one and a typo in maze.toml are each named, and recovered from", async (t) => {
  const project = Project.withWorker(gate("go"), 1);
  const { server, url } = await project.serve(t);
  project.start(t, "run");
  const use = async (page) => {
    const isWell = async () => {
      await shows(page, "#live", "Running");
      await shows(page, "#workers", "proposing");
      await page.locator("#notice").waitFor({ state: "hidden" });
    };
    await isWell();
    server.kill("SIGSTOP");
    await shows(page, "#live", "Not answering");
    assert.match(await text(page, "#workers"), /unknown/);
    server.kill("SIGCONT");
    await isWell();

    project.shell("echo 'workers = [' >> maze.toml");
    await shows(page, "#notice", /maze.toml cannot be read[^]*line/);
    assert.deepEqual([await text(page, "#live"), await text(page, "h1")], ["Running", "Baseline 100"]);
    project.shell("git checkout -q maze.toml");
    await isWell();

    server.kill();
    await once(server, "exit");
    await shows(page, "#live", "Disconnected");
    assert.doesNotMatch(await text(page, "#workers"), /proposing/);
    await project.serve(t, "--port", new URL(url).port);
    await isWell();
  };
  await visit(browser, url, use, OFFLINE);
});

test("in a stream, a worker's card has its new change and the one that is still measured", async (t) => {
  const bench = `if [ -e parts/p1 ]; then ${gate("never")}; fi; echo METRIC loss=1`;
  const project = Project.withWorker(`[ $MAZE_ID = 1 ] || ${gate("never")}; ${WINS}`, 1, { "bench.sh": bench });
  project.start(t, "run", "--schedule", "stream");
  await visit(browser, (await project.serve(t)).url, async (page) => {
    await shows(page, ".worker", /proposing.*#2 .*#1 measuring.*change 1/);
    assert.equal(await page.locator(".worker").count(), 1);
  });
});

test("the page of one run shows neither the workers nor the state of another", async (t) => {
  const project = Project.withWorker(`[ $MAZE_ID = 1 ] || ${gate("never")}; ${WINS}`, 1);
  project.maze("run", "--experiments", "1");
  project.start(t, "run", "--run", "second");
  const [latest, first] = [await project.serve(t), await project.serve(t, "--run", "main")];
  await visit(browser, latest.url, async (page) => {
    await shows(page, "#subject", "run second");
    await shows(page, "#workers", "proposing");
  });
  await visit(browser, first.url, async (page) => {
    await shows(page, "#live", "Finished");
    assert.match(await text(page, "#workers"), /^Worker 0.*\s+idle\s+1 tried, 1 kept$/);
  });
});

test("an update moves no scroll, focus, zoom, selection or playhead", async (t) => {
  const project = Project.withLog(searchRows(150, 0.3));
  project.maze("insight", "Dropout helps");
  const touched = () => ({
    scroll: [scrollY, document.getElementById("story").scrollTop],
    focus: document.activeElement.outerHTML,
    zoom: document
      .querySelector("#maze > svg > g")
      .getAttribute("transform")
      .match(/scale.*/)[0],
    isOpen: document.getElementById("insight-p001").open,
    pager: document.querySelector(".pager").textContent.split(" of")[0],
    playhead: document.getElementById("scrub").value,
  });
  await visit(browser, (await project.serve(t)).url, async (page) => {
    await shows(page, "#live", "Watching the log");
    await page.locator("#scrub").fill("140");
    await page.click("#zoom-in");
    await page.click("#tab-insights");
    await page.click("#insight-p001 summary");
    await page.click("#tab-table");
    await page.getByRole("button", { name: "Next" }).click();
    const focusable = ["#story li:nth-child(20) a", "#table tr:nth-child(3) a", "[data-kind=crash]", ".pager button"];
    for (const [round, selector] of focusable.entries()) {
      // Firefox would scroll to the focused element only after the scrolling below.
      const target = page.locator(selector).first();
      await target.evaluate((element) => element.focus({ preventScroll: true }));
      await page.evaluate(() => {
        scrollTo(0, 200);
        document.getElementById("story").scrollTop = 300;
      });
      const before = await page.evaluate(touched);
      assert.deepEqual(before.scroll, [200, 300]);
      project.shell(`printf -- '-\\t${1 - round / 10}\\tkeep\\tleap\\n' >> results.tsv`);
      await shows(page, "#position", `of ${150 + round}`);
      assert.deepEqual(await page.evaluate(touched), before, selector);
    }
    await page.locator("#story .what").nth(9).selectText();
    const selected = () => page.evaluate(() => String(getSelection()));
    const selection = await selected();
    project.shell("printf -- '-\\t9\\tdiscard\\tlast\\n' >> results.tsv");
    await shows(page, "#position", "of 154");
    assert.ok(selection && selection === (await selected()));
  });
});

test("while a worker thinks, its action shows, the clocks run and the cost is unknown until it is reported", async (t) => {
  const worker = `echo reading the code; ${gate("go")}; echo '<b>writing'; ${gate("done$MAZE_ID")}; echo USAGE: tokens=9 usd=0.25`;
  const project = Project.withWorker(`${worker}; ${WINS}`, 1);
  project.start(t, "run", "--experiments", "2");
  await visit(browser, (await project.serve(t)).url, async (page) => {
    await shows(page, ".worker", /proposing \d+s.*reading the code/);
    assert.match(await text(page, ".tiles"), /Cost\s+unknown/);
    for (const clock of [page.locator(".phase"), page.locator(".tiles > div", { hasText: "Time" })])
      await clock.filter({ hasNotText: await clock.textContent() }).waitFor();
    open(project, "go");
    await shows(page, ".worker", "<b>writing");
    open(project, "done1");
    await shows(page, ".tiles", "Cost so far$0.25");
  });
});

test("a run that fails gives the error, in its baseline too", async (t) => {
  const project = Project.withWorker("echo 401 invalid api key >&2; exit 1", 1, {
    "bench.sh": `if [ ! -e "$HOME/data" ]; then echo no such data >&2; exit 1; fi; echo METRIC loss=1`,
  });
  await visit(browser, (await project.serve(t)).url, async (page) => {
    assert.throws(() => project.maze("run"));
    await shows(page, "#live", /^Failed/);
    assert.match(await text(page, "#summary"), /the baseline failed[^]*no such data/);
    open(project, "data");
    assert.throws(() => project.maze("run"));
    await shows(page, "#summary", "401 invalid api key");
  });
});

test("an older run that is resumed is followed, and reads stopped once it is stopped", async (t) => {
  const project = Project.withWorker(gate("go"), 1);
  project.maze("run", "--experiments", "0");
  project.maze("run", "--run", "second", "--experiments", "0");
  await visit(browser, (await project.serve(t)).url, async (page) => {
    await shows(page, "#live", "Finished");
    const search = project.start(t, "run");
    await shows(page, "#workers", "proposing");
    assert.deepEqual([await text(page, "#live"), await text(page, "#subject")], ["Running", "project · run main"]);
    search.kill("SIGINT");
    await shows(page, "#live", new RegExp(`^Stopped .*${TIME}`));
  });
});

test("a judge's rulings appear without a reload", async (t) => {
  const project = Project.withLog([
    [2, "keep", "baseline"],
    [1, "keep", "add dropout"],
  ]);
  const judge = `const items = require("fs").readFileSync(0, "utf8").split("<items>")[1].split("\\n").filter((line) => line[0] === "{");
    const rulings = [{ insight: "p001", relation: "violated", confidence: 1 }];
    for (const line of items) console.log(JSON.stringify({ id: JSON.parse(line).id, rulings }));`;
  project.write("judge.cjs", judge);
  project.write("maze.toml", `judge.command = "node ${project.folder}/judge.cjs"`);
  project.maze("insight", "Dropout helps");
  await visit(browser, (await project.serve(t)).url, async (page) => {
    await shows(page, "#live", "Watching the log");
    await page.click("#tab-insights");
    await page.click("#insight-p001 summary");
    await shows(page, "#insight-p001", "followed (technique)");
    project.maze("insights", "eval");
    await shows(page, "#insight-p001", "violated (command");
  });
});
