import { printable } from "../../text/safe.ts";
import { cutMiddle, widthOf } from "../../text/width.ts";
import { dim, type Line, span } from "../line.ts";

/** A rule with the title at its left, and at its right as many of the notes as fit. */
export function titleLine(
  title: string,
  notes: readonly (string | null | undefined)[],
  hasFocus: boolean,
  width: number,
): Line {
  const name = cutMiddle(printable(title), width - 4, 0.6);
  let right = "";
  for (const note of notes) {
    const longer = note ? ` ${printable(note)} ─${right}` : right;
    if (widthOf(longer) <= width - widthOf(name) - 4) right = longer;
  }
  return [
    dim("─ "),
    span(name, hasFocus ? "focus" : "bold"),
    dim(` ${"─".repeat(Math.max(0, width - widthOf(name) - widthOf(right) - 3))}${right}`),
  ];
}
