import { maxBy, sumBy, uniq } from "es-toolkit";
import { hasNoProcess, isWithoutLeader, type MemberSpan } from "../../../cluster/condition.ts";
import type { History, MemberHistory } from "../../../cluster/history.ts";
import { ELECTION_MS, LEADERLESS_MS, NORMAL_START_MS, SAME_MOMENT_MS, STEP_DOWN_MS } from "../../../cluster/margins.ts";
import type { QuorumSpan } from "../../../cluster/quorum.ts";
import { type Episode, episodesOf, type Interval, isWithin, spansIn } from "../../../cluster/spans.ts";
import type { MembershipChange } from "../../../store/raft/raft.ts";
import { formatSpan, listInWords, plural, SECOND_MS } from "../../../text/format.ts";
import { type Cluster, subjectById } from "../../cluster.ts";
import { absenceClauses, absenceOf, joinClauses, reportsDuring, subjectIn } from "../../members/conditions.ts";
import { explainsWaiting } from "../../time-margins.ts";
import type { Draft } from "../../types.ts";
import { defineCause } from "../define.ts";
import { secondVoterAdded, waitInWords } from "./second-voter.ts";

/** One voter during an outage. */
interface Part {
  readonly one: MemberHistory;
  readonly spans: readonly MemberSpan[];
  /** How it is now if the outage goes on, and else how it was for most of it. */
  readonly telling: MemberSpan;
}

interface Outage extends Interval {
  readonly ongoing: boolean;
  readonly episode: Episode<QuorumSpan>;
  readonly parts: readonly Part[];
}

function outageOf({ members, nowMs }: History, episode: Episode<QuorumSpan>): Outage {
  const { startMs } = episode;
  const [ongoing, during] = [episode.endMs > nowMs, { startMs, endMs: Math.min(episode.endMs, nowMs) }];
  const { voters } = episode.first;
  const parts = members.flatMap((one) => {
    const spans = spansIn(one.spans, { startMs, endMs: during.endMs + Number(ongoing) });
    const longest = maxBy(spans, (span) => Math.min(span.endMs, during.endMs) - Math.max(span.startMs, startMs));
    const telling = ongoing ? one.now : (longest ?? one.now);
    const isVoter = voters ? voters.includes(one.id ?? "") || one.id === null : telling.condition !== "removed";
    return isVoter ? { one, spans, telling } : [];
  });
  const seenMs = Math.max(startMs, ...parts.map(({ telling }) => telling.seenMs));
  return { startMs, endMs: ongoing ? seenMs : episode.endMs, ongoing, episode, parts };
}

/** It runs, and would vote if it could reach the others. */
const isWaiting = ({ telling }: Part): boolean => isWithoutLeader(telling) && telling.gap !== null;

/** Those that have had no time yet to find the others, so that their wait says nothing of the network. */
function justStarted(waiting: readonly Part[], { ongoing, endMs }: Outage): string[] {
  const isNew = ({ telling: { run } }: Part): boolean => !!run?.sawStart && endMs - run.first.atMs < ELECTION_MS;
  return ongoing
    ? waiting
        .filter(isNew)
        .map(({ one }) => one.label)
        .sort()
    : [];
}

function whyNoQuorum(outage: Outage): { readonly words: string; readonly isKnown: boolean } {
  const { parts, ongoing, episode } = outage;
  const waiting = parts.filter((part) => isWaiting(part) || part.telling.condition === "leaderless");
  const away = parts
    .filter((part) => !waiting.includes(part))
    .flatMap(({ one, telling }) => {
      const isUnanswering = telling.condition === "unknown" && reportsDuring(one, episode).length > 0;
      const absence = isUnanswering ? { is: "not answering" } : absenceOf(telling);
      return absence ? { ...absence, label: one.label } : [];
    });
  const hasProof = episode.spans.some(({ basis, isOutnumbered }) => basis !== "inferred" || isOutnumbered);
  if (sumBy(waiting, ({ telling }) => telling.gap?.lateVotes ?? 0) >= 3)
    return {
      words: "votes arrive only after each election has timed out, so the network between the members is very slow",
      isKnown: true,
    };
  const names = listInWords(waiting.map(({ one }) => one.label).sort());
  const started = justStarted(waiting, outage);
  const apart =
    started.length > 0
      ? `${listInWords(started)} ${started.length > 1 ? "have" : "has"} only just started`
      : `${names} ${ongoing ? "cannot" : "could not"} reach each other`;
  const parted = waiting.length > 1 && !episode.last.isOutnumbered ? apart : [];
  const isStalled =
    waiting.length === 0 && !episode.last.isOutnumbered && parts.some(({ telling }) => telling.isStalled);
  const stalled = isStalled ? `the rest ${ongoing ? "acknowledge" : "acknowledged"} no write in time` : [];
  const clauses = [absenceClauses(away, ongoing), parted, stalled].flat();
  const isKnown = hasProof || parts.some(({ telling }) => hasNoProcess(telling));
  if (isKnown || waiting.length !== 1) return { words: joinClauses(clauses), isKnown };
  const doubt = `its peers ${ongoing ? "are down, or it is" : "were down, or it was"} the one cut off; one log cannot tell`;
  return {
    words:
      clauses.length > 0 ? `${joinClauses(clauses)}, unless ${names} ${ongoing ? "is" : "was"} the one cut off` : doubt,
    isKnown,
  };
}

/** A leader that wakes from a freeze logs how late its heartbeats are. */
function stalledLeaders({ periodsIn }: Cluster, { startMs }: Interval): string[] {
  return periodsIn({ startMs, endMs: startMs }).flatMap(({ member, period }) => {
    const late = period.signs.find(
      ({ kind, endMs, durationMs }) =>
        kind === "late-heartbeat" && durationMs >= LEADERLESS_MS && isWithin(startMs, endMs - durationMs, endMs),
    );
    return late ? `The leader, ${member.label}, was frozen or stalled for ${formatSpan(late.durationMs)} then.` : [];
  });
}

function lostQuorum(cluster: Cluster, outage: Outage): Draft {
  const { startMs, endMs, ongoing, episode, parts } = outage;
  const { words, isKnown } = whyNoQuorum(outage);
  const gaps = uniq(parts.flatMap(({ spans }) => spans.flatMap(({ gap }) => gap ?? [])));
  const campaigns = sumBy(gaps, (gap) => Math.max(gap.campaigns, gap.termsWithoutLeader));
  const elections = campaigns > 1 ? ` (${plural(campaigns, "failed election")})` : "";
  const length = endMs - startMs < SECOND_MS ? "" : ` for ${formatSpan(endMs - startMs)}`;
  const away = parts.filter((part) => !isWaiting(part) && absenceOf(part.telling));
  return {
    severity: ongoing || endMs - startMs >= LEADERLESS_MS ? "critical" : "warning",
    // A stall can cost the quorum by itself, but it is not the whole story where members are dead too.
    mayBeStall: !parts.some(({ spans }) => spans.some(hasNoProcess)),
    confidence: (ongoing ? [episode.last] : episode.spans).some(({ basis }) => basis === "stated")
      ? "certain"
      : "likely",
    subject: null,
    startMs,
    endMs,
    ongoing,
    summary: `No quorum${length}${elections}, so nothing ${ongoing ? "can" : "could"} be written${words ? `: ${words}` : ""}.`,
    effects: stalledLeaders(cluster, outage),
    evidence: uniq([
      ...away.flatMap(({ telling }) => telling.evidence.slice(0, 1)),
      ...parts.flatMap(({ spans }) => spans.filter(isWithoutLeader).flatMap(({ evidence }) => evidence)),
    ]).slice(0, 6),
    remedy: {
      for: "no-quorum",
      isCauseKnown: isKnown,
      away: away.map(({ one, telling }) => ({ subject: subjectIn(one), span: telling })),
    },
    explains: explainsWaiting(outage, () => true),
  };
}

function waitingForVoter(cluster: Cluster, outage: Outage, added: MembershipChange): Draft {
  const { endMs, ongoing, parts } = outage;
  const times = { startMs: added.atMs, endMs: Math.max(endMs, added.atMs), ongoing };
  return {
    ...times,
    severity: ongoing || endMs - outage.startMs >= LEADERLESS_MS ? "critical" : "warning",
    confidence: "certain",
    subject: null,
    variant: "second voter",
    summary: `Nothing ${ongoing ? "has been" : "could be"} written for ${formatSpan(times.endMs - added.atMs)}: ${waitInWords(cluster, added, !ongoing)}.`,
    evidence: [added.line, ...parts.filter(isWaiting).flatMap(({ telling }) => telling.evidence)],
    remedy: { for: "second-voter", voter: subjectById(cluster, added.id), isAwaited: ongoing },
    explains: explainsWaiting(times, () => true),
  };
}

/** The members were only starting, and found each other in time. A new cluster may take as long as it likes. */
function wasOnlyStart({ parts, ongoing, startMs, endMs }: Outage): boolean {
  const spans = parts.flatMap((part) => part.spans);
  const isStart = (span: MemberSpan): boolean =>
    span.condition === "starting" || span.condition === "unknown" || span.wasNeverUp;
  if (ongoing || !spans.every(isStart)) return false;
  return endMs - startMs < NORMAL_START_MS || spans.some(({ gap }) => gap?.isFreshCluster);
}

function detect(cluster: Cluster): Draft[] {
  const { history, members } = cluster;
  return episodesOf(history.quorum, ({ state }) => state === "lost").flatMap((episode) => {
    const outage = outageOf(history, episode);
    const added = secondVoterAdded(members, episode.startMs - STEP_DOWN_MS, episode.startMs + SAME_MOMENT_MS);
    if (added && episode.first.voters?.length === 2) return waitingForVoter(cluster, outage, added);
    // A lone voter's stop, crash or stuck start is told by itself, and so is a start that never came to an election.
    const spans = outage.parts.flatMap((part) => part.spans);
    const hasCampaigned = spans.some(
      ({ gap }) => gap && (gap.campaigns > 1 || gap.termsWithoutLeader > 1 || gap.refusals > 0),
    );
    const isAlone = outage.parts.length === 1 || !episode.spans.some((span) => span.voters || span.isOutnumbered);
    const isMeasured = spans.some((span) => span.basis === "measured" && isWithoutLeader(span));
    return (isAlone && !hasCampaigned && !isMeasured) || wasOnlyStart(outage) ? [] : lostQuorum(cluster, outage);
  });
}

export const noQuorum = defineCause({
  id: "no-quorum",
  title: "no quorum",
  election: "held-up",
  mayBeStall: true,
  detect,
});
