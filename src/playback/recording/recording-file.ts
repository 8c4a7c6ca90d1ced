import { constants, createGzip } from "node:zlib";
import { errorCode, errorMessage } from "../../sources/errors.ts";
import { formatBytes } from "../../text/format.ts";
import { type Entry, FORMAT, MAX_UNPACKED_BYTES, VERSION } from "./format.ts";

/** Entries that have piled up this far would otherwise fill the memory of a host in trouble. */
const MAX_BACKLOG_BYTES = 128_000_000;
/** The compressor gives one chunk for each turn of the event loop, in which a megabyte of history is read. */
const CHUNK_BYTES = 1024 * 1024;
const BATCH_BYTES = 8 * CHUNK_BYTES;
/** The last note and gzip's trailer must still fit within the limit. */
const RESERVED_BYTES = 300;
/** Data that does not compress grows by less than this share. */
const WORST_GROWTH = 1.001;

/** What a recording is written to. */
export interface Output {
  writeFile(data: Buffer): Promise<void>;
  stat(): Promise<{ readonly dev: number }>;
  close(): Promise<void>;
}

/** Compresses entries into one file. The caller never waits for it, and a failure only stops the file. */
export class RecordingFile {
  /** Compressed so far, whether or not the disk has taken them yet. */
  storedBytes = 0;
  unpackedBytes = 0;
  /** Why it stopped before it was closed. */
  failure: string | null = null;
  private readonly gzip = createGzip({ chunkSize: CHUNK_BYTES });
  private queue: Buffer[] = [];
  private queuedBytes = 0;
  private isClosed = false;
  private wantsFlush = false;
  private compressing: Promise<void> | null = null;
  private writing: Promise<void> = Promise.resolve();
  private canWrite = true;

  constructor(
    private readonly output: Output,
    private readonly maxBytes: number,
  ) {
    this.gzip.on("data", (chunk: Buffer) => this.store(chunk));
    this.gzip.write(`${JSON.stringify({ format: FORMAT, version: VERSION })}\n`);
  }

  add(entry: Entry): void {
    if (this.isClosed || this.failure) return;
    const line = Buffer.from(`${JSON.stringify(entry)}\n`);
    this.unpackedBytes += line.length;
    if (this.unpackedBytes > MAX_UNPACKED_BYTES)
      this.failure = `it reached its limit of ${formatBytes(MAX_UNPACKED_BYTES)} of text`;
    else if (this.queuedBytes > MAX_BACKLOG_BYTES) this.failure = "lines came faster than they could be compressed";
    else {
      this.queue.push(line);
      this.queuedBytes += line.length;
    }
    if (this.failure) void this.close();
    else if (this.queuedBytes >= CHUNK_BYTES) this.startCompressing();
  }

  /** Hands all that has been added to the kernel, so that it outlives this process. A sync would add to etcd's trouble. */
  flush(): void {
    this.wantsFlush = true;
    this.startCompressing();
  }

  async close(): Promise<void> {
    if (!this.isClosed) {
      this.isClosed = true;
      this.startCompressing();
    }
    await this.compressing;
    await this.writing;
  }

  private startCompressing(): void {
    this.compressing ??= Promise.resolve().then(() => this.compress());
  }

  private async compress(): Promise<void> {
    while (this.queue.length > 0 && (this.wantsFlush || this.isClosed || this.queuedBytes >= CHUNK_BYTES)) {
      this.wantsFlush = false;
      this.gzip.write(this.takeBatch());
      this.wantsFlush ||= this.queue.length > 0;
      await new Promise<void>((resolve) => this.gzip.flush(constants.Z_SYNC_FLUSH, resolve));
    }
    if (!this.isClosed && !this.failure) {
      this.compressing = null;
      return;
    }
    const note: Entry = { type: "note", text: `The recording stopped before the watch did, as ${this.failure}.` };
    await new Promise((resolve) => this.gzip.on("end", resolve).end(this.failure ? `${JSON.stringify(note)}\n` : ""));
    this.writing = this.writing.then(() => this.output.close()).catch(() => {});
  }

  /** Takes only what would fit even if it did not compress at all, so that the limit never cuts an entry. */
  private takeBatch(): Buffer {
    const roomBytes = (this.maxBytes - RESERVED_BYTES - this.storedBytes) / WORST_GROWTH;
    let [count, bytes] = [0, 0];
    for (const { length } of this.queue) {
      if (bytes + length > roomBytes || bytes > BATCH_BYTES) break;
      [count, bytes] = [count + 1, bytes + length];
    }
    const batch = Buffer.concat(this.queue.splice(0, count));
    this.queuedBytes -= bytes;
    if (count === 0) this.stop(`it reached its limit of ${formatBytes(this.maxBytes)}`);
    return batch;
  }

  /** The chunks that wait for a slow disk are compressed, and the limit on the file bounds them too. */
  private store(chunk: Buffer): void {
    this.storedBytes += chunk.length;
    this.writing = this.writing
      .then(() => (this.canWrite ? this.output.writeFile(chunk) : undefined))
      .catch((error: unknown) => {
        this.canWrite = false;
        this.stop(errorCode(error) === "ENOSPC" ? "its disk is full" : `a write failed (${errorMessage(error)})`);
        this.startCompressing();
      });
  }

  private stop(reason: string): void {
    this.failure ??= reason;
    this.queue = [];
    this.queuedBytes = 0;
  }
}
