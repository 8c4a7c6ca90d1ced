/** What the cluster's history must show before a step that can lose data is given. */

import { historyOfMember } from "../cluster/history.ts";
import { voteResult } from "../cluster/majority.ts";
import type { Cluster } from "../diagnose/cluster.ts";
import { everyOther, isEveryMemberKnown } from "../diagnose/members/addresses.ts";
import type { Subject } from "../diagnose/types.ts";
import { isFailure, wasServing } from "../store/process/runs.ts";
import { leaderTermsOf } from "../store/selectors/members.ts";

function isAway({ history }: Cluster, { id }: Subject): boolean {
  const condition = historyOfMember(history, id)?.now.condition ?? "unknown";
  return condition !== "serving" && condition !== "unknown";
}

/** The other members that are not shown to be away, those whose logs were read first. */
export function othersPresent(cluster: Cluster, subject: Subject): Subject[] {
  return everyOther(cluster, subject)
    .filter((other) => other.id !== null && !isAway(cluster, other))
    .toSorted((a, b) => Number(!a.member) - Number(!b.member));
}

/** The logs show that the others have no quorum without this member. */
export function isNeededForQuorum(cluster: Cluster, subject: Subject, isRemovedAlready: boolean): boolean {
  const { voters } = cluster.history.now;
  const others = everyOther(cluster, subject).filter(({ id }) => id !== null && (voters?.includes(id) ?? true));
  const votes = others.map((other) => (isAway(cluster, other) ? false : null));
  // Logs that list no voters, as that of an emptied data folder, may know of only some of the members.
  const isCounted = (others.length > 0 && isEveryMemberKnown(cluster)) || votes.includes(false);
  return isCounted && voteResult(isRemovedAlready ? votes : [...votes, false]) === "lost";
}

/**
 * Another member has shown that it runs since this one first failed, and has a leader, which proves that the others hold
 * every committed write. The log of a member that lost power at the same time ends with a leader too.
 */
export function othersHaveQuorum({ history, nowMs }: Cluster, subject: Subject): boolean {
  const own = subject.member?.runs ?? [];
  const failed = own.slice(Math.max(0, own.findLastIndex(wasServing))).find(({ end }) => isFailure(end));
  return (
    history.now.state === "held" &&
    history.members.some(
      ({ id, now: { condition, leader, aliveMs } }) =>
        id !== subject.id &&
        condition === "serving" &&
        leader !== null &&
        leader !== subject.id &&
        aliveMs >= (failed?.end?.atMs ?? nowMs),
    )
  );
}

/** A start replays the cluster's history, so the first member of any cluster is its only voter for a moment. */
export function isLoneVoter({ history, members }: Cluster, { id, member }: Subject): boolean {
  return (
    history.now.voters?.length === 1 &&
    members.length === 1 &&
    leaderTermsOf(members).length > 0 &&
    !!member?.streams.every(({ peers }) =>
      [...peers.urls.keys()].every((peer) => peer === id || peers.removed.includes(peer)),
    )
  );
}
