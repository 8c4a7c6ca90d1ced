import type { MemberSpan } from "../../../cluster/condition.ts";
import type { Flapping } from "../../../cluster/evidence/peer-views.ts";
import type { MemberHistory } from "../../../cluster/history.ts";
import { ELECTION_MS, PLANNED_RESTART_MS, READ_TIMEOUT_MS } from "../../../cluster/margins.ts";
import { type Episode, episodesOf, isWithin, overlaps, spanAt } from "../../../cluster/spans.ts";
import { formatSpan } from "../../../text/format.ts";
import type { Cluster } from "../../cluster.ts";
import { observersIn, reportsDuring, subjectIn, timesOf } from "../../members/conditions.ts";
import { failureReason } from "../../remedies/failure-reasons.ts";
import { explainsWaiting } from "../../time-margins.ts";
import type { Draft } from "../../types.ts";
import { defineCause } from "../define.ts";
import { withQuorumInDoubt } from "./unlisted-voters.ts";

type Cut = Episode<MemberSpan>;

/** Its own log or metrics show it without a leader. */
function cutOff({ history }: Cluster, one: MemberHistory, cut: Cut, own: MemberSpan): Draft {
  const times = timesOf(history, cut);
  const witness = history.members.find(
    (other) => other.member && other !== one && spanAt(other.spans, own.startMs).condition === "serving",
  );
  const others = witness ? `${witness.label} had one` : "the others kept theirs";
  return {
    ...times,
    severity: "warning",
    confidence: "likely",
    subject: subjectIn(one),
    summary: `${one.label} ${times.ongoing ? "has been" : "was"} cut off for ${formatSpan(times.endMs - times.startMs)}: it was running but found no leader, while ${others}.`,
    evidence: own.evidence,
    remedy: { for: "cut-off", subject: subjectIn(one) },
    explains: explainsWaiting(times, (member) => member === one.member),
  };
}

/** Its requests for votes arrive, while the leader's heartbeats do not reach it. */
function cutOffOneWay({ history }: Cluster, one: MemberHistory, cut: Cut): Draft {
  const times = timesOf(history, cut);
  const hearers = observersIn(reportsDuring(one, cut).filter(({ kind }) => kind === "campaigning"));
  return {
    ...times,
    severity: "warning",
    confidence: "likely",
    subject: subjectIn(one),
    signal: "peer-campaign",
    summary: `${one.label} ${times.ongoing ? "has heard" : "heard"} no leader for ${formatSpan(times.endMs - times.startMs)}, while ${hearers} had one: its requests for votes arrived, so it runs, but the leader's messages do not reach it in time.`,
    evidence: cut.spans.flatMap(({ evidence }) => evidence).slice(0, 5),
    remedy: { for: "cut-off-one-way", subject: subjectIn(one) },
  };
}

function unreachable({ history }: Cluster, one: MemberHistory, cut: Cut): Draft[] {
  const reports = reportsDuring(one, cut).filter(({ isDoubtful }) => !isDoubtful);
  const { startMs } = cut;
  const endMs = Math.min(cut.endMs, Math.max(startMs, ...reports.map(({ seenMs }) => seenMs)));
  const isJoining = reports.every(({ outage }) => outage?.wasNeverUp) && endMs - startMs < PLANNED_RESTART_MS;
  if (reports.length === 0 || (isJoining && !one.member)) return [];
  const wasAlive = cut.spans.every(({ isBadlyConnected }) => isBadlyConnected);
  const dnsError = reports.map(({ outage }) => outage?.error ?? "").find((text) => failureReason(text) === "dns");
  const [subject, observers] = [subjectIn(one), observersIn(reports)];
  const doubt = dnsError
    ? `: its name does not resolve (${dnsError.replace(/^.*(?=lookup )/, "")})`
    : wasAlive
      ? ", although it was running"
      : ": it is cut off, or its host is down or frozen";
  return [
    {
      severity: "warning",
      reason: dnsError ? "dns" : null,
      confidence: wasAlive || dnsError ? "likely" : "possible",
      subject,
      startMs,
      endMs,
      ongoing: cut.endMs > history.nowMs,
      summary: `${observers} could not reach ${one.label}${endMs - startMs >= 1 ? ` for ${formatSpan(endMs - startMs)}` : ""}${doubt}.`,
      evidence: reports.flatMap(({ lines }) => lines).slice(0, 5),
      remedy: { for: "unreachable", subject, observers, dnsError: dnsError ?? null },
      // A peer is first reported once its connection has timed out, some seconds after it was cut off.
      explains: ({ period }) => isWithin(period.startMs, startMs - READ_TIMEOUT_MS - ELECTION_MS, startMs),
    },
  ];
}

function flapping({ history }: Cluster, one: MemberHistory, cut: Cut, flaps: Flapping): Draft {
  const { startMs, endMs, count, reports } = flaps;
  return {
    severity: "warning",
    confidence: "likely",
    subject: subjectIn(one),
    startMs,
    endMs,
    ongoing: cut.endMs > history.nowMs,
    variant: "flapping",
    summary: `${observersIn(reports)} lost the connection to ${one.label} ${count} times in ${formatSpan(endMs - startMs)}, and had it back at once each time: something keeps breaking it.`,
    evidence: reports.flatMap(({ lines }) => lines).slice(0, 5),
    remedy: { for: "flapping", subject: subjectIn(one) },
  };
}

function partitionsOf(cluster: Cluster, one: MemberHistory): Draft[] {
  const isParted = ({ condition, isBadlyConnected }: MemberSpan): boolean =>
    condition === "cut-off" || condition === "unreachable" || isBadlyConnected;
  return episodesOf(one.spans, isParted).flatMap((cut) => {
    const campaigning = cut.spans.filter(({ condition }) => condition === "cut-off");
    const own = campaigning.find(({ basis }) => basis !== "inferred");
    if (own) return cutOff(cluster, one, cut, own);
    if (campaigning.length > 0) return cutOffOneWay(cluster, one, cut);
    const flaps = one.views.flappings.find((some) => overlaps(some, cut));
    return flaps
      ? flapping(cluster, one, cut, flaps)
      : unreachable(cluster, one, cut).map((draft) => withQuorumInDoubt(cluster, draft));
  });
}

export const partition = defineCause({
  id: "partition",
  title: "partition",
  election: "cut-off",
  isAbsence: true,
  mayBeStall: true,
  detect: (cluster) => cluster.history.members.flatMap((one) => partitionsOf(cluster, one)),
});
