/** Runs one seed, inside a network namespace that main.ts has made, and leaves all that it saw in a folder. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import type { Answer, Evidence, Truth } from "./judge.ts";
import { Lab } from "./lab.ts";
import { scheduleOf } from "./schedule.ts";

export interface Outcome {
  readonly truths: readonly Truth[];
  readonly answers: Readonly<Record<Evidence, readonly Answer[]>>;
}

const WRITE_TIMEOUT_MS = 2000;
const LOAD_EVERY_MS = 200;
const LOAD_BYTES = 12_000;

const [seed, etcd = "", folder = ""] = process.argv.slice(2);
const schedule = scheduleOf(Number(seed));
const lab = await Lab.start(etcd, schedule.size, folder);

function watch(evidence: Evidence): { readonly answers: Answer[]; stop(): Promise<unknown> } {
  const urls = evidence === "metrics" ? lab.members.map(({ metricsUrl }) => `--metrics-url=${metricsUrl}/metrics`) : [];
  const args = ["watch", "--json", `--record=${join(folder, `${evidence}.rec`)}`, ...urls];
  const child = spawn(
    process.execPath,
    [join(import.meta.dirname, "../../bin/etcdscope.js"), ...args, ...lab.members.map(({ logFile }) => logFile)],
    { stdio: ["ignore", "pipe", "inherit"] },
  );
  const closed = once(child, "close");
  const answers: Answer[] = [];
  createInterface({ input: child.stdout }).on("line", (line) => {
    const { type, state, summary, canLose } = JSON.parse(line);
    if (type === "status") answers.push({ atMs: Date.now(), state, summary, canLose });
  });
  return {
    answers,
    stop() {
      child.kill();
      return closed;
    },
  };
}

const isWithinSecond = (oneMs: number, otherMs: number): boolean => Math.abs(oneMs - otherMs) <= 1000;

async function measure(): Promise<Truth> {
  const [atMs, faults] = [Date.now(), lab.members.map(({ fault }) => fault)];
  const accepted = await Promise.all(lab.members.map((member) => member.write(member.name, 1, WRITE_TIMEOUT_MS)));
  const wasStopped = lab.members.map(
    ({ changedMs }, index) =>
      faults[index] === "killed" || faults[index] === "stopped" || isWithinSecond(changedMs, atMs),
  );
  return { atMs, faults, accepted, wasStopped };
}

const watches = { logs: watch("logs"), metrics: watch("metrics") };
const load = setInterval(
  () => lab.members.find(({ fault }) => fault === null)?.write("load", LOAD_BYTES, WRITE_TIMEOUT_MS),
  LOAD_EVERY_MS,
);
const truths: Promise<Truth>[] = [];
let clock: NodeJS.Timeout | undefined;
try {
  for (let tries = 0; Object.values(watches).some(({ answers }) => answers.length === 0); tries++) {
    if (tries > 300) throw new Error("etcdscope printed no status");
    await sleep(100);
  }
  clock = setInterval(() => truths.push(measure()), 1000);
  await sleep(3000);
  for (const { changes, seconds } of schedule.phases) {
    for (const change of changes) await lab.apply(change);
    await sleep(seconds * 1000);
  }
  clearInterval(clock);
  const answers = { logs: watches.logs.answers, metrics: watches.metrics.answers };
  const outcome: Outcome = { truths: await Promise.all(truths), answers };
  writeFileSync(join(folder, "outcome.json"), JSON.stringify(outcome));
} finally {
  for (const timer of [clock, load]) clearInterval(timer);
  await Promise.all(Object.values(watches).map((one) => one.stop()));
  await lab.close();
  rmSync(join(folder, "data"), { recursive: true });
}
