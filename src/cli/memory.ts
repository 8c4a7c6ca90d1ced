import { setFlagsFromString } from "node:v8";

declare const Bun: { gc(waits: boolean): void } | undefined;

const CHECK_EVERY_MS = 500;
const GARBAGE_ALLOWED_BYTES = 16e6;

/** On a host with much memory, both engines let garbage grow to several times the live heap. etcd needs it more. */
export function keepHeapSmall(): void {
  if (typeof Bun === "undefined") {
    setFlagsFromString("--heap-growing-percent=50");
    return;
  }
  let collectedAtBytes = process.memoryUsage.rss();
  setInterval(() => {
    const bytes = process.memoryUsage.rss();
    collectedAtBytes = Math.min(collectedAtBytes, bytes);
    if (bytes < collectedAtBytes + GARBAGE_ALLOWED_BYTES) return;
    Bun.gc(true);
    collectedAtBytes = process.memoryUsage.rss();
  }, CHECK_EVERY_MS).unref();
}
