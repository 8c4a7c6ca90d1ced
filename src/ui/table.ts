import { dim, fit, gap, joined, type Line, lineWidth } from "./line.ts";

export interface Column<Item> {
  readonly head: string;
  /** The one column without a width takes the room that is left. */
  readonly width?: number;
  readonly align?: "right";
  /** The narrowest table that has room for it. */
  readonly from?: number;
  readonly cell: (item: Item, width: number) => Line;
}

export interface Table<Item> {
  readonly head: Line;
  readonly row: (item: Item) => Line;
}

const GAP = 2;

export function table<Item>(columns: readonly Column<Item>[], width: number): Table<Item> {
  const shown = columns.filter((column) => width >= (column.from ?? 0));
  const rest = shown.reduce((left, column) => left - (column.width ?? 0) - GAP, width + GAP);
  const lineOf = (cell: (column: Column<Item>, width: number) => Line): Line =>
    joined(
      shown.map((column) => {
        const own = column.width ?? Math.max(1, rest);
        return fit(cell(column, own), own, column.align);
      }),
      gap(GAP),
    );
  return {
    head: lineOf(({ head }) => [dim(head)]),
    row: (item) => lineOf((column, own) => column.cell(item, own)),
  };
}

export function widest(cells: readonly Line[], least: number, most: number): number {
  return Math.min(most, Math.max(least, ...cells.map(lineWidth)));
}
