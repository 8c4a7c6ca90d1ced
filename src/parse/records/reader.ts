import type { LogFile } from "../../sources/source.ts";
import { componentNamed } from "../../text/kubernetes-components.ts";
import { noteClientLine, noteEtcdLine } from "../complaints.ts";
import type { GapEvent, LineEvent } from "../events.ts";
import { NO_FIELDS } from "../formats/json.ts";
import { klogHeader } from "../formats/klog.ts";
import type { LogRecord } from "../formats/record.ts";
import type { KubernetesReader } from "../kubernetes/reader.ts";
import { lineEvent } from "../line-event.ts";
import type { Line } from "../lines/line.ts";
import { type Reading, readMessage } from "../messages/index.ts";
import { lineTime } from "../time/line-time.ts";
import { identityLabels } from "../wrappers/envelope.ts";
import { type Found, type FoundRecord, findNextRecord, findRecord } from "../wrappers/find-record.ts";
import { holdsEtcdText, isClientRecord, provesEtcd, readBareLine } from "../wrappers/is-etcd-line.ts";
import { prefixWriter } from "../wrappers/prefix.ts";
import {
  addWriter,
  isRepeat,
  namesEtcd,
  openSection,
  refuseMixedMembers,
  sectionOf,
  type Writer,
  writerName,
  writerOfStandardError,
} from "../wrappers/stream-names.ts";
import { OtherLines } from "./other-lines.ts";
import type { RecordReaderState } from "./state.ts";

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
  private readonly others: OtherLines;

  constructor(
    private readonly state: RecordReaderState,
    private readonly file: LogFile,
    private readonly kubernetes: KubernetesReader,
    private readonly emit: (event: LineEvent) => void,
    emitGap: (event: GapEvent) => void,
  ) {
    this.others = new OtherLines(state, file, kubernetes, this.emitLine.bind(this), emitGap);
  }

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
    if (!isEtcds) this.others.skip(line, line.text);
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
      this.others.skip(line, text);
      return;
    }
    if (this.others.readHostLine(line, text) || this.others.readSuppression(line, text)) return;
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
    else this.others.skip(line, text);
  }

  private accept(line: Line, record: LogRecord, reading: Reading, prefix: string, name: string): void {
    const { state } = this;
    const writer = state.writers.known.get(name) ?? addWriter(state.writers, name, this.file.stream);
    if (prefix.includes(" etcd[")) state.writers.lastProcess = { name, prefix };
    if (state.awaitingMember.length > 0) this.others.endAwaiting();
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
