// The view of what a merge would bring.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { PHONE, Project, fitsTheWindow, isInView, launch, shows, text, visit } from "./harness.js";

const HOSTILE = "<img src=x onerror=alert(1)>";
const browser = await launch();
after(() => browser.close());

/** A run whose experiments are these shell lines, one after the other. */
function searched(lines, settings = "") {
  const cases = lines.map((line, index) => `${index + 1}) ${line} ;;`).join("\n");
  const project = Project.withWorker(`echo DESCRIPTION: change $MAZE_ID\ncase $MAZE_ID in\n${cases}\nesac`, 1);
  project.shell(`echo "${settings}" >> maze.toml`);
  project.commit();
  project.maze("run", "--experiments", String(lines.length));
  return project;
}

/** Runs git on the run's branch, as a user would. */
function onTheBranch(project, ...commands) {
  project.git("switch -q maze/main");
  for (const command of commands) project.git(command);
  project.git("switch -q -");
}

const rows = (page, group) => page.locator(`#${group} li`).allInnerTexts();

const night = searched(
  ["echo -11 > parts/tiny", `(echo '-0.05 ${HOSTILE}'; yes 0 | head -1207) > parts/huge`, "echo -1 > parts/base"],
  "reviewer.command = 'echo VERDICT: accept: sound, says the reviewer'",
);

test("each keep has its gain, size, files, price, review and the command that drops it", () =>
  visit(browser, night.page(), async (page) => {
    await page.click("#to-change");
    const [tiny, huge, edit] = await rows(page, "keeps");
    assert.match(tiny, /^11% better\s+100 → 89\s+\+1 −0\s+#1 change 1[^]*Files\s+parts\/tiny[^]*maze drop 1$/);
    assert.match(huge, /\+1,208 −0[^]*Also changed\s+size 2 → 1210[^]*Review\s+.*sound/);
    assert.match(edit, /\+1 −1/);
    assert.match(await text(page, "#change p"), /3 commits[^]*git merge maze\/main/);
  }));

test("the diff is whole, by file, as wide as the page, and stays text", () =>
  visit(browser, `${night.page()}#change`, async (page) => {
    const names = night.git("diff --name-only HEAD maze/main").split("\n");
    assert.deepEqual(await page.locator("#files summary b").allInnerTexts(), names);
    assert.equal(await page.locator("#files .added").count(), 1210);
    await shows(page, "#files .added", HOSTILE);
    assert.ok((await page.locator("#files pre").first().boundingBox()).width > 1300);
    await page.click('#keeps a:text("parts/tiny")');
    assert.ok(await isInView(page, '#files .added:text-is("+-11")'));
    await page.click("#change > p", { position: { x: 2, y: 2 } });
    await page.keyboard.press(" ");
    assert.equal(await text(page, "#position"), "3 of 3");
    assert.equal(await text(page, "#play"), "Play");
  }));

test("the change fits a phone", () =>
  visit(browser, `${night.page()}#change`, async (page) => assert.ok(await fitsTheWindow(page)), PHONE));

test("a shareable page has the sizes alone, in a file that the next page leaves alone", async () => {
  const url = night.page("--shareable");
  night.page();
  assert.doesNotMatch(readFileSync(fileURLToPath(url), "utf8"), /parts\/|onerror=alert|says the reviewer/);
  await visit(browser, `${url}#change`, async (page) =>
    assert.match(await text(page, "#change"), /11% better[^]*\+1,208[^]*left out/),
  );
});

test("a large file is drawn once it is opened, and says where it is cut", () => {
  const project = searched([`(echo -1; yes '0 ${"x".repeat(99)}' | head -3000) > parts/large`]);
  return visit(browser, `${project.page()}#change`, async (page) => {
    assert.equal(await page.locator("#files pre").count(), 0);
    await page.click("#files summary b");
    await shows(page, "#files pre", /cut short; `git diff \w+ \w+` has the rest/);
  });
});

test("keeps whose code is gone get no credit, and the user's own commits are named", () => {
  const project = searched(["echo -1 > parts/a", "echo -5 > parts/a", "echo -2 > parts/b", "echo -3 > parts/c"]);
  project.write("README", "Mine\n");
  onTheBranch(project, "reset -q --hard HEAD^", "revert --no-edit HEAD", "add README", "commit -qm 'My own note'");
  return visit(browser, `${project.page()}#change`, async (page) => {
    assert.match((await rows(page, "keeps")).join("|"), /^[^|]*#2 change 2[^|]*$/);
    assert.match((await rows(page, "gone")).join("|"), /^overwritten[^|]*#1 [^|]*\|reverted[^|]*#3 [^|]*$/);
    assert.doesNotMatch(await text(page, "#gone"), /better|maze drop/);
    assert.deepEqual(await rows(page, "absent"), ["#4 change 4"]);
    assert.match(await text(page, "#others"), /Revert "change 3"[^]*My own note[^]*README[^]*by T/);
    const credits = await page.locator("#story .result small").allInnerTexts();
    assert.deepEqual(credits, ["start", "overwritten", "4.04% better", "reverted", "off the branch"]);
  });
});

test("after a replay a keep shows its new commit, a merged one keeps its credit, and the base is named", () => {
  const project = searched(["echo -1 > parts/a", "echo -2 > parts/b"]);
  project.git("switch -qc elsewhere");
  project.git("merge -q --squash maze/main^");
  project.git("commit -qm 'Take the first keep'");
  project.git("switch -q -");
  project.maze("run", "--onto", "elsewhere", "--experiments", "2");
  const commit = project.git("rev-parse --short=12 maze/main");
  return visit(browser, `${project.page()}#change`, async (page) => {
    assert.match((await rows(page, "keeps")).join("|"), new RegExp(`^[^|]*#2 [^|]*${commit}[^|]*$`));
    assert.match(await text(page, "#underneath"), /Take the first keep/);
    assert.equal(await page.locator("#absent, #story .gone").count(), 0);
    await page.click('#keeps a[href="#2"]');
    assert.match(await text(page, "#detail"), new RegExp(`Commit\\s+${commit}`));
  });
});

test("a served page follows the branch", async (t) => {
  const project = searched(["echo -1 > parts/a"]);
  await visit(browser, (await project.serve(t)).url, async (page) => {
    await shows(page, "#live", "Finished");
    await page.click("#tab-change");
    onTheBranch(project, "revert --no-edit HEAD");
    await shows(page, "#gone", "reverted");
  });
});
