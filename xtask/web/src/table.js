// Tables that sort and filter.

const ROWS_AT_ONCE = 100;

/**
 * @param {List} list
 * @param {string} [whole] The data file with all the rows, where `list` has only the first.
 */
function table(list, whole) {
  let rows = list.rows;
  let limit = ROWS_AT_ONCE;
  /** @type {{ column: number, sign: number } | null} */
  let order = null;
  const isFigure = (/** @type {number} */ column) => column > 0 && typeof rows[0]?.[2][column - 1] !== "string";
  const filter = el("input", { type: "search", placeholder: "Filter ( / )", "aria-label": "Filter the rows" });
  const status = el("span", { class: "dim", role: "status" });
  const body = el("tbody", "");
  const more = button("Show more", () => {
    limit *= 4;
    void refresh();
  });
  const headers = list.columns.map((title, column) => {
    const sort = () => {
      order = { column, sign: order?.column === column ? -order.sign : isFigure(column) ? -1 : 1 };
      for (const header of headers) header.removeAttribute("aria-sort");
      headers[column]?.setAttribute("aria-sort", order.sign > 0 ? "ascending" : "descending");
      void refresh();
    };
    return el("th", { scope: "col", class: isFigure(column) ? "figure" : "" }, button(title, sort));
  });

  /** @param {Row[]} matching @param {number} total */
  function draw(matching, total) {
    fill(body, matching.slice(0, limit).map(tableRow));
    more.hidden = total <= limit;
    status.textContent = total === list.total ? count(total, "row") : `${total} of ${count(list.total, "row")}`;
  }

  async function refresh() {
    if (whole && rows.length < list.total) rows = /** @type {List} */ (await load(whole)).rows;
    const terms = filter.value.toLowerCase().split(/\s+/);
    const matching = rows.filter(([name, , cells]) => {
      const text = [name, ...cells.filter((cell) => typeof cell === "string")].join("\n").toLowerCase();
      return terms.every((term) => text.includes(term));
    });
    if (order) {
      const { column, sign } = order;
      matching.sort(
        (a, b) =>
          sign * (Number(sortKey(a, column) > sortKey(b, column)) - Number(sortKey(a, column) < sortKey(b, column))),
      );
    }
    draw(matching, matching.length);
  }

  filter.addEventListener("input", () => void refresh());
  draw(rows, list.total);
  return el(
    "section",
    "",
    el("div", "tools", filter, status),
    el("div", "scroll", el("table", "", el("thead", "", el("tr", "", headers)), body)),
    more,
  );
}

/** @param {Row} row @param {number} column */
function sortKey([name, , cells], column) {
  const cell = cells[column - 1] ?? name;
  return Array.isArray(cell) ? cell[0] : cell;
}

/** @param {Row} row */
function tableRow([name, target, cells]) {
  const href = Array.isArray(target)
    ? fileAddress(...target)
    : typeof target === "number"
      ? testAddress(target)
      : target;
  const width = (/** @type {string} */ text) => (text.length < 32 ? "short" : "");
  const shown = cells.map((cell) =>
    el("td", typeof cell === "string" ? width(cell) : "figure", Array.isArray(cell) ? cell[1] : cell),
  );
  return el("tr", "", el("th", { scope: "row", class: width(name) }, href ? link(href, name) : name), shown);
}
