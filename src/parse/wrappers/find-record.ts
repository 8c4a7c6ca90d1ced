import { capnslogRecord, raftRecord } from "../formats/capnslog.ts";
import { type Fields, readFields, salvageFields, withCutField } from "../formats/json.ts";
import { bareRecord, type LogRecord } from "../formats/record.ts";
import { consoleRecord, zapRecord, zapStump } from "../formats/zap.ts";
import { flattenEnvelope, identityLabels, isInsideQuotes, mergedWriter, unquote } from "./envelope.ts";

export interface FoundRecord {
  readonly kind: "record";
  readonly record: LogRecord;
  /** Whatever the collectors put in front. */
  readonly prefix: string;
  /** Text after the record, which may hold another. */
  readonly rest: string;
}

export type Found =
  | FoundRecord
  /** Part of a line that a container runtime split, found inside another wrapper. */
  | { readonly kind: "piece"; readonly prefix: string; readonly payload: string; readonly isLast: boolean }
  /** Several lines that were held in one quoted string. */
  | { readonly kind: "lines"; readonly lines: readonly string[] }
  /** No format's opening is in it. `text` is the line with its envelopes opened. */
  | { readonly kind: "text"; readonly text: string };

/** Each wrapper rereads the line, so these limits are what keeps any line's cost linear in its length. */
const MAX_NESTING = 6;
const MAX_OPENINGS = 8;
const MAX_PREFIX_LENGTH = 8192;
const MIN_RECORD_LENGTH = 40;

const OPENING = new RegExp(
  [
    String.raw`(?<json>\{\s{0,40}\\{0,7}")`,
    String.raw`(?<capnslog>\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{1,9}\s{1,8}(?:\[\S{1,80}\]\s{1,8})?[CEWNIDT]\s{1,8}\\?\|\s)`,
    String.raw`(?<raft>raft\d{4}/\d\d/\d\d \d\d:\d\d:\d\d)`,
    String.raw`(?<console>(?:\d{4}-\d\d-\d\dT\S{8,30}|\b\d\.\d{1,17}e\+09)(?:\s|\\t){1,16}(?:debug|info|warn|error|d?panic|fatal|DEBUG|INFO|WARN|ERROR|D?PANIC|FATAL)(?:\s|\\t){1,16}(?:[\w.-]{1,40}(?:\s|\\t){1,16})?\S{1,120}\.go:\d)`,
    String.raw`(?<grpc>(?:(?:WARNING|ERROR|INFO): )?\d{4}/\d\d/\d\d \d\d:\d\d:\d\d (?:WARNING: |ERROR: |INFO: |grpc: |\[core\] |transport: ))`,
    String.raw`(?<piece>\d\d(?:Z|:\d\d) std(?:out|err) P )`,
  ].join("|"),
  "g",
);
const ZAP_OPENING = '{"level":';
const RSYSLOG_TAB = "#011";
const RSYSLOG_REPEAT = /: message repeated \d{1,9} times: \[ ?/;
const LETTER_L = 108;
const CLOSE_BRACE = 125;
const ENTITIES: Readonly<Record<string, string>> = {
  "&lt;": "<",
  "&gt;": ">",
  "&quot;": '"',
  "&#34;": '"',
  "&#39;": "'",
  "&amp;": "&",
};
const ENTITY = /&#?\w{2,4};/g;
/** A key may hold `&lt;` itself, so only the rest of a line shows whether it was written for a web page. */
const KEY = /(?:key|range_begin|range_end):(?:\\*"[^"]{0,2000}"|[^"]{0,2000}?; (?=range_end:|req_size:|response_|\}))/g;
const CLIPPED_FIELD = /"(?:ts|logger|caller|msg)":"/;

function textRecord(opening: Partial<Record<string, string>>, payload: string): LogRecord | null {
  if (opening.capnslog) return capnslogRecord(payload);
  if (opening.raft) return raftRecord(payload);
  return opening.console ? consoleRecord(payload) : bareRecord(payload, "grpc");
}

/** `systemctl status` shortens a line by putting dots in its middle, which may leave it valid JSON. */
function hasLostItsMiddle(fields: Fields): boolean {
  return /\.\.\.|…/.test(fields.text("caller") ?? fields.text("logger") ?? fields.text("ts") ?? "");
}

function zapAt(text: string, brace: number, fields: Fields): Found | null {
  const end = brace + fields.json.length;
  const json = fields.intact ? fields.json : text.slice(brace);
  const whole = zapRecord(json, fields.intact ? fields : withCutField(fields, json, "error"), fields.intact);
  if (!whole && !(text.startsWith(ZAP_OPENING, brace) && (!fields.intact || hasLostItsMiddle(fields)))) return null;
  // A writer that died mid-line leaves the next process's first record glued to the stump.
  const glued = fields.intact ? -1 : text.indexOf(ZAP_OPENING, brace + 1);
  const record = whole && glued >= 0 ? { ...whole, text: text.slice(brace, glued) } : whole;
  const restStart = fields.intact ? end : glued;
  // A shipper's fields come first, or last as an object. Looking for them in every line would slow the plain ones.
  const isMerged = text.charCodeAt(brace + 2) !== LETTER_L || text.charCodeAt(end - 2) === CLOSE_BRACE;
  return {
    kind: "record",
    record: record ?? zapStump(glued < 0 ? json : text.slice(brace, glued), fields),
    prefix: isMerged ? `${mergedWriter(fields)} ${text.slice(0, brace)}`.trimStart() : text.slice(0, brace),
    rest: restStart < 0 ? "" : text.slice(restStart),
  };
}

/** A pager scrolled to the right loses the start of each line, but the fields further on are whole. */
function clippedRecord(text: string): Found | null {
  const field = text.endsWith("}") && text[0] !== "{" ? CLIPPED_FIELD.exec(text) : null;
  const record = field && zapRecord(text, salvageFields(text, field.index), false);
  return record && { kind: "record", record, prefix: "", rest: "" };
}

/** Recognises the last piece of a split line, which looks like any whole line to one who has not seen the others. */
type LastPieceTest = (text: string) => Found | null;

function search(text: string, nesting: number, lastPiece?: LastPieceTest): Found {
  const piece = text[0] === "{" ? null : lastPiece?.(text);
  if (piece) return piece;
  let from = 0;
  for (let tries = 0; tries < MAX_OPENINGS && nesting < MAX_NESTING; tries++) {
    OPENING.lastIndex = from;
    const match = OPENING.exec(text);
    if (!match?.groups || match.index > MAX_PREFIX_LENGTH) break;
    const { index, groups } = match;
    const prefix = text.slice(0, index);
    from = index + match[0].length;

    // Quoting would have escaped or doubled the quote after the brace.
    const isPlainJson = groups.json !== undefined && !match[0].includes("\\") && text[from] !== '"';
    if (!isPlainJson && isInsideQuotes(prefix)) {
      const start = groups.piece ? prefix.lastIndexOf('"') + 1 : index;
      const { payload, end } = unquote(text, start);
      const rest = text.slice(end);
      if (payload.trimEnd().includes("\n")) return { kind: "lines", lines: [...payload.split("\n"), rest] };
      const trailingLabels = /\\"|""/.test(rest.slice(0, MAX_PREFIX_LENGTH)) ? "" : trailingWriter(rest);
      const inner = search(
        `${trailingLabels} ${text.slice(0, start).replaceAll('"', " ")}${payload}`,
        nesting + 1,
        lastPiece,
      );
      if (inner.kind !== "text") return inner.kind === "record" ? { ...inner, rest } : inner;
    } else if (groups.piece) {
      return { kind: "piece", prefix: text.slice(0, from - 2), payload: text.slice(from), isLast: false };
    } else if (groups.json) {
      const fields = readFields(text, index);
      const zap = zapAt(text, index, fields);
      if (zap) return zap;
      const flattened = flattenEnvelope(prefix, fields);
      if (flattened === null) continue;
      if (flattened.length > 1) return { kind: "lines", lines: flattened };
      const inner = search(withoutColours(flattened[0] ?? ""), nesting + 1, lastPiece);
      return inner.kind === "record" ? { ...inner, rest: text.slice(index + fields.json.length) } : inner;
    } else {
      const record = textRecord(groups, text.slice(index).trimEnd());
      if (record) return { kind: "record", record, prefix, rest: "" };
    }
  }
  return clippedRecord(text.trimEnd()) ?? { kind: "text", text };
}

/** CSV columns and logfmt labels may name the pod after the payload. */
function trailingWriter(rest: string): string {
  return identityLabels(rest).join(" ") || (/\betcd-[\w.-]{1,253}/.exec(rest.slice(0, MAX_PREFIX_LENGTH))?.[0] ?? "");
}

/** Colour codes survive redirection to a file. Any other escape is left for `printable` to spell out. */
function withoutColours(text: string): string {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: the escape is what is being removed
  return text.includes("\u001b") ? text.replace(/\u001b\[[\d;]{0,40}[mK]/g, "") : text;
}

/** A copy from a web page has no-break spaces, and may have HTML's names for some characters. */
function asTyped(line: string): string {
  const text = line.includes("\u00a0") ? line.replaceAll("\u00a0", " ") : line;
  const isHtml = text.includes("&") && !/[<>]/.test(text) && text.replace(KEY, "").includes("&");
  return isHtml ? text.replace(ENTITY, (name) => ENTITIES[name] ?? name) : text;
}

/** rsyslog spells a tab out, and wraps a line that came again in words of its own. */
function withoutRsyslogMarks(line: string): string {
  const text = line.includes(RSYSLOG_TAB) ? line.replaceAll(RSYSLOG_TAB, "\t") : line;
  return text.endsWith("]") && RSYSLOG_REPEAT.test(text) ? text.slice(0, -1).replace(RSYSLOG_REPEAT, ": ") : text;
}

/** A line as its program wrote it. grep puts its colours inside the record. */
export function asWritten(line: string): string {
  return withoutColours(asTyped(line));
}

/** Finds etcd's record in a line by what etcd's formats open with, whatever stands in front of it or around it. */
export function findRecord(line: string, lastPiece?: LastPieceTest): Found {
  const text = asWritten(line);
  const plain = text.slice(0, ZAP_OPENING.length) === ZAP_OPENING ? zapAt(text, 0, readFields(text, 0)) : null;
  return plain ?? search(withoutRsyslogMarks(text), 0, lastPiece);
}

/** Looks in what follows a record on its line: an export may hold a whole array of them. */
export function findNextRecord(rest: string): Found | null {
  return rest.length >= MIN_RECORD_LENGTH ? search(rest, 0) : null;
}
