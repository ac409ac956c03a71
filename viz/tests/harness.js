// Real projects, the real binary, and a browser with no network: Chromium, or Firefox with MAZE_BROWSER=firefox.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium, firefox } from "playwright-core";

const MAZE = process.env.MAZE ?? fileURLToPath(new URL("../../target/debug/maze", import.meta.url));
const IS_FIREFOX = process.env.MAZE_BROWSER === "firefox";
const root = mkdtempSync(join(tmpdir(), "maze-viz-"));
process.on("exit", () => rmSync(root, { recursive: true, force: true }));

const onPath = (names) =>
  execFileSync("sh", ["-c", names.map((name) => `command -v ${name}`).join(" || ")], { encoding: "utf8" }).trim();

const downloadsPath = mkdtempSync(join(root, "downloads-"));

export function launch() {
  if (IS_FIREFOX) {
    // This channel drives an ordinary Firefox, over WebDriver BiDi.
    return firefox.launch({
      channel: "moz-firefox",
      downloadsPath,
      executablePath: onPath(["firefox-esr", "firefox"]),
      env: { PATH: process.env.PATH, HOME: mkdtempSync(join(root, "home-")) },
      firefoxUserPrefs: { "network.dns.disabled": true, "network.proxy.type": 0, "ui.prefersReducedMotion": 1 },
    });
  }
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? onPath(["chromium"]),
    args: [
      "--disable-quic",
      "--disable-background-networking",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
  });
}

export class Project {
  constructor(files = {}) {
    const home = mkdtempSync(join(root, "home-"));
    this.folder = join(home, "project");
    const env = { PATH: process.env.PATH, HOME: home, MAZE_WRITABLE: home };
    this.options = { cwd: this.folder, encoding: "utf8", stdio: "pipe", env };
    mkdirSync(this.folder);
    for (const [name, content] of Object.entries(files)) this.write(name, content);
  }

  /** Rows are a value, a status and a description. */
  static withLog(rows) {
    return new Project({
      "results.tsv": `commit\tloss\tstatus\tdescription\n${rows.map((row) => `-\t${row.join("\t")}\n`).join("")}`,
    });
  }

  /** The loss is 100 plus the numbers in parts/. */
  static withWorker(worker, count, files = {}) {
    const project = new Project({
      "maze.toml": `edit = ["parts"]\nmetric = { name = "loss", direction = "lower" }\nbenchmark.command = "sh bench.sh"\nworkers = { command = "sh worker.sh", count = ${count}, repair = false }\n`,
      "bench.sh": `cat parts/* >&2; ! grep -q crash parts/* && cat parts/* | awk '{s += $1} END {print "METRIC loss=" 100 + s; print "METRIC size=" NR}'`,
      "worker.sh": worker,
      "parts/base": "0\n",
      ...files,
    });
    project.shell("git init -q");
    project.commit();
    return project;
  }

  shell(command) {
    return execFileSync("sh", ["-c", command], this.options);
  }

  commit() {
    this.git("add '*.sh' maze.toml parts");
    this.git("commit -qm Edit");
  }

  git(command) {
    return this.shell(`git -c user.name=T -c user.email=t@example.com ${command}`).trim();
  }

  write(name, content) {
    mkdirSync(dirname(join(this.folder, name)), { recursive: true });
    writeFileSync(join(this.folder, name), content);
  }

  maze(...args) {
    return execFileSync(MAZE, args, this.options);
  }

  /** The process ends with the test `t`, at the latest. */
  start(t, ...args) {
    const child = spawn(MAZE, args, this.options);
    t.after(() => child.kill("SIGKILL"));
    return child;
  }

  async serve(t, ...flags) {
    const server = this.start(t, "viz", "--serve", ...(flags.includes("--port") ? flags : ["--port", "0", ...flags]));
    return { server, url: (await once(server.stdout, "data")).toString().trim() };
  }

  page(...flags) {
    return pathToFileURL(this.maze("viz", ...flags).trim()).href;
  }
}

/** Runs `use` on the page, then fails if it logged an error or asked for anything from elsewhere. `tolerated` matches errors that are expected. */
export async function visit(browser, url, use, { tolerated, ...options } = {}) {
  const context = await browser.newContext({
    viewport: { width: 1440, height: 900 },
    ...options,
    // Firefox takes these from its preferences alone.
    ...(IS_FIREFOX ? { colorScheme: null } : { reducedMotion: "reduce" }),
  });
  const problems = [];
  const isOwn = (other) => /^(file|data|blob):/.test(other) || (url.startsWith("http") && other.startsWith(url));
  await context.route(
    (other) => !isOwn(other.href),
    (route) => {
      problems.push(`request for ${route.request().url()}`);
      return route.abort();
    },
  );
  const page = await context.newPage();
  page.setDefaultTimeout(30_000);
  page.on(
    "console",
    (message) =>
      ["error", "warning"].includes(message.type()) &&
      !tolerated?.test(message.text()) &&
      problems.push(message.text()),
  );
  page.on("pageerror", (error) => problems.push(error.stack));
  page.on("dialog", (dialog) => problems.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
  try {
    await page.goto(url);
    assert.deepEqual(problems, []);
    const result = await use(page);
    assert.deepEqual(problems, []);
    return result;
  } finally {
    await context.close();
  }
}

export const PHONE = { viewport: { width: 375, height: 720 } };

export const text = (page, selector) => page.locator(selector).first().innerText();

/** Waits until the element holds `hasText`, a string or a pattern. */
export const shows = (page, selector, hasText) => page.locator(selector, { hasText }).first().waitFor();

/** How many marks of the maze are at full strength. */
export const marks = (page) =>
  page
    .locator("#maze .mark:not(.dimmed)")
    .evaluateAll((paths) => paths.flatMap((path) => path.getAttribute("d").match(/M/g)).length);

/** Presses a button that saves a file, and returns the file. */
export async function saved(page, button) {
  if (!IS_FIREFOX) {
    const [download] = await Promise.all([page.waitForEvent("download"), page.click(button)]);
    return readFileSync(await download.path());
  }
  // Playwright does not hear of Firefox saving a blob, so the folder is watched.
  const before = readdirSync(downloadsPath);
  await page.click(button);
  for (let tries = 0; tries < 600; tries++) {
    const added = readdirSync(downloadsPath).filter((name) => !before.includes(name));
    const isDone = added.length === 1 && !added[0].endsWith(".part") && statSync(join(downloadsPath, added[0])).size;
    if (isDone) return readFileSync(join(downloadsPath, added[0]));
    await page.waitForTimeout(50);
  }
  assert.fail(`${button} saved nothing`);
}

/** Whether all of an element is on the screen, with nothing on top of it. */
export const isInView = (page, selector) =>
  page.locator(selector).evaluate((element) => {
    const { left, top, right, bottom } = element.getBoundingClientRect();
    return [top + 2, bottom - 2].every((y) => element.contains(document.elementFromPoint((left + right) / 2, y)));
  });

export const fitsTheWindow = (page) =>
  page.locator("html").evaluate(({ scrollWidth, clientWidth }) => scrollWidth === clientWidth);

/** A repeatable stream of numbers from 0 to 1. */
export function seeded(seed) {
  return () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}

/** A search of any length that looks like a real one. */
export function searchRows(count, keepRate, random = seeded(1)) {
  const ideas = [
    "raise the learning rate",
    "add dropout",
    "wider layers",
    "label smoothing",
    "switch to AdamW",
    "augment the data",
    "compile the model",
  ];
  let best = 2;
  return Array.from({ length: count }, (_, index) => {
    const [roll, idea] = [random(), `${ideas[Math.floor(random() * ideas.length)]} to ${index}`];
    if (!index) return [best, "keep", "baseline"];
    if (roll < keepRate) return [(best *= 1 - random() ** 4 / (count * keepRate + 5)), "keep", idea];
    return roll > 0.94 ? [0, "crash", idea] : [best * (1 + random() ** 2 / 10), "discard", idea];
  });
}
