import type { Snapshot } from "../playback/session.ts";
import type { Member } from "../store/members.ts";
import { endOf } from "../store/requests.ts";
import type { Period } from "../store/windows.ts";
import { formatAge, HOUR_MS, MINUTE_MS, NO_TIME, SECOND_MS } from "../text/format.ts";
import type { WindowName } from "./view.ts";

const LENGTHS_MS = { "1m": MINUTE_MS, "5m": 5 * MINUTE_MS, "15m": 15 * MINUTE_MS, "1h": HOUR_MS } as const;
/** Kubernetes makes etcd log a compaction every five minutes, so a log that is silent for this long may be a copy. */
export const STALE_AFTER_MS = 15 * MINUTE_MS;
const SHORTEST_MS = 10 * SECOND_MS;

export interface Window extends Period {
  readonly name: WindowName;
  /** Such as "last 5m". */
  readonly title: string;
  readonly endsNow: boolean;
}

export function lastSlowMs(members: readonly Member[]): number {
  const streams = members.flatMap((member) => member.streams);
  const ends = streams.flatMap(({ slowness }) => {
    const open = slowness.join.open.at(-1);
    return [slowness.spells.at(-1)?.endMs ?? NO_TIME, open ? endOf(open) : NO_TIME];
  });
  return Math.max(NO_TIME, ...ends);
}

/** The shortest window that shows the latest trouble, or failing that the last line. */
function windowByItself({ status, diagnosis, openedMs }: Snapshot): WindowName {
  const { members, findings, nowMs } = diagnosis;
  if (status.mode === "replay") return status.phase === "ended" ? "all" : status.speed > 20 ? "15m" : "1m";
  const lastMs = Math.max(NO_TIME, ...members.map((member) => member.lastMs));
  if (lastMs === NO_TIME) return members.some(({ metrics }) => metrics) ? "5m" : "all";
  const opened = openedMs ?? nowMs;
  const harmful = findings.findLast(({ severity, startMs }) => severity !== "info" && startMs > opened - HOUR_MS);
  const troubleMs = harmful?.startMs ?? Math.max(lastSlowMs(members), findings.at(-1)?.endMs ?? NO_TIME);
  const hasMetrics = members.some(({ metrics }) => metrics);
  const shownMs = lastSlowMs(members) > opened || hasMetrics ? opened : troubleMs || lastMs;
  const name = (["5m", "15m", "1h"] as const).find((one) => shownMs > opened - LENGTHS_MS[one] * 0.9) ?? "all";
  const isYoung = members.every(({ firstMs }) => firstMs > nowMs - MINUTE_MS);
  return isYoung ? "1m" : name;
}

export function windowOf(snapshot: Snapshot, members: readonly Member[], chosen: WindowName | null): Window {
  const { nowMs } = snapshot.diagnosis;
  const name = chosen ?? windowByItself(snapshot);
  if (name !== "all")
    return { name, title: `last ${name}`, endsNow: true, fromMs: nowMs - LENGTHS_MS[name], toMs: nowMs };
  const timed = members.filter(({ firstMs }) => firstMs !== NO_TIME);
  const firstMs = Math.max(
    snapshot.state.range.sinceMs ?? NO_TIME,
    Math.min(nowMs, ...timed.map((one) => one.firstMs)),
  );
  const lastMs = Math.max(firstMs, ...timed.map((member) => member.lastMs));
  // Stretching the axis to now would squeeze an old log into one column.
  const endsNow = nowMs - lastMs <= Math.max(MINUTE_MS, lastMs - firstMs);
  const toMs = endsNow ? nowMs : lastMs;
  const title = endsNow ? "whole log" : `whole log, to ${formatAge(nowMs - lastMs)} ago`;
  return { name, title, endsNow, fromMs: Math.min(firstMs, toMs - SHORTEST_MS), toMs };
}
