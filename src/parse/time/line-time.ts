import { minBy } from "es-toolkit";
import type { KnownClock, LogFile } from "../../sources/source.ts";
import { DAY_MS, MINUTE_MS, NO_TIME, SECOND_MS } from "../../text/format.ts";
import { ASSUMED_YEAR, inYear, yearAfter } from "../../text/syslog-time.ts";
import type { LogRecord } from "../formats/record.ts";
import { type PrefixTime, prefixTime } from "../wrappers/prefix.ts";

/** What one stream's earlier lines say about the time of its next. */
export interface StreamClock {
  lastMs: number;
  /** The last record that had a date of its own, and its prefix: together they place a later line that has only a prefix. */
  datedMs: number;
  datedPrefix: string;
}

const ZONE_STEP_MS = 15 * MINUTE_MS;
/** "Now" is when following began, and a log may be quiet for this long after that. */
const FOLLOWED_MS = 30 * DAY_MS;

const THIS_YEAR_NOTE = "Some times have no year or zone; they are read as the host's local time, in the past year.";
const NO_ZONE_NOTE = "Some times have no zone; they are read as UTC.";
const NO_YEAR_NOTE = `Some times have no year or zone; they are read as UTC in the year ${ASSUMED_YEAR}.`;

export function newStreamClock(): StreamClock {
  return { lastMs: NO_TIME, datedMs: NO_TIME, datedPrefix: "" };
}

function unzonedTime(clock: StreamClock, record: LogRecord, prefix: string, notes: Set<string>): number {
  const wrapper = prefixTime(prefix);
  if (wrapper?.precision === "zoned") {
    if (record.format === "raft") return wrapper.ms;
    return record.timeMs - Math.round((record.timeMs - wrapper.ms) / ZONE_STEP_MS) * ZONE_STEP_MS;
  }
  notes.add(NO_ZONE_NOTE);
  // A whole-second line was written after the line above it.
  const isSameSecond =
    record.format === "raft" && clock.lastMs >= record.timeMs && clock.lastMs < record.timeMs + SECOND_MS;
  return isSameSecond ? clock.lastMs : record.timeMs;
}

/** The latest year that does not put a line in the future. */
function recentTime(yearlessMs: number, now: KnownClock): number {
  const year = new Date(now.atMs).getUTCFullYear();
  const times = [year + 1, year, year - 1].map((each) => inYear(yearlessMs, each) - now.zoneOffsetMs);
  return times.find((ms) => ms < now.atMs + FOLLOWED_MS) ?? yearlessMs;
}

/** How long after the last dated line a prefix was written. The two prefixes are in one zone, whichever that is. */
function sinceDatedLine({ datedMs, datedPrefix }: StreamClock, wrapper: PrefixTime): number {
  const dated = prefixTime(datedPrefix) ?? wrapper;
  if (dated.precision !== "no-year" || wrapper.precision !== "no-year") return wrapper.ms - dated.ms;
  // The real year says whether a 29 February lies between them. The prefix may be a zone ahead of or behind the record.
  const year = new Date(datedMs).getUTCFullYear();
  const years = [year - 1, year, year + 1].map((each) => inYear(dated.ms, each));
  const fromMs = minBy(years, (ms) => Math.abs(ms - datedMs)) ?? datedMs;
  return yearAfter(wrapper.ms, fromMs) - fromMs;
}

type FileClock = Pick<LogFile, "clock" | "opensMs">;

function borrowedTime(clock: StreamClock, prefix: string, notes: Set<string>, file: FileClock): number {
  const { clock: known, opensMs = NO_TIME } = file;
  const wrapper = prefixTime(prefix);
  if (!wrapper) return clock.lastMs;
  if (wrapper.precision === "zoned") return wrapper.ms;
  if (clock.datedMs !== NO_TIME) return clock.datedMs + Math.max(0, sinceDatedLine(clock, wrapper));
  if (known?.isNow && wrapper.precision === "no-year") {
    notes.add(THIS_YEAR_NOTE);
    return recentTime(wrapper.ms, { ...known, atMs: Math.max(known.atMs, clock.lastMs) });
  }
  notes.add(wrapper.precision === "no-zone" ? NO_ZONE_NOTE : NO_YEAR_NOTE);
  return wrapper.precision === "no-zone" ? wrapper.ms : yearAfter(wrapper.ms, clock.lastMs || opensMs);
}

/** The record's own time, completed from its prefix; else the prefix's; else that of the line before. */
export function lineTime(
  clock: StreamClock,
  record: LogRecord,
  prefix: string,
  notes: Set<string>,
  file: FileClock,
): number {
  if (Number.isNaN(record.timeMs)) {
    clock.lastMs = borrowedTime(clock, prefix, notes, file);
  } else {
    clock.lastMs = record.isZoned ? record.timeMs : unzonedTime(clock, record, prefix, notes);
    clock.datedMs = clock.lastMs;
    clock.datedPrefix = prefix;
  }
  return clock.lastMs;
}
