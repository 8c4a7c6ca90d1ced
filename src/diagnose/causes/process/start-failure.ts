import { uniq } from "es-toolkit";
import { historyOfMember } from "../../../cluster/history.ts";
import { PUBLISH_RETRY_MS } from "../../../cluster/margins.ts";
import { quotedEnds } from "../../../parse/messages/row.ts";
import type { Run } from "../../../store/process/runs.ts";
import { lastWords, wasServing } from "../../../store/process/runs.ts";
import type { Member } from "../../../store/selectors/members.ts";
import { formatSpan, MINUTE_MS, SECOND_MS } from "../../../text/format.ts";
import { type Cluster, subjectOf } from "../../cluster.ts";
import { errorIn } from "../../members/other-messages.ts";
import { failureOf } from "../../remedies/failure.ts";
import { failureReason } from "../../remedies/failure-reasons.ts";
import { BLOCKED_ON, blockInWords, isWorkingOffBacklog, stuckBefore } from "../../run-stage.ts";
import type { Draft } from "../../types.ts";
import { defineCause } from "../define.ts";
import { failure, streaksOf, withImpliedEnd } from "./run-endings.ts";

type Complaint = Run["complaints"][number];

/** etcd tries to announce itself every 7 s, and members that are started one by one need a few tries. */
const PUBLISH_PATIENCE_MS = 50 * SECOND_MS;

/** etcd has waited this long for its database when it first says so. */
const LOCK_PATIENCE_MS = 10 * SECOND_MS;

/** etcd waits for the lock on its database for ever, and says so once. Where it logs its elections, those tell more. */
function isStuck(cluster: Cluster, member: Member, run: Run): boolean {
  const { blocked, sawStart, end, databaseMs, raftMs } = run;
  if (!blocked || end) return false;
  // Without the start, a log may lack the lines of a running member too, so only its last line tells.
  const isLatest = blocked.line === run.lastLine;
  if (blocked.on === "database-lock") return (sawStart || isLatest) && databaseMs === null && raftMs === null;
  // In a log that begins after the start, the wait has gone on for longer than it shows.
  const isCutShort = !sawStart && raftMs === null && cluster.nowMs - blocked.atMs <= PUBLISH_RETRY_MS;
  const campaigns = historyOfMember(cluster.history, member)?.now.gap?.campaigns ?? 0;
  return (isCutShort || blocked.atMs - blocked.firstMs >= PUBLISH_PATIENCE_MS) && campaigns < 2;
}

function stuckStarts(cluster: Cluster): Draft[] {
  return cluster.members.flatMap((member): Draft | [] => {
    const run = member.runs.at(-1);
    if (!run?.blocked || !isStuck(cluster, member, run)) return [];
    const { atMs, on, line } = run.blocked;
    return {
      severity: "critical",
      confidence: "likely",
      subject: subjectOf(member),
      startMs: run.first.atMs,
      endMs: atMs,
      ongoing: true,
      variant: "stuck",
      ...(on === "quorum" && !isWorkingOffBacklog(run) && { followsLike: "no-quorum" }),
      summary: `${member.label} has been stuck for at least ${formatSpan(Math.max(atMs - run.first.atMs, on === "quorum" ? PUBLISH_RETRY_MS : LOCK_PATIENCE_MS))}, ${stuckBefore(run)}: ${blockInWords(run)}.`,
      evidence: [run.first.line, line],
      ...(isWorkingOffBacklog(run)
        ? { remedy: { for: "backlog", subject: subjectOf(member) } }
        : failureOf(member, BLOCKED_ON[on])),
    };
  });
}

/** Opening even a database of several GB logs a line within this. */
const SILENT_START_MS = 2 * MINUTE_MS;

/** A name that does not resolve yet is normal for some seconds of a pod's start. */
const RETRY_PATIENCE_MS = 10 * SECOND_MS;

function complaintInWords({ message, line }: Complaint): string {
  return [quotedEnds(message), errorIn(line)].filter(Boolean).join(": ");
}

/**
 * etcd logs the fatal line after it has closed, so a cut log may hold only the warning that came just before. A start
 * that is still retrying has only warnings too.
 */
function tellingWarning(run: Run): Complaint | undefined {
  if (run.end) return lastWords(run, run.end.atMs).at(-1);
  const last = run.complaints.at(-1);
  const isRetrying = run.sawStart && run.raftMs === null && run.lastMs - run.first.atMs >= RETRY_PATIENCE_MS;
  return last && isRetrying && failureReason(complaintInWords(last)) ? last : undefined;
}

/** The latest start got no further, and no fatal line says why: the log was cut before it, or the journal lost it. */
function unfinishedStarts(cluster: Cluster): Draft[] {
  return cluster.members.flatMap((member): Draft[] => {
    const [run] = member.runs.slice(-1).map(withImpliedEnd);
    if (!run || wasServing(run) || run.blocked || (run.end && run.end.how !== "closed")) return [];
    const complaint = run.complaints.findLast(({ level }) => level === "error") ?? tellingWarning(run);
    const endsOnError = complaint?.line === run.lastLine;
    const isSilent = run.sawStart && run.raftMs === null && cluster.nowMs - run.lastMs > SILENT_START_MS;
    if (!run.end && !endsOnError && !isSilent) return [];
    const what = run.end ? "shut down" : "has logged nothing more";
    const error = complaint ? complaintInWords(complaint) : "";
    return [
      {
        severity: "critical",
        confidence: run.end ? "likely" : "possible",
        subject: subjectOf(member),
        startMs: run.first.atMs,
        endMs: run.lastMs,
        ongoing: true,
        variant: "unfinished",
        summary: `${member.label} was starting, and ${what} ${stuckBefore(run)}${error ? `: ${error}` : "; the log does not say why"}.`,
        evidence: uniq([complaint?.line ?? run.first.line, run.lastLine]),
        ...failureOf(member, error),
      },
    ];
  });
}

export const startFailure = defineCause({
  id: "start-failure",
  title: "start failure",
  endsProcess: true,
  rootOf: ["no-quorum"],
  detect: (cluster) => [
    ...streaksOf(cluster, "failed")
      .filter(({ last }) => !wasServing(last))
      .map(failure),
    ...stuckStarts(cluster),
    ...unfinishedStarts(cluster),
  ],
});
