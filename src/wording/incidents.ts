/** Sentences that the screen and the reports share. */

import { maxBy, sumBy } from "es-toolkit";
import { impactOf } from "../diagnose/impact.ts";
import type { Incident } from "../diagnose/incidents.ts";
import { blockInWords, milestonesOf, whyStopped } from "../diagnose/run-stage.ts";
import { FAST_REQUEST_MS } from "../diagnose/stalls.ts";
import type { Finding, Suspect } from "../diagnose/types.ts";
import type { Run } from "../store/process/runs.ts";
import { figuresOf, type Member } from "../store/selectors/members.ts";
import { keysIn } from "../store/selectors/windows.ts";
import { formatBytes, formatDuration, formatSpan, percentOf, plural } from "../text/format.ts";
import { withoutRoot } from "../text/kubernetes-keys.ts";
import { type Hindsight, isCutShort } from "./time.ts";

export function thresholdOf(members: readonly Member[]): string {
  return formatSpan(Math.max(0, ...members.map(({ thresholdMs }) => thresholdMs)) || 100);
}

/** A smaller request is not slow because of its size. */
const NOTABLE_BYTES = 100_000;

/** The verdict where there is no incident. A quiet log is no proof of health, and this never claims it. */
export function quietSummary(members: readonly Member[]): string {
  if (members.length === 0) return "No etcd lines were read.";
  const figures = members.map((member) => figuresOf(member).slowRequests);
  const count = sumBy(figures, (figure) => figure.count);
  if (count === 0) return `No incident: nothing over ${thresholdOf(members)} was logged.`;
  const maxMs = Math.max(...figures.map((figure) => figure.maxMs));
  if (maxMs < FAST_REQUEST_MS)
    return `No incident: ${plural(count, "request")} of up to ${formatDuration(maxMs)} ${count === 1 ? "was" : "were"} logged only because the threshold for a warning is set that low (--warning-apply-duration, --warning-unary-request-duration).`;
  const worst = maxBy(keysIn(members, null).tallies, (tally) => tally.maxMs);
  const size = worst && worst.maxSizeBytes >= NOTABLE_BYTES ? ` (${formatBytes(worst.maxSizeBytes)})` : "";
  const key = worst?.isNamed && worst.maxMs === maxMs ? ` for ${worst.key}${size}` : "";
  return `No incident: only ${plural(count, "stray slow request")}, up to ${formatDuration(maxMs)}${key}.`;
}

/** What made etcd slow may well come back. A start or an outage that a line says is over has been mended. */
export function isMended(hindsight: Hindsight, found: Finding): boolean {
  const { ongoing, kind, periods, explains } = found;
  const isOutage = periods.length === 0 || explains !== undefined;
  return !ongoing && isOutage && !kind.isNeverCleared && !isCutShort(hindsight, found);
}

/** It stands above the steps of a mended incident, which are worded for one that is going on. */
export const MENDED_CAUTION = "It is over, so see that a step is still needed before you take it.";

export function suspectSentence({ key, what, isRange }: Suspect): string {
  return `${what} ${isRange ? "under" : "to"} ${withoutRoot(key)}`;
}

/** Where a run stands, or stood when it ended. Null for one that is simply serving. */
export function runSentence(run: Run): string | null {
  const next = run.sawStart ? milestonesOf(run).find(({ isReached }) => !isReached) : undefined;
  if (run.end) return `stopped${next ? ` before "${next.name}"` : ""}: ${whyStopped(run.end)}`;
  return next ? `still starting, before "${next.name}"${run.blocked ? `: ${blockInWords(run)}` : ""}` : null;
}

/** etcd's own alert fires at 95%; this leaves time to act. */
const NEAR_QUOTA_SHARE = 0.8;

export function databaseUse({
  database,
  quotaBytes,
}: Member): { readonly text: string; readonly isNearQuota: boolean } | null {
  if (!database) return null;
  const share = quotaBytes ? database.sizeBytes / quotaBytes : 0;
  return {
    text: `${formatBytes(database.sizeBytes)}${quotaBytes ? ` of ${formatBytes(quotaBytes)} (${percentOf(share)})` : ""}`,
    isNearQuota: share >= NEAR_QUOTA_SHARE,
  };
}

/** The occurrence that did most harm need not hold the slowest request. */
export function incidentSummary({ worst, occurrences, impact }: Incident): string {
  if (occurrences.length === 1) return worst.summary;
  const isSlowerElsewhere = impact.maxMs !== null && impact.maxMs > (impactOf(worst.periods).maxMs ?? 0);
  const slowest = isSlowerElsewhere ? `; in another, a request took ${formatDuration(impact.maxMs ?? 0)}` : "";
  return `${worst.summary.slice(0, -1)} (the worst of ${occurrences.length} occurrences${slowest}).`;
}
