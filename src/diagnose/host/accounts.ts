import { maxBy } from "es-toolkit";
import type { Interval } from "../../cluster/spans.ts";
import type { Member } from "../../store/selectors/members.ts";
import { formatDuration, formatPercent } from "../../text/format.ts";
import { subjectOf } from "../cluster.ts";
import type { Remedy } from "../remedies/remedy.ts";
import type { Culprit } from "../types.ts";
import { cpuCulprits, culpritsInWords, diskCulprits, isDiskShared, memoryCulprits } from "./culprits.ts";
import { etcdsMemoryPressure, type HostView, meanOf, type Shortage } from "./shortage.ts";

/** What the host's figures add to the story of a stall. */
export interface HostAccount {
  /** Follows a colon or a semicolon. */
  readonly words: string;
  readonly culprits: readonly Culprit[];
  readonly remedy: Remedy;
}

export interface Scene {
  readonly view: HostView;
  readonly stall: Interval;
}

const shareOf = ({ telling }: HostView, name: "cpuWaitShare" | "throttledShare" | "stealShare") =>
  formatPercent(Math.min(1, meanOf(telling, (sample) => sample[name]) ?? 0));

/** A later freeze is another stall's. */
export function isStillStopped({ host }: Member, stall: Interval): boolean {
  return host?.problem === null && !!host.latest?.sample.isStopped && host.latest.atMs <= stall.endMs;
}

function frozen({ view, stall }: Scene): HostAccount {
  const { pid, isStopped } = view.telling.at(-1)?.sample ?? {};
  const isStill = isStillStopped(view.member, stall);
  return {
    words: isStopped ? `a signal stopped its process (pid ${pid})` : `its process (pid ${pid}) did not run at all`,
    culprits: [],
    remedy: {
      for: "frozen",
      processes: [
        { subject: subjectOf(view.member), pid: pid ?? null, isSignalled: !!isStopped, isStillStopped: isStill },
      ],
    },
  };
}

export const SHORTAGES: Readonly<Record<Exclude<Shortage, "disk">, (scene: Scene) => HostAccount>> = {
  frozen,
  "cpu-starved"({ view }) {
    const culprits = cpuCulprits(view);
    const waitMs = 1000 * (meanOf(view.telling, (sample) => sample.cpuWaitShare) ?? 0);
    return {
      words: `its threads waited ${formatDuration(waitMs)} a second for a CPU${culpritsInWords(culprits)}`,
      culprits,
      remedy: { for: "cpu-starved", subject: subjectOf(view.member), culprits },
    };
  },
  "cpu-throttled": ({ view }) => ({
    words: `its own CPU limit held it back ${shareOf(view, "throttledShare")} of the time`,
    culprits: [],
    remedy: { for: "cpu-throttled", subject: subjectOf(view.member) },
  }),
  "cpu-steal": ({ view }) => ({
    words: `the hypervisor took ${shareOf(view, "stealShare")} of its host's CPU time`,
    culprits: [],
    remedy: { for: "cpu-steal", subject: subjectOf(view.member) },
  }),
  "memory-pressure"({ view }) {
    const culprits = memoryCulprits(view);
    const faults = Math.round(meanOf(view.telling, (sample) => sample.majorFaultsPerSecond) ?? 0);
    const limitBytes = view.telling[0]?.sample.memoryLimitBytes;
    const waitShare = Math.min(1, meanOf(view.telling, etcdsMemoryPressure) ?? 0);
    const who = view.telling[0]?.sample.ownMemoryPressure === null ? "tasks on its host" : "it";
    const sign =
      waitShare >= 0.1
        ? `${who} waited for memory ${formatPercent(waitShare)} of the time`
        : `it had to read ${faults} pages a second back into memory`;
    return {
      words: sign + culpritsInWords(culprits),
      culprits,
      remedy: { for: "memory-pressure", subject: subjectOf(view.member), culprits, limitBytes: limitBytes ?? null },
    };
  },
};

/** From this latency or share of busy time on, others' use of the disk can hold up a sync. */
const STRAINED = { latencyMs: 10, busyShare: 0.5 };

/** Null if the disk was not measured. */
export function diskAccount({ view, stall }: Scene): HostAccount | null {
  const disks = view.telling.flatMap(({ sample }) => sample.disk ?? []);
  const worst = maxBy(disks, ({ latencyMs }) => latencyMs ?? 0);
  if (!worst) return null;
  if (disks.some(({ isHung }) => isHung))
    return {
      words: `${worst.name} had requests in flight and ended none`,
      culprits: [],
      remedy: { for: "slow-disk", subject: subjectOf(view.member), measured: "hung", culprits: [] },
    };
  const latency = `${worst.name} took up to ${formatDuration(worst.latencyMs ?? 0)} a write`;
  const isStrained = disks.some(
    (disk) => (disk.latencyMs ?? 0) >= STRAINED.latencyMs || disk.busyShare >= STRAINED.busyShare,
  );
  if (!isStrained)
    return {
      words: `${worst.name} itself was ${worst.latencyMs === null ? "idle" : `fast (${formatDuration(worst.latencyMs)} a write)`}, so the delay is above it`,
      culprits: [],
      remedy: { for: "slow-disk", subject: subjectOf(view.member), measured: "fast", culprits: [] },
    };
  const culprits = diskCulprits(view, stall);
  if (culprits.length > 0)
    return {
      words: latency + culpritsInWords(culprits),
      culprits,
      remedy: { for: "slow-disk", subject: subjectOf(view.member), measured: "shared", culprits: culprits },
    };
  if (!isDiskShared(view))
    return {
      words: `${latency} though nothing else was using it`,
      culprits: [],
      remedy: { for: "slow-disk", subject: subjectOf(view.member), measured: "alone", culprits: [] },
    };
  const needsRoot = view.telling.some(({ sample }) => sample.processes.some((use) => use.writeBytesPerSecond === null));
  return {
    words: `${latency}, and others were using it${needsRoot ? "" : ", though no one process stands out"}`,
    culprits: [],
    remedy: {
      for: "slow-disk",
      subject: subjectOf(view.member),
      measured: needsRoot ? "needs-root" : "shared",
      culprits: [],
    },
  };
}
