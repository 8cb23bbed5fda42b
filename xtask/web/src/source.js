// A source file: its code, and beside that the chosen line's gaps and tests.

/** Rows are laid out in blocks, and only the blocks in view. */
const ROWS_PER_BLOCK = 100;

/**
 * @param {Summary} summary
 * @param {string} path
 * @param {URLSearchParams} query `line` is the chosen line, and `test` the test whose path is highlighted.
 * @returns {Promise<View>}
 */
async function sourceView(summary, path, query) {
  const index = summary.files.findIndex(([own]) => own === path);
  const entry = summary.files[index];
  if (!entry) throw new Error(`This report has no file ${path}.`);
  const test = query.get("test");
  const runners = () => /** @type {Promise<Runner[]>} */ (load(`runners-${index}`));
  const [page, litTest, suggestions] = await Promise.all([
    /** @type {Promise<FilePage | MissingPage>} */ (load(`file-${index}`)),
    test === null ? null : loadTest(summary, test),
    pendingSuggestions(),
  ]);
  const litRunner = litTest && (await runners()).find(([own]) => own === test);
  // With a test highlighted, the next file is the next one that it runs.
  const order = litTest && litRunner ? litTest.files.map(([file]) => file) : summary.files.map((_, file) => file);
  const toFile = (/** @type {number} */ step) => {
    location.hash = fileAddress(
      summary.files[order.at((order.indexOf(index) + step) % order.length) ?? index]?.[0] ?? path,
      0,
      test,
    );
  };
  const fileKeys = {
    "]": () => toFile(1),
    "[": () => toFile(-1),
    u: () => (location.hash = folderAddress(path.slice(0, Math.max(0, path.lastIndexOf("/"))))),
  };
  const heading = [el("h1", "", breadcrumbs(path)), totals(summary, entry[1], entry[2])];
  if (page.note !== undefined) {
    const missed = page.missed.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(", ");
    return {
      title: path,
      content: [heading, el("p", "note", page.note), missed && el("p", "", `Uncovered lines: ${missed}`)],
      keys: fileKeys,
    };
  }

  const addressOf = (/** @type {number} */ line) => fileAddress(path, line, test);
  const rows = codeRows(page, path, test === null ? null : regionsOf(litRunner), addressOf);
  const code = el("div", { class: `code${test === null ? "" : " highlighting"}`, tabindex: "-1" });
  for (let start = 0; start < rows.length; start += ROWS_PER_BLOCK) {
    const block = code.appendChild(el("div", "block", rows.slice(start, start + ROWS_PER_BLOCK)));
    block.style.containIntrinsicHeight = `auto ${block.childElementCount * 20}px`;
  }

  let chosen = 0;
  // Moving within a file leaves no trail in the history, so Back leaves the file.
  const goTo = (/** @type {number | undefined} */ line) => line !== undefined && location.replace(addressOf(line));
  const [starts, withCode] = [page.gaps.map((gap) => gap.line), page.lines.map(([line]) => line)];
  const step = (/** @type {number[]} */ lines, /** @type {number} */ sign) => () =>
    goTo(
      sign > 0
        ? (lines.find((line) => line > chosen) ?? lines[0])
        : (lines.findLast((line) => line < chosen) ?? lines.at(-1)),
    );
  const panel = sidePanel(starts.length > 0 ? [step(starts, -1), step(starts, 1)] : null);

  /** @param {number} line */
  const choose = (line) => {
    rows[chosen - 1]?.classList.remove("chosen");
    const row = rows[line - 1];
    chosen = row ? line : 0;
    row?.classList.add("chosen");
    const box = row?.getBoundingClientRect();
    if (box && (box.top < 60 || box.bottom > innerHeight * (innerWidth < 900 ? 0.5 : 0.9)))
      row?.scrollIntoView({ block: innerWidth < 900 ? "start" : "center" });
    const gaps = page.gaps.filter((gap) => (gap.line <= line && line <= gap.endLine) || gap.guardLine === line);
    panel.setOpen(chosen > 0);
    // Tab then goes on to the panel, and not back to the top of the page.
    if (!document.activeElement?.closest("aside .tools")) code.focus({ preventScroll: true });
    panel.show(
      el("p", "", el("strong", "", breadcrumbs(path)), el("span", "dim", ` ${entry[1][3]} covered`)),
      litTest &&
        el(
          "p",
          "banner",
          "Highlighted: ",
          link(testAddress(litTest.name), el("code", "", litTest.name)),
          litRunner ? " " : " runs nothing here. ",
          link(fileAddress(path, chosen), "Clear"),
        ),
      changeNotes(page, line),
      gaps.map((gap) => gapCard(gap, suggestions, page.inputs)),
      page.mutants.filter((mutant) => mutant.line === line).map(mutantCard),
      row ? lineCard(page, path, line, summary.attributed ? runners : null) : gapIndex(page, addressOf),
      el("p", "keys dim", keyHints({ "n p": "gap", "j k": "line", "] [": "file", u: "folder", Esc: "all gaps" })),
    );
  };
  code.addEventListener("click", (event) => {
    const row = event.target instanceof Element ? event.target.closest(".row") : null;
    if (!row || event.ctrlKey || event.metaKey || getSelection()?.isCollapsed === false) return;
    event.preventDefault();
    panel.setOpen(true);
    goTo(Number(row.getAttribute("data-line")));
  });
  code.addEventListener("copy", (event) => copyCode(event, rows));
  return {
    title: path,
    content: [heading, codeLegend(summary), el("div", "source", code, panel.element)],
    shown: () => choose(Number(query.get("line"))),
    update: (nextPath, next) => {
      const same = nextPath === `file/${path}` && next.get("test") === query.get("test");
      if (same) choose(Number(next.get("line")));
      return same;
    },
    keys: {
      ...fileKeys,
      n: step(starts, 1),
      p: step(starts, -1),
      j: step(withCode, 1),
      k: step(withCode, -1),
      Escape: () => goTo(0),
    },
  };
}

/** @param {Summary} summary */
function codeLegend(summary) {
  const states = summary.anyGolden
    ? [
        ["golden", "golden"],
        ["covered", "covered, but by no golden test"],
      ]
    : [["covered", "covered"]];
  const sample = (/** @type {string[]} */ [state, label]) =>
    el("span", `is-${state}`, el("span", "runs"), el("code", "", el("span", state ?? "", label)));
  return el("p", "legend code", [...states, ["uncovered", "uncovered"], ["partial", "partly run"]].map(sample));
}
