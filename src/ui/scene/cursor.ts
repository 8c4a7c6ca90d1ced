import { clamp } from "es-toolkit";
import type { LineRef } from "../../parse/events.ts";
import type { Scope } from "../../store/data/breakdown.ts";
import { redact } from "../../text/redact.ts";
import type { Page, Position } from "./view.ts";

/** What the keys can do with a selected row. */
export interface Item {
  readonly id: string;
  /** Where Enter leads. */
  readonly page?: Page;
  /** In the Data view, the part that Enter goes down into. */
  readonly scope?: Scope;
  /** What `l` shows. */
  readonly lines?: () => readonly LineRef[];
  /** What `y` copies, and what to call it. */
  readonly copy?: Copy;
}

export interface Copy {
  readonly what: string;
  readonly text: string;
}

export type Move = "down" | "up" | "pagedown" | "pageup" | "home" | "end";

/** The selection in a list or a page. */
export interface Cursor {
  readonly item: Item | undefined;
  /** Where it is, to come back to. */
  readonly position: Position;
  readonly moved: (move: Move) => Position;
}

/** The part of a list that is on screen. */
export interface Visible<Row> {
  readonly rows: readonly Row[];
  /** An index into `rows`; null in a pane that does not have the focus. */
  readonly selected: number | null;
  /** How many rows are out of sight. */
  readonly above: number;
  readonly below: number;
}

interface ListOptions<Entry, Row> {
  readonly entries: readonly Entry[];
  readonly idOf: (entry: Entry) => string;
  readonly rowOf: (entry: Entry) => Row;
  readonly itemOf: (entry: Entry) => Omit<Item, "id">;
  /** With nothing chosen, the last row is selected, and the list follows as more are added. */
  readonly followsEnd?: boolean;
}

export function stepOf(move: Move, pageRows: number, allRows: number): number {
  const page = Math.max(1, pageRows - 1);
  return { down: 1, up: -1, pagedown: page, pageup: -page, end: allRows, home: -allRows }[move];
}

/** Rows are made only for the entries that are on screen. */
export function listOf<Entry, Row>(
  { entries, idOf, rowOf, itemOf, followsEnd }: ListOptions<Entry, Row>,
  { position, hasFocus }: { readonly position: Position; readonly hasFocus: boolean },
  room: number,
): { readonly list: Visible<Row>; readonly cursor: Cursor } {
  const last = Math.max(0, entries.length - 1);
  const found = position.id === undefined ? -1 : entries.findIndex((entry) => idOf(entry) === position.id);
  const index = found < 0 && followsEnd ? last : Math.max(0, found);
  const top = Math.max(0, Math.min(entries.length - room, index - Math.floor(room / 2)));
  const rows = entries.slice(top, top + room).map(rowOf);
  const positionOf = (at: number): Position => {
    const entry = entries[at];
    return entry === undefined || (followsEnd && at === last) ? {} : { id: idOf(entry) };
  };
  const entry = entries[index];
  return {
    list: { rows, selected: hasFocus ? index - top : null, above: top, below: entries.length - top - rows.length },
    cursor: {
      item: entry === undefined ? undefined : { id: idOf(entry), ...itemOf(entry) },
      position: positionOf(index),
      moved: (move) => positionOf(clamp(index + stepOf(move, room, entries.length), 0, last)),
    },
  };
}

/** Such as "9-16 of 21". Null if every row is on screen. */
export function rangeNote({ rows, above, below }: Omit<Visible<unknown>, "selected">): string | null {
  return above + below > 0 ? `${above + 1}-${above + rows.length} of ${above + rows.length + below}` : null;
}

export function lineId({ source, line, offset }: LineRef): string {
  return `${source}:${line}:${offset}`;
}

/** For a row that stands for one log line. */
export function lineItem(line: LineRef): Omit<Item, "id"> {
  return {
    page: { kind: "lines", lines: [line] },
    lines: () => [line],
    copy: { what: "line", text: redact(line.text) },
  };
}

/** A leading `!` keeps what does not match. */
export function matches(text: string, filter: string): boolean {
  const wanted = filter.replace(/^!/, "").toLowerCase();
  return wanted === "" || text.toLowerCase().includes(wanted) !== filter.startsWith("!");
}

export function filtered<Entry>(entries: Entry[], filter: string, textOf: (entry: Entry) => string): Entry[] {
  return filter ? entries.filter((entry) => matches(textOf(entry), filter)) : entries;
}
