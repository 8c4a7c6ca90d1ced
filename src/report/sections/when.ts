import type { Interval } from "../../cluster/spans.ts";
import type { Finding } from "../../diagnose/types.ts";
import type { Member } from "../../store/selectors/members.ts";
import type { State } from "../../store/state.ts";
import { DAY_MS, formatClock, formatDateTime, NO_TIME } from "../../text/format.ts";

function isOneDay(startMs: number, endMs: number): boolean {
  return Math.floor(startMs / DAY_MS) === Math.floor(endMs / DAY_MS);
}

/** With its date, unless the whole log is of one day. */
export function timeWithin({ startMs, endMs }: Interval, atMs: number): string {
  return isOneDay(startMs, endMs) ? `${formatClock(atMs)}Z` : formatDateTime(atMs);
}

export function period(startMs: number, endMs: number): string {
  if (startMs <= NO_TIME) return "no time in the log";
  return formatDateTime(startMs) === formatDateTime(endMs)
    ? formatDateTime(startMs)
    : `${formatDateTime(startMs)} to ${timeWithin({ startMs, endMs }, endMs)}`;
}

/** From the first line or sample that counts to the last. */
export function spanOf({ range }: State, members: readonly Member[]): Interval {
  const sampled = members.flatMap(({ metrics, host }) =>
    [metrics, host].flatMap((series) => [series?.samples[0]?.atMs, series?.latest?.atMs]),
  );
  const times = [...members.flatMap(({ firstMs, lastMs }) => [firstMs, lastMs]), ...sampled].filter(
    (ms): ms is number => ms !== undefined && ms > NO_TIME,
  );
  if (times.length === 0) return { startMs: NO_TIME, endMs: NO_TIME };
  const endMs = Math.max(...times);
  return { startMs: Math.min(endMs, Math.max(Math.min(...times), range.sinceMs ?? NO_TIME)), endMs };
}

/** Such as "slow disk on cp1". */
export function titleOf({ kind, subject }: Finding): string {
  return `${kind.title}${subject ? ` on ${subject.label}` : ""}`;
}
