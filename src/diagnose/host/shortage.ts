import { sumBy } from "es-toolkit";
import type { Interval } from "../../cluster/spans.ts";
import { type HostSample, SHORT } from "../../probes/host/sample.ts";
import type { TimedSample } from "../../store/samples.ts";
import type { Member } from "../../store/selectors/members.ts";
import { samplesIn } from "../../store/selectors/metrics.ts";
import { SECOND_MS } from "../../text/format.ts";

export type Shortage = "frozen" | "cpu-throttled" | "memory-pressure" | "cpu-steal" | "cpu-starved" | "disk";
export type HostSamples = readonly TimedSample<HostSample>[];
type Getter = (sample: HostSample) => number | null | undefined;

/** What a member's host was doing during a stall. */
export interface HostView {
  readonly member: Member;
  readonly samples: HostSamples;
  /** Null if the figures show none. */
  readonly shortage: Shortage | null;
  /** The samples that show the shortage, or all. */
  readonly telling: HostSamples;
}

/** A watch often starts in the middle of a long stall. This much of it tells what is short. */
const ENOUGH_MS = 3 * SECOND_MS;
/** A disk this slow explains a stall even beside a shortage of CPU. */
const VERY_SLOW_DISK_MS = 100;

const lengthMs = (samples: HostSamples): number => sumBy(samples, ({ sample }) => sample.intervalMs ?? 0);

/** Weighted by the samples' lengths. Null if none has the figure. */
export function meanOf(samples: HostSamples, pick: Getter): number | null {
  const known = samples.filter(({ sample }) => typeof pick(sample) === "number");
  const total = sumBy(known, ({ sample }) => (pick(sample) ?? 0) * (sample.intervalMs ?? 0));
  return lengthMs(known) > 0 ? total / lengthMs(known) : null;
}

/** With more memory than this in use, a wait for memory anywhere on the host is likely to be etcd's too. */
export const FULL_MEMORY_SHARE = 0.8;

/** The host's figure also counts a task that is only at its own limit, so it stands for etcd's only if more points that way. */
export function etcdsMemoryPressure(sample: HostSample): number | null {
  const { ownMemoryPressure, memoryPressure, hostMemoryShare, majorFaultsPerSecond, memoryBytes, memoryLimitBytes } =
    sample;
  const isEtcdShort =
    (hostMemoryShare ?? 0) >= FULL_MEMORY_SHARE ||
    (majorFaultsPerSecond ?? 0) >= SHORT.majorFaultsPerSecond / 10 ||
    (memoryLimitBytes !== null && (memoryBytes ?? 0) >= FULL_MEMORY_SHARE * memoryLimitBytes);
  return ownMemoryPressure ?? (isEtcdShort ? memoryPressure : 0);
}

/** Null if no figures were taken during the stall. */
export function hostViewOf(member: Member, stall: Interval): HostView | null {
  const overlapMs = ({ atMs, sample }: HostSamples[number]): number =>
    Math.min(atMs, stall.endMs) - Math.max(atMs - (sample.intervalMs ?? 0), stall.startMs);
  const samples = samplesIn(member.host, stall);
  const view = (shortage: Shortage | null, telling = samples): HostView => ({ member, samples, shortage, telling });
  const latest = member.host?.latest;
  // A first reading has no interval, but shows a stopped process all the same.
  const isFirst = latest?.sample.intervalMs === null && latest.atMs >= stall.startMs && latest.atMs <= stall.endMs;
  const stopped = [...samples, ...(isFirst ? [latest] : [])].filter(({ sample }) => sample.isStopped);
  if (stopped.length > 0) return view("frozen", stopped);
  const seenMs = sumBy(samples, overlapMs);
  if (samples.length === 0 || seenMs < Math.min(ENOUGH_MS, (stall.endMs - stall.startMs) / 2)) return null;

  /** The shortage must account for that share of the stall, and stand out in the samples, which may be longer. */
  const short = (shortage: Shortage, pick: Getter, least: number): HostView | null => {
    const lost = (meanOf(samples, pick) ?? 0) * lengthMs(samples);
    const isShort = lost >= least * Math.max(seenMs, lengthMs(samples) / 2);
    return isShort
      ? view(
          shortage,
          samples.filter(({ sample }) => (pick(sample) ?? 0) >= least / 2),
        )
      : null;
  };
  const slowDisk = (leastMs: number): HostView | null =>
    short("disk", ({ disk }) => Number(!!disk && (disk.isHung || (disk.latencyMs ?? 0) >= leastMs)), 1 / 3);
  // Throttled time counts as run-queue wait too, and a lack of memory keeps the disk busy.
  return (
    short("cpu-throttled", (sample) => sample.throttledShare, SHORT.throttledShare) ??
    short("memory-pressure", etcdsMemoryPressure, SHORT.memoryPressure) ??
    slowDisk(VERY_SLOW_DISK_MS) ??
    short("cpu-steal", (sample) => sample.stealShare, SHORT.stealShare) ??
    short("cpu-starved", (sample) => sample.cpuWaitShare, SHORT.cpuWaitShare) ??
    short("memory-pressure", (sample) => sample.majorFaultsPerSecond, SHORT.majorFaultsPerSecond) ??
    slowDisk(SHORT.diskLatencyMs) ??
    short("frozen", (sample) => Number(sample.neverRan), 1 / 4) ??
    view(null)
  );
}
