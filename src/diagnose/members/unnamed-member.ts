/** A log that begins mid-run never names its member, so sentences call it "this member" and not by its file's name. */

import type { Member } from "../../store/selectors/members.ts";
import type { State } from "../../store/state.ts";
import { clusterOf, subjectOf } from "../cluster.ts";
import { findingsOf } from "../correlate.ts";
import type { Finding } from "../types.ts";

export function isUnnamed({ name, streams, data }: Member): boolean {
  if (data && streams.length === 0) return false;
  return name === null && streams.every(({ ref }) => ref.origin === null && ref.host === null);
}

/** For the only member that was read. Among several, the files' names are all that tells them apart. */
export function findingsOfUnnamed(state: State, member: Member, nowMs: number): Finding[] {
  const standIn = { ...member, label: "this member" };
  const capitalised = (sentence: string): string => sentence.replace(/^this /, "This ");
  return findingsOf(clusterOf(state, [standIn], nowMs)).map((found) => ({
    ...found,
    summary: capitalised(found.summary),
    effects: found.effects.map(capitalised),
    subject: found.subject?.member ? subjectOf(member) : found.subject,
    periods: found.periods.map(({ period }) => ({ member, period })),
  }));
}
