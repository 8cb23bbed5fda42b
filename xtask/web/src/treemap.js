// The project as tiles: area for lines, and colour for how many of them are covered.

/** @typedef {{ x: number, y: number, width: number, height: number }} Box */

const FOLDER_LABEL = 18;
/** A folder with less room for each of its parts is drawn as one tile. */
const LEAST_TILE_AREA = 500;
/** Each tile is of the first kind whose share it reaches. */
const GRADES = /** @type {const} */ ([
  ["good", 0.9, "90% or more covered"],
  ["fair", 0.7, "70% or more"],
  ["bad", 0, "less"],
]);

/**
 * @param {HTMLElement} host
 * @param {string} folder
 * @param {(folder: string) => { entry: Entry, isFolder: boolean }[]} childrenOf
 */
function drawTreemap(host, folder, childrenOf) {
  const [fullWidth, fullHeight] = [host.clientWidth, host.clientHeight];
  /** @param {HTMLElement} tile @param {Box} box */
  const place = (tile, { x, y, width, height }) => {
    const [left, top] = [`${(100 * x) / fullWidth}%`, `${(100 * y) / fullHeight}%`];
    Object.assign(tile.style, {
      left,
      top,
      width: `${(100 * width) / fullWidth}%`,
      height: `${(100 * height) / fullHeight}%`,
    });
    host.append(tile);
  };
  /** @param {string} parent @param {Box} box */
  const draw = (parent, box) => {
    const children = childrenOf(parent)
      .filter(({ entry }) => entry[1][0] > 0)
      .sort((a, b) => b.entry[1][0] - a.entry[1][0]);
    squarify(
      children.map(({ entry }) => entry[1][0]),
      box,
    ).forEach((own, index) => {
      const child = children[index];
      if (!child || own.width < 2 || own.height < 2) return;
      const [path, lines] = child.entry;
      const name = path.slice(parent.length).replace(/^\//, "") + (child.isFolder ? "/" : "");
      // The table below has the same links, so the keyboard passes over these.
      const attributes = {
        href: child.isFolder ? folderAddress(path) : fileAddress(path),
        title: `${path}: ${lines[3]} of ${count(lines[0], "line")}`,
        tabindex: "-1",
      };
      if (
        child.isFolder &&
        own.height > 3 * FOLDER_LABEL &&
        own.width * own.height > LEAST_TILE_AREA * childrenOf(path).length
      ) {
        place(el("a", { ...attributes, class: "folder" }, name), own);
        draw(path, {
          x: own.x + 2,
          y: own.y + FOLDER_LABEL,
          width: own.width - 4,
          height: own.height - FOLDER_LABEL - 2,
        });
      } else {
        place(
          el(
            "a",
            { ...attributes, class: `tile ${GRADES.find(([, least]) => lines[1] >= least * lines[0])?.[0]}` },
            bar(lines),
            own.width > 54 && own.height > 44 && el("b", "", name, el("br", ""), lines[3]),
          ),
          own,
        );
      }
    });
  };
  host.replaceChildren();
  draw(folder, { x: 0, y: 0, width: fullWidth, height: fullHeight });
}

/**
 * Lays sizes out in rows whose tiles are as near to squares as they get (Bruls, Huizing and van Wijk).
 * @param {number[]} sizes From the largest down.
 * @param {Box} box
 */
function squarify(sizes, { x, y, width, height }) {
  const scale = (width * height) / sizes.reduce((sum, size) => sum + size, 0);
  const areas = sizes.map((size) => size * scale);
  /** @type {Box[]} */
  const boxes = [];
  for (let start = 0; start < areas.length;) {
    const side = Math.min(width, height);
    const worst = (/** @type {number} */ sum, /** @type {number} */ last) =>
      Math.max((side / sum) ** 2 * (areas[start] ?? 0), (sum / side) ** 2 / (areas[last] ?? 1));
    let [end, sum] = [start + 1, areas[start] ?? 0];
    while (end < areas.length && worst(sum + (areas[end] ?? 0), end) <= worst(sum, end - 1)) sum += areas[end++] ?? 0;
    const [thickness, isColumn] = [sum / side, width >= height];
    let offset = 0;
    for (const length of areas.slice(start, end).map((area) => area / thickness)) {
      boxes.push(
        isColumn
          ? { x, y: y + offset, width: thickness, height: length }
          : { x: x + offset, y, width: length, height: thickness },
      );
      offset += length;
    }
    if (isColumn) [x, width] = [x + thickness, width - thickness];
    else [y, height] = [y + thickness, height - thickness];
    start = end;
  }
  return boxes;
}
