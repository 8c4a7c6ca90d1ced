/** One account of a cluster: how each member was, and whether they had a quorum. It is a pure function of the state. */

import { uniq, uniqBy } from "es-toolkit";
import type { Gap } from "../store/gaps.ts";
import type { Configuration } from "../store/raft/raft.ts";
import { componentLogsOf } from "../store/selectors/kubernetes.ts";
import { leaderTermsOf, type Member } from "../store/selectors/members.ts";
import type { State } from "../store/state.ts";
import { NO_TIME, shortId } from "../text/format.ts";
import { type Alarm, alarmsOf } from "./alarms.ts";
import { isFirstHand, isWithoutLeader, knownAs, type MemberSpan, NO_ROLE, NOT_READ } from "./condition.ts";
import { coveredFromMs, gapsIn, withoutGaps, withoutOutdatedEnd } from "./evidence/coverage.ts";
import { measuredBy, withMeasurements } from "./evidence/measured.ts";
import { ownHistory } from "./evidence/own-log.ts";
import { NO_VIEWS, type PeerViews, peerViewsOf, vouchedFor } from "./evidence/peer-views.ts";
import { withConnections, withDeaths, withLostContact, withUnseenDeaths } from "./evidence/seen-by-peers.ts";
import { upheavalsOf, withSilences } from "./evidence/silence.ts";
import { isMoreThanElection, type QuorumSpan, quorumHistory } from "./quorum.ts";
import { episodesOf, FOREVER, joinSpans, overlay, spanAt, spansIn, upTo } from "./spans.ts";

/** A member, whether or not its own log was read. */
export interface MemberHistory {
  readonly id: string | null;
  readonly label: string;
  /** Null if only its peers tell of it. */
  readonly member: Member | null;
  readonly spans: readonly MemberSpan[];
  readonly now: MemberSpan;
  readonly views: PeerViews;
}

export interface History {
  /** The moment that counts as the present. */
  readonly nowMs: number;
  /** That moment is a clock's, and not only the time of the last line. */
  readonly isTicking: boolean;
  readonly members: readonly MemberHistory[];
  readonly quorum: readonly QuorumSpan[];
  readonly now: QuorumSpan;
  readonly alarms: readonly Alarm[];
  /** The sources that cannot be read at present. */
  readonly lostSources: readonly Gap[];
}

function configurationsOf(members: readonly Member[]): Configuration[] {
  const all = members.flatMap(({ streams }) => streams.flatMap(({ raft }) => raft.configurations));
  const settled = all.filter(({ isReplayed }) => !isReplayed).sort((a, b) => a.atMs - b.atMs);
  const firstMs = settled[0]?.atMs ?? FOREVER;
  const logged = [...all.filter(({ atMs }) => atMs < firstMs).sort((a, b) => a.atMs - b.atMs), ...settled];
  if (logged.length === 0) return measuredConfiguration(members);
  return logged.filter(({ voters }, index) => voters.toSorted().join() !== logged[index - 1]?.voters.toSorted().join());
}

/** The metrics name a member's peers, but do not say which are learners. So they list the voters only if all are read. */
function measuredConfiguration(members: readonly Member[]): Configuration[] {
  const samples = members.flatMap(({ metrics }) => metrics?.latest?.sample ?? []);
  const ids = samples.flatMap(({ id }) => id ?? []);
  const isWhole = samples.every(({ peers }) => Object.keys(peers).every((peer) => ids.includes(peer)));
  if (ids.length < members.length || !isWhole || !samples.some(({ role }) => role === "leader")) return [];
  const voters = samples.flatMap(({ id, role }) => (id === null || role === "learner" ? [] : id));
  return [{ atMs: NO_TIME, voters, isReplayed: false }];
}

/** A cluster that is set up afresh gives its members their old IDs, so a removal lasts only until the member serves again. */
function withRemoval(
  spans: readonly MemberSpan[],
  id: string | null,
  members: readonly Member[],
): readonly MemberSpan[] {
  const own = members.find((member) => member.id === id);
  const claims = members
    .flatMap(({ streams }) => streams.flatMap(({ raft }) => raft.removals))
    .filter((removal) => removal.id === id)
    .map(({ atMs, line }) => {
      const back = own?.runs.find(({ first, servingMs }) => first.atMs > atMs && servingMs !== null);
      return { startMs: atMs, endMs: back?.first.atMs ?? FOREVER, line };
    });
  return overlay(spans, claims, (_, { startMs, line }) => ({
    ...NO_ROLE,
    ...knownAs("removed", "stated", [line], startMs),
  }));
}

/** A member without a leader is cut off if the others have one for longer than an election takes. */
function withQuorum(spans: readonly MemberSpan[], quorum: readonly QuorumSpan[], nowMs: number): readonly MemberSpan[] {
  const held = episodesOf(quorum, ({ state }) => state === "held");
  const claims = episodesOf(spans, (span) => isWithoutLeader(span) && isFirstHand(span)).flatMap((episode) =>
    spansIn(quorum, episode).map(({ state, startMs, endMs }) => {
      const during = state === "held" ? spanAt(held, startMs) : null;
      const electing = episode.spans.filter(({ gap, basis }) => gap !== null || basis === "measured");
      const isCutOff = during !== null && electing.some((span) => isMoreThanElection(span, during, nowMs));
      const condition = isCutOff ? "cut-off" : state === "lost" ? "leaderless" : "electing";
      return { condition, startMs: Math.max(startMs, episode.startMs), endMs: Math.min(endMs, episode.endMs) } as const;
    }),
  );
  return overlay(spans, claims, (span, { condition }) =>
    span.condition === "starting" && condition !== "cut-off" ? null : { condition },
  );
}

/** `members` are those of one cluster that were read. */
export function historyOf(state: State, members: readonly Member[], clockMs: number): History {
  // A report takes its one scrape after the log's last line.
  const nowMs = Math.max(
    clockMs,
    ...members.flatMap(({ metrics, host }) =>
      [metrics, host].map((series) => series?.standings.at(-1)?.lastMs ?? clockMs),
    ),
  );
  const configurations = configurationsOf(members);
  const known = new Set([...configurations.flatMap(({ voters }) => voters), ...members.map(({ id }) => id)]);
  const observers = members.map((member) => ({
    member,
    history: withoutGaps(ownHistory(member, coveredFromMs(member, members)), gapsIn(member, state.gaps)),
  }));
  const isTicking = state.tickMs !== NO_TIME;
  const viewsOn = peerViewsOf(observers, { nowMs, isTicking }, (id) => known.has(id));
  const terms = leaderTermsOf(members).sort((a, b) => a.atMs - b.atMs);
  const scrapes = members.flatMap(({ metrics }) => measuredBy(metrics));

  const read = observers.map(({ member, history }) => {
    const views = viewsOn.get(member.id ?? "") ?? NO_VIEWS;
    const spans = withMeasurements(withoutOutdatedEnd(history, member, members, views), member, scrapes);
    return { id: member.id, label: member.label, member: member as Member | null, views, spans };
  });
  const unread = uniq([...known, ...viewsOn.keys(), ...terms.map(({ leader }) => leader)])
    .filter((id): id is string => id !== null && !members.some((member) => member.id === id))
    .map((id) => ({
      id,
      label: `member ${shortId(id)}`,
      member: null,
      views: viewsOn.get(id) ?? NO_VIEWS,
      spans: [NOT_READ],
    }));
  const withProcesses = [...read, ...unread].map((one) => ({ ...one, spans: withDeaths(one.spans, one.views) }));

  const upheavals = upheavalsOf(members, withProcesses);
  // A member vouches for its peers only while it runs itself, which its own log cannot show.
  const witnesses = withProcesses.flatMap(({ member, spans }) => (member ? { member, history: spans } : []));
  const seen = withProcesses.map((one) => {
    const { id, member, views } = one;
    const own = member ? withSilences(withUnseenDeaths(one.spans, member), member, upheavals, nowMs) : one.spans;
    const vouched =
      id === null || spanAt(own, nowMs).run ? [] : witnesses.flatMap((witness) => vouchedFor(id, witness));
    const ledMs = terms.flatMap(({ leader, atMs }) => (leader === id ? atMs : []));
    const spans = withLostContact(withConnections(own, vouched, ledMs), member, views, nowMs);
    return { ...one, spans: upTo(withRemoval(spans, id, members), nowMs) };
  });

  const quorum = quorumHistory(seen, configurations, nowMs);
  return {
    nowMs,
    isTicking,
    members: seen.map((one) => {
      const spans = withQuorum(one.spans, quorum, nowMs);
      return { ...one, spans, now: spanAt(spans, nowMs) };
    }),
    quorum,
    now: spanAt(quorum, nowMs),
    alarms: alarmsOf(members, componentLogsOf(state, members)),
    lostSources: state.gaps.filter(({ toMs }) => toMs === null),
  };
}

/** `who` is a member that was read, or the ID of any. */
export function historyOfMember({ members }: History, who: Member | string | null): MemberHistory | undefined {
  return members.find(({ id, member }) =>
    typeof who === "string" ? id === who : who !== null && member?.key === who.key,
  );
}

/** The member that led at a time, as far as any member that had a leader then can tell. */
export function leaderAt({ quorum }: History, atMs: number): string | null {
  return spanAt(quorum, atMs).leader;
}

/** One history up to a time, and another from then on. */
export function joinHistories(past: History, recent: History, atMs: number): History {
  const members = uniqBy([...recent.members, ...past.members], ({ id, member }) => member?.key ?? id).map((one) => {
    const before = historyOfMember(past, one.member ?? one.id);
    return before && before !== one ? { ...one, spans: joinSpans(before.spans, one.spans, atMs) } : one;
  });
  return { ...recent, members, quorum: joinSpans(past.quorum, recent.quorum, atMs) };
}
