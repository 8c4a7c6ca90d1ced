import { crc32, createInflateRaw } from "node:zlib";
import { type Entry, fromRandomAccessReaderPromise, RandomAccessReader } from "yauzl";
import { InputError } from "../errors.ts";
import { openingOf, skipBytes, takeBytes } from "../files/chunks.ts";
import { DamagedGzipError, inflated } from "../inflate.ts";
import { programByPath } from "../locate/contents.ts";
import { isArchiveName, looksLikeLog } from "../locate/log-names.ts";
import type { ArchivedFile, ArchivedLink, ArchiveIndex, PassingFile, StoredArchive } from "./archive.ts";
import { ArchiveError } from "./limits.ts";
import { indexInOnePass } from "./one-pass.ts";
import { SequentialFile } from "./sequential-file.ts";

const LOCAL_HEADER = Buffer.from("PK\u0003\u0004");
const LOCAL_HEADER_BYTES = 30;
const [STORED, DEFLATED] = [0, 8];
const [ENCRYPTED, SIZE_FOLLOWS] = [1, 8];
const ZIP64_SIZE = 0xffffffff;
/** The type in a Unix mode, which is the top of an entry's attributes. */
const SYMLINK = 0xa;
const MAX_TARGET_BYTES = 4096;

/** Where a file's data lies, and how it is packed. */
interface Packed {
  readonly start: number;
  readonly length: number;
  readonly method: number;
}

function unpacked(archive: StoredArchive, { start, length, method }: Packed): AsyncIterable<Buffer> {
  const data = takeBytes(archive.chunks(start, length), length);
  return method === STORED ? data : inflated(data, createInflateRaw);
}

function isReadable(flags: number, method: number): boolean {
  return !(flags & ENCRYPTED) && (method === STORED || method === DEFLATED);
}

function mayBeLog(path: string): boolean {
  return looksLikeLog(path) || isArchiveName(path) || programByPath(path) !== null;
}

function requireReadable({ name }: StoredArchive, flags: number, method: number): void {
  const problem = flags & ENCRYPTED ? "is encrypted" : "is packed by a method other than deflate";
  if (!isReadable(flags, method)) throw new ArchiveError(`${name} ${problem}; unpack it, and name the folder`);
}

class Reader extends RandomAccessReader {
  readonly file: SequentialFile;

  constructor(archive: StoredArchive) {
    super();
    this.file = new SequentialFile(archive);
  }

  override read(into: Buffer, at: number, length: number, position: number, done: (error: Error | null) => void): void {
    this.file.read(into.subarray(at, at + length), position).then(() => done(null), done);
  }
}

async function* fileChunks(archive: StoredArchive, entry: Entry): AsyncGenerator<Buffer> {
  const file = new SequentialFile({ chunks: (offset) => archive.chunks(offset, LOCAL_HEADER_BYTES) });
  const header = Buffer.alloc(LOCAL_HEADER_BYTES);
  await file.read(header, entry.relativeOffsetOfLocalHeader).finally(() => file.close());
  const start = entry.relativeOffsetOfLocalHeader + dataOffset(header);
  const data = unpacked(archive, { start, length: entry.compressedSize, method: entry.compressionMethod });
  // The declared sizes are what the limit was checked against.
  let checksum = 0;
  for await (const chunk of takeBytes(data, entry.uncompressedSize)) {
    checksum = crc32(chunk, checksum);
    yield chunk;
  }
  if (checksum !== entry.crc32) throw new DamagedGzipError("the checksum is wrong");
}

function dataOffset(header: Buffer): number {
  return LOCAL_HEADER_BYTES + header.readUInt16LE(26) + header.readUInt16LE(28);
}

async function readDirectory(archive: StoredArchive): Promise<ArchiveIndex> {
  const reader = new Reader(archive);
  try {
    const zip = await fromRandomAccessReaderPromise(reader, archive.sizeBytes, { decodeStrings: false });
    archive.budget.spend(archive.name, zip.entryCount, 0);
    const files: ArchivedFile[] = [];
    const links: ArchivedLink[] = [];
    const unreadable: Entry[] = [];
    for await (const entry of zip.eachEntry()) {
      archive.budget.spend(archive.name, 0, entry.uncompressedSize);
      if (!isReadable(entry.generalPurposeBitFlag, entry.compressionMethod)) {
        unreadable.push(entry);
        continue;
      }
      const chunks = (offset: number): AsyncIterable<Buffer> => skipBytes(fileChunks(archive, entry), offset);
      const path = pathOf(entry.fileNameRaw);
      if (entry.externalFileAttributes >>> 28 !== SYMLINK)
        files.push({ path, sizeBytes: entry.uncompressedSize, chunks });
      else if (programByPath(path) !== null) links.push({ path, target: await openingOf(chunks(0), MAX_TARGET_BYTES) });
    }
    const [first] = unreadable;
    if (first && !files.some(({ path }) => mayBeLog(path)))
      requireReadable(archive, first.generalPurposeBitFlag, first.compressionMethod);
    const unread = unreadable.map(({ fileNameRaw }) => pathOf(fileNameRaw)).filter(mayBeLog);
    return { files, links, isCut: false, unread };
  } finally {
    await reader.file.close();
  }
}

/** Windows' own zip writer uses backslashes. */
function pathOf(name: Buffer): string {
  return name.toString().replaceAll("\\", "/");
}

async function nextHeaderAt(archive: StoredArchive, from: number): Promise<number> {
  let [carried, at] = [Buffer.alloc(0), from];
  for await (const chunk of archive.chunks(from)) {
    const bytes = Buffer.concat([carried, chunk]);
    const found = bytes.indexOf(LOCAL_HEADER);
    if (found >= 0) return at - carried.length + found;
    [carried, at] = [bytes.subarray(1 - LOCAL_HEADER.length), at + chunk.length];
  }
  return archive.sizeBytes;
}

/** A cut zip has lost the directory at its end, which is all that yauzl reads, but each file has a header of its own. */
async function* filesBeforeCut(archive: StoredArchive): AsyncGenerator<PassingFile> {
  const file = new SequentialFile(archive);
  const header = Buffer.alloc(LOCAL_HEADER_BYTES);
  try {
    for (let at = 0; (await file.read(header, at)) === header.length && header.indexOf(LOCAL_HEADER) === 0; ) {
      const [flags, method, declared] = [header.readUInt16LE(6), header.readUInt16LE(8), header.readUInt32LE(18)];
      requireReadable(archive, flags, method);
      const name = Buffer.alloc(header.readUInt16LE(26));
      await file.read(name, at + header.length);
      const start = at + dataOffset(header);
      const isSized = !(flags & SIZE_FOLLOWS) && declared !== ZIP64_SIZE;
      at = isSized ? start + declared : await nextHeaderAt(archive, start);
      const sizeBytes = isSized ? header.readUInt32LE(22) : at - start;
      yield { path: pathOf(name), sizeBytes, body: unpacked(archive, { start, length: at - start, method }) };
    }
  } finally {
    await file.close();
  }
}

export async function indexZip(archive: StoredArchive): Promise<ArchiveIndex> {
  try {
    return await readDirectory(archive);
  } catch (error) {
    if (error instanceof InputError) throw error;
    return { ...(await indexInOnePass(archive, () => filesBeforeCut(archive))), isCut: true };
  }
}
