// Source text as rows, with syntax and coverage marked.

const STATES = ["uncovered", "covered", "golden"];
const SYNTAX = ["", "comment", "string", "number", "keyword", "macro", "type"];
/** Each group is one of `SYNTAX`, in order. What is in no group is skipped whole. */
const RUST_TOKEN = new RegExp(
  [
    /(\/\/.*|\/\*[^]*?(?:\*\/|$))/,
    /([bc]?r#"[^]*?"#|[bc]?r##"[^]*?"##|[bc]?r"[^"]*"|[bc]?"(?:\\[^]|[^"\\])*"|b?'(?:\\.[^']{0,8}|[^'\\])')/,
    /(\d\w*(?:\.\d\w*)?|\b(?:true|false)\b)/,
    /(\b(?:as|async|await|break|const|continue|crate|dyn|else|enum|extern|fn|for|if|impl|in|let|loop|match|mod|move|mut|pub|ref|return|self|static|struct|super|trait|type|unsafe|use|where|while)\b)/,
    /(\w+!(?!=)|#!?\[[^\n\]]*\]|'\w+)/,
    /([A-Z]\w*)/,
    /\w+/,
  ]
    .map((part) => part.source)
    .join("|"),
  "gu",
);

/**
 * A row for each line. Where a test is highlighted, what it did not run is dimmed.
 * @param {FilePage} page
 * @param {string} path
 * @param {((region: number) => boolean) | null} highlighted
 * @param {(line: number) => string} addressOf
 */
function codeRows(page, path, highlighted, addressOf) {
  const { source, regions } = page;
  const syntax = new Uint8Array(source.length);
  for (const token of path.endsWith(".rs") ? source.matchAll(RUST_TOKEN) : []) {
    syntax.fill(
      Math.max(
        0,
        token.findIndex((group, index) => index > 0 && group !== undefined),
      ),
      token.index,
      token.index + token[0].length,
    );
  }
  const look = (/** @type {number} */ index) =>
    `${STATES[regions[index]?.[3] ?? 0]}${highlighted?.(index) ? " highlighted" : ""}`;
  const owner = regionAtEachUnit(page, look);
  const lines = new Map(page.lines.map((line) => [line[0], line]));
  const marks = new Map(page.marks.map(([line, label]) => [line, label]));

  let start = 0;
  return source
    .replace(/\n$/, "")
    .split("\n")
    .map((text, index) => {
      const [number, end] = [index + 1, start + text.replace(/\r$/, "").length];
      const code = el("code", "");
      let at = start + text.length - text.trimStart().length;
      // On its own, so that a long line wraps under its first word.
      const indent = el("span", "indent", source.slice(start, Math.min(at, end)));
      while (at < end) {
        const [from, region] = [at, owner[at] ?? -1];
        const span =
          region < 0
            ? code
            : code.appendChild(
                el("span", { class: look(region), title: `ran ${count(regions[region]?.[2] ?? 0, "time")}` }),
              );
        for (let token = from; at < end && owner[at] === region; token = at) {
          while (at < end && owner[at] === region && syntax[at] === syntax[token]) at++;
          const kind = SYNTAX[syntax[token] ?? 0];
          span.append(kind ? el("span", kind, source.slice(token, at)) : source.slice(token, at));
        }
      }
      start += text.length + 1;
      const [line, mark] = [lines.get(number), marks.get(number)];
      const state = line
        ? `is-${STATES[line[2]]}${line[3].some((region) => regions[region]?.[3] === 0) && line[2] > 0 ? " is-partial" : ""}`
        : "";
      return el(
        "div",
        {
          class: `row ${state}${highlighted && line?.[3].some(highlighted) ? " is-highlighted" : ""}`,
          "data-line": String(number),
        },
        el("a", { class: "number", href: addressOf(number), tabindex: "-1" }, number),
        el("span", "runs", line && shortCount(line[1])),
        page.marks.length > 0 && el("span", { class: "mark", "data-mark": mark ?? "" }, mark),
        indent,
        code,
      );
    });
}

/**
 * The innermost region at each UTF-16 unit, or -1. rustc leaves the punctuation between two tokens
 * out of both, so a hole between regions that look alike on one line goes to the first.
 * @param {FilePage} page
 * @param {(region: number) => string} look
 */
function regionAtEachUnit({ source, regions }, look) {
  const owner = new Int32Array(source.length).fill(-1);
  regions.forEach(([start, end], index) => {
    const before = regions[index - 1]?.[1] ?? start;
    if (
      before < start &&
      owner[before] === -1 &&
      look(index - 1) === look(index) &&
      !source.slice(before, start).includes("\n")
    )
      owner.fill(index - 1, before, start);
    owner.fill(index, start, end);
  });
  return owner;
}

/**
 * Copies the selected code as the file has it. The browser would break each line after its indentation.
 * @param {ClipboardEvent} event
 * @param {HTMLElement[]} rows
 */
function copyCode(event, rows) {
  const selection = getSelection();
  if (!selection || selection.isCollapsed) return;
  const selected = selection.getRangeAt(0);
  const textOf = (/** @type {HTMLElement} */ row) => {
    const part = new Range();
    part.selectNodeContents(row);
    part.setStartBefore(row.querySelector(".indent") ?? row);
    if (selected.compareBoundaryPoints(Range.START_TO_START, part) > 0)
      part.setStart(selected.startContainer, selected.startOffset);
    if (selected.compareBoundaryPoints(Range.END_TO_END, part) < 0)
      part.setEnd(selected.endContainer, selected.endOffset);
    return part.toString();
  };
  event.clipboardData?.setData(
    "text/plain",
    rows
      .filter((row) => selected.intersectsNode(row))
      .map(textOf)
      .join("\n"),
  );
  event.preventDefault();
}

const COMPACT = new Intl.NumberFormat("en", { notation: "compact" });

/** @param {number} number */
function shortCount(number) {
  return number < 10000 ? String(number) : number < 1e15 ? COMPACT.format(number) : "many";
}
