import { authorshipOf, type Stamp } from "../managed-fields.ts";
import type { WriteShare } from "../reading.ts";
import { foldWrites, placeOfKey } from "../shares.ts";
import type { Write } from "./requests.ts";

/** Stamps have whole seconds, and a write takes a moment to get from the apiserver to the WAL. */
const FRESH_SECONDS = 2;
const MAX_STAMPS = 50_000;
const MAX_OPEN_SHARES = 20_000;
const SHARES_KEPT_OPEN = 2000;

/**
 * Counts writes by key and likely writer.
 *
 * An object's latest stamp names the writer only if this very write made the stamp. A write to `/scale`, a binding or
 * the removal of a finalizer leaves an older one in place, which would blame the client that made the object. WAL entries
 * carry no time, so the time of a write is taken from the stamps of the writes around it.
 */
export class WriteCounter {
  private shares = new Map<string, WriteShare>();
  private folded: WriteShare[] = [];
  /** The latest stamp of each key that was seen. */
  private readonly stamps = new Map<string, Stamp>();
  private wasClockSet = false;

  /** `clockSeconds`: no write from here on is older than this. */
  constructor(private clockSeconds = 0) {}

  add({ key, keyBytes, value }: Write, user: string | null): void {
    const authorship = value && authorshipOf(value);
    // Under Kubernetes the etcd user is the apiserver, whoever its client was.
    const isOwnUser = authorship === "foreign" || (authorship === null && !key.startsWith("/registry/"));
    const writer =
      authorship && typeof authorship === "object" ? this.writerOf(key, authorship) : isOwnUser ? user : null;
    const identity = `${key}\0${writer}`;
    let share = this.shares.get(identity);
    if (!share) {
      if (this.shares.size >= MAX_OPEN_SHARES) this.folded = this.take(SHARES_KEPT_OPEN);
      share = { ...placeOfKey(key), key, writer, writes: 0, bytes: 0 };
      this.shares.set(identity, share);
    }
    share.writes++;
    share.bytes += keyBytes + (value?.length ?? 0);
    if (authorship === "encrypted") share.isEncrypted = true;
  }

  /** For a live reader, after each look: stamps go stale with time, even if no newer one is written. */
  timePassed(seconds: number): void {
    if (!this.wasClockSet) this.clockSeconds += seconds;
    this.wasClockSet = false;
  }

  /** All that was counted since the last call, with about `limit` keys by name. */
  take(limit: number): WriteShare[] {
    const all = [...this.folded, ...this.shares.values()];
    this.shares = new Map();
    this.folded = [];
    return all.length > 0 ? foldWrites(all, limit) : [];
  }

  private writerOf(key: string, stamp: Stamp): string | null {
    const { manager, seconds, hasUntimed, isOfStatus, generation } = stamp;
    const before = this.stamps.get(key);
    const hasMovedOn = before !== undefined && seconds > before.seconds;
    if (this.stamps.size >= MAX_STAMPS) this.stamps.clear();
    this.stamps.set(key, stamp);
    // A stamp that has moved on is this write's own. It also mends a clock that some object's false time had set ahead.
    if (hasMovedOn || seconds > this.clockSeconds) {
      this.clockSeconds = seconds;
      this.wasClockSet = true;
    }
    const isFresh = seconds >= this.clockSeconds - FRESH_SECONDS;
    // A controller answers each change of the spec with a status, so its stamp is still fresh at the next change.
    const isOthersChange = isOfStatus && before !== undefined && generation !== before.generation;
    return isFresh && (hasMovedOn || !hasUntimed) && !isOthersChange ? manager : null;
  }
}
