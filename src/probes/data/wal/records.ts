import crc32c from "crc-32/crc32c.js";
import type { DataFile } from "../files.ts";
import { Wire } from "../wire.ts";

export const RECORD = { metadata: 1, entry: 2, state: 3, crc: 4, snapshot: 5 } as const;

/** Where a reader is in one WAL file. */
export interface Cursor {
  /** The start of the next frame. */
  offset: number;
  /** The checksum so far. Null where the bytes before are unknown, so that the next record's own is taken on trust. */
  crc: number | null;
}

/** Takes a record whose checksum is right. `wire` stands at its data, which is valid only during the call. */
export type RecordSink = (type: number, wire: Wire, end: number) => void;

/** Why no further record could be read at the cursor. */
export type Stop =
  | { readonly at: "end-of-file" | "zeros" | "limit" }
  /** `frameEnd` is where the frame claims to end, or null if its length is impossible. */
  | { readonly at: "bad-frame"; readonly frameEnd: number | null }
  /** The record has the right form, and `crc` is the checksum that it states. */
  | { readonly at: "bad-checksum"; readonly frameEnd: number; readonly crc: number };

const LENGTH_BYTES = 8;
/** A record's type, checksum and the length of its data fit in this. */
const OPENING_BYTES = 16;
/** etcd takes requests of 1.5 MB by default, and advises against more than 10 MB. */
const MAX_RECORD_BYTES = 128 * 1024 * 1024;
/** A look that finds nothing new reads one page. Reading far past the end would inflate what etcd is charged for. */
const FIRST_READ_BYTES = 4096;
const MAX_READ_BYTES = 256 * 1024;

/** Null unless the 8 bytes are a length that etcd could have written. */
function recordLength(bytes: Buffer, at: number): number | null {
  const [length, high] = [bytes.readUInt32LE(at), bytes.readUInt32LE(at + 4)];
  const padding = -length & 7;
  return length <= MAX_RECORD_BYTES && high === (padding === 0 ? 0 : (0x80 + padding) * 2 ** 24) ? length : null;
}

/** Reads a record's fields, and leaves `wire` at its data. Null unless they fill exactly the record. */
function openRecord(wire: Wire, end: number): { readonly type: number; readonly crc: number } | null {
  try {
    const type = wire.nextField(end) === 1 ? wire.number() : 0;
    const crc = wire.nextField(end) === 2 ? wire.number() : -1;
    const dataEnd = wire.nextField(end) === 3 ? wire.enter(end) : wire.pos;
    return type >= RECORD.metadata && type <= RECORD.snapshot && crc >= 0 && dataEnd === end ? { type, crc } : null;
  } catch {
    return null;
  }
}

/** Reads the frames of one open WAL file, in reads that grow for as long as they find more. */
export class RecordReader {
  private store = Buffer.alloc(0);
  private bytes = this.store;
  private start = 0;
  private readBytes = FIRST_READ_BYTES;

  constructor(private readonly file: DataFile) {}

  /** Advances the cursor past every good record, or until it has reached `limit`. */
  async read(cursor: Cursor, sink: RecordSink, limit = Number.POSITIVE_INFINITY): Promise<Stop> {
    while (cursor.offset < limit) {
      const { offset } = cursor;
      if (!this.holds(offset, LENGTH_BYTES + OPENING_BYTES)) await this.fill(offset, LENGTH_BYTES + OPENING_BYTES);
      if (!this.holds(offset, 1)) return { at: "end-of-file" };
      if (!this.holds(offset, LENGTH_BYTES)) return { at: "bad-frame", frameEnd: offset + LENGTH_BYTES };
      const length = recordLength(this.bytes, offset - this.start);
      if (length === 0) return { at: "zeros" };
      if (length === null) return { at: "bad-frame", frameEnd: null };
      const frameBytes = LENGTH_BYTES + length + (-length & 7);
      const frameEnd = offset + frameBytes;
      // The opening is checked first, so that a false length never causes a large read.
      if (!this.holds(offset, frameBytes) && this.recordAt(offset, length) && frameEnd <= this.file.sizeBytes)
        await this.fill(offset, frameBytes);
      const record = this.holds(offset, frameBytes) ? this.recordAt(offset, length) : null;
      if (!record) return { at: "bad-frame", frameEnd };
      const { type, crc, wire, end } = record;
      if (cursor.crc !== null) {
        if (crc32c.buf(this.bytes.subarray(wire.pos, end), cursor.crc) >>> 0 !== crc)
          return { at: "bad-checksum", frameEnd, crc };
        sink(type, wire, end);
      }
      cursor.crc = crc;
      cursor.offset = frameEnd;
    }
    return { at: "limit" };
  }

  /** The first offset from this one on, among the multiples of 8, at which a frame could start. */
  nextFrame(offset: number): Promise<number | null> {
    return this.find(offset, (at) => Boolean(recordLength(this.bytes, at)));
  }

  /** Whether anything but zeros lies from this offset on. */
  async hasBytesFrom(offset: number): Promise<boolean> {
    return (await this.find(offset, () => true)) !== null;
  }

  /** etcd calls a record torn if its part of some sector is all zeros: the power went before that one was written. */
  async hasUnwrittenSector(start: number, end: number): Promise<boolean> {
    const SECTOR_BYTES = 512;
    for (let from = start + LENGTH_BYTES; from < end; from += SECTOR_BYTES - (from % SECTOR_BYTES)) {
      const length = Math.min(end - from, SECTOR_BYTES - (from % SECTOR_BYTES));
      if (!this.holds(from, length)) await this.fill(from, length);
      if (this.bytes.subarray(from - this.start, from - this.start + length).every((byte) => byte === 0)) return true;
    }
    return false;
  }

  /** The first word that is not zero and that `isWanted` takes, by its place in the buffer. */
  private async find(from: number, isWanted: (at: number) => boolean): Promise<number | null> {
    let zeros: Buffer | undefined;
    for (let offset = from; ; ) {
      if (!this.holds(offset, LENGTH_BYTES)) {
        await this.fill(offset, LENGTH_BYTES);
        if (!this.holds(offset, LENGTH_BYTES)) return null;
        zeros ??= Buffer.alloc(MAX_READ_BYTES);
        if (this.bytes.equals(zeros)) {
          offset += MAX_READ_BYTES;
          continue;
        }
      }
      const at = offset - this.start;
      if ((this.bytes.readInt32LE(at) !== 0 || this.bytes.readInt32LE(at + 4) !== 0) && isWanted(at)) return offset;
      offset += LENGTH_BYTES;
    }
  }

  private recordAt(offset: number, length: number) {
    const wire = new Wire(this.bytes, offset - this.start + LENGTH_BYTES);
    const end = wire.pos + length;
    const record = openRecord(wire, end);
    return record && { type: record.type, crc: record.crc, wire, end };
  }

  private holds(offset: number, length: number): boolean {
    return offset >= this.start && offset + length <= this.start + this.bytes.length;
  }

  private async fill(offset: number, leastBytes: number): Promise<void> {
    const wanted = Math.max(leastBytes, this.readBytes);
    if (this.store.length < wanted) this.store = Buffer.allocUnsafe(wanted);
    let filled = 0;
    while (filled < leastBytes) {
      const into = this.store.subarray(filled, Math.min(wanted, filled + MAX_READ_BYTES));
      const count = await this.file.read(into, offset + filled);
      if (count === 0) break;
      filled += count;
    }
    this.start = offset;
    this.bytes = this.store.subarray(0, filled);
    this.readBytes = Math.min(MAX_READ_BYTES, 2 * this.readBytes);
  }
}
