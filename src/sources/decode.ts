import { Readable, type Transform } from "node:stream";
import { getEncoding } from "encoding-sniffer/sniffer";
import { errorCode } from "./errors.ts";

/** The compressed data ended early or is corrupt. Everything before that point has been delivered. */
export class DamagedGzipError extends Error {
  constructor(
    message: string,
    readonly isTruncated = false,
  ) {
    super(message);
  }
}

/** The byte order mark decides the encoding, and without one it is UTF-8. */
const BY_BOM = { defaultEncoding: "utf-8", maxBytes: 3 };

type Chunks = AsyncIterable<Buffer>;

function isGzip(head: Buffer): boolean {
  return head[0] === 0x1f && head[1] === 0x8b;
}

/** False for UTF-8, which the parser takes as stored, so that a reader can go on from a byte offset. */
export function needsDecoding(head: Buffer): boolean {
  return isGzip(head) || getEncoding(head, BY_BOM) !== "UTF-8";
}

/** The first `length` bytes or more, and the chunks from the start again. */
export async function peek(chunks: Chunks, length: number): Promise<{ head: Buffer; all: Chunks }> {
  const iterator = chunks[Symbol.asyncIterator]();
  let head = Buffer.alloc(0);
  while (head.length < length) {
    const next = await iterator.next();
    if (next.done) break;
    head = Buffer.concat([head, next.value]);
  }
  async function* all(): AsyncGenerator<Buffer> {
    try {
      if (head.length > 0) yield head;
      if (head.length >= length) yield* { [Symbol.asyncIterator]: () => iterator };
    } finally {
      await iterator.return?.();
    }
  }
  return { head, all: all() };
}

export async function* through(chunks: Chunks, transform: Transform): AsyncGenerator<Buffer> {
  // A stream reads ahead, and a reader of files reuses its buffer.
  async function* copies(): AsyncGenerator<Buffer> {
    for await (const chunk of chunks) yield Buffer.from(chunk);
  }
  const input = Readable.from(copies(), { highWaterMark: 1 }).on("error", (error) => transform.destroy(error));
  try {
    for await (const chunk of input.pipe(transform)) yield typeof chunk === "string" ? Buffer.from(chunk) : chunk;
  } catch (error) {
    const code = errorCode(error);
    if (!code?.startsWith("Z_")) throw error;
    // A stream that fails still holds the output that it had not yet handed over.
    for (let rest = transform.read(); rest; rest = transform.read()) yield rest;
    const isTruncated = code === "Z_BUF_ERROR";
    throw new DamagedGzipError(`the gzip data is ${isTruncated ? "truncated" : "corrupt"}`, isTruncated);
  } finally {
    input.destroy();
  }
}

const TRAILER_BYTES = 8;

/** zlib drops the output of a write that fails. Most damage shows only in the checksum, so that gets its own write. */
async function* withTrailerApart(chunks: Chunks): AsyncGenerator<Buffer> {
  for await (const chunk of chunks) {
    if (chunk.length > TRAILER_BYTES) yield chunk.subarray(0, -TRAILER_BYTES);
    yield chunk.subarray(-TRAILER_BYTES);
  }
}

/** The same bytes, or what they hold if they open as gzip does, whatever the file is called. */
export async function* gunzipped(chunks: Chunks): AsyncGenerator<Buffer> {
  const { head, all } = await peek(chunks, 2);
  yield* isGzip(head) ? through(withTrailerApart(all), (await import("node:zlib")).createGunzip()) : all;
}

/** A file's text in UTF-8. */
export async function* plainBytes(chunks: Chunks): AsyncGenerator<Buffer> {
  const { head, all } = await peek(gunzipped(chunks), 2);
  const isUtf8 = getEncoding(head, BY_BOM) === "UTF-8";
  yield* isUtf8 ? all : through(all, new (await import("encoding-sniffer")).DecodeStream(BY_BOM));
}
