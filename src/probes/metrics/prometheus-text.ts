/** Cumulative since the process started. */
export interface Histogram {
  /** Upper bounds in milliseconds, rising; the last is Infinity. */
  readonly boundsMs: readonly number[];
  /** Observations up to each bound. */
  readonly counts: readonly number[];
  readonly sumMs: number;
}

const HISTOGRAMS = {
  apply: "etcd_server_apply_duration_seconds",
  fsync: "etcd_disk_wal_fsync_duration_seconds",
  commit: "etcd_disk_backend_commit_duration_seconds",
} as const;

export type HistogramName = keyof typeof HISTOGRAMS;

export interface Scrape {
  readonly id: string | null;
  readonly version: string | null;
  /** Each metric's value, added up over its labels. Alarms and refusals are under `alarm_type TYPE` and `grpc_code CODE`. */
  readonly values: ReadonlyMap<string, number>;
  /** These three are by the peer's ID. */
  readonly activePeers: ReadonlyMap<string, number>;
  readonly roundTripSeconds: ReadonlyMap<string, number>;
  readonly roundTrips: ReadonlyMap<string, number>;
  readonly histograms: Readonly<Record<HistogramName, Histogram | null>>;
}

const PEER_ROUND_TRIP = "etcd_network_peer_round_trip_time_seconds";
const WANTED = [
  `(?:${Object.values(HISTOGRAMS).join("|")})_(?:bucket|sum)`,
  `${PEER_ROUND_TRIP}_(?:sum|count)`,
  "etcd_server_(?:id|version|has_leader|is_leader|is_learner|quota_backend_bytes|proposals_(?:pending|failed_total|committed_total|applied_total))",
  "etcd_(?:debugging_)?mvcc_(?:(?:put|delete|range|watcher)_total|db_total_size_in_(?:use_in_)?bytes)",
  "etcd_network_(?:active_peers|client_grpc_(?:received|sent)_bytes_total)",
  "etcd_debugging_server_alarms",
  "process_(?:start_time_seconds|cpu_seconds_total|resident_memory_bytes|open_fds|max_fds)",
  'grpc_server_handled_total(?=\\{grpc_code="(?:ResourceExhausted|DataLoss)")',
  'grpc_server_handled_total(?=\\{grpc_code="OK",grpc_method="(?:Put|Txn|DeleteRange|LeaseGrant)")',
];
/** How every line that is used begins, those of `check` included, as POSIX patterns. */
export const USED_FAMILIES = [
  "etcd_(server|network|mvcc|disk_wal_fsync|disk_backend_commit|debugging_server)_",
  "etcd_debugging_mvcc_[a-z_]+ ",
  "process_",
  'grpc_server_handled_total.grpc_code="(OK|ResourceExhausted|DataLoss)"',
];
const SAMPLE = new RegExp(`^(${WANTED.join("|")})(?:\\{([^\\n]{0,1000})\\})? (\\S{1,40})`, "gm");
/** The one label of a metric that is not added up. */
const KEPT_LABEL = /(?:^|,)(le|server_id|server_version|alarm_type|To|Remote|grpc_code)="([\w.+-]{1,64})"/;
/** A real reply has about a hundred. */
const MAX_SERIES = 1000;

interface Row {
  readonly name: string;
  readonly labelName: string | undefined;
  readonly label: string;
  value: number;
}

function rowsOf(text: string): Row[] {
  const rows = new Map<string, Row>();
  for (const [, name = "", labels = "", number] of text.matchAll(SAMPLE)) {
    const value = Number(number);
    const [, labelName, label = ""] = KEPT_LABEL.exec(labels) ?? [];
    const row = rows.get(`${name} ${label}`) ?? { name, labelName, label, value: 0 };
    if (!Number.isFinite(value) || rows.size >= MAX_SERIES) continue;
    row.value += value;
    rows.set(`${name} ${label}`, row);
  }
  return [...rows.values()];
}

/** The few lines that are used, in the same format. It is under a tenth of the reply, and is what a recording keeps. */
export function condenseMetrics(text: string): string {
  return rowsOf(text)
    .map(({ name, labelName, label, value }) => `${name}${labelName ? `{${labelName}="${label}"}` : ""} ${value}\n`)
    .join("");
}

/** Reads Prometheus' text format. Null unless the text is an etcd server's. */
export function parseMetrics(text: string): Scrape | null {
  const rows = rowsOf(text);
  const named = (name: string): Row[] => rows.filter((row) => row.name === name);
  const values = new Map<string, number>();
  for (const { name, labelName, label, value } of rows) {
    const key = labelName === "alarm_type" || labelName === "grpc_code" ? `${labelName} ${label}` : name;
    values.set(key, (values.get(key) ?? 0) + value);
  }
  if (!values.has("etcd_server_has_leader")) return null;

  const histogram = (name: string): Histogram | null => {
    const sorted = named(`${name}_bucket`)
      .map(({ label, value }) => [label === "+Inf" ? Number.POSITIVE_INFINITY : Number(label) * 1000, value] as const)
      .filter(([boundMs]) => boundMs > 0)
      .sort(([a], [b]) => a - b);
    if (sorted.length === 0) return null;
    return {
      boundsMs: sorted.map(([bound]) => bound),
      counts: sorted.map(([, count]) => count),
      sumMs: (values.get(`${name}_sum`) ?? 0) * 1000,
    };
  };
  const byLabel = (name: string): Map<string, number> => new Map(named(name).map(({ label, value }) => [label, value]));
  return {
    id: named("etcd_server_id").at(-1)?.label || null,
    version: named("etcd_server_version").at(-1)?.label || null,
    values,
    activePeers: byLabel("etcd_network_active_peers"),
    roundTripSeconds: byLabel(`${PEER_ROUND_TRIP}_sum`),
    roundTrips: byLabel(`${PEER_ROUND_TRIP}_count`),
    histograms: {
      apply: histogram(HISTOGRAMS.apply),
      fsync: histogram(HISTOGRAMS.fsync),
      commit: histogram(HISTOGRAMS.commit),
    },
  };
}
