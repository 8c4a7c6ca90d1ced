import { hasZone, parseEpoch, parseTimestamp } from "../time/timestamp.ts";
import { type Fields, NO_FIELDS, readFields, withCutField } from "./json.ts";
import type { LogRecord } from "./record.ts";

const CONSOLE = /^(\S+)\s+([a-zA-Z]+)\s+(?:([\w.-]+)\s+)?(\S+\.go:\d+)\s+/;

/** Null unless the fields are a zap entry's. Some shippers rename `msg`, but they keep `caller`. */
export function zapRecord(text: string, fields: Fields, intact: boolean): LogRecord | null {
  const unit = fields.text("caller");
  const message = fields.text("msg") ?? (unit?.includes(".go:") ? fields.text("message") : null);
  if (message === null || message.startsWith('{"')) return null;
  return recordOf(text, fields, message.trimEnd(), intact);
}

function recordOf(text: string, fields: Fields, message: string, intact: boolean): LogRecord {
  const time = fields.text("ts") ?? fields.text("time") ?? "";
  const isIso = time[4] === "-";
  return {
    format: "zap",
    text,
    timeMs: isIso ? parseTimestamp(time) : parseEpoch(Number(time)),
    isZoned: !isIso || hasZone(time),
    level: fields.text("level") ?? "",
    unit: fields.text("caller") ?? "",
    message,
    fields,
    intact,
  };
}

/** What is shown for a warning or worse whose words are lost. */
const LOST_MESSAGE = "(a line that was cut before its message)";

/**
 * An entry that was cut before the end of its message. Its level still tells how grave it was. Of a message below a
 * warning the last word is dropped, as raft's rows would read half a term or half an ID from it.
 */
export function zapStump(text: string, fields: Fields): LogRecord {
  const isGrave = /^(?:warn|error|d?panic|fatal)$/.test(fields.text("level") ?? "");
  const start = withCutField(fields, text, "msg").text("msg");
  const message = isGrave ? (start ?? LOST_MESSAGE) : (start?.slice(0, Math.max(0, start.lastIndexOf(" "))) ?? "");
  return { ...recordOf(text, fields, message, false), fields: NO_FIELDS };
}

export function consoleRecord(text: string): LogRecord | null {
  const head = CONSOLE.exec(text);
  if (!head) return null;
  const [matched, time = "", level = "", , unit = ""] = head;
  const brace = text.indexOf('{"', matched.length);
  const fields = brace < 0 ? NO_FIELDS : readFields(text, brace);
  return {
    format: "zap",
    text,
    timeMs: time[4] === "-" ? parseTimestamp(time) : parseEpoch(Number(time)),
    isZoned: time[4] !== "-" || hasZone(time),
    level: level.toLowerCase(),
    unit,
    message: text.slice(matched.length, brace < 0 ? undefined : brace).trimEnd(),
    fields,
    intact: fields.intact,
  };
}
