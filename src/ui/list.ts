import type { LineRef } from "../parse/events.ts";
import { dim, fit, gap, type Line, lineWidth, restyled, span } from "./line.ts";
import type { Page } from "./view.ts";

export interface Row {
  readonly id: string;
  /** Called only for the rows on screen. */
  readonly line: () => Line;
  /** A fuller form in several lines, used while there is room for every row to have it. */
  readonly roomy?: () => readonly Line[];
  /** What `/` looks in, unless the pane has applied the filter itself. */
  readonly text?: string;
  /** Where Enter leads. */
  readonly page?: Page;
  /** What `l` shows. */
  readonly lines?: () => readonly LineRef[];
}

/** The content of a page, or of a pane that has a selection. */
export interface List {
  readonly title: string;
  readonly note?: string;
  readonly head?: Line;
  readonly rows: readonly Row[];
  /** Said in place of the rows if there are none. */
  readonly empty?: string;
  /** What `l` shows where the selected row has no lines of its own. */
  readonly lines?: () => readonly LineRef[];
}

/** The selection's mark, left of every row. */
export const GUTTER = 2;

/** For a row that stands for one log line: Enter and `l` both show it. */
export function leadsTo(line: LineRef): Pick<Row, "page" | "lines"> {
  return { page: { kind: "lines", lines: [line] }, lines: () => [line] };
}

/** Rows for a page. Text is numbered by its place, which is all that a selection needs of it. */
export function rowsOf(parts: readonly (Line | Row)[]): Row[] {
  return parts.map((part, index) => ("id" in part ? part : { id: `text ${index}`, line: () => part }));
}

export function selectedIndex({ rows }: List, id: string | undefined): number {
  return Math.max(0, id === undefined ? 0 : rows.findIndex((row) => row.id === id));
}

/** With nothing to select, the movement keys scroll. */
export function isPlainText({ rows }: List): boolean {
  return rows.every(({ page, lines }) => !page && !lines);
}

export function rowsShown(list: List, height: number): number {
  return Math.max(1, height - (list.head && height > 2 ? 1 : 0));
}

/** The index that is `step` rows on, passing over blank ones. */
export function movedIndex(list: List, from: number, step: number, height: number): number {
  const { rows } = list;
  const isText = isPlainText(list);
  const last = Math.max(0, rows.length - (isText ? rowsShown(list, height) : 1));
  let index = Math.max(0, Math.min(last, from + step));
  while (!isText && index > 0 && index < last && lineWidth(rows[index]?.line() ?? []) === 0) index += Math.sign(step);
  return index;
}

/** `position` is null if every row is on screen. */
export function drawList(
  list: List,
  index: number,
  hasFocus: boolean,
  width: number,
  height: number,
): { readonly lines: Line[]; readonly position: string | null } {
  const { rows, head } = list;
  if (rows.length === 0) return { lines: [[gap(GUTTER), dim(list.empty ?? "")]], position: null };
  const room = rowsShown(list, height);
  const isText = isPlainText(list);
  const top = Math.max(0, Math.min(rows.length - room, isText ? index : index - Math.floor(room / 2)));
  const shown = rows.slice(top, top + room);
  const roomy = rows.length < room && shown.every((row) => row.roomy) ? shown.map((row) => row.roomy?.() ?? []) : null;
  const isRoomy = roomy !== null && roomy.flat().length <= room;
  const lines = shown.flatMap((row, offset): Line[] => {
    const [first = [], ...rest] = (isRoomy && roomy[offset]) || [row.line()];
    const below = rest.map((line) => [gap(GUTTER), ...line]);
    if (isText || !hasFocus || top + offset !== index) return [[gap(GUTTER), ...first], ...below];
    const marked = row.page || row.lines ? restyled(fit(first, width - GUTTER), "selected") : first;
    return [[span("> ", "bold"), ...marked], ...below];
  });
  return {
    lines: head && room < height ? [[gap(GUTTER), ...head], ...lines] : lines,
    position: rows.length > room ? `${top + 1}-${top + lines.length} of ${rows.length}` : null,
  };
}

/** A leading `!` keeps what does not match. */
export function matches(text: string, filter = ""): boolean {
  const wanted = filter.replace(/^!/, "").toLowerCase();
  return wanted === "" || text.toLowerCase().includes(wanted) !== filter.startsWith("!");
}

export function filtered(list: List, filter: string | undefined): List {
  if (!filter) return list;
  return {
    ...list,
    title: `${list.title} /${filter}`,
    rows: list.rows.filter(({ text }) => text === undefined || matches(text, filter)),
    empty: "nothing matches; Esc clears the filter",
  };
}
