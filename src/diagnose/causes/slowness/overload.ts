import { TRAILING_MS } from "../../../cluster/margins.ts";
import { formatSpan, MINUTE_MS, plural } from "../../../text/format.ts";
import { subjectOf } from "../../cluster.ts";
import { defineCause } from "../define.ts";
import type { Account, Occurrence } from "../when-logged.ts";
import { whenLogged } from "../when-logged.ts";
import { hurtClients } from "./stall.ts";

/** A busy cluster drops the odd raft message, and raft sends it again. */
const MIN_LINES = 5;

function explain({ cluster, member, signal, count, lengthMs }: Occurrence): Account | null {
  const isRefusing = signal.lines.some(({ text }) => text.includes("too many requests"));
  // Buffers fill behind any stall, whose own cause then says more.
  const isInStall = cluster.periods.some(
    ({ period }) =>
      hurtClients(period) && period.startMs <= signal.startMs && period.endMs + TRAILING_MS >= signal.lastMs,
  );
  if (!isRefusing && (count < MIN_LINES || isInStall)) return null;
  const what = isRefusing
    ? 'refused writes with "too many requests", as applying lags far behind'
    : `could not keep up (${signal.detail})`;
  return {
    subject: subjectOf(member),
    confidence: isRefusing ? "certain" : "likely",
    summary: `${member.label} ${what}: ${plural(count, "line")} in ${formatSpan(lengthMs)}.`,
    remedy: { for: "overload", subject: subjectOf(member), isRefusing },
  };
}

export const overload = defineCause({
  id: "overload",
  title: "overload",
  election: "held-up",
  isNeverCleared: true,
  detect: whenLogged("overload", { severity: "warning", overAfterMs: MINUTE_MS, isPerMember: true, explain }),
});
