import assert from "node:assert/strict";
import { after, test } from "node:test";
import { addressOf, launch } from "./browser.mjs";
import { MARKUP, imported, sizes, verified } from "./samples.mjs";

const [measured, lcov, mutated] = [sizes(), imported(), verified()];
const browser = await launch();
after(async () => {
  await browser.close();
  for (const sample of [measured, lcov, mutated]) sample.remove();
});

/** @typedef {import("playwright-core").Page} Page */

/**
 * A test on one report. It fails on any console message, and on any request that is not for the report's own files.
 * @param {string} name
 * @param {import("./samples.mjs").Sample} sample
 * @param {(page: Page, loaded: string[]) => Promise<void>} body
 */
function browse(name, sample, body) {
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
function sees(page, selector, text) {
  return page.locator(selector).filter({ hasText: text }).first().waitFor();
}

/** @param {Page} page @param {string} name */
function follow(page, name) {
  return page.getByRole("link", { name, exact: true }).first().click();
}

browse("from the overview to a file, a gap and a fixture, and back", measured, async (page, loaded) => {
  assert.deepEqual(
    loaded.filter((name) => name.startsWith("data/")),
    ["data/summary.js"],
  );
  assert.ok(((await page.locator(".gap").first().boundingBox())?.y ?? 800) < 400);
  assert.equal(await page.locator(".treemap .tile").count(), 2);
  await follow(page, "lib.rs");
  await follow(page, "line 12");
  await sees(page, "aside .gap", "n < 1 << 30 was never false");
  const card = await page.locator("aside .gap").innerText();
  for (const text of [
    "1073741823, 1073741824",
    "video.mp4 5242880",
    "A suggestion is pending",
    "1.0GiB",
    "cargo goldcov review testdata/sizes/human_bytes_gib.txt",
  ])
    assert.ok(card.includes(text), text);

  await follow(page, "sizes::mib.txt");
  await sees(page, ".documents", "5.0MiB");
  const [input, golden] = await Promise.all(
    (await page.locator(".documents pre").all()).map((block) => block.boundingBox()),
  );
  assert.ok(input && golden && input.y === golden.y && input.x < golden.x);
  await follow(page, "src/lib.rs");
  await sees(page, ".banner", "sizes::mib.txt");
  const highlighted = await page
    .locator(".row.is-highlighted")
    .evaluateAll((rows) => rows.map((row) => Number(row.getAttribute("data-line"))));
  assert.deepEqual(
    highlighted.filter((line) => line < 14),
    [4, 5, 7, 9, 10],
  );

  for (const heading of ["sizes::mib.txt", "src/lib.rs"]) {
    await page.goBack();
    await sees(page, "h1", heading);
  }
  await sees(page, ".row.chosen", "GiB");
  await follow(page, "Overview");
  await sees(page, "h2", "Top gaps");
});

browse("keys move through gaps, lines and files, and a line lists its tests", measured, async (page) => {
  await follow(page, "lib.rs");
  await sees(page, "aside", "2 gaps in this file");
  for (const [key, line] of [
    ["n", 8],
    ["n", 12],
    ["n", 8],
    ["p", 12],
    ["k", 10],
  ]) {
    await page.keyboard.press(String(key));
    await sees(page, "aside .line", `Line ${line} `);
  }
  await sees(page, "aside .line", "sizes::mib.txt");
  await page.reload();
  await sees(page, "aside .line", "1 golden test");
  await page.keyboard.press("]");
  await sees(page, "h1", "wide.rs");
  await page.locator('.row[data-line="2"]').click();
  await sees(page, "aside .line", "1 other testunit");
  // The untaken half of the line, after characters of two, three and four bytes.
  assert.deepEqual(await page.locator('.row[data-line="2"] .uncovered').allInnerTexts(), ['"なし"']);
  assert.notEqual(
    await page
      .locator(".row .uncovered")
      .first()
      .evaluate((span) => getComputedStyle(span).textDecorationLine),
    "none",
  );
  await page.keyboard.press("u");
  await sees(page, "h2", "In src");
});

browse("tables sort and filter, and load the rest only when asked", lcov, async (page, loaded) => {
  await follow(page, "Functions");
  await sees(page, "[role=status]", "151 rows");
  assert.ok((await page.locator("tbody tr").count()) === 100 && !loaded.includes("data/functions-all.js"));
  await page.getByRole("button", { name: "Calls" }).press("Enter");
  await sees(page, "tbody tr:first-child th", "f150");
  await page.keyboard.press("/");
  await page.keyboard.type("F14 gone/13");
  await sees(page, "[role=status]", "2 of 151 rows");
  assert.deepEqual(await page.locator("tbody th").allInnerTexts(), ["f140", "f14"]);
  await follow(page, "f14");
  await sees(page, "main", "The source is missing");
  await sees(page, "main", "Uncovered lines: 2");
});

browse("markup in a path and in source stays text", lcov, async (page) => {
  await follow(page, "a #?%/");
  await follow(page, `${MARKUP}.c`);
  await sees(page, '.row[data-line="2"] .uncovered', MARKUP);
  assert.notEqual(await page.title(), "owned");
});

browse("fixtures: markup stays text, and what cannot be shown gets a note", measured, async (page) => {
  const expected = {
    [`sizes::${MARKUP}.txt`]: `${MARKUP} 1`,
    "raw::binary": "It is binary",
    "raw::huge": "too large",
    "sizes::secret.txt": "declared secret",
  };
  for (const [name, text] of Object.entries(expected)) {
    await follow(page, "Fixtures");
    await follow(page, name);
    await sees(page, ".documents > :first-child", text);
  }
  await sees(page, "main", "adds no coverage, but may still check");
  assert.ok(!(await page.content()).includes("hunter2"));
});

browse("the delta shows changed files, lost lines and grouped goldens", measured, async (page) => {
  await follow(page, "Delta");
  await sees(page, "h1", "1 of 2 changed lines untested, 1 line lost coverage");
  assert.deepEqual(await page.locator("tbody th").allInnerTexts(), ["src/lib.rs", "src/wide.rs"]);
  await sees(page, "li", "src/lib.rs:8 was run by sizes::kib.txt");
  await sees(page, "article h3", "4 goldens");
  await sees(page, "pre .added mark", "Bytes");
  await follow(page, "src/lib.rs:8");
  await sees(page, ".row.chosen .mark", "lost");
});

browse("both themes apply, and a narrow window does not scroll sideways", measured, async (page) => {
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await background(), light);
  await page.keyboard.press("t");
  assert.equal(await background(), light);
  await page.setViewportSize({ width: 360, height: 700 });
  for (const route of ["", "file/src/lib.rs?line=12", "fixtures", "test/2", "delta"]) {
    await page.goto(`${addressOf(measured.reports)}#/${route}`);
    await page.reload();
    await page.locator("main[aria-busy=false] h1").waitFor();
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, route);
  }
});

browse("mutants are listed, and a missed one is marked and shown beside its line", mutated, async (page) => {
  await follow(page, "Mutants");
  await sees(page, "h1", "6 mutants: 5 missed, 1 in code that no test reaches.");
  assert.equal(await page.locator("tbody tr").count(), 6);
  await sees(page, "article.mutant .added", `${MARKUP}X`);
  await follow(page, "src/lib.rs:2");
  await sees(page, "aside .mutant", "if n <= 9");
  assert.deepEqual(await page.locator(".row .mark").allTextContents(), ["mutant", "mutant", "", "", "", "", ""]);
});
