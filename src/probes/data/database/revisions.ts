import { Wire } from "../wire.ts";
import type { Page } from "./pages.ts";
import type { StoredCounter } from "./stored.ts";

/** A revision is stored under its main number, `_` and its sub number, with a `t` after them if it is a deletion. */
const REVISION_BYTES = 17;
const SEPARATOR = 0x5f;
const FIELD = { key: 1, modRevision: 3, value: 5 };

function bigEndian64(view: DataView, at: number): number {
  return view.getUint32(at) * 2 ** 32 + view.getUint32(at + 4);
}

/** Takes the leaves of the `key` bucket in order, and counts each revision once, however often a walk resumes. */
export class RevisionReader {
  /** The last revision that was counted. */
  main = 0;
  private sub = -1;
  private wire: Wire | undefined;

  constructor(private readonly counter: StoredCounter) {}

  /** The key of that revision in the bucket, or null before the first. */
  lastKey(): Buffer | null {
    if (this.sub < 0) return null;
    const key = Buffer.alloc(REVISION_BYTES, SEPARATOR);
    key.writeBigUInt64BE(BigInt(this.main), 0);
    key.writeBigUInt64BE(BigInt(this.sub), 9);
    return key;
  }

  /** Returns how many revisions were new, or null if one is malformed. */
  read(page: Page): number | null {
    const { bytes } = page;
    // Many pages lie in one buffer.
    if (this.wire?.bytes !== bytes) this.wire = new Wire(bytes);
    const { wire } = this;
    let count = 0;
    try {
      for (let index = 0; index < page.count; index++) {
        const start = page.keyStart(index);
        const marks = page.keyEnd(index) - start - REVISION_BYTES;
        if ((marks !== 0 && marks !== 1) || bytes[start + 8] !== SEPARATOR) return null;
        const main = bigEndian64(wire.dataView, start);
        const sub = bigEndian64(wire.dataView, start + 9);
        if (main < this.main || (main === this.main && sub <= this.sub)) continue;
        wire.restart(page.keyEnd(index));
        if (sub > Number.MAX_SAFE_INTEGER || !this.count(wire, page.valueEnd(index), marks === 1 ? null : main))
          return null;
        this.main = main;
        this.sub = sub;
        count++;
      }
    } catch {
      return null;
    }
    return count;
  }

  /**
   * bbolt has no checksums, and a key with a false length would take in the value behind it. So a key counts only if
   * what follows it is right: its own revision, or for a deletion, whose `revision` is null, nothing at all.
   */
  private count(wire: Wire, end: number, revision: number | null): boolean {
    if (wire.nextField(end) !== FIELD.key) return false;
    const keyEnd = wire.enter(end);
    const keyStart = wire.pos;
    wire.pos = keyEnd;
    if (revision === null) {
      if (keyEnd === end) this.counter.add(wire, keyStart, keyEnd, end, null);
      return keyEnd === end;
    }
    if (!wire.seek(FIELD.modRevision, end) || wire.number() !== revision || revision > Number.MAX_SAFE_INTEGER)
      return false;
    const hasValue = wire.seek(FIELD.value, end);
    const valueEnd = hasValue ? wire.enter(end) : end;
    this.counter.add(wire, keyStart, keyEnd, hasValue ? wire.pos : end, valueEnd);
    return true;
  }
}
