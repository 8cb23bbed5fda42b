// One test: its input and golden, and the code that it runs.

const SHARED_COVERAGE =
  "A test whose coverage is all shared adds no coverage, but may still check an output that no other does.";

/** Its data file follows from a hash of its name, as in `test_pages.rs`. @param {Summary} summary @param {string} name */
async function loadTest({ testFiles }, name) {
  const hash = new TextEncoder()
    .encode(name)
    .reduce((sum, byte) => Math.imul(sum ^ byte, 0x01000193) >>> 0, 0x811c9dc5);
  const pages = testFiles > 0 ? /** @type {TestPage[]} */ (await load(`tests-${hash % testFiles}`)) : [];
  const page = pages.find((each) => each.name === name);
  if (!page) throw new Error(`This report has no test ${name}.`);
  return page;
}

/** @param {Summary} summary @param {string} test @returns {Promise<View>} */
async function testView(summary, test) {
  const page = await loadTest(summary, test);
  const file = (/** @type {string} */ role, /** @type {ShownFile} */ { path, size, content }) =>
    el(
      "section",
      "",
      el("h2", "", `${role} `, el("small", "", el("code", "", path), ` ${size}`)),
      contentBlock(content),
    );
  /** @type {Row[]} */
  const rows = page.files.map(([index, line, regions, alone]) => {
    const path = summary.files[index]?.[0] ?? "";
    return [path, fileAddress(path, line, test), [regions, alone]];
  });
  const stretch = (/** @type {TestPage["alone"][number]} */ each) => [
    link(
      fileAddress(each.file, each.line, test),
      el("code", "", `${each.file}:${each.line}${each.end_line > each.line ? `-${each.end_line}` : ""}`),
    ),
    each.function && [" in ", el("code", "", each.function)],
    `: ${count(each.regions, "region")}`,
  ];
  const content = [
    el("h1", "", page.name, " ", el("span", page.hasPassed ? "tag" : "tag alarm", page.kind)),
    page.diff && [el("h2", "", "How its output differs from its golden"), diffBlock(page.diff)],
    el(
      "p",
      "",
      `It runs ${count(page.regions, "region")}, `,
      page.aloneCount > 0
        ? `${page.aloneCount} of which no other test runs. `
        : "and other tests run each of them too. ",
      el("span", "dim", `Its test binary is ${page.binary}.`),
    ),
    el(
      "div",
      "columns documents",
      page.input && file("Input", page.input),
      page.goldens.map((golden) => file("Golden", golden)),
    ),
    el(
      "div",
      "columns",
      el(
        "section",
        "",
        el("h2", "", "Code that it runs ", el("small", "", "choose a file to highlight what it ran")),
        await table({
          columns: ["File", "Regions run", "Unique regions"],
          order: { column: 1, direction: "descending" },
          total: rows.length,
          rows,
        }),
      ),
      el(
        "section",
        "",
        el("h2", "", "Code that no other test runs"),
        page.alone.length > 0 ? someOf(page.alone, stretch) : el("p", "note", `None. ${SHARED_COVERAGE}`),
      ),
    ),
  ];
  return { title: page.name, content };
}
