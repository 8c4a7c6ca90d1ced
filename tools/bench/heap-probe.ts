import { once } from "node:events";
import { mkdirSync, readFileSync, watch, writeFileSync } from "node:fs";
import type { Build } from "./measure.ts";
import { CACHE } from "./slow-log.ts";

const PROBE = `./${CACHE}/heap-probe.cjs`;
const READING = `${CACHE}/heap-bytes`;

/** Has Node or Bun load a script that notes the size of the live heap at each SIGUSR2. */
export function withHeapProbe({ name, command }: Build): Build {
  mkdirSync(CACHE, { recursive: true });
  writeFileSync(
    PROBE,
    `process.on("SIGUSR2", () => {
      if (typeof Bun === "undefined") gc();
      else Bun.gc(true);
      require("node:fs").writeFileSync(${JSON.stringify(READING)}, String(process.memoryUsage().heapUsed), { flag: "r+" });
    });`,
  );
  const settings = [`NODE_OPTIONS=--expose-gc --require ${PROBE}`, `BUN_OPTIONS=--preload=${PROBE}`];
  return { name, command: ["env", ...settings, ...command] };
}

export async function liveHeapMbOf(pid: number): Promise<number> {
  writeFileSync(READING, "");
  const watcher = watch(READING);
  process.kill(pid, "SIGUSR2");
  await once(watcher, "change", { signal: AbortSignal.timeout(10_000) }).finally(() => watcher.close());
  return Number(readFileSync(READING, "utf8")) / 1e6;
}
