import { bareRecord, type LogRecord } from "../formats/record.ts";
import { prefixWriter } from "./prefix.ts";
import type { Writer, WritersState } from "./stream-names.ts";

const UNIT = String.raw`[\w@.:\\-]{1,200}\.service`;
/** The units whose main process is etcd or holds it. A backup or defrag job's unit is named after etcd too. */
const ETCDS_UNIT =
  /^(?:etcd\d?(?:-(?:member|events|server))?(?:@[\w.-]+)?|snap\.[\w.-]{1,40}etcd(?:\.etcd)?|k3s|k0scontroller)\.service$/;
const SYSTEMD = new RegExp(String.raw`(?<=^|systemd(?:\[1\])?: )(${UNIT}): `);
const KERNEL = /(?:(?:Memory cgroup out|Out) of memory: )?Killed process \d+ \((?:etcd|k3s(?:-server)?)\)/;
const SUPPRESSED = new RegExp(String.raw`Suppressed (\d{1,12}) messages from (?:/system\.slice/)?(${UNIT})`);
const MAX_PREFIX_LENGTH = 600;

/** What systemd or the kernel says about etcd's process. */
export interface HostLine {
  readonly prefix: string;
  /** Its `unit` is the systemd unit that it is about, or `kernel`. */
  readonly record: LogRecord;
}

export function readHostLine(text: string): HostLine | null {
  const head = text.slice(0, MAX_PREFIX_LENGTH);
  const fromSystemd = SYSTEMD.exec(head);
  const at = (fromSystemd ?? KERNEL.exec(head))?.index;
  if (at === undefined) return null;
  const record = bareRecord(text.slice(at).trim());
  const message = record.text.slice(fromSystemd?.[0].length ?? 0);
  return { prefix: text.slice(0, at), record: { ...record, unit: fromSystemd?.[1] ?? "kernel", message } };
}

export function isAnotherProgramsEntry(text: string): boolean {
  const program = /\d\d:\d\d:\d\d\S* +\S+ +([^\s:[]+)(?:\[\d+\])?: /.exec(text.slice(0, MAX_PREFIX_LENGTH))?.[1];
  return program !== undefined && !program.startsWith("systemd");
}

export function namesEtcdsProcess({ record: { unit } }: HostLine): boolean {
  return unit === "kernel" || ETCDS_UNIT.test(unit);
}

/** journald drops the lines of a unit that logs too fast, and says so when it lets them through again. */
export function readSuppression(text: string): (HostLine & { readonly count: number }) | null {
  const match = SUPPRESSED.exec(text.slice(0, MAX_PREFIX_LENGTH));
  return (
    match && {
      prefix: text.slice(0, match.index),
      record: { ...bareRecord(text), unit: match[2] ?? "" },
      count: Number(match[1]),
    }
  );
}

/** The etcd on the host that wrote the line. Undefined if there is none, or several that cannot be told apart. */
export function writerOnHost({ known }: WritersState, { prefix, record }: HostLine): Writer | undefined {
  const host = prefixWriter(prefix).replace(/(?:^| )(?:systemd(?:-journald?)?|journal|kernel)$/, "");
  const names = [...known.keys()].filter((name) => host === "" || name === "" || name.startsWith(`${host} `));
  // A host may run an etcd of its own beside k3s.
  const isK3s = record.unit.startsWith("k3s") || record.message.includes("(k3s");
  const fitting = names.filter((name) => name === "" || /\bk3s$/.test(name) === isK3s);
  const named = fitting.length > 1 ? fitting.filter((name) => name !== "") : fitting;
  return named.length === 1 ? known.get(named[0] ?? "") : undefined;
}
