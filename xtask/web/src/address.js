// Addresses within the report. One holds all that its view shows, so Back, reload and a copied link keep that.

/** @param {string} path */
function encodePath(path) {
  return path.split("/").map(encodeURIComponent).join("/");
}

/** @param {string} path @param {number} [line] @param {string | null} [test] The test to highlight. */
function fileAddress(path, line, test) {
  const query = new URLSearchParams({ ...(line && { line: String(line) }), ...(test && { test }) }).toString();
  return `#/file/${encodePath(path)}${query && `?${query}`}`;
}

/** @param {string} path */
function folderAddress(path) {
  return path ? `#/folder/${encodePath(path)}` : "#/";
}

/** @param {string} name */
function testAddress(name) {
  return `#/test/${encodePath(name)}`;
}

/** What the address has after its `?`. */
function currentQuery() {
  return new URLSearchParams(location.hash.split("?")[1]);
}

/** Changes the address, and neither the view nor the history. @param {Record<string, string>} values */
function keepInAddress(values) {
  const query = currentQuery();
  for (const [name, value] of Object.entries(values)) {
    if (value) query.set(name, value);
    else query.delete(name);
  }
  const text = query.toString();
  history.replaceState(history.state, "", `${location.hash.split("?")[0] || "#/"}${text && `?${text}`}`);
}

/** Each folder of a path as a link, and then its name. @param {string} path */
function breadcrumbs(path) {
  const parts = path.split("/");
  return parts.map((part, index) =>
    index === parts.length - 1 ? part : [link(folderAddress(parts.slice(0, index + 1).join("/")), part), "/"],
  );
}
