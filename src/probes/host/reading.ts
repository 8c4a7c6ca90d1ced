import * as z from "zod/mini";

const count = z.number().check(z.nonnegative());
/** Null where it cannot be read. */
const maybe = z.nullable(count);
const name = z.string().check(z.maxLength(600));

/** A row of /proc/diskstats, counted since boot. */
const disk = z.object({
  name,
  reads: count,
  readBytes: count,
  readMs: count,
  writes: count,
  writeBytes: count,
  writeMs: count,
  inFlight: count,
  busyMs: count,
  queuedMs: count,
  flushes: maybe,
  flushMs: maybe,
  discards: z.nullish(count),
});

/** What the processes of one name, in one pod or unit, used since the last reading. */
const processUse = z.object({
  name,
  /** The busiest of them. */
  pid: count,
  count,
  pod: z.nullable(name),
  unit: z.nullable(name),
  /** The use is that of children which ended before they were seen. */
  isOfChildren: z.boolean(),
  /** It ran on a CPU that etcd may use. */
  sharesCpu: z.boolean(),
  /** False if its open files are all on other disks than etcd's. */
  mayShareDisk: z.boolean(),
  cpuCores: count,
  writeBytesPerSecond: maybe,
  readBytesPerSecond: maybe,
  memoryBytes: count,
});

/** The reply of the host probe: one etcd process and its host, at one moment. Recordings store it as JSON. */
export const hostReading = z.object({
  uptimeMs: count,
  cpu: z.nullable(z.object({ count, busyMs: count, stealMs: count, totalMs: count })),
  pressureMs: z.object({ cpu: maybe, io: maybe, memory: maybe }),
  memory: z.object({ totalBytes: maybe, availableBytes: maybe }),
  etcd: z.object({
    pid: count,
    startMs: count,
    state: name,
    /** How many CPUs it may run on. */
    cpus: maybe,
    cpuMs: count,
    /** Over all its threads: on a CPU, and waiting for one. */
    runNs: maybe,
    waitMs: maybe,
    throttledMs: maybe,
    /** The time in which a task of its own cgroup waited for memory. */
    memoryPressureMs: z.nullish(count),
    majorFaults: count,
    writeBytes: maybe,
    memoryBytes: maybe,
    /** The part that the kernel cannot take back, unlike the mapped database. */
    anonymousBytes: maybe,
    memoryLimitBytes: maybe,
    openFiles: maybe,
    maxOpenFiles: maybe,
    databaseBytes: maybe,
    quotaBytes: maybe,
    dataDir: z.nullable(name),
    walDir: z.nullish(name),
  }),
  disks: z.array(disk),
  space: z.nullable(z.object({ freeBytes: count, totalBytes: count, freeInodes: count, totalInodes: count })),
  processes: z.array(processUse),
  /** What cannot be read, and why. */
  missing: z.array(name),
});

export type HostReading = z.infer<typeof hostReading>;
export type DiskReading = z.infer<typeof disk>;
export type ProcessUse = z.infer<typeof processUse>;
