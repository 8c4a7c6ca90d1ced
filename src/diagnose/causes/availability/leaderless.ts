import type { LeaderlessPeriod } from "../../../store/raft/leaderless.ts";
import type { LeaderTerm, MembershipChange } from "../../../store/raft/raft.ts";
import type { Member } from "../../../store/selectors/members.ts";
import { leaderTermsOf } from "../../../store/selectors/members.ts";
import { SECOND_MS } from "../../../text/format.ts";
import { type Cluster, type Interval, isWithin, wasAliveAt } from "../../cluster.ts";
import { ELECTION_LEAD_MS, TRAILING_MS } from "../../time-margins.ts";
import type { MemberPeriod } from "../../types.ts";
import { secondVoterAdded } from "./second-voter.ts";

/** An election takes one or two timeouts of 1 to 2 s each; one that is still going after this is not going to succeed. */
export const LEADERLESS_MS = 5 * SECOND_MS;
/** At a start, the peers may just not be up yet. etcd itself first complains after 7 s. */
const STUCK_AT_START_MS = 10 * SECOND_MS;
/** Members that are started one by one, by hand or by kubelet, find each other within this. */
const NORMAL_START_MS = 60 * SECOND_MS;
/** A leader steps down within two election timeouts of losing its quorum, and few set the timeout above 5 s. */
const STEP_DOWN_MS = 10 * SECOND_MS;

export interface MemberLeaderless extends Interval {
  readonly member: Member;
  readonly gap: LeaderlessPeriod;
  /** No leader has been known since. */
  readonly isOpen: boolean;
}

function isTrouble(
  { member, gap, startMs, endMs, isOpen }: MemberLeaderless,
  previous: MemberLeaderless | undefined,
): boolean {
  if (gap.campaigns < 2 && gap.refusals === 0) return false;
  // A log that has no leader from its first line of raft to its last is a piece of a longer time without one.
  if (isOpen && !gap.isAtStart && !previous && gap.lostLeader === null && startMs - member.firstMs < LEADERLESS_MS)
    return true;
  if (!gap.isAtStart || (previous?.gap.outcome === "cut" && previous.gap.campaigns >= 2 && !previous.gap.isAtStart))
    return endMs - startMs >= LEADERLESS_MS;
  return gap.outcome === "elected"
    ? !gap.isFreshCluster && endMs - startMs >= NORMAL_START_MS
    : endMs - startMs >= STUCK_AT_START_MS;
}

function gapsOf(member: Member): MemberLeaderless[] {
  const gaps = member.streams.flatMap(({ raft }) => raft.gaps);
  const isRunning = !member.runs.at(-1)?.end;
  return gaps.map((gap, index) => {
    const isOpen =
      isRunning &&
      gap.outcome !== "elected" &&
      member.raft.leader === null &&
      gaps.slice(index + 1).every(({ outcome }) => outcome !== "elected");
    return { member, gap, startMs: gap.startMs, endMs: gap.lastMs, isOpen };
  });
}

/** Whether the voters that were neither this member nor refusing connections were too few to keep a leader. */
function lackedMajorityWithout(cluster: Cluster, member: Member, atMs: number): boolean {
  const { voters } = member.raft;
  const outages = cluster.members.flatMap(({ streams }) => streams.flatMap(({ peers }) => peers.outages));
  const wasGone = (id: string): boolean =>
    outages.some(
      ({ peer, refusedMs, lastMs }) => peer === id && refusedMs !== null && isWithin(atMs, refusedMs, lastMs),
    ) && !cluster.members.some((other) => other.id === id && wasAliveAt(other, atMs));
  const others = voters.filter((id) => id !== member.id);
  return others.some(wasGone) && others.filter((id) => !wasGone(id)).length <= voters.length / 2;
}

/** A member that was writing its log then, and not complaining of having no leader. A dead member's log ends with a leader too. */
function witnessOfLeader(
  cluster: Cluster,
  all: readonly MemberLeaderless[],
  { member, gap: { lostLeader }, startMs, endMs }: MemberLeaderless,
): Member | undefined {
  const atMs = startMs + Math.min((endMs - startMs) / 2, LEADERLESS_MS);
  if (lackedMajorityWithout(cluster, member, atMs)) return undefined;
  const wasLeaderless = (other: Member): boolean =>
    all.some(
      (gap) =>
        gap.member === other &&
        gap.startMs <= atMs + ELECTION_LEAD_MS &&
        (gap.isOpen || gap.endMs >= atMs) &&
        gap.endMs - gap.startMs > ELECTION_LEAD_MS,
    );
  const known = (other: Member, untilMs: number): LeaderTerm | undefined =>
    leaderTermsOf([other]).findLast((term) => term.atMs <= untilMs);
  const hasLeaderDied = member.streams.some(({ peers }) =>
    peers.outages.some(
      ({ peer, refusedMs }) =>
        peer === lostLeader && refusedMs !== null && isWithin(refusedMs, startMs - LEADERLESS_MS, atMs),
    ),
  );
  // A frozen member logs nothing either, and so seems to keep a leader that has since been replaced or has died.
  const isOutOfDate = (other: Member): boolean => {
    const theirs = known(other, endMs - ELECTION_LEAD_MS);
    return (
      (theirs?.term ?? Number.POSITIVE_INFINITY) < (known(member, startMs)?.term ?? 0) ||
      (hasLeaderDied &&
        theirs?.leader === lostLeader &&
        !cluster.members.some((leader) => leader.id === lostLeader && wasAliveAt(leader, atMs)))
    );
  };
  const hadStarted = (other: Member): boolean => other.firstMs <= atMs;
  return cluster.members.find(
    (other) =>
      other !== member && hadStarted(other) && wasAliveAt(other, atMs) && !wasLeaderless(other) && !isOutOfDate(other),
  );
}

export function explainsWaiting(
  { startMs, endMs }: Interval,
  isOpen: boolean,
  isAffected: (member: Member) => boolean,
): (period: MemberPeriod) => boolean {
  return ({ member, period }) => {
    const untilMs = isAffected(member)
      ? isOpen
        ? Number.POSITIVE_INFINITY
        : endMs + TRAILING_MS
      : startMs + ELECTION_LEAD_MS;
    return isWithin(period.startMs, startMs - ELECTION_LEAD_MS, untilMs);
  };
}

/** The addition that cost a lone leader its quorum, if this gap is the first to follow one. */
function voterAwaited(
  { member, gap, startMs }: MemberLeaderless,
  previous: MemberLeaderless | undefined,
): MembershipChange | undefined {
  const fromMs = Math.max(startMs - STEP_DOWN_MS, previous?.endMs ?? 0);
  return gap.isAtStart ? undefined : secondVoterAdded([member], fromMs, startMs);
}

interface LeaderlessTime {
  readonly gap: MemberLeaderless;
  /** A member that had a leader meanwhile, so that this one was merely cut off. */
  readonly witness?: Member;
  /** The second voter whose addition cost the quorum. */
  readonly added?: MembershipChange;
}

/** The times at which a member campaigned in vain. */
export function leaderlessTimes(cluster: Cluster): LeaderlessTime[] {
  const all = cluster.members.flatMap(gapsOf);
  return all.flatMap((gap, index): LeaderlessTime[] => {
    const previous = all[index - 1]?.member === gap.member ? all[index - 1] : undefined;
    const added = voterAwaited(gap, previous);
    if (added) return [{ gap, added }];
    return isTrouble(gap, previous) ? [{ gap, witness: witnessOfLeader(cluster, all, gap) }] : [];
  });
}
