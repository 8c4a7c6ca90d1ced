/** Adds what the peers say of a member to what it says of itself. Its own later line always outweighs their complaint. */

import { PEER_SILENCE_MS } from "../../store/raft/peers.ts";
import type { Member } from "../../store/selectors/members.ts";
import { hasNoProcess, isFirstHand, knownAs, type MemberSpan, NO_ROLE, unknownAs } from "../condition.ts";
import { ELECTION_MS, NORMAL_START_MS, PROBER_MS, REDIAL_MS, SAME_MOMENT_MS, TRAILING_MS } from "../margins.ts";
import { countUpTo, FOREVER, groupByTime, type Interval, isWithin, overlay, spanAt } from "../spans.ts";
import type { PeerReport, PeerViews } from "./peer-views.ts";

type History = readonly MemberSpan[];

interface Absence extends Interval {
  readonly items: readonly PeerReport[];
}

function absencesAmong(reports: readonly PeerReport[], test: (report: PeerReport) => boolean): Absence[] {
  return groupByTime(reports.filter(test), (report) => report, 0);
}

function seenAs(
  condition: "stopped" | "gone" | "unreachable" | "cut-off",
  { startMs, items }: Absence,
): Partial<MemberSpan> {
  const evidence = items.flatMap(({ lines }) => lines).slice(0, 5);
  const seenMs = Math.max(...items.map((report) => report.seenMs));
  const wasNeverUp = items.every(({ outage }) => outage?.wasNeverUp);
  return { ...NO_ROLE, ...knownAs(condition, "inferred", evidence, startMs, seenMs), wasNeverUp };
}

const isClosed = ({ kind, isDoubtful }: PeerReport): boolean => kind === "closed" && !isDoubtful;

/** A killed process may log until its last instant, and two hosts' clocks are never quite the same. */
const LAST_WORDS_MS = 200;

/** Whether a closed connection was this process's. The prober repeats an error for a while, and so may tell of the one before. */
function isDeathOf({ run, aliveMs, basis }: MemberSpan, atMs: number, isRepeat: boolean): boolean {
  if (!run || aliveMs > atMs + (isRepeat ? SAME_MOMENT_MS : LAST_WORDS_MS)) return false;
  if (isRepeat && basis === "measured") return false;
  if (!run.sawStart) return true;
  return isRepeat
    ? atMs > (run.servingMs === null ? run.first.atMs + TRAILING_MS : run.servingMs + PROBER_MS)
    : atMs > Math.min(run.servingMs ?? FOREVER, run.first.atMs + REDIAL_MS);
}

/** The one refusal that was seen is the prober's, which may have met it seconds before it says so. */
function isOnlyProbed({ outage }: PeerReport): boolean {
  if (!outage?.isProbed || outage.beganClosed || outage.refusedMs === null) return false;
  return (outage.lastRefusedMs ?? outage.refusedMs) - outage.refusedMs < REDIAL_MS;
}

/** A process that is killed logs nothing, but its peers see its connections close. */
export function withDeaths(history: History, { reports, returnsMs }: PeerViews): History {
  const absences = absencesAmong(reports, isClosed);
  // Its own log will show its next start, so it stays gone even if those that saw it go are gone too.
  const deathsAt = (timeOf: (report: PeerReport) => number | null | undefined) =>
    absences.flatMap((absence) =>
      absence.items.flatMap((report) => {
        const startMs = timeOf(report);
        if (startMs === null || startMs === undefined) return [];
        return { absence, startMs, endMs: returnsMs[countUpTo(returnsMs, startMs + REDIAL_MS, Number)] ?? FOREVER };
      }),
    );
  const dying = (isRepeat: boolean) => (span: MemberSpan, death: Interval & { readonly absence: Absence }) =>
    !hasNoProcess(span) && isDeathOf(span, death.startMs, isRepeat)
      ? { ...seenAs("gone", death.absence), sinceMs: death.startMs, wasNeverUp: false }
      : null;
  const closed = overlay(
    history,
    deathsAt((report) => (isOnlyProbed(report) ? null : report.startMs)),
    dying(false),
  );
  const own = overlay(
    closed,
    deathsAt(({ outage }) => outage?.lastRefusedMs),
    dying(true),
  );
  return overlay(own, absences, (span, absence) => {
    if (span.run || hasNoProcess(span) || span.aliveMs > absence.startMs + SAME_MOMENT_MS) return null;
    const wasOrderly = absence.items.some(({ outage }) => outage?.wasOrderly && !outage.wasNeverUp);
    return seenAs(wasOrderly ? "stopped" : "gone", absence);
  });
}

/** A process that started again with no stop logged was killed. If nobody saw when, it may have been any time after its last line. */
export function withUnseenDeaths(history: History, { runs }: Member): History {
  const claims = runs.flatMap(({ end, lastMs }, index) => {
    const next = runs[index + 1];
    if (end || !next?.sawStart || hasNoProcess(spanAt(history, next.first.atMs - 1))) return [];
    return { startMs: lastMs + 1, endMs: next.first.atMs };
  });
  return overlay(history, claims, ({ basis, run, aliveMs, condition, gap }, { startMs }) => {
    if (basis === "measured" || !run || condition === "frozen") return null;
    // A member that campaigns logs every second or two, so its last line is its end.
    if (gap && gap.campaigns > 1) return { ...NO_ROLE, ...knownAs("gone", "inferred", [run.lastLine], startMs) };
    return { ...unknownAs("not-read"), run, aliveMs };
  });
}

/**
 * A member that is not read is taken to serve while a peer is connected to it. That is no proof that it has caught up, so
 * one that has just come back from a restart is unknown for a while, unless it leads.
 */
export function withConnections(history: History, vouched: readonly Interval[], ledMs: readonly number[]): History {
  const restarts = history
    .filter((span) => hasNoProcess(span) && !span.wasNeverUp && span.endMs < FOREVER)
    .map(({ endMs }) => ({
      startMs: endMs,
      endMs: Math.min(endMs + NORMAL_START_MS, ledMs[countUpTo(ledMs, endMs, Number)] ?? FOREVER),
    }));
  const isUnread = ({ ignorance, run }: MemberSpan): boolean => ignorance === "not-read" && run === null;
  const doubted = overlay(history, restarts, (span, { startMs }) =>
    isUnread(span) ? { ...unknownAs("unproven"), sinceMs: startMs } : null,
  );
  const connected = groupByTime(vouched, (interval) => interval, 0);
  return overlay(doubted, connected, (span, { startMs }) =>
    isUnread(span) ? knownAs("serving", "inferred", [], startMs) : null,
  );
}

/** Whether it showed that it ran while its peers got no answer. A process that thaws logs at once, which does not count. */
function wasAliveIn({ startMs, endMs }: Interval, span: MemberSpan, member: Member | null, nowMs: number): boolean {
  if (span.basis === "measured" || span.sinceMs > startMs + TRAILING_MS) return true;
  const toMs = endMs > nowMs ? nowMs : endMs - ELECTION_MS;
  if (endMs > nowMs) return span.aliveMs > startMs - SAME_MOMENT_MS && nowMs - span.aliveMs < PROBER_MS;
  return !!member?.streams.some(({ peers }) =>
    peers.outages.some((own) => isWithin(own.startMs, startMs - PROBER_MS, toMs) && own.lastMs >= startMs),
  );
}

export function withLostContact(history: History, member: Member | null, views: PeerViews, nowMs: number): History {
  const { reports, flappings } = views;
  const mayBeAway = ({ condition }: MemberSpan): boolean =>
    condition === "serving" || condition === "silent" || condition === "unknown";
  const campaigns = absencesAmong(reports, ({ kind }) => kind === "campaigning");
  const campaigning = overlay(history, campaigns, (span, absence) =>
    mayBeAway(span) && !span.run?.hasInfoLines && span.basis !== "measured" ? seenAs("cut-off", absence) : null,
  );
  // A port that refuses while its process lives on is a firewall's doing, and so counts here too.
  const unanswered = absencesAmong(reports, ({ kind, isDoubtful }) => kind !== "campaigning" && !isDoubtful);
  const reported = overlay(campaigning, unanswered, (span, absence) => {
    if (!mayBeAway(span)) return null;
    const seen = seenAs("unreachable", absence);
    // The complaints about a member that has since found its leader die down by themselves.
    const hasRecovered = isFirstHand(span) && span.sinceMs > absence.startMs && span.condition === "serving";
    if (hasRecovered && (seen.seenMs ?? 0) < span.sinceMs + TRAILING_MS) return null;
    if (isFirstHand(span) && span.condition === "serving" && wasAliveIn(absence, span, member, nowMs))
      return { isBadlyConnected: true };
    return absence.items.some(({ kind }) => kind === "unanswered") ? seen : null;
  });
  const doubted = overlay(
    reported,
    absencesAmong(reports, ({ isDoubtful }) => isDoubtful),
    (span, { startMs, endMs }) => {
      if (span.condition !== "serving" || span.basis === "measured") return null;
      if (!span.run) return unknownAs("conflict");
      // If it ran, its own prober would have complained of the observer by now.
      const isMute = span.endMs === FOREVER && span.aliveMs < startMs - TRAILING_MS && endMs > nowMs;
      return isMute && nowMs - startMs > PROBER_MS
        ? { ...NO_ROLE, ...knownAs("silent", "inferred", [span.run.lastLine], startMs) }
        : null;
    },
  );
  const flaps = flappings.map(({ startMs, endMs }) => ({ startMs, endMs: endMs + PEER_SILENCE_MS / 2 }));
  return overlay(doubted, flaps, ({ condition }) => (condition === "serving" ? { isBadlyConnected: true } : null));
}
