import { printable, toAscii } from "../text/safe.ts";
import { type Appearance, paintCell, type Style } from "../text/style.ts";
import { cutEnd, padEnd, widthOf, wrap, wrapInto } from "../text/width.ts";

/** Text of one style that is safe to put on a terminal. */
export interface Span {
  readonly text: string;
  readonly style: Style;
}

export type Line = readonly Span[];

export const BLANK: Line = [];

/** Every span is made here, so no control character in a log reaches the screen. */
export function span(text: string, style: Style = "plain"): Span {
  return { text: printable(text), style };
}

export function dim(text: string): Span {
  return span(text, "dim");
}

export function gap(width: number): Span {
  return { text: " ".repeat(Math.max(0, width)), style: "plain" };
}

export function lineWidth(line: Line): number {
  return line.reduce((width, { text }) => width + widthOf(text), 0);
}

export function cut(line: Line, width: number): Line {
  if (lineWidth(line) <= width) return line;
  const kept: Span[] = [];
  let left = width;
  for (const { text, style } of line) {
    if (widthOf(text) >= left) return [...kept, { text: cutEnd(`${text} `, left), style }];
    kept.push({ text, style });
    left -= widthOf(text);
  }
  return kept;
}

export function fit(line: Line, width: number, align: "left" | "right" = "left"): Line {
  const shown = cut(line, width);
  const padding = gap(width - lineWidth(shown));
  return align === "left" ? [...shown, padding] : [padding, ...shown];
}

/** `right` is flush right, and keeps its room before `left` does. */
export function spread(left: Line, right: Line, width: number): Line {
  const room = width - lineWidth(right);
  return room < 2 ? cut(right, width) : [...fit(left, room - 1), gap(1), ...right];
}

export function joined(parts: readonly Line[], separator: Span = gap(3)): Line {
  return parts.filter((part) => part.length > 0).flatMap((part, index) => (index > 0 ? [separator, ...part] : part));
}

/** As many whole parts as there is room for; the first always, cut if need be. */
export function fitting(parts: readonly Line[], width: number, separator: Span = gap(3)): Line {
  const kept = parts.slice(0, 1);
  for (const part of parts.slice(1)) if (lineWidth(joined([...kept, part], separator)) <= width) kept.push(part);
  return cut(joined(kept, separator), width);
}

/** Wrapped text after `lead`, with the later lines indented to match. */
export function paragraph(
  text: string,
  width: number,
  style: Style = "plain",
  lead: Line = BLANK,
  rows?: number,
): Line[] {
  const indent = lineWidth(lead);
  const safe = printable(text);
  const lines = rows === undefined ? wrap(safe, width - indent) : wrapInto(safe, width - indent, rows);
  return lines.map((line, index) => [...(index === 0 ? lead : [gap(indent)]), { text: line, style }]);
}

/** Joins neighbours of one style, which keeps a row of chart cells to a few escape sequences. */
export function merged(cells: Line): Line {
  const spans: Span[] = [];
  for (const cell of cells) {
    const last = spans.at(-1);
    if (last?.style === cell.style) spans[spans.length - 1] = { text: last.text + cell.text, style: cell.style };
    else spans.push(cell);
  }
  return spans;
}

export function restyled(line: Line, style: Style): Line {
  return [{ text: line.map(({ text }) => text).join(""), style }];
}

function asciiOfSameWidth(text: string): string {
  const width = widthOf(text);
  return padEnd(toAscii(text).slice(0, width), width);
}

export function render(line: Line, width: number, { color, ascii }: Appearance): string {
  return merged(cut(line, width))
    .map(({ text, style }) => paintCell(ascii ? asciiOfSameWidth(text) : text, style, color))
    .join("");
}
