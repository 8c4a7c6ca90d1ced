/** C0 and C1 controls, line separators, and the marks that reorder text on screen. */
const UNPRINTABLE = /[\p{Cc}\p{Cs}\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ufeff]/gu;

function hex(character: string, digits: number): string {
  return character.charCodeAt(0).toString(16).padStart(digits, "0");
}

/** Spells out every character that a terminal would act on instead of showing. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) => {
    if (character === "\t") return " ";
    return character < "\u0100" ? `\\x${hex(character, 2)}` : `\\u${hex(character, 4)}`;
  });
}

/** JSON that is safe to print: `JSON.stringify` leaves DEL, the C1 controls and the reordering marks as they are. */
export function printableJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, null, indent).replace(UNPRINTABLE, (character) =>
    character === "\n" ? character : `\\u${hex(character, 4)}`,
  );
}

/** Quotes one word for a POSIX shell. */
export function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** A copy that does not keep alive the long string that `text` was sliced from. */
export function detach(text: string): string {
  return ` ${text}`.slice(1);
}

export function clip(text: string, maxLength: number): string {
  return text.length <= maxLength ? text : detach(`${text.slice(0, maxLength - 1)}…`);
}

const ASCII_FOR = new Map(
  [..."─-│|┤|┼+╭.╮.╯'╰'…~·.←<→>↑^↓v≥>▰#▱-▲^▼v◆*●*○o✓+✗xµu▁_▂-▃-▄=▅+▆*▇%█#▓%░-■=└|┘|┌|┐|━="].flatMap(
    (glyph, index, pairs) => (index % 2 === 0 ? [[glyph, pairs[index + 1] ?? "?"] as const] : []),
  ),
);

/** One ASCII character for each character of the screen's own, and `?` for any other. */
export function toAscii(text: string): string {
  return text.replace(/\P{ASCII}/gu, (glyph) => ASCII_FOR.get(glyph) ?? "?");
}
