import { difference, sumBy, uniq } from "es-toolkit";
import type { PeerOutage } from "../../../store/raft/peers.ts";
import type { MembershipChange } from "../../../store/raft/raft.ts";
import { formatSpan, listInWords, plural } from "../../../text/format.ts";
import type { Cluster, Interval } from "../../cluster.ts";
import { groupByTime, isWithin, subjectById } from "../../cluster.ts";
import { ELECTION_LEAD_MS } from "../../time-margins.ts";
import type { Draft } from "../../types.ts";
import { defineCause } from "../define.ts";
import type { MemberLeaderless } from "./leaderless.ts";
import { explainsWaiting, LEADERLESS_MS, leaderlessTimes } from "./leaderless.ts";
import { type LostMajority, lostMajoritiesOf } from "./lost-majority.ts";
import { everyMemberVanished } from "./measured-absence.ts";
import { waitInWords } from "./second-voter.ts";
import { hasHungUp } from "./unreachable-peers.ts";

function whyNoQuorum(
  cluster: Cluster,
  gaps: readonly MemberLeaderless[],
  { startMs, endMs }: Interval,
  isOpen: boolean,
): { readonly reason: string; readonly isKnown: boolean; readonly areGone?: boolean } {
  const outages = gaps
    .flatMap(({ member }) => member.streams.flatMap(({ peers }) => peers.outages))
    .filter((outage) => outage.startMs <= endMs && (outage.outcome === "open" || outage.lastMs >= startMs));
  // A connection that is dropped after many timeouts, or once the leader is back, says nothing of the peer's process.
  const wasGone = (outage: PeerOutage): boolean =>
    outage.refusedMs === null
      ? (outage.refusals > 0 && outage.timeouts === 0) || (hasHungUp(outage) && outage.startMs <= startMs)
      : outage.refusedMs <= endMs + ELECTION_LEAD_MS;
  const labels = (some: readonly PeerOutage[]): string[] =>
    uniq(some.map(({ peer }) => subjectById(cluster, peer).label)).sort();
  const gone = labels(outages.filter(wasGone));
  const timedOut = outages.filter(({ timeouts, lastMs }) => timeouts > 0 && lastMs >= startMs + ELECTION_LEAD_MS);
  const silent = difference(labels(timedOut), gone);
  const [one, many] = isOpen ? ["is", "are"] : ["was", "were"];
  const are = (names: readonly string[]): string => `${listInWords(names)} ${names.length === 1 ? one : many}`;
  if (gone.length > 0)
    return {
      reason: `${are(gone)} not running${silent.length > 0 ? `, and ${are(silent)} not answering` : ""}`,
      isKnown: true,
      areGone: true,
    };
  if (sumBy(gaps, ({ gap }) => gap.lateVotes) >= 3)
    return {
      reason: "votes arrive only after each election has timed out, so the network between the members is very slow",
      isKnown: true,
    };
  if (cluster.members.length === 1)
    return { reason: "its peers are down, or it is the one cut off; one log cannot tell", isKnown: false };
  return { reason: "a majority of the members cannot reach each other", isKnown: true };
}

/** A leader that wakes from a freeze logs how late its heartbeats are. */
function stalledLeaders({ periods }: Cluster, { startMs }: Interval): string[] {
  return periods.flatMap(({ member, period }) => {
    const late = period.signs.find(
      ({ kind, endMs, durationMs }) =>
        kind === "late-heartbeat" && durationMs >= LEADERLESS_MS && isWithin(startMs, endMs - durationMs, endMs),
    );
    return late ? `The leader, ${member.label}, was frozen or stalled for ${formatSpan(late.durationMs)} then.` : [];
  });
}

function noLeader(cluster: Cluster, gaps: readonly MemberLeaderless[], interval: Interval): Draft {
  const isOpen = gaps.some((gap) => gap.isOpen);
  const { reason, isKnown, areGone } = whyNoQuorum(cluster, gaps, interval, isOpen);
  const campaigns = sumBy(gaps, ({ gap }) => gap.campaigns);
  const elections = campaigns > 0 ? ` (${plural(campaigns, "failed election")})` : "";
  return {
    severity: "critical",
    // A stall can cost the quorum by itself, but it is not the whole story where members are dead too.
    mayBeStall: !areGone,
    confidence: isKnown ? "certain" : "likely",
    subject: null,
    startMs: interval.startMs,
    endMs: interval.endMs,
    ongoing: isOpen,
    summary: `No leader for ${formatSpan(interval.endMs - interval.startMs)}${elections}, so nothing ${isOpen ? "can" : "could"} be written: ${reason}.`,
    effects: stalledLeaders(cluster, interval),
    evidence: gaps.flatMap(({ gap }) => gap.lines).slice(0, 6),
    remedy: { for: "no-quorum", isCauseKnown: isKnown },
    explains: explainsWaiting(interval, isOpen, () => true),
  };
}

function peersOutOfReach(cluster: Cluster, lost: LostMajority): Draft {
  const { member, peers, startMs, endMs, isOpen, lines } = lost;
  const names = listInWords(peers.map((id) => subjectById(cluster, id).label).sort());
  return {
    severity: "critical",
    confidence: "likely",
    subject: null,
    startMs,
    endMs,
    ongoing: isOpen,
    summary: isOpen
      ? `${member.label} cannot reach ${names}, and waits in vain for a majority: they are down, or it is the one cut off.`
      : `${member.label} could not reach ${names}, and waited in vain for a majority: they were down, or it was the one cut off.`,
    evidence: lines.slice(0, 6),
    remedy: { for: "no-quorum", isCauseKnown: false },
    explains: explainsWaiting(lost, isOpen, (other) => other === member),
  };
}

function waitingForVoter(
  cluster: Cluster,
  { gap, startMs, endMs, isOpen }: MemberLeaderless,
  added: MembershipChange,
): Draft {
  const interval = { startMs: added.atMs, endMs };
  const voter = subjectById(cluster, added.id);
  return {
    severity: endMs - startMs < LEADERLESS_MS ? "warning" : "critical",
    confidence: "certain",
    subject: null,
    ...interval,
    ongoing: isOpen,
    variant: "second voter",
    summary: `Nothing ${isOpen ? "has been" : "could be"} written for ${formatSpan(endMs - added.atMs)}: ${waitInWords(cluster, added, !isOpen)}.`,
    evidence: [added.line, ...gap.lines],
    remedy: { for: "second-voter", voter, isAwaited: isOpen },
    explains: explainsWaiting(interval, isOpen, () => true),
  };
}

function detect(cluster: Cluster): Draft[] {
  const times = leaderlessTimes(cluster);
  const unwitnessed = times.flatMap(({ gap, witness, added }) => (witness || added ? [] : gap));
  // Failed elections are the better evidence, where any log has them.
  const inferred = times.length > 0 ? [] : cluster.members.flatMap((member) => lostMajoritiesOf(cluster, member));
  return [
    ...everyMemberVanished(cluster),
    ...inferred.map((lost) => peersOutOfReach(cluster, lost)),
    ...times.flatMap(({ gap, added }) => (added ? waitingForVoter(cluster, gap, added) : [])),
    ...groupByTime(unwitnessed, (gap) => gap, ELECTION_LEAD_MS).map((group) => noLeader(cluster, group.items, group)),
  ];
}

export const noQuorum = defineCause({
  id: "no-quorum",
  title: "no quorum",
  election: "held-up",
  mayBeStall: true,
  detect,
});
