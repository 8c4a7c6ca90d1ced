import { brotliCompressSync, brotliDecompressSync, constants } from "node:zlib";
import { peek, plainBytes } from "../decode.ts";
import { InputError } from "../errors.ts";
import { openingOf, skipBytes } from "../files/chunks.ts";
import { MAX_UNSEEN_LOGS } from "../locate/choose-logs.ts";
import { OPENING_BYTES, programByLines, programByPath } from "../locate/contents.ts";
import { isArchiveName, isEtcdData, isNeverALog, isSystemLog, looksLikeLog } from "../locate/log-names.ts";
import type { ArchivedFile, ArchivedLink, ArchiveIndex, PassingFile, StoredArchive } from "./archive.ts";

const BLOCK_BYTES = 256 * 1024;
/**
 * Logs shrink about tenfold, so this holds etcd's in a usual bundle. The rest are read from the archive again. Audit
 * logs come first in a must-gather, and would leave no room if it were shared.
 */
const MAX_HELD_BYTES = { etcd: 24 * 1024 * 1024, others: 8 * 1024 * 1024 };
/** This much more is for each file's first block. */
const OPENINGS_BYTES = 12 * 1024 * 1024;
const QUICKEST = { params: { [constants.BROTLI_PARAM_QUALITY]: constants.BROTLI_MIN_QUALITY } };

type Pass = () => AsyncIterable<PassingFile>;

async function* only(bytes: Buffer): AsyncGenerator<Buffer> {
  yield bytes;
}

/** Ends where the archive is cut. */
async function* untilCut(body: AsyncIterable<Buffer>, onCut: () => void): AsyncGenerator<Buffer> {
  try {
    yield* body;
  } catch (error) {
    if (error instanceof InputError) throw error;
    onCut();
  }
}

interface Wanted {
  readonly body: AsyncIterable<Buffer>;
  readonly room: keyof typeof MAX_HELD_BYTES;
}

/**
 * Null unless the name or the first lines show a log of interest or another archive. etcd's lines may come late in any
 * other log, so as many of those are taken as a folder's would be.
 */
async function ifWanted(path: string, body: AsyncIterable<Buffer>, unseen: Set<string>): Promise<Wanted | null> {
  const program = programByPath(path.startsWith("/") ? path : `/${path}`);
  if (isArchiveName(path) || program === "etcd" || (program === null && isSystemLog(path)))
    return { body, room: "etcd" };
  if (program !== null && program !== "other") return { body, room: "others" };
  // It is listed as empty, so that the search can say why it was not read.
  if (isEtcdData(path)) return { body: only(Buffer.alloc(0)), room: "others" };
  if (isNeverALog(path)) return null;
  const { head, all } = await peek(body, OPENING_BYTES);
  const told = programByLines(path, await openingOf(plainBytes(only(head)), OPENING_BYTES));
  if (told) return { body: all, room: told === "etcd" ? told : "others" };
  if (program !== null || !looksLikeLog(path) || unseen.size >= MAX_UNSEEN_LOGS) return null;
  unseen.add(path);
  return { body: all, room: "others" };
}

/** Reads files from the archive again. Those that are asked for in the archive's order share one pass. */
class Rereader {
  /** No file after this one will be asked for. */
  lastOrdinal = 0;
  private paused: { readonly files: AsyncIterator<PassingFile>; ordinal: number } | null = null;

  constructor(private readonly pass: Pass) {}

  async *read(ordinal: number): AsyncGenerator<Buffer> {
    const resumed = this.paused && this.paused.ordinal <= ordinal ? this.paused : null;
    if (resumed) this.paused = null;
    const pass = resumed ?? { files: this.pass()[Symbol.asyncIterator](), ordinal: 0 };
    try {
      for (let next = await pass.files.next(); !next.done; next = await pass.files.next())
        if (pass.ordinal++ === ordinal) return yield* untilCut(next.value.body, () => {});
    } finally {
      const spent = ordinal < this.lastOrdinal ? this.paused : pass;
      if (spent !== pass) this.paused = pass;
      await spent?.files.return?.();
    }
  }
}

/**
 * Indexes an archive that can only be read from its start. Its files come in any order, and a member's must be read
 * oldest first, so those that are wanted are held in memory, compressed, for as long as there is room.
 */
export async function indexInOnePass({ name, budget }: StoredArchive, pass: Pass): Promise<ArchiveIndex> {
  const files: ArchivedFile[] = [];
  const links: ArchivedLink[] = [];
  const scratch = Buffer.allocUnsafe(BLOCK_BYTES);
  const unseen = new Set<string>();
  let isCut = false;
  const heldBytes = { etcd: 0, others: 0 };
  const rereader = new Rereader(pass);

  async function hold(path: string, { body, room }: Wanted, ordinal: number): Promise<ArchivedFile> {
    const blocks: Buffer[] = [];
    let [sizeBytes, filled, hasRoom] = [0, 0, true];
    const addBlock = (): void => {
      hasRoom &&= heldBytes[room] < MAX_HELD_BYTES[room] + (blocks.length === 0 ? OPENINGS_BYTES : 0);
      // The compressor's result is a view of a larger buffer.
      const block = hasRoom ? Buffer.from(brotliCompressSync(scratch.subarray(0, filled), QUICKEST)) : null;
      if (block) blocks.push(block);
      heldBytes[room] += block?.length ?? 0;
      filled = 0;
    };
    for await (const chunk of body) {
      sizeBytes += chunk.length;
      for (let at = 0; hasRoom && at < chunk.length; ) {
        const copied = chunk.copy(scratch, filled, at);
        [at, filled] = [at + copied, filled + copied];
        if (filled === BLOCK_BYTES) addBlock();
      }
    }
    if (filled > 0) addBlock();
    if (!hasRoom) rereader.lastOrdinal = ordinal;
    async function* chunks(offset: number): AsyncGenerator<Buffer> {
      for (let index = Math.floor(offset / BLOCK_BYTES), block = blocks[index]; block; block = blocks[++index])
        yield brotliDecompressSync(block).subarray(Math.max(0, offset - index * BLOCK_BYTES));
      if (!hasRoom) yield* skipBytes(rereader.read(ordinal), Math.max(offset, blocks.length * BLOCK_BYTES));
    }
    return { path, sizeBytes, chunks };
  }

  const onCut = (): void => {
    isCut = true;
  };
  let ordinal = 0;
  try {
    for await (const { path, sizeBytes, body, linkTarget } of pass()) {
      budget.spend(name, 1, sizeBytes);
      if (linkTarget) links.push({ path, target: linkTarget });
      const readable = untilCut(body, onCut);
      const wanted = sizeBytes > 0 ? await ifWanted(path, readable, unseen) : null;
      if (wanted) files.push(await hold(path, wanted, ordinal));
      await readable.return(undefined);
      ordinal++;
    }
  } catch (error) {
    if (error instanceof InputError) throw error;
    onCut();
  }
  return { files, links, isCut };
}
