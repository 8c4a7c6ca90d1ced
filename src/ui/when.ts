import type { Finding } from "../diagnose/finding.ts";
import type { Member } from "../store/members.ts";
import { DAY_MS, formatAge, formatClock, formatDateTime, NO_TIME } from "../text/format.ts";
import { STALE_AFTER_MS } from "./period.ts";
import type { Scene } from "./scene.ts";

export function lastLineMs(members: readonly Member[]): number {
  return Math.max(NO_TIME, ...members.map(({ lastMs }) => lastMs));
}

/** Nothing has been heard for so long that what the log last said need not hold now. */
export function isStale({ nowMs }: Scene, members: readonly Member[]): boolean {
  const heardMs = Math.max(lastLineMs(members), ...members.map(({ metrics }) => metrics?.latest?.atMs ?? NO_TIME));
  return nowMs - heardMs > STALE_AFTER_MS;
}

export function ago({ nowMs }: Scene, atMs: number): string {
  return atMs <= NO_TIME ? "at an unknown time" : `${formatAge(nowMs - atMs)} ago`;
}

/** The time of day, with the date if that is not within a day of now. */
export function moment({ nowMs }: Scene, atMs: number): string {
  return nowMs - atMs < DAY_MS && atMs > NO_TIME ? `${formatClock(atMs)}Z` : formatDateTime(atMs);
}

export function isCurrent(scene: Scene, { ongoing }: Pick<Finding, "ongoing">): boolean {
  return ongoing && !isStale(scene, scene.snapshot.diagnosis.members);
}

/** Whether a finding is going on, or how long ago it was. */
export function tense(scene: Scene, found: Finding): string {
  if (found.endMs <= NO_TIME) return "at an unknown time";
  const { status } = scene.snapshot;
  if (found.ongoing && status.mode === "replay" && status.phase === "ended") return "ongoing when the log ends";
  if (isCurrent(scene, found)) return `ongoing, began ${ago(scene, found.startMs)}`;
  if (found.ongoing) return `as of the last line, ${ago(scene, lastLineMs(scene.snapshot.diagnosis.members))}`;
  return `ended ${ago(scene, found.endMs)}`;
}
