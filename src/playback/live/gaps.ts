import type { GapEvent } from "../../parse/events.ts";
import type { Source, SourceStatus } from "../../sources/source.ts";
import { SECOND_MS } from "../../text/format.ts";

/** The session looks once a second, and a loaded host may delay it by about as much again. */
const MIN_PAUSE_MS = 3 * SECOND_MS;

export function sourceLost({ name, host = null }: Source, why: string, fromMs: number): GapEvent {
  const message = `${why.replace(/\.$/, "")}.`;
  return { type: "gap", source: name, host, streamKey: null, why: "source-lost", message, fromMs, toMs: null };
}

/** Notices the times in which a watch did not read: a source was lost, or etcdscope itself stood still. */
export class GapWatch {
  private readonly open = new Map<Source, GapEvent>();
  private lookedAt: number | null = null;

  /** `nowMs` is on the log's clock. */
  constructor(
    private readonly nowMs: () => number,
    private readonly emit: (event: GapEvent) => void,
  ) {}

  noteStatus(source: Source, status: SourceStatus): void {
    const gap = this.open.get(source);
    if (status.state === "disconnected" || status.state === "unreadable") {
      if (gap) return;
      const lost = sourceLost(source, status.message, this.nowMs() - (status.silentMs ?? 0));
      this.open.set(source, lost);
      this.emit(lost);
    } else if (gap && status.state !== "loading") {
      this.open.delete(source);
      this.emit({ ...gap, toMs: Math.max(gap.fromMs, this.nowMs()) });
    }
  }

  /** Call it once a second, after the history has been read. */
  look(): void {
    const before = this.lookedAt;
    this.lookedAt = performance.now();
    const pauseMs = this.lookedAt - (before ?? this.lookedAt);
    if (pauseMs < MIN_PAUSE_MS) return;
    const toMs = this.nowMs();
    const message = "etcdscope itself was paused, and measured nothing.";
    const gap = { source: "etcdscope", host: null, streamKey: null, why: "paused", message } as const;
    this.emit({ type: "gap", ...gap, fromMs: toMs - pauseMs, toMs });
  }
}
