/**
 * When the NOSPACE and CORRUPT alarms stood. An alarm is the whole cluster's and outlasts its reason, so it stands from
 * any sighting until something shows that it is gone. etcd 3.6 logs neither the raising nor the disarming.
 */

import type { LineRef } from "../parse/events.ts";
import type { HostSample } from "../probes/host/sample.ts";
import type { MetricsSample } from "../probes/metrics/sample.ts";
import { evidenceIn } from "../store/data/folders.ts";
import type { ComponentLog } from "../store/kubernetes/index.ts";
import type { Series } from "../store/samples.ts";
import { burstsOf, stepAt } from "../store/selectors/kubernetes.ts";
import type { Member } from "../store/selectors/members.ts";
import { isAtQuota, readingsOf } from "../store/selectors/metrics.ts";
import { signalsOf } from "../store/selectors/signals.ts";
import type { Signal } from "../store/signals.ts";
import { MINUTE_MS } from "../text/format.ts";
import { SAME_MOMENT_MS } from "./margins.ts";
import { FOREVER, groupByTime, type Interval } from "./spans.ts";

export type AlarmType = "NOSPACE" | "CORRUPT";

/** A time in which one source showed the alarm to stand. */
export interface Sighting extends Interval {
  readonly by: "log" | "metrics" | "host" | "database" | "kubernetes";
  readonly member: Member | null;
  readonly signal: Signal | null;
  readonly evidence: readonly LineRef[];
  /** A probe's latest reading still shows it. */
  readonly isCurrent: boolean;
}

/** Its `endMs` is when it was first known to be gone, or FOREVER. */
export interface Alarm extends Interval {
  readonly type: AlarmType;
  /** After this it may have been disarmed unseen. */
  readonly seenMs: number;
  /** A line says that it was disarmed at `endMs`. Otherwise that is only when a write was seen to get through. */
  readonly wasDisarmed: boolean;
  readonly sightings: readonly Sighting[];
}

const SIGNALS = { NOSPACE: "no-space", CORRUPT: "corruption" } as const;

/** The apiserver writes a lease every 10 s, so it meets a full etcd several times in this long. */
export const KUBERNETES_QUIET_MS = MINUTE_MS;

function isFromStart({ runs }: Member, { lastMs }: Signal): boolean {
  const run = runs.findLast(({ first }) => first.atMs <= lastMs);
  return !!run && (run.sawStart || !!run.end?.isAtStart) && (run.servingMs ?? FOREVER) >= lastMs;
}

/** The check of hashes at a start ends the process, and raises no alarm. */
export function isFromFailedStart(member: Member, signal: Signal): boolean {
  return signal.hashCheck !== null && !signal.wasRaised && isFromStart(member, signal);
}

function isOnlyEnd({ count, wasRaised }: Signal): boolean {
  return count === 0 && !wasRaised;
}

function sampled<Sample>(
  by: Sighting["by"],
  member: Member,
  series: Series<Sample> | null,
  stands: (sample: Sample) => boolean,
): Sighting[] {
  const readings = readingsOf(series);
  const sightings: Sighting[] = [];
  for (const [index, { atMs, sample, line }] of readings.entries()) {
    if (!stands(sample)) continue;
    const open = sightings.at(-1)?.endMs === readings[index - 1]?.atMs ? sightings.pop() : undefined;
    const [startMs, evidence] = [open?.startMs ?? atMs, [open?.evidence[0] ?? line, line]];
    sightings.push({
      by,
      member,
      signal: null,
      startMs,
      endMs: atMs,
      evidence,
      isCurrent: index === readings.length - 1,
    });
  }
  return sightings;
}

function measuredSightings(member: Member, type: AlarmType): Sighting[] {
  const { metrics, host, quotaBytes } = member;
  if (type === "CORRUPT") return sampled("metrics", member, metrics, ({ corruptAlarm }) => !!corruptAlarm);
  const isFull = (sample: MetricsSample): boolean =>
    !!sample.noSpaceAlarm || (sample.databaseBytes ?? 0) >= (sample.quotaBytes ?? quotaBytes ?? FOREVER);
  return metrics?.latest
    ? sampled("metrics", member, metrics, isFull)
    : sampled("host", member, host, ({ databaseBytes }: HostSample) => isAtQuota(databaseBytes, quotaBytes));
}

function storedSightings(member: Member, type: AlarmType): Sighting[] {
  const { data, lastMs } = member;
  if (!data?.header || data.isBackup) return [];
  const { alarmChanges, header } = data;
  return alarmChanges.flatMap(({ atMs, alarms }, index) => {
    const next = alarmChanges[index + 1];
    // A stopped member's database is as it was at that member's last line.
    const times = { startMs: atMs || lastMs, endMs: (next ? next.atMs - 2 * SAME_MOMENT_MS : header.atMs) || lastMs };
    const evidence = [evidenceIn(data, "member/snap/db", null, `the database lists the ${type} alarm`)];
    return alarms.includes(type)
      ? ({ ...times, by: "database", member, signal: null, evidence, isCurrent: !next } as const)
      : [];
  });
}

/** A holder writes its lease every few seconds, and says so when it cannot. */
function wentOnLeading(log: ComponentLog, fromMs: number, untilMs: number): boolean {
  const ledMs = log.steps.findLast(({ atMs }) => atMs <= fromMs)?.atMs ?? fromMs;
  return (
    [fromMs, untilMs].every((atMs) => stepAt(log, atMs) === "leading") &&
    !log.bursts.some(({ symptom, firstMs }) => symptom === "lease-lost" && firstMs >= ledMs && firstMs <= untilMs)
  );
}

/** When a write is first known to have got through after some time. Silence is no proof: whoever wrote may have exited. */
function firstWriteAfter(
  seenMs: number,
  type: AlarmType,
  members: readonly Member[],
  logs: readonly ComponentLog[],
): number {
  const quietMs = seenMs + KUBERNETES_QUIET_MS;
  const isRenewed =
    members.some(({ lastMs }) => lastMs > quietMs) && logs.some((log) => wentOnLeading(log, seenMs, quietMs));
  const isGone = (sample: MetricsSample): boolean =>
    (type === "NOSPACE" ? sample.noSpaceAlarm : sample.corruptAlarm) === false || !!sample.putsPerSecond;
  const timesMs = members.flatMap(({ metrics, host, data, quotaBytes }) => [
    readingsOf(metrics).find(({ atMs, sample }) => atMs - (sample.intervalMs ?? 0) >= seenMs && isGone(sample))?.atMs,
    readingsOf(host).find(
      ({ atMs, sample: { databaseBytes } }, index, all) =>
        atMs > seenMs + 3 * SAME_MOMENT_MS &&
        !isAtQuota(databaseBytes, quotaBytes) &&
        (databaseBytes ?? 0) > (all[index - 1]?.sample.databaseBytes ?? FOREVER),
    )?.atMs,
    data?.isBackup
      ? undefined
      : data?.alarmChanges.find(({ atMs, alarms }) => atMs > seenMs + SAME_MOMENT_MS && !alarms.includes(type))?.atMs,
  ]);
  const ledMs = logs.flatMap(({ steps }) => steps.flatMap(({ step, atMs }) => (step === "leading" ? atMs : [])));
  return Math.min(
    isRenewed ? quietMs : FOREVER,
    ...[...timesMs, ...ledMs].flatMap((atMs) => (atMs && atMs > seenMs ? atMs : [])),
  );
}

function alarmsOfType(type: AlarmType, members: readonly Member[], logs: readonly ComponentLog[]): Alarm[] {
  const logged = members.flatMap((member) => signalsOf(member, SIGNALS[type]).map((signal) => ({ member, signal })));
  const disarmsMs = logged.flatMap(({ member, signal }) =>
    signal.isCleared && !isFromStart(member, signal) ? signal.lastMs : [],
  );
  const sightingOf = ({ member, signal }: (typeof logged)[number]): Sighting => {
    const { startMs, lastMs: endMs, lines: evidence } = signal;
    return { by: "log", member, signal, startMs, endMs, evidence, isCurrent: false };
  };
  const refusals = type === "NOSPACE" ? burstsOf(logs).filter(({ reason }) => reason === "no-space") : [];
  const sightings = [
    ...logged.filter(({ member, signal }) => !isFromStart(member, signal) && !isOnlyEnd(signal)).map(sightingOf),
    ...members.flatMap((member) => [...measuredSightings(member, type), ...storedSightings(member, type)]),
    ...refusals.map(({ firstMs: startMs, lastMs: endMs, line }): Sighting => {
      return { by: "kubernetes", member: null, signal: null, startMs, endMs, evidence: [line], isCurrent: false };
    }),
  ];
  const goneMs = ({ by, endMs }: Sighting): number => {
    // Anything but etcd's own log may show the alarm for a moment after the line that ended it.
    const disarmedMs = disarmsMs.filter((atMs) => atMs >= endMs - (by === "log" ? 1 : 5) * SAME_MOMENT_MS);
    return Math.max(endMs, Math.min(...disarmedMs, firstWriteAfter(endMs, type, members, logs)));
  };
  const lasting = (sighting: Sighting): Interval => ({ startMs: sighting.startMs, endMs: goneMs(sighting) });
  // A member that is starting goes through alarms that came and went before. They are news only if nothing else tells of them.
  const wasLeftStanding = (member: Member, { lastMs }: Signal): boolean =>
    signalsOf(member, SIGNALS[type]).findLast((own) => own.lastMs - lastMs < MINUTE_MS && isFromStart(member, own))
      ?.isCleared === false;
  const replayed = logged
    .filter(({ member, signal }) =>
      isFromStart(member, signal)
        ? !isFromFailedStart(member, signal) && wasLeftStanding(member, signal)
        : isOnlyEnd(signal),
    )
    .filter(({ signal }) => !sightings.some(({ startMs }) => startMs < signal.startMs))
    .map(sightingOf);
  return groupByTime([...sightings, ...replayed], lasting, 0).map(({ startMs, endMs, items }) => ({
    type,
    startMs,
    endMs,
    seenMs: Math.max(...items.map((sighting) => sighting.endMs)),
    wasDisarmed: disarmsMs.some((atMs) => Math.abs(atMs - endMs) <= 5 * SAME_MOMENT_MS),
    sightings: items,
  }));
}

/** `logs` are those of the Kubernetes components that use this cluster. */
export function alarmsOf(members: readonly Member[], logs: readonly ComponentLog[]): Alarm[] {
  return [...alarmsOfType("NOSPACE", members, logs), ...alarmsOfType("CORRUPT", members, logs)];
}
