import { type Alarm, KUBERNETES_QUIET_MS } from "../../../cluster/alarms.ts";
import { FOREVER } from "../../../cluster/spans.ts";
import { formatBytes, formatClock, formatPercent, formatSpan } from "../../../text/format.ts";
import type { Cluster } from "../../cluster.ts";
import { defragInWords } from "../../host/limits.ts";
import type { Draft } from "../../types.ts";
import { defineCause } from "../define.ts";

type Account = Pick<Draft, "summary" | "confidence" | "remedy">;

const FULL = { for: "no-space", stage: "full" } as const;

function over({ startMs, endMs, seenMs, wasDisarmed, sightings }: Alarm, quota: string): Account {
  const length = wasDisarmed
    ? `for ${formatSpan(endMs - startMs)}, until the NOSPACE alarm was disarmed`
    : `${seenMs > startMs ? `for at least ${formatSpan(seenMs - startMs)}` : `at ${formatClock(startMs)}`}, and has taken writes since`;
  const confidence = sightings.every(({ by }) => by === "metrics" || by === "host") ? "likely" : "certain";
  return { confidence, summary: `The database reached its ${quota}: etcd refused writes ${length}.`, remedy: FULL };
}

function standing({ nowMs, state }: Cluster, { sightings, seenMs }: Alarm, quota: string): Account {
  const { member, by } = sightings.findLast(({ isCurrent, by }) => isCurrent && by !== "database") ?? {};
  if (member) {
    const { label, database, quotaBytes } = member;
    const use = database && quotaBytes ? `is at ${formatPercent(database.sizeBytes / quotaBytes)} of` : "reached";
    return {
      confidence: sightings.some((sighting) => sighting.by !== "host") || by !== "host" ? "certain" : "likely",
      summary: `The database of ${label} ${use} its ${quota}: etcd refuses writes until there is room and the NOSPACE alarm is disarmed.${defragInWords(member)}`,
      remedy: FULL,
    };
  }
  const isStated = sightings.some((sighting) => sighting.by === "log" || sighting.isCurrent);
  const shrunk = sightings.findLast((sighting) => sighting.member)?.member;
  if (!isStated && shrunk)
    return {
      confidence: "possible",
      summary: `The database of ${shrunk.label} is back under its ${quota}, but no write has been seen since: the NOSPACE alarm may still stand.`,
      remedy: { for: "no-space", stage: "shrunk" },
    };
  const lastMs = Math.max(nowMs, ...state.kubernetes.components.map((log) => log.lastMs));
  if (!isStated && lastMs - seenMs >= KUBERNETES_QUIET_MS)
    return {
      confidence: "likely",
      summary: `The database reached its ${quota}: etcd last refused a write at ${formatClock(seenMs)}, and none is known to have got through since, so the NOSPACE alarm may still stand.`,
      remedy: { for: "no-space", stage: "perhaps-full" },
    };
  const summary = `The database reached its ${quota}: etcd refuses writes until the NOSPACE alarm is disarmed.`;
  return { confidence: "certain", summary, remedy: FULL };
}

/** What every finding about an alarm has. */
export function alarmDraft({ startMs, endMs, seenMs, wasDisarmed, sightings }: Alarm) {
  return {
    severity: "critical",
    subject: null,
    startMs,
    endMs: wasDisarmed ? endMs : seenMs,
    ongoing: endMs === FOREVER,
    evidence: sightings.flatMap(({ evidence }) => evidence).slice(0, 6),
  } as const satisfies Partial<Draft>;
}

export const noSpace = defineCause({
  id: "no-space",
  title: "no space",
  detect(cluster) {
    const quotaBytes = cluster.members.find((member) => member.quotaBytes !== null)?.quotaBytes;
    const quota = quotaBytes ? `${formatBytes(quotaBytes)} quota` : "quota";
    return cluster.history.alarms
      .filter(({ type }) => type === "NOSPACE")
      .map((alarm) => ({
        ...alarmDraft(alarm),
        signal: "no-space",
        ...(alarm.endMs === FOREVER ? standing(cluster, alarm, quota) : over(alarm, quota)),
      }));
  },
});
