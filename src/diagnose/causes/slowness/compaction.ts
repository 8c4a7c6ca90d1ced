import { formatDuration, SECOND_MS } from "../../../text/format.ts";
import { subjectOf } from "../../cluster.ts";
import { defineCause } from "../define.ts";
import { jobDuring } from "./maintenance.ts";
import type { StallCause } from "./stall.ts";
import { requestsInWords, slownessEvidence } from "./stall.ts";

/** Compaction runs in small batches every five minutes, so only a stall that lies wholly inside one is put down to it. */
const mayExplainStall: StallCause = (stall) => {
  const match = jobDuring(stall, "compaction", 0.9);
  if (!match || (match.job.endMs === null && match.tookMs > 5 * 60 * SECOND_MS)) return null;
  const { member, job, tookMs } = match;
  return {
    confidence: "possible",
    subject: subjectOf(member),
    summary: `${member.label} was slow during a compaction that took ${formatDuration(tookMs)} (${requestsInWords(stall.whole)}).`,
    evidence: [...job.lines, ...slownessEvidence(stall.whole)],
    remedy: { for: "compaction" },
  };
};

export const compaction = defineCause({
  id: "compaction",
  title: "compaction",
  mayExplainStall,
});
