import type { ParseEvent } from "../parse/events.ts";
import { readCaptures } from "../playback/read-all.ts";
import type { Recording } from "../playback/recording/read.ts";
import type { Capture } from "../sources/capture.ts";
import { InputError } from "../sources/errors.ts";
import type { TimeRange } from "../store/state.ts";
import { formatDateTime, NO_TIME } from "../text/format.ts";
import type { Options } from "./options.ts";

export function hasSpan({ since, until }: Options): boolean {
  return [since, until].some((option) => option?.isRelative);
}

export function rangeEndingAt({ since, until }: Options, endMs: number): TimeRange {
  const [sinceMs = null, untilMs = null] = [since?.at(endMs), until?.at(endMs)];
  if (sinceMs !== null && untilMs !== null && sinceMs > untilMs) {
    throw new InputError(
      `--since (${formatDateTime(sinceMs)}) is after --until (${formatDateTime(untilMs)}); swap them`,
    );
  }
  return { sinceMs, untilMs };
}

/** In a captured log a span counts back from its last line, or a recording's end, so that the answer is the same on any day. */
export async function rangeInCaptures(
  options: Options,
  captures: readonly Capture[],
  recordings: readonly Recording[],
): Promise<TimeRange> {
  let lastMs = Math.max(NO_TIME, ...recordings.map(({ endMs }) => endMs));
  if (hasSpan(options) && lastMs === NO_TIME) {
    if (captures.some(({ seeking }) => seeking === "forward"))
      throw new InputError(
        "a span counts back from the last line, and this pipe is too long to hold; give --since and --until as ISO times, or save the log to a file",
      );
    // Not its highest time, which is an earlier line's if the clock was set back.
    const lastOfStream = new Map<string, number>();
    const etcdLogs = captures.filter(({ log }) => !log.program);
    await readCaptures(etcdLogs, (event) => {
      if (event.type === "line") lastOfStream.set(event.stream.key, event.atMs);
    });
    lastMs = Math.max(NO_TIME, ...lastOfStream.values());
  }
  const range = rangeEndingAt(options, lastMs);
  // Where a folder's oldest files are gone, the lines that were carried over from them are no whole log.
  const wholeFromMs = Math.min(...recordings.map(({ continuesMs }) => continuesMs ?? NO_TIME));
  const isRolled = recordings.length > 0 && wholeFromMs > (range.sinceMs ?? NO_TIME);
  if (isRolled && range.untilMs !== null && range.untilMs < wholeFromMs)
    throw new InputError(
      `--until is before ${formatDateTime(wholeFromMs)}, and the recording no longer reaches further back`,
    );
  return isRolled ? { ...range, sinceMs: wholeFromMs } : range;
}

/** Keeps a range that misses the log from passing for a quiet etcd. */
export class RangeCoverage {
  private firstMs = Number.POSITIVE_INFINITY;
  private lastMs = NO_TIME;

  constructor(private readonly range: TimeRange) {}

  take(event: ParseEvent): void {
    if (event.type !== "line" || event.atMs === NO_TIME) return;
    this.firstMs = Math.min(this.firstMs, event.atMs);
    this.lastMs = Math.max(this.lastMs, event.atMs);
  }

  /** Notes for the report. A log that ends before `--since` is no error: a healthy etcd may log nothing for hours. */
  check(): string[] {
    const { sinceMs, untilMs } = this.range;
    if (this.lastMs === NO_TIME) return [];
    const extent = `the log runs from ${formatDateTime(this.firstMs)} to ${formatDateTime(this.lastMs)}`;
    if (untilMs !== null && untilMs < this.firstMs)
      throw new InputError(`--until (${formatDateTime(untilMs)}) is before the first line; ${extent}`);
    return sinceMs !== null && sinceMs > this.lastMs ? [`No line was counted, as --since is later: ${extent}.`] : [];
  }
}
