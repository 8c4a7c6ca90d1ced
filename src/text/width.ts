/** ASCII, Latin-1, and the arrows, box lines and blocks that the screen is drawn with: one column each. */
const ONE_COLUMN_EACH = /^[ -~\u00a0-\u00ac\u00ae-\u00ff…←-↓≥─-▟■▰▱▲▼◆○●✓✗]*$/;

let segmenter: Intl.Segmenter | undefined;

/** Loading the Unicode tables takes as long as a small report, and most logs never need them. */
function stringWidth(text: string): number {
  const library: typeof import("string-width") = require("string-width");
  return library.default(text);
}

export function graphemes(text: string): string[] {
  if (ONE_COLUMN_EACH.test(text)) return text.split("");
  segmenter ??= new Intl.Segmenter();
  return Array.from(segmenter.segment(text), (part) => part.segment);
}

/** Terminal columns taken by text that has been through `printable`. */
export function widthOf(text: string): number {
  return ONE_COLUMN_EACH.test(text) ? text.length : stringWidth(text);
}

function fitting(parts: readonly string[], width: number): string[] {
  let used = 0;
  const overflow = parts.findIndex((part) => {
    used += stringWidth(part);
    return used > width;
  });
  return parts.slice(0, overflow < 0 ? undefined : overflow);
}

function firstColumns(text: string, width: number): string {
  return ONE_COLUMN_EACH.test(text) ? text.slice(0, width) : fitting(graphemes(text), width).join("");
}

function lastColumns(text: string, width: number): string {
  if (ONE_COLUMN_EACH.test(text)) return text.slice(Math.max(0, text.length - width));
  return fitting(graphemes(text).reverse(), width).reverse().join("");
}

export function cutEnd(text: string, width: number): string {
  if (width <= 0) return "";
  return widthOf(text) <= width ? text : `${firstColumns(text, width - 1)}…`;
}

export function cutMiddle(text: string, width: number, headShare = 0.5): string {
  if (width <= 0) return "";
  if (widthOf(text) <= width) return text;
  const head = Math.round((width - 1) * headShare);
  return `${firstColumns(text, head)}…${lastColumns(text, width - 1 - head)}`;
}

export function padEnd(text: string, width: number): string {
  return text + " ".repeat(Math.max(0, width - widthOf(text)));
}

export function padStart(text: string, width: number): string {
  return " ".repeat(Math.max(0, width - widthOf(text))) + text;
}

/** Breaks at spaces where one is near, and inside a word where none is. */
export function wrap(text: string, width: number): string[] {
  const lines: string[] = [];
  let rest = text;
  while (widthOf(rest) > Math.max(2, width)) {
    const head = firstColumns(rest, Math.max(2, width)) || rest.slice(0, 1);
    const space = rest[head.length] === " " ? head.length : head.lastIndexOf(" ");
    const line = space > head.length / 3 ? head.slice(0, space) : head;
    lines.push(line);
    rest = rest.slice(line.length).trimStart();
  }
  return rest === "" && lines.length > 0 ? lines : [...lines, rest];
}

/** Wraps into at most `rows` lines, and cuts the last if there is more. */
export function wrapInto(text: string, width: number, rows: number): string[] {
  const lines = wrap(text.slice(0, (rows + 1) * width * 2), width);
  return lines.length <= rows ? lines : [...lines.slice(0, rows - 1), cutEnd(lines.slice(rows - 1).join(" "), width)];
}
