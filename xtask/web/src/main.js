// The frame of the page: addresses, navigation, keys and the theme.

/** The theme is the reader's, and not one view's, so it is not in the address. */
const THEME_KEY = "goldcov-theme";

/** @type {View | null} */
let view = null;

/** @param {Summary} summary @param {string} path @param {URLSearchParams} query @returns {Promise<View>} */
async function viewAt(summary, path, query) {
  const [page, ...rest] = path.split("/");
  if (page === "file") return sourceView(summary, rest.join("/"), query);
  if (page === "test") return testView(summary, rest.join("/"));
  if (page === "suggestions") return suggestionsView(summary);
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
  if (page === "folder" || path === "") return overview(summary, rest.join("/"));
  throw new Error(`This report has no page ${path}.`);
}

/** @param {Summary} summary @param {Pending} pending @param {string} page */
function navigation(summary, pending, page) {
  const pages = [
    ["", "Overview"],
    ["files", "Files"],
    ["functions", "Functions"],
    ["gaps", "Gaps"],
  ];
  if (summary.attributed) pages.push(["fixtures", "Fixtures"]);
  const findings = pending.findings > 0 ? `, ${count(pending.findings, "finding")}` : "";
  if (summary.attributed) pages.push(["suggestions", `Suggestions (${pending.suggestions}${findings})`]);
  if (summary.mutants) pages.push(["mutants", "Mutants"]);
  if (summary.verdict) pages.push(["delta", "Delta"]);
  const current = { file: "files", folder: "", test: "fixtures" }[page] ?? page;
  const tabs = pages.map(([own, label]) =>
    el("a", { href: `#/${own}`, ...(own === current && { "aria-current": "page" }) }, label),
  );
  return [
    el("span", "brand", "goldcov ", el("span", "dim", summary.title, summary.commit && ` at ${summary.commit}`)),
    el("nav", "", tabs),
    el("span", "buttons", button("Help", showHelp), button("Theme", toggleTheme)),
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
      const [summary, pending] = /** @type {[Summary, Pending]} */ (
        await Promise.all([load("summary"), load("pending")])
      );
      fill(header, navigation(summary, pending, path.split("/")[0] ?? ""));
      header
        .querySelector("nav")
        ?.scrollTo(Number(header.querySelector("[aria-current]")?.getBoundingClientRect().left) - 60, 0);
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
      if (typeof history.state === "number") scrollTo(0, history.state);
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
  localStorage.setItem(THEME_KEY, dataset.theme);
}

/** In the entry of the history, from which Back and reload take it. */
function keepScroll() {
  if (document.querySelector("main[aria-busy=false]")) history.replaceState(scrollY, "");
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target instanceof HTMLInputElement) return;
  if (document.querySelector("dialog")) return;
  /** @type {Record<string, (() => void) | undefined>} */
  const keys = { "/": () => document.querySelector("input")?.focus(), t: toggleTheme, "?": showHelp, ...view?.keys };
  const action = keys[event.key];
  if (action) event.preventDefault();
  action?.();
});
addEventListener("hashchange", () => void route());
history.scrollRestoration = "manual";
addEventListener("scrollend", keepScroll);
addEventListener("click", keepScroll, { capture: true });
void route();
// Last, since a browser that forbids storage throws here.
document.documentElement.dataset.theme = localStorage.getItem(THEME_KEY) ?? "";
