import type { LineRef } from "../../parse/events.ts";
import { plural } from "../../text/format.ts";
import { redact } from "../../text/redact.ts";
import { printable } from "../../text/safe.ts";
import { cutMiddle, graphemes, widthOf } from "../../text/width.ts";
import { lineId } from "../scene/cursor.ts";
import { BLANK, type Document, type DocumentRow } from "./document.ts";

const MAX_LINES = 150;

/** Breaking many long lines is costly, and they do not change while they are on screen. */
const made = new WeakMap<readonly LineRef[], { readonly width: number; readonly document: Document }>();

/** At the edge and not between words, so that every character of the line is kept. */
function broken(text: string, width: number): string[] {
  const rows: string[] = [];
  let [row, used] = ["", 0];
  for (const glyph of graphemes(printable(text))) {
    if (used + widthOf(glyph) > width) {
      rows.push(row);
      [row, used] = ["", 0];
    }
    row += glyph;
    used += widthOf(glyph);
  }
  return [...rows, row];
}

function lineRows(line: LineRef, width: number): DocumentRow[] {
  const text = redact(line.text);
  const where = line.line > 0 ? `:${line.line}` : line.offset > 0 ? `, byte ${line.offset}` : "";
  const place = cutMiddle(printable(line.source + where), width, 0.2);
  return [
    { phrases: [{ text: place, tone: "accent" }], item: { id: lineId(line), copy: { what: "line", text } } },
    ...text.split("\n").flatMap((part) => broken(part, width).map((row) => ({ phrases: [{ text: row }] }))),
    BLANK,
  ];
}

export function rawLinesDocument(lines: readonly LineRef[], width: number): Document {
  const known = made.get(lines);
  if (known?.width === width) return known.document;
  const shown = lines
    .slice(0, MAX_LINES)
    .sort((a, b) => a.source.localeCompare(b.source, "en", { numeric: true }) || a.line - b.line);
  const document = {
    title: "raw lines",
    note: `${lines.length > shown.length ? `the first ${shown.length} of ` : ""}${plural(lines.length, "line")}, secrets masked`,
    rows: shown.flatMap((line) => lineRows(line, width)),
  };
  made.set(lines, { width, document });
  return document;
}
