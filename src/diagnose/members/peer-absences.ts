import { formatSpan, MINUTE_MS } from "../../text/format.ts";
import { KILLED_ONCE, memberDown, peerGone, timeTheKill } from "../causes/availability/member-down.ts";
import { flapping, partition, unreachable } from "../causes/availability/partition.ts";
import type { Absence } from "../causes/availability/unreachable-peers.ts";
import {
  absencesOf,
  CUT_OFF_MS,
  flapsOf,
  observers,
  PLANNED_RESTART_MS,
  REDIAL_MS,
  staysInactive,
} from "../causes/availability/unreachable-peers.ts";
import type { Cluster } from "../cluster.ts";
import { isSameSubject, spansLog, wasAliveAt } from "../cluster.ts";
import { ELECTION_LEAD_MS } from "../time-margins.ts";
import type { Finding } from "../types.ts";
import { findingOf, raiseSeverity } from "../types.ts";

/** A member that was just added, or a peer at a start, has an image to pull and a database to open. */
const JOINING_MS = 2 * MINUTE_MS;

/** The finding from the member's own log that tells why it was away. */
function ownAccount({ subject, startMs, endMs }: Absence, known: readonly Finding[]): Finding | undefined {
  return known.findLast((other) => {
    if (!isSameSubject(other.subject, subject) || other.startMs > endMs + ELECTION_LEAD_MS) return false;
    if (other.cause === "partition" || other.cause === "member-down")
      return other.ongoing || other.endMs >= startMs - ELECTION_LEAD_MS;
    const backMs =
      subject.member?.runs.find((run) => run.first.atMs > other.endMs && run.raftMs !== null)?.raftMs ??
      Number.POSITIVE_INFINITY;
    return other.kind.endsProcess && backMs >= startMs - ELECTION_LEAD_MS;
  });
}

/** Adds what the members' logs say about each other to what each says about itself. */
export function withUnreachablePeers(cluster: Cluster, known: readonly Finding[]): Finding[] {
  const findings = [...known];
  for (const absence of absencesOf(cluster, known)) {
    const { subject, startMs, endMs, outages, isOpen, wasRefused } = absence;
    const lengthMs = endMs - startMs;
    const own = ownAccount(absence, findings);
    const wasAlive =
      subject.member !== null &&
      wasAliveAt(subject.member, startMs + REDIAL_MS) &&
      wasAliveAt(subject.member, (startMs + endMs) / 2);
    const wasRemoved = subject.member?.runs.some(({ end }) => end?.how === "removed" && end.atMs <= endMs) ?? false;
    if (own?.variant === KILLED_ONCE && wasRefused && startMs < own.endMs)
      findings[findings.indexOf(own)] = timeTheKill(own, absence);
    else if (own) {
      if (own.cause === "terminated" && lengthMs >= PLANNED_RESTART_MS) raiseSeverity(own, "warning");
      if (own.cause !== "partition" && lengthMs >= REDIAL_MS)
        own.effects.push(`${observers(absence)} could not reach it for ${formatSpan(lengthMs)}.`);
    } else if (wasRemoved || (outages.every(({ outage }) => outage.wasNeverUp) && lengthMs < JOINING_MS)) continue;
    else if (flapsOf(absence) > 0) findings.push(findingOf(cluster, partition, flapping(cluster, absence)));
    else if (wasRefused && !wasAlive) {
      if (isOpen || lengthMs >= REDIAL_MS) findings.push(findingOf(cluster, memberDown, peerGone(absence)));
    } else if (
      lengthMs >= CUT_OFF_MS ||
      (isOpen &&
        outages.some(
          (seen) => seen.outage.wasDroppedFor || staysInactive(cluster, seen) || spansLog(seen.observer, absence),
        ))
    )
      findings.push(findingOf(cluster, partition, unreachable(absence, wasAlive)));
  }
  return findings;
}
