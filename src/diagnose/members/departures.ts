import { historyOfMember } from "../../cluster/history.ts";
import type { Member } from "../../store/selectors/members.ts";
import type { Finding } from "../types.ts";

/** After its data folder is emptied, a node's log goes on under another member ID, and often in another cluster. */
function isReplaced(member: Member, everyone: readonly Member[]): boolean {
  const sharesLog = (other: Member): boolean =>
    other.streams.some(({ ref }) => member.streams.some((own) => own.ref.key === ref.key));
  return everyone.some(
    (other) =>
      other.key !== member.key && other.name === member.name && other.firstMs > member.lastMs && sharesLog(other),
  );
}

/** A member that has left for good will never log the end of its trouble. One that still fails to start has not left. */
export function endWithDepartures(findings: readonly Finding[], everyone: readonly Member[]): void {
  for (const found of findings.filter(({ ongoing }) => ongoing)) {
    const { cluster, subject, kind, outlastsSubject } = found;
    const own = outlastsSubject ? null : subject?.member;
    const wasReplaced = (own ? [own] : cluster.members).every((member) => isReplaced(member, everyone));
    const wasRemoved = historyOfMember(cluster.history, subject?.id ?? null)?.now.condition === "removed";
    if (wasReplaced || (kind.isAbsence && wasRemoved)) found.ongoing = false;
  }
}
