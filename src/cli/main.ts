import { existsSync } from "node:fs";
import { type Command, CommanderError } from "commander";
import { InputError } from "../sources/errors.ts";
import { addCompletionCommand } from "./completion.ts";
import { keepHeapSmall, optimiseOnlyUnderLoad } from "./engine.ts";
import { explainError } from "./explain-error.ts";
import { buildProgram } from "./program.ts";
import { flushed, tolerateClosedOutput } from "./terminal/output.ts";

const BAD_INPUT = 2;

/** `watch` is the default command, so a mistyped command would be taken for a missing file. */
async function refuseMistypedCommand(word: string | undefined, names: readonly string[]): Promise<void> {
  if (!word || !/^[a-z]+$/i.test(word) || existsSync(word)) return;
  if (process.argv[2] !== word) {
    if (names.includes(word)) throw new InputError(`the command goes before its options: etcdscope ${word} OPTIONS`);
    return;
  }
  const { closest, distance } = await import("fastest-levenshtein");
  const meant = closest(word.toLowerCase(), names);
  if (distance(word.toLowerCase(), meant) <= 2)
    throw new InputError(`unknown command '${word}' (Did you mean ${meant}?)`);
}

function fail(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : BAD_INPUT;
  process.stderr.write(`etcdscope: ${explainError(error)}\n`);
  if (process.env.ETCDSCOPE_DEBUG && error instanceof Error) process.stderr.write(`${error.stack}\n`);
  return BAD_INPUT;
}

async function main(): Promise<number> {
  let exitCode = 0;
  const program: Command = buildProgram(async (name, args, rawOptions) => {
    keepHeapSmall(name === "report");
    optimiseOnlyUnderLoad();
    if (name === "watch")
      await refuseMistypedCommand(
        args[0],
        program.commands.map((command) => command.name()),
      );
    // Loaded on demand, so that `--help` does not pay for it.
    const { runCommand } = await import("./commands/index.ts");
    exitCode = await runCommand(name, args, rawOptions);
  });
  addCompletionCommand(program);
  await program.parseAsync(process.argv, { from: "node" });
  return exitCode;
}

tolerateClosedOutput();
process.on("uncaughtException", (error) => process.exit(fail(error)));
// Node would end a program that waits for nothing without a word.
process.on("beforeExit", () => process.exit(fail(new Error("it was left waiting for input that cannot come"))));
const exitCode = await main().catch(fail);
await flushed();
process.exit(exitCode);
