import type { DataFile } from "../files.ts";

/** The state of a bbolt file after one transaction. */
export interface Meta {
  readonly pageBytes: number;
  readonly root: number;
  /** The high-water mark: no page from this one on is in use. */
  readonly pages: number;
  readonly transaction: number;
}

export const MAGIC = 0xed0cdaed;
export const MAGIC_OFFSET = 16;
const META_BYTES = 80;
const CHECKSUM_OFFSET = 72;
/** A page is as large as the memory page of the machine that made the file. */
const PAGE_SIZES = [4096, 8192, 16_384, 32_768, 65_536];

export function uint64(bytes: Buffer, at: number): number {
  return bytes.readUInt32LE(at) + bytes.readUInt32LE(at + 4) * 2 ** 32;
}

function fnv1a(bytes: Buffer): bigint {
  return bytes.reduce((hash, byte) => BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n), 0xcbf29ce484222325n);
}

async function metaAt(file: DataFile, offset: number): Promise<Meta | null> {
  const bytes = Buffer.alloc(META_BYTES);
  await file.read(bytes, offset);
  const pageBytes = bytes.readUInt32LE(24);
  const isValid =
    bytes.readUInt32LE(MAGIC_OFFSET) === MAGIC &&
    PAGE_SIZES.includes(pageBytes) &&
    fnv1a(bytes.subarray(MAGIC_OFFSET, CHECKSUM_OFFSET)) === bytes.readBigUInt64LE(CHECKSUM_OFFSET);
  return isValid
    ? { pageBytes, root: uint64(bytes, 32), pages: uint64(bytes, 56), transaction: uint64(bytes, 64) }
    : null;
}

/** The newer of the two meta pages that are valid. Null if neither is. */
export async function readMeta(file: DataFile): Promise<Meta | null> {
  const first = await metaAt(file, 0);
  for (const offset of first ? [first.pageBytes] : PAGE_SIZES) {
    const second = await metaAt(file, offset);
    if (second) return first && first.transaction > second.transaction ? first : second;
  }
  return first;
}

const HEADER_BYTES = 16;
const ELEMENT_BYTES = 16;
const FLAGS = { branch: 1, leaf: 2 };

/** A branch or a leaf, with its overflow pages. Offsets are into `bytes`, which the next read may reuse. */
export class Page {
  readonly isLeaf: boolean;
  readonly count: number;
  /** Where an element states the place of its key. */
  private readonly positionAt: number;

  /** The page is that part of `bytes`, which `view` covers whole. Making both anew for each page would slow a walk. */
  constructor(
    readonly bytes: Buffer,
    private readonly start = 0,
    readonly sizeBytes = bytes.length,
    private readonly view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length),
  ) {
    this.isLeaf = view.getUint16(start + 8, true) === FLAGS.leaf;
    this.count = view.getUint16(start + 10, true);
    this.positionAt = this.isLeaf ? 4 : 0;
  }

  get id(): number {
    return this.number64(0);
  }

  /** How many pages it takes, with its overflow. */
  get span(): number {
    return this.view.getUint32(this.start + 12, true) + 1;
  }

  /** A copy that outlasts the next read. */
  kept(): Page {
    return new Page(Buffer.from(this.bytes.subarray(this.start, this.start + this.sizeBytes)));
  }

  keyStart(index: number): number {
    return this.start + HEADER_BYTES + index * ELEMENT_BYTES + this.field(index, this.positionAt);
  }

  keyEnd(index: number): number {
    return this.keyStart(index) + this.field(index, this.positionAt + 4);
  }

  key(index: number): Buffer {
    return this.bytes.subarray(this.keyStart(index), this.keyEnd(index));
  }

  /** Whether its first key is the one that this element of its parent names. */
  startsAs(parent: Page, index: number): boolean {
    if (this.count === 0) return false;
    const start = this.keyStart(0);
    const named = parent.keyStart(index);
    const length = this.keyEnd(0) - start;
    for (let at = 0; at < length; at++) if (this.bytes[start + at] !== parent.bytes[named + at]) return false;
    return length === parent.keyEnd(index) - named;
  }

  valueEnd(index: number): number {
    return this.keyEnd(index) + (this.isLeaf ? this.field(index, 12) : 0);
  }

  value(index: number): Buffer {
    return this.bytes.subarray(this.keyEnd(index), this.valueEnd(index));
  }

  isBucket(index: number): boolean {
    return (this.field(index, 0) & 1) === 1;
  }

  child(index: number): number {
    return this.number64(HEADER_BYTES + index * ELEMENT_BYTES + 8);
  }

  /**
   * How far its keys and values reach, or null if it is no page of a tree. bbolt writes them one after another with no
   * gap, and checks nothing itself, so this is what keeps a false length from exposing the bytes of some other value.
   */
  extent(): number | null {
    let end = this.start + HEADER_BYTES + this.count * ELEMENT_BYTES;
    const isBranch = this.view.getUint16(this.start + 8, true) === FLAGS.branch && this.count > 0;
    if (!(this.isLeaf || isBranch) || end > this.start + this.sizeBytes) return null;
    for (let index = 0; index < this.count; index++) {
      if (this.keyStart(index) !== end) return null;
      end = this.valueEnd(index);
    }
    return end - this.start;
  }

  private field(index: number, at: number): number {
    return this.view.getUint32(this.start + HEADER_BYTES + index * ELEMENT_BYTES + at, true);
  }

  private number64(at: number): number {
    return this.view.getUint32(this.start + at, true) + this.view.getUint32(this.start + at + 4, true) * 2 ** 32;
  }
}

/** The page that a small bucket keeps within its own value. Null if that is malformed. */
export function inlinePage(bytes: Buffer): Page | null {
  const page = bytes.length >= HEADER_BYTES ? new Page(bytes) : null;
  return page?.isLeaf && (page.extent() ?? Number.POSITIVE_INFINITY) <= bytes.length ? page : null;
}

/** On XFS a read holds a lock that etcd's writes need, so none is larger than this. */
const MAX_READ_BYTES = 256 * 1024;
/** Several of the largest values that etcd accepts fit in this. */
const MAX_PAGE_BYTES = 128 * 1024 * 1024;

/** Reads the pages of one transaction. What it has read ahead is as old as the meta page, so it is not kept beyond it. */
export class PageReader {
  private store = Buffer.allocUnsafeSlow(0);
  private view = new DataView(this.store.buffer);
  private first = 0;
  private held = 0;
  private readonly seen: Uint8Array;
  /** The pages that the file really has. */
  readonly pages: number;
  /** Pages that were reached, overflow pages included. */
  reached = 0;

  constructor(
    private readonly file: DataFile,
    readonly meta: Meta,
  ) {
    this.pages = Math.min(meta.pages, Math.floor(file.sizeBytes / meta.pageBytes));
    this.seen = new Uint8Array(this.pages);
  }

  /** The most pages that one read takes. */
  get readAhead(): number {
    return Math.floor(MAX_READ_BYTES / this.meta.pageBytes);
  }

  /** Null if it is not the page with this ID, or was reached before. `wanted` pages from it on will be asked for next. */
  async page(id: number, wanted = 1): Promise<Page | null> {
    const { pageBytes } = this.meta;
    if (id < 2 || id >= this.pages || this.seen[id]) return null;
    if (!this.holds(id, 1)) await this.load(id, Math.min(wanted, this.pages - id));
    if (!this.holds(id, 1)) return null;
    const opening = this.heldPage(id, 1);
    const { span } = opening;
    const extent = opening.id === id ? opening.extent() : null;
    // bbolt gives a node no more than one page beyond what it needs.
    const fits = extent !== null && extent <= span * pageBytes && span <= Math.floor(extent / pageBytes) + 2;
    if (!fits || extent > MAX_PAGE_BYTES || id + span > this.pages) return null;
    for (let page = id; page < id + span; page++) {
      if (this.seen[page]) return null;
      this.seen[page] = 1;
    }
    if (!this.holds(id, span)) await this.load(id, span);
    const page = this.holds(id, span) ? this.heldPage(id, span) : null;
    // A running etcd may have reused the page between the two reads.
    if (!page || page.id !== id || (span > 1 && page.extent() !== extent)) return null;
    this.reached += span;
    return page;
  }

  private holds(id: number, span: number): boolean {
    return id >= this.first && id + span <= this.first + this.held;
  }

  private heldPage(id: number, span: number): Page {
    const { pageBytes } = this.meta;
    return new Page(this.store, (id - this.first) * pageBytes, span * pageBytes, this.view);
  }

  private async load(id: number, span: number): Promise<void> {
    const wanted = span * this.meta.pageBytes;
    if (this.store.length < wanted) {
      this.store = Buffer.allocUnsafeSlow(wanted);
      this.view = new DataView(this.store.buffer);
    }
    let filled = 0;
    for (let count = 1; filled < wanted && count > 0; filled += count) {
      const into = this.store.subarray(filled, Math.min(wanted, filled + MAX_READ_BYTES));
      count = await this.file.read(into, id * this.meta.pageBytes + filled);
    }
    this.first = id;
    this.held = Math.floor(filled / this.meta.pageBytes);
  }
}
