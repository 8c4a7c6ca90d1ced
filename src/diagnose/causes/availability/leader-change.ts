import { groupBy } from "es-toolkit";
import { hasNoProcess } from "../../../cluster/condition.ts";
import { historyOfMember } from "../../../cluster/history.ts";
import { ELECTION_MS, SAME_MOMENT_MS, TRAILING_MS } from "../../../cluster/margins.ts";
import { FOREVER, indexByTime, isWithin, spanAt } from "../../../cluster/spans.ts";
import type { LeaderTerm } from "../../../store/raft/raft.ts";
import { leaderTermsOf } from "../../../store/selectors/members.ts";
import { formatDuration } from "../../../text/format.ts";
import { type Cluster, subjectById } from "../../cluster.ts";
import { type Finding, findingOf, raiseSeverity } from "../../types.ts";
import { defineCause } from "../define.ts";
import { hurtClients } from "../slowness/stall.ts";
import { unfinishedElections } from "./unfinished-election.ts";

/** One election, as the first member to learn of it saw it. */
interface LeaderChange extends LeaderTerm {
  readonly previous: string;
  /** When the old leader was first missed. */
  readonly lostMs: number;
}

/**
 * Only the two members in a handover log it. The others see the old leader close its connections once it is done.
 * One that was already gone handed nothing over, and closes them only as it starts again.
 */
function leftRightAfter({ history, members }: Cluster, { previous, atMs }: LeaderTerm): boolean {
  const spans = historyOfMember(history, previous)?.spans;
  if (spans && hasNoProcess(spanAt(spans, atMs - 1)) && spanAt(spans, atMs - 1).condition !== "stopped") return false;
  return members.some(({ streams }) =>
    streams.some(({ peers }) =>
      peers.outages.some(
        ({ peer, wasOrderly, startMs }) =>
          isWithin(startMs, atMs, atMs + SAME_MOMENT_MS) && wasOrderly && peer === previous,
      ),
    ),
  );
}

/** The first leader that a process learns of is no change. */
function leaderChangesOf(cluster: Cluster): LeaderChange[] {
  const leaderTerms = leaderTermsOf(cluster.members).sort((a, b) => a.atMs - b.atMs);
  return Object.values(groupBy(leaderTerms, ({ term, leader }) => `${term} ${leader}`)).flatMap((views) => {
    const [first] = views;
    // A member that only lost touch for a while learns of the same leader and term again.
    if (!first || first.previous === null) return [];
    const prompt = views.filter(({ atMs, previous }) => previous !== null && atMs - first.atMs < SAME_MOMENT_MS);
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

/** The member logged the election's end itself, before the trouble that is told of it began. */
function hasOutlived({ subject, startMs }: Finding, { term, isPlanned }: LeaderChange): boolean {
  const logged = subject?.member && !isPlanned ? leaderTermsOf([subject.member]) : [];
  return logged.some((one) => one.term === term && one.atMs <= startMs);
}

function isBehind(cause: Finding, change: LeaderChange): boolean {
  if (cause.kind.election === "gone" && hasOutlived(cause, change)) return false;
  const isOldLeaders = cause.subject ? cause.subject.id === change.previous : cause.isPlanned && change.isPlanned;
  switch (cause.kind.election) {
    case "held-up":
      return !change.isPlanned && change.lostMs <= cause.endMs + ELECTION_MS && change.atMs >= cause.startMs;
    case "cut-off":
    case "gone":
      // A peer that is cut off is first reported only after the election that replaced it.
      // Where two voters make the quorum, the leader loses it with the other and regains it with the other.
      return (
        (isOldLeaders || cause.kind.election === "cut-off" || change.leader === change.previous) &&
        isWithin(change.lostMs, cause.startMs - 3 * ELECTION_MS, cause.endMs + ELECTION_MS)
      );
    default:
      return false;
  }
}

/** Requests that hung from when the leader went quiet until a new one was elected show the election, not a slow network. */
function isOnlyElection({ kind, startMs, periods }: Finding, { lostMs, atMs }: LeaderChange): boolean {
  if (!kind.isOnlyWaiting || !isWithin(startMs, lostMs - ELECTION_MS, atMs)) return false;
  return periods.every(({ period: { counts, worst, endMs } }) => {
    // A write that was sent on to the lost leader hangs until its timeout, and only a transaction logs that it failed.
    const timedOut = counts.failed > 0 || (worst.length > 0 && worst.every((request) => request.startMs <= atMs));
    return endMs <= atMs + (timedOut ? TRAILING_MS / 2 : ELECTION_MS);
  });
}

function unexplained(cluster: Cluster, change: LeaderChange, waits: readonly Finding[]): Finding {
  const { previous, isPlanned, removal, line, lostMs, atMs } = change;
  const old = historyOfMember(cluster.history, previous);
  const isSilent =
    !isPlanned && old?.now.condition === "silent" && old.now.sinceMs <= atMs + ELECTION_MS && old.now.sinceMs >= lostMs;
  const why = isSilent
    ? `; ${old.label} has logged nothing since, so it may be frozen or its host down`
    : "; the logs that were read do not say why";
  const periods = waits.flatMap((stall) => stall.periods);
  return findingOf(cluster, leaderChange, {
    severity: isPlanned && !periods.some(({ period }) => hurtClients(period)) ? "info" : "warning",
    confidence: "certain",
    subject: null,
    startMs: lostMs,
    endMs: atMs,
    ongoing: isSilent,
    variant: String(isPlanned),
    summary: `${inWords(cluster, change)}${isPlanned ? "" : why}.`,
    evidence: removal ? [removal, line] : [line],
    periods,
    remedy: {
      for: "leader-change",
      how: removal ? "removal" : isPlanned ? "planned" : "unexplained",
      previous: subjectById(cluster, previous),
      isPreviousSilent: isSilent,
    },
  });
}

/** Notes each election on the finding that led to it, and adds a finding for each that nothing explains. */
export function withElections(cluster: Cluster, findings: readonly Finding[]): Finding[] {
  const near = indexByTime(findings, ({ startMs, endMs, ongoing }) => ({
    startMs: startMs - 3 * ELECTION_MS,
    endMs: ongoing ? FOREVER : endMs + ELECTION_MS,
  }));
  const absorbed = new Set<Finding>();
  const elections = leaderChangesOf(cluster).flatMap((change) => {
    const around = near({ startMs: change.lostMs, endMs: change.atMs }).filter((found) => !absorbed.has(found));
    const waits = around.filter((found) => isOnlyElection(found, change));
    const cause = around.find((found) => !waits.includes(found) && isBehind(found, change));
    if (cause) {
      cause.election = `${inWords(cluster, change)}.`;
      cause.effects.push(cause.election);
      if (!change.isPlanned && cause.kind.election !== "gone") raiseSeverity(cause, "warning");
      return [];
    }
    for (const stall of waits) absorbed.add(stall);
    return unexplained(cluster, change, waits);
  });
  const known = [...findings.filter((found) => !absorbed.has(found)), ...elections];
  const unfinished = unfinishedElections(cluster).filter(
    ({ startMs, endMs }) =>
      !known.some(
        (found) =>
          found.severity !== "info" &&
          found.startMs <= endMs + ELECTION_MS &&
          (found.ongoing || found.endMs >= startMs - ELECTION_MS),
      ),
  );
  return [...known, ...unfinished.map((draft) => findingOf(cluster, leaderChange, draft))];
}

/** It has no `detect`: an election is a finding only once every other cause has failed to explain it. */
export const leaderChange = defineCause({
  id: "leader-change",
  title: "leader change",
});
