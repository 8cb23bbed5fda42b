// What stands beside a file's code: its gaps, or what is known of the chosen line.

/** @param {Runner | null | undefined} runner @returns {(region: number) => boolean} */
function regionsOf(runner) {
  const bits = atob(runner?.[2] ?? "");
  return (region) => (bits.charCodeAt(region >> 3) & (1 << (region & 7))) !== 0;
}

/** @param {FilePage} page @param {string} path @param {number} number @param {(() => Promise<Runner[]>) | null} runners */
function lineCard(page, path, number, runners) {
  const line = page.lines.find(([own]) => own === number);
  const card = el(
    "article",
    "line",
    el("h3", "", `Line ${number} ${!line ? "has no code" : line[1] ? `ran ${count(line[1], "time")}` : "never ran"}`),
  );
  if (!line?.[1]) return card;
  void runners?.().then((all) => {
    const ran = all.filter((runner) => line[3].some(regionsOf(runner)));
    const show = (/** @type {Runner} */ [name]) => [
      link(testAddress(name), el("code", "", name)),
      el(
        "a",
        { class: "tag", href: fileAddress(path, number, name), "aria-label": `Highlight what ${name} ran` },
        "highlight",
      ),
    ];
    for (const golden of [true, false]) {
      const some = ran.filter((runner) => runner[1] === golden);
      if (some.length > 0)
        append(card, [el("h4", "", count(some.length, golden ? "golden test" : "other test")), someOf(some, show, 10)]);
    }
  });
  return card;
}

/** What the delta says of a line. @param {FilePage} page @param {number} number */
function changeNotes(page, number) {
  return page.marks.map(([line, , sentence]) => line === number && sentence && el("p", "banner", words(sentence)));
}

/** @param {FilePage} page @param {(line: number) => string} addressOf */
function gapIndex(page, addressOf) {
  const show = (/** @type {Gap | Mutant} */ { line, head }) => [
    link(addressOf(line), `line ${line}`),
    words(head.slice(1)),
  ];
  return el(
    "article",
    "",
    el("h3", "", `${count(page.gaps.length, "gap")} in this file`),
    el("p", "dim", "Choose a line to see what ran it."),
    someOf(page.gaps, show),
    page.mutants.length > 0 && [el("h4", "", count(page.mutants.length, "missed mutant")), someOf(page.mutants, show)],
  );
}

/** @param {Record<string, string>} keys */
function keyHints(keys) {
  return Object.entries(keys).map(([names, meaning]) =>
    el(
      "span",
      "",
      names.split(" ").map((name) => el("kbd", "", name)),
      ` ${meaning} `,
    ),
  );
}

/** The panel, with buttons for what the keys do. @param {(() => void)[] | null} steps To the previous and the next gap. */
function sidePanel(steps) {
  const body = el("div", "details");
  const setOpen = (/** @type {boolean} */ isOpen) => {
    element.classList.toggle("closed", !isOpen);
    toggle.textContent = isOpen ? "Close" : "Details";
  };
  const toggle = button("Close", () => setOpen(element.classList.contains("closed")));
  toggle.className = "toggle";
  const buttons = steps?.map((step, index) => button(index === 0 ? "Previous gap" : "Next gap", step));
  const element = el("aside", { "aria-label": "The chosen line" }, el("div", "tools", buttons, toggle), body);
  const show = (/** @type {Child[]} */ ...content) => {
    fill(body, content);
    body.scrollTop = 0;
  };
  return { element, show, setOpen };
}
