import type { LeaderlessPeriod } from "../../../store/raft/leaderless.ts";
import type { Member } from "../../../store/selectors/members.ts";
import { isStillLeaderless, leaderTermsOf } from "../../../store/selectors/members.ts";
import { type Cluster, subjectById } from "../../cluster.ts";
import { ELECTION_LEAD_MS } from "../../time-margins.ts";
import { type Finding, findingOf } from "../../types.ts";
import { leaderChange } from "./leader-change.ts";

/** Elections of which a log holds only the beginning or only the end, so that they show no change from one leader to another. */

function wasLeader({ id }: Member, { lostLeader }: LeaderlessPeriod): boolean {
  return lostLeader !== null && lostLeader === id;
}

/** It campaigned or lost the lead unasked, or has waited for longer than a handover takes, and no log has a leader since. */
function isUnfinished({ members, nowMs }: Cluster, member: Member, gap: LeaderlessPeriod): boolean {
  const transferMs = member.streams.at(-1)?.raft.transferMs ?? null;
  return (
    isStillLeaderless(members, gap) &&
    (gap.campaigns > 0 || wasLeader(member, gap) || nowMs - gap.startMs >= ELECTION_LEAD_MS) &&
    (transferMs === null || gap.startMs - transferMs > ELECTION_LEAD_MS)
  );
}

function unfinishedInWords(cluster: Cluster, member: Member, gap: LeaderlessPeriod): string {
  const { lostLeader, campaigns } = gap;
  const whom = lostLeader ? `its leader, ${subjectById(cluster, lostLeader).label},` : "its leader";
  const since =
    campaigns > 0 ? "is calling an election, whose end is not in the log" : "has logged no new leader since";
  return `${member.label} has lost ${wasLeader(member, gap) ? "the lead" : whom} and ${since}.`;
}

function cutElection(cluster: Cluster, member: Member): { gap: LeaderlessPeriod; summary: string } | null {
  const run = member.runs.at(-1);
  const gaps = member.streams.flatMap(({ raft }) => raft.gaps);
  const [first, last] = [gaps[0], gaps.at(-1)];
  if (!run || run.end || !first || !last) return null;
  if (isUnfinished(cluster, member, last)) return { gap: last, summary: unfinishedInWords(cluster, member, last) };
  // A start has an election too, and then says that it serves.
  const [won] = leaderTermsOf([member]);
  const wasRunning = member.runs.length === 1 && !run.sawStart && run.raftMs === null && run.servingMs === null;
  if (cluster.members.length > 1 || !wasRunning || first.campaigns === 0) return null;
  if (won?.previous !== null || won.isPlanned || won.atMs < first.startMs) return null;
  return {
    gap: first,
    summary: `The log begins in an election, which ${subjectById(cluster, won.leader).label} won at term ${won.term}.`,
  };
}

/** One finding at most, and none where another already covers that time. */
export function cutElections(cluster: Cluster, known: readonly Finding[]): Finding[] {
  const isCovered = ({ startMs, lastMs }: LeaderlessPeriod): boolean =>
    known.some(
      (found) =>
        found.severity !== "info" &&
        found.startMs <= lastMs + ELECTION_LEAD_MS &&
        (found.ongoing || found.endMs >= startMs - ELECTION_LEAD_MS),
    );
  return cluster.members
    .flatMap((member) => cutElection(cluster, member) ?? [])
    .filter(({ gap }) => !isCovered(gap))
    .slice(0, 1)
    .map(({ gap, summary }) =>
      findingOf(cluster, leaderChange, {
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
      }),
    );
}
