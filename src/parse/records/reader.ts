import type { LogFile } from "../sources/source.ts";
import { plural } from "../text/format.ts";
import { componentNamed } from "../text/kubernetes-components.ts";
import { type ComplaintsState, newComplaintsState, noteClientLine, noteEtcdLine, noteOtherLine } from "./complaints.ts";
import { type GapEvent, type InputCounts, type LineEvent, noCounts } from "./events.ts";
import { NO_FIELDS } from "./formats/json.ts";
import { klogHeader } from "./formats/klog.ts";
import type { LogRecord } from "./formats/record.ts";
import type { KubernetesReader } from "./kubernetes/reader.ts";
import { lineEvent } from "./line-event.ts";
import type { Line } from "./lines/line.ts";
import { type Reading, readMessage } from "./messages/index.ts";
import { isK3sMessage } from "./messages/k3s.ts";
import { lineTime, newStreamClock } from "./time/line-time.ts";
import { identityLabels } from "./wrappers/envelope.ts";
import { type Found, type FoundRecord, findNextRecord, findRecord } from "./wrappers/find-record.ts";
import {
  type HostLine,
  isAnotherProgramsEntry,
  namesEtcdsProcess,
  readHostLine,
  readSuppression,
  writerOnHost,
} from "./wrappers/host-lines.ts";
import {
  holdsEtcdText,
  isClientRecord,
  provesEtcd,
  readBareLine,
  suggestsOtherProgram,
} from "./wrappers/is-etcd-line.ts";
import { prefixWriter } from "./wrappers/prefix.ts";
import type { Writer } from "./wrappers/stream-names.ts";
import {
  addWriter,
  isRepeat,
  namesEtcd,
  openSection,
  refuseMixedMembers,
  sectionOf,
  type WritersState,
  writerName,
  writerOfStandardError,
} from "./wrappers/stream-names.ts";
import { readSupervisorLine } from "./wrappers/supervisor-lines.ts";

export interface RecordReaderState {
  readonly writers: WritersState;
  counts: InputCounts;
  readonly notes: Set<string>;
  /** The lines that follow a panic or a flag error are its stack or usage text. */
  inCrashText: boolean;
  sawOtherProgram: boolean;
  /** The first unit that systemd's lines name, and whether another unit or program has written here too. */
  unit: string | null;
  isSharedLog: boolean;
  readonly complaints: ComplaintsState;
  /** The latest lines of k3s that came before any of its etcd's. */
  awaitingMember: Line[];
}

const MAX_AWAITING = 10;

export function newRecordReaderState(): RecordReaderState {
  return {
    writers: { section: "", known: new Map(), lastProcess: null },
    counts: noCounts(),
    notes: new Set(),
    inCrashText: false,
    sawOtherProgram: false,
    unit: null,
    isSharedLog: false,
    complaints: newComplaintsState(),
    awaitingMember: [],
  };
}

/** A ring buffer, such as Talos keeps, or `tail -c` begins within a line. That is no more lost than the lines before it. */
function opensMidLine({ number, text }: Line): boolean {
  return number === 1 && text.endsWith("}") && !text.includes('"level"');
}

function startedByScript(reading: Reading): Reading {
  return {
    ...reading,
    details: { ...reading.details, settings: { ...reading.details?.settings, starter: "bitnami" } },
  };
}

/** Decides whose each line is, and turns etcd's into events. */
export class RecordReader {
  constructor(
    private readonly state: RecordReaderState,
    private readonly file: LogFile,
    private readonly kubernetes: KubernetesReader,
    private readonly emit: (event: LineEvent) => void,
    private readonly emitGap: (event: GapEvent) => void,
  ) {}

  read(line: Line, found: Found): void {
    if (found.kind === "lines") {
      this.readEach(line, found.lines);
      return;
    }
    if (found.kind !== "record") {
      this.readText(line, found.kind === "text" ? found.text : line.text);
      return;
    }
    let isEtcds = false;
    let writer = "";
    for (let next: Found | null = found; next?.kind === "record"; ) {
      const { record, prefix, rest }: FoundRecord = next;
      next = findNextRecord(rest);
      if (next?.kind !== "record" && record.intact && holdsEtcdText(rest)) this.state.counts.damagedLines++;
      // An array of records names its writer only in front of the first; a lone record's may stand after it.
      if (prefix !== "") writer = prefixWriter(prefix) || writer;
      if (rest !== "" && writer === "" && next?.kind !== "record") writer = identityLabels(rest).join(" ");
      isEtcds = this.readRecord(line, record, prefix, writerName(this.state.writers, writer)) || isEtcds;
    }
    if (!isEtcds) this.skip(line, line.text);
  }

  /** The lines in one field are one line of the file, which is skipped only if none of them is etcd's. */
  private readEach(line: Line, texts: readonly string[]): void {
    const { counts } = this.state;
    const { skippedLines, etcdLines } = counts;
    for (const text of texts) this.read({ ...line, text }, findRecord(text));
    counts.skippedLines = skippedLines + (counts.etcdLines > etcdLines ? 0 : 1);
  }

  private readRecord(line: Line, record: LogRecord, prefix: string, tagged: string): boolean {
    const name = record.format === "raft" ? writerOfStandardError(this.state.writers, tagged, prefix) : tagged;
    const isKnownWriter = this.state.writers.known.has(name);
    if (record.format === "grpc") return isKnownWriter;
    const reading = readMessage(record);
    if (!reading.isKnown && isClientRecord(record)) {
      this.state.counts.clientLines++;
      noteClientLine(this.state.complaints, record);
      return false;
    }
    const isStump = !record.intact && record.unit === "" && record.fields === NO_FIELDS && !this.state.sawOtherProgram;
    if (!isKnownWriter && (!provesEtcd(record, reading.isKnown, name) || componentNamed(name))) {
      if (isStump) this.state.counts.damagedLines++;
      return isStump;
    }
    this.accept(line, record, reading, prefix, name);
    return true;
  }

  private readText(line: Line, text: string): void {
    const { state } = this;
    const section = sectionOf(text);
    if (section !== null) {
      openSection(state.writers, section);
      state.inCrashText = false;
      state.counts.skippedLines++;
      return;
    }
    if (klogHeader(text)) {
      state.counts.klogLines++;
      this.skip(line, text);
      return;
    }
    if (this.readHostLine(line, text) || this.readSuppression(line, text)) return;
    const { prefix, record, claim } = readBareLine(text);
    const tagged = writerName(state.writers, prefix === "" ? "" : prefixWriter(prefix));
    const name = claim === "crash" ? writerOfStandardError(state.writers, tagged, prefix) : tagged;
    const isKnownWriter = state.writers.known.has(name);
    const reading = claim !== "possible" || isKnownWriter ? readMessage(record) : null;
    const isAlone = name === "" && (!state.sawOtherProgram || this.file.stream.origin !== null);
    if (reading && (claim === "certain" || (reading.isKnown && (isKnownWriter || isAlone || namesEtcd(name))))) {
      this.accept(line, record, reading, prefix, name);
    } else if (state.inCrashText) return;
    else if (holdsEtcdText(text) && !opensMidLine(line)) state.counts.damagedLines++;
    else this.skip(line, text);
  }

  /** systemd and the kernel tell how etcd's process ended. Their lines never make a member, and count as skipped. */
  private readHostLine(line: Line, text: string): boolean {
    const hostLine = readHostLine(text);
    if (!hostLine || !this.isAboutEtcd(hostLine)) return false;
    this.state.inCrashText = false;
    this.skip(line, text);
    const writer = writerOnHost(this.state.writers, hostLine);
    const reading = readMessage(hostLine.record);
    if (writer && reading.isKnown) this.emitLine(line, hostLine.record, reading, hostLine.prefix, writer);
    return true;
  }

  /** A unit of an unusual name is taken for etcd's only if it is the one unit in a journal of one program. */
  private isAboutEtcd(hostLine: HostLine): boolean {
    const { state } = this;
    const { unit } = hostLine.record;
    if (unit !== "kernel") {
      state.unit ??= unit;
      state.isSharedLog ||= state.unit !== unit;
    }
    return namesEtcdsProcess(hostLine) || (!state.isSharedLog && state.writers.known.size === 1);
  }

  private readSuppression(line: Line, text: string): boolean {
    const suppression = readSuppression(text);
    if (!suppression || !this.isAboutEtcd(suppression)) return false;
    this.skip(line, text);
    const { record, prefix, count } = suppression;
    const writer = writerOnHost(this.state.writers, suppression);
    const { stream, clock } = writer ?? { stream: this.file.stream, clock: newStreamClock() };
    const toMs = lineTime({ ...clock }, record, prefix, this.state.notes, this.file);
    this.emitGap({
      type: "gap",
      source: this.file.name,
      host: stream.host,
      streamKey: stream.key,
      why: "lines-dropped",
      message: `journald dropped ${plural(count, "line")} of ${record.unit}; LogRateLimitIntervalSec=0 in the unit keeps them all.`,
      fromMs: Math.min(toMs, clock.lastMs || toMs),
      toMs,
    });
    return true;
  }

  private skip(line: Line, text: string): void {
    const { state } = this;
    this.kubernetes.readAmongOthers(line, text, state.writers.section);
    state.counts.skippedLines++;
    state.sawOtherProgram ||= suggestsOtherProgram(text);
    const said = readSupervisorLine(text);
    noteOtherLine(state.complaints, text, said?.record);
    if (said && isK3sMessage(said.record) && !this.giveToMember(line, said))
      state.awaitingMember = [...state.awaitingMember, structuredClone({ ...line, text })].slice(-MAX_AWAITING);
    state.isSharedLog ||= isAnotherProgramsEntry(text);
  }

  /** What k3s says of etcd goes with that etcd's own lines, and never makes a member. False if there is none yet. */
  private giveToMember(line: Line, { record, prefix }: HostLine): boolean {
    const { writers, complaints } = this.state;
    const writer = writers.known.get(writerName(writers, prefixWriter(prefix)));
    if (!writer) return false;
    noteEtcdLine(complaints);
    this.emitLine(line, record, readMessage(record), prefix, writer);
    return true;
  }

  private endAwaiting({ fact }: Reading): void {
    for (const line of this.state.awaitingMember.splice(0)) {
      // Before a start, they told of the process before it.
      const said = fact.kind === "start" ? null : readSupervisorLine(line.text);
      if (said) this.giveToMember(line, said);
    }
  }

  private accept(line: Line, record: LogRecord, reading: Reading, prefix: string, name: string): void {
    const { state } = this;
    const writer = state.writers.known.get(name) ?? addWriter(state.writers, name, this.file.stream);
    if (prefix.includes(" etcd[")) state.writers.lastProcess = { name, prefix };
    if (state.awaitingMember.length > 0) this.endAwaiting(reading);
    state.counts.etcdLines++;
    if ((!record.intact && !opensMidLine(line)) || reading.isMalformed) state.counts.damagedLines++;
    state.inCrashText = reading.fact.kind === "fatal";
    noteEtcdLine(state.complaints);
    const isStartedByScript = state.complaints.sawStartScript && reading.fact.kind === "start";
    this.emitLine(line, record, isStartedByScript ? startedByScript(reading) : reading, prefix, writer);
  }

  private emitLine(line: Line, record: LogRecord, reading: Reading, prefix: string, writer: Writer): void {
    const { notes } = this.state;
    const atMs = lineTime(
      writer.clock,
      record,
      line.frameTime === "" ? prefix : `${line.frameTime} ${prefix}`,
      notes,
      this.file,
    );
    this.kubernetes.noteEtcdLine(atMs, record.text);
    refuseMixedMembers(writer, reading.details?.id, this.file.name);
    if (isRepeat(writer, atMs)) {
      notes.add("A section that repeats an earlier one was read once.");
      return;
    }
    const place = { source: this.file.name, line: line.number, offset: line.offset, text: line.text };
    this.emit(lineEvent(record, reading, atMs, writer.stream, place));
  }
}
