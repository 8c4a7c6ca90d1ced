import type { StreamRef } from "../sources/source.ts";
import type { OtherProgram } from "../text/kubernetes-components.ts";
import type { Fact, MemberDetails } from "./facts.ts";
import type { KubernetesFact, Sufferer } from "./kubernetes/facts.ts";

export interface LineRef {
  readonly source: string;
  /** From 1. Of the first piece, for a record that was split over several lines. */
  readonly line: number;
  /** In the gunzipped, UTF-8 form of the file. */
  readonly offset: number;
  /** etcd's own text without its wrapper. Not yet masked: show it through `redact`. */
  readonly text: string;
}

export interface LineEvent<Of extends Fact = Fact> {
  readonly type: "line";
  /** Epoch milliseconds with the microseconds as a fraction, or NO_TIME. */
  readonly atMs: number;
  readonly stream: StreamRef;
  readonly line: LineRef;
  /** The text before it was clipped for `line`, if it was. A recording needs all of it. */
  readonly wholeText?: string;
  /** zap's name for it, or empty. */
  readonly level: string;
  /** Not yet masked or clipped. */
  readonly message: string;
  readonly fact: Of;
  readonly details: MemberDetails | null;
  /** The message under which etcd's log sampler counts this line, if it samples it. */
  readonly sampledAs: string | null;
  /** k3s wrote it about etcd, so it does not show that an etcd process began in this log. */
  readonly isHearsay: boolean;
}

/** A line of one of Kubernetes' components that tells something about etcd. */
export interface KubernetesEvent {
  readonly type: "kubernetes";
  readonly atMs: number;
  readonly component: Sufferer;
  /** The node or `--ssh` host that it ran on, if anything names it. */
  readonly node: string | null;
  readonly line: LineRef;
  /** As in `LineEvent`. */
  readonly wholeText?: string;
  readonly fact: KubernetesFact;
}

/** Lines of one program in one file. */
export interface LogRead {
  readonly program: OtherProgram | Sufferer | "etcd";
  readonly source: string;
  lines: number;
}

/** What a program that is close to etcd complained of: one of its clients, or a script or program that runs it. */
export interface Complaint {
  readonly from: "client" | "bitnami" | "supervisor" | "talos";
  /** Masked. */
  readonly text: string;
  /** Where a client's call was sent. */
  readonly target?: string;
}

/** What was read since the last such event. */
export interface InputEvent {
  readonly type: "input";
  readonly counts: InputCounts;
  /** Assumptions and losses that the reader should know of. */
  readonly notes: readonly string[];
  /** Other programs' logs, and those of etcd's that were found in a folder or an archive. */
  readonly logs?: readonly LogRead[];
  /** Set when it changes: the complaint that stands after etcd's last line in this stream, or null for none. */
  readonly complaint?: { readonly streamKey: string; readonly latest: Complaint | null };
}

export interface InputCounts {
  lines: number;
  etcdLines: number;
  skippedLines: number;
  damagedLines: number;
  /** Skipped lines that an etcd client wrote. */
  clientLines: number;
  /** Skipped lines in the format of Kubernetes' own components. */
  klogLines: number;
}

/** A time in which a source was not read, so that nothing can be concluded from its silence. */
export interface Gap {
  /** The source's name. */
  readonly source: string;
  /** The `--ssh` host whose logs it concerns, or null for this machine's. */
  readonly host: string | null;
  /** Set if it concerns only this stream of that host. */
  readonly streamKey: string | null;
  /**
   * The log of a source that was lost is caught up with once it is back, and so are all logs after etcdscope itself
   * was paused. Lines that were dropped are gone for good.
   */
  readonly why: "source-lost" | "paused" | "lines-dropped";
  /** A whole sentence, to show. */
  readonly message: string;
  /** On the log's clock. */
  readonly fromMs: number;
  /** Null while it lasts. */
  toMs: number | null;
}

/** An event whose `toMs` is null opens a gap, and a later one with the same source and reason ends it. */
export type GapEvent = Readonly<Gap> & { readonly type: "gap" };

export type ParseEvent = LineEvent | KubernetesEvent | InputEvent | GapEvent;

export function noCounts(): InputCounts {
  return { lines: 0, etcdLines: 0, skippedLines: 0, damagedLines: 0, clientLines: 0, klogLines: 0 };
}
