/** What the evidence must show before a step that can lose data is given. */

import type { Cluster } from "../diagnose/cluster.ts";
import { everyOther } from "../diagnose/members/addresses.ts";
import { isRemoved } from "../diagnose/removed-members.ts";
import type { Subject } from "../diagnose/types.ts";
import { isFailure, wasServing } from "../store/process/runs.ts";
import { leaderTermsOf } from "../store/selectors/members.ts";

/** The latest that its own log, or a running peer's, shows of it is that it has stopped or has no leader. */
function isOutOfQuorum({ members }: Cluster, { id, member }: Subject): boolean {
  if (member && (member.runs.at(-1)?.end || member.streams.at(-1)?.raft.gaps.at(-1)?.outcome === "open")) return true;
  return members.some(({ streams }) =>
    streams.at(-1)?.peers.outages.some((seen) => seen.peer === id && seen.outcome === "open" && seen.refusals > 0),
  );
}

/** The other members that are not shown to be away, those whose logs were read first. */
export function othersPresent(cluster: Cluster, subject: Subject): Subject[] {
  return everyOther(cluster, subject)
    .filter((other) => other.id !== null && !isOutOfQuorum(cluster, other))
    .toSorted((a, b) => Number(!a.member) - Number(!b.member));
}

/** The logs show that the others have no quorum without this member. */
export function isNeededForQuorum(cluster: Cluster, subject: Subject, isRemovedAlready: boolean): boolean {
  const all = everyOther(cluster, subject).filter(({ id }) => id !== null);
  const others = othersPresent(cluster, subject);
  const size = all.length + (isRemovedAlready ? 0 : 1);
  // Logs that list no voters, as that of an emptied data folder, may know of only some of the members.
  const isCounted = all.length > 0 && cluster.members.some(({ raft }) => raft.voters.length > 0);
  return (isCounted || others.length < all.length) && 2 * others.length <= size;
}

/**
 * Another member has logged since this one first failed, and has a leader, which proves that the others hold every
 * committed write. The log of a member that lost power at the same time ends with a leader too.
 */
export function othersHaveQuorum(cluster: Cluster, subject: Subject): boolean {
  const own = subject.member?.runs ?? [];
  const failed = own.slice(Math.max(0, own.findLastIndex(wasServing))).find(({ end }) => isFailure(end));
  return cluster.members.some(
    ({ id, raft, runs, lastMs }) =>
      id !== subject.id &&
      raft.leader !== null &&
      raft.leader !== subject.id &&
      !runs.at(-1)?.end &&
      lastMs >= (failed?.end?.atMs ?? cluster.nowMs),
  );
}

/** A start replays the cluster's history, so the first member of any cluster is its only voter for a moment. */
export function isLoneVoter(cluster: Cluster, { id, member }: Subject): boolean {
  return (
    member?.raft.voters.length === 1 &&
    cluster.members.length === 1 &&
    leaderTermsOf([member]).length > 0 &&
    member.streams.every(({ peers }) =>
      [...peers.urls.keys()].every((peer) => peer === id || isRemoved(peer, [member])),
    )
  );
}
