/** `npm run test:faults -- 1-20` runs those seeds. docs/benchmark.md describes the method. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { parseArgs } from "node:util";
import { groupBy, range, sumBy } from "es-toolkit";
import { type Evidence, judge, type Miss } from "./judge.ts";
import type { Outcome } from "./one-seed.ts";
import { scheduleOf } from "./schedule.ts";

const ROOT = join(import.meta.dirname, "../..");
/** Between them they have every kind of fault, and both sizes of cluster. */
const DEFAULT_SEEDS = ["102", "111", "113", "114"];
const EVIDENCE: readonly Evidence[] = ["logs", "metrics"];

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    etcd: { type: "string", default: join(ROOT, ".cache/etcd/etcd") },
    jobs: { type: "string", default: "4" },
    tries: { type: "string", default: "1" },
    out: { type: "string", default: join(ROOT, ".cache/faults") },
  },
});

function fail(message: string): never {
  console.error(message);
  process.exit(2);
}

function seedsIn(word: string): number[] {
  const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(word) ?? fail(`"${word}" is no seed, such as 7 or 1-20`);
  return range(Number(first), Number(last) + 1);
}

interface Score {
  readonly seconds: number;
  readonly misses: Readonly<Record<Evidence, readonly Miss[]>>;
}

const isWrong = ({ isUnseen }: Miss): boolean => !isUnseen;
const hasPassed = ({ misses }: Score): boolean => !Object.values(misses).flat().some(isWrong);

function printSeed(seed: number, folder: string, score: Score): void {
  const { size, phases } = scheduleOf(seed);
  console.log(`${hasPassed(score) ? "pass" : "FAIL"} seed ${seed}: ${size} members, ${score.seconds} s`);
  if (hasPassed(score)) return;
  const steps = phases.map(({ changes }) => changes.map(({ member, to }) => `cp${member + 1} ${to}`).join(", "));
  console.log(`  faults: ${steps.join("; ")}\n  logs and recordings: ${relative(".", folder)}`);
  for (const evidence of EVIDENCE)
    for (const alike of Object.values(groupBy(score.misses[evidence].filter(isWrong), ({ what }) => what)))
      for (const { what, atMs, answer } of alike.slice(0, 1))
        console.log(`  ${evidence}: ${what}, ${alike.length} s from ${new Date(atMs).toISOString()}\n    ${answer}`);
}

async function runSeed(seed: number): Promise<Score> {
  const folder = resolve(options.out, String(seed));
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  // With a PID namespace, no etcd outlives a run that is interrupted.
  const namespaces = ["--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"];
  const script = [join(import.meta.dirname, "one-seed.ts"), String(seed), resolve(options.etcd), folder];
  const child = spawn("unshare", [...namespaces, process.execPath, ...process.execArgv, ...script], {
    stdio: "inherit",
  });
  const [code] = await once(child, "close");
  if (code !== 0) fail(`seed ${seed} could not be run. It needs iproute2, and the right to make namespaces.`);
  const { truths, answers }: Outcome = JSON.parse(readFileSync(join(folder, "outcome.json"), "utf8"));
  const misses = { logs: judge(truths, answers.logs, "logs"), metrics: judge(truths, answers.metrics, "metrics") };
  const score = { seconds: truths.length, misses };
  printSeed(seed, folder, score);
  return score;
}

if (!existsSync(options.etcd)) fail(`${options.etcd} is missing; run tools/fetch-etcd.sh`);
const queue = (positionals.length > 0 ? positionals : DEFAULT_SEEDS).flatMap(seedsIn);
const scores: Score[] = [];
const failedSeeds: number[] = [];

/** Every run counts in the score. Only the exit code forgives a seed that passes on another try. */
async function trySeed(seed: number): Promise<void> {
  for (let tried = 0; tried < Number(options.tries); tried++) {
    const score = await runSeed(seed);
    scores.push(score);
    if (hasPassed(score)) return;
  }
  failedSeeds.push(seed);
}

await Promise.all(
  range(Number(options.jobs)).map(async () => {
    for (let seed = queue.shift(); seed !== undefined; seed = queue.shift()) await trySeed(seed);
  }),
);
const seconds = sumBy(scores, (score) => score.seconds);
for (const evidence of EVIDENCE) {
  const misses = scores.flatMap((score) => score.misses[evidence]);
  const wrong = misses.filter(isWrong).length;
  console.log(
    `${evidence}: ${seconds - misses.length} of ${seconds} seconds right, ${wrong} wrong, ${misses.length - wrong} unseen`,
  );
}
const passed = scores.filter(hasPassed).length;
console.log(`faults: ${passed} passed, ${scores.length - passed} failed`);
process.exitCode = failedSeeds.length === 0 && passed > 0 ? 0 : 1;
