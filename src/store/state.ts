import type { Complaint, LineEvent, LineRef } from "../parse/events.ts";
import { type InputCounts, noCounts } from "../parse/events.ts";
import type { StreamRef } from "../sources/source.ts";
import { MINUTE_MS, NO_TIME } from "../text/format.ts";
import { type Clock, newClock } from "./clocks/landmarks.ts";
import type { Gap } from "./gaps.ts";
import type { Kubernetes } from "./kubernetes/index.ts";
import { newKubernetes } from "./kubernetes/index.ts";
import type { Overview } from "./overview.ts";
import { newOverview } from "./overview.ts";
import type { Maintenance } from "./process/maintenance.ts";
import type { Runs } from "./process/runs.ts";
import { newPeers, type Peers } from "./raft/peers.ts";
import { newRaft, type Raft } from "./raft/raft.ts";
import type { RecentLine } from "./recent-lines.ts";
import { newSlowness, type Slowness } from "./requests/slowness.ts";
import type { Samples } from "./samples.ts";
import { newSamples } from "./samples.ts";
import type { Signal } from "./signals.ts";
import type { TimelineEvent } from "./timeline.ts";
import type { Warnings } from "./warnings.ts";

export interface Database {
  readonly atMs: number;
  readonly sizeBytes: number;
  readonly inUseBytes: number | null;
}

/** What one stream has told. `membersOf` puts the streams of one member together. */
export interface Stream {
  readonly ref: StreamRef;
  id: string | null;
  clusterId: string | null;
  quotaBytes: number | null;
  /** As it was last logged. */
  database: (Database & { readonly line: LineRef }) | null;
  readonly clock: Clock;
  readonly runs: Runs;
  readonly raft: Raft;
  readonly slowness: Slowness;
  readonly peers: Peers;
  readonly signals: Signal[];
  readonly maintenance: Maintenance[];
  readonly timeline: TimelineEvent[];
  readonly overview: Overview;
  readonly warnings: Warnings;
  /** Oldest first. Empty unless the state keeps its history. */
  readonly recentLines: RecentLine[];
  /** The start of k3s's throw-away etcd, while that one's lines are being passed over. */
  throwAwayStart: LineEvent | null;
}

/** `--since` and `--until`. */
export interface TimeRange {
  readonly sinceMs: number | null;
  readonly untilMs: number | null;
}

export const LATE_MS = 5 * MINUTE_MS;

export const ALL_TIME: TimeRange = { sinceMs: null, untilMs: null };

/** Plain data: `structuredClone` copies it. */
export interface State {
  readonly range: TimeRange;
  /** Only a screen looks at windows of time. Keeping requests for them is most of what a state costs. */
  readonly keepsHistory: boolean;
  readonly streams: Stream[];
  /** Where each input stream's lines go now. One file may hold several members' logs, one after another. */
  readonly routes: Map<string, Stream>;
  readonly samples: Samples;
  readonly kubernetes: Kubernetes;
  readonly input: InputCounts;
  readonly notes: string[];
  /** By stream: what another program complained of after etcd's last line, or in place of any. */
  readonly complaints: Map<string, Complaint>;
  readonly gaps: Gap[];
  /** The latest time of any evidence, and how much evidence has come that was over LATE_MS older than that. */
  latestMs: number;
  lateEvents: number;
  /** The time of the latest tick. */
  tickMs: number;
  /** The log goes on past `--until`, so that moment was reached. */
  isPastUntil: boolean;
}

export function newState(range: TimeRange = ALL_TIME, { keepsHistory = true } = {}): State {
  return {
    range,
    keepsHistory,
    streams: [],
    routes: new Map(),
    samples: newSamples(),
    kubernetes: newKubernetes(),
    input: noCounts(),
    notes: [],
    complaints: new Map(),
    gaps: [],
    latestMs: NO_TIME,
    lateEvents: 0,
    tickMs: NO_TIME,
    isPastUntil: false,
  };
}

export function addStream(state: State, ref: StreamRef): Stream {
  const stream: Stream = {
    ref,
    id: null,
    clusterId: null,
    quotaBytes: null,
    database: null,
    clock: newClock(),
    runs: { list: [], starts: 0, dropped: { count: 0, failed: 0 } },
    raft: newRaft(),
    slowness: newSlowness(state.keepsHistory),
    peers: newPeers(),
    signals: [],
    maintenance: [],
    timeline: [],
    overview: newOverview(),
    warnings: new Map(),
    recentLines: [],
    throwAwayStart: null,
  };
  state.streams.push(stream);
  state.routes.set(ref.key, stream);
  return stream;
}
