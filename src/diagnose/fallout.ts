/** How far the slow and failed requests around a kill, a restart or an election reach. */
import type { Member } from "../store/members.ts";
import type { Run } from "../store/runs.ts";
import { SECOND_MS } from "../text/format.ts";
import { isWithin } from "./cluster.ts";
import type { MemberSpell } from "./finding.ts";

/** Requests hang from the moment that the leader is gone, and the followers wait up to two election timeouts more. */
export const ELECTION_LEAD_MS = 3 * SECOND_MS;
/** A request times out after 7 s, and the one that queued behind it after 7 s more. */
export const TRAILING_MS = 14 * SECOND_MS;
/** A request that was in flight, a little slow already, when the process went. */
const IN_FLIGHT_MS = SECOND_MS;

export function beginsAt({ spell }: MemberSpell, atMs: number): boolean {
  return isWithin(spell.startMs, atMs - IN_FLIGHT_MS, atMs + ELECTION_LEAD_MS) && spell.endMs > atMs;
}

/** Clients that connect to a member that is starting wait until it has found its leader. */
export function isAroundRestart(
  { member, spell }: MemberSpell,
  restarted: Member | null,
  stoppedMs: number,
  next: Run | undefined,
): boolean {
  const readyMs = next?.servingMs ?? next?.leaderMs;
  return (
    member === restarted && readyMs != null && spell.startMs >= stoppedMs && spell.endMs <= readyMs + ELECTION_LEAD_MS
  );
}
