import { expect, test } from "vitest";
import { paintCell } from "../../src/text/style.ts";
import { styledCharsFromTokens, styledCharsToString, tokenize } from "../../src/ui/ink-cells.ts";

test("a painted row has a cell for each grapheme, and comes back as it was", () => {
  const row = `a ${paintCell("鍵e\u0301", "warning", true)}${paintCell("─[1m", "dim", true)}🙂${paintCell("z", "selected", true)}`;
  const cells = styledCharsFromTokens(tokenize(row));
  expect(cells.map(({ value }) => value)).toEqual(["a", " ", "鍵", "e\u0301", "─", "[", "1", "m", "🙂", "z"]);
  expect(styledCharsToString(cells)).toBe(row);
});
