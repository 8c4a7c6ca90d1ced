import { errorMessage, InputError } from "../sources/errors.ts";
import { formatBytes, formatDuration, formatPercent, formatSpan, SECOND_MS } from "../text/format.ts";
import type { HostFiles } from "./host/files.ts";
import type { FoundEndpoints } from "./host/metrics-port.ts";
import { HostReader, type HostSettings } from "./host/reader.ts";
import { type HostReading, hostReading } from "./host/reading.ts";
import { type HostSample, hostSampleBetween, showsShortage } from "./host/sample.ts";
import type { LoggedMember, Probe, Reply, Target } from "./types.ts";

const EVERY_MS = 3 * SECOND_MS;
const IN_TROUBLE_EVERY_MS = SECOND_MS;

function describe(sample: HostSample): string {
  const { disk, intervalMs } = sample;
  const share = (name: string, value: number | null, least = 0.005): string[] =>
    value !== null && value >= least ? [`${name} ${formatPercent(value)}`] : [];
  const latency = disk?.isHung ? "ended no request" : disk?.latencyMs ? formatDuration(disk.latencyMs) : "idle";
  const parts = [
    ...(sample.isStopped || sample.neverRan
      ? [`etcd (pid ${sample.pid}) ${sample.isStopped ? "is stopped" : "did not run"}`]
      : []),
    ...share("run-queue wait", sample.cpuWaitShare, 0),
    ...share("throttled", sample.throttledShare),
    ...share("steal", sample.stealShare),
    ...share("memory pressure", sample.memoryPressure),
    ...(disk
      ? [`${disk.name} ${latency}, queue ${disk.queue.toFixed(1)}, ${formatBytes(disk.writeBytesPerSecond)}/s written`]
      : []),
    ...(sample.databaseBytes === null ? [] : [`database ${formatBytes(sample.databaseBytes)}`]),
    ...(sample.space ? [`${formatBytes(sample.space.freeBytes)} free`] : []),
    ...(sample.openFiles === null ? [] : [`${sample.openFiles} open files`]),
  ];
  return `${intervalMs === null ? "" : `over ${formatSpan(intervalMs)}: `}${parts.join("; ")}`;
}

function parse(text: string): HostReading | string {
  try {
    return hostReading.parse(JSON.parse(text));
  } catch {
    return "the figures are not in the kernel's format";
  }
}

export const hostStats: Probe<HostReading, HostSample> = {
  parse,
  sample: hostSampleBetween,
  describe,
  stallSign({ intervalMs, isStopped, neverRan, disk }) {
    if (intervalMs && (neverRan || disk?.isHung))
      return { kind: "unanswered", durationMs: Math.max(intervalMs, SECOND_MS) };
    // It stopped at some time within the interval.
    return isStopped ? { kind: "unanswered", durationMs: Math.max((intervalMs ?? 0) / 2, SECOND_MS) } : null;
  },
  showsTrouble: showsShortage,
};

/** Answers for each member whose log comes from that host. A reply's `origin` is the key of the member's stream. It tells `endpoints` of each process that it finds. */
export function hostTarget(files: HostFiles, settings: HostSettings, endpoints?: FoundEndpoints): Target<"host"> {
  const { host } = files;
  const reader = new HostReader(files, settings, endpoints);
  const key = host ? `/proc on ${host}` : "/proc";
  const answer = ({ name, stream }: LoggedMember, reply: Reply) => ({
    stream: { key, label: name ?? stream.label, origin: stream.key, host },
    reply,
  });
  return {
    probe: "host",
    get everyMs() {
      return reader.isInTrouble ? IN_TROUBLE_EVERY_MS : EVERY_MS;
    },
    async read(all) {
      const members = all.filter(({ stream }) => stream.host === host);
      if (members.length === 0) return [];
      try {
        const hostMs = await files.clockMs();
        return [...(await reader.read(members))].map(([member, reply]) => ({ ...answer(member, reply), hostMs }));
      } catch (error) {
        if (!(error instanceof InputError || error instanceof SyntaxError)) throw error;
        const problem = error instanceof InputError ? "the ssh connection is down" : errorMessage(error);
        return members.map((member) => answer(member, { problem }));
      }
    },
  };
}
