import { groupBy } from "es-toolkit";
import type { LeaderTerm } from "../../../store/raft/raft.ts";
import { leaderTermsOf, type Member } from "../../../store/selectors/members.ts";
import { formatDuration, SECOND_MS } from "../../../text/format.ts";
import { type Cluster, isWithin, subjectById } from "../../cluster.ts";
import { ELECTION_LEAD_MS } from "../../time-margins.ts";
import { type Finding, findingOf, raiseSeverity } from "../../types.ts";
import { defineCause } from "../define.ts";

/** One election, as the first member to learn of it saw it. */
export interface LeaderChange extends LeaderTerm {
  readonly previous: string;
  /** When the old leader was first missed. */
  readonly lostMs: number;
}

/**
 * Only the two members in a handover log it. The others see the old leader close its connections once it is done.
 * One that was already gone handed nothing over, and closes them only as it starts again.
 */
function leftRightAfter({ members }: Cluster, { previous, atMs }: LeaderTerm): boolean {
  const outages = members
    .flatMap(({ streams }) => streams.flatMap(({ peers }) => peers.outages))
    .filter(({ peer }) => peer === previous);
  const wasGone = outages.some(
    ({ wasOrderly, refusals, startMs, lastMs }) => !wasOrderly && refusals > 0 && startMs < atMs && lastMs >= atMs,
  );
  return !wasGone && outages.some(({ wasOrderly, startMs }) => wasOrderly && isWithin(startMs, atMs, atMs + SECOND_MS));
}

/** The first leader that a process learns of is no change. */
export function leaderChangesOf(cluster: Cluster): LeaderChange[] {
  const leaderTerms = leaderTermsOf(cluster.members).sort((a, b) => a.atMs - b.atMs);
  return Object.values(groupBy(leaderTerms, ({ term, leader }) => `${term} ${leader}`)).flatMap((views) => {
    const [first] = views;
    // A member that only lost touch for a while learns of the same leader and term again.
    if (!first || first.previous === null) return [];
    const prompt = views.filter(({ atMs, previous }) => previous !== null && atMs - first.atMs < SECOND_MS);
    const lostMs = Math.min(...prompt.map(({ atMs, leaderlessMs }) => atMs - leaderlessMs));
    const removal = views.find((view) => view.removal)?.removal ?? null;
    const isPlanned = views.some((view) => view.isPlanned) || leftRightAfter(cluster, first);
    return [{ ...first, previous: first.previous, lostMs, removal, isPlanned }];
  });
}

function inWords(cluster: Cluster, { previous, leader, term, atMs, lostMs, isPlanned, removal }: LeaderChange): string {
  const [from, to] = [previous, leader].map((id) => subjectById(cluster, id).label);
  const passed = removal
    ? `The leader, ${from}, was removed from the cluster, and ${to} was elected`
    : `Leadership ${isPlanned ? "was handed over" : "moved"} from ${from} to ${to}`;
  const moved = previous === leader ? `${to} was elected again` : passed;
  return `${moved} at term ${term}${atMs - lostMs >= 100 ? `, after ${formatDuration(atMs - lostMs)} without a leader` : ""}`;
}

function isBehind(cause: Finding, change: LeaderChange): boolean {
  const isOldLeaders = cause.subject?.id === change.previous;
  switch (cause.kind.election) {
    case "held-up":
      return !change.isPlanned && change.lostMs <= cause.endMs + ELECTION_LEAD_MS && change.atMs >= cause.startMs;
    case "cut-off":
    case "gone":
      // A peer that is cut off is first reported only after the election that replaced it.
      // Where two voters make the quorum, the leader loses it with the other and regains it with the other.
      return (
        (isOldLeaders || cause.kind.election === "cut-off" || change.leader === change.previous) &&
        isWithin(change.lostMs, cause.startMs - 3 * ELECTION_LEAD_MS, cause.endMs + ELECTION_LEAD_MS)
      );
    default:
      return false;
  }
}

/** A leader that runs soon logs that it has stepped down, even if it is cut off. */
function silentLeader(cluster: Cluster, { previous, lostMs, atMs, isPlanned }: LeaderChange): Member | undefined {
  if (isPlanned || cluster.nowMs - atMs < ELECTION_LEAD_MS) return undefined;
  return cluster.members.find(({ id, lastMs, runs }) => id === previous && lastMs < lostMs && !runs.at(-1)?.end);
}

/** Notes each election on the finding that led to it, and returns findings for those that nothing explains. */
export function unexplainedLeaderChanges(
  cluster: Cluster,
  changes: readonly LeaderChange[],
  findings: readonly Finding[],
): Finding[] {
  return changes.flatMap((change) => {
    const cause = findings.find((candidate) => isBehind(candidate, change));
    if (cause) {
      cause.effects.push(`${inWords(cluster, change)}.`);
      if (!change.isPlanned && cause.kind.election !== "gone") raiseSeverity(cause, "warning");
      return [];
    }
    const silent = silentLeader(cluster, change);
    const why = silent
      ? `; ${silent.label} has logged nothing since, so it may be frozen or its host down`
      : "; the logs that were read do not say why";
    return findingOf(cluster, leaderChange, {
      severity: change.isPlanned ? "info" : "warning",
      confidence: "certain",
      subject: null,
      startMs: change.lostMs,
      endMs: change.atMs,
      ongoing: silent !== undefined,
      variant: String(change.isPlanned),
      summary: `${inWords(cluster, change)}${change.isPlanned ? "" : why}.`,
      evidence: change.removal ? [change.removal, change.line] : [change.line],
      remedy: {
        for: "leader-change",
        how: change.removal ? "removal" : change.isPlanned ? "planned" : "unexplained",
        previous: subjectById(cluster, change.previous),
        isPreviousSilent: silent !== undefined,
      },
    });
  });
}

/** It has no `detect`: an election is a finding only once every other cause has failed to explain it. */
export const leaderChange = defineCause({
  id: "leader-change",
  title: "leader change",
});
