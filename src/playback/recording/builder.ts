import type { Interval } from "../../cluster/spans.ts";
import { type GapEvent, noCounts } from "../../parse/events.ts";
import { FileParser } from "../../parse/file-parser.ts";
import type { LogFile, StreamRef } from "../../sources/source.ts";
import { NO_TIME, SECOND_MS } from "../../text/format.ts";
import { EntryWriter } from "./entries.ts";
import type { Entry, EntryOf, LineEntry, Version1Entry } from "./format.ts";
import type { PlayedEvent, TrackedLine } from "./played.ts";
import { eventTrack, type RecordedCapture, Track } from "./track.ts";

/** The recorded lines of one stream. */
export interface RecordedLog extends RecordedCapture {
  readonly firstMs: number;
  readonly count: number;
  /** Its last few lines, by which another capture of the same log is recognised. */
  readonly ending: readonly TrackedLine[];
}

/** The replies of one probe about one host or endpoint. */
export interface RecordedSeries extends Pick<EntryOf<"reply">, "probe" | "stream"> {
  /** The times in which it was answered without a break, oldest first. */
  readonly answered: Interval[];
  readonly isFailing: boolean;
  /** Of the latest reply that had any. */
  readonly lastText: string;
}

export interface Recording {
  readonly name: string;
  /** It was read as one of a folder's rolling set of files. */
  readonly isRolling: boolean;
  readonly logs: readonly RecordedLog[];
  readonly events: RecordedCapture;
  readonly series: readonly RecordedSeries[];
  /** When the watch began and ended, on the log's clock. NO_TIME if it was cut before that was written. */
  readonly startMs: number;
  readonly endMs: number;
  /** In a folder, the time from which this file is whole. Its earlier lines are only those that say how things stand. */
  readonly continuesMs: number | null;
  readonly openGaps: readonly GapEvent[];
}

/** Lines that are dated to the second can be alike in two members' logs, but not so many in a row. */
export const ENDING_LINES = 4;
/** Past this, the file is not what `--record` wrote. */
const MAX_LOGS = 10_000;
/** The probes that count something ask at least every 4 s. */
const MAX_REPLY_PAUSE_MS = 10 * SECOND_MS;

interface GrowingLog {
  readonly track: Track;
  readonly firstMs: number;
  count: number;
  readonly ending: TrackedLine[];
}

/** The lines of Kubernetes that stand among etcd's are in an order of their own, so they get a track of their own. */
export function trackKeyOf(type: LineEntry["type"], { key }: StreamRef): string {
  return type === "line" ? key : `Kubernetes in ${key}`;
}

export function seriesKeyOf({ probe, stream }: Pick<RecordedSeries, "probe" | "stream">): string {
  return `${probe}\0${stream.key}\0${stream.origin}`;
}

/** Gathers entries into a recording that can be played. */
export class RecordingBuilder {
  private readonly declared = new Map<number, EntryOf<"log">>();
  private readonly logs = new Map<string, GrowingLog>();
  private readonly events: Track;
  private readonly series = new Map<string, RecordedSeries>();
  private readonly writer = new EntryWriter((entry) => this.take(entry));
  private readonly version1Files = new Map<number, FileParser>();
  private lastVersion1File = 0;
  private startMs = NO_TIME;
  private endMs = NO_TIME;
  private continuesMs: number | null = null;
  private readonly openGaps = new Map<string, GapEvent>();

  constructor(
    private readonly name: string,
    private readonly isRolling = false,
  ) {
    this.events = eventTrack(name);
  }

  /** Throws for an entry that does not fit the ones before it. */
  take(entry: Entry): void {
    switch (entry.type) {
      case "log":
        if (this.declared.has(entry.log) || this.declared.size >= MAX_LOGS) throw new Error("one log too many");
        this.declared.set(entry.log, entry);
        return;
      case "line":
      case "kubernetes":
        this.addLine(entry);
        return;
      case "input":
        this.addEvent({ ...entry, counts: { ...noCounts(), ...entry.counts } });
        return;
      case "reply":
        this.addReply(entry);
        return;
      case "continues":
        this.continuesMs = entry.atMs;
        return;
      case "gap":
        if (entry.toMs === null) this.openGaps.set(entry.source, entry);
        else if (entry.why === "source-lost") this.openGaps.delete(entry.source);
        this.addEvent(entry);
        return;
      case "note":
        this.note(entry.text, 0);
        return;
      case "clock":
        this.addEvent({ type: "probe", probe: "clock", atMs: entry.atMs });
        [this.startMs, this.endMs] = [this.startMs || entry.atMs, entry.atMs];
        return;
      default:
        this.takeVersion1(entry);
    }
  }

  /** A parser whose lines go into the recording, as if a watch had recorded them. */
  parserFor(log: LogFile): FileParser {
    return new FileParser(log, (event) => this.writer.write(event, log.stream));
  }

  note(text: string, damagedLines: number): void {
    this.addEvent({ type: "input", counts: { ...noCounts(), damagedLines }, notes: [text] });
  }

  finish(): Recording {
    for (const parser of this.version1Files.values()) parser.end();
    const logs = Array.from(this.logs.values(), ({ track, ...summary }) => ({ ...track.capture(), ...summary }));
    const { name, isRolling, startMs, endMs, continuesMs } = this;
    const [series, openGaps] = [[...this.series.values()], [...this.openGaps.values()]];
    return { name, isRolling, logs, events: this.events.capture(), series, startMs, endMs, continuesMs, openGaps };
  }

  private addEvent(event: PlayedEvent): void {
    this.events.add(event);
  }

  private addReply(entry: EntryOf<"reply">): void {
    const { probe, stream, atMs, reply } = entry;
    const key = seriesKeyOf(entry);
    const earlier = this.series.get(key);
    if (!earlier && this.series.size >= MAX_LOGS) throw new Error("one probe too many");
    const answered = earlier?.answered ?? [];
    if ("text" in reply) {
      const open = earlier?.isFailing ? undefined : answered.at(-1);
      if (open && atMs - open.endMs <= MAX_REPLY_PAUSE_MS) answered[answered.length - 1] = { ...open, endMs: atMs };
      else answered.push({ startMs: atMs, endMs: atMs });
    }
    const lastText = "text" in reply ? reply.text : (earlier?.lastText ?? "");
    this.series.set(key, { probe, stream, answered, isFailing: "problem" in reply, lastText });
    this.addEvent({ ...entry, type: "probe" });
  }

  private addLine(entry: LineEntry): void {
    const declared = this.declared.get(entry.log);
    if (!declared) throw new Error("a line of no log");
    const etcds = [entry.atMs, entry.text, declared.source, entry.line, entry.offset] as const;
    const line: TrackedLine = entry.type === "line" ? etcds : [...etcds, entry.component, entry.node];
    const log = this.logFor(entry, declared.source, declared.stream);
    log.track.add(line);
    log.count++;
    if (log.ending.push(line) > ENDING_LINES) log.ending.shift();
  }

  private logFor({ type, atMs }: LineEntry, name: string, own: StreamRef): GrowingLog {
    const stream = { ...own, key: trackKeyOf(type, own) };
    let log = this.logs.get(stream.key);
    if (!log) {
      log = { track: new Track({ name, stream, named: true }, "lines"), firstMs: atMs, count: 0, ending: [] };
      this.logs.set(stream.key, log);
    }
    return log;
  }

  /** Version 1 holds each file's text, which is parsed now as the file itself would be. */
  private takeVersion1(entry: Version1Entry): void {
    const parser = this.version1Files.get(entry.file);
    if (entry.type === "file" && !parser && this.version1Files.size < MAX_LOGS)
      this.version1Files.set(entry.file, this.parserFor(entry.log));
    else if (!parser || entry.type === "file") throw new Error("an entry of no file");
    else if (entry.type === "cut") parser.cut(entry.reason);
    else {
      this.restOtherFile(entry.file);
      parser.write(Buffer.from(entry.text));
    }
  }

  /** A parser holds back a file's first lines, which must not come after those of the file that followed it. */
  private restOtherFile(file: number): void {
    if (file === this.lastVersion1File) return;
    this.version1Files.get(this.lastVersion1File)?.rest(true);
    this.lastVersion1File = file;
  }
}
