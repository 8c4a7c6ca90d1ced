import type { LogFile } from "../../sources/source.ts";
import { plural } from "../../text/format.ts";
import { noteEtcdLine, noteOtherLine } from "../complaints.ts";
import type { GapEvent } from "../events.ts";
import type { LogRecord } from "../formats/record.ts";
import type { KubernetesReader } from "../kubernetes/reader.ts";
import type { Line } from "../lines/line.ts";
import { findRow, type Reading, readMessage } from "../messages/index.ts";
import { k3sRows } from "../messages/k3s.ts";
import { lineTime, newStreamClock } from "../time/line-time.ts";
import {
  type HostLine,
  isAnotherProgramsEntry,
  namesEtcdsProcess,
  readHostLine,
  readSuppression,
  writerOnHost,
} from "../wrappers/host-lines.ts";
import { suggestsOtherProgram } from "../wrappers/is-etcd-line.ts";
import { prefixWriter } from "../wrappers/prefix.ts";
import { type Writer, writerName } from "../wrappers/stream-names.ts";
import { readSupervisorLine } from "../wrappers/supervisor-lines.ts";
import type { RecordReaderState } from "./state.ts";

const MAX_AWAITING = 10;

/** Reads what the programs that share etcd's log say of it. */
export class OtherLines {
  constructor(
    private readonly state: RecordReaderState,
    private readonly file: LogFile,
    private readonly kubernetes: KubernetesReader,
    private readonly emitLine: (
      line: Line,
      record: LogRecord,
      reading: Reading,
      prefix: string,
      writer: Writer,
    ) => void,
    private readonly emitGap: (event: GapEvent) => void,
  ) {}

  /** systemd and the kernel tell how etcd's process ended. Their lines never make a member, and count as skipped. */
  readHostLine(line: Line, text: string): boolean {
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

  readSuppression(line: Line, text: string): boolean {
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

  skip(line: Line, text: string): void {
    const { state } = this;
    this.kubernetes.readAmongOthers(line, text, state.writers.section);
    state.counts.skippedLines++;
    state.sawOtherProgram ||= suggestsOtherProgram(text);
    const said = readSupervisorLine(text);
    noteOtherLine(state.complaints, text, said?.record);
    if (said) this.readK3sLine({ ...line, text }, said);
    state.isSharedLog ||= isAnotherProgramsEntry(text);
  }

  private readK3sLine(line: Line, said: HostLine): void {
    const { state } = this;
    const [row] = findRow(said.record.message, said.record.message) ?? [];
    if (!row || !k3sRows.includes(row) || this.giveToMember(line, said)) return;
    // A line that only ends trouble says nothing by itself.
    if (row.signal || state.awaitingMember.length > 0)
      state.awaitingMember = [...state.awaitingMember, structuredClone(line)].slice(-MAX_AWAITING);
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

  /** An alarm outlasts a restart, so what k3s said before etcd's first line still counts. */
  endAwaiting(): void {
    for (const line of this.state.awaitingMember.splice(0)) {
      const said = readSupervisorLine(line.text);
      if (said) this.giveToMember(line, said);
    }
  }
}
