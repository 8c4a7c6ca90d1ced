import type { StreamRef } from "../sources/source.ts";
import { certificates } from "./certificates/index.ts";
import { etcdMetrics } from "./etcd-metrics.ts";
import { hostStats } from "./host-stats.ts";
import type { Reply } from "./types.ts";

export const PROBES = { metrics: etcdMetrics, host: hostStats, certificates };

export type ProbeId = keyof typeof PROBES;
/** The data folder's replies are counts that add up, and make no series of samples. */
export const REPLY_IDS = [...(Object.keys(PROBES) as ProbeId[]), "data"] as const;
export type SampleOf<Id extends ProbeId> = ReturnType<(typeof PROBES)[Id]["sample"]>;

export interface ReplyEvent<Id extends string = ProbeId> {
  readonly type: "probe";
  readonly probe: Id;
  readonly stream: StreamRef;
  /** On the log's clock, which may jump. */
  readonly atMs: number;
  /** On a clock that never jumps, for the length of intervals. */
  readonly steadyMs: number;
  readonly reply: Reply;
}

/** Says what time it is where the last line cannot: in a recording, after `--for`, and once the log's clock was set back. */
export interface ClockEvent {
  readonly type: "probe";
  readonly probe: "clock";
  readonly atMs: number;
}

export type ProbeEvent = ReplyEvent | ReplyEvent<"data"> | ClockEvent;
