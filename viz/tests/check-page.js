// Fails unless the page at the given path draws a golden path with no network.

import { pathToFileURL } from "node:url";
import { launch, visit } from "./harness.js";

const browser = await launch();
try {
  await visit(browser, pathToFileURL(process.argv[2]).href, (page) =>
    page.locator("#maze .link.golden").first().waitFor(),
  );
} finally {
  await browser.close();
}
