// The overview of the project or of a folder, and the long tables.

/** @param {Summary} summary @param {string} folder @returns {View} */
function overview(summary, folder) {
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
  const [, lines, regions] = summary.folders.find(([path]) => path === folder) ?? ["", summary.lines, summary.regions];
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
      ? summary.topGaps.map((gap) => gapCard(gap))
      : el("p", "note", "No gap is worth a test."),
  );
  const content = [
    el("h1", "", folder ? breadcrumbs(folder) : words(summary.headline)),
    summary.alerts.map((alert) => el("p", "", words(alert))),
    !folder && summary.verdict && el("p", "", link("#/delta", words(summary.verdict))),
    totals(summary, lines, regions),
    !folder &&
      el(
        "p",
        "dim",
        summary.definitions.map((sentence) => [words(sentence), " "]),
      ),
    el(
      "div",
      folder ? "" : "columns",
      el("section", "", el("h2", "", "Size and coverage"), treemap, legend(summary)),
      !folder && gaps,
    ),
    el("h2", "", shown ? `In ${shown}` : "Folders and files"),
    entryTable(summary, childrenOf(shown), shown),
    el("p", "dim", summary.notes.join(" "), "  Coverage shows that code ran, and not that it is right."),
  ];
  return { title: folder, content, shown: () => drawTreemap(treemap, shown, childrenOf) };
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
        ` of ${count(tally[0], noun)} covered`,
        summary.attributed && `, ${tally[4]} by golden tests`,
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
  const missed = (/** @type {Entry} */ [, lines, regions]) => (regions ?? lines)[0] - (regions ?? lines)[1];
  /** @type {Row[]} */
  const rows = [...entries]
    .sort((a, b) => missed(b.entry) - missed(a.entry))
    .map(({ entry, isFolder }) => {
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
  return table({ columns, total: rows.length, rows });
}

/** @param {Summary} summary @returns {View} */
function fileList(summary) {
  return {
    title: "Files",
    content: [
      el("h1", "", "Files"),
      entryTable(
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
    content: [el("h1", "", title), about && el("p", "dim", about), table(await load(name), `${name}-all`)],
  };
}
