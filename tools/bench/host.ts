import { spawn } from "node:child_process";
import { statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { withEtcd } from "./etcd.ts";
import { cpuSecondsOf, NODE_BUILD, type Result, residentMbOf } from "./measure.ts";

const IDLE_PROCESSES = 1000;
const WARM_UP_MS = 15_000;
const MEASURED_MS = 40_000;

interface Cost {
  /** Of one core. */
  readonly percent: number;
  readonly megabytes: number;
}

/** Watches one idle etcd with each set of flags at once, so that all of them meet the same host. */
function costsOf(
  flagsIn: (folder: string) => string[][],
  idleProcesses: number,
): Promise<{ costs: Cost[]; recordedBytes: number }> {
  return withEtcd([], async ({ folder, podLogs }) => {
    // Each ends by itself, should the benchmark be killed.
    const children = Array.from({ length: idleProcesses }, () => spawn("sleep", ["120"], { stdio: "ignore" }));
    try {
      const [program = "", ...args] = NODE_BUILD.command;
      const watches = flagsIn(folder).map((flags) =>
        spawn(program, [...args, "--pod-logs", podLogs, ...flags], { stdio: "ignore" }),
      );
      children.push(...watches);
      const pids = watches.map(({ pid }) => pid ?? 0);
      const recorded = (): number => statSync(`${folder}/recording`, { throwIfNoEntry: false })?.size ?? 0;
      await sleep(WARM_UP_MS);
      const [before, bytesBefore] = [pids.map(cpuSecondsOf), recorded()];
      await sleep(MEASURED_MS);
      const costs = pids.map((pid, index) => ({
        percent: ((cpuSecondsOf(pid) - (before[index] ?? 0)) * 1e5) / MEASURED_MS,
        megabytes: residentMbOf(pid),
      }));
      return { costs, recordedBytes: recorded() - bytesBefore };
    } finally {
      for (const child of children) child.kill("SIGKILL");
    }
  });
}

function added([plain, more]: readonly Cost[]): Cost {
  return {
    percent: (more?.percent ?? Number.NaN) - (plain?.percent ?? 0),
    megabytes: (more?.megabytes ?? Number.NaN) - (plain?.megabytes ?? 0),
  };
}

export async function hostSampling(): Promise<Result[]> {
  const { percent, megabytes } = added(
    (await costsOf(() => [["--no-host-stats"], ["--no-data", "--no-metrics"]], IDLE_PROCESSES)).costs,
  );
  const figure = `adds ${percent.toFixed(2)}% of a core, ${Math.round(megabytes)} MB`;
  return [
    { work: "sampling a host with 1,000 processes", figure, target: "1%, 15 MB", isMet: percent < 1 && megabytes < 15 },
  ];
}

export async function recording(): Promise<Result[]> {
  const { costs, recordedBytes } = await costsOf((folder) => [[], ["--record", `${folder}/recording`]], 0);
  const { percent } = added(costs);
  const hourMb = (recordedBytes * 3.6) / MEASURED_MS;
  const figure = `adds ${percent.toFixed(2)}% of a core, ${hourMb.toFixed(1)} MB an hour`;
  return [
    {
      work: "recording an idle member's metrics and host",
      figure,
      target: "0.5%, 5 MB",
      isMet: percent < 0.5 && hourMb < 5,
    },
  ];
}
