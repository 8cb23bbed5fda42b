// A gap, as a card.

/**
 * @param {Gap} gap
 * @param {Suggestion[]} suggestions All that are pending.
 * @param {FilePage["inputs"]} [inputs] The candidates' inputs, where the card is to be in full.
 */
function gapCard(gap, suggestions, inputs) {
  const candidates = gap.candidates.slice(0, inputs ? undefined : 1).map(([name, path]) => {
    const toTest = (/** @type {string} */ text) => link(testAddress(name), el("code", "", text));
    // One input of a loop is named by its path already.
    const named =
      path && !name.endsWith(path) ? [el("code", "", path), ", the input of ", toTest(name)] : toTest(path ?? name);
    const input = inputs?.[name];
    return el("div", "", named, input && contentBlock(input));
  });
  const entering = suggestions.filter((each) => each.gaps.some(([key]) => key === gap.key));
  const pending = count(entering.length, "pending suggestion");
  return el(
    "article",
    "gap",
    el("h3", "", words(gap.head), " ", el("span", "tag", gap.reach)),
    definitions(gap.details, candidates.length > 0 && [el("dt", "", gap.candidatesLabel), el("dd", "", candidates)]),
    entering.length > 0 && el("h4", "", link(suggestionsAddress(gap), pending)),
    inputs && entering.map((each) => suggestionInGap(each, gap)),
    entering.length === 0 && gap.command && commandLine(gap.command),
  );
}
