// What the report's words, columns and keys mean.

/** @type {Record<string, string>} */
const TERMS = {
  "Golden test": "A test that compares its output with a stored file, the golden. It fails when that output changes.",
  Fixture: "The input file of a golden test.",
  Region: "A piece of code with no branch in it. A line can have several, so it can be partly run.",
  Gap: "Uncovered code with one cause, such as a condition that was never true.",
  Suggestion: "An input that a search found. No test sees it until you accept it.",
  Finding: "An input that breaks the code, or a promise that its tests make.",
  Mutant: "One small deliberate bug. It is missed if the tests that reach it still pass.",
  Delta: "What a change did to coverage, against the commit that it started from.",
};

/** By title. @type {Record<string, string>} */
const COLUMNS = {
  Lines: "How many lines have code.",
  Covered: "The share of those that some test ran.",
  "By golden tests": "The share of lines that a passing golden test ran.",
  Regions: "How many pieces of code with no branch there are.",
  "Uncovered regions": "How many regions no test ran.",
  "Uncovered lines": "How many lines no test ran.",
  Calls: "How often all tests together called it.",
  Condition: "What kept the code from running.",
  Outlook: "What it would take to run the code, as guessed from its syntax.",
  "Regions to gain": "The gap's own regions, and those of the gaps that only it leads to.",
  Rank: "1 is the gap that is most worth closing.",
  Coverage: "Whether the test runs any region that no other test runs.",
  Size: "The bytes of its input and goldens.",
  "Regions run": "How many regions the test ran.",
  "Unique regions": "How many regions only this test ran.",
  "Masked values": "How many values were replaced before the comparison, such as times.",
  "Caught by": "A test that fails with the mutant.",
  "Changed lines": "How many lines with code were added or edited.",
  Untested: "How many of the changed lines no test ran.",
  "Change in points": "Coverage now less coverage before, in percentage points.",
};

/** @type {Record<string, string>} */
const KEYS = {
  "n, p": "The next or previous gap of a file.",
  "j, k": "The next or previous line with code.",
  "], [": "The next or previous file. With a test highlighted, the next that it runs.",
  "u, Esc": "The file's folder, or its list of gaps.",
  "/, t, ?": "The filter, the other theme, or this help.",
};

function showHelp() {
  if (document.querySelector("dialog")) return;
  const section = (/** @type {string} */ title, /** @type {Record<string, string>} */ meanings) => [
    el("h2", "", title),
    el(
      "dl",
      "",
      Object.entries(meanings).map(([name, meaning]) => [el("dt", "", name), el("dd", "", meaning)]),
    ),
  ];
  const dialog = el(
    "dialog",
    { "aria-label": "Help" },
    el(
      "div",
      "command",
      el("h1", "", "Help"),
      button("Close", () => dialog.close()),
    ),
    el(
      "p",
      "",
      "Coverage shows that code ran, and a golden that its output is unchanged. Neither shows that it is right.",
    ),
    section("Words", TERMS),
    section("Columns", COLUMNS),
    section("Keys", KEYS),
  );
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}

/** A word of `TERMS`, with its meaning as a tooltip. @param {string} name @param {string} text */
function term(name, text) {
  return el("abbr", { title: TERMS[name] ?? "" }, text);
}
