import { maxBy, sumBy } from "es-toolkit";
import type { WriteShare } from "../../probes/data/reading.ts";
import type { Member } from "../selectors/members.ts";
import type { Period } from "../selectors/windows.ts";
import type { State } from "../state.ts";
import type { WriteHistory, WriteSlot } from "./write-history.ts";

/** The writes of a cluster in some period, from the best source that there is. */
export interface Writes {
  /** `whole-wal` is a WAL that was read at once, and has no times. An audit log has no sizes. */
  readonly source: "wal" | "whole-wal" | "audit";
  /** Whose WAL it is. Every member has every write, so one is enough, and they are never added up. */
  readonly member: Member | null;
  /** One key and writer may have several. */
  readonly shares: readonly WriteShare[];
  readonly slots: readonly WriteSlot[];
  /** The parts of the period in which a write would have been seen. Empty for a whole WAL. */
  readonly watched: readonly Period[];
}

/** Only data folders or backups were read, so nothing is known of how etcd runs. */
export function isDataOnly(members: readonly Member[]): boolean {
  return members.length > 0 && members.every(({ streams, metrics }) => streams.length === 0 && !metrics);
}

const ALL_TIME: Period = { fromMs: Number.NEGATIVE_INFINITY, toMs: Number.POSITIVE_INFINITY };

export function watchedMs({ watched }: Pick<Writes, "watched">): number {
  return sumBy(watched, ({ fromMs, toMs }) => toMs - fromMs);
}

/** A slot that lies partly within the period counts in proportion. */
function within(history: WriteHistory, period: Period): Pick<Writes, "shares" | "slots" | "watched"> {
  const slots = history.slots.flatMap((slot): WriteSlot[] => {
    const [startMs, endMs] = [Math.max(slot.startMs, period.fromMs), Math.min(slot.endMs, period.toMs)];
    if (startMs === slot.startMs && endMs === slot.endMs) return [slot];
    if (endMs <= startMs) return [];
    const part = (endMs - startMs) / (slot.endMs - slot.startMs);
    const shares = slot.shares.map((share) => ({ ...share, writes: share.writes * part, bytes: share.bytes * part }));
    return [{ startMs, endMs, shares }];
  });
  const watched = history.watched
    .map(({ startMs, endMs }) => ({ fromMs: Math.max(startMs, period.fromMs), toMs: Math.min(endMs, period.toMs) }))
    .filter(({ fromMs, toMs }) => toMs > fromMs);
  return { slots, watched, shares: slots.flatMap(({ shares }) => shares) };
}

/** An audit log names a resource as its API does, which is the last part of where it is stored. */
function objectOf({ prefix, key }: WriteShare): string {
  return `${/[^/]+\/$/.exec(prefix)?.[0]}${key?.slice(prefix.length)}`;
}

/** The WAL cannot name the writer of an encrypted value or of `/scale`. An audit log can, where one client wrote that key. */
function namedByAudit(writes: Writes, audited: readonly WriteShare[]): Writes {
  if (audited.length === 0) return writes;
  const clients = new Map<string, Map<string | null, number>>();
  for (const share of audited.filter(({ key }) => key !== null)) {
    const counts = clients.get(objectOf(share)) ?? new Map<string | null, number>();
    clients.set(objectOf(share), counts.set(share.writer, (counts.get(share.writer) ?? 0) + share.writes));
  }
  const named = (share: WriteShare): WriteShare => {
    const counts = share.writer === null && share.key !== null ? [...(clients.get(objectOf(share)) ?? [])] : [];
    const main = counts.find(([, count]) => count >= 0.9 * sumBy(counts, ([, all]) => all));
    return main ? { ...share, writer: main[0] } : share;
  };
  const slots = writes.slots.map((slot) => ({ ...slot, shares: slot.shares.map(named) }));
  return { ...writes, slots, shares: writes.shares.map(named) };
}

/** Null if nothing tells of writes in that period. A null period is all of time. */
export function writesIn(state: State, members: readonly Member[], period: Period | null): Writes | null {
  const audit = within(state.kubernetes.writes, period ?? ALL_TIME);
  const followed = members.flatMap((member) => {
    const part = member.data && within(member.data.writes, period ?? ALL_TIME);
    return part && part.watched.length > 0 ? { source: "wal" as const, member, ...part } : [];
  });
  // The watch moves to another member when one stops, and what is written now matters most.
  const endOf = ({ watched }: Writes): number => watched.at(-1)?.toMs ?? 0;
  const latestMs = Math.max(...followed.map(endOf));
  const live = maxBy(
    followed.filter((writes) => endOf(writes) > latestMs - 15_000),
    watchedMs,
  );
  const ahead = maxBy(
    members.filter(({ data }) => data?.wholeWal),
    ({ data }) => data?.wal?.lastIndex ?? 0,
  );
  const shares = ahead?.data?.wholeWal?.shares;
  const whole = ahead && shares && { source: "whole-wal" as const, member: ahead, shares, slots: [], watched: [] };
  // Nothing is added to the WAL of a stopped member, and what it holds says more.
  const fromWal = whole && !ahead.data?.isRunning && !live?.shares.length ? whole : (live ?? whole);
  if (fromWal) return namedByAudit(fromWal, audit.shares);
  return audit.watched.length > 0 ? { source: "audit", member: null, ...audit } : null;
}

/** A rate for each of `count` columns across the period. Null where nothing was watched. */
export function ratesOverTime(
  { slots, watched }: Writes,
  { fromMs, toMs }: Period,
  count: number,
  amountOf: (share: WriteShare) => number,
): (number | null)[] {
  const widthMs = (toMs - fromMs) / count;
  const amounts = new Float64Array(count);
  const seenMs = new Float64Array(count);
  const spread = (totals: Float64Array, startMs: number, endMs: number, perMs: number): void => {
    const first = Math.max(0, Math.floor((startMs - fromMs) / widthMs));
    for (let column = first; column < count && fromMs + column * widthMs < endMs; column++) {
      const overlapMs = Math.min(endMs, fromMs + (column + 1) * widthMs) - Math.max(startMs, fromMs + column * widthMs);
      totals[column] = (totals[column] ?? 0) + overlapMs * perMs;
    }
  };
  for (const span of watched) spread(seenMs, span.fromMs, span.toMs, 1);
  for (const { startMs, endMs, shares } of slots)
    spread(amounts, startMs, endMs, sumBy(shares, amountOf) / (endMs - startMs || 1));
  return Array.from(seenMs, (ms, column) => (ms > 0 ? (1000 * (amounts[column] ?? 0)) / ms : null));
}
