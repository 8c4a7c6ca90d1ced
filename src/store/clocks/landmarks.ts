/**
 * Each member stamps its log with its own clock. Some steps are logged by several members at the same moment, and those
 * show how far the clocks differ.
 */

import { groupBy } from "es-toolkit";
import { NO_TIME, SECOND_MS } from "../../text/format.ts";

/** One member's logging of a step that others log too. */
export interface Landmark {
  /** On the member's own clock. */
  readonly ownTime: number;
  /** Set if this member won the election that the landmark is: the peers whose votes it had by then. */
  readonly votes: readonly string[] | null;
}

export interface Clock {
  /** How far the member's clock is ahead of the cluster's. */
  offsetMs: number;
  /** By a name that is the same in every member's log, oldest first. */
  readonly landmarks: Map<string, Landmark>;
}

interface Clocked {
  readonly id: string | null;
  readonly clusterId: string | null;
  readonly clock: Clock;
  readonly peers: { readonly urls: ReadonlyMap<string, string> };
}

/** Members log one step up to a second apart, and raft's own lines have no fractions under 3.4's default logger. */
const LEAST_OFFSET_MS = 2 * SECOND_MS;
const AGREEMENT_MS = 1.5 * SECOND_MS;
/** Kubernetes compacts every five minutes, so logs that end some hours apart still share a landmark. */
const MAX_LANDMARKS = 64;

export function newClock(): Clock {
  return { offsetMs: 0, landmarks: new Map() };
}

/** Only the first time counts: a member that restarts learns of the same leader, and dials the same peers, again. */
export function addLandmark(clock: Clock, name: string, atMs: number, votes: Landmark["votes"] = null): boolean {
  const { landmarks, offsetMs } = clock;
  if (atMs === NO_TIME || landmarks.has(name)) return false;
  landmarks.set(name, { ownTime: atMs + offsetMs, votes });
  const [oldest = name] = landmarks.keys();
  if (landmarks.size > MAX_LANDMARKS) landmarks.delete(oldest);
  return true;
}

/** A leader wins as soon as the votes that it counts are cast, so those voters learn of it at once. */
function hasVotedFor(won: Landmark, voter: string | null): boolean {
  return won.votes?.some((id) => id === voter) ?? false;
}

/** A leader cannot be known before it has won, so the clocks differ by at least this much. */
function isKnownEarly(won: Landmark, learned: Landmark): boolean {
  return won.votes !== null && learned.ownTime < won.ownTime;
}

/**
 * How far the first member's clock is ahead of the second's, or null if their logs do not say. A member that was away
 * logs a step late, so one difference counts only if it is proof, or the one before it agrees.
 */
function offsetBetween(one: readonly Clocked[], other: readonly Clocked[]): number | null {
  const find = (streams: readonly Clocked[], name: string): Landmark | undefined =>
    streams.find(({ clock }) => clock.landmarks.has(name))?.clock.landmarks.get(name);
  let bestMs: number | null = null;
  let previousMs = Number.POSITIVE_INFINITY;
  for (const name of new Set(one.flatMap(({ clock }) => [...clock.landmarks.keys()]))) {
    const [own, theirs] = [find(one, name), find(other, name)];
    if (!own || !theirs) continue;
    const offsetMs = own.ownTime - theirs.ownTime;
    const isExact = hasVotedFor(own, other[0]?.id ?? null) || hasVotedFor(theirs, one[0]?.id ?? null);
    const isLeast = isKnownEarly(own, theirs) || isKnownEarly(theirs, own);
    const isTooLittle: boolean = isLeast && (bestMs ?? 0) * Math.sign(offsetMs) < Math.abs(offsetMs);
    if (
      isExact ||
      isTooLittle ||
      Math.abs(offsetMs) < LEAST_OFFSET_MS ||
      Math.abs(offsetMs - previousMs) < AGREEMENT_MS
    )
      bestMs = offsetMs;
    previousMs = offsetMs;
  }
  return bestMs;
}

function areOfOneCluster(one: Clocked, other: Clocked): boolean {
  if (one.id === null || other.id === null) return false;
  if (one.clusterId !== null && other.clusterId !== null) return one.clusterId === other.clusterId;
  const names = (stream: Clocked): string[] => [...stream.clock.landmarks.keys()];
  return (
    one.id === other.id ||
    one.peers.urls.has(other.id) ||
    other.peers.urls.has(one.id) ||
    names(one).some((name) => name.startsWith(TERM) && other.clock.landmarks.has(name))
  );
}

const TERM = "term";

export function termLandmark(term: number, leader: string): string {
  return `${TERM} ${term} ${leader}`;
}

export function linkLandmark(one: string, other: string): string {
  return `link ${[one, other].sort().join(" ")}`;
}

/** The offset that each stream of this one's cluster should have. The cluster's clock is that of its middle member. */
export function offsetsAround<Stream extends Clocked>(streams: readonly Stream[], own: Stream): Map<Stream, number> {
  const members = Object.values(
    groupBy(
      streams.filter((other) => areOfOneCluster(own, other)),
      ({ id }) => String(id),
    ),
  );
  const ahead = new Map(members.filter((member) => member.includes(own)).map((member) => [member, 0]));
  // A Map's iterator also visits the entries that are added meanwhile.
  for (const [known, knownMs] of ahead)
    for (const member of members) {
      const offsetMs = ahead.has(member) ? null : offsetBetween(member, known);
      if (offsetMs !== null) ahead.set(member, knownMs + offsetMs);
    }
  const middleMs = [...ahead.values()].sort((a, b) => a - b)[(ahead.size - 1) >> 1] ?? 0;
  return new Map(
    [...ahead].flatMap(([member, aheadMs]) => {
      const offsetMs = Math.abs(aheadMs - middleMs) < LEAST_OFFSET_MS ? 0 : Math.round(aheadMs - middleMs);
      // An estimate that is only a little better is not worth moving everything for.
      return member.flatMap((stream) =>
        Math.abs(offsetMs - stream.clock.offsetMs) < AGREEMENT_MS ? [] : [[stream, offsetMs] as const],
      );
    }),
  );
}

/** Whether another stream logged this landmark at another time, or has been corrected. If not, there is nothing to work out. */
export function isOutOfStep(streams: readonly Clocked[], own: Clocked, name: string): boolean {
  const ownTime = own.clock.landmarks.get(name)?.ownTime ?? NO_TIME;
  return streams.some(({ clock: { landmarks, offsetMs } }) => {
    const theirs = landmarks.get(name);
    return offsetMs !== 0 || (theirs !== undefined && Math.abs(theirs.ownTime - ownTime) >= LEAST_OFFSET_MS);
  });
}
