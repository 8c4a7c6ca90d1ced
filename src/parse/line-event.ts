import type { StreamRef } from "../sources/source.ts";
import { clip } from "../text/safe.ts";
import type { LineEvent, LineRef } from "./events.ts";
import { bareRecord, type LogRecord } from "./formats/record.ts";
import { type Reading, readMessage } from "./messages/index.ts";
import { findRecord } from "./wrappers/find-record.ts";
import { readHostLine } from "./wrappers/host-lines.ts";
import { readSupervisorLine } from "./wrappers/supervisor-lines.ts";

/** Enough for every line that etcd writes but a stack trace or a transaction of many keys. */
const MAX_KEPT_LENGTH = 4096;

/** `place.text` is the line that the record was found in, wrappers and all. */
export function lineEvent(
  record: LogRecord,
  { fact, details }: Reading,
  atMs: number,
  stream: StreamRef,
  place: LineRef,
): LineEvent {
  // Up to 3.6 each trace has a message of its own, and so escapes the sampler.
  const isSampled = record.format === "zap" && fact.kind !== "other" && !record.message.startsWith("trace[");
  return {
    type: "line",
    atMs,
    stream,
    line: { source: place.source, line: place.line, offset: place.offset, text: clip(record.text, MAX_KEPT_LENGTH) },
    wholeText: record.text.length > MAX_KEPT_LENGTH ? record.text : undefined,
    level: record.level,
    message: record.message,
    // A key sliced from a huge line would keep all of that line in memory.
    fact: place.text.length > MAX_KEPT_LENGTH ? structuredClone(fact) : fact,
    details,
    sampledAs: isSampled ? record.message : null,
    isHearsay: record.unit === "k3s",
  };
}

/** Reads a recorded line afresh. Whose it is, and when it was written, were settled when it was recorded. */
export function rereadLine(line: LineRef, atMs: number, stream: StreamRef): LineEvent {
  const found = findRecord(line.text);
  const { record } =
    found.kind === "record"
      ? found
      : (readHostLine(line.text) ?? readSupervisorLine(line.text) ?? { record: bareRecord(line.text) });
  return lineEvent(record, readMessage(record), atMs, stream, line);
}
