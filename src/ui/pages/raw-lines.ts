import type { LineRef } from "../../parse/events.ts";
import { plural } from "../../text/format.ts";
import { redact } from "../../text/redact.ts";
import { printable } from "../../text/safe.ts";
import { cutMiddle } from "../../text/width.ts";
import { BLANK, paragraph, span } from "../line.ts";
import { type List, rowsOf } from "../list.ts";

const MAX_LINES = 150;

/** Wrapping many long lines is costly, and they do not change while they are on screen. */
const wrapped = new WeakMap<readonly LineRef[], { readonly width: number; readonly list: List }>();

export function rawLinesPage(lines: readonly LineRef[], width: number): List {
  const known = wrapped.get(lines);
  if (known?.width === width) return known.list;
  const shown = lines
    .slice(0, MAX_LINES)
    .sort((a, b) => a.source.localeCompare(b.source, "en", { numeric: true }) || a.line - b.line);
  const list = {
    title: "raw lines",
    note: `${lines.length > shown.length ? `the first ${shown.length} of ` : ""}${plural(lines.length, "line")}, secrets masked`,
    rows: rowsOf(
      shown.flatMap(({ source, line, text }) => [
        [span(cutMiddle(printable(`${source}:${line}`), width, 0.2), "accent")],
        ...redact(text)
          .split("\n")
          .flatMap((part) => paragraph(part, width)),
        BLANK,
      ]),
    ),
  };
  wrapped.set(lines, { width, list });
  return list;
}
