import type { LineEvent, LineRef } from "../../parse/events.ts";
import type { FactOf } from "../../parse/facts.ts";
import { keepEnds, pushCapped } from "../capped.ts";

/** A time during which a member knew of no leader. */
export interface LeaderlessPeriod {
  readonly startMs: number;
  /** The latest evidence; once a leader is known, when that was. */
  lastMs: number;
  /** `cut`: the process ended first. */
  outcome: "open" | "elected" | "cut";
  /** It began with the process, as every start's does. */
  isAtStart: boolean;
  isFreshCluster: boolean;
  lostLeader: string | null;
  campaigns: number;
  /** Requests turned away for want of a leader. */
  refusals: number;
  /** Votes that arrived after their term was over. */
  lateVotes: number;
  /** How far its term is above that of its last entry. A leader writes an entry at once, so none led in those terms. */
  termsWithoutLeader: number;
  /** The peers that it asked for their votes, and the members whose votes it has in the latest election. */
  readonly asked: string[];
  votes: string[];
  readonly lines: LineRef[];
}

const GAP_LINES = 4;
const MAX_VOTERS = 16;

export function newGap(
  { atMs, line }: LineEvent,
  lostLeader: string | null,
  start?: { isFresh: boolean },
): LeaderlessPeriod {
  return {
    startMs: atMs,
    lastMs: atMs,
    outcome: "open",
    isAtStart: start !== undefined,
    isFreshCluster: start?.isFresh ?? false,
    lostLeader,
    campaigns: 0,
    refusals: 0,
    lateVotes: 0,
    termsWithoutLeader: 0,
    asked: [],
    votes: [],
    lines: start ? [] : [line],
  };
}

/** A long time without a leader is an outage, and a brief one only an election. */
export function gravityOfGap({ startMs, lastMs, campaigns }: LeaderlessPeriod): number {
  return campaigns < 2 ? 0 : lastMs - startMs;
}

export function noteLeaderless(gap: LeaderlessPeriod, { sign }: FactOf<"leaderless">, line: LineRef): void {
  if (sign === "campaign") Object.assign(gap, { campaigns: gap.campaigns + 1, votes: [] });
  if (sign === "refused") gap.refusals++;
  if (sign === "late-vote") gap.lateVotes++;
  if (gap.lines.at(-1) !== line) keepEnds(gap.lines, line, GAP_LINES);
}

export function noteVoteRequest(gap: LeaderlessPeriod, { to, term, lastTerm }: FactOf<"vote-request">): void {
  // In an excerpt, the line that began this election may be missing.
  gap.campaigns ||= 1;
  gap.termsWithoutLeader = Math.max(gap.termsWithoutLeader, (term ?? 0) - lastTerm);
  if (to !== null && !gap.asked.includes(to)) pushCapped(gap.asked, to, MAX_VOTERS);
}

export function noteVote(gap: LeaderlessPeriod, { from }: FactOf<"vote">): void {
  if (!gap.votes.includes(from)) pushCapped(gap.votes, from, MAX_VOTERS);
}
