import type { Member } from "../store/members.ts";
import type { Finding } from "./finding.ts";

/** After its data folder is emptied, a node's log goes on under another member ID, and often in another cluster. */
function isReplaced(member: Member, everyone: readonly Member[]): boolean {
  const sharesLog = (other: Member): boolean =>
    other.streams.some(({ ref }) => member.streams.some((own) => own.ref.key === ref.key));
  return everyone.some((other) => other.name === member.name && other.firstMs > member.lastMs && sharesLog(other));
}

function isRemoved({ id }: Member, cluster: readonly Member[]): boolean {
  return cluster.some(({ streams }) => streams.some(({ raft }) => raft.removals.some((removal) => removal.id === id)));
}

/** A member that has left for good will never log the end of its trouble. One that still fails to start has not left. */
export function endWithDepartures(
  findings: readonly Finding[],
  cluster: readonly Member[],
  everyone: readonly Member[],
): void {
  for (const found of findings.filter(({ ongoing }) => ongoing)) {
    // In a mismatch it is the replacement that does the harm.
    const own = found.cause === "cluster-id-mismatch" ? null : found.subject?.member;
    const isGone = own
      ? isReplaced(own, everyone) || (found.cause === "terminated" && isRemoved(own, cluster))
      : cluster.every((member) => isReplaced(member, everyone));
    if (isGone) found.ongoing = false;
  }
}
