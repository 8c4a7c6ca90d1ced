import { checkOptions } from "../options.ts";
import type { CommandName } from "../program.ts";
import { spanMs } from "../typed-time.ts";
import { report } from "./report.ts";
import { watch } from "./watch.ts";

const check: typeof report = async (args, options) => (await import("./check.ts")).check(args, options);
const demo: typeof report = async (args, options) => (await import("./demo.ts")).demo(args, options);
const replay: typeof report = async (args, options) => (await import("./replay.ts")).replay(args, options);

const COMMANDS = { watch, replay, report, check, demo } satisfies Record<CommandName, unknown>;

/** Resolves with the exit code. */
export async function runCommand(name: CommandName, args: readonly string[], rawOptions: unknown): Promise<number> {
  const { since, until } = rawOptions as Record<string, unknown>;
  const hasWords = [since, until].some((text) => typeof text === "string" && Number.isNaN(spanMs(text)));
  const chrono = hasWords ? (await import("chrono-node/en")).casual : undefined;
  return COMMANDS[name](args, checkOptions(rawOptions, chrono));
}
