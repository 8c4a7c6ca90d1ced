import type { Command } from "../playback/session.ts";
import { zoneName } from "../wording/time.ts";
import type { TabStop } from "./layouts/tabs.ts";
import { PANES, type PaneId } from "./panes/index.ts";
import { headlineOf } from "./panes/now/headline.ts";
import type { Copy, Cursor, Move } from "./scene/cursor.ts";
import { currentFinding, didHarm, leadingFinding } from "./scene/leading.ts";
import type { Scene } from "./scene/scene.ts";
import {
  GROUPS,
  LEVELS,
  type Page,
  type Position,
  SORTS,
  STORED_SORTS,
  TABS,
  type View,
  WINDOWS,
  WRITE_SORTS,
} from "./scene/view.ts";

/** What a key acts on. */
export interface Context {
  readonly scene: Scene;
  readonly focus: PaneId;
  /** Of the page, or of the pane that has the focus. */
  readonly cursor: Cursor | undefined;
  readonly stops: readonly TabStop[];
}

export interface Outcome {
  readonly view?: Partial<View>;
  readonly command?: Command;
  readonly copy?: string;
  readonly action?: "quit" | "suspend" | "exportReport";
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
  readonly act: (context: Context, key: string) => Outcome;
}

const MOVES: Readonly<Record<string, Move>> = {
  j: "down",
  k: "up",
  g: "home",
  G: "end",
  down: "down",
  up: "up",
  pagedown: "pagedown",
  pageup: "pageup",
  home: "home",
  end: "end",
};

const isReplay = ({ scene }: Context): boolean => scene.snapshot.status.mode === "replay";
const isOnPage = ({ scene }: Context): boolean => scene.view.pages.length > 0;
const isOnList = (context: Context): boolean => !isOnPage(context) && PANES[context.focus].isList === true;
const isOn = (context: Context, pane: string): boolean => !isOnPage(context) && context.focus === pane;
const say = (notice: string): Outcome => ({ view: { notice } });
const goTo = (tab: View["tab"], focus: string | null): Partial<View> => ({ pages: [], tab, focus });
const isOnData = (context: Context): boolean => !isOnPage(context) && context.scene.view.tab === "Data";

/** The database is walked only for someone who looks at it. */
function show({ scene }: Context, tab: View["tab"], focus: string | null): Outcome {
  const opensData = tab === "Data" && scene.view.tab !== "Data";
  return { view: goTo(tab, focus), command: opensData ? { type: "data", insists: false } : undefined };
}

function after<Item>(items: readonly Item[], item: Item, step = 1): Item {
  const next = items[(Math.max(0, items.indexOf(item)) + step + items.length) % items.length];
  return next === undefined ? item : next;
}

function nextStop({ scene, focus, stops }: Context, step: number): TabStop | undefined {
  return after<TabStop | undefined>(
    stops,
    stops.find(({ tab, pane }) => tab === scene.view.tab && pane === focus),
    step,
  );
}

function moveTo({ scene: { view }, focus }: Context, position: Position): Partial<View> {
  const top = view.pages.at(-1);
  return top
    ? { pages: view.pages.with(-1, { ...top, position }) }
    : { positions: { ...view.positions, [focus]: position } };
}

/** The row that a page was opened from is still selected on return, wherever it has moved to. */
function open(context: Context, page: Page): Outcome {
  const { pages = context.scene.view.pages, ...pinned } = moveTo(context, context.cursor?.position ?? {});
  return { view: { ...pinned, pages: [...pages, { page }] } };
}

function back({ scene: { view }, focus }: Context): Outcome {
  if (view.pages.length > 0) return { view: { pages: view.pages.slice(0, -1) } };
  if (view.filters[focus]) return { view: { filters: { ...view.filters, [focus]: "" } } };
  const { prefix, namespace } = view.scope;
  if (view.tab === "Data" && prefix !== undefined)
    return { view: { scope: namespace === undefined ? {} : { prefix } } };
  return { view: goTo("Now", null) };
}

function enter(context: Context): Outcome {
  const { page, scope } = context.cursor?.item ?? {};
  if (page) return open(context, page);
  if (!scope) return {};
  // The row stays chosen, for the way back.
  const chosen = moveTo(context, context.cursor?.position ?? {});
  return { view: { ...chosen, scope, ...(!isOnData(context) && goTo("Data", "writes")) } };
}

function sortNext(context: Context): Outcome {
  const { view } = context.scene;
  if (isOn(context, "stored")) return { view: { storedSort: after(STORED_SORTS, view.storedSort) } };
  if (isOn(context, "writes") || isOn(context, "busiest"))
    return { view: { writeSort: after(WRITE_SORTS, view.writeSort) } };
  return { view: { ...goTo("Now", "keys"), sort: after(SORTS, view.sort) } };
}

function readData(context: Context): Outcome {
  const { status } = context.scene.snapshot;
  if (status.mode !== "live" || status.data === "off") return say("no data folder is being read; --data turns that on");
  // Over ssh the key has a price, which the Data view states before it is pressed there.
  return isOnData(context) ? { command: { type: "data", insists: true } } : show(context, "Data", null);
}

function replayOnly(context: Context, command: Command): Outcome {
  return isReplay(context) ? { command } : say("that needs a replay: etcdscope replay FILE");
}

function openLeading(context: Context): Outcome {
  const { scene } = context;
  const finding = leadingFinding(scene) ?? scene.findings.findLast(didHarm);
  if (finding) return { view: { pages: [{ page: { kind: "incident", finding } }] } };
  return say(scene.findings.length > 0 ? "only harmless blips so far; 4 lists them" : "no incident so far");
}

/** A live source cannot be wound to an incident, so its page is opened. The first press opens the one in the status box. */
function stepThroughIncidents(context: Context, direction: 1 | -1): Outcome {
  const page = context.scene.view.pages[0]?.page;
  if (page?.kind !== "incident") return openLeading(context);
  const findings = context.scene.findings.filter(didHarm);
  const from = findings.indexOf(currentFinding(context.scene, page.finding));
  const later = findings.findIndex(({ startMs }) => startMs > page.finding.startMs);
  const place = from >= 0 ? from + direction : (later < 0 ? findings.length : later) - (direction < 0 ? 1 : 0);
  const finding = findings[place];
  if (!finding) return say(direction > 0 ? "no later incident; N goes to an earlier one" : "no earlier incident");
  return {
    view: { pages: [{ page: { kind: "incident", finding } }], notice: `incident ${place + 1} of ${findings.length}` },
  };
}

/** The status box says that `y` copies its command, so on the first view that comes before the selection. */
function copyOf(context: Context): Copy | undefined {
  const { scene, cursor } = context;
  const isOnNow = scene.view.tab === "Now" && !isOnPage(context);
  const shown = isOnNow ? headlineOf(scene).rows.find(({ label }) => label === "$") : undefined;
  return shown ? { what: "command", text: shown.text } : cursor?.item?.copy;
}

/** In the footer's order of preference. */
export const KEYMAP: readonly Binding[] = [
  {
    keys: ["escape"],
    label: "Esc",
    brief: "esc",
    help: "Go back, or clear the filter.",
    hint(context) {
      const { filters, scope } = context.scene.view;
      if (isOnPage(context)) return "back";
      return filters[context.focus] ? "clear" : isOnData(context) && scope.prefix !== undefined && "up";
    },
    act: back,
  },
  {
    keys: TABS.map((_, place) => String(place + 1)),
    label: `1 to ${TABS.length}`,
    brief: `1-${TABS.length}`,
    help: `The views: ${TABS.join(", ")}.`,
    hint: (context) => !isOnPage(context) && context.scene.size.width < 76 && "views",
    act: (context, key) => show(context, TABS[Number(key) - 1] ?? "Now", null),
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
    keys: Object.keys(MOVES),
    label: "j k ↓ ↑ g G",
    brief: "j/k",
    help: "Move; to the top, to the bottom. PgDn and PgUp move by a page.",
    hint: (context) => isOnPage(context) && "move",
    act: (context, key) =>
      context.cursor ? { view: moveTo(context, context.cursor.moved(MOVES[key] ?? "down")) } : {},
  },
  {
    keys: ["enter"],
    label: "Enter",
    brief: "enter",
    help: "Open the selection: a key's requests, a request's steps, an incident, a member, a resource's keys.",
    hint: ({ cursor }) => (cursor?.item?.scope ? "go down" : cursor?.item?.page && "details"),
    act: enter,
  },
  {
    keys: ["s"],
    label: "s",
    help: "Sort the keys, the writes or what is stored by the next column.",
    hint: (context) => ["keys", "busiest", "writes", "stored"].some((pane) => isOn(context, pane)) && "sort",
    act: sortNext,
  },
  {
    keys: ["d"],
    label: "d",
    help: "In the Data view, read the database again. Over ssh, start to follow the WAL.",
    hint(context) {
      const { status } = context.scene.snapshot;
      const isOffered = isOnData(context) && status.mode === "live" && status.data !== "off";
      return (
        isOffered &&
        (status.data === "on-request"
          ? "follow the WAL"
          : !context.scene.members.some(({ data }) => data?.ref.host || data?.isBackup) && "read again")
      );
    },
    act: readData,
  },
  {
    keys: ["v"],
    label: "v",
    help: `Log lines to show: ${LEVELS.join(", ")}.`,
    hint: (context) => isOn(context, "log") && "level",
    act: ({ scene: { view } }) => ({ view: { ...goTo("Log", "log"), level: after(LEVELS, view.level) } }),
  },
  {
    keys: ["n", "N"],
    label: "n N",
    brief: "n",
    help: "Next or previous incident that did harm: a replay jumps to it, a watch opens it.",
    hint: (context) =>
      (isReplay(context) ? !isOnPage(context) : context.scene.findings.some(didHarm)) &&
      context.scene.view.tab !== "Log" &&
      "incident",
    act: (context, key) => {
      const direction = key === "n" ? 1 : -1;
      return isReplay(context)
        ? { command: { type: "incident", direction }, view: { pages: [] } }
        : stepThroughIncidents(context, direction);
    },
  },
  {
    keys: ["i"],
    label: "i",
    help: "Open the incident in the status box, with all its next steps.",
    act: openLeading,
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
    keys: ["+", "=", "-"],
    label: "+ -",
    brief: "+/-",
    help: "Replay faster or slower.",
    hint: (context) => isReplay(context) && !isOnPage(context) && "speed",
    act: (context, key) => replayOnly(context, { type: "speed", direction: key === "-" ? -1 : 1 }),
  },
  {
    keys: ["y"],
    label: "y",
    help: "Copy the command in the status box, or else the selected command, key or line.",
    hint: (context) => copyOf(context) && "copy",
    act(context) {
      const copy = copyOf(context);
      return copy
        ? { copy: copy.text, ...say(`sent the ${copy.what} to the terminal's clipboard`) }
        : say("nothing here to copy");
    },
  },
  {
    keys: ["e"],
    label: "e",
    help: "Write the report, as Markdown, to a new file.",
    hint: (context) => !isOnPage(context) && "export",
    act: () => ({ action: "exportReport" }),
  },
  {
    keys: ["/"],
    label: "/",
    help: "Filter the pane, or search the log; a leading ! inverts.",
    hint: (context) => isOnList(context) && (context.focus === "log" ? "search" : "filter"),
    act: (context) =>
      isOnList(context)
        ? { view: { focus: context.focus, isTypingFilter: true } }
        : say("/ filters a list, and none is selected"),
  },
  {
    keys: ["tab", "shift-tab"],
    label: "Tab",
    brief: "tab",
    help: "Next pane, and then the next view; with Shift, the previous.",
    hint: (context) =>
      !isOnPage(context) && context.focus !== "waiting" && PANES[nextStop(context, 1)?.pane ?? context.focus].title,
    act(context, key) {
      const stop = nextStop(context, key === "tab" ? 1 : -1);
      return stop ? show(context, stop.tab, stop.pane) : {};
    },
  },
  {
    keys: ["w"],
    label: "w",
    help: `Window: ${WINDOWS.join(", ")}.`,
    hint: (context) => !isOnPage(context) && !["Incidents", "Log"].includes(context.scene.view.tab) && "window",
    act: ({ scene }) => ({ view: { window: after(WINDOWS, scene.window.name) } }),
  },
  {
    keys: ["l"],
    label: "l",
    help: "The raw lines behind the selection, with file and line number.",
    hint: ({ cursor }) => cursor?.item?.lines && "lines",
    act(context) {
      const lines = context.cursor?.item?.lines?.() ?? [];
      return lines.length > 0 ? open(context, { kind: "lines", lines }) : say("no raw lines are kept for this");
    },
  },
  {
    keys: ["r"],
    label: "r",
    help: `Group by ${GROUPS.join(", ")}.`,
    hint: (context) => isOn(context, "keys") && "group",
    act: ({ scene: { view } }) => ({ view: { ...goTo("Now", "keys"), group: after(GROUPS, view.group) } }),
  },
  {
    keys: ["m"],
    label: "m",
    help: "Next member, or all.",
    hint: (context) => !isOnPage(context) && context.scene.diagnosis.members.length > 1 && "member",
    act: ({ scene: { diagnosis, view } }) => {
      const keys = diagnosis.members.map(({ key }) => key);
      return keys.length > 1
        ? { view: { member: after([null, ...keys], view.member) } }
        : say("only one member's log was read");
    },
  },
  {
    keys: ["t"],
    label: "t",
    help: "Show times in this machine's zone, or in UTC.",
    hint: ({ scene }) => (scene.isLocalTime ? "UTC" : "local time"),
    act({ scene }) {
      const isLocalTime = !scene.isLocalTime;
      return {
        view: {
          isLocalTime,
          notice: `times are ${isLocalTime ? "local, " : ""}${zoneName({ ...scene, isLocalTime })}`,
        },
      };
    },
  },
  {
    keys: ["?"],
    label: "?",
    help: "This help.",
    act: (context) =>
      context.scene.view.pages.at(-1)?.page.kind === "help" ? back(context) : open(context, { kind: "help" }),
  },
  {
    keys: ["q", "ctrl-c", "ctrl-z"],
    label: "q, Ctrl-C",
    help: "Quit, leaving the verdict on the terminal. Ctrl-Z suspends.",
    act: (_context, key) => ({ action: key === "ctrl-z" ? "suspend" : "quit" }),
  },
];
