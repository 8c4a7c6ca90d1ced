import { groupBy, uniq } from "es-toolkit";
import { etcdMetrics } from "../../probes/etcd-metrics.ts";
import type { ProcessUse } from "../../probes/host/reading.ts";
import type { HostSample } from "../../probes/host/sample.ts";
import { showsShortage } from "../../probes/host/sample.ts";
import type { MetricsSample } from "../../probes/metrics/sample.ts";
import { listInBrief, MINUTE_MS, SECOND_MS } from "../../text/format.ts";
import type { HostSeries, Series, Timed, TimedSample } from "../samples.ts";
import type { State } from "../state.ts";
import type { Member } from "./members.ts";

interface Span {
  readonly startMs: number;
  readonly endMs: number;
}

type Getter<Sample> = (sample: Sample) => number | null | undefined;
/** Where both probes have a figure, the metrics' is used. */
type Figure = { readonly metrics?: Getter<MetricsSample>; readonly host?: Getter<HostSample> };

const FIGURES = {
  fsyncP99Ms: { metrics: ({ latencies: { fsync } }) => (fsync?.count ? fsync.p99Ms : null) },
  commitP99Ms: { metrics: ({ latencies: { commit } }) => (commit?.count ? commit.p99Ms : null) },
  applyP99Ms: { metrics: ({ latencies: { apply } }) => (apply?.count ? apply.p99Ms : null) },
  peerRoundTripMs: { metrics: (sample) => sample.peerRoundTripMs },
  readsPerSecond: { metrics: (sample) => sample.readsPerSecond },
  writesPerSecond: { metrics: (sample) => sample.writesPerSecond },
  bytesInPerSecond: { metrics: (sample) => sample.bytesInPerSecond },
  bytesOutPerSecond: { metrics: (sample) => sample.bytesOutPerSecond },
  watchers: { metrics: (sample) => sample.watchers },
  pendingProposals: { metrics: (sample) => sample.pendingProposals },
  cpuCores: { metrics: (sample) => sample.cpuCores, host: (sample) => sample.cpuCores },
  memoryBytes: { metrics: (sample) => sample.memoryBytes, host: (sample) => sample.memoryBytes },
  databaseBytes: { metrics: (sample) => sample.databaseBytes, host: (sample) => sample.databaseBytes },
  openFiles: { metrics: (sample) => sample.openFiles, host: (sample) => sample.openFiles },
  maxOpenFiles: { metrics: (sample) => sample.maxOpenFiles, host: (sample) => sample.maxOpenFiles },
  diskLatencyMs: { host: ({ disk }) => disk?.latencyMs },
  diskBusyShare: { host: ({ disk }) => disk?.busyShare },
  diskQueue: { host: ({ disk }) => disk?.queue },
  diskWriteBytesPerSecond: { host: ({ disk }) => disk?.writeBytesPerSecond },
  diskReadBytesPerSecond: { host: ({ disk }) => disk?.readBytesPerSecond },
  diskFreeBytes: { host: ({ space }) => space?.freeBytes },
  cpuWaitShare: { host: (sample) => sample.cpuWaitShare },
  throttledShare: { host: (sample) => sample.throttledShare },
  stealShare: { host: (sample) => sample.stealShare },
  hostCpuShare: { host: (sample) => sample.hostCpuShare },
  hostMemoryShare: { host: (sample) => sample.hostMemoryShare },
  cpuPressure: { host: (sample) => sample.cpuPressure },
  ioPressure: { host: (sample) => sample.ioPressure },
  memoryPressure: { host: (sample) => sample.memoryPressure },
} satisfies Record<string, Figure>;

export type FigureName = keyof typeof FIGURES;

/** A figure over the interval that ends at `atMs`. */
export interface Point {
  readonly atMs: number;
  readonly intervalMs: number;
  readonly value: number;
}

/** Those whose interval overlaps the span, oldest first. */
export function samplesIn<Sample extends Timed>(series: Series<Sample> | null, span: Span): TimedSample<Sample>[] {
  return (
    series?.samples.filter(
      ({ atMs, sample }) => atMs >= span.startMs && atMs - (sample.intervalMs ?? 0) <= span.endMs,
    ) ?? []
  );
}

function pointsOf<Sample extends Timed>(
  series: Series<Sample> | null,
  pick: Getter<Sample> | undefined,
  span: Span,
): Point[] {
  return (pick ? samplesIn(series, span) : []).flatMap(({ atMs, sample }) => {
    const value = pick?.(sample);
    return typeof value === "number" ? { atMs, intervalMs: sample.intervalMs ?? 0, value } : [];
  });
}

export function seriesOf(member: Member, name: FigureName, span: Span): Point[] {
  const { metrics, host }: Figure = FIGURES[name];
  const points = pointsOf(member.metrics, metrics, span);
  return points.length > 0 ? points : pointsOf(member.host, host, span);
}

/** An idle member syncs seldom, and peers are probed only every 30 s, so the last figure of the past minute counts. */
function latestIn<Sample>(series: Series<Sample> | null, pick: Getter<Sample> | undefined): number | null {
  if (!series?.latest || series.problem !== null || !pick) return null;
  const { atMs, sample } = series.latest;
  const recent = series.samples.slice(-30).filter((one) => atMs - one.atMs <= MINUTE_MS);
  return pick(sample) ?? recent.map((one) => pick(one.sample)).findLast((value) => typeof value === "number") ?? null;
}

/** Null if it is not being measured. */
export function latestOf(member: Member, name: FigureName): number | null {
  const { metrics, host }: Figure = FIGURES[name];
  return latestIn(member.metrics, metrics) ?? latestIn(member.host, host);
}

/** The entries that the leader had committed and this member has not applied. A lower bound, as scrapes do not coincide. */
export function lagOf({ metrics }: Member, members: readonly Member[]): number | null {
  const own = metrics?.problem === null ? metrics.latest : null;
  const leader = members.find(
    (other) => other.metrics?.problem === null && other.metrics.latest?.sample.role === "leader",
  );
  if (!own || !leader?.metrics?.latest || own.sample.appliedIndex === null) return null;
  const earlier = [...leader.metrics.samples.slice(-3), leader.metrics.latest].findLast(({ atMs }) => atMs <= own.atMs);
  const committed = earlier?.sample.committedIndex;
  return typeof committed === "number" ? Math.max(0, committed - own.sample.appliedIndex) : null;
}

/** The busiest processes on its host now, other than etcd itself. */
export function topProcessesOf({ host }: Member): readonly ProcessUse[] {
  return (host?.problem === null && host.latest?.sample.processes) || [];
}

export function hasBeenPolled({ samples }: State): boolean {
  return samples.metrics !== undefined;
}

/** What the metrics cannot add at the moment, and why. */
function metricsNotes(name: string, { problem, latest, isSilenceTelling }: Series<MetricsSample>): string[] {
  if (problem !== null) return [`Metrics from ${name}: ${problem}${isSilenceTelling ? "" : "; using the log alone"}.`];
  if (latest?.sample.wasReset) return [`Metrics from ${name}: the counters were reset by a restart.`];
  // The histogram appears with the first request that is applied.
  const hasApplied = latest?.sample.hasLeader === true && latest.sample.intervalMs !== null;
  return hasApplied && !latest.sample.latencies.apply
    ? [`Metrics from ${name}: this version has no apply histogram.`]
    : [];
}

export function endpointNotes({ samples }: State, onlyFailed = false): string[] {
  return (samples.metrics ?? []).flatMap((metrics) =>
    onlyFailed && !metrics.problem ? [] : metricsNotes(metrics.ref.key, metrics),
  );
}

/** A series is no longer added to once its member has moved to a new pod folder. */
function currentHostSeries({ host = [] }: State["samples"]): HostSeries[] {
  const isReplacedBy = (one: HostSeries, other: HostSeries): boolean =>
    other.ref.key === one.ref.key && other.ref.label === one.ref.label && other.askedMs > one.askedMs + SECOND_MS;
  return host.filter((one) => !host.some((other) => isReplacedBy(one, other)));
}

/** What the host figures lack, and why. */
export function hostNotes({ samples }: State): string[] {
  const byLack = groupBy(currentHostSeries(samples), ({ problem, latest }) =>
    problem === null ? (latest?.sample.missing.join("; ") ?? "") : `none, as ${problem}`,
  );
  return Object.entries(byLack).flatMap(([lack, alike]) =>
    lack ? `Host figures for ${listInBrief(uniq(alike.map(({ ref }) => ref.label)))}: ${lack}.` : [],
  );
}

export function isHostCalm({ samples }: State): boolean {
  return currentHostSeries(samples).every(
    ({ problem, latest, replies }) => replies > 2 && (!latest || (problem === null && !showsShortage(latest.sample))),
  );
}

export function areMetricsCalm({ samples: { metrics = [] } }: State): boolean {
  return metrics.every(({ problem, latest, samples }) => {
    if (!latest) return true;
    const { role, hasLeader, failedProposalsPerSecond, refusedPerSecond } = latest.sample;
    const isSteady = problem === null && hasLeader && role === samples.at(-2)?.sample.role;
    return isSteady && !failedProposalsPerSecond && !refusedPerSecond && !etcdMetrics.showsTrouble(latest.sample);
  });
}

/** With the latest reading, which is not among the samples if it covers no interval. */
export function readingsOf<Sample>(series: Series<Sample> | null): TimedSample<Sample>[] {
  if (!series?.latest) return [];
  return series.samples.at(-1) === series.latest ? series.samples : [...series.samples, series.latest];
}

const MAX_REQUEST_BYTES = 1.5 * 1024 * 1024;

/** etcd raises the alarm for the write that would pass the quota, so a full database may stop one request short of it. */
export function isAtQuota(sizeBytes: number | null, quotaBytes: number | null): boolean {
  return !!sizeBytes && !!quotaBytes && sizeBytes >= quotaBytes - Math.min(MAX_REQUEST_BYTES, quotaBytes / 100);
}
