/** Whether the cluster could commit a write, at every moment. */

import { maxBy } from "es-toolkit";
import type { Configuration } from "../store/raft/raft.ts";
import { type Basis, hasNoProcess, isFirstHand, isWithoutLeader, type MemberSpan, NEVER } from "./condition.ts";
import { voteResult } from "./majority.ts";
import { LEADERLESS_MS, STEP_DOWN_MS, STUCK_AT_START_MS } from "./margins.ts";
import { countUpTo, type Episode, episodesOf, FOREVER, type Interval, overlay, spanAt, spansIn } from "./spans.ts";

export interface QuorumSpan extends Interval {
  /** `electing` is without a leader, for no longer than an election or a start takes. */
  readonly state: "held" | "electing" | "lost" | "unknown";
  readonly basis: Basis;
  /** So many voters are stopped, gone or frozen that no election could succeed. */
  readonly isOutnumbered: boolean;
  /** Null where no log lists them. They are never guessed. */
  readonly voters: readonly string[] | null;
  readonly leader: string | null;
}

export interface Voter {
  readonly id: string | null;
  readonly spans: readonly MemberSpan[];
}

type Moment = Pick<QuorumSpan, "state" | "basis" | "isOutnumbered">;

const isAbsent = (span: MemberSpan): boolean => (hasNoProcess(span) && !span.wasNeverUp) || span.condition === "frozen";
const hasLeader = ({ condition }: MemberSpan): boolean => condition === "serving" || condition === "catching-up";

/** It would say so itself, within an election timeout or two, if it lost its leader. */
const isWitness = (span: MemberSpan): boolean =>
  hasLeader(span) && (span.basis === "measured" || !!span.run?.hasInfoLines);

function voteOf(span: MemberSpan, hasWitness: boolean): boolean | null {
  switch (span.condition) {
    case "serving":
      return true;
    // A member that is behind keeps its leader in office, but may not be able to acknowledge a write.
    case "catching-up":
    case "unknown":
    case "silent":
      return null;
    case "unreachable":
      return hasWitness ? null : false;
    default:
      return false;
  }
}

/** A voter is away or behind, and the leader's own writes fail: those that are left do not make a quorum in time. */
function isStalledWithout(spans: readonly MemberSpan[]): boolean {
  // One follower that is read, and whose writes fail, may be the only one in trouble.
  if (spans.filter(({ basis }) => basis === "measured").length < 2 && !spans.some(({ isLeader }) => isLeader))
    return false;
  const isShort = spans.some(({ condition }) => condition !== "serving" && condition !== "unknown");
  const leader = spans.find(({ isLeader }) => isLeader);
  const hasElection = spans.some(isWithoutLeader);
  return isShort && (leader ? leader.isStalled : hasElection && spans.some(({ isStalled }) => isStalled));
}

/** A leader that is elected in the midst of an outage has not ended it, while no majority is left whose writes work. */
function isStillStalled(spans: readonly MemberSpan[]): boolean {
  const votes = spans.map((span) => (span.isStalled || voteOf(span, true) === false ? false : null));
  return spans.some(({ isStalled }) => isStalled) && voteResult(votes) === "lost";
}

function momentOf(spans: readonly MemberSpan[], areAllVoters: boolean): Moment {
  const hasWitness = spans.some(isWitness);
  const votes = spans.map((span) => voteOf(span, hasWitness));
  const isLostOn = (counts: (span: MemberSpan) => boolean): boolean =>
    voteResult(spans.map((span, index) => (votes[index] === false && counts(span) ? false : null))) === "lost";
  if (areAllVoters && voteResult(votes) === "lost") {
    const isStated = isLostOn(({ basis }) => basis === "stated");
    const basis = isStated ? "stated" : isLostOn((span) => span.basis !== "inferred") ? "measured" : "inferred";
    return {
      state: "lost",
      basis,
      isOutnumbered: isLostOn((span) => isAbsent(span) || (spans.length === 1 && span.condition === "starting")),
    };
  }
  if (isStalledWithout(spans)) return { state: "lost", basis: "measured", isOutnumbered: false };
  // A quorum that was held stays held until enough voters are shown to be away.
  if (spans.some((span) => hasLeader(span) && isFirstHand(span)))
    return {
      state: "held",
      basis: spans.some(({ basis }) => basis === "measured") ? "measured" : "inferred",
      isOutnumbered: false,
    };
  // Every member that tells anything is without a leader. It may be that they are cut off, and the rest have one.
  const isOutnumbered = spans.length > 0 && spans.every(isAbsent);
  const isLost =
    (isOutnumbered || spans.some(isWithoutLeader)) && !spans.some(({ ignorance }) => ignorance === "forgotten");
  return { state: isLost ? "lost" : "unknown", basis: "inferred", isOutnumbered };
}

/** A member that provably kept its leader for longer than a leader outlives its quorum shows that the count is wrong. */
function keptLeaderSince(sinceMs: number, span: MemberSpan, isPresent: boolean): boolean {
  // A member that was frozen logs again when it thaws, so its latest line proves nothing of the past.
  const provenMs = span.basis === "measured" ? span.seenMs : isPresent ? (span.run?.lastInfoMs ?? NEVER) : NEVER;
  const isSameLeader = span.sinceMs <= sinceMs;
  return (
    isSameLeader &&
    span.condition === "serving" &&
    isWitness(span) &&
    !span.isStalled &&
    provenMs >= sinceMs + STEP_DOWN_MS
  );
}

/** A higher term wins, and a member that is known not to lead is no leader, whoever still believes in it. */
function leaderAmong(voters: readonly Voter[], spans: readonly MemberSpan[]): string | null {
  const believers = spans.filter((span) => hasLeader(span) && span.leader !== null);
  const { leader = null } =
    believers.find(({ isLeader, basis }) => isLeader && basis === "measured") ??
    maxBy(believers, ({ term }) => term ?? 0) ??
    {};
  const own = spans[voters.findIndex(({ id }) => id === leader)];
  return own && (isAbsent(own) || isWithoutLeader(own)) ? null : leader;
}

function sweep(members: readonly Voter[], configurations: readonly Configuration[]): QuorumSpan[] {
  const changesMs = Float64Array.from([
    NEVER,
    ...members.flatMap(({ spans }) => spans.map(({ startMs }) => startMs)),
    ...configurations.map(({ atMs }) => atMs),
  ]).sort();
  const history: { -readonly [Name in keyof QuorumSpan]: QuorumSpan[Name] }[] = [];
  let lostSinceMs = FOREVER;
  for (const startMs of new Set(changesMs)) {
    const configuration = configurations[Math.max(0, countUpTo(configurations, startMs, ({ atMs }) => atMs) - 1)];
    const voters = configuration?.voters ?? null;
    const counted = members.filter(({ id, spans }) =>
      voters ? voters.includes(id ?? "") || id === null : spanAt(spans, startMs).condition !== "removed",
    );
    const spans = counted.map((member) => spanAt(member.spans, startMs));
    let moment = momentOf(spans, spans.length === voters?.length);
    if (moment.state === "held" && history.at(-1)?.state === "lost" && isStillStalled(spans))
      moment = { state: "lost", basis: "measured", isOutnumbered: false };
    const isStalled = spans.some((span) => span.isStalled);
    lostSinceMs = moment.state === "lost" && !isStalled ? Math.min(lostSinceMs, startMs) : FOREVER;
    if (
      moment.basis !== "stated" &&
      spans.some((span) => keptLeaderSince(lostSinceMs, span, startMs === changesMs.at(-1)))
    )
      moment = { state: "held", basis: "inferred", isOutnumbered: false };
    const span = { ...moment, voters, leader: moment.state === "held" ? leaderAmong(counted, spans) : null };
    const last = history.at(-1);
    if (last && Object.entries(span).every(([name, value]) => last[name as keyof typeof span] === value)) continue;
    if (last) last.endMs = startMs;
    history.push({ ...span, startMs, endMs: FOREVER });
  }
  return history;
}

/** Hundreds of terms without an entry are an outage that began long before the excerpt did. */
const MANY_TERMS = 5;

/** Whether a member's time without a leader, within `during`, is more than an election or a start. */
export function isMoreThanElection(span: MemberSpan, during: Interval, nowMs: number): boolean {
  const { gap, run, condition, seenMs, sinceMs } = span;
  if (!isWithoutLeader(span)) return false;
  const lengthMs =
    Math.min(during.endMs, gap ? seenMs : Math.min(span.endMs, nowMs)) - Math.max(during.startMs, sinceMs);
  const isLong = lengthMs >= (condition === "starting" ? STUCK_AT_START_MS : LEADERLESS_MS);
  if (!gap) return isLong;
  const hasFailed = gap.campaigns >= 2 || gap.refusals > 0;
  // A log that has no leader from its first line of raft to its last is a piece of a longer time without one.
  const isExcerpt =
    !!run &&
    !gap.isAtStart &&
    gap.lostLeader === null &&
    gap.outcome === "open" &&
    gap.startMs - run.first.atMs < LEADERLESS_MS;
  return (hasFailed && (isLong || isExcerpt)) || (isExcerpt && gap.termsWithoutLeader >= MANY_TERMS);
}

/** A leader that still leads in the same term has had its quorum all along, so those without one were only cut off. */
function wasOnlyCutOff(episode: Episode<QuorumSpan>, members: readonly Voter[]): boolean {
  if (episode.spans.some(({ basis }) => basis !== "inferred") || episode.endMs === FOREVER) return false;
  const isUnread = ({ spans }: Voter): boolean =>
    spansIn(spans, episode).every(({ condition }) => condition === "unknown");
  return members.some(({ spans }) => {
    const [before, after] = [spanAt(spans, episode.startMs - 1), spanAt(spans, episode.endMs)];
    const leader = members.find(({ id }) => id === after.leader);
    return (
      after.term !== null &&
      after.term === before.term &&
      after.leader === before.leader &&
      !!leader &&
      isUnread(leader)
    );
  });
}

/** Whether a time without a quorum is an outage, and not only an election or a start. */
function isOutage(
  episode: Episode<QuorumSpan>,
  counted: readonly QuorumSpan[],
  members: readonly Voter[],
  nowMs: number,
): boolean {
  if (episode.spans.some(({ isOutnumbered }) => isOutnumbered)) return true;
  // A lone voter that adds a second one has no quorum from that moment until the new one runs.
  const wasAlone = spanAt(counted, episode.startMs - STEP_DOWN_MS).voters?.length === 1;
  if (wasAlone && spanAt(counted, episode.startMs - 1).state === "held" && episode.first.voters?.length === 2)
    return true;
  const each = members.map(({ spans }) => spansIn(spans, episode));
  const during = each.flat();
  if (during.some(({ isStalled, isLeader, basis }) => isStalled && isLeader && basis === "measured")) return true;
  if (during.some((span) => isMoreThanElection(span, episode, nowMs))) return true;
  // Otherwise the count rests on members that are out of reach, or whose writes are measured to fail.
  const failing = each.filter((spans) => spans.at(-1)?.isStalled).length;
  const lengthMs = Math.min(episode.endMs, nowMs) - episode.startMs;
  return lengthMs >= LEADERLESS_MS / 2 && (failing > 1 || !during.some(isWithoutLeader));
}

/** It takes two scrapes to see that writes hang. They have done so since the voter that was needed went away. */
function leadUpTo({ startMs, first }: Episode<QuorumSpan>, members: readonly Voter[]): Interval[] {
  const leftMs = members.flatMap(({ spans }) => {
    const span = spanAt(spans, startMs);
    return isAbsent(span) && startMs - span.startMs < LEADERLESS_MS ? span.startMs : [];
  });
  return first.basis === "measured" && !first.isOutnumbered && leftMs.length > 0
    ? [{ startMs: Math.max(...leftMs), endMs: startMs }]
    : [];
}

export function quorumHistory(
  members: readonly Voter[],
  configurations: readonly Configuration[],
  nowMs: number,
): readonly QuorumSpan[] {
  const counted = sweep(members, configurations);
  const corrections = episodesOf(counted, ({ state }) => state === "lost").flatMap(
    (episode): (Interval & Pick<QuorumSpan, "state">)[] => {
      const { startMs, endMs } = episode;
      if (!isOutage(episode, counted, members, nowMs)) return [{ startMs, endMs, state: "electing" }];
      if (wasOnlyCutOff(episode, members)) return [{ startMs, endMs, state: "held" }];
      return leadUpTo(episode, members).map((lead) => ({ ...lead, state: "lost" }));
    },
  );
  return overlay(counted, corrections, (_, { state }) => ({ state }));
}
