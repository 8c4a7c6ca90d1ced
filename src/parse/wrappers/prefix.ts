import { SYSLOG_TIME, syslogTime } from "../../text/syslog-time.ts";
import { hasZone, parseTimestamp } from "../time/timestamp.ts";
import { identityLabels } from "./envelope.ts";

export interface PrefixTime {
  readonly ms: number;
  readonly precision: "zoned" | "no-zone" | "no-year";
}

const FULL_TIME = /\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d{1,12})?(?:Z| ?UTC| ?[+-]\d\d:?\d\d)?/g;

/** Words that change from line to line of one writer: stream tags, levels, dates, counters, process and request IDs. */
const VARYING_WORD =
  /^(?:std(?:out|err)|[FP]|[AP]M|(?:\w+\.)?(?:trace|debug|info|information(?:al)?|notice|warn|warning|err|error|crit|critical|fatal|panic|unknown)|[\d./]+|[0-9a-f-]{24,}|mon|tue|wed|thu|fri|sat|sun)$/i;
/** An export's row IDs: base64, or built on an epoch time. Pod and host names are not in mixed case. */
const ROW_ID = /^(?=.*[a-z])(?=.*[A-Z])[\w-]{16,}$|^\d{13}/;
/** `grep -n -C` numbers the lines around a match as `12-` or `FILE-12-`. */
const GREP_CONTEXT = /(?:^|-)\d{1,12}-(?=\s|$)/;
/** A terminal echoes the keys that are pressed while a program writes: `^C`, or `^[[A` for an arrow. */
const ECHOED_KEY = /\^(?:\[\[[\d;]{0,8}[A-Z~]|[@-_])/g;
const PROCESS_ID = /\[\d{1,10}\]:/g;
const IP_ADDRESS = /^\d+\.\d+\.\d+\.\d+$/;
const LABELLED = /\w=|\w\s?:\s+\{|^\W*\{|"\s?:/;
const MAX_WRITER_LENGTH = 300;

/** The best time in a prefix: nested wrappers may each have added one. */
export function prefixTime(prefix: string): PrefixTime | null {
  const times = prefix.match(FULL_TIME) ?? [];
  const full = times.findLast(hasZone) ?? times.at(-1);
  if (full) {
    const ms = parseTimestamp(full);
    return Number.isNaN(ms) ? null : { ms, precision: hasZone(full) ? "zoned" : "no-zone" };
  }
  const ms = syslogTime(prefix);
  return Number.isNaN(ms) ? null : { ms, precision: "no-year" };
}

/** What is left of a prefix without the parts that vary by line: it names the pod, container or host that wrote it. */
export function prefixWriter(prefix: string): string {
  const untimed = prefix
    .replace(ECHOED_KEY, "")
    .replace(FULL_TIME, " ")
    .replace(SYSLOG_TIME, " ")
    .replace(GREP_CONTEXT, " ")
    .replace(PROCESS_ID, " ");
  const words = LABELLED.test(untimed)
    ? [...(/^[^={"]*\s/.exec(untimed)?.[0].split(/\s+/) ?? []), ...identityLabels(untimed)]
    : untimed.split(/[^\p{L}\d_./-]+/u);
  const telling = words.filter(
    (word) => /[\p{L}\d]/u.test(word) && (IP_ADDRESS.test(word) || !(VARYING_WORD.test(word) || ROW_ID.test(word))),
  );
  return telling.join(" ").slice(0, MAX_WRITER_LENGTH);
}

/** The node that a writer's name points to: `cp1` for the pod `etcd-cp1`, and for the journal's `cp1 etcd`. */
export function writerOrigin(writer: string): string {
  const pod = /(?:^|[\s/_])etcd-(?!wrapper\b)([a-zA-Z\d.-]+)/.exec(writer)?.[1];
  if (pod && /\D/.test(pod)) return pod;
  return writer.replace(/ (?:etcd\d?|k3s|k0s|rke2|(?:ba)?sh)$/, "");
}
