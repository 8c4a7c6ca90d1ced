import type { OpenFile } from "../files/file-system.ts";
import { DamagedGzipError } from "../inflate.ts";
import type { ArchivedFile } from "./archive.ts";

/** The tailer begins each read a little before the end of the last. */
const KEPT_BYTES = 4096;

/** Reads at any offset from a file that can only be streamed. Going back, or far ahead, starts the stream afresh. */
export class SequentialFile implements OpenFile {
  damage?: string;
  private chunks: AsyncIterator<Buffer> | null = null;
  /** Bytes that have been taken from the stream, and the offset of the first. */
  private held = Buffer.alloc(0);
  private heldAt = 0;

  constructor(private readonly file: Pick<ArchivedFile, "chunks">) {}

  async read(into: Buffer, offset: number): Promise<number> {
    if (!this.chunks || offset < this.heldAt || offset > this.heldAt + this.held.length) {
      await this.close();
      this.chunks = this.file.chunks(offset)[Symbol.asyncIterator]();
      this.heldAt = offset;
    }
    let source: Buffer = this.held.subarray(offset - this.heldAt);
    let length = 0;
    for (;;) {
      const copied = source.copy(into, length);
      length += copied;
      source = source.subarray(copied);
      const next = length < into.length ? await this.chunks.next().catch((error: unknown) => this.note(error)) : null;
      if (!next || next.done) break;
      source = next.value;
    }
    const kept = Math.min(length, KEPT_BYTES);
    this.held = Buffer.concat([into.subarray(length - kept, length), source]);
    this.heldAt = offset + length - kept;
    return length;
  }

  private note(error: unknown): null {
    if (!(error instanceof DamagedGzipError)) throw error;
    this.damage = "its data in the archive is damaged";
    return null;
  }

  async close(): Promise<void> {
    await this.chunks?.return?.();
    this.chunks = null;
    this.held = Buffer.alloc(0);
  }
}
