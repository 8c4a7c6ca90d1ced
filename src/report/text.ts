import { digestLine } from "../text/digest.ts";
import { printable } from "../text/safe.ts";
import { paint, type Style } from "../text/style.ts";
import { padEnd, padStart, widthOf, wrap, wrapInto } from "../text/width.ts";
import type { Block, ListItem } from "./document.ts";

export interface TextOptions {
  readonly width: number;
  readonly color: boolean;
}

const SEVERITY_STYLES: Readonly<Record<string, Style>> = { critical: "failure", warning: "warning" };
const EVIDENCE_ROWS = 2;

function indented(text: string, first: string, width: number): string[] {
  return wrap(printable(text), width - first.length).map(
    (line, index) => (index === 0 ? first : " ".repeat(first.length)) + line,
  );
}

/** A command is never wrapped, so that it can be pasted. */
function itemLines({ text, command }: ListItem, bullet: string, width: number): string[] {
  return [
    ...indented(text, bullet, width),
    ...(command ? [`${" ".repeat(bullet.length)}  ${printable(command)}`] : []),
  ];
}

function tableLines({ head, rows, rightAligned = [] }: Extract<Block, { type: "table" }>, color: boolean): string[] {
  const cells = [head, ...rows].map((row) => row.map(printable));
  const widths = head.map((_, column) => Math.max(...cells.map((row) => widthOf(row[column] ?? ""))));
  const lines = cells.map((row) =>
    `  ${row.map((cell, column) => (rightAligned.includes(column) ? padStart : padEnd)(cell, widths[column] ?? 0)).join("  ")}`.trimEnd(),
  );
  return lines.map((line, index) => (index === 0 ? paint(line, "dim", color) : line));
}

function evidenceLines(place: string, text: string, { width, color }: TextOptions): string[] {
  const rows = wrapInto(printable(digestLine(text)), width - 6, EVIDENCE_ROWS);
  return [paint(`    ${printable(place)}`, "dim", color), ...rows.map((row) => `      ${row}`)];
}

function blockLines(block: Block, options: TextOptions): string[] {
  const { width, color } = options;
  switch (block.type) {
    case "heading": {
      const text = printable(block.text);
      const style = SEVERITY_STYLES[block.severity ?? ""] ?? "bold";
      return [
        "",
        paint(text, style, color),
        ...(block.level === 3 ? [] : [(block.level === 1 ? "=" : "-").repeat(Math.min(width, widthOf(text)))]),
      ];
    }
    case "paragraph":
      return indented(block.text, "  ", width);
    case "list":
      return [
        ...(block.title ? [`  ${block.title}:`] : []),
        ...block.items.flatMap((item, index) =>
          itemLines(item, `${block.title ? "    " : "  "}${block.isNumbered ? `${index + 1}.` : "-"} `, width),
        ),
      ];
    case "table":
      return tableLines(block, color);
    case "lines":
      return [`  ${block.title}:`, ...block.lines.flatMap(({ place, text }) => evidenceLines(place, text, options))];
  }
}

export function renderText(blocks: readonly Block[], options: TextOptions): string {
  return `${blocks
    .flatMap((block) => blockLines(block, options))
    .slice(1)
    .join("\n")}\n`;
}
