// The frame of the page: addresses, navigation, keys and the theme.

/** @type {View | null} */
let view = null;

/** @param {Summary} summary @param {string} path @param {URLSearchParams} query @returns {Promise<View>} */
async function viewAt(summary, path, query) {
  const [page, ...rest] = path.split("/");
  if (page === "file") return sourceView(summary, rest.join("/"), query);
  if (page === "test") return testView(summary, Number(rest[0]));
  if (page === "files") return fileList(summary);
  if (page === "functions") return longList(page, "Functions");
  if (page === "gaps")
    return longList(
      page,
      "Gaps",
      "The most rewarding first. The gain counts the regions of a gap and of what only it leads to.",
    );
  if (page === "fixtures") return longList(page, "Fixtures and tests", SHARED_COVERAGE);
  if (page === "mutants" && summary.mutants) return mutantsView(summary.mutants);
  if (page === "delta" && summary.verdict) return deltaView(summary.verdict);
  return overview(summary, page === "folder" ? rest.join("/") : "");
}

/** @param {Summary} summary @param {string} page */
function navigation(summary, page) {
  const pages = [
    ["", "Overview"],
    ["files", "Files"],
    ["functions", "Functions"],
    ["gaps", "Gaps"],
  ];
  if (summary.attributed) pages.push(["fixtures", "Fixtures"]);
  if (summary.mutants) pages.push(["mutants", "Mutants"]);
  if (summary.verdict) pages.push(["delta", "Delta"]);
  const current = { file: "files", folder: "", test: "fixtures" }[page] ?? page;
  const tabs = pages.map(([own, label]) =>
    el("a", { href: `#/${own}`, ...(own === current && { "aria-current": "page" }) }, label),
  );
  return [
    el("span", "brand", "goldcov ", el("span", "dim", summary.title, summary.commit && ` at ${summary.commit}`)),
    el("nav", "", tabs),
    button("Theme", toggleTheme),
  ];
}

async function route() {
  const [address, main, header] = [location.hash, document.querySelector("main"), document.querySelector("header")];
  if (!main || !header) return;
  main.setAttribute("aria-busy", "true");
  try {
    const [encoded = "", search] = address.replace(/^#\/?/, "").split("?");
    const [path, query] = [decodeURIComponent(encoded), new URLSearchParams(search)];
    if (!view?.update?.(path, query)) {
      const summary = /** @type {Summary} */ (await load("summary"));
      fill(header, navigation(summary, path.split("/")[0] ?? ""));
      const next = await viewAt(summary, path, query);
      // Another address may have been chosen while this one loaded.
      if (location.hash !== address) return;
      view = next;
      document.title = [view.title, summary.title, "goldcov"].filter(Boolean).join(" · ");
      document.body.classList.toggle("no-goldens", !summary.anyGolden);
      fill(main, view.content);
      main.focus({ preventScroll: true });
      scrollTo(0, 0);
      view.shown?.();
    }
  } catch (error) {
    view = null;
    fill(main, el("p", "note", error instanceof Error ? error.message : String(error)));
  }
  main.setAttribute("aria-busy", "false");
}

function toggleTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target instanceof HTMLInputElement) return;
  /** @type {Record<string, (() => void) | undefined>} */
  const keys = { "/": () => document.querySelector("input")?.focus(), t: toggleTheme, ...view?.keys };
  const action = keys[event.key];
  if (action) event.preventDefault();
  action?.();
});
addEventListener("hashchange", () => void route());
void route();
