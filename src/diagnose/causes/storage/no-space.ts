import type { Member } from "../../../store/selectors/members.ts";
import { formatBytes, formatPercent, formatSpan } from "../../../text/format.ts";
import type { MeasuredAlarm } from "../../host/alarms.ts";
import { measuredAlarms } from "../../host/alarms.ts";
import { defragInWords } from "../../host/limits.ts";
import type { Draft } from "../../types.ts";
import { defineCause } from "../define.ts";
import { type Account, type MemberSignal, type Occurrence, whenLogged } from "../when-logged.ts";

function explain({ cluster, lengthMs, ongoing }: Occurrence): Account {
  const quotaBytes = cluster.members.find((member) => member.quotaBytes !== null)?.quotaBytes;
  const quota = `The database reached its ${quotaBytes ? `${formatBytes(quotaBytes)} ` : ""}quota`;
  return {
    subject: null,
    summary: ongoing
      ? `${quota}: etcd refuses writes until the NOSPACE alarm is disarmed.`
      : `${quota}: etcd refused writes for ${formatSpan(lengthMs)}, until the NOSPACE alarm was disarmed.`,
    remedy: { for: "no-space", stage: "full" },
  };
}

/** No put gets through while the alarm stands. */
export function measuredEndAfter(member: Member, refusedMs: number): number | undefined {
  return member.metrics?.samples.find(
    ({ atMs, sample }) =>
      atMs - (sample.intervalMs ?? 0) > refusedMs && (sample.noSpaceAlarm === false || !!sample.putsPerSecond),
  )?.atMs;
}

const endedAt = ({ member, signal }: MemberSignal): number | undefined => measuredEndAfter(member, signal.lastMs);

function measured(alarm: MeasuredAlarm): Draft {
  const { member, startMs, endMs, ongoing, isSeenNow, evidence } = alarm;
  const quota = member.quotaBytes ? `${formatBytes(member.quotaBytes)} quota` : "quota";
  const use =
    member.database && member.quotaBytes ? formatPercent(member.database.sizeBytes / member.quotaBytes) : null;
  const common = { severity: "critical", subject: null, startMs, endMs, ongoing, evidence } as const;
  if (!ongoing) {
    const summary = `The database reached its ${quota}: etcd refused writes for about ${formatSpan(endMs - startMs)}.`;
    return { ...common, confidence: "likely", summary, remedy: { for: "no-space", stage: "full" } };
  }
  return {
    ...common,
    confidence: isSeenNow ? (member.metrics?.latest ? "certain" : "likely") : "possible",
    summary: isSeenNow
      ? `The database of ${member.label} ${use ? `is at ${use} of` : "reached"} its ${quota}: etcd refuses writes until there is room and the NOSPACE alarm is disarmed.${defragInWords(member)}`
      : `The database of ${member.label} is back under its ${quota}, but no write has been seen since: the NOSPACE alarm may still stand.`,
    remedy: { for: "no-space", stage: isSeenNow ? "full" : "shrunk" },
  };
}

export const noSpace = defineCause({
  id: "no-space",
  title: "no space",
  detect(cluster) {
    const logged = whenLogged("no-space", { severity: "critical", overAfterMs: null, endedAt, explain })(cluster);
    return [...logged, ...measuredAlarms(cluster, "NOSPACE", logged).map((alarm) => measured(alarm))];
  },
});
