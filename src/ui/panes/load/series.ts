import { median } from "es-toolkit";
import { symptomsBetween } from "../../../store/selectors/kubernetes.ts";
import { type FigureName, latestOf, seriesOf } from "../../../store/selectors/metrics.ts";
import { columnOf, latencyIn, overlaps, type Period } from "../../../store/selectors/windows.ts";
import { formatByteRate, formatBytes, formatDuration, formatPercent, SECOND_MS } from "../../../text/format.ts";
import { seenColumns, withGaps } from "../../chart/seen.ts";
import { higherOf, waitsIn } from "../../chart/waits.ts";
import type { Columns } from "../../components/Chart.tsx";
import type { Phrase } from "../../components/tones.ts";
import type { Scene } from "../../scene/scene.ts";
import { COMMIT_LIMIT_MS, FSYNC_LIMIT_MS, ROUND_TRIP_LIMIT_MS } from "../members/member-row.ts";

/** One row of the Load view. Its sparkline runs from zero to `top`. */
export interface LoadSeries {
  readonly label: string;
  readonly values: Columns;
  readonly top: number;
  readonly limit: number | null;
  readonly now: Phrase;
  readonly peak: Phrase;
  /** Where rows are short, those of the highest rank are left out. */
  readonly rank: number;
}

interface Figure {
  readonly name: FigureName;
  readonly label: string;
  readonly format: (value: number) => string;
  /** From here up it needs a look. */
  readonly limit?: number;
  readonly rank: number;
}

const count = (value: number): string =>
  value < 10 ? String(Number(value.toPrecision(value < 1 ? 1 : 2))) : String(Math.round(value));

export const WAL_FSYNC: Figure = {
  name: "fsyncP99Ms",
  label: "WAL fsync",
  format: formatDuration,
  limit: FSYNC_LIMIT_MS,
  rank: 1,
};

export const APPLY: Figure = { name: "applyP99Ms", label: "apply", format: formatDuration, limit: 100, rank: 12 };

const FIGURES: readonly Figure[] = [
  WAL_FSYNC,
  { name: "commitP99Ms", label: "commit", format: formatDuration, limit: COMMIT_LIMIT_MS, rank: 8 },
  APPLY,
  { name: "peerRoundTripMs", label: "round trip", format: formatDuration, limit: ROUND_TRIP_LIMIT_MS, rank: 11 },
  { name: "writesPerSecond", label: "writes/s", format: count, rank: 5 },
  { name: "readsPerSecond", label: "reads/s", format: count, rank: 10 },
  { name: "bytesInPerSecond", label: "bytes in", format: formatByteRate, rank: 7 },
  { name: "bytesOutPerSecond", label: "bytes out", format: formatByteRate, rank: 6 },
  { name: "pendingProposals", label: "writes queued", format: count, rank: 14 },
  { name: "diskLatencyMs", label: "disk latency", format: formatDuration, limit: FSYNC_LIMIT_MS, rank: 2 },
  { name: "diskWriteBytesPerSecond", label: "disk writes", format: formatByteRate, rank: 9 },
  { name: "cpuWaitShare", label: "CPU wait", format: formatPercent, limit: 0.25, rank: 3 },
  { name: "memoryBytes", label: "etcd memory", format: formatBytes, rank: 13 },
];

/** A longer interval spans readings that got no answer, which show as a gap. */
const MAX_DRAWN_MS = 4000;

const USUAL_HEADROOM = 3;

function figurePhrase(value: number, { format, limit }: Pick<Figure, "format" | "limit">): Phrase {
  return limit !== undefined && value > limit
    ? { text: `${format(value)}!`, tone: "warning" }
    : { text: `${format(value)} ` };
}

function loadSeries(figure: Omit<Figure, "name">, values: Columns, now: number | null, peak: number): LoadSeries {
  const { label, limit = null, rank } = figure;
  return {
    label,
    values,
    limit,
    rank,
    // A figure that is steady, or well within its limit, is drawn low, so that only a rise stands out.
    top: Math.max(
      peak,
      2 * (limit ?? 0),
      limit === null ? USUAL_HEADROOM * (median(values.filter((value) => value !== null)) || 0) : 0,
    ),
    now: now === null ? { text: "- ", tone: "dim" } : figurePhrase(now, figure),
    peak: figurePhrase(peak, figure),
  };
}

/** The highest of the scene's members. Null if none of them has it. */
export function measuredSeries({ members }: Scene, figure: Figure, period: Period, columns: number): LoadSeries | null {
  const points = members.flatMap((member) =>
    seriesOf(member, figure.name, { startMs: period.fromMs, endMs: period.toMs }),
  );
  if (points.length === 0) return null;
  const values = new Array<number | null>(columns).fill(null);
  for (const { atMs, intervalMs, value } of points) {
    const last = columnOf(period, columns, atMs);
    for (let column = columnOf(period, columns, atMs - Math.min(intervalMs, MAX_DRAWN_MS)); column <= last; column++)
      values[column] = Math.max(values[column] ?? 0, value);
  }
  const latest = members.flatMap((member) => latestOf(member, figure.name) ?? []);
  // The latest reading stands until the next.
  const lastColumn = values.findLastIndex((value) => value !== null);
  if (latest.length > 0 && ((columns - 1 - lastColumn) * (period.toMs - period.fromMs)) / columns <= MAX_DRAWN_MS)
    values.fill(Math.max(...latest), lastColumn + 1);
  return loadSeries(
    figure,
    values,
    latest.length > 0 ? Math.max(...latest) : null,
    Math.max(...values.map((value) => value ?? 0)),
  );
}

const orQuiet = (ms: number): string => (ms > 0 ? formatDuration(ms) : "quiet");

function slowRequestSeries({ members }: Scene, period: Period, seen: readonly boolean[]): LoadSeries {
  const latency = latencyIn(members, period, seen.length);
  const waits = waitsIn(members, period, latency);
  const values = withGaps(higherOf(waits.reads, waits.writes), seen);
  const peakMs = Math.max(latency.reads.extent.maxMs, latency.writes.extent.maxMs);
  return loadSeries(
    { label: "slow requests", format: orQuiet, limit: SECOND_MS, rank: 0 },
    values,
    values.at(-1) ?? null,
    peakMs,
  );
}

/** With no metrics, the fsyncs that were slow enough for etcd to log. */
function loggedFsyncSeries({ members }: Scene, period: Period, seen: readonly boolean[]): LoadSeries {
  const columnsMs = seen.map(() => 0);
  for (const { what, atMs } of members.flatMap(({ streams }) => streams.flatMap(({ timeline }) => timeline))) {
    if (what.event !== "slow-fsync" || !overlaps(period, atMs, atMs)) continue;
    const last = columnOf(period, seen.length, atMs);
    for (let column = columnOf(period, seen.length, atMs - what.durationMs); column <= last; column++)
      columnsMs[column] = Math.max(columnsMs[column] ?? 0, what.durationMs);
  }
  const values = withGaps(columnsMs, seen);
  return loadSeries(
    { label: "fsync over 1s", format: orQuiet, limit: SECOND_MS, rank: 1 },
    values,
    values.at(-1) ?? null,
    Math.max(...columnsMs),
  );
}

/** The lines in which Kubernetes' components logged timeouts, errors, lost leases and exits. */
function symptomSeries({ snapshot, members }: Scene, period: Period, columns: number): LoadSeries {
  const perSecond = new Array<number>(columns).fill(0);
  const columnMs = (period.toMs - period.fromMs) / columns;
  for (const burst of symptomsBetween(snapshot.state, period.fromMs, period.toMs)) {
    const [first = 0, last = 0] = [burst.firstMs, burst.lastMs].map((atMs) => columnOf(period, columns, atMs));
    const seconds = ((last - first + 1) * columnMs) / SECOND_MS;
    for (let column = first; column <= last; column++)
      perSecond[column] = (perSecond[column] ?? 0) + burst.count / seconds;
  }
  const figure = { label: "k8s errors/s", format: count, rank: 4 };
  const firstColumn = columnOf(period, columns, Math.min(...members.map(({ firstMs }) => firstMs)));
  const values = withGaps(
    perSecond,
    perSecond.map((_, column) => column >= firstColumn),
  );
  return { ...loadSeries(figure, values, perSecond.at(-1) ?? null, Math.max(...perSecond)), limit: 0 };
}

export function loadSeriesIn(scene: Scene, period: Period, columns: number): LoadSeries[] {
  const seen = seenColumns(scene, period, columns);
  return [
    slowRequestSeries(scene, period, seen),
    ...(scene.members.some(({ metrics }) => metrics?.latest) ? [] : [loggedFsyncSeries(scene, period, seen)]),
    ...FIGURES.flatMap((figure) => measuredSeries(scene, figure, period, columns) ?? []),
    ...(scene.snapshot.state.kubernetes.components.length > 0 ? [symptomSeries(scene, period, columns)] : []),
  ];
}

/** One line for each source that is missing, which says how to turn it on. */
export function missingSources({ members, snapshot }: Scene): string[] {
  const how = snapshot.status.mode === "live" ? "add" : "record with";
  const problem = members.map(({ host }) => host?.problem).find(Boolean);
  return [
    members.some(({ metrics }) => metrics) ? [] : `No fsync times or request rates: ${how} --metrics.`,
    members.some(({ host }) => host?.latest)
      ? []
      : `No disk, CPU or process figures: ${problem ?? `${how} --host-stats`}.`,
    snapshot.state.kubernetes.components.length > 0
      ? []
      : "No Kubernetes errors or clients: also name kube-apiserver's log as a source.",
  ].flat();
}
