import { type GapEvent, type InputEvent, noCounts, type ParseEvent } from "../../parse/events.ts";
import type { StreamRef } from "../../sources/source.ts";
import { redact } from "../../text/redact.ts";
import { type Recording, trackKeyOf } from "./builder.ts";
import { CarryOver, type LoggedEvent } from "./carry-over.ts";
import type { TrackedLine } from "./played.ts";

type Write = (event: ParseEvent, fileStream: StreamRef) => void;

/** Streams of pods that are long gone are forgotten past this. */
const MAX_STREAMS = 64;
const NO_STREAM: StreamRef = { key: "", label: "", origin: null, host: null };

/**
 * Makes each file of a rolling recording stand by itself, and keeps a watch that has started again from recording the
 * history that the folder holds already.
 */
export class Continuity {
  private readonly carried = new Map<string, CarryOver>();
  private readonly openGaps = new Map<string, GapEvent>();
  /** By stream, while its history is being passed over: the last line that the folder holds of it. */
  private readonly recordedUpTo: Map<string, TrackedLine>;
  /** By a file's stream: the lines that were passed over, and are yet to be taken off its counts. */
  private readonly passedOver = new Map<string, number>();
  private earlier: Recording | null;
  /** The time of the latest line. */
  latestMs = 0;

  constructor(
    earlier: Recording | null,
    private readonly write: Write,
  ) {
    this.earlier = earlier;
    this.recordedUpTo = new Map(
      earlier?.logs.flatMap(({ log, ending }) => ending.slice(-1).map((last) => [log.stream.key, last] as const)),
    );
  }

  take(event: ParseEvent, fileStream = NO_STREAM): void {
    if (event.type === "input") this.write(this.withoutPassedOver(event, fileStream), fileStream);
    else if (event.type !== "gap") this.takeLine(event, fileStream);
    else {
      if (event.toMs === null) this.openGaps.set(event.source, event);
      else if (event.why === "source-lost") this.openGaps.delete(event.source);
      this.write(event, fileStream);
    }
  }

  /** Call it with the time once the watch knows it. It accounts for the time since the watch before this one ended. */
  noteStart(nowMs: number): void {
    if (!this.earlier) return;
    const { openGaps, endMs } = this.earlier;
    this.earlier = null;
    const toMs = Math.max(endMs, nowMs);
    for (const gap of openGaps) if (!this.openGaps.has(gap.source)) this.write({ ...gap, toMs }, NO_STREAM);
    const message = "etcdscope was not running, and measured nothing.";
    const gap = { source: "etcdscope", host: null, streamKey: null, why: "paused", message } as const;
    this.write({ type: "gap", ...gap, fromMs: endMs, toMs }, NO_STREAM);
  }

  /** Writes what a new file must begin with. */
  beginFile(): void {
    for (const [key, carried] of this.carried) if (!this.recordedUpTo.has(key)) this.writeCarried(carried);
    for (const gap of this.openGaps.values()) this.write(gap, NO_STREAM);
  }

  private takeLine(event: LoggedEvent, fileStream: StreamRef): void {
    const key = trackKeyOf(event.type, event.type === "line" ? event.stream : fileStream);
    const known = this.carried.get(key);
    this.latestMs = event.atMs;
    const carried = known ?? new CarryOver(fileStream);
    // The map is kept in the order of the streams' latest lines.
    this.carried.delete(key);
    this.carried.set(key, carried);
    const [oldest = key] = this.carried.keys();
    if (this.carried.size > MAX_STREAMS) this.carried.delete(oldest);
    const [lastMs, lastText] = this.recordedUpTo.get(key) ?? [];
    if (lastMs !== undefined && event.atMs <= lastMs) {
      carried.take(event);
      if (event.type === "line") this.passedOver.set(fileStream.key, (this.passedOver.get(fileStream.key) ?? 0) + 1);
      if (event.atMs === lastMs && redact(event.wholeText ?? event.line.text) === lastText)
        this.endHistory(key, carried);
      return;
    }
    if (lastMs !== undefined) this.endHistory(key, carried);
    if (lastMs !== undefined && !known && event.type === "line") this.write(lostLines(event, lastMs), fileStream);
    carried.take(event);
    this.write(event, fileStream);
  }

  private endHistory(key: string, carried: CarryOver): void {
    this.recordedUpTo.delete(key);
    this.writeCarried(carried);
  }

  private writeCarried(carried: CarryOver): void {
    const events = carried.events();
    for (const event of events) this.write(event, carried.fileStream);
    const lines = events.filter(({ type }) => type === "line").length;
    this.write({ type: "input", counts: { ...noCounts(), lines, etcdLines: lines }, notes: [] }, carried.fileStream);
  }

  private withoutPassedOver(event: InputEvent, { key }: StreamRef): InputEvent {
    const { counts } = event;
    const passedOver = this.passedOver.get(key) ?? 0;
    if (passedOver === 0) return event;
    const repeated = Math.min(passedOver, counts.etcdLines, counts.lines);
    this.passedOver.set(key, passedOver - repeated);
    // Where all of etcd's lines had been recorded, so had the others among them.
    const rest = { ...counts, lines: counts.lines - repeated, etcdLines: counts.etcdLines - repeated };
    return { ...event, counts: rest.etcdLines === 0 ? noCounts() : rest, logs: [] };
  }
}

/** The log no longer reaches back to where the folder's last file ends. */
function lostLines({ line, stream, atMs }: LoggedEvent & { type: "line" }, fromMs: number): GapEvent {
  const message = `The lines before those of ${line.source} were gone when etcdscope started again.`;
  const place = { source: line.source, host: stream.host, streamKey: stream.key };
  return { type: "gap", ...place, why: "lines-dropped", message, fromMs, toMs: atMs };
}
