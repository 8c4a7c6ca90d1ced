import type { LineRef } from "../parse/events.ts";
import type { Member } from "../store/members.ts";
import { endOf, type SlowRequest } from "../store/requests.ts";
import { absorbSpell, busyMs, newSpell, type Sign, type Spell } from "../store/spells.ts";
import { formatBytes, formatDuration, formatSpan, plural, SECOND_MS } from "../text/format.ts";
import { type Cluster, groupBy, type Interval } from "./cluster.ts";
import type { Explanation, MemberSpell, Suspect } from "./finding.ts";

/** The spells of all members that coincide: one fault, however many logs it shows in. */
export interface Stall extends Interval {
  readonly cluster: Cluster;
  /** One for each member that was slow. */
  readonly members: readonly MemberSpell[];
  /** All of them as one. */
  readonly whole: Spell;
}

/** Null if the stall is not of this cause. */
export type StallCause = (stall: Stall) => Explanation | null;

function mergedSpell(spells: readonly MemberSpell[]): Spell {
  const [first] = spells;
  if (first && spells.length === 1) return first.spell;
  const whole = newSpell(first?.spell.startMs ?? 0, first?.spell.endMs ?? 0);
  for (const { spell } of spells) absorbSpell(whole, spell);
  return whole;
}

export function stallOf(cluster: Cluster, spells: readonly MemberSpell[]): Stall {
  const members = [...groupBy(spells, ({ member }) => member)].map(([member, own]) => ({
    member,
    spell: mergedSpell(own),
  }));
  const whole = mergedSpell(members);
  return { cluster, members, whole, startMs: whole.startMs, endMs: whole.endMs };
}

export function signsOf(spell: Spell, kind: Sign["kind"]): Sign[] {
  return spell.signs.filter((sign) => sign.kind === kind);
}

export function worstMs(spell: Spell): number {
  return spell.worst[0]?.durationMs ?? 0;
}

/** The line that shows most of a request. */
export function tellingLine(request: SlowRequest): LineRef {
  return request.applyLine ?? request.statsLine ?? request.traceLine ?? request.firstLine;
}

/** For a stall that nothing more particular stands for. Never empty: every spell has a request or a sign. */
export function slownessEvidence(spell: Spell): LineRef[] {
  const requests = spell.worst.slice(0, 2).map((request) => request.traceLine ?? tellingLine(request));
  return requests.length > 0 ? requests : spell.signs.slice(0, 2).map(({ line }) => line);
}

/** "stalled for 7.8s", or "was slow for 0.4s" where no request was held for long. */
export function slownessInWords(stall: Stall): string {
  const isStall =
    worstMs(stall.whole) >= SECOND_MS ||
    (stall.whole.counts.requests === 0 && busyMs(stall.whole) >= SECOND_MS) ||
    stall.whole.counts.fsyncs > 0;
  return `${isStall ? "stalled" : "was slow"} for ${formatSpan(stall.endMs - stall.startMs)}`;
}

export function requestsInWords(spell: Spell): string {
  const { requests } = spell.counts;
  return requests === 0 ? "reads waiting" : `${plural(requests, "request")}, up to ${formatDuration(worstMs(spell))}`;
}

export function suspectsAmong(requests: readonly SlowRequest[]): Suspect[] {
  const named = requests.filter(({ key }) => key !== null);
  return [...groupBy(named, ({ key }) => key ?? "")].map(([key, same]) => {
    const [largest] = same;
    const sizeBytes = largest?.sizeBytes ?? null;
    const size =
      largest?.isWrite || !largest?.keyCount
        ? formatBytes(sizeBytes ?? 0)
        : `${plural(largest.keyCount, "key")}${sizeBytes ? `, ${formatBytes(sizeBytes)}` : ""}`;
    const noun = largest?.isWrite ? "write" : "list";
    return { key, sizeBytes, what: `${same.length === 1 ? `a ${noun}` : `${noun}s`} of ${size}` };
  });
}

/** The data of a large write is synced with the next commit, and the kernel may write it back for a while longer. */
const SUSPECT_LEAD_MS = 2 * SECOND_MS;

/** Large requests that were in flight just before or during one of the periods. */
export function largeRequestsNear(spell: Spell, periods: readonly Interval[]): SlowRequest[] {
  return spell.large.filter((request) =>
    periods.some(({ startMs, endMs }) => request.startMs <= endMs && endOf(request) >= startMs - SUSPECT_LEAD_MS),
  );
}

/** Null if the log does not say. */
export function hasPeers(member: Member): boolean | null {
  const { voters, learners, role } = member.raft;
  if (voters.length > 0) return voters.length > 1 || (member.id !== null && learners.includes(member.id));
  const sawPeers = member.streams.some(({ peers }) => peers.up.size > 0 || peers.outages.length > 0);
  return sawPeers || (role === "follower" && member.raft.leader !== member.id) ? true : null;
}
