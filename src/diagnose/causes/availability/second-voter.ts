/** A cluster of one that adds a voter needs both for a quorum from that moment, usually before the new one has started. */

import { isWithin } from "../../../cluster/spans.ts";
import type { MembershipChange } from "../../../store/raft/raft.ts";
import type { Member } from "../../../store/selectors/members.ts";
import { type Cluster, subjectById } from "../../cluster.ts";

export function secondVoterAdded(
  members: readonly Member[],
  fromMs: number,
  toMs: number,
): MembershipChange | undefined {
  return members
    .flatMap(({ streams }) => streams.flatMap(({ raft }) => raft.secondVoters))
    .findLast(({ atMs }) => isWithin(atMs, fromMs, toMs));
}

export function waitInWords(cluster: Cluster, { id }: MembershipChange, isOver: boolean): string {
  const { label } = subjectById(cluster, id);
  return `${label} was added as a second voter, and quorum ${isOver ? "waited" : "is waiting"} for it to start`;
}
