/** The times at which a member's log would have shown what happened. Outside them, its silence means nothing. */

import type { Gap } from "../../store/gaps.ts";
import { leaderTermsOf, type Member } from "../../store/selectors/members.ts";
import { knownAs, type MemberSpan, NO_ROLE, unknownAs } from "../condition.ts";
import { LEADERLESS_MS, SAME_MOMENT_MS } from "../margins.ts";
import { FOREVER, groupByTime, isWithin, overlay } from "../spans.ts";
import type { PeerViews } from "./peer-views.ts";

/**
 * Logs that are taken with `--since` begin together, but a healthy member may be quiet for a while. One whose first
 * lines show no trouble of its own, while a peer campaigns, had its leader from the start of that campaign.
 */
export function coveredFromMs(member: Member, all: readonly Member[]): number {
  const { firstMs, runs, streams } = member;
  const ownGapMs = streams[0]?.raft.gaps[0]?.startMs ?? FOREVER;
  if (runs[0]?.sawStart || !runs[0]?.hasInfoLines || ownGapMs - firstMs < LEADERLESS_MS)
    return runs[0]?.first.atMs ?? firstMs;
  const campaigns = all
    .flatMap((other) => other.streams[0]?.raft.gaps[0] ?? [])
    .filter(({ startMs, lastMs }) => isWithin(firstMs, startMs, lastMs + LEADERLESS_MS));
  return Math.min(runs[0].first.atMs, ...campaigns.map(({ startMs }) => startMs));
}

export function gapsIn({ streams, metrics }: Member, gaps: readonly Gap[]): Gap[] {
  const ref = streams.at(-1)?.ref ?? metrics?.ref;
  return gaps.filter(
    ({ host, streamKey }) =>
      ref?.host === host && (streamKey === null || streams.some((stream) => stream.ref.key === streamKey)),
  );
}

/** A log that could not be read for a time has been caught up with once it is back, so only an open gap hides anything. */
export function withoutGaps(history: readonly MemberSpan[], gaps: readonly Gap[]): readonly MemberSpan[] {
  const hiding = gaps.filter(({ why, toMs }) => toMs === null || why === "lines-dropped");
  const claims = groupByTime(hiding, ({ fromMs, toMs }) => ({ startMs: fromMs, endMs: toMs ?? FOREVER }), 0);
  return overlay(history, claims, ({ condition }, { startMs, endMs }) =>
    endMs === FOREVER || condition === "serving" ? { ...unknownAs("source-lost"), sinceMs: startMs } : null,
  );
}

/** A live watch finds a new process's log file within this of its peers' seeing it. */
const NEW_FILE_MS = 5 * SAME_MOMENT_MS;

/** Where the peers saw a member do what its own log does not show, that log ends early: it is an older copy, or has moved. */
export function withoutOutdatedEnd(
  history: readonly MemberSpan[],
  member: Member,
  all: readonly Member[],
  { reports, returnsMs }: PeerViews,
): readonly MemberSpan[] {
  const run = member.runs.at(-1);
  if (!run?.hasInfoLines) return history;
  const afterMs = run.lastMs + SAME_MOMENT_MS;
  const closed = reports.find(({ kind, startMs }) => kind === "closed" && startMs >= run.lastMs - SAME_MOMENT_MS);
  const leftMs = run.end ? afterMs : Math.max(afterMs, closed?.startMs ?? FOREVER);
  const backMs = returnsMs.find((atMs) => atMs > leftMs);
  if (backMs !== undefined) {
    const starting = { ...NO_ROLE, ...knownAs("starting", "inferred", [], backMs), run: null, aliveMs: backMs };
    const claims = [
      { startMs: backMs, endMs: FOREVER, change: starting },
      { startMs: backMs + NEW_FILE_MS, endMs: FOREVER, change: unknownAs("not-read") },
    ];
    return overlay(history, claims, (_, { change }) => change);
  }
  const hasWonSince = leaderTermsOf(all).some(
    ({ leader, term, atMs }) => leader === member.id && atMs > afterMs && (term ?? 0) > (member.raft.term ?? 0),
  );
  return hasWonSince && !run.end
    ? overlay(history, [{ startMs: afterMs, endMs: FOREVER }], () => unknownAs("not-read"))
    : history;
}
