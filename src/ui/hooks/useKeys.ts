import { type Key, useInput } from "ink";
import { useReducer, useRef } from "react";
import type { Command } from "../../playback/session.ts";
import { printable } from "../../text/safe.ts";
import { type Context, KEYMAP, type Outcome } from "../keymap.ts";
import { FIRST_VIEW, type View } from "../scene/view.ts";

/** What the screen asks of the program around it. */
export interface Actions {
  readonly quit: () => void;
  readonly suspend: () => void;
  readonly copy: (text: string) => void;
  /** Returns what to tell the user: where the report is, or why it is not. */
  readonly exportReport: () => string;
}

interface Options {
  readonly contextOf: (view: View) => Context;
  readonly command: (command: Command) => void;
  readonly actions: Actions;
  readonly isActive: boolean;
}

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

/** What the terminal sends around a paste, as Ink hands it on. */
const [PASTE_START, PASTE_END] = ["[200~", "[201~"];
/** If the end of a paste is lost, the keyboard must come back. */
const PASTE_PATIENCE_MS = 2000;
/** Without brackets, a paste is told from keys that were typed ahead by its length and its many different characters. */
const MAX_TYPED_AHEAD = { length: 24, different: 8 };

function looksPasted(input: string): boolean {
  const isTypedFilter = /^\/[^\r\n]*[\r\n]?$/.test(input);
  return input.length > MAX_TYPED_AHEAD.length && new Set(input).size > MAX_TYPED_AHEAD.different && !isTypedFilter;
}

/** Keys typed ahead, as over a slow connection, reach Ink's handler as one string. */
function keyNames(input: string, key: Key): string[] {
  const named = FLAG_NAMES.find(([flag]) => key[flag])?.[1];
  if (named) return [named];
  if (key.tab) return [key.shift ? "shift-tab" : "tab"];
  if (key.ctrl) return [`ctrl-${input}`];
  const names = [...input].map((character) => CONTROL_NAMES[character] ?? character);
  // Esc with another key close behind it looks like Alt and that key.
  return key.meta ? ["escape", ...names] : names;
}

function typeFilter(
  {
    scene: {
      view: { filters },
    },
    focus,
  }: Context,
  key: string,
): Outcome | null {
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

/** A paste is text for the filter, and never keys. */
function paste({ scene: { view }, focus }: Context, text: string): Partial<View> {
  if (!view.isTypingFilter) return { notice: "pasted text is not taken as keys; press / to paste into the filter" };
  const filter = ((view.filters[focus] ?? "") + text.replace(/\p{Cc}+/gu, " ")).slice(0, MAX_FILTER_LENGTH);
  return { filters: { ...view.filters, [focus]: filter } };
}

function press(context: Context, key: string): Outcome {
  const typed = context.scene.view.isTypingFilter ? typeFilter(context, key) : null;
  return typed ?? KEYMAP.find(({ keys }) => keys.includes(key))?.act(context, key) ?? {};
}

/** The view, as the keys pressed so far have left it. */
export function useKeys({ contextOf, command, actions, isActive }: Options): View {
  const [view, show] = useReducer((_before: View, next: View) => next, FIRST_VIEW);
  // Several keys can arrive before the next render, and each acts on the outcome of the last.
  const latest = useRef(view);
  const act = (name: string): void => {
    const outcome = press(contextOf(latest.current), name);
    if (outcome.command) command(outcome.command);
    // A line break in pasted text would run what comes before it.
    if (outcome.copy) actions.copy(printable(outcome.copy));
    const notice = outcome.action && actions[outcome.action]();
    latest.current = { ...latest.current, notice: notice || null, ...outcome.view };
    show(latest.current);
  };
  const pastingUntil = useRef(0);
  useInput(
    (input, key) => {
      const isPasted = input === PASTE_START || performance.now() < pastingUntil.current;
      pastingUntil.current = isPasted && input !== PASTE_END ? performance.now() + PASTE_PATIENCE_MS : 0;
      if (input === PASTE_START || input === PASTE_END) return;
      if (isPasted || looksPasted(input)) {
        latest.current = { ...latest.current, ...paste(contextOf(latest.current), input) };
        show(latest.current);
      } else keyNames(input, key).forEach(act);
    },
    { isActive },
  );
  return view;
}
