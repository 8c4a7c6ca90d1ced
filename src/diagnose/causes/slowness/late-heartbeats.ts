import { spansLog } from "../../../cluster/evidence/peer-views.ts";
import { groupByTime } from "../../../cluster/spans.ts";
import { formatDuration, formatSpan, MINUTE_MS } from "../../../text/format.ts";
import { type Cluster, subjectOf } from "../../cluster.ts";
import type { Draft } from "../../types.ts";
import { hurtClients, signsOf } from "./stall.ts";

/** A healthy leader sends the odd heartbeat late. This many, each within a minute of the last, is a host that cannot keep up. */
const MIN_LATE = 6;
const MIN_LATE_IN_EXCERPT = 2;

/** Late heartbeats that are each too slight to be a stall, but keep coming. */
export function lateHeartbeats(cluster: Cluster): Draft[] {
  return cluster.members.flatMap((member) => {
    const slight = cluster.periods.filter(
      ({ member: own, period }) =>
        own === member && period.counts.lateHeartbeats > 0 && period.counts.requests === 0 && !hurtClients(period),
    );
    return groupByTime(slight, ({ period }) => period, MINUTE_MS).flatMap(({ items, startMs, endMs }): Draft[] => {
      const signs = items
        .flatMap(({ period }) => signsOf(period, "late-heartbeat"))
        .sort((a, b) => b.durationMs - a.durationMs);
      if (items.length < (spansLog(member, { startMs, endMs }) ? MIN_LATE_IN_EXCERPT : MIN_LATE)) return [];
      return [
        {
          severity: "warning",
          confidence: "likely",
          subject: subjectOf(member),
          startMs,
          endMs,
          ongoing: cluster.nowMs - endMs < MINUTE_MS,
          variant: "late heartbeats",
          summary: `${member.label} sent its heartbeats late ${items.length} times in ${formatSpan(endMs - startMs)}, up to ${formatDuration(signs[0]?.durationMs ?? 0)} apart: its disk or CPU cannot keep up, which risks an election.`,
          evidence: signs.slice(0, 3).map(({ line }) => line),
          remedy: { for: "late-heartbeats", subject: subjectOf(member) },
        },
      ];
    });
  });
}
