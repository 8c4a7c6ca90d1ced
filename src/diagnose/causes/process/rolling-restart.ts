/** Members that are stopped and started again in turn, as for an upgrade or a change of flags. */

import { countBy, groupBy, uniq } from "es-toolkit";
import type { MemberSpan } from "../../../cluster/condition.ts";
import type { History, MemberHistory } from "../../../cluster/history.ts";
import { PLANNED_RESTART_MS } from "../../../cluster/margins.ts";
import {
  countUpTo,
  episodesOf,
  FOREVER,
  groupByTime,
  type Interval,
  overlaps,
  spanAt,
  spansIn,
} from "../../../cluster/spans.ts";
import { isFailure, wasServing } from "../../../store/process/runs.ts";
import { formatSpan, listInWords, MINUTE_MS } from "../../../text/format.ts";
import type { Cluster } from "../../cluster.ts";
import { subjectIn } from "../../members/conditions.ts";
import { beginsAt, isAroundRestart } from "../../time-margins.ts";
import type { Draft } from "../../types.ts";

/** From a member's clean stop until it serves again, which is FOREVER while it has not. */
interface Restart extends Interval {
  readonly one: MemberHistory;
  readonly stop: MemberSpan;
  readonly back: MemberSpan | null;
}

/** Draining a node and upgrading the rest of it comes between two members' restarts. */
const BETWEEN_MEMBERS_MS = 20 * MINUTE_MS;

function restartsOf(one: MemberHistory, nowMs: number): Restart[] {
  const isClean = ({ condition, run }: MemberSpan): boolean =>
    condition === "stopped" && (!run || (!isFailure(run.end) && wasServing(run)));
  return episodesOf(one.spans, isClean).flatMap(({ startMs, endMs, first: stop }) => {
    const later = endMs === FOREVER ? [] : spansIn(one.spans, { startMs: endMs, endMs: startMs + PLANNED_RESTART_MS });
    const next = later.find(({ condition }) => !["starting", "catching-up", "electing"].includes(condition));
    const back = next?.condition === "serving" || next?.ignorance === "unproven" ? next : null;
    const isUnderWay = !next && nowMs - startMs < PLANNED_RESTART_MS;
    return back || isUnderWay ? { one, stop, back, startMs, endMs: back?.startMs ?? FOREVER } : [];
  });
}

/** Whatever keeps stopping etcd, such as a failing probe, does not wait for one member before it stops the next. */
function isPlanned(restarts: readonly Restart[]): boolean {
  const counts = Object.values(countBy(restarts, ({ one }) => one.label));
  const inTurn = restarts.slice(1).map(({ startMs }, index) => startMs >= (restarts[index]?.endMs ?? FOREVER));
  const [least, most] = [Math.min(...counts), Math.max(...counts)];
  return counts.length > 1 && (most <= 2 ? inTurn.includes(true) : most - least <= 1 && !inTurn.includes(false));
}

/** Nobody goes on with a plan across a crash, a kill or a freeze, so each of those ends a roll. */
function findRolls({ members, nowMs }: History): Restart[][] {
  const isTrouble = ({ condition, run }: MemberSpan): boolean =>
    condition === "gone" || condition === "frozen" || (condition === "stopped" && isFailure(run?.end ?? null));
  const troublesMs = members
    .flatMap(({ spans }) => spans.filter((span) => isTrouble(span) && !span.wasNeverUp).map(({ startMs }) => startMs))
    .sort((a, b) => a - b);
  const restarts = members.flatMap((one) => restartsOf(one, nowMs));
  return Object.values(groupBy(restarts, ({ startMs }) => countUpTo(troublesMs, startMs, Number)))
    .flatMap((undisturbed) => groupByTime(undisturbed, (restart) => restart, BETWEEN_MEMBERS_MS))
    .map(({ items }) => items)
    .filter(isPlanned);
}

const found = new WeakMap<History, Restart[][]>();

function rollsOf(history: History): Restart[][] {
  const rolls = found.get(history) ?? findRolls(history);
  found.set(history, rolls);
  return rolls;
}

export function isInRollingRestart({ history }: Cluster, who: MemberHistory | undefined, stoppedMs: number): boolean {
  return rollsOf(history).some((roll) => roll.some(({ one, startMs }) => one === who && startMs === stoppedMs));
}

/** Such as "from 3.4.23 to 3.5.30", or null if no member's version is known to have changed. */
export function versionsInWords(before: readonly (string | null)[], after: readonly (string | null)[]): string | null {
  const changed = before.flatMap((from, index) => (from && after[index] && from !== after[index] ? index : []));
  const list = (versions: readonly (string | null)[]): string =>
    listInWords(uniq(changed.map((index) => versions[index] ?? "")));
  return changed.length > 0 ? `from ${list(before)} to ${list(after)}` : null;
}

function isDowngrade(roll: readonly Restart[]): boolean {
  const isOlder = (one?: string | null, other?: string | null): boolean =>
    !!one && !!other && one.localeCompare(other, "en", { numeric: true }) < 0;
  return roll.some(({ one, stop, back }) => isOlder((back ?? one.now).run?.version, stop.run?.version));
}

function rollingRestart({ quorum }: History, roll: readonly Restart[]): Draft {
  const versions = versionsInWords(
    roll.map(({ stop }) => stop.run?.version ?? null),
    roll.map(({ one, back }) => (back ?? one.now).run?.version ?? null),
  );
  const what = versions ? `A rolling ${isDowngrade(roll) ? "downgrade" : "upgrade"} ${versions}` : "A rolling restart";
  const [done, away] = [roll.filter(({ back }) => back), roll.filter(({ back }) => !back)];
  const names = (some: readonly Restart[]): string => listInWords(uniq(some.map(({ one }) => one.label)));
  const longest = formatSpan(Math.max(0, ...done.map(({ startMs, endMs }) => endMs - startMs)));
  const startMs = roll[0]?.startMs ?? 0;
  return {
    severity: "info",
    confidence: roll.every(({ stop }) => stop.basis === "stated") ? "certain" : "likely",
    reason: versions ? "rolling-upgrade" : "rolling-restart",
    subject: null,
    startMs,
    endMs: Math.max(...roll.map(({ startMs, back }) => back?.startMs ?? startMs)),
    ongoing: away.length > 0,
    variant: `rolling ${versions}`,
    isPlanned: true,
    summary:
      away.length > 0
        ? `${what} is under way: after ${names(done)}, it is the turn of ${names(away)}, which does not serve yet.`
        : `${what}: ${names(done)} were stopped in turn, and each was back within ${longest}.`,
    effects: roll.flatMap((restart) =>
      spansIn(quorum, restart).some(({ state, startMs }) => state === "lost" && startMs >= restart.startMs) &&
      restart === roll.findLast((other) => overlaps(other, restart))
        ? `The quorum was lost after ${restart.one.label} was stopped, as the others could not spare it yet.`
        : [],
    ),
    evidence: roll.flatMap(({ stop }) => stop.evidence.slice(0, 1)).slice(0, 6),
    remedy: { for: "rolling-restart", awaited: away.map(({ one }) => subjectIn(one)) },
    explains: (period) =>
      roll.some(
        ({ one, startMs, endMs }) =>
          beginsAt(period, startMs) ||
          isAroundRestart(period, one.member, startMs, spanAt(one.spans, endMs).run ?? undefined),
      ),
  };
}

export function rollingRestarts({ history }: Cluster): Draft[] {
  return rollsOf(history).map((roll) => rollingRestart(history, roll));
}
