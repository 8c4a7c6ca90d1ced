import type { LineRef } from "../parse/events.ts";
import type { FactOf, SignalName } from "../parse/facts.ts";
import type { RunEnd } from "./process/runs.ts";

/** Something that happened to a member. `event` is a stable name: the event stream prints it. */
export type Happening =
  | { readonly event: "started" | "member-forced" | "stepped-down" | "transfer" }
  | { readonly event: "serving"; readonly afterMs: number | null }
  | { readonly event: "blocked"; readonly on: FactOf<"blocked">["on"] }
  | { readonly event: "stopped" | "fatal"; readonly how: RunEnd["how"]; readonly reason: string }
  | {
      readonly event: "leader-elected";
      readonly id: string;
      readonly term: number | null;
      readonly isSelf: boolean;
      readonly isPlanned: boolean;
      readonly isFirst: boolean;
    }
  | { readonly event: "campaign"; readonly isAtStart: boolean }
  | { readonly event: "leader-lost" | "member-removed" | "member-promoted" | "peer-back"; readonly id: string }
  | { readonly event: "member-added"; readonly id: string; readonly isLearner: boolean }
  | { readonly event: "configuration"; readonly voters: number; readonly learners: number }
  | { readonly event: "peer-lost"; readonly id: string; readonly how: "refused" | "timed-out" | "closed" }
  | { readonly event: "slow-fsync" | "compaction" | "defrag"; readonly durationMs: number }
  | { readonly event: "snapshot"; readonly what: FactOf<"snapshot">["what"] }
  | { readonly event: "signal" | "alarm-cleared"; readonly id: SignalName; readonly detail: string };

export interface TimelineEvent {
  readonly what: Happening;
  atMs: number;
  /** Repeats in a row are kept once. */
  count: number;
  readonly line: LineRef;
}

const MAX_EVENTS = 400;
const DROPPED_AT_ONCE = 20;
/** The chart marks each of these at its own time. */
const NEVER_FOLDED: ReadonlySet<Happening["event"]> = new Set(["started", "slow-fsync", "compaction", "defrag"]);

/** These come by the thousand on a slow disk, and must not push out a crash or an election. */
const FREQUENT: ReadonlySet<Happening["event"]> = new Set(["slow-fsync", "compaction", "snapshot"]);

/** Drops the oldest few frequent events outside the newest quarter, or else the oldest event of all. */
function dropMildest(timeline: TimelineEvent[]): void {
  let dropped = 0;
  const kept = timeline.filter(
    ({ what }, index) => !(index < MAX_EVENTS * 0.75 && FREQUENT.has(what.event) && ++dropped <= DROPPED_AT_ONCE),
  );
  if (dropped === 0) timeline.shift();
  else timeline.splice(0, timeline.length, ...kept);
}

export function addToTimeline(timeline: TimelineEvent[], item: TimelineEvent): void {
  const last = timeline.at(-1);
  if (last && !NEVER_FOLDED.has(item.what.event) && JSON.stringify(last.what) === JSON.stringify(item.what)) {
    last.count++;
    last.atMs = item.atMs;
  } else if (timeline.push(item) > MAX_EVENTS) dropMildest(timeline);
}
