import { execFileSync, spawn } from "node:child_process";
import { copyFileSync, statSync, truncateSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { range } from "es-toolkit";
import { type BenchEtcd, customResource, withEtcd } from "./etcd.ts";
import {
  cpuSecondsOf,
  median,
  millisecondsFor,
  NODE_BUILD,
  onScreen,
  type Result,
  residentMbOf,
  sideBySide,
} from "./measure.ts";

const ETCDCTL = ".cache/etcd/etcdctl";
const CHECKSUM_BYTES = 32;
const WARM_UP_MS = 15_000;
const WRITES_PER_SECOND = 1000;
const VALUE_BYTES = 1000;
/** The most operations that etcd takes in one transaction. */
const BATCH = 128;

function watch({ podLogs }: BenchEtcd, flags: readonly string[]) {
  const [program = "", ...args] = NODE_BUILD.command;
  return spawn(program, [...args, "--pod-logs", podLogs, ...flags], { stdio: "ignore" });
}

/** The percent of a core that reading the data folder adds. Both watches run at once, and so meet the same host. */
async function addedPercent(etcd: BenchEtcd, measuredMs: number): Promise<number> {
  const watches = [watch(etcd, ["--no-data"]), watch(etcd, [])];
  try {
    await sleep(WARM_UP_MS);
    const spent = (): number[] => watches.map(({ pid }) => cpuSecondsOf(pid ?? 0));
    const before = spent();
    await sleep(measuredMs);
    const [without = 0, reading = 0] = spent().map((seconds, index) => seconds - (before[index] ?? 0));
    return ((reading - without) * 1e5) / measuredMs;
  } finally {
    for (const child of watches) child.kill("SIGKILL");
  }
}

/** Writes at a steady rate while `use` runs, whether or not earlier writes have been answered. */
async function underWrites<Value>(etcd: BenchEtcd, use: (latenciesMs: number[]) => Promise<Value>): Promise<Value> {
  const latenciesMs: number[] = [];
  const startedAt = performance.now();
  let sent = 0;
  const timer = setInterval(() => {
    const due = ((performance.now() - startedAt) * WRITES_PER_SECOND) / 1000;
    for (; sent < due; sent++)
      millisecondsFor(() => etcd.put([customResource(sent % 2000, VALUE_BYTES)])).then(
        (ms) => latenciesMs.push(ms),
        () => {},
      );
  }, 5);
  try {
    return await use(latenciesMs);
  } finally {
    clearInterval(timer);
  }
}

/** A watch with and one without the data folder take turns. Gives the median of the rounds' median latencies. */
async function latencies(etcd: BenchEtcd, latenciesMs: number[]): Promise<number[]> {
  const rounds: number[][] = [[], []];
  for (const round of range(10)) {
    const child = watch(etcd, round % 2 === 0 ? ["--no-data"] : []);
    await sleep(4000);
    latenciesMs.length = 0;
    await sleep(5000);
    rounds[round % 2]?.push(median(latenciesMs));
    child.kill("SIGKILL");
  }
  return rounds.map(median);
}

export function walTail(): Promise<Result[]> {
  return withEtcd([], async (etcd) => {
    const idle = await addedPercent(etcd, 60_000);
    return underWrites(etcd, async (latenciesMs) => {
      const startedAt = performance.now();
      const busy = await addedPercent(etcd, 30_000);
      const rate = Math.round((1000 * latenciesMs.length) / (performance.now() - startedAt));
      const [without = 0, reading = 0] = await latencies(etcd, latenciesMs);
      return [
        {
          work: "following an idle WAL",
          figure: `adds ${idle.toFixed(2)}% of a core`,
          target: "0.2%",
          isMet: idle < 0.2,
        },
        {
          work: `following ${rate} writes a second`,
          figure: `adds ${busy.toFixed(1)}% of a core`,
          target: "5%",
          isMet: busy < 5,
        },
        {
          work: "etcd's median write meanwhile",
          figure: `${reading.toFixed(2)} ms, and ${without.toFixed(2)} ms with --no-data`,
          target: "within a tenth",
          isMet: reading <= 1.1 * without,
        },
      ];
    });
  });
}

async function fill(
  etcd: BenchEtcd,
  revisions: number,
  pairOf: (revision: number) => readonly [string, string],
): Promise<string> {
  for (let from = 0; from < revisions; from += BATCH)
    await etcd.put(range(from, Math.min(revisions, from + BATCH)).map(pairOf));
  const backup = `${etcd.folder}/backup.db`;
  execFileSync(ETCDCTL, [`--endpoints=${etcd.clientUrl}`, "snapshot", "save", backup], { stdio: "ignore" });
  return backup;
}

const reportOn = (path: string): string[] => [...NODE_BUILD.command, "report", "--json", path];
const sizeOf = (path: string): string => `${Math.round(statSync(path).size / 1e6)} MB`;

/** Presses keys in the Data view for as long as the running member's database is being walked. */
function keysDuringWalk(etcd: BenchEtcd): Promise<Result> {
  return onScreen([...NODE_BUILD.command, "--pod-logs", etcd.podLogs], async (terminal) => {
    await terminal.shows("raft");
    terminal.type("6");
    await terminal.shows("reading, ");
    const delaysMs: number[] = [];
    while (!terminal.text.includes("stored, as of")) {
      terminal.type("?");
      delaysMs.push(await millisecondsFor(() => terminal.shows("─ help")));
      terminal.type("?");
      delaysMs.push(await millisecondsFor(() => terminal.shows("─ stored")));
      await sleep(100);
    }
    const [typical, megabytes] = [median(delaysMs), residentMbOf(terminal.pid)];
    return {
      work: "a key while they are walked live",
      figure: `${Math.round(typical)} ms (worst ${Math.round(Math.max(...delaysMs))} of ${delaysMs.length}), ${Math.round(megabytes)} MB`,
      target: "100 ms, 250 MB",
      isMet: typical <= 100 && megabytes < 250,
    };
  });
}

export async function databaseWalk(): Promise<Result[]> {
  const flags = ["--unsafe-no-fsync"];
  const speed = await withEtcd(flags, async (etcd): Promise<Result[]> => {
    const backup = await fill(etcd, 150_000, (revision) => customResource(revision % 50_000, 1750));
    const database = `${etcd.folder}/copy.db`;
    copyFileSync(backup, database);
    truncateSync(database, statSync(backup).size - CHECKSUM_BYTES);
    // In 3.5 this runs the same code as `etcdutl snapshot status`, which Debian does not package.
    const [peer, ...own] = sideBySide(
      [[ETCDCTL, "snapshot", "status", backup], reportOn(database), reportOn(backup)],
      7,
    );
    return own.map(({ cpuSeconds }, index) => {
      const ratio = cpuSeconds / (peer?.cpuSeconds ?? 0);
      return {
        work: `report on a database of ${sizeOf(backup)}${index === 0 ? "" : ", as a backup whose SHA-256 is checked too"}`,
        figure: `${cpuSeconds.toFixed(2)} s of CPU, ${ratio.toFixed(1)}x that of snapshot status`,
        target: "4x",
        isMet: ratio <= 4,
      };
    });
  });
  const memory = await withEtcd(flags, async (etcd): Promise<Result[]> => {
    const backup = await fill(etcd, 1_000_000, (revision) => [customResource(revision, 0)[0], "x".repeat(100)]);
    const [{ peakMb = 0, cpuSeconds = 0 } = {}] = sideBySide([reportOn(backup)], 3);
    const figure = `${Math.round(peakMb)} MB, ${cpuSeconds.toFixed(2)} s of CPU`;
    return [
      { work: `report on a million keys in ${sizeOf(backup)}`, figure, target: "250 MB", isMet: peakMb < 250 },
      await keysDuringWalk(etcd),
    ];
  });
  return [...speed, ...memory];
}
