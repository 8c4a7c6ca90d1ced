import { parseTimestamp } from "../time/timestamp.ts";
import { bareRecord, type LogRecord } from "./record.ts";

const CAPNSLOG = /^(\S+) (\S+)\s+(?:\[\S+\]\s+)?([CEWNIDT])\s+\\?\|\s+(?:([\w./-]+):\s+)?/;
const CAPNSLOG_LEVELS: Readonly<Record<string, string>> = { C: "fatal", E: "error", W: "warn", D: "debug", T: "debug" };
const RAFT = /^raft(\S+) (\S+)\s+(?:([A-Z]+):\s+)?/;

export function capnslogRecord(text: string): LogRecord | null {
  const head = CAPNSLOG.exec(text);
  if (!head) return null;
  const [matched, date, time, letter = "", unit = ""] = head;
  const timeMs = parseTimestamp(`${date} ${time}`);
  const level = CAPNSLOG_LEVELS[letter] ?? "info";
  return { ...bareRecord(text), format: "capnslog", timeMs, level, unit, message: text.slice(matched.length) };
}

/** 3.4 under capnslog leaves raft on Go's standard logger, which writes whole seconds. */
export function raftRecord(text: string): LogRecord | null {
  const head = RAFT.exec(text);
  if (!head) return null;
  const [matched, date, time, level = ""] = head;
  const timeMs = parseTimestamp(`${date} ${time}`);
  return {
    ...bareRecord(text),
    format: "raft",
    timeMs,
    level: level.toLowerCase(),
    unit: "raft",
    message: text.slice(matched.length),
  };
}
