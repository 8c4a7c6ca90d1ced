import type { SlowPeriod } from "../store/requests/slow-periods.ts";
import type { Member } from "../store/selectors/members.ts";
import { leaderTermsOf, slowPeriodsOf } from "../store/selectors/members.ts";
import type { State } from "../store/state.ts";
import { SECOND_MS, shortId } from "../text/format.ts";
import type { Subject } from "./members/parties.ts";

export interface MemberPeriod {
  readonly member: Member;
  readonly period: SlowPeriod;
}

/** The members of one cluster whose logs were read, and what is needed to relate them. */
export interface Cluster {
  /** For evidence from outside etcd's log: the probes' samples and Kubernetes' logs. */
  readonly state: State;
  readonly members: readonly Member[];
  readonly nowMs: number;
  /** Of all members, by start. */
  readonly periods: readonly MemberPeriod[];
}

export function clusterOf(state: State, members: readonly Member[], nowMs: number): Cluster {
  const periods = members.flatMap((member) => slowPeriodsOf(member).map((period) => ({ member, period })));
  return { state, members, nowMs, periods: periods.sort((a, b) => a.period.startMs - b.period.startMs) };
}

export function subjectOf(member: Member): Subject {
  return { id: member.id, label: member.label, member };
}

export function subjectById(cluster: Pick<Cluster, "members">, id: string): Subject {
  const member = cluster.members.find((candidate) => candidate.id === id);
  return member ? subjectOf(member) : { id, label: `member ${shortId(id)}`, member: null };
}

export function isSameSubject(a: Subject | null, b: Subject | null): boolean {
  return a?.id === b?.id && a?.member === b?.member;
}

export function isWithin(atMs: number, fromMs: number, toMs: number): boolean {
  return atMs >= fromMs && atMs <= toMs;
}

export interface Interval {
  readonly startMs: number;
  readonly endMs: number;
}

/** The member's log is an excerpt that begins and ends within this time. */
export function spansLog({ runs, firstMs, lastMs }: Member, { startMs, endMs }: Interval): boolean {
  return !runs.some(({ sawStart }) => sawStart) && startMs - firstMs <= SECOND_MS && lastMs - endMs <= SECOND_MS;
}

/** Items whose intervals overlap, or lie within `gapMs` of each other, oldest first. */
export function groupByTime<Item>(
  items: readonly Item[],
  intervalOf: (item: Item) => Interval,
  gapMs: number,
): (Interval & { readonly items: Item[] })[] {
  const groups: { startMs: number; endMs: number; items: Item[] }[] = [];
  for (const item of items.toSorted((a, b) => intervalOf(a).startMs - intervalOf(b).startMs)) {
    const { startMs, endMs } = intervalOf(item);
    const last = groups.at(-1);
    if (last && startMs <= last.endMs + gapMs) {
      last.items.push(item);
      last.endMs = Math.max(last.endMs, endMs);
    } else groups.push({ startMs, endMs, items: [item] });
  }
  return groups;
}

/** The leader that a member knew of at a time, if its log says. */
export function leaderAt(member: Member, atMs: number): string | null {
  return leaderTermsOf([member]).findLast((leaderTerm) => leaderTerm.atMs <= atMs)?.leader ?? null;
}

/** A quiet member may be alive too, but only a later line from the same process proves it. */
export function wasAliveAt(member: Member, atMs: number): boolean {
  return member.runs.some(
    (run) => (!run.sawStart || run.first.atMs <= atMs) && Math.min(run.lastMs, run.end?.atMs ?? run.lastMs) >= atMs,
  );
}
