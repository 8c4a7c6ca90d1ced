import type { LineRef } from "../parse/events.ts";
import type { HostSample } from "../probes/host/sample.ts";
import type { MetricsSample } from "../probes/metrics/sample.ts";
import { SECOND_MS } from "../text/format.ts";
import { pushCapped } from "./capped.ts";

/** What a run of a probe's replies showed of a member. It outlasts the samples, of which only an hour is kept. */
export interface Standing {
  /**
   * From the metrics: it `leads`, `follows`, `lags` or is `leaderless`, or its endpoint is `silent`. From the host: its
   * process `runs` or is `frozen`. From either: its port or process is `absent`, or the probe failed and it is `unread`.
   */
  readonly is: "leads" | "follows" | "lags" | "leaderless" | "silent" | "runs" | "frozen" | "absent" | "unread";
  /** Its clients' writes hang or fail, and no member that is read acknowledges any. */
  readonly isStalled: boolean;
  /** Whether it was connected to each peer. */
  readonly peers: Readonly<Record<string, boolean>>;
  /** The first and the last reply that showed it. */
  readonly startMs: number;
  lastMs: number;
  readonly line: LineRef;
}

interface Scrape {
  readonly atMs: number;
  readonly sample: MetricsSample;
}

const MAX_STANDINGS = 1000;
/** An entry is applied within milliseconds of its commit. One that is not after this long cannot serve a client in time. */
const LAG_MS = 1.5 * SECOND_MS;

function isFailingWrites(now: MetricsSample, before: MetricsSample | undefined): boolean {
  if (!before || now.acknowledgedPerSecond) return false;
  const isWaiting = !!now.pendingProposals && !!before.pendingProposals && now.committedIndex === before.committedIndex;
  // Writes that went to its predecessor go on timing out at a new leader, for as long as their clients wait.
  const isCommitting = (now.committedIndex ?? 0) > (before.committedIndex ?? Number.POSITIVE_INFINITY);
  if (now.role === "leader" && isCommitting && now.pendingProposals === 0) return false;
  // One interval's failures may all be those of an election.
  const hadFailures = !!before.failedProposalsPerSecond && !before.acknowledgedPerSecond;
  return isWaiting || (hadFailures && !!(now.failedProposalsPerSecond || now.pendingProposals));
}

/** `earlier` has the latest few scrapes of every endpoint, this one's among them. */
export function metricsStanding(
  { atMs, sample }: Scrape,
  earlier: readonly Scrape[],
): Pick<Standing, "is" | "isStalled"> {
  const { id, role, appliedIndex, hasLeader, peers } = sample;
  const related = earlier.filter((scrape) => scrape.sample.id === id || Object.hasOwn(peers, scrape.sample.id ?? ""));
  const isFailing = isFailingWrites(sample, related.findLast((scrape) => scrape.sample.id === id)?.sample);
  const othersWrite = related.some(
    (scrape) => scrape.sample.id !== id && atMs - scrape.atMs < 2 * LAG_MS && !!scrape.sample.acknowledgedPerSecond,
  );
  const isStalled = isFailing && !othersWrite;
  if (!hasLeader || role === "leader") return { is: hasLeader ? "leads" : "leaderless", isStalled };
  const isBehind = related.some(
    (scrape) =>
      atMs - scrape.atMs >= LAG_MS && (scrape.sample.committedIndex ?? 0) > (appliedIndex ?? Number.POSITIVE_INFINITY),
  );
  return { is: isBehind || (isFailing && othersWrite) ? "lags" : "follows", isStalled };
}

export function hostStanding({ isStopped, neverRan }: HostSample): Pick<Standing, "is" | "isStalled"> {
  return { is: isStopped || neverRan ? "frozen" : "runs", isStalled: false };
}

/** A probe is asked every few seconds, so after this long without a reply nothing is known of the time between. */
export const STANDING_LASTS_MS = 10 * SECOND_MS;

export function addStanding(standings: Standing[], next: Standing): void {
  const last = standings.at(-1);
  const isSame =
    last?.is === next.is &&
    last.isStalled === next.isStalled &&
    next.lastMs - last.lastMs <= STANDING_LASTS_MS &&
    JSON.stringify(last.peers) === JSON.stringify(next.peers);
  if (isSame) last.lastMs = next.lastMs;
  else pushCapped(standings, next, MAX_STANDINGS);
}
