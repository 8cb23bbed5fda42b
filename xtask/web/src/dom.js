// Building elements, and loading data. Text goes only into text nodes.
"use strict";

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, string>} attributes A class, or attributes.
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function el(tag, attributes, ...children) {
  const element = document.createElement(tag);
  if (typeof attributes !== "string") {
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  } else if (attributes) {
    element.className = attributes;
  }
  append(element, children);
  return element;
}

/** @param {Element} parent @param {Child} child */
function append(parent, child) {
  if (Array.isArray(child)) for (const each of child) append(parent, each);
  else if (child instanceof Node) parent.append(child);
  else if (typeof child === "string" || typeof child === "number") parent.append(String(child));
}

/** @param {Element} parent @param {Child[]} children */
function fill(parent, ...children) {
  parent.replaceChildren();
  append(parent, children);
}

/** @param {Child} label @param {() => void} action */
function button(label, action) {
  const element = el("button", { type: "button" }, label);
  element.addEventListener("click", action);
  return element;
}

/** @param {string} href @param {Child[]} children */
function link(href, ...children) {
  return el("a", { href }, children);
}

/** @param {number} number @param {string} noun */
function count(number, noun) {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {Words} pieces @returns {Child} */
function words(pieces) {
  return pieces.map((piece) => {
    if (piece[0] === "place") return link(fileAddress(piece[2], piece[3]), el("code", "", piece[1]));
    if (piece[0] === "code") return el("code", "", piece[1]);
    return piece[0] === "plain" ? piece[1] : el("strong", piece[0], piece[1]);
  });
}

/** @param {Details} details @param {Child} [more] */
function definitions(details, more) {
  return el(
    "dl",
    "",
    details.map(([label, value]) => [el("dt", "", label), el("dd", "", words(value))]),
    more,
  );
}

/** A fixture's text, or the note that stands for it. @param {Content} content */
function contentBlock(content) {
  if (content.note !== undefined) return el("p", "note", content.note);
  if (!content.text) return el("p", "note", "It is empty.");
  return [el("pre", { tabindex: "0" }, content.text), content.cut && el("p", "dim", content.cut)];
}

/** The marks around changed words become elements. @param {string} diff */
function diffBlock(diff) {
  const row = (/** @type {string} */ line) => {
    const [kind, mark] = line.startsWith("-")
      ? ["removed", /\[-(.*?)-\]/]
      : line.startsWith("+")
        ? ["added", /\{\+(.*?)\+\}/]
        : ["dim", /$^/];
    return el(
      "div",
      kind,
      line.split(mark).map((piece, index) => (index % 2 ? el("mark", "", piece) : piece)),
    );
  };
  return el("pre", { tabindex: "0" }, diff.trimEnd().split("\n").map(row));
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

/** Golden, covered and uncovered side by side. @param {Tally} tally */
function bar([total, covered, golden]) {
  const parts = [golden, covered - golden, total - covered].map((size, index) => {
    const part = el("i", ["golden", "covered", "uncovered"][index] ?? "");
    part.style.flexGrow = String(size);
    return part;
  });
  return el("span", { class: "bar", "aria-hidden": "true" }, parts);
}

/**
 * The first items of a long list, and a button for the rest.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => Child} show
 */
function someOf(items, show, limit = 30) {
  const list = el("ul", "plain");
  const add = (/** @type {T[]} */ some) =>
    append(
      list,
      some.map((item) => el("li", "", show(item))),
    );
  add(items.slice(0, limit));
  const more = button(`Show all ${items.length}`, () => {
    add(items.slice(limit));
    more.remove();
  });
  return [list, items.length > limit && more];
}

/** @type {Map<string, Promise<unknown>>} */
const loaded = new Map();
/** @type {Map<string, (data: unknown) => void>} */
const awaited = new Map();

/** Each data file calls this. @param {string} name @param {unknown} data */
function goldcov(name, data) {
  awaited.get(name)?.(data);
}

/** @template T @param {string} name @returns {Promise<T>} */
function load(name) {
  const promise =
    loaded.get(name) ??
    new Promise((resolve, reject) => {
      awaited.set(name, resolve);
      const script = el("script", { src: `data/${name}.js` });
      script.addEventListener("error", () =>
        reject(new Error(`data/${name}.js is missing. Unpack the whole report, and reload.`)),
      );
      document.head.append(script);
    });
  loaded.set(name, promise);
  return /** @type {Promise<T>} */ (promise);
}
