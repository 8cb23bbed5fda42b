// What the change did.

/** @param {Words} verdict @returns {Promise<View>} */
async function deltaView(verdict) {
  const page = /** @type {DeltaPage} */ (await load("delta"));
  const group = (/** @type {DeltaPage["goldens"][number]} */ { head, details, goldens, diff }) =>
    el(
      "article",
      "",
      el("h3", "", words(head)),
      definitions(details),
      el("pre", { tabindex: "0" }, diff.trimEnd().split("\n").map(diffLine)),
      goldens.length > 1 &&
        el(
          "details",
          "",
          el("summary", "", `The diff is of the first of ${goldens.length}`),
          someOf(goldens, (path) => el("code", "", path)),
        ),
    );
  const lines = page.sections
    .filter(([, items]) => items.length > 0)
    .map(([title, items]) => [el("h2", "", title), someOf(items, words)]);
  const content = [
    el("h1", "", words(verdict)),
    el("p", "", words(page.total), page.withheld && [" ", words(page.withheld)]),
    page.files.total > 0 && table(page.files),
    el(
      "div",
      "columns",
      el(
        "section",
        "",
        page.gaps.length > 0 && [el("h2", "", "Gaps in changed code"), someOf(page.gaps, (gap) => gapCard(gap), 10)],
        lines,
      ),
      page.goldens.length > 0 && el("section", "", el("h2", "", "Changed goldens"), someOf(page.goldens, group, 10)),
    ),
  ];
  return { title: "Delta", content };
}

/** The marks around changed words become elements. @param {string} line */
function diffLine(line) {
  const [kind, mark] = line.startsWith("-")
    ? ["removed", /\[-(.*?)-\]/]
    : line.startsWith("+")
      ? ["added", /\{\+(.*?)\+\}/]
      : ["dim", /$^/];
  return el(
    "div",
    kind,
    line.split(mark).map((piece, index) => (index % 2 ? el("mark", "", piece) : piece)),
  );
}
