import { InputError } from "../sources/errors.ts";
import type { ByteSink, LogFile } from "../sources/source.ts";
import { NO_TIME } from "../text/format.ts";
import { takeComplaint } from "./complaints.ts";
import { type InputCounts, type LogRead, noCounts, type ParseEvent } from "./events.ts";
import { isRoutineLine, KubernetesReader, newKubernetesReaderState } from "./kubernetes/reader.ts";
import { readCriFrame } from "./lines/cri.ts";
import { LineJoiner, newJoinerState } from "./lines/join-split-lines.ts";
import { newOrderState, OrderGuard } from "./lines/newest-first.ts";
import { afterOpening, newOpeningState } from "./lines/opening.ts";
import { gatheredBytes, type LineHandler, newLineState, splitLines, takeUnfinished } from "./lines/split-lines.ts";
import { readMessage } from "./messages/index.ts";
import { RecordReader } from "./records/reader.ts";
import { newRecordReaderState } from "./records/state.ts";
import { newWrongYearState, WrongYearGuard } from "./time/wrong-year.ts";
import { asWritten, findRecord } from "./wrappers/find-record.ts";

const NO_BYTES = Buffer.alloc(0);
const OPEN_BRACE = 123;
export const NO_ETCD_LINES = "has no etcd lines.";
/** A line costs as much to look at however short it is, and a small .gz can hold hundreds of millions. */
const MAX_SHORT_LINES = 1_000_000;
const SHORT_LINE_BYTES = 16;
const NO_LOG = {
  binary: {
    what: "a binary file",
    fix: "give etcd's log as text or .gz, or name a .tar.gz or .zip (unpack other archives first; UTF-16 needs its byte order mark; for a journal, use journalctl)",
  },
  recording: {
    what: "a recording",
    fix: "open it with etcdscope replay FILE or etcdscope report FILE",
  },
  events: { what: "the output of watch --json", fix: "make a recording with: etcdscope watch --record FILE" },
} as const;
const TOO_LONG_NOTE = "Lines over 16 MiB were skipped and counted as damaged.";

/** Plain data, so that a replay can copy it at a checkpoint and carry on from there later. */
export function newParserState() {
  return {
    opening: newOpeningState(),
    lines: newLineState(),
    rejoin: newJoinerState(),
    records: newRecordReaderState(),
    order: newOrderState(),
    kubernetes: newKubernetesReaderState(),
    /** Lines that are not empty, since an offset; all of etcd's; and those not yet in a `LogRead`. */
    totals: { lines: 0, sinceOffset: 0, etcdLines: 0, unlistedLines: 0 },
    wrongYear: newWrongYearState(),
  };
}

export type ParserState = ReturnType<typeof newParserState>;

/** Turns one file's bytes into events. However the bytes are divided among calls, the events are the same. */
export class FileParser implements ByteSink, LineHandler {
  private readonly joiner: LineJoiner;
  private readonly order: OrderGuard;
  private readonly kubernetes: KubernetesReader;
  private readonly wrongYear: WrongYearGuard;

  constructor(
    private readonly file: LogFile,
    private readonly emit: (event: ParseEvent) => void,
    readonly state: ParserState = newParserState(),
  ) {
    const { notes } = state.records;
    this.wrongYear = new WrongYearGuard(state.wrongYear, (note) => this.damage(note), emit);
    this.order = new OrderGuard(state.order, file.name, notes, (event) => this.wrongYear.take(event));
    if (state.opening.kind === null && state.opening.held.length === 0) {
      for (const note of file.notes ?? []) notes.add(note);
      if (file.loss) this.damage(file.loss);
    }
    this.kubernetes = new KubernetesReader(state.kubernetes, file, notes, emit);
    const reader = new RecordReader(state.records, file, this.kubernetes, (event) => this.order.take(event), emit);
    this.joiner = new LineJoiner(state.rejoin, {
      read: (line, found) => reader.read(line, found),
      lost: (reason) => this.damage(reason === "too-long" ? TOO_LONG_NOTE : "A split line's last piece is missing."),
    });
  }

  write(bytes: Buffer): void {
    this.split(bytes, false);
    this.reportInput();
    this.refuseShortLines();
  }

  rest(still: boolean): void {
    if (still || this.state.opening.held.length > 16) this.split(NO_BYTES, true);
    if (still && this.endsWithWholeRecord()) takeUnfinished(this.state.lines, this);
    if (still) this.joiner.flushWrapped();
    this.flushEvents(still);
  }

  cut(reason: string): void {
    this.split(NO_BYTES, true);
    const { records } = this.state;
    const damagedBefore = records.counts.damagedLines;
    this.finishLines();
    // The line that was cut in two may have counted itself.
    records.counts.damagedLines = Math.max(damagedBefore + 1, records.counts.damagedLines);
    records.notes.add(`${this.file.name}: ${reason}; what came before was read.`);
    this.flushEvents(true);
  }

  end(): void {
    this.split(NO_BYTES, true);
    this.finishLines();
    const { records } = this.state;
    const toldNothing = records.writers.known.size === 0 && this.state.kubernetes.lastMs === NO_TIME;
    if (this.file.named && !this.file.program && toldNothing) records.notes.add(`${this.file.name} ${NO_ETCD_LINES}`);
    this.flushEvents(true);
  }

  line(bytes: Buffer, start: number, end: number, number: number, offset: number): void {
    const { program, skipBytes = 0 } = this.file;
    if (offset < skipBytes) return;
    this.state.records.counts.lines++;
    if (end > start) this.state.totals.lines++;
    const frame = readCriFrame(bytes, start, end);
    if (program) {
      const from = frame?.payloadStart ?? start;
      if (isRoutineLine(bytes, from)) return;
      const frameTime = frame ? bytes.toString("latin1", start, frame.timeEnd) : "";
      const text = bytes.toString("utf8", from, end);
      // Docker wraps each line in JSON.
      const opened = text.startsWith('{"log":') ? findRecord(text) : null;
      this.kubernetes.readOwn(
        { text, frameTime, number, offset },
        opened?.kind === "text" ? opened.text : asWritten(text),
        program,
      );
      return;
    }
    if (!frame) {
      this.joiner.take({ text: bytes.toString("utf8", start, end), frameTime: "", number, offset });
      return;
    }
    const { timeEnd, payloadStart, channel, isPartial } = frame;
    if (isPartial || (this.joiner.hasOpenPieces && this.joiner.hasPiecesFor(channel))) {
      const prefix = `${bytes.toString("latin1", start, timeEnd)} ${channel} `;
      this.joiner.takePiece(channel, bytes.subarray(payloadStart, end), { prefix, number, offset }, !isPartial);
      return;
    }
    const frameTime = bytes[payloadStart] === OPEN_BRACE ? "" : bytes.toString("latin1", start, timeEnd);
    this.joiner.take({ text: bytes.toString("utf8", payloadStart, end), frameTime, number, offset });
  }

  empty(count: number): void {
    if (this.state.lines.offset <= (this.file.skipBytes ?? 0)) return;
    const { counts, inCrashText } = this.state.records;
    counts.lines += count;
    if (!inCrashText) counts.skippedLines += count;
  }

  tooLong(): void {
    this.state.records.counts.lines++;
    this.damage(TOO_LONG_NOTE);
  }

  private split(bytes: Buffer, flush: boolean): void {
    const { opening, lines, records } = this.state;
    const text = afterOpening(opening, bytes, flush);
    if (opening.kind === null) return;
    if (opening.kind === "lf" || opening.kind === "cr") {
      splitLines(lines, text, opening.kind === "cr" ? 13 : 10, this);
      return;
    }
    const { what, fix } = NO_LOG[opening.kind];
    if (this.file.named) throw new InputError(`${this.file.name} is ${what}, not a log; ${fix}`);
    records.notes.add(`${this.file.name} is ${what} and was left out.`);
  }

  private refuseShortLines(): void {
    const { totals, lines } = this.state;
    if (totals.lines < MAX_SHORT_LINES) return;
    if (lines.offset - totals.sinceOffset < totals.lines * SHORT_LINE_BYTES)
      throw new InputError(`${this.file.name} is no log: it has a million lines in a row that average under 16 bytes`);
    Object.assign(totals, { lines: 0, sinceOffset: lines.offset });
  }

  private finishLines(): void {
    takeUnfinished(this.state.lines, this);
    this.joiner.abandonPieces();
    this.joiner.flushWrapped();
  }

  /** JSON shows its own end. A line of text is whole only as far as a rule can tell. */
  private endsWithWholeRecord(): boolean {
    const bytes = gatheredBytes(this.state.lines.unfinished);
    if (!bytes?.length) return false;
    const found = findRecord(bytes.toString());
    if (found.kind !== "record" || !found.record.intact) return false;
    if (found.record.text.endsWith("}")) return true;
    const reading = readMessage(found.record);
    return found.record.format !== "zap" && reading.isKnown && !reading.isMalformed;
  }

  private damage(note: string): void {
    this.state.records.counts.damagedLines++;
    this.state.records.notes.add(note);
  }

  private flushEvents(isWhole: boolean): void {
    this.order.flush(isWhole);
    this.wrongYear.flush();
    if (isWhole) this.kubernetes.flush();
    this.reportInput();
  }

  private reportInput(): void {
    const { records } = this.state;
    const { counts, notes } = records;
    if (notes.size === 0 && Object.values(counts).every((count) => count === 0)) return;
    records.counts = noCounts();
    this.state.totals.etcdLines += counts.etcdLines;
    this.emit({
      type: "input",
      counts: this.countsToReport(counts),
      notes: [...notes],
      logs: this.takeLogsRead(counts),
      complaint: takeComplaint(records.complaints, this.file.stream.key),
    });
    notes.clear();
  }

  /** Another program's file adds to the figures only if the user named it. */
  private countsToReport(counts: InputCounts): InputCounts {
    const { program, named } = this.file;
    const { lines } = counts;
    if (!program) return counts;
    return named ? { ...noCounts(), lines, skippedLines: lines } : noCounts();
  }

  private takeLogsRead({ lines }: InputCounts): LogRead[] {
    const { program, named, name: source } = this.file;
    const amongOthers = Array.from(this.state.kubernetes.lines, ([program, lines]) => ({ program, source, lines }));
    this.state.kubernetes.lines.clear();
    const { totals } = this.state;
    totals.unlistedLines += lines;
    // A file that was found in a folder is listed once it has shown a line of etcd's.
    if (totals.unlistedLines === 0 || (!program && (named || totals.etcdLines === 0))) return amongOthers;
    const own = { program: program ?? "etcd", source, lines: totals.unlistedLines } as const;
    totals.unlistedLines = 0;
    return [own, ...amongOthers];
  }
}
