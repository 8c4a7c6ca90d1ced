import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import type { Lab } from "./lab.ts";

export interface Gated {
  readonly code: number;
  readonly atMs: number;
  readonly printed: string;
}

/** Runs `etcdscope check` on every member's metrics. */
export async function gate({ members }: Lab, args: readonly string[]): Promise<Gated> {
  const urls = members.map(({ metricsUrl }) => `--metrics-url=${metricsUrl}`);
  const etcdscope = join(import.meta.dirname, "../../bin/etcdscope.js");
  const child = spawn(process.execPath, [etcdscope, "check", ...urls, ...args], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  let printed = "";
  child.stdout.on("data", (chunk) => {
    printed += chunk;
  });
  const [code] = await once(child, "close");
  return { code, atMs: Date.now(), printed };
}
