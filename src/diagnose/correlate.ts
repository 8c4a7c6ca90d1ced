import { formatSpan } from "../text/format.ts";
import { cutElections } from "./causes/availability/cut-elections.ts";
import { type LeaderChange, leaderChangesOf, unexplainedLeaderChanges } from "./causes/availability/leader-change.ts";
import { noQuorum } from "./causes/availability/no-quorum.ts";
import { CAUSES } from "./causes/index.ts";
import { hurtClients } from "./causes/slowness/stall.ts";
import { unexplainedErrors } from "./causes/unknown.ts";
import { type Cluster, isWithin } from "./cluster.ts";
import { withKubernetes } from "./kubernetes/index.ts";
import { withUnreachablePeers } from "./members/peer-absences.ts";
import { stallFindings } from "./stalls.ts";
import { ELECTION_LEAD_MS, TRAILING_MS } from "./time-margins.ts";
import { type Finding, findingOf, type MemberPeriod, raiseSeverity } from "./types.ts";

/** Signs that no lost peer or leader produces: the member's own host was stalling. */
function showsOwnStall({ period: { counts } }: MemberPeriod): boolean {
  return (
    counts.fsyncs + counts.measuredSlowSyncs + counts.unansweredScrapes > 0 ||
    counts.slowApplies + counts.lateHeartbeats >= 3
  );
}

/** A member whose host stalls misses heartbeats, and then looks cut off, or leaves the cluster without a leader. */
function stallBehind(outage: Finding, cluster: Cluster): MemberPeriod | undefined {
  if (!(outage.mayBeStall ?? outage.kind.mayBeStall)) return undefined;
  return cluster.periods.find((candidate) => {
    const { member, period } = candidate;
    const isSuspect = outage.subject === null || outage.subject.member === member;
    return (
      isSuspect &&
      showsOwnStall(candidate) &&
      period.startMs <= outage.startMs + ELECTION_LEAD_MS &&
      period.endMs >= outage.endMs - TRAILING_MS &&
      period.signs.some(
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
function isStartingUp({ member, period }: MemberPeriod): boolean {
  return member.runs.some(
    (run) =>
      run.sawStart &&
      run.leaderMs !== null &&
      isWithin(period.startMs, run.first.atMs, run.leaderMs) &&
      period.endMs <= run.leaderMs + ELECTION_LEAD_MS,
  );
}

/** Requests that hung from when the leader went quiet until a new one was elected show the election, not a slow network. */
function isOnlyElection(stall: Finding, changes: readonly LeaderChange[]): LeaderChange | undefined {
  if (!stall.kind.isOnlyWaiting) return undefined;
  const isOver = ({ atMs }: LeaderChange): boolean =>
    stall.periods.every(({ period }) => {
      // A write that was sent on to the lost leader hangs until its timeout, and only a transaction logs that it failed.
      const timedOut =
        period.counts.failed > 0 || (period.worst.length > 0 && period.worst.every(({ startMs }) => startMs <= atMs));
      return period.endMs <= atMs + (timedOut ? TRAILING_MS / 2 : ELECTION_LEAD_MS);
    });
  return changes.find(
    (change) => isWithin(stall.startMs, change.lostMs - ELECTION_LEAD_MS, change.atMs) && isOver(change),
  );
}

function takePeriods(owner: Finding, periods: readonly MemberPeriod[]): void {
  owner.periods.push(...periods);
  if (periods.some(({ period }) => hurtClients(period))) raiseSeverity(owner, "warning");
}

/** Relates the members' episodes by time, so that one fault is one finding, with its consequences noted on it. */
export function findingsOf(cluster: Cluster): Finding[] {
  const detected = withUnreachablePeers(
    cluster,
    CAUSES.flatMap((cause) => cause.detect?.(cluster).map((draft) => findingOf(cluster, cause, draft)) ?? []),
  );
  const rootedInStall = new Map(detected.map((outage) => [outage, stallBehind(outage, cluster)]));
  const outages = detected.filter((outage) => !rootedInStall.get(outage));
  const byWeight = outages.toSorted((a, b) => Number(b.kind === noQuorum) - Number(a.kind === noQuorum));

  const unexplained: MemberPeriod[] = [];
  for (const period of cluster.periods) {
    const owner = showsOwnStall(period) ? undefined : byWeight.find((outage) => outage.explains?.(period));
    if (owner) takePeriods(owner, [period]);
    else if (showsOwnStall(period) || !isStartingUp(period)) unexplained.push(period);
  }
  const stalls = stallFindings(cluster, unexplained);

  for (const [outage, period] of rootedInStall) {
    const stall = period && stalls.find(({ periods }) => periods.includes(period));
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
    if (owner) takePeriods(owner, stall.periods);
    else if (change) causes.push(stall);
  }
  const known = [...causes, ...elections];
  known.push(...cutElections(cluster, known));
  return withKubernetes(cluster, [...known, ...unexplainedErrors(cluster, known)]).sort(
    (a, b) => a.startMs - b.startMs,
  );
}
