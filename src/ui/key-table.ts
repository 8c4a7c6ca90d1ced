import type { Command } from "../playback/session.ts";
import { leadingFinding } from "./chrome/headline.ts";
import { isPlainText, type List, movedIndex, type Row, rowsShown } from "./list.ts";
import type { Scene } from "./scene.ts";
import { GROUPS, type Page, type PaneId, SORTS, type View, WINDOWS } from "./view.ts";

/** What a key acts on. */
export interface Context {
  readonly scene: Scene;
  /** The page, or the list that has the focus. */
  readonly list: List | null;
  readonly index: number;
  /** Rows that the list has to itself. */
  readonly height: number;
  readonly tabOrder: readonly PaneId[];
}

export interface Outcome {
  readonly view?: Partial<View>;
  readonly command?: Command;
  readonly program?: "quit" | "suspend";
}

export interface Binding {
  /** Characters, or names such as `enter` and `ctrl-c`. */
  readonly keys: readonly string[];
  /** The keys as the help spells them, and as the footer does. */
  readonly label: string;
  readonly brief?: string;
  readonly help: string;
  /** The footer's word for it, while it is of use. */
  readonly hint?: (context: Context) => string | false | undefined;
  /** Keeps its place in the footer however narrow that is. */
  readonly isPinned?: boolean;
  readonly act: (context: Context, key: string) => Outcome;
}

const isReplay = ({ scene }: Context): boolean => scene.snapshot.status.mode === "replay";
const isOnPage = ({ scene }: Context): boolean => scene.view.pages.length > 0;
const isOnList = (context: Context): boolean => !isOnPage(context) && context.list !== null;
const isOnKeys = (context: Context): boolean => isOnList(context) && context.scene.focus === "keys";
const rowOf = ({ list, index }: Context): Row | undefined => list?.rows[index];
const say = (notice: string): Outcome => ({ view: { notice } });

function after<Item>(items: readonly Item[], item: Item, step = 1): Item {
  const next = items[(Math.max(0, items.indexOf(item)) + step + items.length) % items.length];
  return next === undefined ? item : next;
}

function select({ scene: { view, focus } }: Context, id: string | undefined): Partial<View> {
  const top = view.pages.at(-1);
  return top
    ? { pages: view.pages.with(-1, { ...top, selected: id }) }
    : { focus, selected: { ...view.selected, [focus]: id } };
}

/** The row that a page was opened from is still selected on return, wherever it has moved to. */
function open(context: Context, page: Page): Outcome {
  const { pages = context.scene.view.pages, ...pinned } = select(context, rowOf(context)?.id);
  return { view: { ...pinned, pages: [...pages, { page }] } };
}

function move(context: Context, key: string): Outcome {
  const { list, index, height } = context;
  if (!list) return {};
  const page = Math.max(1, rowsShown(list, height) - 1);
  const all = list.rows.length;
  const step =
    { j: 1, down: 1, k: -1, up: -1, pagedown: page, pageup: -page, G: all, end: all, g: -all, home: -all }[key] ?? 0;
  return { view: select(context, list.rows[movedIndex(list, index, step, height)]?.id) };
}

function back({ scene: { view, focus } }: Context): Outcome {
  return {
    view: view.pages.length > 0 ? { pages: view.pages.slice(0, -1) } : { filters: { ...view.filters, [focus]: "" } },
  };
}

function replayOnly(context: Context, command: Command): Outcome {
  return isReplay(context) ? { command } : say("that needs a replay: etcdscope replay FILE");
}

/** A live source cannot be wound to an incident, so its page is opened. The first press opens the headline's. */
function stepThroughIncidents({ scene }: Context, direction: 1 | -1): Outcome {
  const { findings, view } = scene;
  const page = view.pages[0]?.page;
  const fromMs = page?.kind === "incident" ? page.finding.startMs : null;
  const finding =
    fromMs === null
      ? (leadingFinding(scene) ?? findings.at(-1))
      : direction > 0
        ? findings.find(({ startMs }) => startMs > fromMs)
        : findings.findLast(({ startMs }) => startMs < fromMs);
  if (!finding)
    return say(fromMs === null ? "no incident in this log" : `no ${direction > 0 ? "later" : "earlier"} incident`);
  return {
    view: {
      pages: [{ page: { kind: "incident", finding } }],
      notice: `incident ${findings.indexOf(finding) + 1} of ${findings.length}`,
    },
  };
}

function rawLines(context: Context): Outcome {
  const lines = (rowOf(context)?.lines ?? context.list?.lines)?.() ?? [];
  return lines.length > 0 ? open(context, { kind: "lines", lines }) : say("no raw lines are kept for this");
}

/** In the footer's order of preference. */
export const KEY_TABLE: readonly Binding[] = [
  {
    keys: ["escape"],
    label: "Esc",
    brief: "esc",
    help: "Go back, or clear the filter.",
    hint: (context) =>
      isOnPage(context) ? "back" : Boolean(context.scene.view.filters[context.scene.focus]) && "clear",
    act: back,
  },
  {
    keys: [" "],
    label: "Space",
    brief: "space",
    help: "Pause or play. A live source is still read while paused.",
    hint: (context) => {
      const { status } = context.scene.snapshot;
      if (status.mode === "replay" && status.phase === "ended") return !isOnPage(context) && "again";
      return status.paused ? "play" : isReplay(context) && !isOnPage(context) && "pause";
    },
    act: () => ({ command: { type: "pause" } }),
  },
  {
    keys: ["enter"],
    label: "Enter",
    brief: "enter",
    help: "Open the selection: a key's requests, a request's steps, an incident, a member.",
    hint: (context) => rowOf(context)?.page && "open",
    act: (context) => {
      const page = rowOf(context)?.page;
      return page ? open(context, page) : {};
    },
  },
  {
    keys: ["tab", "shift-tab"],
    label: "Tab",
    brief: "tab",
    help: "Next pane; with Shift, the previous.",
    hint: (context) =>
      !isOnPage(context) && context.tabOrder.length > 0 && after(context.tabOrder, context.scene.focus),
    act: ({ scene: { focus }, tabOrder }, key) => ({
      view: { pages: [], focus: after(tabOrder, focus, key === "tab" ? 1 : -1) },
    }),
  },
  {
    keys: ["n", "N"],
    label: "n N",
    brief: "n",
    help: "Next or previous incident: a replay jumps to it, and a live watch opens it.",
    hint: (context) => (isReplay(context) ? !isOnPage(context) : context.scene.findings.length > 0) && "incident",
    act: (context, key) => {
      const direction = key === "n" ? 1 : -1;
      return isReplay(context)
        ? { command: { type: "incident", direction }, view: { pages: [] } }
        : stepThroughIncidents(context, direction);
    },
  },
  {
    keys: ["/"],
    label: "/",
    help: "Filter the pane; a leading ! inverts.",
    hint: (context) => isOnList(context) && "filter",
    act: (context) =>
      isOnList(context)
        ? { view: { focus: context.scene.focus, isTypingFilter: true } }
        : say("/ filters the keys, incidents, members and events panes"),
  },
  {
    keys: ["+", "=", "-"],
    label: "+ -",
    brief: "+/-",
    help: "Replay faster or slower.",
    hint: (context) => isReplay(context) && !isOnPage(context) && "speed",
    act: (context, key) => replayOnly(context, { type: "speed", direction: key === "-" ? -1 : 1 }),
  },
  {
    keys: ["left", "right"],
    label: "← →",
    brief: "←→",
    help: "Seek in a replay.",
    hint: (context) => isReplay(context) && !isOnPage(context) && "seek",
    act: (context, key) => replayOnly(context, { type: "seek", direction: key === "left" ? -1 : 1 }),
  },
  {
    keys: ["w"],
    label: "w",
    help: `Window: ${WINDOWS.join(", ")}.`,
    hint: (context) => !isOnPage(context) && context.tabOrder.length > 0 && "window",
    act: ({ scene }) => ({ view: { window: after(WINDOWS, scene.window.name) } }),
  },
  {
    keys: ["l"],
    label: "l",
    help: "The raw lines behind the selection, with file and line number.",
    hint: (context) => (rowOf(context)?.lines ?? context.list?.lines) && "lines",
    act: rawLines,
  },
  {
    keys: ["s"],
    label: "s",
    help: `Sort keys by ${SORTS.join(", ")}.`,
    hint: (context) => isOnKeys(context) && "sort",
    act: ({ scene: { view } }) => ({ view: { pages: [], focus: "keys", sort: after(SORTS, view.sort) } }),
  },
  {
    keys: ["r"],
    label: "r",
    help: `Group by ${GROUPS.join(", ")}.`,
    hint: (context) => isOnKeys(context) && "group",
    act: ({ scene: { view } }) => ({ view: { pages: [], focus: "keys", group: after(GROUPS, view.group) } }),
  },
  {
    keys: ["m"],
    label: "m",
    help: "Next member, or all.",
    hint: (context) => !isOnPage(context) && context.scene.snapshot.diagnosis.members.length > 1 && "member",
    act: ({ scene: { snapshot, view } }) => {
      const keys = snapshot.diagnosis.members.map(({ key }) => key);
      return keys.length > 1
        ? { view: { member: after([null, ...keys], view.member) } }
        : say("only one member's log was read");
    },
  },
  {
    keys: ["j", "k", "down", "up", "pagedown", "pageup", "g", "G", "home", "end"],
    label: "j k ↓ ↑ g G",
    brief: "j/k",
    help: "Move; to the top, to the bottom. PgDn and PgUp move by a page.",
    hint: (context) => isOnPage(context) && context.list !== null && (isPlainText(context.list) ? "scroll" : "move"),
    act: move,
  },
  {
    keys: ["?"],
    label: "?",
    help: "This help.",
    hint: () => "help",
    isPinned: true,
    act: (context) =>
      context.scene.view.pages.at(-1)?.page.kind === "help" ? back(context) : open(context, { kind: "help" }),
  },
  {
    keys: ["q", "ctrl-c", "ctrl-z"],
    label: "q, Ctrl-C",
    brief: "q",
    help: "Quit, leaving the verdict on the terminal. Ctrl-Z suspends.",
    hint: () => "quit",
    isPinned: true,
    act: (_context, key) => ({ program: key === "ctrl-z" ? "suspend" : "quit" }),
  },
];
