import { uniq } from "es-toolkit";
import type { Interval } from "../../../cluster/spans.ts";
import type { LineRef } from "../../../parse/events.ts";
import { endOf, type SlowRequest } from "../../../store/requests/request.ts";
import {
  absorbPeriod,
  busyMs,
  newSlowPeriod,
  type Sign,
  type SlowPeriod,
} from "../../../store/requests/slow-periods.ts";
import type { Member } from "../../../store/selectors/members.ts";
import { formatBytes, formatDuration, formatSpan, plural, SECOND_MS } from "../../../text/format.ts";
import type { Cluster } from "../../cluster.ts";
import type { Explanation, MemberPeriod, Suspect } from "../../types.ts";

/** The slow periods of all members that coincide: one fault, however many logs it shows in. */
export interface Stall extends Interval {
  readonly cluster: Cluster;
  /** One for each member that was slow. */
  readonly members: readonly MemberPeriod[];
  /** All of them as one. */
  readonly whole: SlowPeriod;
}

/** Null if the stall is not of this cause. */
export type StallCause = (stall: Stall) => Explanation | null;

function mergedPeriod(periods: readonly MemberPeriod[]): SlowPeriod {
  const [first] = periods;
  if (first && periods.length === 1) return first.period;
  const whole = newSlowPeriod(first?.period.startMs ?? 0, first?.period.endMs ?? 0);
  for (const { period } of periods) absorbPeriod(whole, period);
  return whole;
}

export function stallOf(cluster: Cluster, periods: readonly MemberPeriod[]): Stall {
  const members = uniq(periods.map(({ member }) => member)).map((member) => ({
    member,
    period: mergedPeriod(periods.filter((own) => own.member === member)),
  }));
  const whole = mergedPeriod(members);
  return { cluster, members, whole, startMs: whole.startMs, endMs: whole.endMs };
}

export function signsOf(period: SlowPeriod, kind: Sign["kind"]): Sign[] {
  return period.signs.filter((sign) => sign.kind === kind);
}

export function worstMs(period: SlowPeriod): number {
  return period.worst[0]?.durationMs ?? 0;
}

/** The line that shows most of a request. */
export function tellingLine(request: SlowRequest): LineRef {
  return request.applyLine ?? request.statsLine ?? request.traceLine ?? request.firstLine;
}

/** For a stall that nothing more particular stands for. Never empty: every slow period has a request or a sign. */
export function slownessEvidence(period: SlowPeriod): LineRef[] {
  const requests = period.worst.slice(0, 2).map((request) => request.traceLine ?? tellingLine(request));
  return requests.length > 0 ? requests : period.signs.slice(0, 2).map(({ line }) => line);
}

/** "stalled for 7.8s", or "was slow for 0.4s" where no request was held for long. */
export function slownessInWords(stall: Stall): string {
  const isStall =
    worstMs(stall.whole) >= SECOND_MS ||
    (stall.whole.counts.requests === 0 && busyMs(stall.whole) >= SECOND_MS) ||
    stall.whole.counts.fsyncs > 0;
  return `${isStall ? "stalled" : "was slow"} for ${formatSpan(stall.endMs - stall.startMs)}`;
}

export function requestsInWords(period: SlowPeriod): string {
  const { requests } = period.counts;
  return requests === 0 ? "reads waiting" : `${plural(requests, "request")}, up to ${formatDuration(worstMs(period))}`;
}

export function suspectsAmong(requests: readonly SlowRequest[]): Suspect[] {
  const named = requests.filter(({ key }) => key !== null);
  return uniq(named.map(({ key }) => key ?? "")).map((key) => {
    const same = named.filter((request) => request.key === key);
    const [largest] = same;
    const sizeBytes = largest?.sizeBytes ?? null;
    const size =
      largest?.isWrite || !largest?.keyCount
        ? formatBytes(sizeBytes ?? 0)
        : `${plural(largest.keyCount, "key")}${sizeBytes ? `, ${formatBytes(sizeBytes)}` : ""}`;
    const noun = largest?.isWrite ? "write" : "list";
    return {
      key,
      sizeBytes,
      what: `${same.length === 1 ? `a ${noun}` : `${noun}s`} of ${size}`,
      isRange: !largest?.isWrite,
    };
  });
}

/** The data of a large write is synced with the next commit, and the kernel may write it back for a while longer. */
const SUSPECT_LEAD_MS = 2 * SECOND_MS;

/** Large requests that were in flight just before or during one of the periods. */
export function largeRequestsNear(period: SlowPeriod, periods: readonly Interval[]): SlowRequest[] {
  return period.large.filter((request) =>
    periods.some(({ startMs, endMs }) => request.startMs <= endMs && endOf(request) >= startMs - SUSPECT_LEAD_MS),
  );
}

/** Null if the log does not say. */
export function hasPeers(member: Member): boolean | null {
  const { voters, learners, role } = member.raft;
  if (voters.length > 0) return voters.length > 1 || (member.id !== null && learners.includes(member.id));
  const sawPeers = member.streams.some(({ peers }) => peers.activeSinceMs.size > 0 || peers.outages.length > 0);
  return sawPeers || (role === "follower" && member.raft.leader !== member.id) ? true : null;
}

/** A request this slow is felt by whoever waits for it. */
const HURTING_REQUEST_MS = SECOND_MS;

/** Calm clusters reach about 2 s of slow requests in flight within a slow period, and sustained faults 10 s or more. */
const HURTING_BUSY_MS = 4 * SECOND_MS;

export function hurtClients(period: SlowPeriod): boolean {
  const isHeldLong = period.signs.some(
    ({ kind, durationMs }) => kind !== "measured-sync" && durationMs >= HURTING_REQUEST_MS,
  );
  const isStillWaiting = period.counts.readRetries >= 2 && period.counts.requests === 0;
  return (
    worstMs(period) >= HURTING_REQUEST_MS ||
    period.counts.failed > 0 ||
    busyMs(period) >= HURTING_BUSY_MS ||
    isHeldLong ||
    isStillWaiting
  );
}
