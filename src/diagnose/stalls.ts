import { groupByTime } from "../cluster/spans.ts";
import { PERIOD_GAP_MS } from "../store/requests/slow-periods.ts";
import { SECOND_MS } from "../text/format.ts";
import { CAUSES } from "./causes/index.ts";
import { hurtClients, type Stall, stallOf, worstMs } from "./causes/slowness/stall.ts";
import type { Cluster } from "./cluster.ts";
import type { CauseKind } from "./types.ts";
import { type Explanation, type Finding, findingOf, type MemberPeriod } from "./types.ts";

/** A recovered etcd logs nothing, so silence is the only sign that a stall is over. */
export const STALL_OVER_AFTER_MS = 10 * SECOND_MS;

/** Such a request is logged only where the warning threshold has been set to almost nothing. */
export const FAST_REQUEST_MS = 10;

/** Healthy clusters log the odd request of just over 100 ms, and the odd late heartbeat. */
function isStray({ whole, members }: Stall): boolean {
  const isLone = members.every(({ period }) => period.counts.requests <= 1 && period.counts.measuredSlowSyncs <= 1);
  const { requests, failed } = whole.counts;
  const isOnlyFast = requests > 0 && failed === 0 && whole.signs.length === 0 && worstMs(whole) < FAST_REQUEST_MS;
  return isOnlyFast || (isLone && !hurtClients(whole));
}

function explain(stall: Stall): [CauseKind, Explanation] | null {
  for (const ask of ["explainsStall", "mayExplainStall"] as const) {
    for (const cause of CAUSES) {
      const explanation = cause[ask]?.(stall);
      if (explanation) return [cause, explanation];
    }
  }
  return null;
}

/** After the clock is set back under a live watch, an old stall lies in the future. */
function isRecent({ nowMs, state }: Cluster, endMs: number): boolean {
  const isBeforeStep = state.samples.clockMs !== undefined && endMs - nowMs >= STALL_OVER_AFTER_MS;
  return nowMs - endMs < STALL_OVER_AFTER_MS && !isBeforeStep;
}

export function stallFindings(cluster: Cluster, periods: readonly MemberPeriod[]): Finding[] {
  return groupByTime(periods, ({ period }) => period, PERIOD_GAP_MS).flatMap(({ items }) => {
    const stall = stallOf(cluster, items);
    const explained = isStray(stall) ? null : explain(stall);
    if (!explained) return [];
    const [cause, explanation] = explained;
    const { startMs, endMs } = stall;
    const severity = hurtClients(stall.whole) ? "warning" : "info";
    return findingOf(cluster, cause, {
      ...explanation,
      severity,
      startMs,
      endMs,
      ongoing: isRecent(cluster, endMs),
      periods: items,
    });
  });
}
