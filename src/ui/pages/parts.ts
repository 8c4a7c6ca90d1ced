import { BLANK, dim, fit, type Line, paragraph, span } from "../line.ts";
import type { Row } from "../list.ts";

export type Part = Line | Row;

/** Nothing at all if there is nothing to put under the heading. */
export function section(heading: string, parts: readonly Part[]): Part[] {
  return parts.length === 0 ? [] : [BLANK, [span(heading, "bold")], ...parts];
}

export function field(name: string, value: string | null | undefined, width: number): Line[] {
  return value ? paragraph(value, width, "plain", fit([dim(name)], 10)) : [];
}
