/** A log that begins mid-run never names its member, so sentences call it "this member" and not by its file's name. */

import type { History } from "../../cluster/history.ts";
import type { Member } from "../../store/selectors/members.ts";
import { subjectOf } from "../cluster.ts";
import type { Finding } from "../types.ts";

/** Only for the one member that was read. Among several, the files' names are all that tells them apart. */
export function isUnnamed({ name, streams, data }: Member): boolean {
  if (data && streams.length === 0) return false;
  return name === null && streams.every(({ ref }) => ref.origin === null && ref.host === null);
}

export function standInFor(member: Member): Member {
  return { ...member, label: "this member" };
}

/** Puts the member back in place of its stand-in, once the sentences have been made. */
export function withoutStandIn(
  member: Member,
  history: History,
  findings: readonly Finding[],
): { readonly members: readonly Member[]; readonly history: History; readonly findings: readonly Finding[] } {
  const capitalised = (sentence: string): string => sentence.replace(/^this /, "This ");
  return {
    members: [member],
    history: {
      ...history,
      members: history.members.map((one) => (one.member ? { ...one, member, label: member.label } : one)),
    },
    findings: findings.map((found) => ({
      ...found,
      summary: capitalised(found.summary),
      effects: found.effects.map(capitalised),
      subject: found.subject?.member ? subjectOf(member) : found.subject,
      periods: found.periods.map(({ period }) => ({ member, period })),
    })),
  };
}
