import { sum, sumBy } from "es-toolkit";
import { disksOf } from "./disks.ts";
import type { FolderUse, HostFiles } from "./files.ts";
import type { EtcdProcess } from "./find-etcd.ts";
import type { Footing } from "./neighbours.ts";
import {
  cgroupFolder,
  field,
  mountOf,
  parseAllowedCpus,
  parsePressureMs,
  parseStat,
  scaled,
  toCount,
  withParents,
} from "./proc-text.ts";
import type { HostReading } from "./reading.ts";

/** Where an etcd keeps its data. It does not change while the process lives. */
export interface Storage {
  readonly dataDir: string | null;
  /** The paths by which this host reaches the data folder, in the order to try them. */
  readonly paths: readonly string[];
  readonly disks: readonly string[];
  readonly missing: readonly string[];
}

export async function storageOf(files: HostFiles, etcd: EtcdProcess, loggedDir: string | null): Promise<Storage> {
  const dataDir = etcd.dataDir ?? (loggedDir?.startsWith("/") ? loggedDir : null);
  if (dataDir === null)
    return { dataDir, paths: [], disks: [], missing: ["no disk figures, as finding the data folder needs root"] };
  const [mountinfo, ownMountinfo] = await files.read([`/proc/${etcd.pid}/mountinfo`, "/proc/self/mountinfo"]);
  const mounts = [dataDir, etcd.walDir ?? dataDir].flatMap((path) => mountOf(mountinfo, path) ?? []);
  const disks = [...new Set((await Promise.all(mounts.map((mount) => disksOf(files, mount)))).flat())];
  const isSameHere = mounts[0] && mounts[0].device === mountOf(ownMountinfo, dataDir)?.device;
  const where = mounts[0] ? `is on ${mounts[0].type}, which has no block device` : "is on no known mount";
  return {
    dataDir,
    paths: [`/proc/${etcd.pid}/root${dataDir}`, ...(isSameHere ? [dataDir] : [])],
    disks,
    missing: disks.length > 0 ? [] : [`no disk latency, as the data folder ${where}`],
  };
}

/** bbolt lengthens its file by this much more than it needs, and leaves the rest as a hole. */
const GROWTH_BYTES = 16 * 1024 * 1024;

/** The size that etcd holds against its quota. A file system that compresses allocates less than is written. */
function databaseBytes({ file }: FolderUse): number | null {
  return file && Math.max(file.sizeBytes - GROWTH_BYTES, Math.min(file.sizeBytes, file.allocatedBytes));
}

async function useOf(files: HostFiles, { paths }: Storage): Promise<FolderUse | string | null> {
  let use: FolderUse | string | null = null;
  for (const path of paths)
    if (use === null || (typeof use === "string" && !use.includes("answer")))
      use = await files.use(path, `${path}/member/snap/db`);
  return use;
}

/** cgroup v1 writes "no limit" as a number near 2^63. */
const NO_LIMIT_BYTES = 2 ** 60;

type CgroupReading = Pick<HostReading["etcd"], "throttledMs" | "memoryPressureMs" | "memoryLimitBytes">;

/** A limit may be set on etcd's container, on its pod, or on a slice above that. */
async function readCgroup(files: HostFiles, { cgroups }: EtcdProcess): Promise<CgroupReading> {
  const [cpu = [], memory = []] = ["cpu", "memory"].map((controller) => {
    const folder = cgroupFolder(cgroups, controller);
    return folder ? withParents(folder) : [];
  });
  const paths = [
    cpu.slice(0, 1).map((folder) => `${folder}/cpu.stat.local`),
    cpu.map((folder) => `${folder}/cpu.stat`),
    // The root's pressure is that of the whole host.
    memory.slice(0, 1).flatMap((folder) => (folder === "/sys/fs/cgroup" ? [] : `${folder}/memory.pressure`)),
    memory.flatMap((folder) => [`${folder}/memory.max`, `${folder}/memory.limit_in_bytes`]),
  ];
  const texts = await files.read(paths.flat());
  const [local = [], stats = [], pressure = [], limits = []] = paths.map(({ length }) => texts.splice(0, length));
  const throttled = (some: readonly (string | null)[]): number[] =>
    some.flatMap(
      (text) => scaled(field(text, "throttled_usec"), 1e-3) ?? scaled(field(text, "throttled_time"), 1e-6) ?? [],
    );
  const limitBytes = Math.min(...limits.flatMap((text) => toCount(text?.trim()) ?? []));
  return {
    // From Linux 6.6, cpu.stat.local counts the time that any of those limits held this cgroup back.
    throttledMs: throttled(local)[0] ?? (throttled(stats).length > 0 ? sum(throttled(stats)) : null),
    memoryPressureMs: parsePressureMs(pressure[0]),
    memoryLimitBytes: limitBytes < NO_LIMIT_BYTES ? limitBytes : null,
  };
}

export interface EtcdReading extends Pick<HostReading, "etcd" | "space" | "missing"> {
  readonly footing: Footing;
}

/** Null if the process has ended. */
export async function readEtcd(files: HostFiles, etcd: EtcdProcess, storage: Storage): Promise<EtcdReading | null> {
  const proc = `/proc/${etcd.pid}`;
  const threads = await files.list(`${proc}/task`);
  const [statText, status, io, limits, ...schedstats] = await files.read([
    ...["stat", "status", "io", "limits"].map((name) => `${proc}/${name}`),
    // The process's own schedstat covers its first thread alone.
    ...threads.map((thread) => `${proc}/task/${thread}/schedstat`),
  ]);
  const stat = parseStat(statText);
  if (statText === null || (stat && (stat.startMs !== etcd.startMs || stat.state === "Z"))) return null;
  if (!stat) throw new SyntaxError(`${proc}/stat is not in the kernel's format`);
  const times = schedstats.flatMap((text) => {
    const [, run, wait] = /^(\d{1,20}) (\d{1,20}) /.exec(text ?? "") ?? [];
    return run && wait ? { runNs: Number(run), waitNs: Number(wait) } : [];
  });
  const runNs = sumBy(times, (time) => time.runNs) || null;
  const openFiles = (await files.list(`${proc}/fd`)).length || null;
  const use = await useOf(files, storage);
  const space = typeof use === "object" ? use : null;
  const cpus = parseAllowedCpus(status);
  const memoryBytes = scaled(field(status, "VmRSS"), 1024);
  const pageBytes = memoryBytes && stat.residentPages > 0 ? memoryBytes / stat.residentPages : 4096;
  return {
    footing: { pid: etcd.pid, cpus, disks: storage.disks, pageBytes: 2 ** Math.round(Math.log2(pageBytes)) },
    etcd: {
      pid: etcd.pid,
      startMs: etcd.startMs,
      state: stat.state,
      cpus: cpus && sumBy(cpus, ([first, last]) => Math.max(1, last - first + 1)),
      cpuMs: stat.cpuMs,
      runNs,
      waitMs: runNs && Math.round(sumBy(times, ({ waitNs }) => waitNs) / 1e6),
      ...(await readCgroup(files, etcd)),
      majorFaults: stat.majorFaults,
      writeBytes: field(io, "write_bytes"),
      memoryBytes,
      anonymousBytes: scaled(field(status, "RssAnon"), 1024),
      openFiles,
      maxOpenFiles: field(limits, "Max open files"),
      databaseBytes: space && databaseBytes(space),
      quotaBytes: etcd.quotaBytes,
      dataDir: storage.dataDir?.slice(0, 500) ?? null,
      walDir: etcd.walDir?.slice(0, 500),
    },
    space: space && {
      freeBytes: space.freeBytes,
      totalBytes: space.totalBytes,
      freeInodes: space.freeInodes,
      totalInodes: space.totalInodes,
    },
    missing: [
      ...storage.missing,
      ...(typeof use === "string" ? [`no free space or database size for the data folder, as ${use}`] : []),
      ...(space && !space.file ? ["no database size, as the file cannot be seen without root"] : []),
      ...(openFiles === null ? ["no count of open files, which needs root"] : []),
      ...(runNs === null ? ["no run-queue wait, as this kernel keeps no schedstat"] : []),
    ],
  };
}
