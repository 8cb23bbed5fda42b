// What the change did.

/** @param {Words} verdict @returns {Promise<View>} */
async function deltaView(verdict) {
  const [page, suggestions] = await Promise.all([
    /** @type {Promise<DeltaPage>} */ (load("delta")),
    pendingSuggestions(),
  ]);
  const lines = page.sections
    .filter(([, items]) => items.length > 0)
    .map(([title, items, remarks]) => [
      el("h2", "", title),
      someOf(items, words),
      remarks.map((remark) => el("p", "dim", words(remark))),
    ]);
  const goldens = (/** @type {GoldenGroup["change"]} */ change) =>
    page.goldens.filter((group) => group.change === change);
  const content = [
    el("h1", "", words(verdict)),
    [page.total, ...page.remarks].map((remark) => el("p", "", words(remark))),
    page.files.total > 0 && (await table(page.files)),
    el(
      "div",
      "columns",
      el(
        "section",
        "",
        page.gaps.length > 0 && [
          el("h2", "", "Gaps in changed code"),
          someOf(page.gaps, (gap) => gapCard(gap, suggestions), 10),
        ],
        lines,
      ),
      el(
        "section",
        "",
        goldens("changed").length > 0 && [
          el("h2", "", "Changed goldens"),
          someOf(goldens("changed"), changedGoldens, 10),
        ],
        wholeGoldens(goldens("removed"), "removed"),
        wholeGoldens(goldens("added"), "added"),
      ),
    ),
  ];
  return { title: "Delta", content };
}

/** @param {GoldenGroup} group */
function changedGoldens({ head, details, goldens, diff }) {
  return el(
    "article",
    "",
    el("h3", "", words(head)),
    definitions(details),
    diffBlock(diff),
    goldens.length > 1 &&
      el(
        "details",
        "",
        el("summary", "", `The diff is of the first of ${goldens.length}`),
        someOf(goldens, (path) => el("code", "", path)),
      ),
  );
}

/** One list, in which each golden unfolds. @param {GoldenGroup[]} groups @param {string} participle */
function wholeGoldens(groups, participle) {
  const number = groups.reduce((sum, group) => sum + group.goldens.length, 0);
  const show = (/** @type {GoldenGroup} */ { goldens, diff }) =>
    el("details", "", el("summary", "", el("code", "", goldens.join(", "))), diffBlock(diff));
  return number > 0 && [el("h2", "", `${count(number, "golden")} ${participle}`), someOf(groups, show, 10)];
}
