import type { Key } from "ink";
import { type Context, KEY_TABLE, type Outcome } from "./key-table.ts";
import type { Scene } from "./scene.ts";

const CONTROL_NAMES: Readonly<Record<string, string>> = {
  "\r": "enter",
  "\n": "enter",
  "\t": "tab",
  "\b": "backspace",
  "\u007f": "backspace",
  "\u0003": "ctrl-c",
  "\u001a": "ctrl-z",
};
const FLAG_NAMES = [
  ["upArrow", "up"],
  ["downArrow", "down"],
  ["leftArrow", "left"],
  ["rightArrow", "right"],
  ["pageDown", "pagedown"],
  ["pageUp", "pageup"],
  ["home", "home"],
  ["end", "end"],
  ["return", "enter"],
  ["escape", "escape"],
  ["backspace", "backspace"],
  // Ink reports the usual Backspace code, DEL, as Delete.
  ["delete", "backspace"],
] as const;
const MAX_FILTER_LENGTH = 200;

/** Keys typed ahead, as over a slow connection, reach Ink's handler as one string. */
export function keyNames(input: string, key: Key): string[] {
  const named = FLAG_NAMES.find(([flag]) => key[flag])?.[1];
  if (named) return [named];
  if (key.tab) return [key.shift ? "shift-tab" : "tab"];
  if (key.ctrl) return [`ctrl-${input}`];
  const names = [...input].map((character) => CONTROL_NAMES[character] ?? character);
  // Esc with another key close behind it looks like Alt and that key.
  return key.meta ? ["escape", ...names] : names;
}

function typeFilter({ view: { filters }, focus }: Scene, key: string): Outcome | null {
  const text = filters[focus] ?? "";
  const set = (filter: string, isTypingFilter = true): Outcome => ({
    view: { filters: { ...filters, [focus]: filter }, isTypingFilter },
  });
  if (key === "enter" || key === "tab") return set(text, false);
  if (key === "escape") return set("", false);
  if (key === "backspace") return set([...text].slice(0, -1).join(""));
  if (key === "ctrl-u") return set("");
  return [...key].length === 1 ? set((text + key).slice(0, MAX_FILTER_LENGTH)) : null;
}

export function press(context: Context, key: string): Outcome {
  const { scene } = context;
  const typed = scene.view.isTypingFilter ? typeFilter(scene, key) : null;
  return typed ?? KEY_TABLE.find(({ keys }) => keys.includes(key))?.act(context, key) ?? {};
}
