/** Unpacks deflated data, as far as it is sound. */

import { Readable, type Transform } from "node:stream";
import type { Zlib } from "node:zlib";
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

type Chunks = AsyncIterable<Buffer>;

const TRAILER_BYTES = 8;
/** So much is kept to go over again. It holds about 300 MB of etcd's log. */
const MAX_KEPT_BYTES = 16 * 1024 * 1024;
/** zlib gives at most 16 KiB a step, for which no packer needs this much. */
const MAX_STEP_BYTES = 32 * 1024;

/** A stream reads ahead, so the chunks must not share a buffer. */
export async function* through(chunks: Chunks | Iterable<Buffer>, transform: Transform): AsyncGenerator<Buffer> {
  const input = Readable.from(chunks, { highWaterMark: 1 }).on("error", (error) => transform.destroy(error));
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

function* byteByByteFrom(bytes: Buffer, from: number): Generator<Buffer> {
  yield bytes.subarray(0, from);
  for (let at = from; at < Math.min(bytes.length, from + MAX_STEP_BYTES); at++) yield bytes.subarray(at, at + 1);
}

/** What the step that failed had unpacked before it met the damage. */
async function* outputOfLastStep(output: Chunks, deliveredBytes: number): AsyncGenerator<Buffer> {
  let position = 0;
  try {
    for await (const chunk of output) {
      if (position + chunk.length > deliveredBytes) yield chunk.subarray(Math.max(0, deliveredBytes - position));
      position += chunk.length;
    }
  } catch (error) {
    if (!(error instanceof DamagedGzipError)) throw error;
  }
}

/**
 * zlib drops the output of a step that fails. Most damage shows only in the checksum, so that gets a step of its own.
 * After any other, the data is unpacked again, and the failed step is taken a byte at a time.
 */
export async function* inflated(chunks: Chunks, create: () => Transform & Zlib): AsyncGenerator<Buffer> {
  const kept: Buffer[] = [];
  let [packedBytes, deliveredBytes] = [0, 0];
  async function* packed(): AsyncGenerator<Buffer> {
    for await (const chunk of chunks) {
      const copy = Buffer.from(chunk);
      if (packedBytes < MAX_KEPT_BYTES) kept.push(copy);
      packedBytes += copy.length;
      if (copy.length > TRAILER_BYTES) yield copy.subarray(0, -TRAILER_BYTES);
      yield copy.subarray(-TRAILER_BYTES);
    }
  }
  const inflater = create();
  try {
    for await (const chunk of through(packed(), inflater)) {
      deliveredBytes += chunk.length;
      if (inflater.bytesWritten > MAX_KEPT_BYTES) kept.length = 0;
      yield chunk;
    }
  } catch (error) {
    if (error instanceof DamagedGzipError && !error.isTruncated && kept.length > 0) {
      const again = through(byteByByteFrom(Buffer.concat(kept), inflater.bytesWritten), create());
      yield* outputOfLastStep(again, deliveredBytes);
    }
    throw error;
  }
}
