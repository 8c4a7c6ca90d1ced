import { formatSpan } from "../text/format.ts";
import { closedEndpoints } from "./causes/closed-endpoint.ts";
import { type LeaderChange, leaderChangesOf, unexplainedLeaderChanges } from "./causes/leader-changes.ts";
import { leaderless } from "./causes/leaderless.ts";
import { namedConditions } from "./causes/named-conditions.ts";
import { processEnds } from "./causes/process-ends.ts";
import { stuckStarts } from "./causes/stuck-start.ts";
import { withUnreachablePeers } from "./causes/unreachable-peers.ts";
import { type Cluster, isWithin } from "./cluster.ts";
import { ELECTION_LEAD_MS, TRAILING_MS } from "./fallout.ts";
import { type Finding, type MemberSpell, raiseSeverity } from "./finding.ts";
import { hurtClients, stallFindings } from "./stalls.ts";

/** Each finds trouble that shows in something other than slow requests. */
const DETECTORS: readonly ((cluster: Cluster) => Finding[])[] = [
  processEnds,
  stuckStarts,
  closedEndpoints,
  leaderless,
  namedConditions,
];

/** Signs that no lost peer or leader produces: the member's own host was stalling. */
function showsOwnStall({ spell: { counts } }: MemberSpell): boolean {
  return (
    counts.fsyncs + counts.measuredSlowSyncs + counts.unansweredScrapes > 0 ||
    counts.slowApplies + counts.lateHeartbeats >= 3
  );
}

/** A member whose host stalls misses heartbeats, and then looks cut off, or leaves the cluster without a leader. */
function stallBehind(outage: Finding, cluster: Cluster): MemberSpell | undefined {
  if (outage.cause !== "partition" && outage.cause !== "no-quorum") return undefined;
  return cluster.spells.find((candidate) => {
    const { member, spell } = candidate;
    const isSuspect = outage.subject === null || outage.subject.member === member;
    return (
      isSuspect &&
      showsOwnStall(candidate) &&
      spell.startMs <= outage.startMs + ELECTION_LEAD_MS &&
      spell.endMs >= outage.endMs - TRAILING_MS &&
      spell.signs.some(
        ({ kind, endMs, durationMs }) =>
          kind !== "read-retry" &&
          kind !== "lagging-apply" &&
          endMs - durationMs <= outage.startMs + ELECTION_LEAD_MS &&
          endMs >= outage.startMs - ELECTION_LEAD_MS,
      )
    );
  });
}

/** Requests that arrive before a starting member has a leader wait for it, at every start. */
function isStartingUp({ member, spell }: MemberSpell): boolean {
  return member.runs.some(
    (run) =>
      run.sawStart &&
      run.leaderMs !== null &&
      isWithin(spell.startMs, run.first.atMs, run.leaderMs) &&
      spell.endMs <= run.leaderMs + ELECTION_LEAD_MS,
  );
}

/** Requests that hung from when the leader went quiet until a new one was elected show the election, not a slow network. */
function isOnlyElection(stall: Finding, changes: readonly LeaderChange[]): LeaderChange | undefined {
  if (stall.cause !== "peer-latency" && stall.cause !== "unknown") return undefined;
  const isOver = ({ atMs }: LeaderChange): boolean =>
    stall.spells.every(({ spell }) => {
      // A write that was sent on to the lost leader hangs until its timeout, and only a transaction logs that it failed.
      const timedOut =
        spell.counts.failed > 0 || (spell.worst.length > 0 && spell.worst.every(({ startMs }) => startMs <= atMs));
      return spell.endMs <= atMs + (timedOut ? TRAILING_MS / 2 : ELECTION_LEAD_MS);
    });
  return changes.find(
    (change) => isWithin(stall.startMs, change.lostMs - ELECTION_LEAD_MS, change.atMs) && isOver(change),
  );
}

function takeSpells(owner: Finding, spells: readonly MemberSpell[]): void {
  owner.spells.push(...spells);
  if (spells.some(({ spell }) => hurtClients(spell))) raiseSeverity(owner, "warning");
}

/** Relates the members' episodes by time, so that one fault is one finding, with its consequences noted on it. */
export function findingsOf(cluster: Cluster): Finding[] {
  const detected = withUnreachablePeers(
    cluster,
    DETECTORS.flatMap((detect) => detect(cluster)),
  );
  const rootedInStall = new Map(detected.map((outage) => [outage, stallBehind(outage, cluster)]));
  const outages = detected.filter((outage) => !rootedInStall.get(outage));
  const byWeight = outages.toSorted((a, b) => Number(b.cause === "no-quorum") - Number(a.cause === "no-quorum"));

  const unexplained: MemberSpell[] = [];
  for (const spell of cluster.spells) {
    const owner = showsOwnStall(spell) ? undefined : byWeight.find((outage) => outage.explains?.(spell));
    if (owner) takeSpells(owner, [spell]);
    else if (showsOwnStall(spell) || !isStartingUp(spell)) unexplained.push(spell);
  }
  const stalls = stallFindings(cluster, unexplained);

  for (const [outage, spell] of rootedInStall) {
    const stall = spell && stalls.find(({ spells }) => spells.includes(spell));
    if (!stall) continue;
    raiseSeverity(stall, outage.severity);
    stall.ongoing ||= outage.ongoing;
    stall.endMs = Math.max(stall.endMs, outage.endMs);
    stall.effects.push(
      `${outage.subject?.label ?? "The cluster"} was ${outage.subject ? "out of touch with its peers" : "without a leader"} for ${formatSpan(outage.endMs - outage.startMs)}.`,
    );
  }

  const changes = leaderChangesOf(cluster);
  const electionOf = new Map(stalls.map((stall) => [stall, isOnlyElection(stall, changes)]));
  const causes = [...byWeight, ...stalls.filter((stall) => !electionOf.get(stall))];
  const elections = unexplainedLeaderChanges(cluster, changes, causes);
  for (const [stall, change] of electionOf) {
    const owner = change && elections.find(({ endMs }) => endMs === change.atMs);
    if (owner) takeSpells(owner, stall.spells);
    else if (change) causes.push(stall);
  }
  return [...causes, ...elections].sort((a, b) => a.startMs - b.startMs);
}
