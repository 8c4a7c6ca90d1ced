/** What a member's own log says of it. */

import { type Run, wasServing } from "../../store/process/runs.ts";
import type { LeaderlessPeriod } from "../../store/raft/leaderless.ts";
import { leaderTermsOf, type Member } from "../../store/selectors/members.ts";
import { knownAs, type MemberSpan, NO_ROLE, NOT_READ, unknownAs } from "../condition.ts";
import { NORMAL_START_MS, PUBLISH_RETRY_MS, STEP_DOWN_MS } from "../margins.ts";
import { countUpTo, FOREVER, type Interval, overlay } from "../spans.ts";

type Claim = Interval & { readonly change: Partial<MemberSpan> };

/** When the run's start-up began and ended, or null if none of it is in the log. */
function startUpOf(run: Run): Interval | null {
  const { sawStart, first, databaseMs, raftMs, leaderMs, servingMs, blocked, lastMs } = run;
  if (servingMs === null && wasServing(run) && !blocked) return null;
  const loggedMs = databaseMs ?? raftMs ?? blocked?.firstMs ?? servingMs ?? first.atMs;
  const startMs = sawStart || loggedMs - first.atMs < NORMAL_START_MS ? first.atMs : loggedMs;
  if (servingMs !== null) return { startMs, endMs: servingMs };
  // A member that cannot announce itself says so every few seconds. If its log goes on without that, a line is missing.
  const triedMs = leaderMs === null && sawStart ? FOREVER : Math.max(leaderMs ?? 0, blocked?.atMs ?? 0) || FOREVER;
  const doneMs = triedMs + 2 * PUBLISH_RETRY_MS;
  return { startMs, endMs: lastMs > doneMs ? doneMs : FOREVER };
}

/** Each claim holds until the next begins. */
function claimsOfRun(run: Run, next: Run | undefined, fromMs: number): Claim[] {
  const { first, end, lastMs, servingMs, forgottenFromMs } = run;
  const own = { ...unknownAs("not-read"), run, aliveMs: lastMs };
  const from = (startMs: number, change: Partial<MemberSpan>): Claim => ({
    startMs,
    endMs: FOREVER,
    change: { ...own, ...change },
  });
  const serving = (atMs: number): Claim =>
    from(atMs, knownAs("serving", servingMs === null ? "inferred" : "stated", [], atMs));
  const startUp = startUpOf(run);
  const claims = startUp && startUp.startMs <= first.atMs ? [] : [serving(fromMs)];
  if (startUp)
    claims.push(
      from(startUp.startMs, knownAs("starting", "stated", [run.blocked?.line ?? first.line], startUp.startMs, lastMs)),
      serving(startUp.endMs),
    );
  const running = claims.filter(({ startMs }) => startMs < FOREVER && startMs <= (end?.atMs ?? FOREVER));
  if (end) {
    const wasKilled = end.how === "killed" || end.how === "out-of-memory";
    const condition = end.how === "removed" ? "removed" : wasKilled ? "gone" : "stopped";
    running.push(from(end.atMs, knownAs(condition, "stated", [end.line], end.atMs)));
    // A log of warnings shows a crash, but not the start that follows it.
    if (!run.hasInfoLines && lastMs > end.atMs + STEP_DOWN_MS) running.push(from(end.atMs + STEP_DOWN_MS, {}));
  }
  if (forgottenFromMs !== null) running.push(from(forgottenFromMs, unknownAs("forgotten")));
  return running.filter(({ startMs }) => !next || startMs <= next.first.atMs);
}

/** A member without a leader campaigns every few seconds. If its log goes on without that, it lacks the line that ended it. */
function endOfGap({ outcome, lastMs }: LeaderlessPeriod, { runs, raft }: Member): number {
  if (outcome === "elected") return lastMs;
  const run = runs.findLast(({ first }) => first.atMs <= lastMs);
  const fadedMs = lastMs + 2 * STEP_DOWN_MS;
  return run && run.lastMs > fadedMs && raft.role !== "learner" ? fadedMs : FOREVER;
}

/** `fromMs` is when the log is known to begin, which may be before its first line. */
export function ownHistory(member: Member, fromMs: number): readonly MemberSpan[] {
  const { runs, id, streams, raft } = member;
  const claims = runs.flatMap((run, index) => claimsOfRun(run, runs[index + 1], index === 0 ? fromMs : run.first.atMs));
  const processes = overlay([NOT_READ], claims, (_, { change }) => change);
  const startsMs = runs.flatMap(({ sawStart, first }) => (sawStart ? first.atMs : []));
  const nextStartMs = (atMs: number): number => startsMs[countUpTo(startsMs, atMs, Number)] ?? FOREVER;
  const isRunning = ({ condition }: MemberSpan): boolean => condition === "serving" || condition === "starting";

  const terms = leaderTermsOf([member]).map((term) => ({ ...term, startMs: term.atMs, endMs: nextStartMs(term.atMs) }));
  // Only a leader logs late heartbeats, which tells its role where the election has been rotated away.
  if (terms.length === 0 && raft.role === "leader" && !raft.roleIsFromMetrics)
    return processes.map((span) => (isRunning(span) ? { ...span, leader: id, isLeader: true } : span));
  // A log that begins mid-run names the leader of that time only when it is lost.
  const firstLeader = runs[0]?.sawStart ? null : (terms[0]?.previous ?? streams[0]?.raft.gaps[0]?.lostLeader);
  const before = { startMs: fromMs, endMs: Math.min(nextStartMs(fromMs), terms[0]?.atMs ?? FOREVER) };
  const followed = overlay(processes, firstLeader ? [before] : [], (span) =>
    isRunning(span) ? { leader: firstLeader, isLeader: firstLeader === id } : null,
  );
  const led = overlay(followed, terms, (span, { leader, term, atMs, line }) => {
    if (!isRunning(span)) return null;
    const role = { leader, term, isLeader: leader === id, sinceMs: Math.max(span.sinceMs, atMs) };
    return span.condition === "starting"
      ? { ...role, condition: "catching-up" as const }
      : { ...role, evidence: [line] };
  });

  const gaps = streams
    .flatMap((stream) => stream.raft.gaps)
    .map((gap) => {
      const learnedMs = terms[countUpTo(terms, gap.lastMs, ({ atMs }) => atMs)]?.atMs ?? FOREVER;
      return { gap, startMs: gap.startMs, endMs: Math.min(endOfGap(gap, member), learnedMs, nextStartMs(gap.startMs)) };
    });
  return overlay(led, gaps, (span, { gap }) => {
    if (!isRunning(span) && span.condition !== "catching-up") return null;
    // No member serves before it has had a leader, even if the line that says so is missing.
    if (gap.isAtStart && span.basis === "stated" && span.condition === "serving" && gap.lastMs <= span.sinceMs)
      return null;
    const hasServed = span.condition === "serving" && (!gap.isAtStart || span.basis === "stated");
    const evidence = gap.lines.length > 0 ? gap.lines : span.evidence;
    // Whether it is cut off or only electing depends on the others, and is settled once the quorum is known.
    const known = knownAs(hasServed ? "leaderless" : "starting", "stated", evidence, gap.startMs, gap.lastMs);
    return { ...NO_ROLE, ...known, gap };
  });
}
