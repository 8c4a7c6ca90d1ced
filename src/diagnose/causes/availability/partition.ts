import { PEER_SILENCE_MS } from "../../../store/raft/peers.ts";
import type { Member } from "../../../store/selectors/members.ts";
import { formatSpan, SECOND_MS } from "../../../text/format.ts";
import type { Cluster } from "../../cluster.ts";
import { subjectById, subjectOf } from "../../cluster.ts";
import { failureReason } from "../../remedies/failure-reasons.ts";
import { ELECTION_LEAD_MS } from "../../time-margins.ts";
import type { Draft } from "../../types.ts";
import { defineCause } from "../define.ts";
import { whenLogged } from "../when-logged.ts";
import type { MemberLeaderless } from "./leaderless.ts";
import { explainsWaiting, leaderlessTimes } from "./leaderless.ts";
import type { Absence } from "./unreachable-peers.ts";
import { CUT_OFF_MS, flapsOf, observers } from "./unreachable-peers.ts";

function cutOff(cut: MemberLeaderless, witness: Member): Draft {
  const { member, gap, startMs, endMs, isOpen } = cut;
  return {
    severity: "warning",
    confidence: "likely",
    subject: subjectOf(member),
    startMs,
    endMs,
    ongoing: isOpen,
    summary: `${member.label} ${isOpen ? "has been" : "was"} cut off for ${formatSpan(endMs - startMs)}: it was running but found no leader, while ${witness.label} had one.`,
    evidence: gap.lines,
    remedy: { for: "cut-off", subject: subjectOf(member) },
    explains: explainsWaiting(cut, isOpen, (other) => other === member),
  };
}

export function unreachable(absence: Absence, wasAlive: boolean): Draft {
  const { subject, startMs, endMs, outages, isOpen } = absence;
  const error = outages.map(({ outage }) => outage.error).find((text) => failureReason(text) === "dns");
  const doubt = error
    ? `its name does not resolve (${error.replace(/^.*(?=lookup )/, "")})`
    : wasAlive
      ? "although it was running"
      : "it is cut off, or its host is down or frozen";
  return {
    severity: "warning",
    reason: error ? "dns" : null,
    confidence: wasAlive || error ? "likely" : "possible",
    subject,
    startMs,
    endMs,
    ongoing: isOpen,
    summary: `${observers(absence)} could not reach ${subject.label}${endMs > startMs ? ` for ${formatSpan(endMs - startMs)}` : ""}${wasAlive && !error ? "," : ":"} ${doubt}.`,
    evidence: outages.flatMap(({ outage }) => outage.lines).slice(0, 5),
    remedy: { for: "unreachable", subject, observers: observers(absence), dnsError: error ?? null },
    // A peer is first reported once a dial has timed out, some seconds after it was cut off.
    explains: ({ period }) => period.startMs >= startMs - CUT_OFF_MS - ELECTION_LEAD_MS && period.startMs <= startMs,
  };
}

export function flapping(cluster: Cluster, absence: Absence): Draft {
  const { subject, startMs, endMs, outages, isOpen } = absence;
  return {
    severity: "warning",
    confidence: "likely",
    subject,
    startMs,
    endMs,
    ongoing: isOpen || cluster.nowMs - endMs < PEER_SILENCE_MS / 2,
    variant: "flapping",
    isSubjectUp: !isOpen,
    summary: `${observers(absence)} lost the connection to ${subject.label} ${flapsOf(absence)} times in ${formatSpan(endMs - startMs)}, and had it back at once each time: something keeps breaking it.`,
    evidence: outages.flatMap(({ outage }) => outage.lines).slice(0, 5),
    remedy: { for: "flapping", subject },
  };
}

/** A member asks for votes every second or two for as long as it hears no leader. */
const CAMPAIGN_GAP_MS = 20 * SECOND_MS;
const MIN_CAMPAIGNS = 4;

/** A peer whose votes arrive while the leader's heartbeats do not reach it. Its own log, if it was read, tells more. */
const cutOffOneWay = whenLogged("peer-campaign", {
  severity: "warning",
  overAfterMs: CAMPAIGN_GAP_MS,
  oneWithinMs: CAMPAIGN_GAP_MS,
  isPerMember: true,
  explain: ({ cluster, member, signal, count, lengthMs, ongoing }) => {
    const subject = signal.peer ? subjectById(cluster, signal.peer) : null;
    const isSteady = count >= MIN_CAMPAIGNS && lengthMs >= CUT_OFF_MS && lengthMs <= count * CAMPAIGN_GAP_MS;
    if (!subject || subject.member || !isSteady) return null;
    return {
      confidence: "likely",
      subject,
      summary: `${subject.label} ${ongoing ? "has heard" : "heard"} no leader for ${formatSpan(lengthMs)}, while ${member.label} had one: its requests for votes arrived, so it runs, but the leader's messages do not reach it in time.`,
      remedy: { for: "cut-off-one-way", subject },
    };
  },
});

export const partition = defineCause({
  id: "partition",
  title: "partition",
  election: "cut-off",
  isAbsence: true,
  mayBeStall: true,
  detect: (cluster) => [
    ...leaderlessTimes(cluster).flatMap(({ gap, witness }) => (witness ? cutOff(gap, witness) : [])),
    ...cutOffOneWay(cluster),
  ],
});
