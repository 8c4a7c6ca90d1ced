/** "Is it up, and can I lose one?", for the present moment. */

import { isFirstHand, isWithoutLeader } from "./condition.ts";
import type { History, MemberHistory } from "./history.ts";
import { spareVoters } from "./majority.ts";
import { ELECTION_MS } from "./margins.ts";
import { spansIn } from "./spans.ts";

export interface Voter extends MemberHistory {
  /** It has served since its last start, and does not lag. Null where the evidence does not say. */
  readonly isUp: boolean | null;
}

export interface Availability {
  /** Null, and `each` empty, where no log lists them. */
  readonly voters: number | null;
  readonly votersUp: number | null;
  /** How many more voters can be lost before writes stop. It is a promise, so a voter in doubt is not counted. */
  readonly canLose: number | null;
  readonly each: readonly Voter[];
}

/** A member that only waits for the others to come back is up, though nothing can be written until they do. */
export function isUp({ now }: MemberHistory, history: History): boolean | null {
  if (now.condition === "unknown") return null;
  const isWaiting = isWithoutLeader(now) && now.condition !== "starting" && history.now.state !== "held";
  return now.condition === "serving" || isWaiting;
}

/** The members that make up the quorum now. Where no log lists the voters, those are all that have not left. */
export function votersOf({ members, now }: History): MemberHistory[] {
  return members.filter((one) => (now.voters ? now.voters.includes(one.id ?? "") : one.now.condition !== "removed"));
}

/** Where members that all ran could not elect a leader, the first that they do elect may well be lost again at once. */
export function isLeaderNew({ quorum, nowMs, isTicking }: History): boolean {
  if (!isTicking) return false;
  const outage = spansIn(quorum, { startMs: nowMs - ELECTION_MS, endMs: nowMs }).find(({ state }) => state === "lost");
  return !!outage && !outage.isOutnumbered && outage.endMs <= nowMs && outage.endMs - outage.startMs >= ELECTION_MS;
}

export function availabilityOf(history: History): Availability {
  const isWritable = (history.now.state === "held" && !isLeaderNew(history)) || history.now.state === "unknown";
  if (!history.now.voters) return { voters: null, votersUp: null, canLose: isWritable ? null : 0, each: [] };
  const each = votersOf(history).map((one) => ({ ...one, isUp: isUp(one, history) }));
  const count = (value: boolean | null): number => each.filter((one) => one.isUp === value).length;
  // Two members that cannot reach each other are worth only one if the member that links them is lost.
  const linked = count(true) - Number(each.some(({ now }) => now.isBadlyConnected));
  const sure = linked - each.filter((one) => one.isUp && one.now.isStalled).length;
  // A peer stays connected to a member that lags, and for a while to one that is frozen.
  const unread = each.filter((one) => one.isUp && !isFirstHand(one.now)).length;
  const [least, most] = [sure - unread, sure + count(null)].map((up) =>
    isWritable ? spareVoters(up, each.length) : 0,
  );
  return {
    voters: each.length,
    votersUp: count(null) > 0 ? null : count(true),
    canLose: least === most ? (least ?? 0) : null,
    each,
  };
}
