import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { browse, follow, open, sees } from "./browse.mjs";
import { MARKUP, failing, imported, reworked, sizes, verified, wordy } from "./samples.mjs";

const [measured, lcov, mutated, changed, failed] = [sizes(), imported(), verified(), reworked(), failing()];

browse("from the overview to a file, a gap and a fixture, and back", measured, async (page, loaded) => {
  assert.deepEqual(loaded.filter((name) => name.startsWith("data/")).sort(), [
    "data/pending.js",
    "data/suggestions.js",
    "data/summary.js",
  ]);
  assert.ok(((await page.locator(".gap").first().boundingBox())?.y ?? 800) < 400);
  assert.equal(await page.locator(".treemap .tile").count(), 2);
  await follow(page, "lib.rs");
  await follow(page, "line 12");
  await sees(page, "aside .gap", "n < 1 << 30 was never false");
  const card = await page.locator("aside .gap").innerText();
  for (const text of [
    "1073741823, 1073741824",
    "video.mp4 5242880",
    "testdata/sizes/mib.txt, the input of sizes::mib.txt",
    "1 pending suggestion",
    "1.0GiB",
    "cargo goldcov accept testdata/sizes/human_bytes_gib.txt",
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

browse("long names wrap, so that every column of a table is in view", wordy(), async (page) => {
  for (const route of ["files", "functions", "gaps"]) {
    await open(page, route);
    await sees(page, "tbody", "a_long_name");
    assert.equal(await page.locator(".scroll").evaluate((box) => box.scrollWidth - box.clientWidth), 0, route);
  }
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
  assert.deepEqual(await page.locator("tbody th").allInnerTexts(), ["src/wide.rs", "src/lib.rs"]);
  await sees(page, "li", "src/lib.rs:8 was run by sizes::kib.txt");
  await sees(page, "article h3", "4 goldens");
  await sees(page, "pre .added mark", "Bytes");
  await follow(page, "src/lib.rs:8");
  await sees(page, ".row.chosen .mark", "lost");
  await sees(page, "aside .banner", "was run by sizes::kib.txt, which this change deletes");
});

browse("the delta shows a renamed file, gained lines, and removed goldens as one list", changed, async (page) => {
  await follow(page, "Delta");
  await sees(page, "h2", "32 goldens removed");
  await sees(page, "h2", "1 golden added");
  await sees(page, "li", "src/new.rs:3 is run by s::plus.txt");
  assert.equal(await page.locator("article").count(), 0);
  await follow(page, "src/old.rs → src/new.rs");
  await sees(page, '.row[data-line="3"] .mark', "gained");
  await page.locator(".row").filter({ hasText: "no golden" }).click();
  await sees(page, "aside .banner", "and 29 more, all of which this change deletes");
});

browse("a failing test is named, and its page has the diff", failed, async (page) => {
  await sees(page, "main", "Partial report: 1 test did not pass");
  await follow(page, "Fixtures");
  await follow(page, "s::a.txt");
  await sees(page, "h1 .alarm", "failed");
  await sees(page, "pre .removed", "before");
  await sees(page, "pre .added", "now");
});

browse("suggestions and findings have a page, which follows suggest and accept", changed, async (page) => {
  await follow(page, "Suggestions (2, 1 finding)");
  await sees(page, "article.finding", "it broke");
  await sees(page, ".command", "cargo goldcov review");
  await sees(page, "article.suggestion", "This is the start of 8.8KiB");
  assert.ok((await page.locator("main").innerText()).length < 5000);
  await page.getByRole("searchbox").fill("no such text");
  await sees(page, "[role=status]", "0 of 2 suggestions");

  await open(page, "file/src/new.rs?line=9");
  await sees(page, "aside .gap h4", "2 pending suggestions");
  assert.equal(
    await page
      .locator("aside .suggestion")
      .filter({ hasText: /runs only \d of its \d regions/ })
      .count(),
    2,
  );
  const command = await page.locator("aside .suggestion .command code").first().innerText();
  changed.tool(...command.split(" ").slice(2));
  await open(page, "suggestions");
  await sees(page, "h1", "1 suggestion and 1 finding");
});

browse("Back and reload keep the filter, the order, the scroll and the theme", lcov, async (page) => {
  await follow(page, "Gaps");
  await sees(page, "th[aria-sort=ascending]", "Rank");
  await page.getByRole("button", { name: "Gap", exact: true }).click();
  await page.getByRole("searchbox").fill("gone");
  await sees(page, "[role=status]", "150 of 151 rows");
  const names = await page.locator("tbody th").allInnerTexts();
  assert.deepEqual(names.slice(9, 11), ["gone/9.c:2", "gone/10.c:2"]);
  await page.getByRole("button", { name: "Theme" }).click();
  await page.getByRole("link", { name: "gone/70.c:2" }).scrollIntoViewIfNeeded();
  const scroll = await page.evaluate(() => scrollY);
  assert.ok(scroll > 1000);
  await follow(page, "gone/70.c:2");
  await sees(page, "h1", "70.c");
  for (const step of [() => page.goBack(), () => page.reload()]) {
    await step();
    await sees(page, "main[aria-busy=false] th[aria-sort=ascending]", "Gap");
    assert.deepEqual(await page.locator("tbody th").allInnerTexts(), names);
    assert.deepEqual(await page.evaluate(() => [scrollY, document.documentElement.dataset.theme]), [scroll, "dark"]);
  }
});

browse("a test is found by its name, and what the report lacks is an error", measured, async (page) => {
  const expected = {
    "test/sizes::mib.txt": "5.0MiB",
    "test/2": "This report has no test 2.",
    "file/src/lib.rs?test=gone": "This report has no test gone.",
    "folder/none": "This report has no folder none.",
    mutants: "This report has no page mutants.",
  };
  for (const [route, text] of Object.entries(expected)) {
    await open(page, route);
    await sees(page, "main", text);
  }
});

browse("the first screen has the worst files, and the words are explained", mutated, async (page) => {
  await sees(page, ".note", "No test is golden");
  assert.ok(((await page.locator(".worst a").first().boundingBox())?.y ?? 800) < 400);
  await sees(page, "th[aria-sort=descending]", "Uncovered regions");
  assert.deepEqual(await page.locator('th.figure[title=""]').allInnerTexts(), []);
  await page.keyboard.press("?");
  await sees(page, "dialog", "A piece of code with no branch in it");
  await page.keyboard.press("Escape");
  await page.locator("dialog").waitFor({ state: "detached" });
});

browse("in a file, Tab keeps the place, the panel starts at its top, and a copy is exact", measured, async (page) => {
  await page.setViewportSize({ width: 1280, height: 300 });
  await open(page, "file/src/lib.rs?line=12");
  const scroll = await page.evaluate(() => scrollY);
  await page.keyboard.press("Tab");
  await sees(page, "aside :focus", "Previous gap");
  assert.ok(scroll > 0 && (await page.evaluate(() => scrollY)) === scroll);

  const details = page.locator("aside .details");
  assert.ok((await details.evaluate((element) => ((element.scrollTop = 40), element.scrollTop))) > 0);
  await page.keyboard.press("p");
  await sees(page, "aside .line", "Line 8 ");
  assert.equal(await details.evaluate((element) => element.scrollTop), 0);

  const copied = page.evaluate(() => {
    const [first, last] = [4, 6].map((line) => document.querySelector(`.row[data-line="${line}"]`));
    if (first && last) getSelection()?.setBaseAndExtent(first, 0, last, last.childNodes.length);
    return new Promise((resolve) =>
      addEventListener("copy", (event) => resolve(event.clipboardData?.getData("text/plain"))),
    );
  });
  await page.waitForFunction(() => getSelection()?.isCollapsed === false);
  await page.keyboard.press("Control+c");
  const source = readFileSync(join(measured.root, "src/lib.rs"), "utf8");
  assert.equal(await copied, source.split("\n").slice(3, 6).join("\n"));
});

browse(
  "at 400 px the header has two rows, and buttons step through gaps and close the panel",
  measured,
  async (page) => {
    await page.setViewportSize({ width: 400, height: 700 });
    await open(page, "file/src/lib.rs");
    assert.ok(((await page.locator("header").boundingBox())?.height ?? 700) < 90);
    for (const line of [8, 12]) {
      await page.getByRole("button", { name: "Next gap" }).click();
      await sees(page, "aside .line", `Line ${line} `);
    }
    await page.getByRole("button", { name: "Close" }).click();
    assert.ok(((await page.locator("aside").boundingBox())?.height ?? 700) < 60);
  },
);

browse("both themes apply, and a narrow window does not scroll sideways", measured, async (page) => {
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await background(), light);
  await page.keyboard.press("t");
  assert.equal(await background(), light);
  await page.setViewportSize({ width: 360, height: 700 });
  for (const route of ["", "file/src/lib.rs?line=12", "fixtures", "test/sizes::mib.txt", "suggestions", "delta"]) {
    await open(page, route);
    await page.locator("h1").waitFor();
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, route);
  }
});

browse("mutants are listed, and a missed one is marked and shown beside its line", mutated, async (page) => {
  await follow(page, "Mutants");
  await sees(page, "h1", "6 mutants: 3 missed, 2 caught (0 by golden tests), 1 in code that no test reaches.");
  assert.equal(await page.locator("tbody tr").count(), 6);
  await sees(page, "article.mutant .added", `${MARKUP}X`);
  await follow(page, "src/lib.rs:2");
  await sees(page, "aside .mutant", "if n <= 9");
  assert.deepEqual(await page.locator(".row .mark").allTextContents(), ["", "mutant", "", "", "", "", ""]);
  await follow(page, "Mutants");
  await follow(page, "runs");
  await sees(page, "h1", "runs");
});
