import { PUBLISH_RETRY_MS } from "../cluster/margins.ts";
import type { FactOf } from "../parse/facts.ts";
import type { Run, RunEnd } from "../store/process/runs.ts";
import { MINUTE_MS } from "../text/format.ts";

const SIGNAL_NAMES: Readonly<Record<string, string>> = { terminated: "SIGTERM", interrupt: "SIGINT" };

export function signalName(end: Pick<RunEnd, "how" | "reason">): string {
  return Object.hasOwn(SIGNAL_NAMES, end.reason) ? (SIGNAL_NAMES[end.reason] ?? "") : end.reason || "a signal";
}

export function whyStopped(end: Pick<RunEnd, "how" | "reason">): string {
  if (end.how === "signal") return `told to stop by ${signalName(end)}`;
  if (end.how === "killed") return "killed by SIGKILL";
  if (end.how === "out-of-memory") return "killed by the kernel, out of memory";
  if (end.how === "removed") return "removed from the cluster";
  return end.how === "closed" ? "shut down, with no reason logged" : end.reason;
}

export interface Milestone {
  readonly name: "started" | "database open" | "leader" | "serving";
  readonly isReached: boolean;
  /** Null where this version does not log it. */
  readonly atMs: number | null;
}

export function milestonesOf(run: Run): Milestone[] {
  const times = [
    ["started", run.sawStart ? run.first.atMs : null],
    ["database open", run.databaseMs],
    ["leader", run.leaderMs],
    ["serving", run.servingMs],
  ] as const;
  const furthest = Math.max(
    run.raftMs === null ? 0 : 1,
    times.findLastIndex(([, atMs]) => atMs !== null),
  );
  return times.map(([name, atMs], index) => ({ name, atMs, isReached: index <= furthest }));
}

const BEFORE: Readonly<Record<Milestone["name"], string>> = {
  started: "before it had started",
  "database open": "before its database was open",
  leader: "before it knew a leader",
  serving: "before it served clients",
};

/** The first milestone that a run did not reach, such as "before it knew a leader". */
export function stuckBefore(run: Run): string {
  // Where the start is not in the log, the steps that it did pass may be missing too.
  const next = run.sawStart ? milestonesOf(run).find(({ isReached }) => !isReached) : undefined;
  return BEFORE[next?.name ?? "serving"];
}

/** A start that goes on taking snapshots is applying entries, so its announcement only waits behind them. */
export function isWorkingOffBacklog({ blocked, snapshotTimes: [earlierMs, latestMs] }: Run): boolean {
  if (blocked?.on !== "quorum" || earlierMs === undefined || latestMs === undefined) return false;
  return (
    blocked.atMs - latestMs < Math.max(2 * (latestMs - earlierMs), PUBLISH_RETRY_MS) && latestMs - earlierMs < MINUTE_MS
  );
}

/** Why a start that is blocked is not getting further. */
export function blockInWords(run: Run): string | null {
  if (isWorkingOffBacklog(run)) return "it is still applying a long backlog of entries";
  return run.blocked && BLOCKED_ON[run.blocked.on];
}

export const BLOCKED_ON: Readonly<Record<FactOf<"blocked">["on"], string>> = {
  quorum: "it cannot reach a quorum to announce itself",
  "database-lock": "its database file is locked by another process, or slow to open",
};
