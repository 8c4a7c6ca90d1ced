import type { Incident } from "../diagnose/incidents.ts";
import { STALL_OVER_AFTER_MS } from "../diagnose/stalls.ts";
import type { Finding } from "../diagnose/types.ts";
import type { Snapshot } from "../playback/session.ts";
import type { Member } from "../store/selectors/members.ts";
import { lastLineMs } from "../store/selectors/members.ts";
import type { Happening, TimelineEvent } from "../store/timeline.ts";
import { DAY_MS, formatAge, formatClock, formatDateTime, MINUTE_MS, NO_TIME, SECOND_MS } from "../text/format.ts";

/** The moment from which times are told. */
export interface Present {
  readonly snapshot: Snapshot;
  readonly nowMs: number;
  /** Times are told in this machine's zone, and not in UTC. */
  readonly isLocalTime: boolean;
}

/** Kubernetes makes etcd log a compaction every five minutes, so a log that is silent for this long may be a copy. */
const STALE_AFTER_MS = 15 * MINUTE_MS;
/** etcd is younger than this. An earlier time is one whose year was assumed. */
const EARLIEST_REAL_MS = Date.UTC(2013, 0);

/** A watch whose `--until` has passed: the screen's now is not the present. */
export function isHalted({ snapshot: { status, state } }: Present): boolean {
  return status.mode === "live" && state.range.untilMs !== null && state.tickMs >= state.range.untilMs;
}

/** The logs in which a finding was seen, and the time from which they are looked at. */
export interface Hindsight {
  readonly members: readonly Member[];
  readonly nowMs: number;
}

function isLongSilent({ members, nowMs }: Hindsight): boolean {
  const heardMs = Math.max(lastLineMs(members), ...members.map(({ metrics }) => metrics?.latest?.atMs ?? NO_TIME));
  return nowMs - heardMs > STALE_AFTER_MS;
}

/** What the log last said need not hold at present. */
export function isStale(present: Present, members: readonly Member[]): boolean {
  return isHalted(present) || isLongSilent({ members, nowMs: present.nowMs });
}

const RECOVERIES: ReadonlySet<Happening["event"]> = new Set([
  "serving",
  "leader-elected",
  "peer-back",
  "alarm-cleared",
  "member-removed",
]);

/** No line says that it ended, and the log stops where it does. */
function stopsWithLog(members: readonly Member[], { periods, explains, endMs }: Finding): boolean {
  if (lastLineMs(members) - endMs >= STALL_OVER_AFTER_MS) return false;
  const isRecovery = ({ what, atMs }: TimelineEvent): boolean =>
    atMs >= endMs - SECOND_MS && RECOVERIES.has(what.event);
  const isStall = periods.length > 0 && !explains;
  return isStall || !members.some(({ streams }) => streams.some(({ timeline }) => timeline.some(isRecovery)));
}

/** Trouble that is over falls silent, but so does a log that was copied during it. */
export function isCutShort(hindsight: Hindsight, found: Finding): boolean {
  return !found.ongoing && isLongSilent(hindsight) && stopsWithLog(hindsight.members, found);
}

export function ago(present: Present, atMs: number): string {
  if (atMs <= NO_TIME) return "at an unknown time";
  if (atMs < EARLIEST_REAL_MS && present.nowMs >= EARLIEST_REAL_MS) return "in an unknown year";
  return `${formatAge(present.nowMs - atMs)} ${isHalted(present) ? "earlier" : "ago"}`;
}

/** The time whose UTC digits are those to show. */
export function shifted({ isLocalTime }: Pick<Present, "isLocalTime">, atMs: number): number {
  return isLocalTime && atMs > NO_TIME ? atMs - new Date(atMs).getTimezoneOffset() * MINUTE_MS : atMs;
}

/** A UTC time of day in a sentence, or at the front of a line of evidence. A quoted date and time is neither. */
const CLOCK_IN_TEXT = /(?<=\b(?:at|since|until) )\d\d:\d\d:\d\d(?:\.\d+)?Z?|^\d\d:\d\d:\d\d(?:\.\d+)?Z/g;

/** A sentence about the time around `nearMs`, with its times of day in the zone that was chosen. */
export function inZone(present: Pick<Present, "isLocalTime">, text: string, nearMs: number): string {
  if (!present.isLocalTime) return text;
  const offsetMs = shifted(present, nearMs) - nearMs;
  return text.replace(CLOCK_IN_TEXT, (time) => {
    const clockMs = Date.parse(`2000-01-01T${time.slice(0, 8)}Z`);
    return Number.isNaN(clockMs) ? time : formatClock(clockMs + offsetMs) + time.slice(8).replace("Z", "");
  });
}

/** `UTC`, or such as `UTC+05:30`. */
export function zoneName(present: Present): string {
  const offsetMs = shifted(present, present.nowMs) - present.nowMs;
  if (offsetMs === 0) return "UTC";
  return `UTC${offsetMs < 0 ? "-" : "+"}${formatClock(Math.abs(offsetMs)).slice(0, 5)}`;
}

export function dateTime(present: Present, atMs: number): string {
  return formatDateTime(shifted(present, atMs)).replace(/Z$/, present.isLocalTime ? "" : "Z");
}

/** The time of day, with the date if that is not within a day of now. */
export function moment(present: Present, atMs: number): string {
  return dateTime(present, atMs).slice(present.nowMs - atMs < DAY_MS && atMs > NO_TIME ? "2026-01-01 ".length : 0);
}

/** A short `moment`, for the front of a row. */
export function stamp(present: Present, atMs: number): string {
  const shownMs = shifted(present, atMs);
  return present.nowMs - atMs < DAY_MS || atMs <= NO_TIME ? formatClock(shownMs) : formatDateTime(shownMs).slice(5, -1);
}

/** Logs of different clusters may be years apart. */
export function witnessesOf({ snapshot: { diagnosis } }: Present, found: Finding): readonly Member[] {
  const own = diagnosis.clusters.find(({ incidents }) =>
    incidents.some(({ occurrences }) => occurrences.includes(found)),
  );
  return (own ?? diagnosis).members;
}

export function isCurrent(present: Present, found: Finding): boolean {
  return found.ongoing && !isStale(present, witnessesOf(present, found));
}

export function isIncidentCurrent(present: Present, { occurrences }: Incident): boolean {
  return occurrences.some((found) => isCurrent(present, found));
}

/** Whether a finding is going on, or how long ago it was. `lasting` comes before the age of one that goes on. */
export function tense(present: Present, found: Finding, lasting = "for"): string {
  const { status } = present.snapshot;
  const witnesses = witnessesOf(present, found);
  if (found.endMs <= NO_TIME) return "at an unknown time";
  if (!found.ongoing) {
    const endsWithLog = isStale(present, witnesses) && stopsWithLog(witnesses, found);
    return `${endsWithLog || found.kind.isNeverCleared ? "last seen" : "over, ended"} ${ago(present, found.endMs)}`;
  }
  if (isHalted(present)) return `as of ${dateTime(present, present.nowMs)}`;
  if (isStale(present, witnesses)) return `as of the last line, ${ago(present, lastLineMs(witnesses))}`;
  return status.mode === "replay" && status.phase === "ended"
    ? "ongoing when the log ends"
    : `${lasting} ${formatAge(present.nowMs - found.startMs)}`;
}
