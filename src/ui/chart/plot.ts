import { plot as asciichart } from "asciichart";
import { SECOND_MS } from "../../text/format.ts";
import type { Style } from "../../text/style.ts";
import { padStart } from "../../text/width.ts";
import { dim, type Line, merged, type Span } from "../line.ts";
import { latencyStyle } from "../tones.ts";
import { labelOf, levelOf, type Scale } from "./scale.ts";

/** Left of the columns: a label, and the axis. */
export const LABEL_WIDTH = 7;
const BLOCKS = "▁▂▃▄▅▆▇█";

/** Milliseconds for each column: zero where nothing slow was logged, and null where there is no log to tell. */
export type Columns = readonly (number | null)[];

export function label(text: string): Span {
  return dim(`${padStart(text, LABEL_WIDTH - 1)} `);
}

/** `rows` rows of asciichart, of which the lowest is "quiet" and carries the marks. */
export function plot(columns: Columns, scale: Scale, rows: number, marks: readonly (Span | undefined)[]): Line[] {
  const levels = rows - 1;
  const series = columns.map((ms) => levelOf(scale, levels, ms ?? 0));
  // asciichart draws each column as the step from one value to the next, after an axis of `offset` columns.
  const options = { min: 0, max: levels, height: levels, offset: 2, format: () => " " };
  const drawn = asciichart([series[0] ?? 0, ...series], options).split("\n");
  const hurtsFrom = levelOf(scale, levels, SECOND_MS);
  return drawn.map((row, index) => {
    const level = levels - index;
    const style: Style = level === 0 ? "dim" : level >= hurtsFrom ? "warning" : "accent";
    const cells = columns.map(
      (ms, column) => (level === 0 && marks[column]) || { text: ms === null ? " " : (row[column + 2] ?? " "), style },
    );
    return [
      dim(`${padStart(labelOf(scale, levels, level), LABEL_WIDTH - 2)} ${level === 0 ? "┼" : "┤"}`),
      ...merged(cells),
    ];
  });
}

export function sparkline(
  columns: Columns,
  scale: Scale,
  styleOf = (ms: number): Style => latencyStyle(ms, "accent"),
): Line {
  return merged(
    columns.map((ms): Span => {
      if (!ms) return { text: ms === null ? " " : "·", style: "dim" };
      return { text: BLOCKS.charAt(levelOf(scale, BLOCKS.length, ms) - 1), style: styleOf(ms) };
    }),
  );
}
