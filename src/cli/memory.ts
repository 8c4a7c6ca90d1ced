declare const Bun: { gc(waits: boolean): void } | undefined;

const START_UP_MS = 500;
/** A report makes tens of megabytes of garbage in half a second. */
const CHECK_EVERY_MS = 100;
const GARBAGE_ALLOWED_BYTES = 8e6;

/** On a host with much memory, both engines let garbage grow to several times the live heap. etcd needs it more. */
export function keepHeapSmall(): void {
  if (typeof Bun === "undefined") {
    // Once a flag is changed, Node compiles its own modules from source, so this waits until they are loaded.
    setTimeout(
      () => process.getBuiltinModule("node:v8").setFlagsFromString("--heap-growing-percent=50"),
      START_UP_MS,
    ).unref();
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
