/** How far the slow and failed requests around a kill, a restart or an election reach. */

import { ELECTION_MS, SAME_MOMENT_MS, TRAILING_MS } from "../cluster/margins.ts";
import { FOREVER, type Interval, isWithin } from "../cluster/spans.ts";
import type { Run } from "../store/process/runs.ts";
import type { Member } from "../store/selectors/members.ts";
import type { MemberPeriod } from "./types.ts";

/** Requests hang from just before a process dies until a new leader is elected. */
export function beginsAt({ period }: MemberPeriod, atMs: number): boolean {
  return isWithin(period.startMs, atMs - SAME_MOMENT_MS, atMs + ELECTION_MS) && period.endMs > atMs;
}

/** Clients that connect to a member that is starting wait until it has found its leader. */
export function isAroundRestart(
  { member, period }: MemberPeriod,
  restarted: Member | null,
  stoppedMs: number,
  next: Run | undefined,
): boolean {
  const readyMs = next?.servingMs ?? next?.leaderMs;
  return (
    member === restarted && readyMs != null && period.startMs >= stoppedMs && period.endMs <= readyMs + ELECTION_MS
  );
}

/** A member that has no leader holds its requests for the whole time. The others are held up only by the election. */
export function explainsWaiting(
  { startMs, endMs, ongoing }: Interval & { readonly ongoing: boolean },
  isAffected: (member: Member) => boolean,
): (period: MemberPeriod) => boolean {
  return ({ member, period }) => {
    const untilMs = isAffected(member) ? (ongoing ? FOREVER : endMs + TRAILING_MS) : startMs + ELECTION_MS;
    return isWithin(period.startMs, startMs - ELECTION_MS, untilMs);
  };
}
