import type { LineRef } from "../parse/events.ts";
import type { Run } from "../store/process/runs.ts";
import type { LeaderlessPeriod } from "../store/raft/leaderless.ts";
import { FOREVER, type Interval } from "./spans.ts";

/** How a member is. */
export type Condition =
  /** It has served since its last start, has a leader, and is not known to lag. */
  | "serving"
  /** Its process runs, and has neither served nor found a leader. */
  | "starting"
  /** It has a leader, but has yet to serve or is behind. */
  | "catching-up"
  /** It has no leader, for no longer than an election takes. */
  | "electing"
  /** It has no leader, while the others have one. */
  | "cut-off"
  /** It has no leader, and neither has the cluster. */
  | "leaderless"
  /** Its peers get no answer from it, and it shows no sign of life. */
  | "unreachable"
  /** It has not logged what any running member would have. */
  | "silent"
  | "frozen"
  /** Its process ended, and it or its peers saw it close down. */
  | "stopped"
  /** Its process ended with no stop logged. */
  | "gone"
  | "removed"
  | "unknown";

/** etcd or the kernel `stated` it in a log, a probe `measured` it, or it is `inferred` from what others did or did not log. */
export type Basis = "stated" | "measured" | "inferred";

/** Why a condition is unknown. `unproven`: it is connected again, but nothing shows that it has caught up. */
export type Ignorance = "not-read" | "unproven" | "source-lost" | "forgotten" | "conflict";

export interface MemberSpan extends Interval {
  readonly condition: Condition;
  readonly basis: Basis;
  /** Null unless the condition is unknown. */
  readonly ignorance: Ignorance | null;
  readonly evidence: readonly LineRef[];
  /** When its evidence was first and last given. */
  readonly sinceMs: number;
  readonly seenMs: number;
  /** The latest time at which this process is proven to have run. It may lie after the span. */
  readonly aliveMs: number;
  /** Null where its own log does not cover this time. */
  readonly run: Run | null;
  readonly gap: LeaderlessPeriod | null;
  /** Whom it takes for the leader, which proves nothing: a frozen member goes on believing. */
  readonly leader: string | null;
  readonly term: number | null;
  readonly isLeader: boolean;
  /** Its metrics show that its clients' writes hang or fail, while no member acknowledges any. */
  readonly isStalled: boolean;
  /** It serves, but some peer cannot reach it, or keeps losing it. */
  readonly isBadlyConnected: boolean;
  /** It has not answered its peers since they started, or since it was added. */
  readonly wasNeverUp: boolean;
}

export const NEVER = Number.NEGATIVE_INFINITY;

/** What a member that is not running has of raft. */
export const NO_ROLE = { gap: null, leader: null, isLeader: false, isStalled: false, isBadlyConnected: false } as const;

export function unknownAs(ignorance: Ignorance): Omit<MemberSpan, keyof Interval> {
  return {
    ...NO_ROLE,
    condition: "unknown",
    basis: "inferred",
    ignorance,
    evidence: [],
    sinceMs: NEVER,
    seenMs: NEVER,
    aliveMs: NEVER,
    run: null,
    term: null,
    wasNeverUp: false,
  };
}

export const NOT_READ: MemberSpan = { ...unknownAs("not-read"), startMs: NEVER, endMs: FOREVER };

export function knownAs(
  condition: Exclude<Condition, "unknown">,
  basis: Basis,
  evidence: readonly LineRef[],
  sinceMs: number,
  seenMs = sinceMs,
): Partial<MemberSpan> {
  return { condition, basis, ignorance: null, evidence, sinceMs, seenMs };
}

const NOT_RUNNING: ReadonlySet<Condition> = new Set(["stopped", "gone", "removed"]);
const WITHOUT_LEADER: ReadonlySet<Condition> = new Set(["starting", "electing", "cut-off", "leaderless"]);

export function hasNoProcess({ condition }: MemberSpan): boolean {
  return NOT_RUNNING.has(condition);
}

/** Its process runs, and says itself that it has no leader. */
export function isWithoutLeader({ condition }: MemberSpan): boolean {
  return WITHOUT_LEADER.has(condition);
}

/** Its own log or its own metrics tell of this time, and not only its peers. */
export function isFirstHand({ run, basis }: MemberSpan): boolean {
  return run !== null || basis === "measured";
}
