// What `suggest` found: inputs that wait for review, and inputs that break the code.

/** All that wait. Their data is loaded only if there are any. */
async function pendingSuggestions() {
  const counts = /** @type {Pending} */ (await load("pending"));
  return counts.suggestions > 0 ? /** @type {SuggestionsPage} */ (await load("suggestions")).suggestions : [];
}

/** @param {Gap} gap */
function suggestionsAddress(gap) {
  return `#/suggestions?${new URLSearchParams({ gap: gap.key })}`;
}

/** @param {Summary} summary @returns {Promise<View>} */
async function suggestionsView({ invocation }) {
  const page = /** @type {SuggestionsPage} */ (await load("suggestions"));
  const gap = currentQuery().get("gap");
  const [list, status] = [el("div", ""), el("span", { class: "dim", role: "status" })];
  const textOf = (/** @type {Suggestion} */ { path, details, input }) =>
    [path, "text" in input ? input.text : "", ...details.map(([, line]) => line.map(([, text]) => text).join(""))].join(
      "\n",
    );
  const draw = () => {
    const ofGap = page.suggestions.filter((each) => gap === null || each.gaps.some(([key]) => key === gap));
    const matching = ofGap.filter((each) => filter.matches(textOf(each)));
    fill(list, matching.map(suggestionCard));
    status.textContent = someOfAll(matching.length, page.suggestions.length, "suggestion");
  };
  const filter = filterBox(draw);
  draw();
  const finding = (/** @type {Finding} */ { head, details }) =>
    el("article", "finding", el("h3", "", words(head)), definitions(details));
  const content = [
    el("h1", "", `${count(page.suggestions.length, "suggestion")} and ${count(page.findings.length, "finding")}`),
    page.outdated > 0 &&
      el("p", "note", `Left out: ${count(page.outdated, "suggestion")} from before an edit of the code. Search again.`),
    page.findings.length > 0 && [
      el("h2", "", "Findings of the last search"),
      el("p", "dim", TERMS.Finding, " None is made a golden."),
      page.findings.map(finding),
    ],
    el("h2", "", "Suggestions"),
    page.suggestions.length === 0
      ? [
          el("p", "", "There are none to review. To search for inputs that enter the gaps:"),
          commandLine(`${invocation} suggest`),
        ]
      : [
          el("p", "", page.caution, " To accept, edit or reject each in turn:"),
          commandLine(`${invocation} review`),
          el("div", "tools", filter.input, status, gap !== null && link("#/suggestions", "Show those of all gaps")),
          list,
        ],
  ];
  return { title: "Suggestions", content };
}

/** @param {Suggestion} suggestion */
function suggestionCard(suggestion) {
  return el(
    "article",
    "suggestion",
    el("h3", "", words(suggestion.head)),
    definitions(suggestion.details),
    el("div", "columns", inputAndOutputs(suggestion)),
    commandLine(suggestion.command),
  );
}

/** @param {Suggestion} suggestion @param {Gap} gap */
function suggestionInGap(suggestion, gap) {
  const [, entered = 0, all = 0] = suggestion.gaps.find(([key]) => key === gap.key) ?? [];
  const part = entered < all ? `only ${entered} of its ${all} regions` : "all of it";
  return el(
    "div",
    "suggestion",
    el("p", "", el("code", "", suggestion.path), ` runs ${part}.`),
    inputAndOutputs(suggestion),
    commandLine(suggestion.command),
  );
}

/** @param {Suggestion} suggestion */
function inputAndOutputs({ input, outputs }) {
  return [
    el("div", "", el("p", "dim", "Input"), contentBlock(input)),
    outputs.map(([title, output]) =>
      el("div", "", el("p", "dim", `Output today, which may be wrong: ${title}`), contentBlock(output)),
    ),
  ];
}
