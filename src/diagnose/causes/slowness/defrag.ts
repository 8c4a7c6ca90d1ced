import { formatDuration, SECOND_MS } from "../../../text/format.ts";
import { type Cluster, subjectOf } from "../../cluster.ts";
import type { Draft } from "../../types.ts";
import { defineCause } from "../define.ts";
import { jobDuring } from "./maintenance.ts";
import type { StallCause } from "./stall.ts";
import { hurtClients, requestsInWords, slownessEvidence } from "./stall.ts";

/** Longer than clients wait, and than a leader election's lease is renewed for. */
const LONG_MS = 10 * SECOND_MS;

/** A client that gives up before its request is taken in leaves no line, but the member was away all the same. */
function longDefrags({ members, periods }: Cluster): Draft[] {
  return members.flatMap((member) =>
    member.streams
      .flatMap(({ maintenance }) => maintenance)
      .flatMap(({ job, startMs, endMs, lines }): Draft[] => {
        if (job !== "defrag" || endMs === null || endMs - startMs < LONG_MS) return [];
        if (periods.some(({ period }) => hurtClients(period) && period.startMs <= endMs && period.endMs >= startMs))
          return [];
        return [
          {
            severity: "warning",
            confidence: "certain",
            subject: subjectOf(member),
            startMs,
            endMs,
            ongoing: false,
            summary: `${member.label} was blocked for ${formatDuration(endMs - startMs)} by a defragmentation.`,
            evidence: lines,
            remedy: { for: "defrag" },
          },
        ];
      }),
  );
}

/** A defrag holds the database's locks from start to finish, so overlap is as good as proof. */
const explainsStall: StallCause = (stall) => {
  const match = jobDuring(stall, "defrag", 0.5);
  if (!match) return null;
  const { member, job, tookMs } = match;
  return {
    confidence: "certain",
    subject: subjectOf(member),
    summary: `${member.label} ${job.endMs === null ? "has been" : "was"} blocked for ${formatDuration(tookMs)} by a defragmentation (${requestsInWords(stall.whole)}).`,
    evidence: [...job.lines, ...slownessEvidence(stall.whole)],
    remedy: { for: "defrag" },
  };
};

export const defrag = defineCause({
  id: "defrag",
  title: "defrag",
  election: "held-up",
  detect: longDefrags,
  explainsStall,
});
