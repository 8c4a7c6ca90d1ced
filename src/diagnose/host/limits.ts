import { uniq } from "es-toolkit";
import { FOREVER, groupByTime, overlaps } from "../../cluster/spans.ts";
import type { LineRef } from "../../parse/events.ts";
import { evidenceIn } from "../../store/data/folders.ts";
import { isNearQuota } from "../../store/data/growth.ts";
import type { Series } from "../../store/samples.ts";
import type { Member } from "../../store/selectors/members.ts";
import { isAtQuota, readingsOf } from "../../store/selectors/metrics.ts";
import { formatBytes, formatSpan, HOUR_MS, MINUTE_MS, percentOf, SECOND_MS } from "../../text/format.ts";
import { type Cluster, subjectOf } from "../cluster.ts";
import { failureOf } from "../remedies/failure.ts";
import type { Remedy } from "../remedies/remedy.ts";
import type { Draft } from "../types.ts";

interface Level {
  readonly atMs: number;
  readonly used: number;
  readonly limit: number;
  readonly line: LineRef;
  /** An earlier process logged it, and the file may have been defragmented between the two. */
  readonly isBeforeRestart?: boolean;
}

/** One limit that etcd can run into. */
interface Limit {
  readonly reason: string;
  /** Where two limits have one reason. */
  readonly variant?: string;
  /** Every member has the same data, so they all near it together, and that is one finding. */
  readonly isShared?: boolean;
  /** How many samples its rate is taken over, where that is not `RATE_SAMPLES`. */
  readonly rateSamples?: number;
  levels(member: Member): Level[];
  /** `leftMs`: until the limit is reached at the present rate. */
  isNear(level: Level, leftMs: number): boolean;
  /** Follows the member's name. */
  words(level: Level): string;
  /** A sentence to add. */
  more?(member: Member, members: readonly Member[]): string;
  remedy(member: Member): Remedy;
}

type Maybe = number | null | undefined;

function levelsIn<Sample>(series: Series<Sample> | null, pick: (sample: Sample) => readonly [Maybe, Maybe]): Level[] {
  return readingsOf(series).flatMap(({ atMs, sample, line }) => {
    const [used, limit] = pick(sample);
    return typeof used === "number" && limit ? { atMs, used, limit, line } : [];
  });
}

const either = (first: Level[], second: Level[]): Level[] => (first.length > 0 ? first : second);

/** A defragmentation gives back only the part of the file that is not in use. */
export function defragInWords(member: Member, members: readonly Member[] = [member]): string {
  const { database, quotaBytes } = member;
  // A walk through any member's database says more.
  if (!database?.inUseBytes || !quotaBytes || members.some(({ data }) => data?.contents)) return "";
  const freeBytes = database.sizeBytes - database.inUseBytes;
  return freeBytes >= quotaBytes / 10
    ? ` A defragmentation would free ${formatBytes(freeBytes)}.`
    : " A defragmentation alone would not help, as nearly all of it is in use: compact or delete first.";
}

/** A new WAL segment takes 64 MB at once, and etcd keeps one in reserve. */
const MIN_FREE_BYTES = 256_000_000;
/** A large disk that is 95% full may have room for years. */
const AMPLE_FREE_BYTES = 5_000_000_000;

/** etcd logs the size at some starts, and at a compaction or a defragmentation. One at the quota is only near it, as no alarm is known. */
function loggedLevels({ streams, runs, quotaBytes }: Member): Level[] {
  const database = streams.findLast((stream) => stream.database)?.database;
  if (!database || !quotaBytes) return [];
  const { atMs, sizeBytes, line } = database;
  const isBeforeRestart = runs.some(({ first }) => first.atMs > atMs);
  return [{ atMs, used: Math.min(sizeBytes, quotaBytes - 1), limit: quotaBytes, line, isBeforeRestart }];
}

function databaseLevels(member: Member): Level[] {
  const { metrics, host, data, quotaBytes, lastMs } = member;
  const measured = either(
    levelsIn(metrics, (sample) => [sample.databaseBytes, sample.quotaBytes ?? quotaBytes]),
    levelsIn(host, ({ databaseBytes }) => [
      isAtQuota(databaseBytes, quotaBytes) ? quotaBytes : databaseBytes,
      quotaBytes,
    ]),
  );
  if (measured.length > 0 || !data || !quotaBytes) return either(measured, loggedLevels(member));
  // Under the alarm it is full, though the write that was refused would have been the one to reach the quota.
  return data.sizes.map(({ atMs, sizeBytes }) => ({
    atMs: atMs || lastMs,
    used: data.alarmChanges.findLast((change) => change.atMs <= atMs)?.alarms.includes("NOSPACE")
      ? quotaBytes
      : sizeBytes,
    limit: quotaBytes,
    line: evidenceIn(data, "member/snap/db", null, `the database takes ${formatBytes(sizeBytes)}`),
  }));
}

/** Half a minute of scrapes. A client that has just begun to write shows soon, and so does one that was stopped. */
const RECENT_SAMPLES = 15;

const LIMITS: readonly Limit[] = [
  {
    reason: "near-quota",
    levels: databaseLevels,
    isShared: true,
    rateSamples: RECENT_SAMPLES,
    isNear: ({ used, limit }, leftMs) => used < limit && isNearQuota(used / limit, leftMs),
    words({ used, limit, isBeforeRestart }) {
      const share = `${percentOf(used / limit)} of its ${formatBytes(limit)} quota, where writes stop`;
      return isBeforeRestart
        ? `database was at ${share}, before its last start, and no size has been logged since`
        : `database is at ${share}`;
    },
    more: defragInWords,
    remedy: () => ({ for: "no-space", stage: "near" }),
  },
  {
    reason: "disk-full",
    levels: ({ host }) =>
      levelsIn(host, ({ space }) => [space && space.totalBytes - space.freeBytes, space?.totalBytes]),
    isNear: ({ used, limit }, leftMs) =>
      limit - used < Math.min(limit / 2, MIN_FREE_BYTES) ||
      (used >= 0.95 * limit && limit - used < AMPLE_FREE_BYTES) ||
      (used >= 0.8 * limit && leftMs < 10 * MINUTE_MS),
    words: ({ used, limit }) =>
      `disk has ${formatBytes(Math.max(0, limit - used))} of ${formatBytes(limit)} free, and etcd dies when it is full`,
    remedy: (member) => failureOf(member, "no space left on device").remedy,
  },
  {
    reason: "disk-full",
    variant: "inodes",
    levels: ({ host }) =>
      levelsIn(host, ({ space }) => [space && space.totalInodes - space.freeInodes, space?.totalInodes]),
    isNear: ({ used, limit }) => used >= 0.98 * limit,
    words: ({ used, limit }) => `disk has ${limit - used} of ${limit} inodes free, and etcd dies when they run out`,
    remedy: (member) => failureOf(member, "no space left on device").remedy,
  },
  {
    reason: "open-files",
    levels: ({ metrics, host }) =>
      either(
        levelsIn(host, (sample) => [sample.openFiles, sample.maxOpenFiles]),
        levelsIn(metrics, (sample) => [sample.openFiles, sample.maxOpenFiles]),
      ),
    isNear: ({ used, limit }) => used >= 0.8 * limit,
    words: ({ used, limit }) =>
      used >= limit
        ? `process has used up its ${limit} file descriptors, and can accept no connection and open no file`
        : `process has ${used} of its ${limit} file descriptors open, and fails once they run out`,
    remedy: (member) => failureOf(member, "too many open files").remedy,
  },
  {
    reason: "out-of-memory",
    levels: ({ host }) => levelsIn(host, (sample) => [sample.anonymousBytes, sample.memoryLimitBytes]),
    isNear: ({ used, limit }) => used >= 0.9 * limit,
    words: ({ used, limit }) =>
      `process holds ${formatBytes(used)} of its ${formatBytes(limit)} memory limit, and is killed once it needs more`,
    remedy: () => ({ for: "near-memory-limit" }),
  },
];

/** The rate is taken over a few minutes of samples, and over no less than this time. */
const RATE_SAMPLES = 150;
const MIN_RATE_MS = 5 * SECOND_MS;

/** At the rate of the slower half of that time: one step, such as a new WAL segment, is no rate. */
function leftMsAt(levels: readonly Level[], index: number, samples = RATE_SAMPLES): number {
  const from = Math.max(0, index - samples);
  const [first, middle, last] = [levels[from], levels[Math.floor((from + index) / 2)], levels[index]];
  if (!first || !middle || !last || last.atMs - first.atMs < MIN_RATE_MS) return Number.POSITIVE_INFINITY;
  const rate = (a: Level, b: Level): number => (b.used - a.used) / (b.atMs - a.atMs);
  const perMs = Math.min(rate(first, middle), rate(middle, last));
  return perMs > 0 ? Math.max(0, last.limit - last.used) / perMs : Number.POSITIVE_INFINITY;
}

/** A limit that is near again within this time was near all along. */
const PAUSE_MS = MINUTE_MS;

function nearLimit({ history, members }: Cluster, member: Member, limit: Limit): Draft[] {
  const levels = limit.levels(member);
  const near = levels.filter((level, index) => limit.isNear(level, leftMsAt(levels, index, limit.rateSamples)));
  return groupByTime(near, ({ atMs }) => ({ startMs: atMs, endMs: atMs }), PAUSE_MS).flatMap(
    ({ startMs, endMs, items }) => {
      const [first, last] = [items[0], items.at(-1)];
      const next = last && levels[levels.indexOf(last) + 1];
      // A database that went on to fill up is a finding of its own.
      const isFull = history.alarms.some(
        (alarm) => alarm.type === "NOSPACE" && overlaps(alarm, { startMs: endMs, endMs: next?.atMs ?? FOREVER }),
      );
      if (!first || !last || (limit.reason === "near-quota" && isFull)) return [];
      const latest = levels.at(-1) ?? last;
      // A stall pauses the writers, and with them the rise, but gives no room back.
      const isPaused =
        latest.atMs - endMs < PAUSE_MS &&
        latest.used >= last.used &&
        latest.limit === last.limit &&
        latest.used < latest.limit;
      const ongoing = !next || isPaused;
      const leftMs = leftMsAt(levels, levels.length - 1, limit.rateSamples);
      const forecast =
        ongoing && leftMs > 0 && leftMs < 48 * HOUR_MS
          ? `: about ${formatSpan(leftMs)} from now, at the present rate`
          : "";
      const words = `${member.label}'s ${limit.words(ongoing ? latest : last)}`;
      return {
        severity: "warning",
        confidence: last.isBeforeRestart ? "likely" : "certain",
        reason: limit.reason,
        variant: limit.variant ?? limit.reason,
        subject: subjectOf(member),
        startMs,
        endMs,
        ongoing,
        summary: ongoing
          ? `${words}${forecast}.${limit.more?.(member, members) ?? ""}`
          : `Measured earlier, and over since: ${words}.`,
        evidence: [first.line, last.line],
        remedy: limit.remedy(member),
      };
    },
  );
}

/** Of those that overlap, one speaks for the whole cluster: a member that is still near the limit, and else the first in the list. */
function onePerCluster(drafts: readonly Draft[]): Draft[] {
  return groupByTime(drafts, (draft) => draft, MINUTE_MS).flatMap(({ startMs, endMs, items }) => {
    const inOrder = drafts.filter((draft) => items.includes(draft));
    const chosen = inOrder.find(({ ongoing }) => ongoing) ?? inOrder[0];
    if (!chosen) return [];
    const evidence = uniq([chosen, ...inOrder]).flatMap((draft) => draft.evidence);
    return { ...chosen, subject: null, startMs, endMs, evidence };
  });
}

/** The limits that the probes, or the sizes in its log, show a member to be close to. */
export function measuredLimits(cluster: Cluster): Draft[] {
  return LIMITS.flatMap((limit) => {
    const drafts = cluster.members.flatMap((member) => nearLimit(cluster, member, limit));
    return limit.isShared && cluster.members.length > 1 ? onePerCluster(drafts) : drafts;
  });
}
