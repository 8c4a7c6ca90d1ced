import { InputError } from "../../sources/errors.ts";
import type { StreamRef } from "../../sources/source.ts";
import { listInWords, NO_TIME, SECOND_MS, shortId } from "../../text/format.ts";
import { detach } from "../../text/safe.ts";
import { newStreamClock, type StreamClock } from "../time/line-time.ts";
import { writerOrigin } from "./prefix.ts";

/** One of the programs whose lines share a file. */
export interface Writer {
  readonly stream: StreamRef;
  readonly clock: StreamClock;
  /** The times that its lines have covered. */
  firstMs: number;
  latestMs: number;
  /** `opened`: its section has just been opened again. `repeating`: with lines that have been read before. */
  again: "no" | "opened" | "repeating";
  /** The members that its lines have named as their writer, the latest last, and how often an earlier one came back. */
  memberIds: string[];
  returns: number;
}

export interface WritersState {
  /** The heading of the dump section that is being read, or empty. */
  section: string;
  /** Only writers that have shown themselves to be etcd, by section and prefix. */
  readonly known: Map<string, Writer>;
  /** The latest line that the journal has under etcd's own name: its writer, and its prefix. */
  lastProcess: { readonly name: string; readonly prefix: string } | null;
}

/** More than this means a prefix that varies by line in a way not foreseen. The rest then share the file's own stream. */
const MAX_WRITERS = 64;

/** `kubectl cluster-info dump`; `minikube logs`, and `tail` given several files. */
const SECTION =
  /^\s{0,8}(?:==== (START|END) logs for container (\S+) of pod (\S+) ====|(?:\* )?==> (.{1,300}) <==)\s*$/;

/** The section that a heading opens: empty for one that closes a section, null for any other line. */
export function sectionOf(text: string): string | null {
  const [heading, edge, container, pod, title] = SECTION.exec(text) ?? [];
  if (!heading) return null;
  return edge === "END" ? "" : detach(title ?? `${pod} ${container}`);
}

export function openSection(state: WritersState, section: string): void {
  state.section = section;
  const writer = section === "" ? undefined : state.known.get(section);
  if (writer) writer.again = "opened";
}

/** Whether a line was read before, as when a dump is pasted twice. `tail -f` opens a section again for new lines. */
export function isRepeat(writer: Writer, atMs: number): boolean {
  if (writer.again === "opened") {
    const wentBack = atMs === writer.firstMs || (atMs > writer.firstMs && atMs < writer.latestMs - SECOND_MS);
    writer.again = wentBack && atMs !== NO_TIME ? "repeating" : "no";
  }
  if (writer.firstMs === NO_TIME) writer.firstMs = atMs;
  if (atMs <= writer.latestMs) return writer.again === "repeating";
  writer.latestMs = atMs;
  writer.again = "no";
  return false;
}

/** Logs that were put one after another go back to a member once or twice at most. */
const MAX_RETURNS = 2;
const MAX_REMEMBERED_IDS = 16;

/** Most lines do not name their member, so lines that several members wrote in turn cannot be given to the right one. */
export function refuseMixedMembers(writer: Writer, id: string | null | undefined, fileName: string): void {
  const { memberIds } = writer;
  if (!id || id === memberIds.at(-1)) return;
  if (memberIds.includes(id) && ++writer.returns > MAX_RETURNS)
    throw new InputError(
      `${fileName} mixes the lines of members ${listInWords(memberIds.map(shortId))}, and most lines do not say whose they are; add --prefix to kubectl logs, or give each member's log or unit by itself`,
    );
  writer.memberIds = [...memberIds.filter((other) => other !== id), detach(id)].slice(-MAX_REMEMBERED_IDS);
}

export function writerName(state: WritersState, prefixWriter: string): string {
  return state.section && prefixWriter ? `${state.section} ${prefixWriter}` : state.section || prefixWriter;
}

const HOST_AND_PROCESS = /(\S{1,253}) +(\S{1,100})\[(\d{1,10})\]: $/;
/** Docker's journald driver gives every container the ID of dockerd, so the ID alone does not show a wrapper. */
const WRAPPER_TAG = /etcd|^(?:ba)?sh$|\.sh$/;

/**
 * etcd writes to the journal under its own name, but its panics, and raft's lines in 3.4, go to standard error. The
 * journal names those after the script that started it, with the same process ID.
 */
export function writerOfStandardError({ known, lastProcess }: WritersState, name: string, prefix: string): string {
  if (!lastProcess || known.has(name)) return name;
  const [, host, tag = "", pid] = HOST_AND_PROCESS.exec(prefix) ?? [];
  const [, etcdsHost, , etcdsPid] = HOST_AND_PROCESS.exec(lastProcess.prefix) ?? [];
  const isSameProcess = pid !== undefined && host === etcdsHost && pid === etcdsPid && WRAPPER_TAG.test(tag);
  return isSameProcess ? lastProcess.name : name;
}

export function addWriter(state: WritersState, name: string, file: StreamRef): Writer {
  if (name !== "" && state.known.size >= MAX_WRITERS) return state.known.get("") ?? addWriter(state, "", file);
  // minikube heads each of a member's containers with its own ID.
  const origin = writerOrigin(name.replace(/ \[[0-9a-f]+\]$/, ""));
  const stream = name === "" ? file : { key: `${file.key} ${name}`, label: origin, origin, host: file.host };
  const writer: Writer = {
    stream,
    clock: newStreamClock(),
    firstMs: NO_TIME,
    latestMs: NO_TIME,
    again: "no",
    memberIds: [],
    returns: 0,
  };
  state.known.set(name, writer);
  return writer;
}

/** Whether a name is that of etcd's own container or unit, rather than a sibling's or a sentence that mentions etcd. */
export function namesEtcd(name: string): boolean {
  return name.split(" ").length <= 3 && /(?:^|[\s/_-])etcd(?:[-_]?\d+)?(?: \[[0-9a-f]+\])?$/.test(name);
}
