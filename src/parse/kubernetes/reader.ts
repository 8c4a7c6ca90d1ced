import { clockIn } from "../../sources/locate/contents.ts";
import type { KnownClock, LogFile } from "../../sources/source.ts";
import { NO_TIME } from "../../text/format.ts";
import { componentNamed, type OtherProgram } from "../../text/kubernetes-components.ts";
import { clip, detach } from "../../text/safe.ts";
import type { KubernetesEvent, LineRef } from "../events.ts";
import { type KlogHeader, klogHeader, klogTime } from "../formats/klog.ts";
import type { Line } from "../lines/line.ts";
import { parseEpoch, parseTimestamp } from "../time/timestamp.ts";
import { prefixTime, prefixWriter } from "../wrappers/prefix.ts";
import { isAuditEvent, readAuditEvent } from "./calls.ts";
import type { KubernetesFact, Sufferer } from "./facts.ts";
import { INFO_SOURCES, type KubernetesRow, rowFor } from "./messages.ts";

export interface KubernetesReaderState {
  /** Lines read since they were last reported. */
  readonly lines: Map<OtherProgram | Sufferer, number>;
  /** The latest of etcd's lines in this file, which has the year and zone that klog's lack. */
  etcdAtMs: number;
  etcdText: string;
  /** Events that wait for such a line. */
  undated: { readonly event: KubernetesEvent; readonly header: KlogHeader }[];
  lastMs: number;
  sawKlog: boolean;
  /** The start of a failed dial whose address is spread over the lines that follow. */
  dial: string | null;
}

const MAX_UNDATED = 1000;
const MAX_KEPT_LENGTH = 1000;
const MAX_READ_LENGTH = 8192;
const MAX_PREFIX_LENGTH = 300;
/** Programs that run the whole control plane, and write all of its lines to one log. */
const HOLDS_COMPONENTS = /(?:^|\s)(?:k3s|k0s|rke2|kubelite)\S*$/;
/** k3s and kube-vip do not write theirs through klog. */
const LAST_WORDS = /level=fatal|restarting kube-vip/;
const OWN_TIME = /"ts":(?:"([^"]+)"|([\d.e+]+))|\btime="?(\d{4}-[^" ]+)/;

const [LETTER_I, LETTER_T, SPACE, OPEN_BRACKET] = [73, 84, 32, 91];
/** From the start of klog's header, whose process ID is padded to seven digits. */
const SOURCE_AT = "I0304 10:15:00.101000       1 ".length;
const INFO_SOURCE_BYTES = INFO_SOURCES.map((name) => Buffer.from(name));

export function newKubernetesReaderState(): KubernetesReaderState {
  return {
    lines: new Map(),
    etcdAtMs: NO_TIME,
    etcdText: "",
    undated: [],
    lastMs: NO_TIME,
    sawKlog: false,
    dial: null,
  };
}

function holdsAt(bytes: Buffer, at: number, wanted: Buffer): boolean {
  let index = 0;
  while (index < wanted.length && bytes[at + index] === wanted[index]) index++;
  return index === wanted.length;
}

/** Tells from its bytes a line that no row reads, as most of an apiserver's are: level I, or a trace's later line. */
export function isRoutineLine(bytes: Buffer, at: number): boolean {
  if (bytes[at] === LETTER_T) return bytes[at + "Trace".length] === OPEN_BRACKET;
  if (bytes[at] !== LETTER_I || bytes[at + 5] !== SPACE || bytes[at + SOURCE_AT - 1] !== SPACE) return false;
  for (const name of INFO_SOURCE_BYTES) if (holdsAt(bytes, at + SOURCE_AT, name)) return false;
  return true;
}

/** Reads the lines of Kubernetes' components, in a file of their own or among etcd's. They never make a member. */
export class KubernetesReader {
  constructor(
    private readonly state: KubernetesReaderState,
    private readonly file: LogFile,
    private readonly notes: Set<string>,
    private readonly emit: (event: KubernetesEvent) => void,
  ) {}

  /** A line of a file that is all one program's. */
  readOwn(line: Line, part: string, program: OtherProgram): void {
    const text = this.joinDial(part);
    if (program === "audit") this.readAudit(line, text);
    else this.readRow(line, text, rowFor(text.slice(0, MAX_READ_LENGTH)), program, this.file.stream.origin);
  }

  /** A line that is not etcd's, in a file that may hold anything. `section` is the heading that it stands under. */
  readAmongOthers(line: Line, part: string, section: string): void {
    const text = this.joinDial(part);
    if (isAuditEvent(text)) {
      this.count("audit");
      this.readAudit(line, text);
      return;
    }
    const header = klogHeader(text);
    this.state.sawKlog ||= header !== null;
    const prefix = text.slice(0, header?.at ?? Math.max(0, text.slice(0, MAX_PREFIX_LENGTH).search(/\{"|time=/)));
    // k0s names the component after the line.
    const named = componentNamed(`${section} ${prefix} ${/ component=(\S+)/.exec(text.slice(-80))?.[1] ?? ""}`);
    if (named) this.count(named);
    // etcdctl's retries and errors look like the apiserver's, and come without klog's lines.
    const mayBeTheirs = named || header || LAST_WORDS.test(text) || (this.state.sawKlog && text.includes('"ts":'));
    const row = mayBeTheirs ? rowFor(text.slice(0, MAX_READ_LENGTH)) : undefined;
    if (!row) return;
    const writer = `${section} ${prefixWriter(prefix.replace(/time=.*/, ""))}`.trim();
    const isAnother = writer !== "" && !HOLDS_COMPONENTS.test(writer);
    const component = named ?? (isAnother ? null : typeof row.writer === "function" ? row.writer(text) : row.writer);
    if (!component) return;
    if (!named) this.count(component);
    const node = /kube-(?:apiserver|controller-manager|scheduler|vip)-([\w.-]+)|^([\w.-]+) (?:k3s|k0s|rke2)/.exec(
      writer,
    );
    this.readRow(line, text, row, component, node?.[1] ?? node?.[2] ?? this.file.stream.origin);
  }

  /** Some versions of gRPC print the address as indented JSON. Its last line, with the error, is read as the whole. */
  private joinDial(text: string): string {
    const { dial } = this.state;
    if (text.endsWith("failed to connect to {")) this.state.dial = detach(clip(text, MAX_KEPT_LENGTH));
    if (dial === null) return text;
    const address = dial.endsWith("{") && /"Addr": "[^"]{1,300}"/.exec(text)?.[0];
    if (address) this.state.dial = detach(dial + address);
    const errorAt = text.indexOf("}. Err: ");
    if (errorAt < 0) return text;
    this.state.dial = null;
    return text.includes("createTransport") ? text : dial + text.slice(errorAt);
  }

  private count(program: OtherProgram | Sufferer): void {
    this.state.lines.set(program, (this.state.lines.get(program) ?? 0) + 1);
  }

  noteEtcdLine(atMs: number, text: string): void {
    if (atMs === NO_TIME) return;
    this.state.etcdAtMs = atMs;
    this.state.etcdText = text;
    if (this.state.undated.length > 0) this.flush();
  }

  /** Gives up waiting for a line of etcd's. */
  flush(): void {
    const clock = this.clock();
    for (const { event, header } of this.state.undated.splice(0)) {
      if (!clock)
        this.notes.add(`${this.file.name} has no year, nor has etcd's log beside it, so their times may not match.`);
      this.emit({ ...event, atMs: klogTime(header, clock) });
    }
  }

  private clock(): KnownClock | null {
    const { etcdAtMs, etcdText } = this.state;
    if (etcdAtMs === NO_TIME) return this.file.clock ?? null;
    const zoneOffsetMs = (clockIn(etcdText) ?? this.file.clock)?.zoneOffsetMs ?? 0;
    return { atMs: etcdAtMs, zoneOffsetMs, isNow: false };
  }

  private readAudit(line: Line, text: string): void {
    if (/^\s*(?:\[\s*\{|[[{]\s*$)/.test(text))
      this.notes.add(`${this.file.name} is not one audit event to a line, and names no client; convert it with jq -c.`);
    const call = readAuditEvent(text);
    if (call) this.emit(this.eventOf(line, call.text, call.atMs, "kube-apiserver", null, call.fact));
  }

  private readRow(
    line: Line,
    text: string,
    row: KubernetesRow | undefined,
    component: Sufferer,
    node: string | null,
  ): void {
    const fact = row?.fact(text.slice(0, MAX_READ_LENGTH), component);
    if (!fact) return;
    if (line.frameTime !== "") {
      this.state.lastMs = parseTimestamp(line.frameTime) || this.state.lastMs;
      this.emit(this.eventOf(line, text, this.state.lastMs, component, node, fact));
      return;
    }
    const header = klogHeader(text);
    const prefix = header ? text.slice(0, header.at) : text.slice(0, MAX_PREFIX_LENGTH).split(/\{"|time=/)[0];
    const [, iso, epoch, logrus] = header ? [] : (OWN_TIME.exec(text) ?? []);
    const wrapper = prefixTime(prefix ?? "");
    const ownMs = epoch ? parseEpoch(Number(epoch)) : parseTimestamp(iso ?? logrus ?? "");
    const clock = header && wrapper?.precision !== "zoned" ? this.clock() : null;
    const atMs =
      ownMs || (wrapper?.precision === "zoned" ? wrapper.ms : header ? klogTime(header, clock) : this.state.lastMs);
    const event = this.eventOf(line, text.slice(header?.at ?? 0), atMs, component, node, fact);
    this.state.lastMs = atMs;
    if (!header || clock || wrapper?.precision === "zoned") this.emit(event);
    else if (this.state.undated.push({ event, header }) >= MAX_UNDATED) this.flush();
  }

  private eventOf(
    line: Line,
    text: string,
    atMs: number,
    component: Sufferer,
    node: string | null,
    fact: KubernetesFact,
  ): KubernetesEvent {
    const { name: source, stream } = this.file;
    return kubernetesEvent(
      { source, line: line.number, offset: line.offset, text },
      atMs,
      component,
      node ?? stream.host,
      fact,
    );
  }
}

function kubernetesEvent(
  whole: LineRef,
  atMs: number,
  component: Sufferer,
  node: string | null,
  fact: KubernetesFact,
): KubernetesEvent {
  const line = { ...whole, text: detach(clip(whole.text, MAX_KEPT_LENGTH)) };
  const wholeText = whole.text.length > MAX_KEPT_LENGTH ? whole.text.slice(0, MAX_READ_LENGTH) : undefined;
  return { type: "kubernetes", atMs, component, node, line, wholeText, fact };
}

/** Reads a recorded line afresh. Null if no row reads it any more. */
export function rereadKubernetesLine(
  line: LineRef,
  atMs: number,
  component: Sufferer,
  node: string | null,
): KubernetesEvent | null {
  const { text } = line;
  const fact = isAuditEvent(text) ? readAuditEvent(text)?.fact : rowFor(text)?.fact(text, component);
  return fact ? kubernetesEvent(line, atMs, component, node, fact) : null;
}
