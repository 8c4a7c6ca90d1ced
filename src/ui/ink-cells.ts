/**
 * Stands in for `@alcalzone/ansi-tokenize` inside Ink, which turns every row into cells and back for each frame.
 * That package serves any escape sequence, at the price of three Sets for each cell and two thirds of a frame's time.
 * The screen's rows only ever hold what `paintCell` writes: SGR codes, text, and a reset.
 */
import { graphemes } from "../text/width.ts";

interface Cell {
  readonly value: string;
  /** Empty, or the codes as one string. Ink makes blank cells of this shape too. */
  readonly styles: readonly string[];
}

const RESET = "\u001b[0m";
const UNSTYLED: readonly string[] = [];
const CODES = /((?:\p{Cc}\[\d+m)+)/u;

/** Text and runs of codes, in turn. */
export function tokenize(row: string): string[] {
  return row.split(CODES);
}

export function styledCharsFromTokens(tokens: readonly string[]): Cell[] {
  const cells: Cell[] = [];
  let styles = UNSTYLED;
  for (const [index, token] of tokens.entries()) {
    if (index % 2 === 0) for (const value of graphemes(token)) cells.push({ value, styles });
    else styles = token.endsWith(RESET) ? UNSTYLED : [token.replace(RESET, "")];
  }
  return cells;
}

export function styledCharsToString(cells: readonly Cell[]): string {
  let row = "";
  let open: string | undefined;
  for (const { value, styles } of cells) {
    const [codes] = styles;
    if (codes !== open) row += (open ? RESET : "") + (codes ?? "");
    open = codes;
    row += value;
  }
  return open ? row + RESET : row;
}
