/** A log that begins mid-run never names its member, whose label is then a file's name: no subject for a sentence. */
import type { Member } from "../store/members.ts";
import { clusterOf, subjectOf } from "./cluster.ts";
import type { Finding } from "./finding.ts";
import { findingsOf } from "./findings.ts";

export function isNameless({ name, streams }: Member): boolean {
  return name === null && streams.every(({ ref }) => ref.origin === null && ref.host === null);
}

/** For the only member that was read. Among several, the files' names are all that tells them apart. */
export function findingsOfNameless(member: Member, nowMs: number): Finding[] {
  const standIn = { ...member, label: "this member" };
  const capitalised = (sentence: string): string => sentence.replace(/^this /, "This ");
  return findingsOf(clusterOf([standIn], nowMs)).map((found) => ({
    ...found,
    summary: capitalised(found.summary),
    effects: found.effects.map(capitalised),
    subject: found.subject?.member ? subjectOf(member) : found.subject,
    spells: found.spells.map(({ spell }) => ({ member, spell })),
  }));
}
