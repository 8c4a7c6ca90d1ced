import type { Readable } from "node:stream";
import { plainBytes } from "./decode.ts";
import { DamagedGzipError } from "./inflate.ts";
import type { ByteSink, LogFile, Receiver, Source } from "./source.ts";

/** A pause this long means that the writer has nothing more for now. */
const CAUGHT_UP_MS = 30;
/** The history that `kubectl logs -f` sends first has ended by then, and an unfinished line is not going to be finished. */
const STILL_MS = 400;
/** An etcd that never pauses must still come to count as live. */
const MAX_HISTORY_MS = 3000;
const FULL_CHUNK_BYTES = 16 * 1024;

export function pipeLog(name: string): LogFile {
  return { name, stream: { key: name, label: name, origin: null, host: null }, named: true };
}

/** Writes the chunks to the sink, and ends it. */
export async function writeAll(
  chunks: AsyncIterable<Buffer>,
  sink: ByteSink,
  onChunk?: (bytes: number) => void,
): Promise<void> {
  try {
    for await (const chunk of chunks) {
      sink.write(chunk);
      onChunk?.(chunk.length);
    }
  } catch (error) {
    if (!(error instanceof DamagedGzipError)) throw error;
    sink.cut(error.message);
  }
  sink.end();
}

/** Standard input, or a named pipe. */
export class PipeSource implements Source {
  constructor(
    readonly name: string,
    private readonly input: Readable,
  ) {}

  async check(): Promise<void> {}

  async readOnce(receiver: Receiver): Promise<void> {
    await writeAll(plainBytes(this.input), receiver.open(pipeLog(this.name)));
  }

  async follow(receiver: Receiver, signal: AbortSignal): Promise<void> {
    const sink = receiver.open(pipeLog(this.name));
    let doneBytes = 0;
    let firstAt: number | undefined;
    let isLive = false;
    const goLive = (): void => {
      isLive = true;
      receiver.status({ state: "following", file: this.name });
    };
    // A timer cannot throw to the caller, but destroying the input can.
    const rest = (still: boolean) => (): void => {
      try {
        sink.rest(still);
        if (still && doneBytes > 0) goLive();
      } catch (error) {
        this.input.destroy(error as Error);
      }
    };
    const timers = [setTimeout(rest(false), CAUGHT_UP_MS), setTimeout(rest(true), STILL_MS)];
    signal.addEventListener("abort", () => this.input.destroy());
    receiver.status({ state: "waiting", message: `waiting for lines on ${this.name}`, hints: [] });
    try {
      await writeAll(plainBytes(this.input), sink, (bytes) => {
        doneBytes += bytes;
        firstAt ??= performance.now();
        for (const timer of timers) timer.refresh();
        if (isLive) return;
        if (bytes < FULL_CHUNK_BYTES && performance.now() - firstAt > MAX_HISTORY_MS) goLive();
        else receiver.status({ state: "loading", doneBytes, totalBytes: null });
      });
      receiver.status({ state: "ended" });
    } catch (error) {
      if (!signal.aborted) throw error;
      sink.end();
    } finally {
      for (const timer of timers) clearTimeout(timer);
    }
  }
}
