/** k3s, RKE2 and k0s run etcd, and write their own lines through logrus. */

import { unescapeJson } from "../formats/json.ts";
import { bareRecord } from "../formats/record.ts";
import { parseTimestamp } from "../time/timestamp.ts";
import type { HostLine } from "./host-lines.ts";

const MAX_READ_LENGTH = 4000;
const TO_FILE = /(?:\btime="(?<time>[^"]{1,40})" )?\blevel=(?<level>[a-z]+) msg="(?<message>(?:[^"\\]|\\.){1,2000})/;
/** On a terminal, the level is cut to four letters, and the time is in seconds since the start. */
const TO_TERMINAL = /\b(?<level>INFO|WARN|ERRO|FATA)\[\d{4,9}\] (?<message>.{1,2000})/;
const LEVELS: Readonly<Record<string, string>> = {
  warning: "warn",
  WARN: "warn",
  INFO: "info",
  ERRO: "error",
  FATA: "fatal",
};

/** Null unless the line is logrus's, and tells of etcd or of an alarm. */
export function readSupervisorLine(text: string): HostLine | null {
  if (!/etcd|disarmed/i.test(text)) return null;
  const head = text.slice(0, MAX_READ_LENGTH);
  const match = TO_FILE.exec(head) ?? TO_TERMINAL.exec(head);
  if (!match) return null;
  const { time = "", level = "", message = "" } = match.groups ?? {};
  const record = {
    ...bareRecord(text.slice(match.index).trim()),
    // k0s gives its local time and no zone, and the lines around it then tell the time better.
    ...(/(?:Z|[+-]\d\d:\d\d)$/.test(time) && { timeMs: parseTimestamp(time), isZoned: true }),
    level: LEVELS[level] ?? level,
    unit: "k3s",
    message: unescapeJson(message).trim(),
  };
  return { prefix: text.slice(0, match.index), record };
}
