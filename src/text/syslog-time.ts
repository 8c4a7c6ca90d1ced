import { DAY_MS, SECOND_MS } from "./format.ts";

/** For times that have none. A leap year, so that 29 February exists. */
export const ASSUMED_YEAR = 2000;

export const SYSLOG_TIME = /(?<![\p{L}\d])([\p{L}\d]{1,10})\.? {1,2}(\d{1,2}) (\d\d:\d\d:\d\d(?:\.\d{1,9})?)/u;
/** journalctl names the month in the user's language. */
const MONTHS = [
  /^(?:jan|jän|ene|gen|sty|янв|0?1月)/,
  /^(?:feb|f[eé]v|lut|фев|0?2月)/,
  /^(?:m[aä]r|mrt|мар|0?3月)/,
  /^(?:a[pvb]r|kwi|апр|0?4月)/,
  /^(?:ma[yigj]|mei|ма[йя]|0?5月)/,
  /^(?:jun|juin|giu|cze|июн|0?6月)/,
  /^(?:jul|juil|lug|lip|июл|0?7月)/,
  /^(?:aug|ago|ao[uû]|sie|авг|0?8月)/,
  /^(?:se[pt]|wrz|сен|0?9月)/,
  /^(?:o[ckut]t|paź|окт|10月)/,
  /^(?:nov|lis|ноя|11月)/,
  /^(?:d[eéi][czs]|gru|дек|12月)/,
];

/** The first time in the text that is written as syslog does, read as UTC in the assumed year. NaN if there is none. */
export function syslogTime(text: string): number {
  const [, monthName = "", day = "", clock] = SYSLOG_TIME.exec(text) ?? [];
  const month = MONTHS.findIndex((pattern) => pattern.test(monthName.toLowerCase()));
  const [hours = 0, minutes = 0, seconds = 0] = clock?.split(":").map(Number) ?? [];
  if (month < 0 || Number(day) < 1 || Number(day) > 31) return Number.NaN;
  return Date.UTC(ASSUMED_YEAR, month, Number(day), hours, minutes) + seconds * SECOND_MS;
}

/** The same day and time in another year. */
export function inYear(yearlessMs: number, year: number): number {
  return new Date(yearlessMs).setUTCFullYear(year);
}

/** Lines may be out of order, but not by this much: a date that goes back further is in the next year. */
const HALF_YEAR_MS = 183 * DAY_MS;

/** Places a time that has no year in the year of `earlierMs`, or in the next if New Year lies between them. */
export function yearAfter(yearlessMs: number, earlierMs: number): number {
  const year = Math.max(ASSUMED_YEAR, new Date(earlierMs).getUTCFullYear());
  return inYear(yearlessMs, inYear(yearlessMs, year) < earlierMs - HALF_YEAR_MS ? year + 1 : year);
}
