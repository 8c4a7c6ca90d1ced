import { HOUR_MS, MINUTE_MS, SECOND_MS } from "../../text/format.ts";
import type { Member } from "../selectors/members.ts";
import { seriesOf } from "../selectors/metrics.ts";

export interface Growth {
  /** Zero if it does not grow steadily. */
  readonly bytesPerSecond: number;
  /** The time over which that was measured. */
  readonly overMs: number;
  /** What it has just grown by, if that is far more than the rate accounts for. */
  readonly spurt: { readonly bytes: number; readonly overMs: number } | null;
  /** Until the database reaches its quota at that rate. Null if it does not grow, or the quota is not known. */
  readonly leftMs: number | null;
}

interface Size {
  readonly atMs: number;
  readonly value: number;
}

/** A writer that has just begun shows over the shorter time, and a slow and uneven one only over the longer. */
const PERIODS_MS = [30 * SECOND_MS, 5 * MINUTE_MS];
const LEAST_MS = 10 * SECOND_MS;
/** A database grows by whole pages, so below this rate half of the shorter time may pass without one. */
const SLOW_BYTES_PER_SECOND = 3000;
/** One half of the time may show this many times the growth of the other, and both still count. */
const UNEVENNESS = 4;
const LEAST_SPURT_BYTES = 1_000_000;

function sizesOf(member: Member, startMs: number, endMs: number): Size[] {
  const stored = (member.data?.sizes ?? []).filter(({ atMs }) => atMs >= startMs && atMs <= endMs);
  const measured = seriesOf(member, "databaseBytes", { startMs, endMs });
  return measured.length > 0 ? measured : stored.map(({ atMs, sizeBytes }) => ({ atMs, value: sizeBytes }));
}

/** Both halves of the time must show it: one step, such as a single large write, is no rate. */
function steadyRate(sizes: readonly Size[]): Omit<Growth, "leftMs"> | null {
  const [first, middle, last] = [sizes[0], sizes[Math.floor(sizes.length / 2)], sizes.at(-1)];
  if (!first || !middle || !last || sizes.length < 3 || last.atMs - first.atMs < LEAST_MS) return null;
  const rate = (a: Size, b: Size): number => (1000 * (b.value - a.value)) / (b.atMs - a.atMs || 1);
  const [earlier, later] = [rate(first, middle), rate(middle, last)];
  const least = Math.max(0, Math.min(earlier, later));
  const isEven = least > 0 && Math.max(earlier, later) <= UNEVENNESS * least;
  const spurt = { bytes: last.value - middle.value, overMs: last.atMs - middle.atMs };
  return {
    bytesPerSecond: isEven ? rate(first, last) : least,
    overMs: last.atMs - first.atMs,
    spurt: !isEven && later > earlier && spurt.bytes >= LEAST_SPURT_BYTES ? spurt : null,
  };
}

/** How fast the member's database grows now. Null until its size has been measured for a while. */
export function growthOf(member: Member, nowMs: number): Growth | null {
  const [recent, longer] = PERIODS_MS.map((ms) => steadyRate(sizesOf(member, nowMs - ms, nowMs)));
  // A writer that has been stopped no longer counts, though the longer time still holds its growth.
  const isSlowDrip = recent?.bytesPerSecond === 0 && longer && longer.bytesPerSecond < SLOW_BYTES_PER_SECOND;
  const rate = isSlowDrip ? longer : (recent ?? longer);
  if (!rate) return null;
  const { database, quotaBytes } = member;
  const roomBytes = database && quotaBytes ? Math.max(0, quotaBytes - database.sizeBytes) : null;
  return {
    ...rate,
    spurt: recent?.spurt ?? null,
    leftMs: roomBytes !== null && rate.bytesPerSecond > 0 ? (1000 * roomBytes) / rate.bytesPerSecond : null,
  };
}

/** Kubernetes keeps up to this much history, so no compaction saves a database that fills sooner. */
const HISTORY_MS = 10 * MINUTE_MS;

/** `share` is how much of its quota the database takes, and `leftMs` the time until it is full at the present rate. */
export function isNearQuota(share: number, leftMs: number): boolean {
  return share >= 0.8 || (share >= 0.5 && leftMs < HOUR_MS) || (share >= 0.1 && leftMs < HISTORY_MS);
}
