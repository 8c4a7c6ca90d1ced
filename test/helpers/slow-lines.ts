import { slowReadFields } from "./etcd-lines.ts";

export const START_MS = Date.UTC(2026, 0, 5, 12);

export function zapLine(atMs, msg, fields = {}, level = "warn") {
  return `${JSON.stringify({ level, ts: new Date(atMs).toISOString(), caller: "etcdserver/util.go:170", msg, ...fields })}\n`;
}

/** The warning for a read of `key` that ends `seconds` after START_MS. */
export function slowRead(seconds, key, tookMs, sizeBytes = 100) {
  return zapLine(START_MS + seconds * 1000, "apply request took too long", slowReadFields(tookMs, key, sizeBytes));
}
