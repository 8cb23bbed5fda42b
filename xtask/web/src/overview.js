// The overview of the project or of a folder, and the long tables.

const WORST_FILES = 5;

/** @param {Summary} summary @param {string} folder @returns {Promise<View>} */
async function overview(summary, folder) {
  const own = summary.folders.find(([path]) => path === folder);
  if (folder && !own) throw new Error(`This report has no folder ${folder}.`);
  const suggestions = folder ? [] : await pendingSuggestions();
  /** @type {Map<string, { entry: Entry, isFolder: boolean }[]>} */
  const children = new Map();
  for (const [entries, isFolder] of /** @type {const} */ ([
    [summary.folders, true],
    [summary.files, false],
  ])) {
    for (const entry of entries) {
      const parent = entry[0].slice(0, Math.max(0, entry[0].lastIndexOf("/")));
      (children.get(parent) ?? children.set(parent, []).get(parent))?.push({ entry, isFolder });
    }
  }
  const childrenOf = (/** @type {string} */ parent) => children.get(parent) ?? [];
  const [, lines, regions] = own ?? ["", summary.lines, summary.regions];
  // A folder that holds only another says nothing.
  let shown = folder;
  for (let only = childrenOf(shown); only.length === 1 && only[0]?.isFolder; only = childrenOf(shown))
    shown = only[0].entry[0];

  const treemap = el("div", {
    class: "treemap",
    role: "img",
    "aria-label": "The files by size and coverage, as in the table below",
  });
  const gaps = el(
    "section",
    "",
    el("h2", "", "Top gaps ", el("small", "", link("#/gaps", `all ${summary.gapCount}`))),
    summary.topGaps.length > 0
      ? summary.topGaps.map((gap) => gapCard(gap, suggestions))
      : el("p", "note", "No gap is worth a test."),
  );
  const content = [
    el("h1", "", folder ? breadcrumbs(folder) : words(summary.headline)),
    summary.alerts.map((alert) => el("p", "", words(alert))),
    !folder && summary.verdict && el("p", "", link("#/delta", words(summary.verdict))),
    totals(summary, lines, regions),
    legend(summary),
    summary.caveats.length > 0 && el("p", "note", summary.caveats.join(" ")),
    !folder && summary.attributed && !summary.anyGolden && adviceOnGoldens(summary),
    el(
      "div",
      folder ? "" : "columns",
      el("section", "", !folder && worstFiles(summary), el("h2", "", "Size and coverage"), treemap, treemapLegend()),
      !folder && gaps,
    ),
    el("h2", "", shown ? `In ${shown}` : "Folders and files"),
    await entryTable(summary, childrenOf(shown), shown),
    !folder && summary.unmeasured.length > 0 && [el("h2", "", "Not measured"), someOf(summary.unmeasured, words, 10)],
    el("p", "dim", summary.notes.join(" "), "  Coverage shows that code ran, and not that it is right."),
  ];
  return { title: folder, content, shown: () => drawTreemap(treemap, shown, childrenOf) };
}

/** @param {Summary} summary */
function adviceOnGoldens({ invocation }) {
  return el(
    "p",
    "note",
    "No test is golden. If some compare their output with stored text, name them as ",
    el("code", "", "golden-tests"),
    " in goldcov.toml. To start with golden tests, add an insta snapshot, or run ",
    el("code", "", `${invocation} init --suite`),
    ". The gaps hold either way.",
  );
}

/** Its uncovered regions or, with none measured, lines. @param {Entry} entry */
function missed([, lines, regions]) {
  const [total, covered] = regions ?? lines;
  return total - covered;
}

/** @param {Summary} summary */
function worstFiles(summary) {
  const worst = summary.files.filter((entry) => missed(entry) > 0).sort((a, b) => missed(b) - missed(a));
  const row = (/** @type {Entry} */ entry) => [
    link(fileAddress(entry[0]), entry[0]),
    el("span", "share", bar(entry[1]), el("span", "figure", entry[1][3])),
    el("span", "figure dim", count(missed(entry), summary.regions ? "region" : "line")),
  ];
  return (
    worst.length > 0 && [
      el(
        "h2",
        "",
        "Most uncovered code ",
        el("small", "", link("#/files", `all ${count(summary.files.length, "file")}`)),
      ),
      el("div", "worst", worst.slice(0, WORST_FILES).map(row)),
    ]
  );
}

function treemapLegend() {
  return el(
    "p",
    "legend",
    GRADES.map(([grade, , label]) => el("span", "", el("i", `swatch ${grade}`), label)),
  );
}

/** @param {Summary} summary @param {Tally} lines @param {Tally | null} regions */
function totals(summary, lines, regions) {
  const one = (/** @type {Tally} */ tally, /** @type {string} */ noun) =>
    el(
      "div",
      "",
      el(
        "div",
        "",
        el("strong", "", tally[3]),
        " of ",
        noun === "region" ? term("Region", count(tally[0], noun)) : count(tally[0], noun),
        " covered",
        summary.attributed && [`, ${tally[4]} by `, term("Golden test", "golden tests")],
      ),
      bar(tally),
    );
  return el("div", "totals", one(lines, "line"), regions && one(regions, "region"));
}

/** @param {Summary} summary */
function legend(summary) {
  const states = summary.anyGolden
    ? [
        ["golden", "run by a golden test"],
        ["covered", "run only by other tests"],
      ]
    : [["covered", "covered"]];
  return el(
    "p",
    "legend",
    [...states, ["uncovered", "uncovered"]].map(([state, label]) =>
      el("span", "", el("span", "bar", el("i", state ?? "")), label),
    ),
  );
}

/** @param {Summary} summary @param {{ entry: Entry, isFolder: boolean }[]} entries @param {string} folder */
function entryTable(summary, entries, folder) {
  /** @type {Row[]} */
  const rows = entries.map(({ entry, isFolder }) => {
    const [path, lines, regions] = entry;
    /** @type {Cell[]} */
    const cells = [lines[0], [lines[1] / lines[0], el("span", "share", bar(lines), el("span", "", lines[3]))]];
    if (summary.attributed) cells.push([lines[2] / lines[0], lines[4]]);
    if (regions) cells.push(regions[0]);
    return [
      path.slice((folder && folder.length + 1) || 0) + (isFolder ? "/" : ""),
      isFolder ? folderAddress(path) : fileAddress(path),
      [...cells, missed(entry)],
    ];
  });
  const columns = [
    "Path",
    "Lines",
    "Covered",
    ...(summary.attributed ? ["By golden tests"] : []),
    ...(summary.regions ? ["Regions"] : []),
    summary.regions ? "Uncovered regions" : "Uncovered lines",
  ];
  return table({ columns, order: { column: columns.length - 1, direction: "descending" }, total: rows.length, rows });
}

/** @param {Summary} summary @returns {Promise<View>} */
async function fileList(summary) {
  return {
    title: "Files",
    content: [
      el("h1", "", "Files"),
      await entryTable(
        summary,
        summary.files.map((entry) => ({ entry, isFolder: false })),
        "",
      ),
    ],
  };
}

/** @param {string} name @param {string} title @param {string} [about] @returns {Promise<View>} */
async function longList(name, title, about) {
  return {
    title,
    content: [el("h1", "", title), about && el("p", "dim", about), await table(await load(name), `${name}-all`)],
  };
}
