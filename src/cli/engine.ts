/** Tunes the JavaScript engine for a host that it shares with etcd. The standalone executable's engine is Bun's. */

declare const Bun: { gc(waits: boolean): void } | undefined;

const START_UP_MS = 500;
/** A report makes tens of megabytes of garbage in half a second. */
const CHECK_EVERY_MS = 100;
const GARBAGE_ALLOWED_BYTES = 8e6;
const WATCH_FLAGS = "--heap-growing-percent=50";
/** A report is soon over, and has no pause to avoid: it collects late, and wakes no helper threads for young objects. */
const REPORT_FLAGS = "--heap-growing-percent=100 --no-minor-gc-task --no-parallel-scavenge";
const LOAD_LOOK_EVERY_MS = 2000;
const IDLE_SHARE = 0.03;

/** Once a flag is changed, Node compiles its own modules from source, so none is set until they are loaded. */
function setV8Flags(flags: string): void {
  process.getBuiltinModule("node:v8").setFlagsFromString(flags);
}

/** On a host with much memory, both engines let garbage grow to several times the live heap. etcd needs it more. */
export function keepHeapSmall(isReport: boolean): void {
  if (typeof Bun === "undefined") {
    setTimeout(() => setV8Flags(isReport ? REPORT_FLAGS : WATCH_FLAGS), START_UP_MS).unref();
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

/**
 * V8 optimises whatever has run often enough, however slowly that came about. In an idle watch this work takes a third
 * of the CPU and saves next to none, so the optimiser is off until there is a load. Code that it has optimised stays so.
 */
export function optimiseOnlyUnderLoad(): void {
  if (typeof Bun !== "undefined") return;
  let before = performance.eventLoopUtilization();
  let wasIdle = false;
  setInterval(() => {
    const now = performance.eventLoopUtilization();
    const isIdle = performance.eventLoopUtilization(now, before).utilization < IDLE_SHARE;
    if (isIdle !== wasIdle) setV8Flags(isIdle ? "--no-opt" : "--opt");
    [before, wasIdle] = [now, isIdle];
  }, LOAD_LOOK_EVERY_MS).unref();
}
