import type { Histogram, HistogramName, Scrape } from "./prometheus-text.ts";

export interface Latency {
  readonly count: number;
  readonly sumMs: number;
  readonly p50Ms: number;
  readonly p99Ms: number;
}

/** What etcd's metrics say about the time between two scrapes. */
export interface MetricsSample {
  readonly id: string | null;
  readonly version: string | null;
  /** Null for a first scrape and for one after a restart: its latencies then cover the process's whole life. */
  readonly intervalMs: number | null;
  readonly wasReset: boolean;
  readonly role: "leader" | "follower" | "learner" | null;
  readonly hasLeader: boolean;
  readonly pendingProposals: number | null;
  readonly databaseBytes: number | null;
  readonly databaseInUseBytes: number | null;
  readonly quotaBytes: number | null;
  /**
   * Null where the metrics do not say. Only 3.6 has the gauge, and it counts activations less disarms since the start:
   * zero shows that the alarm is gone, and above zero it stands only if it rose or every write was refused.
   */
  readonly noSpaceAlarm: boolean | null;
  readonly corruptAlarm: boolean | null;
  /** Requests refused for lack of a resource: space, as a rule. */
  readonly refusedPerSecond: number | null;
  /** Of this member's own clients: the writes that it acknowledged, and those that timed out or were dropped. */
  readonly acknowledgedPerSecond: number | null;
  readonly failedProposalsPerSecond: number | null;
  readonly readsPerSecond: number | null;
  /** Keys put, which no alarm lets through. */
  readonly putsPerSecond: number | null;
  /** Keys put or deleted. */
  readonly writesPerSecond: number | null;
  /** From and to clients. */
  readonly bytesInPerSecond: number | null;
  readonly bytesOutPerSecond: number | null;
  readonly watchers: number | null;
  readonly cpuCores: number | null;
  readonly memoryBytes: number | null;
  readonly openFiles: number | null;
  readonly maxOpenFiles: number | null;
  /** The mean to the slowest peer. etcd measures it only every 30 s, so it is mostly null. */
  readonly peerRoundTripMs: number | null;
  /** Whether it is connected to each peer, by ID. */
  readonly peers: Readonly<Record<string, boolean>>;
  readonly committedIndex: number | null;
  readonly appliedIndex: number | null;
  /** Null where this version lacks the histogram. */
  readonly latencies: Readonly<Record<HistogramName, Latency | null>>;
}

/** Interpolates within the bucket, as Prometheus does, so it is right to within a factor of two. */
function quantileMs(boundsMs: readonly number[], counts: readonly number[], share: number): number {
  const rank = (counts.at(-1) ?? 0) * share;
  if (rank <= 0) return 0;
  const index = counts.findIndex((count) => count >= rank);
  const lowMs = boundsMs[index - 1] ?? 0;
  const highMs = boundsMs[index] ?? lowMs;
  const below = counts[index - 1] ?? 0;
  return Number.isFinite(highMs) ? lowMs + ((highMs - lowMs) * (rank - below)) / ((counts[index] ?? 0) - below) : lowMs;
}

function latency(now: Histogram | null, before: Histogram | null | undefined): Latency | null {
  if (!now) return null;
  const counts = now.counts.map((count, index) => count - (before?.counts[index] ?? 0));
  return {
    count: counts.at(-1) ?? 0,
    sumMs: now.sumMs - (before?.sumMs ?? 0),
    p50Ms: quantileMs(now.boundsMs, counts, 0.5),
    p99Ms: quantileMs(now.boundsMs, counts, 0.99),
  };
}

/** The start time is worked out from the time of the boot, so setting the clock moves it too. */
function isReset(now: Scrape, before: Scrape, intervalMs: number): boolean {
  const started = (scrape: Scrape): number => scrape.values.get("process_start_time_seconds") ?? 0;
  const total = (scrape: Scrape, name: HistogramName): number => scrape.histograms[name]?.counts.at(-1) ?? 0;
  const names: HistogramName[] = ["apply", "fsync", "commit"];
  const cpuMs = (scrape: Scrape): number => 1000 * (scrape.values.get("process_cpu_seconds_total") ?? 0);
  // A process that began within the interval has had no time to use much more CPU than that.
  const mayBeNew = cpuMs(now) < cpuMs(before) || cpuMs(now) <= 2 * intervalMs;
  return (
    (Math.abs(started(now) - started(before)) > 1 && mayBeNew) ||
    names.some((name) => total(now, name) < total(before, name))
  );
}

function roleOf(values: Scrape["values"]): MetricsSample["role"] {
  if (values.get("etcd_server_is_leader") === 1) return "leader";
  if (values.get("etcd_server_is_learner") === 1) return "learner";
  return values.has("etcd_server_is_leader") && values.get("etcd_server_has_leader") === 1 ? "follower" : null;
}

function slowestRoundTripMs(before: Scrape | null, now: Scrape): number | null {
  const meansMs = [...now.roundTrips].flatMap(([peer, count]) => {
    const trips = count - (before?.roundTrips.get(peer) ?? 0);
    const seconds = (now.roundTripSeconds.get(peer) ?? 0) - (before?.roundTripSeconds.get(peer) ?? 0);
    return trips > 0 && seconds > 0 ? (1000 * seconds) / trips : [];
  });
  return meansMs.length > 0 ? Math.max(...meansMs) : null;
}

/** etcd before 3.4 has these under "debugging". */
function metricOf(scrape: Scrape | null, name: string): number | null {
  return scrape?.values.get(name) ?? scrape?.values.get(name.replace("etcd_", "etcd_debugging_")) ?? null;
}

export function sampleBetween(previous: Scrape | null, now: Scrape, intervalMs: number): MetricsSample {
  const wasReset = previous !== null && isReset(now, previous, intervalMs);
  const before = wasReset ? null : previous;
  const { values, histograms } = now;
  const level = (name: string): number | null => metricOf(now, name);
  const rate = (name: string): number | null => {
    const total = level(name);
    if (!before || total === null || intervalMs <= 0) return null;
    return (1000 * Math.max(0, total - (metricOf(before, name) ?? 0))) / intervalMs;
  };
  const putsPerSecond = rate("etcd_mvcc_put_total");
  const alarm = (type: string, code: string): boolean | null => {
    const count = level(`alarm_type ${type}`);
    if (count === null || count <= 0) return count === null ? null : false;
    return rate(`alarm_type ${type}`) || (rate(`grpc_code ${code}`) && putsPerSecond === 0) ? true : null;
  };
  return {
    id: now.id,
    version: now.version,
    intervalMs: before ? intervalMs : null,
    wasReset,
    role: roleOf(values),
    hasLeader: values.get("etcd_server_has_leader") === 1,
    pendingProposals: values.get("etcd_server_proposals_pending") ?? null,
    databaseBytes: level("etcd_mvcc_db_total_size_in_bytes"),
    databaseInUseBytes: values.get("etcd_mvcc_db_total_size_in_use_in_bytes") ?? null,
    quotaBytes: Math.max(0, level("etcd_server_quota_backend_bytes") ?? 0) || null,
    noSpaceAlarm: alarm("NOSPACE", "ResourceExhausted"),
    corruptAlarm: alarm("CORRUPT", "DataLoss"),
    refusedPerSecond: rate("grpc_code ResourceExhausted"),
    acknowledgedPerSecond: rate("grpc_code OK"),
    failedProposalsPerSecond: rate("etcd_server_proposals_failed_total"),
    readsPerSecond: rate("etcd_mvcc_range_total"),
    putsPerSecond,
    writesPerSecond: putsPerSecond === null ? null : putsPerSecond + (rate("etcd_mvcc_delete_total") ?? 0),
    bytesInPerSecond: rate("etcd_network_client_grpc_received_bytes_total"),
    bytesOutPerSecond: rate("etcd_network_client_grpc_sent_bytes_total"),
    watchers: level("etcd_mvcc_watcher_total"),
    cpuCores: rate("process_cpu_seconds_total"),
    memoryBytes: level("process_resident_memory_bytes"),
    openFiles: level("process_open_fds"),
    maxOpenFiles: level("process_max_fds"),
    peerRoundTripMs: slowestRoundTripMs(before, now),
    peers: Object.fromEntries([...now.activePeers].map(([id, active]) => [id, active > 0])),
    committedIndex: level("etcd_server_proposals_committed_total"),
    appliedIndex: level("etcd_server_proposals_applied_total"),
    latencies: {
      apply: latency(histograms.apply, before?.histograms.apply),
      fsync: latency(histograms.fsync, before?.histograms.fsync),
      commit: latency(histograms.commit, before?.histograms.commit),
    },
  };
}
