// The mutants that were tried, with the missed ones first.

/** @param {Words} headline @returns {Promise<View>} */
async function mutantsView(headline) {
  const [page, list] = await Promise.all([
    /** @type {Promise<MutantsPage>} */ (load("mutants")),
    /** @type {Promise<List>} */ (load("mutant-list")),
  ]);
  const content = [
    el("h1", "", words(headline)),
    page.notes.map((note) => el("p", "note", note)),
    el("p", "dim", page.about),
    page.missed.length > 0 && [el("h2", "", "Missed"), someOf(page.missed, mutantCard, 10)],
    list.total > 0 && [el("h2", "", "All mutants"), await table(list, "mutant-list-all")],
  ];
  return { title: "Mutants", content };
}

/** @param {Mutant} mutant */
function mutantCard({ head, details, diff }) {
  const row = (/** @type {string} */ line) => el("div", line.startsWith("-") ? "removed" : "added", line);
  return el(
    "article",
    "mutant",
    el("h3", "", words(head), " ", el("span", "tag", "missed mutant")),
    el("pre", { tabindex: "0" }, diff.trimEnd().split("\n").map(row)),
    definitions(details),
  );
}
