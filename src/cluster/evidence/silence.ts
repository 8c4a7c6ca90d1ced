/** A frozen or dead process is as quiet as a well one, until something happens that every running member logs. */

import { leaderTermsOf, type Member } from "../../store/selectors/members.ts";
import { hasNoProcess, isWithoutLeader, knownAs, type MemberSpan, NO_ROLE } from "../condition.ts";
import { ELECTION_MS, READ_TIMEOUT_MS, SAME_MOMENT_MS, STEP_DOWN_MS } from "../margins.ts";
import { countUpTo, FOREVER, overlay } from "../spans.ts";

/** A new leader was elected, or a leader ceased to be one. */
export interface Upheaval {
  readonly atMs: number;
  readonly concerns: (span: MemberSpan) => boolean;
  /** Any running member has logged it after this long. */
  readonly noticedInMs: number;
}

export function upheavalsOf(
  members: readonly Member[],
  histories: readonly { readonly id: string | null; readonly spans: readonly MemberSpan[] }[],
): Upheaval[] {
  const elections = leaderTermsOf(members).flatMap(({ atMs, term, previous, leader }): Upheaval[] => {
    if (previous === null || term === null) return [];
    // A member that has just found this leader by a late message of an older term does not name it again.
    const hasJustFound = (span: MemberSpan): boolean => span.leader === leader && span.sinceMs > atMs - READ_TIMEOUT_MS;
    const concerns = (span: MemberSpan): boolean => (span.term === null || span.term < term) && !hasJustFound(span);
    return [{ atMs, noticedInMs: ELECTION_MS, concerns }];
  });
  const endings = histories.flatMap(({ id, spans }) =>
    spans.flatMap((span, index): Upheaval[] => {
      const isOut =
        hasNoProcess(span) || isWithoutLeader(span) || (span.condition === "frozen" && span.basis === "measured");
      if (!isOut || id === null || !spans[index - 1]?.isLeader) return [];
      return [
        {
          atMs: span.startMs,
          noticedInMs: STEP_DOWN_MS,
          concerns: ({ leader, isLeader }) => leader === id && !isLeader,
        },
      ];
    }),
  );
  return [...elections, ...endings].sort((a, b) => a.atMs - b.atMs);
}

export function withSilences(
  history: readonly MemberSpan[],
  { raft, streams }: Member,
  upheavals: readonly Upheaval[],
  nowMs: number,
): readonly MemberSpan[] {
  // A learner never campaigns, and so has nothing to log when its leader goes.
  if (raft.role === "learner") return history;
  const forgottenMs = Math.max(...streams.map((stream) => stream.raft.dropped.untilMs));
  const claims = history.flatMap((span) => {
    const { condition, basis, run, startMs, endMs, aliveMs } = span;
    if (condition !== "serving" || basis === "measured" || !run?.hasInfoLines || startMs < forgottenMs) return [];
    const [from, to] = [startMs, endMs].map((atMs) => countUpTo(upheavals, atMs, (upheaval) => upheaval.atMs));
    const missed = upheavals
      .slice(from, to)
      .find(({ atMs, concerns, noticedInMs }) => concerns(span) && Math.min(endMs, nowMs) - atMs > noticedInMs);
    // A log that goes on without a word of it has been filtered.
    if (!missed || (endMs === FOREVER && aliveMs > missed.atMs + SAME_MOMENT_MS)) return [];
    return { startMs: missed.atMs, endMs, line: run.lastLine };
  });
  return overlay(history, claims, (_, { startMs, line }) => ({
    ...NO_ROLE,
    ...knownAs("silent", "inferred", [line], startMs),
  }));
}
