import type { LineRef } from "../parse/events.ts";
import type { HostSample } from "../probes/host/sample.ts";
import type { MetricsSample } from "../probes/metrics/sample.ts";
import { SECOND_MS } from "../text/format.ts";
import { pushCapped } from "./capped.ts";

/** What a run of a probe's replies showed of a member. It outlasts the samples, of which only an hour is kept. */
export interface Standing {
  /**
   * From the metrics: it `leads`, `follows`, `lags` or is `leaderless`; it leads but is `stalled`, with proposals that
   * nobody acknowledges; or its endpoint is `silent`. From the host: its process `runs` or is `frozen`. From either:
   * its port or process is `absent`, or the probe failed and it is `unread`.
   */
  readonly is:
    | "leads"
    | "stalled"
    | "follows"
    | "lags"
    | "leaderless"
    | "silent"
    | "runs"
    | "frozen"
    | "absent"
    | "unread";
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

/** `earlier` has the latest few scrapes of every endpoint, this one's among them. */
export function metricsStanding({ atMs, sample }: Scrape, earlier: readonly Scrape[]): Standing["is"] {
  if (!sample.hasLeader) return "leaderless";
  const { id, role, appliedIndex, committedIndex, pendingProposals, peers } = sample;
  if (role === "leader") {
    const before = earlier.findLast((scrape) => scrape.sample.id === id)?.sample;
    const wasWaiting = !!before?.pendingProposals && before.committedIndex === committedIndex;
    return wasWaiting && pendingProposals ? "stalled" : "leads";
  }
  const isBehind = earlier.some(
    (scrape) =>
      atMs - scrape.atMs >= LAG_MS &&
      (scrape.sample.id === id || Object.hasOwn(peers, scrape.sample.id ?? "")) &&
      (scrape.sample.committedIndex ?? 0) > (appliedIndex ?? Number.POSITIVE_INFINITY),
  );
  return isBehind ? "lags" : "follows";
}

export function hostStanding({ isStopped, neverRan }: HostSample): Standing["is"] {
  return isStopped || neverRan ? "frozen" : "runs";
}

/** A probe is asked every few seconds, so after this long without a reply nothing is known of the time between. */
export const STANDING_LASTS_MS = 10 * SECOND_MS;

export function addStanding(standings: Standing[], next: Standing): void {
  const last = standings.at(-1);
  const isSame =
    last?.is === next.is &&
    next.lastMs - last.lastMs <= STANDING_LASTS_MS &&
    JSON.stringify(last.peers) === JSON.stringify(next.peers);
  if (isSame) last.lastMs = next.lastMs;
  else pushCapped(standings, next, MAX_STANDINGS);
}
