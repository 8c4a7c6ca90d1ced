import { isWithin } from "../../../cluster/spans.ts";
import { type Cluster, type MemberPeriod, subjectOf } from "../../cluster.ts";
import type { Draft } from "../../types.ts";
import { hasPeers, hurtClients } from "../slowness/stall.ts";

/** A start adds this many entries itself, so no client's write meets a gap that small. */
const ENTRIES_OF_A_START = 2;

/**
 * etcd skips every entry up to the index that its database has applied. If the WAL has lost its end, raft gives new
 * writes those same indexes, so they are skipped and never answered. A member with peers is sent the lost entries again.
 */
export function shortWals(cluster: Cluster): Draft[] {
  return cluster.members
    .filter((member) => hasPeers(member) !== true)
    .flatMap((member) =>
      member.runs.flatMap((run): Draft[] => {
        const { wal, database } = run.lastIndexes;
        if (!wal || !database || database.index - wal.index <= ENTRIES_OF_A_START || run.forced) return [];
        const [subject, lost] = [subjectOf(member), database.index - wal.index];
        const error = `its WAL ends at index ${wal.index}, but its database has applied up to ${database.index}`;
        const ongoing = run === member.runs.at(-1);
        const explains = ({ member: slow, period }: MemberPeriod): boolean =>
          slow === member && isWithin(period.startMs, run.first.atMs, run.lastMs);
        // The gap closes by itself after that many writes, so a restore is offered only once writes are seen to hang.
        const isFelt = cluster.periods.some((slow) => explains(slow) && hurtClients(slow.period));
        return [
          {
            severity: isFelt ? "critical" : "warning",
            confidence: "likely",
            subject,
            reason: "data-damaged",
            variant: "short-wal",
            startMs: run.first.atMs,
            endMs: run.lastMs,
            ongoing,
            summary: `${member.label} started with a damaged WAL: ${error}. It serves reads, but drops the next ${lost} writes without an answer.`,
            evidence: [wal.line, database.line],
            remedy: isFelt
              ? { for: "failure", subject, reason: "data-damaged", error }
              : { for: "storage-error", subject },
            explains,
          },
        ];
      }),
    );
}
