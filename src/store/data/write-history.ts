import type { WriteShare } from "../../probes/data/reading.ts";
import { foldWrites } from "../../probes/data/shares.ts";
import { SECOND_MS } from "../../text/format.ts";

interface Span {
  startMs: number;
  endMs: number;
}

/** The writes of one stretch of time. */
export interface WriteSlot extends Span {
  shares: WriteShare[];
}

/** Writes over time. The recent past is kept in detail, and older slots are merged, so no write is ever dropped. */
export interface WriteHistory {
  /** Oldest first. A time with no writes has none. */
  readonly slots: WriteSlot[];
  /** The times in which a write would have been seen, oldest first. */
  readonly watched: Span[];
}

const MAX_SLOTS = 150;
const MAX_WATCHED = 100;
const KEYS_IN_A_SLOT = 20;
/** An idle WAL is reported less often than it is looked at. */
const WATCHED_GAP_MS = 15 * SECOND_MS;
const AUDIT_SLOT_MS = 2 * SECOND_MS;
const MAX_UNFOLDED_SHARES = 200;

export const newWriteHistory = (): WriteHistory => ({ slots: [], watched: [] });

/** Merges the two neighbours that are narrowest for their age. */
function makeRoom(slots: WriteSlot[]): void {
  const nowMs = slots.at(-1)?.endMs ?? 0;
  const costs = slots.slice(1).map(({ endMs }, index) => (endMs - (slots[index]?.startMs ?? 0)) / (nowMs - endMs + 1));
  const index = costs.indexOf(Math.min(...costs));
  const [first, second] = [slots[index], slots[index + 1]];
  if (!first || !second) return;
  const shares = foldWrites([...first.shares, ...second.shares], KEYS_IN_A_SLOT);
  slots.splice(index, 2, { startMs: first.startMs, endMs: Math.max(first.endMs, second.endMs), shares });
}

function insert(slots: WriteSlot[], slot: WriteSlot): void {
  slots.splice(slots.findLastIndex(({ startMs }) => startMs <= slot.startMs) + 1, 0, slot);
  if (slots.length > MAX_SLOTS) makeRoom(slots);
}

/** What one look at the WAL found. */
export function addLook({ slots, watched }: WriteHistory, slot: WriteSlot): void {
  const { startMs, endMs } = slot;
  const last = watched.at(-1);
  if (last && startMs <= last.endMs + WATCHED_GAP_MS && endMs >= last.startMs) last.endMs = Math.max(last.endMs, endMs);
  else if (watched.push({ startMs, endMs }) > MAX_WATCHED) watched.shift();
  if (slot.shares.length > 0) insert(slots, slot);
}

/** One write from an audit log. Several logs may be read in any order, and count as watched from first write to last. */
export function addAuditedWrite({ slots, watched }: WriteHistory, atMs: number, share: WriteShare): void {
  const startMs = atMs - (atMs % AUDIT_SLOT_MS);
  const endMs = startMs + AUDIT_SLOT_MS;
  const [span = { startMs, endMs }] = watched;
  watched[0] = { startMs: Math.min(span.startMs, startMs), endMs: Math.max(span.endMs, endMs) };
  const slot = slots.findLast((one) => one.startMs <= atMs);
  if (!slot || atMs >= slot.endMs) {
    insert(slots, { startMs, endMs, shares: [share] });
    return;
  }
  const known = slot.shares.find(
    ({ key, prefix, namespace, writer }) =>
      key === share.key && writer === share.writer && prefix === share.prefix && namespace === share.namespace,
  );
  if (known) known.writes += share.writes;
  else if (slot.shares.push(share) > MAX_UNFOLDED_SHARES) slot.shares = foldWrites(slot.shares, KEYS_IN_A_SLOT);
}
