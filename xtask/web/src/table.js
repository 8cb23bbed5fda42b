// Tables that sort and filter. The address keeps the filter, the order and how many rows are shown.

const ROWS_AT_ONCE = 100;
/** Digits count as numbers, so that line 9 comes before line 10. */
const BY_TEXT = new Intl.Collator("en", { numeric: true });

/**
 * @param {List} list
 * @param {string} [whole] The data file with all the rows, where `list` has only the first.
 */
async function table(list, whole) {
  const query = currentQuery();
  const chosen = list.columns.indexOf(query.get("sort") ?? "");
  /** @type {Order} */
  let order =
    chosen < 0
      ? list.order
      : { column: chosen, direction: query.get("order") === "ascending" ? "ascending" : "descending" };
  let [rows, limit] = [list.rows, Number(query.get("rows")) || ROWS_AT_ONCE];
  const isFigure = (/** @type {number} */ column) =>
    column > 0 && typeof sortKey(rows[0]?.[2][column - 1]) !== "string";
  const filter = filterBox(() => void refresh());
  const [status, body] = [el("span", { class: "dim", role: "status" }), el("tbody", "")];
  const more = button("Show more", () => {
    limit *= 4;
    keepInAddress({ rows: String(limit) });
    void refresh();
  });
  const headers = list.columns.map((title, column) => {
    const sort = () => {
      const descends = order.column === column ? order.direction === "ascending" : isFigure(column);
      order = { column, direction: descends ? "descending" : "ascending" };
      keepInAddress({ sort: title, order: order.direction });
      void refresh();
    };
    return el(
      "th",
      { scope: "col", class: isFigure(column) ? "figure" : "", title: COLUMNS[title] ?? "" },
      button(title, sort),
    );
  });

  async function refresh() {
    const needsAll = filter.input.value !== "" || order !== list.order || limit > rows.length;
    if (whole && needsAll && rows.length < list.total) rows = /** @type {List} */ (await load(whole)).rows;
    const matching = rows.filter(([name, , cells]) =>
      filter.matches([name, ...cells.map(sortKey).filter((value) => typeof value === "string")].join("\n")),
    );
    const { column, direction } = order;
    matching.sort((a, b) => (direction === "ascending" ? compareRows(a, b, column) : compareRows(b, a, column)));
    for (const header of headers) header.removeAttribute("aria-sort");
    headers[column]?.setAttribute("aria-sort", direction);
    fill(body, matching.slice(0, limit).map(tableRow));
    const total = needsAll ? matching.length : list.total;
    more.hidden = total <= limit;
    status.textContent = someOfAll(total, list.total, "row");
  }

  await refresh();
  return el(
    "section",
    "",
    el("div", "tools", filter.input, status),
    el("div", "scroll", el("table", "", el("thead", "", el("tr", "", headers)), body)),
    more,
  );
}

/** A text matches if it has each word of the filter. @param {() => void} changed */
function filterBox(changed) {
  const value = currentQuery().get("filter") ?? "";
  const input = el("input", { type: "search", placeholder: "Filter ( / )", "aria-label": "Filter", value });
  const termsOf = (/** @type {string} */ text) => text.toLowerCase().split(/\s+/);
  let terms = termsOf(value);
  input.addEventListener("input", () => {
    terms = termsOf(input.value);
    keepInAddress({ filter: input.value });
    changed();
  });
  return { input, matches: (/** @type {string} */ text) => terms.every((term) => text.toLowerCase().includes(term)) };
}

/** @param {number} some @param {number} all @param {string} noun */
function someOfAll(some, all, noun) {
  return some === all ? count(all, noun) : `${some} of ${count(all, noun)}`;
}

/** What a cell sorts by. @param {Cell | undefined} cell */
function sortKey(cell) {
  if (typeof cell !== "object") return cell;
  return Array.isArray(cell) ? cell[0] : cell.test;
}

/** @param {Row} first @param {Row} second @param {number} column */
function compareRows(first, second, column) {
  const [a, b] = [first, second].map(([name, , cells]) => sortKey(cells[column - 1]) ?? name);
  return typeof a === "number" && typeof b === "number" ? a - b : BY_TEXT.compare(String(a), String(b));
}

/** @param {Row} row */
function tableRow([name, target, cells]) {
  const width = (/** @type {string} */ text, limit = 20) => (text.length < limit ? "short" : "long");
  const shown = cells.map((cell) => {
    if (typeof cell !== "object") return el("td", typeof cell === "string" ? width(cell) : "figure", cell);
    if (Array.isArray(cell)) return el("td", "figure", cell[1]);
    return el("td", width(cell.test), link(testAddress(cell.test), cell.test));
  });
  return el(
    "tr",
    "",
    el("th", { scope: "row", class: width(name, 32) }, target ? link(addressOfTarget(target), name) : name),
    shown,
  );
}

/** @param {NonNullable<Target>} target */
function addressOfTarget(target) {
  if (typeof target === "string") return target;
  return Array.isArray(target) ? fileAddress(...target) : testAddress(target.test);
}
