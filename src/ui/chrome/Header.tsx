import { basename } from "node:path/posix";
import { uniq } from "es-toolkit";
import { Box } from "ink";
import type { ReactElement } from "react";
import type { LiveStatus, ReplayStatus } from "../../playback/session.ts";
import { lastLineMs } from "../../store/selectors/members.ts";
import { NO_TIME, plural } from "../../text/format.ts";
import { printable } from "../../text/safe.ts";
import { cutMiddle } from "../../text/width.ts";
import { nameOf } from "../../wording/member-name.ts";
import { ago, dateTime, isHalted, isStale, moment, zoneName } from "../../wording/time.ts";
import { gap, phrasesWidth, separated } from "../components/fit.ts";
import { Phrases } from "../components/LogText.tsx";
import { dim, type Phrase, SEVERITY_TONE } from "../components/tones.ts";
import type { Scene } from "../scene/scene.ts";
import { TABS, type Tab } from "../scene/view.ts";

export interface HeaderProps {
  readonly left: readonly Phrase[];
  readonly right: readonly Phrase[];
}

export function Header({ left, right }: HeaderProps): ReactElement {
  return (
    <Box paddingX={1} justifyContent="space-between" columnGap={1} flexShrink={0}>
      <Phrases>{left}</Phrases>
      <Box flexShrink={0}>
        <Phrases>{right}</Phrases>
      </Box>
    </Box>
  );
}

/** Something to show, if there is room once those of a lower rank have theirs. */
interface Part {
  readonly rank: number;
  readonly phrases: readonly Phrase[];
  /** A fuller wording, with a rank of its own. */
  readonly fuller?: Part;
}

const SPACE = gap(2);
const SHORT_NAME_WIDTH = 12;
const MAX_NAME_WIDTH = 24;
const MAX_SOURCE_WIDTH = 32;

const currentTab = (tab: Tab): Phrase => ({ text: `[${TABS.indexOf(tab) + 1} ${tab}]`, tone: "focus" });

/** Each name has room for its brackets, so that none moves when the view changes. */
function tabBar(current: Tab): Phrase[] {
  return TABS.flatMap((tab, place) =>
    tab === current ? currentTab(tab) : [dim(` ${place + 1} `), { text: place < TABS.length - 1 ? `${tab} ` : tab }],
  );
}

function tightTabBar(current: Tab): Phrase[] {
  const tabs = TABS.map((tab, place) => (tab === current ? [currentTab(tab)] : [dim(`${place + 1} `), { text: tab }]));
  return separated(tabs, gap(1));
}

function tabsPart(current: Tab): Part {
  const roomy = { rank: 5.5, phrases: tabBar(current) };
  return { rank: 0, phrases: [currentTab(current)], fuller: { rank: 4, phrases: tightTabBar(current), fuller: roomy } };
}

function wordingsOf(part: Part | undefined): Part[] {
  return part ? [part, ...wordingsOf(part.fuller)] : [];
}

function identity({ members, diagnosis }: Scene): Part[] {
  const [first] = members;
  if (!first) return [{ rank: 2, phrases: [{ text: "etcdscope", tone: "bold" }] }];
  const all = diagnosis.members;
  const others =
    all.length > members.length
      ? ` (${all.indexOf(first) + 1} of ${all.length})`
      : members.length > 1
        ? ` +${members.length - 1}`
        : "";
  const versions = uniq(members.flatMap(({ version }) => version ?? []));
  const name = (width: number): Phrase[] => [
    { text: cutMiddle(printable(nameOf(diagnosis, first)), width, 0.3), tone: "bold" },
    dim(others),
  ];
  // The raft pane has the names too, so a long one gives way to the tab bar, unless it says which member was chosen.
  const rank = all.length > members.length ? 2 : 4.5;
  return [
    { rank, phrases: name(SHORT_NAME_WIDTH), fuller: { rank: rank + 0.1, phrases: name(MAX_NAME_WIDTH) } },
    { rank: 7, phrases: versions.length > 0 ? [dim(`etcd ${versions.join(", ")}`)] : [] },
  ];
}

/** What narrows the figures below. */
function caveats(scene: Scene): Part[] {
  const { input, range } = scene.snapshot.state;
  return [
    {
      rank: 3,
      phrases: input.damagedLines > 0 ? [{ text: plural(input.damagedLines, "damaged line"), tone: "warning" }] : [],
    },
    {
      rank: 3,
      phrases: range.sinceMs === null ? [] : [{ text: `since ${moment(scene, range.sinceMs)}`, tone: "accent" }],
    },
  ];
}

function liveWord(scene: Scene, { paused, sources }: LiveStatus): Phrase {
  const has = (state: string): boolean => sources.some(({ status }) => status.state === state);
  if (paused) return { text: " PAUSED ", tone: "warningBadge" };
  if (has("loading")) return { text: "READING", tone: "accent" };
  if (has("following"))
    return isStale(scene, scene.members) ? { text: "WATCHING", tone: "bold" } : { text: "LIVE", tone: "good" };
  if (has("disconnected") || has("unreadable")) return { text: "NO DATA", tone: "failure" };
  return has("waiting") ? { text: "WAITING", tone: "warning" } : { text: "END OF INPUT", tone: "bold" };
}

function liveParts(scene: Scene, status: LiveStatus): Part[] {
  if (isHalted(scene))
    return [{ rank: 0, phrases: [{ text: `UNTIL ${dateTime(scene, scene.nowMs)}`, tone: "warning" }] }];
  const lastMs = lastLineMs(scene.members);
  const isOld = isStale(scene, scene.members);
  const clock = moment(scene, scene.nowMs).replace(/:\d\d(Z?)$/, "$1");
  return [
    {
      rank: isOld ? 5 : 8,
      phrases: lastMs === NO_TIME ? [] : [{ text: `last line ${ago(scene, lastMs)}`, tone: isOld ? "warning" : "dim" }],
    },
    {
      rank: 0,
      phrases: [liveWord(scene, status)],
      fuller: { rank: 6, phrases: [liveWord(scene, status), { text: ` ${clock}` }] },
    },
  ];
}

/** Incidents stand out of the bar, so that it also shows where `n` leads. */
function replayBar(progress: number, marks: ReplayStatus["marks"], width: number): Phrase[] {
  const cells = Array.from(
    { length: width },
    (_, column): Phrase => (column < Math.round(progress * width) ? { text: "━", tone: "accent" } : dim("─")),
  );
  for (const severity of ["warning", "critical"] as const)
    for (const mark of marks)
      if (mark.severity === severity)
        cells[Math.min(width - 1, Math.floor(mark.at * width))] = { text: "!", tone: SEVERITY_TONE[severity] };
  return cells;
}

function replayParts(scene: Scene, { phase, paused, speed, progress, marks }: ReplayStatus): Part[] {
  const state = { indexing: " reading", seeking: " seeking", ended: " ended", playing: paused ? " paused" : "" }[phase];
  const pace: Phrase[] = [
    { text: Number.isFinite(speed) ? `${speed}x` : "max", tone: "accent" },
    { text: state, tone: "bold" },
  ];
  const percent = { text: `${Math.floor((progress ?? 0) * 100)}%`.padStart(3) };
  const { nowMs } = scene;
  const parts: (Part | null)[] = [
    { rank: 0, phrases: pace, fuller: { rank: 6, phrases: [{ text: "REPLAY ", tone: "accent" }, ...pace] } },
    nowMs === NO_TIME
      ? null
      : {
          rank: 1,
          phrases: [{ text: moment(scene, nowMs) }],
          fuller: { rank: 10, phrases: [{ text: dateTime(scene, nowMs) }] },
        },
    progress === null
      ? null
      : {
          rank: 4.4,
          phrases: [percent],
          fuller: { rank: 8, phrases: [...replayBar(progress, marks, 16), gap(1), percent] },
        },
  ];
  return parts.filter((part) => part !== null);
}

function sourcePart({ snapshot: { status }, members }: Scene): Part {
  const file = members.length === 1 ? members[0]?.runs.at(-1)?.lastLine.source : undefined;
  const path = printable(
    status.mode === "replay" ? status.name : (file ?? status.sources.map(({ name }) => name).join(", ")),
  );
  return {
    rank: 9,
    phrases: [dim(cutMiddle(basename(path), MAX_SOURCE_WIDTH))],
    fuller: { rank: 11, phrases: [dim(cutMiddle(path, 2 * MAX_SOURCE_WIDTH, 0.15))] },
  };
}

export function selectHeader(scene: Scene): HeaderProps {
  const {
    view,
    size,
    snapshot: { status },
  } = scene;
  const left: Part[] = [...identity(scene), tabsPart(view.tab), ...caveats(scene)];
  const right: Part[] = [
    sourcePart(scene),
    ...(status.mode === "live" ? liveParts(scene, status) : replayParts(scene, status)),
    { rank: 5, phrases: view.isLocalTime ? [dim(zoneName(scene))] : [] },
  ];
  const chosen = new Map<Part, readonly Phrase[]>();
  const side = (parts: readonly Part[]): Phrase[] =>
    separated(
      parts.map((part) => chosen.get(part) ?? []),
      SPACE,
    );
  const wordings = [...left, ...right].flatMap((part) =>
    wordingsOf(part).map(({ rank, phrases }) => ({ part, rank, phrases })),
  );
  for (const { part, rank, phrases } of wordings.sort((a, b) => a.rank - b.rank)) {
    const before = chosen.get(part) ?? [];
    chosen.set(part, phrases);
    if (rank > 0 && phrasesWidth([...side(left), ...side(right)]) > size.width - 4) chosen.set(part, before);
  }
  return { left: side(left), right: side(right) };
}
