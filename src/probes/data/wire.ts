import { PbfReader } from "pbf";
import { clip } from "../../text/safe.ts";

const VARINT = 0;
const BYTES = 2;
const MAX_NAME_BYTES = 300;

/** Its message never quotes the bytes, which may be a Secret's. */
export class MalformedError extends Error {
  constructor() {
    super("the message is not protobuf");
  }
}

/** pbf's reader, with the checks of types and lengths that bytes from a damaged file need. */
export class Wire extends PbfReader {
  constructor(
    readonly bytes: Buffer,
    start = 0,
  ) {
    super(bytes);
    this.pos = start;
  }

  /** Begins another message. pbf would otherwise skip a field if it had last stood at the same place. */
  restart(start: number): void {
    this.pos = start;
    this._valueStart = -1;
  }

  /** Moves on to this field of the message that ends at `end`. False if the rest of the message lacks it. */
  seek(field: number, end: number): boolean {
    for (let next = this.nextField(end); next !== 0; next = this.nextField(end)) if (next === field) return true;
    return false;
  }

  /** Steps into the present field, which holds bytes or a message, and returns where that ends. */
  enter(end: number): number {
    if (this.type !== BYTES) throw new MalformedError();
    const fieldEnd = this.readVarint() + this.pos;
    if (fieldEnd > end) throw new MalformedError();
    return fieldEnd;
  }

  number(): number {
    if (this.type !== VARINT) throw new MalformedError();
    return this.readVarint();
  }

  /** In hex, as etcd prints an ID. It needs all 64 bits, and pbf would round it to 53. */
  id(): string {
    const start = this.pos;
    this.number();
    return this.bytes
      .subarray(start, this.pos)
      .reduceRight((value, byte) => (value << 7n) | BigInt(byte & 0x7f), 0n)
      .toString(16)
      .slice(-16);
  }

  /** The present field as a key or another name. */
  name(end: number): string {
    const fieldEnd = this.enter(end);
    const text = nameAt(this.bytes, this.pos, fieldEnd);
    this.pos = fieldEnd;
    return text;
  }
}

export function nameAt(bytes: Buffer, start: number, end: number): string {
  return clip(bytes.toString("utf8", start, Math.min(end, start + MAX_NAME_BYTES + 1)), MAX_NAME_BYTES);
}
