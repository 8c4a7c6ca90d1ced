import { deflateRawSync, inflateRawSync } from "node:zlib";
import type { Capture } from "../../sources/capture.ts";
import type { LogFile } from "../../sources/source.ts";

/** A part of a recording, with one JSON value a line. Each chunk holds whole lines. */
export interface RecordedCapture extends Capture {
  /** `lines`: the `TrackedLine`s of one stream. `events`: all else, as the store takes it. */
  readonly holds: "lines" | "events";
  /** The name of the host that it was recorded on, where recordings from several are read together. */
  readonly recordedOn?: string | null;
}

const BLOCK_BYTES = 128 * 1024;

/** Holds a part of a recording in memory, in compressed blocks, so that a replay can seek in it. */
export class Track {
  private readonly blocks: { readonly end: number; readonly packed: Buffer }[] = [];
  private pending = "";

  constructor(
    private readonly log: LogFile,
    private readonly holds: RecordedCapture["holds"],
  ) {}

  add(value: unknown): void {
    this.pending += `${JSON.stringify(value)}\n`;
    if (this.pending.length >= BLOCK_BYTES) this.pack();
  }

  capture(): RecordedCapture {
    this.pack();
    const { blocks, log, holds } = this;
    return {
      log,
      holds,
      sizeBytes: blocks.at(-1)?.end ?? 0,
      seeking: "fast",
      async *chunks(offset, onRead) {
        for (const { end, packed } of blocks.filter((block) => block.end > offset)) {
          const bytes = inflateRawSync(packed).subarray(offset - end);
          onRead?.(bytes.length);
          yield bytes;
        }
      },
    };
  }

  private pack(): void {
    const bytes = Buffer.from(this.pending);
    this.pending = "";
    // The result is a slice of a larger buffer, which a copy lets go of.
    const packed = Buffer.from(deflateRawSync(bytes, { level: 1 }));
    if (bytes.length > 0) this.blocks.push({ end: (this.blocks.at(-1)?.end ?? 0) + bytes.length, packed });
  }
}

export function eventTrack(name: string): Track {
  const stream = { key: `events of ${name}`, label: name, origin: null, host: null };
  return new Track({ name, stream, named: true }, "events");
}
