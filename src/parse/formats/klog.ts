import { minBy } from "es-toolkit";
import type { KnownClock } from "../../sources/source.ts";
import { NO_TIME } from "../../text/format.ts";
import { ASSUMED_YEAR } from "../../text/syslog-time.ts";
import { parseTimestamp } from "../time/timestamp.ts";

/** `E0304 10:15:00.101000       1 file.go:12] `, the format of Kubernetes' own components. */
const HEADER = /(?<=^|[\s"])[IWEF]([01]\d)([0-3]\d) (\d\d:\d\d:\d\d\.\d{6}) /;
const MAX_PREFIX_LENGTH = 300;

export interface KlogHeader {
  readonly at: number;
  /** `MM-DDThh:mm:ss.ffffff`. */
  readonly time: string;
}

export function klogHeader(text: string): KlogHeader | null {
  const match = HEADER.exec(text.slice(0, MAX_PREFIX_LENGTH));
  return match && { at: match.index, time: `${match[1]}-${match[2]}T${match[3]}` };
}

/**
 * klog writes local time without a year. The year is the latest that puts the line in or nearest to the time of etcd's
 * log, and the zone is that of the nearest known line there.
 */
export function klogTime({ time }: KlogHeader, clock: KnownClock | null): number {
  if (!clock) return parseTimestamp(`${ASSUMED_YEAR}-${time}`) || NO_TIME;
  const known = [clock, ...(clock.later ?? [])];
  const [firstMs, lastMs] = [clock.atMs, known.at(-1)?.atMs ?? clock.atMs];
  const year = new Date(lastMs).getUTCFullYear();
  const times = [year + 1, year, year - 1].map((each) => parseTimestamp(`${each}-${time}`));
  const localMs = minBy(times, (ms) => Math.max(0, firstMs - ms, ms - lastMs)) ?? Number.NaN;
  const nearest = minBy(known, ({ atMs, zoneOffsetMs }) => Math.abs(localMs - zoneOffsetMs - atMs)) ?? clock;
  return localMs - nearest.zoneOffsetMs || NO_TIME;
}
