// What the tests of the report share.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { addressOf, launch } from "./browser.mjs";

/** @typedef {import("playwright-core").Page} Page */

const browser = await launch();
/** @type {Set<import("./samples.mjs").Sample>} */
const samples = new Set();
after(async () => {
  await browser.close();
  for (const sample of samples) sample.remove();
});

/**
 * A test on one report. It fails on any console message, and on any request that is not for the report's own files.
 * @param {string} name
 * @param {import("./samples.mjs").Sample} sample
 * @param {(page: Page, loaded: string[]) => Promise<void>} body
 */
export function browse(name, sample, body) {
  samples.add(sample);
  test(name, async () => {
    const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, colorScheme: "light" });
    const folder = addressOf(sample.reports).replace("index.html", "");
    const [problems, loaded] = /** @type {[string[], string[]]} */ ([[], []]);
    page.setDefaultTimeout(15_000);
    page.on("console", (message) => problems.push(message.text()));
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("request", (request) =>
      request.url().startsWith(folder) ? loaded.push(request.url().slice(folder.length)) : problems.push(request.url()),
    );
    await page.goto(addressOf(sample.reports));
    await sees(page, "h1", "lines covered");
    await body(page, loaded);
    assert.deepEqual(problems, []);
    assert.equal(await page.locator("img").count(), 0);
    await page.close();
  });
}

/** Waits until an element has the text. @param {Page} page @param {string} selector @param {string} text */
export function sees(page, selector, text) {
  return page.locator(selector).filter({ hasText: text }).first().waitFor();
}

/** @param {Page} page @param {string} name */
export function follow(page, name) {
  return page.getByRole("link", { name, exact: true }).first().click();
}

/** Loads the page anew at `route`. @param {Page} page @param {string} route */
export async function open(page, route) {
  await page.goto(`${page.url().split("#")[0]}#/${route}`);
  await page.reload();
  await page.locator("main[aria-busy=false]").waitFor();
}
