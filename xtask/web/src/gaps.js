// A gap, as a card.

/**
 * @param {Gap} gap
 * @param {FilePage["inputs"]} [inputs] The candidates' inputs, where they are to be shown.
 */
function gapCard(gap, inputs) {
  const candidates = gap.candidates.slice(0, inputs ? undefined : 1).map(([test, name]) => {
    const input = inputs?.[test];
    return el("div", "", link(testAddress(test), el("code", "", name)), input && contentBlock(input));
  });
  return el(
    "article",
    "gap",
    el("h3", "", words(gap.head), " ", el("span", "tag", gap.reach)),
    definitions(gap.details, candidates.length > 0 && [el("dt", "", gap.candidatesLabel), el("dd", "", candidates)]),
    gap.suggestion && [
      el("h4", "", "A suggestion is pending"),
      contentBlock(gap.suggestion.input),
      el("p", "dim", "Its output is what the code does today, which may be wrong:"),
      contentBlock(gap.suggestion.output),
    ],
    gap.command && commandLine(gap.command),
  );
}

/** @param {string} command */
function commandLine(command) {
  const code = el("code", "", command);
  const copy = button("Copy", () => {
    // Where the clipboard is closed to the page, the text is at least selected.
    getSelection()?.selectAllChildren(code);
    navigator.clipboard?.writeText(command).then(
      () => (copy.textContent = "Copied"),
      () => undefined,
    );
  });
  return el("div", "command", code, copy);
}
