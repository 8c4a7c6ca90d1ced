import type { Diagnosis } from "../diagnose/diagnose.ts";
import type { Member } from "../store/selectors/members.ts";
import { shortId } from "../text/format.ts";

export type Members = Pick<Diagnosis, "members">;

const LONG_NAME = 16;

/** Generated node names differ only at their end, so a long beginning that all share is left out. */
export function nameOf({ members }: Members, { label, id, clusterId }: Member): string {
  const [, name, tag] = /^(.*)#(\w+)$/.exec(label) ?? [];
  // Members of one name are told apart by the start of an ID, or else by a number.
  if (tag) return `${name} (${id?.startsWith(tag) ? "ID" : clusterId?.startsWith(tag) ? "cluster" : "log"} ${tag})`;
  if (members.length < 2 || label.length <= LONG_NAME) return label;
  const wordStarts = Array.from(label.matchAll(/[-._]/g), ({ index }) => index + 1);
  const shared = wordStarts.filter((start) => members.every((other) => other.label.startsWith(label.slice(0, start))));
  // The last shared word stays, as in "master-2".
  const from = shared.at(-2);
  return from === undefined ? label : `…${label.slice(from)}`;
}

export function nameOfId(diagnosis: Members, id: string): string {
  const member = diagnosis.members.find((candidate) => candidate.id === id);
  return member ? nameOf(diagnosis, member) : shortId(id);
}

/** A sentence of the diagnosis, with the short names. */
export function withShortNames(diagnosis: Members, text: string): string {
  return diagnosis.members.reduce(
    (short, member) => short.replaceAll(member.label, () => nameOf(diagnosis, member)),
    text,
  );
}
