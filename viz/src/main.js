// The replay page.

import { mountChange } from "./change.js";
import { mountChart } from "./chart.js";
import { mountDetail } from "./detail.js";
import { byId } from "./dom.js";
import { mountFilters } from "./filters.js";
import { mountHeadline } from "./headline.js";
import { mountInsights } from "./insights.js";
import { mountKeyboard } from "./keyboard.js";
import { followRun } from "./live.js";
import { mountMaze } from "./maze.js";
import { buildModel } from "./model.js";
import { mountReplay } from "./replay.js";
import { mountScoreboard } from "./scoreboard.js";
import { createStore } from "./state.js";
import { mountStory } from "./story.js";
import { mountTable } from "./table.js";
import { mountTabs } from "./tabs.js";
import { mountTheme } from "./theme.js";
import { mountWorkers } from "./workers.js";

const store = createStore(buildModel(JSON.parse(byId("data").textContent ?? "")));
mountTheme();
mountTabs();
for (const mount of [
  mountHeadline,
  mountFilters,
  mountReplay,
  mountWorkers,
  mountStory,
  mountDetail,
  mountTable,
  mountScoreboard,
  mountInsights,
  mountMaze,
  mountChart,
  mountKeyboard,
  // It may scroll to itself, so all that stands above it must have its height.
  mountChange,
])
  mount(store);
if (store.state.model.data.live) followRun(store);
