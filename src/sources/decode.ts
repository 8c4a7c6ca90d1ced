import { getEncoding } from "encoding-sniffer/sniffer";
import { inflated, through } from "./inflate.ts";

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

/** A reader of files reuses its buffer. */
async function* copies(chunks: Chunks): AsyncGenerator<Buffer> {
  for await (const chunk of chunks) yield Buffer.from(chunk);
}

/** The same bytes, or what they hold if they open as gzip does, whatever the file is called. */
export async function* gunzipped(chunks: Chunks): AsyncGenerator<Buffer> {
  const { head, all } = await peek(chunks, 2);
  yield* isGzip(head) ? inflated(all, (await import("node:zlib")).createGunzip) : all;
}

/** A file's text in UTF-8. */
export async function* plainBytes(chunks: Chunks): AsyncGenerator<Buffer> {
  const { head, all } = await peek(gunzipped(chunks), 2);
  const isUtf8 = getEncoding(head, BY_BOM) === "UTF-8";
  yield* isUtf8 ? all : through(copies(all), new (await import("encoding-sniffer")).DecodeStream(BY_BOM));
}
