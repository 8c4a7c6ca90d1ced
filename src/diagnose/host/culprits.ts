import { groupBy, maxBy, medianBy, sumBy } from "es-toolkit";
import type { Interval } from "../../cluster/spans.ts";
import type { ProcessUse } from "../../probes/host/reading.ts";
import type { HostSample } from "../../probes/host/sample.ts";
import { samplesIn } from "../../store/selectors/metrics.ts";
import { formatByteRate, formatBytes, listInWords, SECOND_MS } from "../../text/format.ts";
import type { Culprit } from "../types.ts";
import { FULL_MEMORY_SHARE, type HostSamples, type HostView, meanOf } from "./shortage.ts";

/** Of the resource that was short. */
const MIN_SHARE = 0.2;
const MAX_CULPRITS = 3;
/** No disk is kept busy by less. */
const MIN_BYTES_PER_SECOND = 1_000_000;
/** The kernel sends buffered writes to the disk up to half a minute after they were made. */
const WRITEBACK_MS = 30 * SECOND_MS;

interface User {
  /** In the sample in which it used most. */
  readonly use: ProcessUse;
  /** Its use times the seconds for which it lasted. */
  readonly total: number;
  /** The median while it was seen. The first figure of a process that has just woken is spread over its idle time. */
  readonly rate: number;
}

const secondsOf = (samples: HostSamples): number => sumBy(samples, ({ sample }) => sample.intervalMs ?? 0) / SECOND_MS;

/** Those that account for a good share of `whole`, the largest first. */
function usersOf(samples: HostSamples, amount: (use: ProcessUse) => number, whole: number): User[] {
  const seen = samples.flatMap(({ sample }) =>
    sample.processes
      .filter((use) => amount(use) > 0)
      .map((use) => ({ use, seconds: (sample.intervalMs ?? 0) / SECOND_MS })),
  );
  return Object.values(groupBy(seen, ({ use }) => JSON.stringify([use.name, use.pod, use.unit, use.isOfChildren])))
    .flatMap((same) => {
      const total = sumBy(same, ({ use, seconds }) => amount(use) * seconds);
      const most = maxBy(same, ({ use }) => amount(use));
      const isMajor = most && whole > 0 && total >= MIN_SHARE * whole;
      return isMajor ? { use: most.use, total, rate: medianBy(same, ({ use }) => amount(use)) } : [];
    })
    .sort((a, b) => b.total - a.total)
    .slice(0, MAX_CULPRITS);
}

function culpritOf({ name, pid, pod, unit, count, isOfChildren }: ProcessUse, detail: string): Culprit {
  const how = isOfChildren ? " through short-lived children" : count > 1 ? ` in ${count} processes` : "";
  const confidence = isOfChildren ? "possible" : "likely";
  return { kind: "process", name, pid, pod, unit, user: null, detail: detail + how, confidence };
}

export function cpuCulprits({ telling }: HostView): Culprit[] {
  const cpus = telling[0]?.sample.cpus ?? 1;
  const users = usersOf(telling, (use) => (use.sharesCpu ? use.cpuCores : 0), cpus * secondsOf(telling));
  return users.map(({ use, rate }) => {
    const share = `${Math.round(100 * Math.min(1, rate / cpus))}%`;
    return culpritOf(use, `took ${share} of the ${cpus === 1 ? "one CPU" : `${cpus} CPUs`} that etcd may use`);
  });
}

export function memoryCulprits({ telling }: HostView): Culprit[] {
  const hostBytes = telling[0]?.sample.hostMemoryBytes ?? 0;
  // With memory to spare on the host, it is etcd's own limit that presses.
  if ((meanOf(telling, (sample) => sample.hostMemoryShare) ?? 0) < FULL_MEMORY_SHARE) return [];
  return usersOf(telling, (use) => use.memoryBytes, hostBytes * secondsOf(telling)).map(({ use }) =>
    culpritOf(
      { ...use, isOfChildren: false },
      `held ${formatBytes(use.memoryBytes)} of the host's ${formatBytes(hostBytes)}`,
    ),
  );
}

/**
 * What went to and from the disk that etcd did not write. A file system's journal may double etcd's own writes. But etcd
 * rewrites the same pages, and so has been measured to be charged with up to four times what its disk received. Where
 * other processes are seen to use the disk, their own figures therefore count, as far as the disk had room for them.
 */
function othersTraffic({ disk, writeBytesPerSecond, processes }: HostSample): number | null {
  if (!disk) return null;
  const [whole, own] = [disk.writeBytesPerSecond + disk.readBytesPerSecond, writeBytesPerSecond ?? 0];
  const seen = sumBy(processes, (use) =>
    use.mayShareDisk ? (use.writeBytesPerSecond ?? 0) + (use.readBytesPerSecond ?? 0) : 0,
  );
  return Math.max(0, whole - 2 * own, Math.min(seen, whole - own / 4));
}

/** Null if the disk was not measured. */
export function isDiskShared({ telling }: HostView): boolean | null {
  const traffic = meanOf(telling, othersTraffic);
  return traffic === null ? null : traffic >= MIN_BYTES_PER_SECOND;
}

export function diskCulprits(view: HostView, stall: Interval): Culprit[] {
  const { member, telling } = view;
  if (!isDiskShared(view)) return [];
  const disk = telling.findLast(({ sample }) => sample.disk)?.sample.disk?.name;
  const traffic = (meanOf(telling, othersTraffic) ?? 0) * secondsOf(telling);
  const named = (samples: HostSamples, direction: "write" | "read", words: string): Culprit[] => {
    const name = `${direction}BytesPerSecond` as const;
    // A process that writes while etcd's disk only reads is writing elsewhere.
    if ((meanOf(telling, (sample) => sample.disk?.[name]) ?? 0) * secondsOf(telling) < MIN_SHARE * traffic) return [];
    return usersOf(samples, (use) => (use.mayShareDisk ? (use[name] ?? 0) : 0), traffic).map(({ use, rate }) =>
      culpritOf(use, `${words.replace("RATE", formatByteRate(rate))} ${disk}`),
    );
  };
  const during = [...named(telling, "write", "wrote RATE to"), ...named(telling, "read", "read RATE from")];
  if (during.length > 0) return during.slice(0, MAX_CULPRITS);
  const before = samplesIn(member.host, { startMs: stall.startMs - WRITEBACK_MS, endMs: stall.endMs });
  return named(before, "write", "had just written RATE to").map((culprit) => ({ ...culprit, confidence: "possible" }));
}

/** `dd (pod ci/builder-7)`. */
export function culpritName({ name, pod, unit, pid }: Culprit): string {
  return `${name} (${pod ? `pod ${pod}` : (unit ?? `pid ${pid}`)})`;
}

/** To end a sentence with. Empty if there are none. */
export function culpritsInWords(culprits: readonly Culprit[]): string {
  const told = culprits.slice(0, 2).map((culprit) => `${culpritName(culprit)} ${culprit.detail}`);
  return told.length > 0 ? `; ${listInWords(told)}` : "";
}
