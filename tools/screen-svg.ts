import type { IBufferCell, Terminal } from "@xterm/headless";

export const THEMES = {
  dark: {
    background: "#14171c",
    foreground: "#d8dee6",
    colors: ["#14171c", "#ef6b6b", "#7fcf86", "#e8c15c", "#6ea8ec", "#c490e4", "#5cc4d4", "#ffffff"],
  },
  light: {
    background: "#ffffff",
    foreground: "#1f2328",
    colors: ["#000000", "#cd3131", "#00880a", "#a89000", "#0451a5", "#bc05bc", "#0598bc", "#ffffff"],
  },
} as const;

type Theme = (typeof THEMES)[keyof typeof THEMES];

const CELL_WIDTH = 8.43;
const CELL_HEIGHT = 16.3;
const MARGIN = 12;

function lookOf(cell: IBufferCell, theme: Theme): { readonly text: string; readonly back: string | null } {
  const fore = cell.isFgDefault() ? theme.foreground : (theme.colors[cell.getFgColor() % 8] ?? theme.foreground);
  const back = cell.isBgDefault() ? null : (theme.colors[cell.getBgColor() % 8] ?? null);
  const emphasis = `${cell.isBold() ? ' font-weight="bold"' : ""}${cell.isDim() ? ' opacity=".58"' : ""}`;
  return cell.isInverse()
    ? { text: `fill="${back ?? theme.background}"${emphasis}`, back: fore }
    : { text: `fill="${fore}"${emphasis}`, back };
}

const x = (column: number): string => (MARGIN + column * CELL_WIDTH).toFixed(1);
const escaped = (text: string): string => text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);

function rowSvg(terminal: Terminal, row: number, theme: Theme): string {
  const line = terminal.buffer.active.getLine(terminal.buffer.active.baseY + row);
  const runs: { column: number; glyphs: string[]; text: string; back: string | null }[] = [];
  for (let column = 0; column < terminal.cols; column++) {
    const cell = line?.getCell(column);
    if (!cell) continue;
    const look = lookOf(cell, theme);
    const last = runs.at(-1);
    if (last?.text === look.text && last.back === look.back) last.glyphs.push(cell.getChars() || " ");
    else runs.push({ column, glyphs: [cell.getChars() || " "], ...look });
  }
  const top = MARGIN + row * CELL_HEIGHT;
  return runs
    .map(({ column, glyphs, text, back }) => {
      const span = (length: number): string => (length * CELL_WIDTH).toFixed(1);
      const box = back
        ? `<rect x="${x(column)}" y="${top.toFixed(1)}" width="${span(glyphs.length)}" height="${CELL_HEIGHT}" fill="${back}"/>`
        : "";
      // Each phrase is given its place and length, so that the columns line up in any font.
      const phrases = [...glyphs.join("").matchAll(/\S+(?: \S+)*/g)].map(
        ({ 0: phrase, index }) =>
          `<text x="${x(column + index)}" y="${(top + 13).toFixed(1)}" textLength="${span(phrase.length)}" ${text}>${escaped(phrase)}</text>`,
      );
      return box + phrases.join("");
    })
    .join("");
}

/** A picture of what the emulator shows. */
export function screenSvg(terminal: Terminal, theme: Theme): string {
  const [width, height] = [terminal.cols * CELL_WIDTH, terminal.rows * CELL_HEIGHT].map((size) =>
    Math.ceil(size + 2 * MARGIN),
  );
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" width="${width}" height="${height}" font-family="DejaVu Sans Mono,Menlo,Consolas,monospace" font-size="14">`,
    `<rect width="100%" height="100%" rx="6" fill="${theme.background}"/>`,
    ...Array.from({ length: terminal.rows }, (_, row) => rowSvg(terminal, row, theme)),
    "</svg>\n",
  ].join("\n");
}
