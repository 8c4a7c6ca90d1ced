import { partition } from "es-toolkit";
import type { LineRef } from "../../parse/events.ts";
import { SECOND_MS } from "../../text/format.ts";
import type { SlowRequest } from "./request.ts";

/** Slowness this close together is one slow period: Kubernetes renews its leases every 2 s, so a stall shows at least that often. */
export const PERIOD_GAP_MS = 2 * SECOND_MS;

const NO_COUNTS = {
  requests: 0,
  writes: 0,
  failed: 0,
  /** Writes of ordinary size whose own apply was slow. */
  slowApplies: 0,
  /** Small reads that were slow in a step that involves no other member. */
  slowLocalReads: 0,
  largeReads: 0,
  largeReadMs: 0,
  largeWrites: 0,
  /** Writes whose size was logged. */
  sizedWrites: 0,
  failedHealthChecks: 0,
  readLoops: 0,
  /** Rounds of ReadIndex that found the apply loop behind. */
  laggingReadLoops: 0,
  readRetries: 0,
  fsyncs: 0,
  fsyncMs: 0,
  lateHeartbeats: 0,
  /** Metrics: intervals in which syncing was slow, and scrapes that got no answer. */
  measuredSlowSyncs: 0,
  unansweredScrapes: 0,
};

export type PeriodCounts = typeof NO_COUNTS;
const COUNT_NAMES = Object.keys(NO_COUNTS) as (keyof PeriodCounts)[];

/** Evidence of a stall other than a slow request. */
export interface Sign {
  readonly kind: "fsync" | "read-retry" | "late-heartbeat" | "lagging-apply" | "measured-sync" | "unanswered";
  readonly endMs: number;
  readonly durationMs: number;
  readonly line: LineRef;
}

export interface LeaseRead {
  readonly key: string;
  readonly endMs: number;
  readonly durationMs: number;
}

export interface LeaseRenewal {
  readonly key: string;
  /** The read of the lease and the write that follows it. */
  readonly totalMs: number;
}

/** A period in which one member was slow. It records what was seen, and leaves the cause to `diagnose`. */
export interface SlowPeriod {
  startMs: number;
  endMs: number;
  readonly counts: PeriodCounts;
  /** Starts and ends, in turn, of the latest periods with a slow request in flight; and the length of the earlier ones. */
  inFlightMs: number[];
  earlierBusyMs: number;
  /** The slowest few, slowest first. */
  worst: SlowRequest[];
  /** The largest few of those whose size could matter, largest first. */
  large: SlowRequest[];
  /** The slowest request that was slow on this host rather than waiting for raft. */
  slowLocally: SlowRequest | null;
  /** The longest few of each kind. */
  signs: Sign[];
  /** The latest reads of election leases, each waiting for its write. */
  leaseReads: LeaseRead[];
  /** The first few election leases for which a request got no answer. */
  failedLeases: readonly string[];
  worstLease: LeaseRenewal | null;
}

/** Slow periods that were dropped to bound memory. */
export interface DroppedPeriods {
  count: number;
  requests: number;
  maxMs: number;
}

export const WORST_KEPT = 6;
export const LARGE_KEPT = 6;
const SIGNS_KEPT = { fsync: 8, other: 2 };
const FAILED_LEASES_KEPT = 16;
const BUSY_KEPT = 64;
const MAX_PERIODS = 200;
const DROPPED_AT_ONCE = 40;
const NEWEST_PERIODS_KEPT = 40;

export function newSlowPeriod(startMs: number, endMs: number): SlowPeriod {
  return {
    startMs,
    endMs,
    counts: { ...NO_COUNTS },
    inFlightMs: [],
    earlierBusyMs: 0,
    worst: [],
    large: [],
    slowLocally: null,
    signs: [],
    leaseReads: [],
    failedLeases: [],
    worstLease: null,
  };
}

/** A copy that can be added to without changing the original. */
export function copyPeriod(period: SlowPeriod): SlowPeriod {
  const { counts, inFlightMs, worst, large, signs, leaseReads } = period;
  return {
    ...period,
    counts: { ...counts },
    inFlightMs: [...inFlightMs],
    worst: [...worst],
    large: [...large],
    signs: [...signs],
    leaseReads: [...leaseReads],
  };
}

/** Inserts into a list that is sorted by `rank`, highest first, and keeps the top `limit`. */
export function keepTop<Item>(list: Item[], item: Item, limit: number, rank: (item: Item) => number): void {
  const value = rank(item);
  let index = list.length;
  while (index > 0 && rank(list[index - 1] ?? item) < value) index--;
  if (index >= limit) return;
  list.splice(index, 0, item);
  if (list.length > limit) list.pop();
}

export const durationOf = (item: { readonly durationMs: number }): number => item.durationMs;
export const sizeOf = (request: SlowRequest): number => request.sizeBytes ?? 0;

export function addBusy(period: SlowPeriod, startMs: number, endMs: number): void {
  const { inFlightMs } = period;
  let to = inFlightMs.length;
  while (to > 0 && (inFlightMs[to - 2] ?? 0) > endMs) to -= 2;
  let from = to;
  while (from > 0 && (inFlightMs[from - 1] ?? 0) >= startMs) from -= 2;
  if (to - from === 2) {
    inFlightMs[from] = Math.min(startMs, inFlightMs[from] ?? 0);
    inFlightMs[from + 1] = Math.max(endMs, inFlightMs[from + 1] ?? 0);
  } else if (from === to) inFlightMs.splice(from, 0, startMs, endMs);
  else
    inFlightMs.splice(
      from,
      to - from,
      Math.min(startMs, inFlightMs[from] ?? 0),
      Math.max(endMs, inFlightMs[to - 1] ?? 0),
    );
  if (inFlightMs.length > 2 * BUSY_KEPT) period.earlierBusyMs += -(inFlightMs.shift() ?? 0) + (inFlightMs.shift() ?? 0);
}

/** For how long at least one slow request was in flight. */
export function busyMs(period: SlowPeriod): number {
  return period.inFlightMs.reduce(
    (sum, atMs, index) => sum + (index % 2 === 1 ? atMs - (period.inFlightMs[index - 1] ?? 0) : 0),
    period.earlierBusyMs,
  );
}

export function keepSign(period: SlowPeriod, sign: Sign): void {
  const [alike, others] = partition(period.signs, ({ kind }) => kind === sign.kind);
  keepTop(alike, sign, sign.kind === "fsync" ? SIGNS_KEPT.fsync : SIGNS_KEPT.other, durationOf);
  period.signs = others.concat(alike);
}

export function noteFailedLease(period: SlowPeriod, key: string): void {
  const { failedLeases } = period;
  if (failedLeases.length < FAILED_LEASES_KEPT && !failedLeases.includes(key))
    period.failedLeases = [...failedLeases, key];
}

export function absorbPeriod(into: SlowPeriod, from: SlowPeriod): void {
  into.startMs = Math.min(into.startMs, from.startMs);
  into.endMs = Math.max(into.endMs, from.endMs);
  for (const name of COUNT_NAMES) into.counts[name] += from.counts[name];
  for (let index = 0; index < from.inFlightMs.length; index += 2)
    addBusy(into, from.inFlightMs[index] ?? 0, from.inFlightMs[index + 1] ?? 0);
  into.earlierBusyMs += from.earlierBusyMs;
  for (const request of from.worst) keepTop(into.worst, request, WORST_KEPT, durationOf);
  for (const request of from.large) keepTop(into.large, request, LARGE_KEPT, sizeOf);
  for (const sign of from.signs) keepSign(into, sign);
  if ((from.slowLocally?.durationMs ?? 0) > (into.slowLocally?.durationMs ?? 0)) into.slowLocally = from.slowLocally;
  if ((from.worstLease?.totalMs ?? 0) > (into.worstLease?.totalMs ?? 0)) into.worstLease = from.worstLease;
  for (const key of from.failedLeases) noteFailedLease(into, key);
  if (from.leaseReads.length > 0) into.leaseReads = [...from.leaseReads];
}

/** The slow period that a period belongs to, grown to cover it. A long request can bridge slow periods that seemed apart. */
export function periodCovering(periods: SlowPeriod[], startMs: number, endMs: number): SlowPeriod {
  let to = periods.length;
  while (to > 0 && (periods[to - 1]?.startMs ?? 0) > endMs + PERIOD_GAP_MS) to--;
  let from = to;
  while (from > 0 && (periods[from - 1]?.endMs ?? 0) >= startMs - PERIOD_GAP_MS) from--;
  const period = from < to ? periods[from] : undefined;
  if (!period) {
    const created = newSlowPeriod(startMs, endMs);
    periods.splice(from, 0, created);
    return created;
  }
  if (to - from > 1) for (const later of periods.splice(from + 1, to - from - 1)) absorbPeriod(period, later);
  period.startMs = Math.min(period.startMs, startMs);
  period.endMs = Math.max(period.endMs, endMs);
  return period;
}

/** Orders slow periods by how much would be lost with them. */
function weightOf(period: SlowPeriod): number {
  const { fsyncs, failed } = period.counts;
  return busyMs(period) + 2 * (period.worst[0]?.durationMs ?? 0) + (fsyncs > 0 ? 20_000 : 0) + (failed > 0 ? 5000 : 0);
}

/** Past the cap, the mildest of the older slow periods are counted and dropped, oldest first. */
export function capPeriods(periods: SlowPeriod[], dropped: DroppedPeriods): SlowPeriod[] {
  if (periods.length <= MAX_PERIODS) return periods;
  const weighed = periods.slice(0, -NEWEST_PERIODS_KEPT).map((period) => ({ period, weight: weightOf(period) }));
  const mildest = new Set(
    weighed
      .sort((a, b) => a.weight - b.weight)
      .slice(0, periods.length - MAX_PERIODS + DROPPED_AT_ONCE)
      .map(({ period }) => period),
  );
  for (const period of mildest) {
    dropped.count++;
    dropped.requests += period.counts.requests;
    dropped.maxMs = Math.max(dropped.maxMs, period.worst[0]?.durationMs ?? 0);
  }
  return periods.filter((period) => !mildest.has(period));
}
