import { maxBy } from "es-toolkit";
import type { DiskReading, HostReading, ProcessUse } from "./reading.ts";

export interface DiskSample {
  readonly name: string;
  /** The mean of a write, or of a flush if that is longer. Null if none ended. */
  readonly latencyMs: number | null;
  /** The mean number of requests in flight. */
  readonly queue: number;
  readonly busyShare: number;
  readonly writeBytesPerSecond: number;
  readonly readBytesPerSecond: number;
  /** Times are added only when a request ends, so a hung disk looks idle but for the requests in flight. */
  readonly isHung: boolean;
}

/** One etcd process and its host between two readings. A share is of the interval, and null is "not known". */
export interface HostSample {
  /** Null for a first reading and for one after a restart: only the levels are known then, not the rates. */
  readonly intervalMs: number | null;
  readonly pid: number;
  readonly dataDir: string | null;
  readonly walDir: string | null;
  /** A signal has stopped it at this moment. */
  readonly isStopped: boolean;
  /** No thread ran in the whole interval, though raft's timer wakes a live etcd several times a second. */
  readonly neverRan: boolean;
  /** How many CPUs it may run on. */
  readonly cpus: number | null;
  readonly cpuCores: number | null;
  /** Waiting for a CPU, added up over its threads, so it can pass 1. */
  readonly cpuWaitShare: number | null;
  readonly throttledShare: number | null;
  readonly majorFaultsPerSecond: number | null;
  readonly writeBytesPerSecond: number | null;
  readonly memoryBytes: number | null;
  readonly anonymousBytes: number | null;
  readonly memoryLimitBytes: number | null;
  readonly openFiles: number | null;
  readonly maxOpenFiles: number | null;
  readonly databaseBytes: number | null;
  readonly quotaBytes: number | null;
  readonly hostCpuShare: number | null;
  readonly stealShare: number | null;
  readonly hostMemoryBytes: number | null;
  readonly hostMemoryShare: number | null;
  readonly cpuPressure: number | null;
  readonly ioPressure: number | null;
  /** Of any task on the host, which may only be at the limit of its own cgroup. */
  readonly memoryPressure: number | null;
  /** Of etcd's cgroup. Null where the kernel does not keep that. */
  readonly ownMemoryPressure: number | null;
  /** The slowest of the disks under the data folder and the WAL. */
  readonly disk: DiskSample | null;
  readonly space: HostReading["space"];
  readonly processes: readonly ProcessUse[];
  readonly missing: readonly string[];
}

type Counter = number | null | undefined;

/** A counter that fell has been reset, and says nothing. */
function rise(before: Counter, now: Counter): number | null {
  return typeof before === "number" && typeof now === "number" && now >= before ? now - before : null;
}

function ratio(part: number | null, whole: Counter): number | null {
  return part !== null && whole ? part / whole : null;
}

/** The times in /proc/diskstats are 32 bits wide, and wrap. */
function riseMs(before: number | null, now: number | null): number | null {
  return rise(before, now !== null && before !== null && before - now > 2 ** 31 ? now + 2 ** 32 : now);
}

/** A live etcd runs at least once in this time. */
const MIN_IDLE_MS = 900;

function diskBetween(before: DiskReading, now: DiskReading, intervalMs: number): DiskSample {
  const writeMs = ratio(riseMs(before.writeMs, now.writeMs), rise(before.writes, now.writes));
  const flushMs = ratio(riseMs(before.flushMs, now.flushMs), rise(before.flushes, now.flushes));
  // During fstrim, the requests that are in flight and that end are all discards.
  const hasEndedNone = (["reads", "writes", "flushes", "discards"] as const).every(
    (kind) => now[kind] === before[kind],
  );
  return {
    name: now.name,
    latencyMs: writeMs === null ? flushMs : Math.max(writeMs, flushMs ?? 0),
    queue: (riseMs(before.queuedMs, now.queuedMs) ?? 0) / intervalMs,
    busyShare: Math.min(1, (riseMs(before.busyMs, now.busyMs) ?? 0) / intervalMs),
    writeBytesPerSecond: (1000 * (rise(before.writeBytes, now.writeBytes) ?? 0)) / intervalMs,
    readBytesPerSecond: (1000 * (rise(before.readBytes, now.readBytes) ?? 0)) / intervalMs,
    isHung: before.inFlight > 0 && now.inFlight > 0 && hasEndedNone && intervalMs >= MIN_IDLE_MS,
  };
}

export function hostSampleBetween(previous: HostReading | null, now: HostReading): HostSample {
  const { etcd, memory } = now;
  const isSame = previous?.etcd.pid === etcd.pid && previous.etcd.startMs === etcd.startMs;
  const intervalMs = (isSame && rise(previous.uptimeMs, now.uptimeMs)) || null;
  const before = intervalMs ? previous : null;
  const rate = (pick: (reading: HostReading) => Counter, scale = 1): number | null => {
    const share = before && ratio(rise(pick(before), pick(now)), intervalMs);
    return share === null ? null : share * scale;
  };
  const cpuTotal = rate(({ cpu }) => cpu?.totalMs);
  const disks = now.disks.flatMap((disk) => {
    const earlier = before?.disks.find(({ name }) => name === disk.name);
    return earlier && intervalMs ? diskBetween(earlier, disk, intervalMs) : [];
  });
  const isStopped = etcd.state === "T";
  const wasIdle =
    etcd.runNs === null
      ? isStopped && before?.etcd.state === "T" && before.etcd.cpuMs === etcd.cpuMs
      : etcd.runNs === before?.etcd.runNs;
  return {
    intervalMs,
    pid: etcd.pid,
    dataDir: etcd.dataDir,
    walDir: etcd.walDir ?? null,
    isStopped,
    neverRan: wasIdle && (intervalMs ?? 0) >= MIN_IDLE_MS,
    cpus: etcd.cpus ?? now.cpu?.count ?? null,
    cpuCores: rate((reading) => reading.etcd.cpuMs),
    cpuWaitShare: rate((reading) => reading.etcd.waitMs),
    throttledShare: rate((reading) => reading.etcd.throttledMs),
    majorFaultsPerSecond: rate((reading) => reading.etcd.majorFaults, 1000),
    writeBytesPerSecond: rate((reading) => reading.etcd.writeBytes, 1000),
    memoryBytes: etcd.memoryBytes,
    anonymousBytes: etcd.anonymousBytes,
    memoryLimitBytes: etcd.memoryLimitBytes,
    openFiles: etcd.openFiles,
    maxOpenFiles: etcd.maxOpenFiles,
    databaseBytes: etcd.databaseBytes,
    quotaBytes: etcd.quotaBytes,
    hostCpuShare: ratio(
      rate(({ cpu }) => cpu?.busyMs),
      cpuTotal,
    ),
    stealShare: ratio(
      rate(({ cpu }) => cpu?.stealMs),
      cpuTotal,
    ),
    hostMemoryBytes: memory.totalBytes,
    hostMemoryShare: ratio(rise(memory.availableBytes, memory.totalBytes), memory.totalBytes),
    cpuPressure: rate(({ pressureMs }) => pressureMs.cpu),
    ioPressure: rate(({ pressureMs }) => pressureMs.io),
    memoryPressure: rate(({ pressureMs }) => pressureMs.memory),
    ownMemoryPressure: rate((reading) => reading.etcd.memoryPressureMs),
    disk: maxBy(disks, ({ isHung, latencyMs }) => (isHung ? Number.POSITIVE_INFINITY : (latencyMs ?? 0))) ?? null,
    space: now.space,
    processes: now.processes,
    missing: now.missing,
  };
}

/** From these on, a shortage can explain slow requests. etcd asks for syncs under 10 ms, and a write takes several. */
export const SHORT = {
  diskLatencyMs: 30,
  cpuWaitShare: 0.5,
  throttledShare: 0.2,
  stealShare: 0.2,
  memoryPressure: 0.2,
  majorFaultsPerSecond: 200,
} as const;

export function showsShortage(sample: HostSample): boolean {
  const { disk } = sample;
  const figures = { ...sample, diskLatencyMs: disk?.latencyMs };
  const names = Object.keys(SHORT) as (keyof typeof SHORT)[];
  return (
    sample.isStopped || sample.neverRan || !!disk?.isHung || names.some((name) => (figures[name] ?? 0) >= SHORT[name])
  );
}
