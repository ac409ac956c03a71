// How quickly a page of 10,000 experiments opens and replays. Usage: MAZE=../target/release/maze npm run bench

import { statSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { Project, launch, searchRows, visit } from "./harness.js";

const ROUNDS = 5;
const quantile = (values, share) => values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)];
const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))));

/** The time between frames, through a whole replay at four times the speed. */
async function replay() {
  const play = document.getElementById("play");
  document.getElementById("speed").value = "4";
  play.click();
  const frames = [];
  while (play.textContent === "Pause") frames.push(await new Promise(requestAnimationFrame));
  return frames.slice(1).map((time, index) => time - frames[index]);
}

const browser = await launch();
console.log("| Kept | Page | Opens in (median) | Frame, median | Frame, 95th percentile |\n|---|---|---|---|---|");
for (const keepRate of [0.02, 0.3]) {
  const url = Project.withLog(searchRows(10_000, keepRate)).page();
  const opens = [];
  for (let round = 0; round < ROUNDS; round++) opens.push(await visit(browser, url, (page) => page.evaluate(painted)));
  const frames = await visit(browser, url, (page) => page.evaluate(replay));
  const times = [quantile(opens, 0.5), quantile(frames, 0.5), quantile(frames, 0.95)].map(
    (ms) => `${ms.toFixed(0)} ms`,
  );
  console.log(
    `| ${keepRate * 100}% | ${(statSync(fileURLToPath(url)).size / 1e6).toFixed(1)} MB | ${times.join(" | ")} |`,
  );
}
await browser.close();
