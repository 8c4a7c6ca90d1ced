import { sumBy } from "es-toolkit";
import type { History } from "../../cluster/history.ts";
import { type Interval, isWithin, spansIn } from "../../cluster/spans.ts";
import type { ClusterDiagnosis } from "../../diagnose/diagnose.ts";
import { impactOf } from "../../diagnose/impact.ts";
import { urgencyOf } from "../../diagnose/incidents.ts";
import type { Finding } from "../../diagnose/types.ts";
import type { Slot } from "../../store/overview.ts";
import type { Member } from "../../store/selectors/members.ts";
import type { FigureName, Point } from "../../store/selectors/metrics.ts";
import { seriesOf } from "../../store/selectors/metrics.ts";
import { columnOf } from "../../store/selectors/windows.ts";
import {
  formatByteRate,
  formatDuration,
  formatPercent,
  formatSpan,
  MINUTE_MS,
  NO_TIME,
  SECOND_MS,
} from "../../text/format.ts";
import type { Band, Block, Chart } from "../document.ts";
import { titleOf } from "./when.ts";

const COLUMNS = 240;
const MAX_BANDS = 200;
const MAX_PLOTTED_MEMBERS = 7;
/** Before and after are each as long as the incident, and at least this. */
const LEAST_WINDOW_MS = MINUTE_MS;

const perSecond = (count: number): string => `${Number(count.toPrecision(3))}/s`;

const MEASURED: readonly (readonly [FigureName, string, (value: number) => string])[] = [
  ["fsyncP99Ms", "WAL fsync p99", formatDuration],
  ["writesPerSecond", "writes", perSecond],
  ["diskLatencyMs", "disk latency", formatDuration],
  ["diskWriteBytesPerSecond", "written to the disk", formatByteRate],
  ["cpuWaitShare", "waiting for a CPU", formatPercent],
];

function slotsOf(members: readonly Member[]): Slot[] {
  return members.flatMap(({ streams }) => streams.flatMap(({ overview }) => overview.slots));
}

/** Each value fills the columns from its start to its end. */
function columnsOf({ startMs, endMs }: Interval, points: readonly Point[]): (number | null)[] {
  const columns = new Array<number | null>(COLUMNS).fill(null);
  const column = (atMs: number): number => columnOf({ fromMs: startMs, toMs: endMs }, COLUMNS, atMs);
  for (const { atMs, intervalMs, value } of points) {
    if (atMs < startMs || atMs - intervalMs > endMs) continue;
    for (let at = column(atMs - intervalMs); at <= column(atMs); at++) columns[at] = Math.max(columns[at] ?? 0, value);
  }
  return columns;
}

function leadersIn({ quorum, members }: History, span: Interval): Band[] {
  const bands: Band[] = [];
  for (const { leader, startMs, endMs } of spansIn(quorum, span)) {
    const label = leader === null ? undefined : members.find(({ id }) => id === leader)?.label;
    const before = bands.at(-1)?.endMs === startMs && bands.at(-1)?.label === label ? bands.pop() : undefined;
    if (label !== undefined)
      bands.push({
        label,
        startMs: before?.startMs ?? Math.max(startMs, span.startMs),
        endMs: Math.min(endMs, span.endMs),
      });
  }
  return bands.slice(-MAX_BANDS);
}

/** An outage goes on until a line says that it is over. A stall is known only while requests are slow. */
function endWithin(span: Interval, { ongoing, periods, explains, endMs }: Finding): number {
  return ongoing && (periods.length === 0 || explains) ? span.endMs : endMs;
}

/** Nothing, if the lines have no times or all have the same. */
export function chartOf({ members, incidents, history }: ClusterDiagnosis, span: Interval, isWhole: boolean): Chart[] {
  if (span.startMs <= NO_TIME || span.endMs - span.startMs < SECOND_MS) return [];
  const requests = slotsOf(members).map(({ endMs, maxMs }) => ({ atMs: endMs, intervalMs: maxMs, value: maxMs }));
  const measured = MEASURED.map(([name, title, format]) => ({
    title,
    format,
    members: members
      .map((member, index) => ({ label: member.label, index, columns: columnsOf(span, seriesOf(member, name, span)) }))
      .filter(({ columns }) => columns.some((value) => value !== null))
      .slice(0, MAX_PLOTTED_MEMBERS),
  }));
  const bands = incidents
    .flatMap(({ occurrences }) => occurrences)
    .filter((found) => found.startMs <= span.endMs && (found.ongoing || found.endMs >= span.startMs))
    .sort((a, b) => urgencyOf(b) - urgencyOf(a))
    .slice(0, MAX_BANDS)
    .map((found) => ({
      startMs: found.startMs,
      endMs: endWithin(span, found),
      label: titleOf(found),
      severity: found.severity,
    }));
  return [
    {
      type: "chart",
      isWhole,
      ...span,
      latency: columnsOf(span, requests),
      thresholdMs: Math.min(...members.map(({ thresholdMs }) => thresholdMs)),
      measured: measured.filter((plot) => plot.members.length > 0),
      incidents: bands,
      leaders: leadersIn(history, span),
    },
  ];
}

/** The incident with some time on each side, within what was read. */
export function surroundings(found: Interval, whole: Interval): Interval {
  const marginMs = Math.max(LEAST_WINDOW_MS, found.endMs - found.startMs);
  return {
    startMs: Math.max(whole.startMs, found.startMs - marginMs),
    endMs: Math.min(whole.endMs, found.endMs + marginMs),
  };
}

/** Nothing, unless requests were slow or something was measured then. */
export function beforeAndAfter(members: readonly Member[], found: Finding, whole: Interval): Block[] {
  if (found.startMs <= NO_TIME) return [];
  // The requests that an outage held up end after it, and must not be counted on both sides of its end.
  const during = {
    startMs: Math.min(found.startMs, ...found.periods.map(({ period }) => period.startMs)),
    endMs: Math.max(endWithin(whole, found), ...found.periods.map(({ period }) => period.endMs)),
  };
  const { startMs, endMs } = surroundings(during, whole);
  const after = found.ongoing ? [] : [{ startMs: during.endMs + 1, endMs }];
  const windows = [{ startMs, endMs: during.startMs - 1 }, during, ...after];
  const cells = (text: (window: Interval) => string | null): string[] =>
    windows.map((window) =>
      window !== during && window.endMs - window.startMs < SECOND_MS ? "no data" : (text(window) ?? "no data"),
    );
  // A request's line comes a moment after its end, which is the incident's.
  const slotsIn = (window: Interval): Slot[] =>
    slotsOf(members).filter((slot) =>
      isWithin(slot.endMs - Math.min(slot.maxMs / 2, 50), window.startMs, window.endMs),
    );
  const slowest = (window: Interval): number => Math.max(0, ...slotsIn(window).map(({ maxMs }) => maxMs));
  const { slowRequests, maxMs } = impactOf(found.periods);
  const logged = [
    [
      "slow requests",
      ...cells((window) =>
        String(window === during && maxMs ? slowRequests : sumBy(slotsIn(window), ({ count }) => count)),
      ),
    ],
    [
      "slowest request",
      ...cells((window) => {
        const ms = window === during && maxMs ? maxMs : slowest(window);
        return ms > 0 ? formatDuration(ms) : "none logged";
      }),
    ],
  ];
  const own = found.subject?.member ? [found.subject.member] : members;
  const measured = MEASURED.flatMap(([name, title, format]) => {
    // A sample that straddles the incident's edge belongs to the incident.
    const points = (window: Interval): Point[] =>
      own
        .flatMap((member) => seriesOf(member, name, window))
        .filter(
          ({ atMs, intervalMs }) => window === during || atMs < during.startMs || atMs - intervalMs > during.endMs,
        );
    const row = cells((window) =>
      points(window).length > 0 ? format(Math.max(...points(window).map(({ value }) => value))) : null,
    );
    return row.some((cell) => cell !== "no data") ? [[`${title}, peak`, ...row]] : [];
  });
  if (measured.length === 0 && !maxMs && slowest(during) === 0) return [];
  const head = ["before", "during", "after"].slice(0, windows.length).map((name, at) => {
    const lengthMs = (windows[at]?.endMs ?? 0) - (windows[at]?.startMs ?? 0);
    return lengthMs >= SECOND_MS ? `${name} (${formatSpan(lengthMs)})` : name;
  });
  return [{ type: "table", head: ["figure", ...head], rows: [...logged, ...measured], rightAligned: [1, 2, 3] }];
}
