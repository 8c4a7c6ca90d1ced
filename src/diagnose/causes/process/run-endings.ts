import { historyOfMember } from "../../../cluster/history.ts";
import { findRow } from "../../../parse/messages/index.ts";
import { quotedEnds } from "../../../parse/messages/row.ts";
import { isFailure, type Run, wasServing } from "../../../store/process/runs.ts";
import type { Member } from "../../../store/selectors/members.ts";
import { MINUTE_MS, NO_TIME, SECOND_MS } from "../../../text/format.ts";
import { type Cluster, subjectOf } from "../../cluster.ts";
import { failureOf } from "../../remedies/failure.ts";
import { failureReason } from "../../remedies/failure-reasons.ts";
import { blockInWords, stuckBefore } from "../../run-stage.ts";
import { beginsAt, isAroundRestart } from "../../time-margins.ts";
import type { Draft, Finding } from "../../types.ts";

/** kubelet's back-off tops out at five minutes, so a run shorter than twice that is part of a loop. */
const SHORT_RUN_MS = 10 * MINUTE_MS;

/** Consecutive runs of one member that ended in the same way. */
export interface Streak {
  readonly cluster: Cluster;
  readonly member: Member;
  readonly runs: readonly Run[];
  readonly first: Run;
  readonly last: Run;
  /** The runs after it. */
  readonly later: readonly Run[];
}

export function timesInWords({ length }: readonly Run[]): string {
  return length === 1 ? "" : length === 2 ? " twice" : ` ${length} times`;
}

/** A member that was removed starts with its old data, and stops as soon as a peer tells it so. */
function wasTurnedAway({ end, sawStart, servingMs }: Run): boolean {
  return end?.how === "removed" && sawStart && servingMs === null;
}

/**
 * A journal gives the lines of 3.4 and older no level, and may lack systemd's. A start has failed all the same if its last
 * line, before raft, is no message of etcd's but an error with a known reason.
 */
export function withImpliedEnd(run: Run): Run {
  const last = run.complaints.at(-1);
  if (run.end || !run.sawStart || run.raftMs !== null || last?.level !== "" || last.line !== run.lastLine) return run;
  if (findRow(last.message, last.line.text) || !failureReason(last.message)) return run;
  return {
    ...run,
    end: { how: "fatal", reason: quotedEnds(last.message), atMs: last.atMs, line: last.line, isImplied: true },
  };
}

/** Equal for runs that ended alike. SIGKILL and the OOM killer leave no line, so only the next start shows them. */
function endingOf(run: Run, next: Run | undefined): string | null {
  if (isFailure(run.end) || wasTurnedAway(run))
    return `failed ${wasServing(run)} ${run.end?.reason.replace(/\d+/g, "")}`;
  if (run.end?.how === "killed" || run.end?.how === "out-of-memory") return "killed";
  if (run.end) return run.end.how === "signal" || (run.end.how === "closed" && wasServing(run)) ? "signal" : null;
  return next?.sawStart && next.first.atMs >= run.lastMs ? "killed" : null;
}

type IsTold = (member: Member, run: Run) => boolean;

function memberStreaks(cluster: Cluster, member: Member, prefix: string, isTold: IsTold): Streak[] {
  const runs = member.runs.map(withImpliedEnd);
  const endings = runs.map((run, index) => (isTold(member, run) ? null : endingOf(run, runs[index + 1])));
  const streaks: Streak[] = [];
  for (let from = 0, to = 1; from < runs.length; from = to++) {
    const isShort = (run: Run | undefined, before: Run | undefined): boolean =>
      !!run &&
      !!before &&
      (run.end?.atMs ?? runs[to + 1]?.first.atMs ?? run.lastMs) - (before.end?.atMs ?? run.first.atMs) <
        2 * SHORT_RUN_MS;
    while (endings[to] === endings[from] && (prefix === "failed" || isShort(runs[to], runs[to - 1]))) to++;
    const [first, last] = [runs[from], runs[to - 1]];
    if (first && last && endings[from]?.startsWith(prefix))
      streaks.push({ cluster, member, runs: runs.slice(from, to), first, last, later: runs.slice(to) });
  }
  return streaks;
}

/** `isTold` leaves out the runs whose ends another finding tells of. */
export function streaksOf(
  cluster: Cluster,
  ending: "failed" | "signal" | "killed",
  isTold: IsTold = () => false,
): Streak[] {
  return cluster.members.flatMap((member) => memberStreaks(cluster, member, ending, isTold));
}

export function explainsWaits(
  { member, runs, later }: Streak,
  endMsOf: (run: Run) => number,
): Pick<Finding, "explains" | "backMs"> {
  return {
    backMs: later[0]?.servingMs ?? later[0]?.leaderMs ?? undefined,
    explains: (period) =>
      runs.some(
        (run, index) =>
          beginsAt(period, endMsOf(run)) || isAroundRestart(period, member, endMsOf(run), runs[index + 1] ?? later[0]),
      ),
  };
}

export function unfinishedStart(run: Run): string[] {
  return wasServing(run) ? [] : [`It ended ${stuckBefore(run)}${run.blocked ? `: ${blockInWords(run)}` : ""}.`];
}

/** Its peers or its metrics may show it back where its log does not, as when that log is an older copy. */
export function isBackUp({ cluster, member, later }: Streak): boolean {
  const now = historyOfMember(cluster.history, member)?.now;
  return later.some((run) => wasServing(run)) || now?.condition === "serving" || now?.ignorance === "unproven";
}

/** A loop is not over until a run has clearly outlived those before it. */
export function isStillLooping({ cluster, runs, later }: Streak): boolean {
  const [current] = later;
  const longestMs = Math.max(
    ...runs.slice(1).map((run, index) => (runs[index + 2] ?? current ?? run).first.atMs - run.first.atMs),
  );
  return later.length <= 1 && cluster.nowMs - (current?.first.atMs ?? cluster.nowMs) < 2 * longestMs + 10 * SECOND_MS;
}

export function failure(streak: Streak): Draft {
  const { member, runs, first, last, later } = streak;
  const ongoing = !isBackUp(streak) && !later.some((run) => isFailure(run.end));
  const error = wasTurnedAway(last) ? "it has been permanently removed from the cluster" : (last.end?.reason ?? "");
  const isCrash = wasServing(last);
  const times = timesInWords(runs);
  const what = isCrash ? `crashed${times}` : `failed to start${times}, ${stuckBefore(last)}`;
  return {
    severity: "critical",
    confidence: last.end?.isImplied ? "likely" : "certain",
    subject: subjectOf(member),
    startMs: first.end?.atMs ?? NO_TIME,
    endMs: last.end?.atMs ?? NO_TIME,
    ongoing,
    variant: endingOf(last, undefined) ?? "",
    summary: `${member.label} ${what}: ${error}${/[.?!]$/.test(error) ? "" : "."}`,
    evidence: [first, last].flatMap((run) => (run.end ? [run.end.before ?? [], run.end.line].flat() : [])),
    ...failureOf(member, error),
    ...explainsWaits(streak, (run) => run.end?.atMs ?? run.lastMs),
  };
}
