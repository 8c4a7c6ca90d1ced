/** What the members say of each other. */

import { countBy, groupBy, memoize } from "es-toolkit";
import type { LineRef } from "../../parse/events.ts";
import { PEER_SILENCE_MS, type PeerOutage } from "../../store/raft/peers.ts";
import { leaderTermsOf, type Member } from "../../store/selectors/members.ts";
import { signalsOf } from "../../store/selectors/signals.ts";
import { hasNoProcess, type MemberSpan } from "../condition.ts";
import {
  ELECTION_MS,
  PROBER_REPEAT_MS,
  READ_TIMEOUT_MS,
  REDIAL_MS,
  SAME_MOMENT_MS,
  STEP_DOWN_MS,
  TRAILING_MS,
} from "../margins.ts";
import { countUpTo, episodesOf, FOREVER, groupByTime, type Interval, overlaps, spanAt } from "../spans.ts";
import { type Measured, measuredBy } from "./measured.ts";

/** A time in which one member could not get through to a peer. */
export interface PeerReport extends Interval {
  readonly peer: string;
  readonly observer: Member;
  /**
   * `closed`: the peer's host answers, and no process does. `unanswered`: nothing answers. `campaigning`: the peer's
   * requests for votes arrive, though the observer has a leader.
   */
  readonly kind: "closed" | "unanswered" | "campaigning";
  /** The latest complaint, or the line that ended them. */
  readonly seenMs: number;
  /** The observer had no leader, and a member that is cut off blames all its peers. */
  readonly isDoubtful: boolean;
  /** Null if it is not from the observer's lines about connections. */
  readonly outage: PeerOutage | null;
  readonly lines: readonly LineRef[];
}

/** A connection that broke again and again, and was back at once each time. */
export interface Flapping extends Interval {
  readonly count: number;
  readonly reports: readonly PeerReport[];
}

/** All that is said of one member, oldest first. */
export interface PeerViews {
  readonly reports: readonly PeerReport[];
  /** When a peer found it answering again. */
  readonly returnsMs: readonly number[];
  readonly flappings: readonly Flapping[];
}

export const NO_VIEWS: PeerViews = { reports: [], returnsMs: [], flappings: [] };

export interface Observer {
  readonly member: Member;
  /** From its own log alone. */
  readonly history: readonly MemberSpan[];
}

export interface Present {
  readonly nowMs: number;
  /** Later lines may still come, so an outage that has only just begun may turn out to be a blip. */
  readonly isTicking: boolean;
}

/** The member's log is an excerpt that begins and ends within this time. */
export function spansLog({ runs, firstMs, lastMs }: Member, { startMs, endMs }: Interval): boolean {
  return (
    !runs.some(({ sawStart }) => sawStart) && startMs - firstMs <= SAME_MOMENT_MS && lastMs - endMs <= SAME_MOMENT_MS
  );
}

/** A peer that was marked inactive is away until a line says otherwise, but that line is no warning, and a log may lack it. */
function endOfOutage({ outcome, isInactive, isProbed, lastMs }: PeerOutage, { runs }: Member): number {
  if (outcome === "recovered" || outcome === "faded") return lastMs;
  const run = runs.findLast(({ first }) => first.atMs <= lastMs);
  const next = run && runs[runs.indexOf(run) + 1];
  const leftMs = run?.end?.atMs ?? (next?.sawStart ? (run?.lastMs ?? lastMs) : FOREVER);
  const fadedMs = lastMs + (isProbed ? PROBER_REPEAT_MS : (isInactive ? 3 : 1) * PEER_SILENCE_MS);
  return Math.min(leftMs, isInactive && run?.hasInfoLines && outcome === "open" ? FOREVER : fadedMs);
}

/** One outage may be several things in turn: a frozen process is killed, or a dead one's host is cut off. */
function partsOf(outage: PeerOutage, endMs: number): (Interval & Pick<PeerReport, "kind">)[] {
  const { startMs, beganClosed, refusedMs, lastRefusedMs, refusals, timeouts, isInactive, complainedMs } = outage;
  const hasClosed = refusals > 0 || (beganClosed && isInactive);
  if (!hasClosed && timeouts === 0 && !isInactive) return [];
  const closedMs = beganClosed && hasClosed ? startMs : refusedMs;
  if (closedMs === null) return [{ kind: "unanswered", startMs, endMs }];
  // The prober repeats its latest error, so timeouts that go on long after the last refusal are news.
  const lastClosedMs = (lastRefusedMs ?? closedMs) + PEER_SILENCE_MS;
  const isTimingOut = timeouts > 0 && complainedMs > lastClosedMs && /time/.test(outage.error);
  const changeMs = isTimingOut ? lastClosedMs : endMs;
  return [
    { kind: "unanswered", startMs, endMs: closedMs },
    { kind: "closed", startMs: closedMs, endMs: changeMs },
    { kind: "unanswered", startMs: changeMs, endMs },
  ];
}

/** A timeout ends several seconds of silence, and may be the last line about a frozen peer. Other errors may pass. */
function isMoreThanBlip(
  { kind, startMs, endMs, outage, observer }: PeerReport,
  { nowMs, isTicking }: Present,
): boolean {
  if (!outage || endMs <= startMs) return endMs > startMs;
  const isOpen = endMs > nowMs;
  const ageMs = Math.min(endMs, nowMs) - outage.startMs;
  if (ageMs < (isOpen ? (isTicking ? REDIAL_MS / 2 : 0) : REDIAL_MS)) return false;
  // The prober of a member that has just thawed or started may repeat an old error once.
  const isOneProbe = outage.isProbed && !outage.isInactive && outage.complainedMs - outage.startMs < REDIAL_MS;
  if (isOneProbe && (isTicking || !isOpen)) return false;
  if (kind === "closed" || outage.lastMs - outage.startMs >= READ_TIMEOUT_MS) return true;
  if (!isOpen) return false;
  if (outage.timeouts === 0) return ageMs >= PEER_SILENCE_MS;
  const isLostLeader = leaderTermsOf([observer]).some(
    ({ previous, isPlanned, atMs }) =>
      previous === outage.peer && !isPlanned && Math.abs(outage.startMs - atMs) < STEP_DOWN_MS,
  );
  return (
    isLostLeader || outage.isInactive || outage.wasDroppedFor || spansLog(observer, { startMs, endMs: outage.lastMs })
  );
}

/** A process that ends drops all its connections at once. If only one peer saw that, it may be one old connection dying. */
function isLoneDrop(
  report: PeerReport,
  all: readonly PeerReport[],
  observers: readonly Observer[],
  { nowMs }: Present,
): boolean {
  const { kind, outage, startMs, endMs, observer, peer } = report;
  if (kind !== "closed" || outage?.refusedMs !== null || Math.min(endMs, nowMs) - startMs >= READ_TIMEOUT_MS)
    return false;
  const others = observers.filter(({ member, history }) => {
    const { condition, run } = spanAt(history, startMs);
    return member !== observer && member.id !== peer && condition === "serving" && run?.hasInfoLines;
  });
  const around = { startMs, endMs: startMs + SAME_MOMENT_MS };
  return others.length > 0 && !all.some((other) => other.observer !== observer && overlaps(other, around));
}

/** The times in which the observer was cut off or starting, with those in which its old connections were still dying. */
function doubtsOf({ history }: Observer): Interval[] {
  const leaderless = episodesOf(history, ({ gap }) => gap !== null).filter(
    ({ startMs, last }) => last.seenMs - startMs >= ELECTION_MS || last.endMs === FOREVER,
  );
  return groupByTime(leaderless, ({ startMs, endMs }) => ({ startMs, endMs: endMs + TRAILING_MS }), 0);
}

function splitByDoubt(report: PeerReport, doubts: readonly Interval[]): PeerReport[] {
  const parts: PeerReport[] = [];
  let { startMs } = report;
  // A refusal comes from the peer's own host, whatever state the observer is in.
  const isRefusal = report.kind === "closed" && report.outage?.refusedMs !== null;
  for (const doubt of isRefusal ? [] : doubts.filter((one) => overlaps(one, report))) {
    if (report.kind === "closed" && doubt.startMs + ELECTION_MS > report.startMs) continue;
    const endMs = Math.min(doubt.endMs, report.endMs);
    parts.push({ ...report, startMs, endMs: doubt.startMs });
    parts.push({ ...report, startMs: Math.max(startMs, doubt.startMs), endMs, isDoubtful: true });
    startMs = endMs;
  }
  // A complaint from such a time counts afterwards only if it is repeated.
  const isRepeated = parts.length === 0 || report.kind === "closed" || report.seenMs > startMs - PROBER_REPEAT_MS / 2;
  return [...parts, ...(isRepeated ? [{ ...report, startMs }] : [])].filter((part) => part.startMs < part.endMs);
}

function loggedReports({ member }: Observer): PeerReport[] {
  // A member that dials its own address is told by itself that it is no peer.
  const dialsItself = member.streams.some(({ signals }) =>
    signals.some(({ id, peer }) => id === "unknown-peer" && peer === member.id),
  );
  return member.streams
    .flatMap(({ peers }) => peers.outages)
    .filter(({ wasOrderly }) => !(dialsItself && wasOrderly))
    .flatMap((outage) =>
      partsOf(outage, endOfOutage(outage, member)).map((part) => ({
        ...part,
        peer: outage.peer,
        observer: member,
        seenMs: Math.min(outage.lastMs, part.endMs),
        isDoubtful: false,
        outage,
        lines: outage.lines,
      })),
    );
}

/** A member asks for votes every second or two for as long as it hears no leader. */
const CAMPAIGN_GAP_MS = 20_000;
const MIN_CAMPAIGNS = 4;

function campaignReports({ member: observer }: Observer): PeerReport[] {
  return signalsOf(observer, "peer-campaign").flatMap(({ peer, startMs, lastMs, count, lines }) => {
    const lengthMs = lastMs - startMs;
    const isSteady = count >= MIN_CAMPAIGNS && lengthMs >= READ_TIMEOUT_MS && lengthMs <= count * CAMPAIGN_GAP_MS;
    if (peer === null || !isSteady) return [];
    const times = { startMs, endMs: lastMs + CAMPAIGN_GAP_MS, seenMs: lastMs };
    return { ...times, peer, observer, kind: "campaigning", isDoubtful: false, outage: null, lines } as const;
  });
}

/**
 * Since when the peer's own gauge has shown a connection to the observer, if it does at `atMs`. A send that fails after a link
 * has come back leaves one end's gauge at zero until the next restart, although messages flow both ways.
 */
function connectedSinceMs(standings: readonly Measured[], observer: Member, atMs: number): number {
  const before = standings.filter(({ startMs }) => startMs <= atMs);
  const first = before[before.findLastIndex(({ peers }) => !peers[observer.id ?? ""]) + 1];
  return first && (before.at(-1)?.endMs ?? 0) > atMs ? first.startMs : FOREVER;
}

/** The gauge of a removed member stays at zero for ever, so only those that are known to belong are reported. */
function measuredReports(
  { member: observer }: Observer,
  observers: readonly Observer[],
  belongs: (id: string) => boolean,
): PeerReport[] {
  if (observer.runs.some(({ hasInfoLines }) => hasInfoLines)) return [];
  const standingsOf = memoize((id: string) =>
    measuredBy(observers.find(({ member }) => member.id === id)?.member.metrics ?? null),
  );
  return measuredBy(observer.metrics).flatMap(({ is, peers, startMs, endMs, lastMs, line }) =>
    Object.keys(peers)
      .filter((peer) => !peers[peer] && belongs(peer))
      .flatMap((peer) => {
        const backMs = connectedSinceMs(standingsOf(peer), observer, lastMs);
        if (backMs <= startMs) return [];
        const times = { startMs, endMs: Math.min(endMs, backMs), seenMs: Math.min(lastMs, backMs) };
        return {
          ...times,
          peer,
          observer,
          kind: "unanswered",
          isDoubtful: is === "leaderless",
          outage: null,
          lines: [line],
        } as const;
      }),
  );
}

/** Fewer may be one restart, which drops its connections more than once. */
const MIN_FLAPS = 4;

function flappingsAmong(reports: readonly PeerReport[]): Flapping[] {
  const sightings = groupByTime(reports, ({ startMs, seenMs }) => ({ startMs, endMs: seenMs }), PEER_SILENCE_MS / 2);
  return sightings.flatMap(({ startMs, endMs, items }) => {
    const count = Math.max(...Object.values(countBy(items, ({ observer }) => observer.key)));
    const isBrief = items.every((report) => report.seenMs - report.startMs < REDIAL_MS);
    return count >= MIN_FLAPS && isBrief ? { startMs, endMs, count, reports: items } : [];
  });
}

function returnsSeenBy({ member }: Observer): (readonly [string, number])[] {
  return member.streams.flatMap(({ peers }) => [
    ...peers.activeSinceMs,
    ...peers.outages.flatMap(({ peer, outcome, lastMs }) => (outcome === "recovered" ? [[peer, lastMs] as const] : [])),
  ]);
}

/** By the ID of the member that they are about. */
export function peerViewsOf(
  observers: readonly Observer[],
  present: Present,
  belongs: (id: string) => boolean,
): Map<string, PeerViews> {
  const doubts = new Map(observers.map((observer) => [observer.member, doubtsOf(observer)]));
  const all = observers.flatMap((one) => [
    ...loggedReports(one),
    ...campaignReports(one),
    ...measuredReports(one, observers, belongs),
  ]);
  const reportsOn = groupBy(all, ({ peer }) => peer);
  const returnsOf = groupBy(observers.flatMap(returnsSeenBy), ([peer]) => peer);
  const viewsOn = (peer: string): PeerViews => {
    const returnsMs = (returnsOf[peer] ?? []).map(([, atMs]) => atMs).sort((a, b) => a - b);
    const said = (reportsOn[peer] ?? []).flatMap((report) => {
      // One peer that gets through again outweighs another that has not tried since.
      const { kind, outage } = report;
      const complainedMs = kind === "closed" ? (outage?.lastRefusedMs ?? report.startMs) : report.seenMs;
      const backMs = returnsMs[countUpTo(returnsMs, complainedMs + (kind === "closed" ? REDIAL_MS : 0), Number)];
      const ended = { ...report, endMs: Math.min(report.endMs, (outage && backMs) ?? FOREVER) };
      return kind === "campaigning" ? ended : splitByDoubt(ended, doubts.get(report.observer) ?? []);
    });
    const reports = said
      .filter((report) => isMoreThanBlip(report, present) && !isLoneDrop(report, said, observers, present))
      .sort((a, b) => a.startMs - b.startMs);
    return { reports, returnsMs, flappings: flappingsAmong(said.filter(({ isDoubtful }) => !isDoubtful)) };
  };
  return new Map(Object.keys({ ...reportsOn, ...returnsOf }).map((peer) => [peer, viewsOn(peer)]));
}

/** The times in which an observer served and would have complained of a peer that it has been connected to. */
export function vouchedFor(peer: string, { member, history }: Observer): Interval[] {
  const { streams, metrics, runs } = member;
  const measured = measuredBy(metrics).filter(({ is, peers }) => peers[peer] && is !== "leaderless");
  const activeMs = streams.at(-1)?.peers.activeSinceMs.get(peer);
  const hasLost = streams.some(({ peers }) => peers.outages.some((one) => one.peer === peer && !one.wasNeverUp));
  const logged = history.flatMap((span) => {
    if (span.condition !== "serving" && (span.condition !== "catching-up" || hasNoProcess(span))) return [];
    if (span.leader === peer) return span;
    if (span.run !== runs.at(-1) || !span.run?.sawStart) return activeMs !== undefined || hasLost ? span : [];
    return activeMs === undefined ? [] : { startMs: span.startMs, endMs: span.endMs };
  });
  return [...measured, ...logged];
}
