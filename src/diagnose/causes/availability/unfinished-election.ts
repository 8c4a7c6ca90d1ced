/** Elections of which a log holds only the beginning or only the end, so that they show no change from one leader to another. */

import type { MemberHistory } from "../../../cluster/history.ts";
import { ELECTION_MS } from "../../../cluster/margins.ts";
import type { LeaderlessPeriod } from "../../../store/raft/leaderless.ts";
import { leaderTermsOf } from "../../../store/selectors/members.ts";
import { type Cluster, subjectById } from "../../cluster.ts";
import type { Draft } from "../../types.ts";

function electionOf(gap: LeaderlessPeriod, summary: string): Draft {
  return {
    severity: "warning",
    confidence: "likely",
    subject: null,
    startMs: gap.startMs,
    endMs: gap.lastMs,
    ongoing: gap.outcome === "open",
    // As for any unplanned change, so that it stays one incident when the election ends.
    variant: "false",
    summary,
    evidence: gap.lines,
    remedy: { for: "election-under-way" },
  };
}

/** It campaigned or lost the lead unasked, or has waited for longer than a handover takes, and nobody has won since. */
function underWay(cluster: Cluster, { member, label, id, now: { gap, condition } }: MemberHistory): Draft[] {
  if (!member || !gap || condition !== "electing") return [];
  const { lostLeader, campaigns, startMs } = gap;
  const hasLed = lostLeader !== null && lostLeader === id;
  const isHandover = cluster.members.some(
    ({ streams }) => startMs - (streams.at(-1)?.raft.transferMs ?? 0) <= ELECTION_MS,
  );
  const hasBeenWon = leaderTermsOf(cluster.members).some(({ atMs }) => atMs >= startMs);
  if (isHandover || hasBeenWon || !(campaigns > 0 || hasLed || cluster.nowMs - startMs >= ELECTION_MS)) return [];
  const whom = hasLed
    ? "the lead"
    : lostLeader
      ? `its leader, ${subjectById(cluster, lostLeader).label},`
      : "its leader";
  const since =
    campaigns > 0 ? "is calling an election, whose end is not in the log" : "has logged no new leader since";
  return [electionOf(gap, `${label} has lost ${whom} and ${since}.`)];
}

function atLogStart(cluster: Cluster): Draft[] {
  const [only, ...others] = cluster.history.members.filter(({ member }) => member);
  const [won] = leaderTermsOf(cluster.members);
  const before = only?.spans.find(({ gap }) => gap !== null);
  if (others.length > 0 || !before?.gap?.campaigns || before.condition !== "electing" || before.run?.end) return [];
  if (won?.previous !== null || won.isPlanned || won.atMs < before.startMs) return [];
  const winner = subjectById(cluster, won.leader).label;
  return [electionOf(before.gap, `The log begins in an election, which ${winner} won at term ${won.term}.`)];
}

export function unfinishedElections(cluster: Cluster): Draft[] {
  return [...cluster.history.members.flatMap((one) => underWay(cluster, one)), ...atLogStart(cluster)].slice(0, 1);
}
