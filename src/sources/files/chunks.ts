import { DisconnectedError, InputError } from "../errors.ts";
import { DamagedGzipError } from "../inflate.ts";
import { displayPath, type FileEntry, type FileSystem, type OpenFile } from "./file-system.ts";

export class FileGoneError extends InputError {}

/** A file's bytes from `offset` to its end. Each chunk is valid until the next is asked for. */
export async function* readChunks(
  file: OpenFile,
  path: string,
  offset: number,
  scratch: Buffer,
  onRead?: (bytes: number) => void,
): AsyncGenerator<Buffer> {
  for (let at = offset; ; at += scratch.length) {
    const length = await file.read(scratch, at, path);
    if (length === null) throw new FileGoneError(`${path} was moved or deleted while it was being read`);
    onRead?.(length);
    if (length > 0) yield scratch.subarray(0, length);
    if (file.damage) throw new DamagedGzipError(file.damage);
    if (length < scratch.length) return;
  }
}

export async function* skipBytes(chunks: AsyncIterable<Buffer>, count: number): AsyncGenerator<Buffer> {
  let left = count;
  for await (const chunk of chunks) {
    if (chunk.length > left) yield chunk.subarray(left);
    left = Math.max(0, left - chunk.length);
  }
}

const CHUNK_BYTES = 64 * 1024;

/** Opens a file and gives its bytes as stored. Each chunk is valid until the next is asked for. */
export async function* fileChunks(
  files: FileSystem,
  entry: FileEntry,
  offset = 0,
  chunkBytes = CHUNK_BYTES,
  onRead?: (bytes: number) => void,
): AsyncGenerator<Buffer> {
  const file = await files.open(entry);
  if (!file) throw new FileGoneError(`${displayPath(files, entry.path)} was moved or deleted while it was being read`);
  try {
    yield* takeBytes(
      readChunks(file, entry.path, offset, Buffer.allocUnsafe(chunkBytes), onRead),
      entry.sizeBytes - offset,
    );
  } finally {
    await file.close();
  }
}

export async function* takeBytes(chunks: AsyncIterable<Buffer>, count: number): AsyncGenerator<Buffer> {
  let left = count;
  for await (const chunk of chunks) {
    if (left > 0) yield chunk.subarray(0, left);
    left -= chunk.length;
    if (left <= 0) return;
  }
}

/** The first bytes, one character each. What cannot be read is left off: reading the file itself will say why. */
export async function openingOf(chunks: AsyncIterable<Buffer>, count: number): Promise<string> {
  let text = "";
  try {
    for await (const chunk of takeBytes(chunks, count)) text += chunk.toString("latin1");
  } catch (error) {
    if (error instanceof DisconnectedError) throw error;
  }
  return text;
}
