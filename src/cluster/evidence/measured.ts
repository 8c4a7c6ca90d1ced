/** What the probes measured of a member. A measurement beats an older line, and a newer line beats a measurement. */

import type { Member } from "../../store/selectors/members.ts";
import { STANDING_LASTS_MS, type Standing } from "../../store/standings.ts";
import { hasNoProcess, knownAs, type MemberSpan, NO_ROLE } from "../condition.ts";
import { ELECTION_MS, READ_TIMEOUT_MS, SAME_MOMENT_MS, STEP_DOWN_MS } from "../margins.ts";
import { FOREVER, type Interval, overlay } from "../spans.ts";

export interface Measured extends Standing, Interval {
  /** When the endpoint began to answer without a break. */
  readonly answeringSinceMs: number;
  /** It has answered since it was first asked, so that time marks no recovery. */
  readonly hasAlwaysAnswered: boolean;
}

const ANSWERS: ReadonlySet<Standing["is"]> = new Set(["leads", "follows", "lags", "leaderless", "runs"]);

export function measuredBy(series: { readonly standings: readonly Standing[] } | null): Measured[] {
  let answeringSinceMs = FOREVER;
  return (series?.standings ?? []).map((standing, index, all) => {
    answeringSinceMs = ANSWERS.has(standing.is) ? Math.min(answeringSinceMs, standing.startMs) : FOREVER;
    const endMs = Math.min(standing.lastMs + STANDING_LASTS_MS, all[index + 1]?.startMs ?? FOREVER);
    return { ...standing, endMs, answeringSinceMs, hasAlwaysAnswered: answeringSinceMs === all[0]?.startMs };
  });
}

/** Whether any of these shows something between the first reply of a standing and its last. */
function isBelied(standing: Measured, others: readonly Measured[], test: (other: Measured) => boolean): boolean {
  const fromMs = Math.max(standing.startMs + ELECTION_MS, standing.lastMs - READ_TIMEOUT_MS);
  return others.some((other) => other.startMs <= standing.lastMs && other.lastMs >= fromMs && test(other));
}

function answered(span: MemberSpan, standing: Measured, id: string | null): Partial<MemberSpan> | null {
  const { is, isStalled, startMs, lastMs, line, answeringSinceMs } = standing;
  // A process answers for a moment after it is told to stop.
  if (hasNoProcess(span) && answeringSinceMs <= span.sinceMs && lastMs < span.sinceMs + 3 * STEP_DOWN_MS) return null;
  // Finding a leader does not show that a member has caught up, or that writes get through again.
  if (span.sinceMs > lastMs && (span.condition !== "serving" || is !== "lags"))
    return isStalled && span.condition === "serving" ? { isStalled } : null;
  const isLeader = is === "leads";
  const alive = { aliveMs: Math.max(span.aliveMs, lastMs), isStalled };
  // The log tells of elections between two scrapes, and it alone tells whether a member has served yet.
  const isLogCurrent = span.endMs < FOREVER || span.seenMs >= lastMs - STEP_DOWN_MS;
  if (span.condition === "catching-up" || (span.gap && isLogCurrent)) return alive;
  if (span.condition === "starting" && span.run) return alive;
  const own = hasNoProcess(span) ? { run: null } : {};
  if (is === "leaderless") return { ...own, ...alive, ...NO_ROLE, ...knownAs(is, "measured", [line], startMs, lastMs) };
  const servingMs = standing.hasAlwaysAnswered ? span.sinceMs : Math.max(span.sinceMs, answeringSinceMs);
  const sinceMs = is === "lags" || span.condition !== "serving" ? startMs : servingMs;
  return {
    ...own,
    ...alive,
    ...knownAs(is === "lags" ? "catching-up" : "serving", "measured", [line], sinceMs, lastMs),
    gap: null,
    isLeader,
    leader: isLeader ? id : span.isLeader ? null : span.leader,
  };
}

function absent(span: MemberSpan, { startMs, lastMs, endMs, line }: Measured): Partial<MemberSpan> | null {
  // A process that is told to stop logs that first, and the line has been read by the next reply.
  const isFirstReply = lastMs === startMs && endMs === lastMs + STANDING_LASTS_MS;
  if (
    isFirstReply ||
    hasNoProcess(span) ||
    span.sinceMs > lastMs ||
    (span.run && span.run.lastMs > startMs + SAME_MOMENT_MS)
  )
    return null;
  if (span.condition === "starting" && span.sinceMs > lastMs - STEP_DOWN_MS) return null;
  return { ...NO_ROLE, ...knownAs("gone", "measured", [line], startMs, lastMs) };
}

/** `others` is what the metrics of the other members showed. */
export function withMeasurements(
  history: readonly MemberSpan[],
  { id, metrics, host }: Member,
  others: readonly Measured[],
): readonly MemberSpan[] {
  const [scrapes, processes] = [measuredBy(metrics), measuredBy(host)];
  const isRunning = (standing: Measured): boolean => isBelied(standing, processes, ({ is }) => is === "runs");
  const scraped = overlay(history, scrapes, (span, standing) => {
    const { is, startMs, lastMs, line } = standing;
    if (ANSWERS.has(is)) return answered(span, standing, id);
    if (is === "unread" || isRunning(standing)) return null;
    // A peer that is still connected to it shows that only the way to its metrics has closed, as when a tunnel ends.
    if (is === "absent")
      return isBelied(standing, others, ({ peers }) => !!peers[id ?? ""]) ? null : absent(span, standing);
    const isLogging = span.endMs === FOREVER && span.aliveMs > Math.max(startMs, lastMs - READ_TIMEOUT_MS);
    if (isLogging || hasNoProcess(span) || span.sinceMs > lastMs) return null;
    return { ...NO_ROLE, ...knownAs("frozen", "inferred", [line], startMs, lastMs) };
  });
  return overlay(scraped, processes, (span, standing) => {
    const { is, startMs, lastMs, line } = standing;
    if (is === "absent")
      return isBelied(standing, scrapes, (other) => ANSWERS.has(other.is)) ? null : absent(span, standing);
    const isThawed = span.basis === "measured" && span.seenMs > lastMs && span.startMs > startMs;
    if (is !== "frozen" || hasNoProcess(span) || isThawed) return null;
    return { ...NO_ROLE, ...knownAs("frozen", "measured", [line], startMs, lastMs) };
  });
}
