import type { LineRef } from "../parse/events.ts";
import type { SignalName } from "../parse/facts.ts";
import type { Cluster, MemberPeriod } from "./cluster.ts";
import type { Confidence, Culprit, Subject } from "./members/parties.ts";
import type { Remedy } from "./remedies/remedy.ts";

export type { Confidence, Culprit, MemberPeriod, Subject };

const SEVERITIES = ["none", "info", "warning", "critical"] as const;
export type Severity = Exclude<(typeof SEVERITIES)[number], "none">;

/** How a cause relates to others. Each finding carries that of its cause. */
export interface CauseKind<Id extends string = string> {
  readonly id: Id;
  /** For headings, in lower case. */
  readonly title: string;
  /** The causes that merely follow from this one when they come with it. */
  readonly rootOf?: readonly string[];
  /** How it leads to an election: the leader is held up, a member is cut off, or the leader's process is gone. */
  readonly election?: "held-up" | "cut-off" | "gone";
  /** Its member's process ended, which is why the peers cannot reach it. */
  readonly endsProcess?: boolean;
  /** It says only that a member is away, so it is over once that member is removed. */
  readonly isAbsence?: boolean;
  /** No line ever says that it is over: it is taken to be once its lines stop. */
  readonly isNeverCleared?: boolean;
  /** A member whose host stalls looks like this too. */
  readonly mayBeStall?: boolean;
  /** It says only that requests waited, as they do during any election. */
  readonly isOnlyWaiting?: boolean;
}

/** A key whose own size or work may have set the trouble off. */
export interface Suspect {
  readonly key: string;
  readonly sizeBytes: number | null;
  /** Such as "2 writes of 1.04MB". */
  readonly what: string;
  /** The key is where a range begins. */
  readonly isRange: boolean;
}

/** What another program's own log says that it suffered meanwhile. */
export interface KubernetesSymptom {
  readonly component: string;
  readonly symptom: "lease-lost" | "exited" | "request-timeouts" | "etcd-errors" | "cannot-reach-etcd" | "not-ready";
  readonly count: number;
  readonly firstMs: number;
  readonly lastMs: number;
  readonly evidence: readonly LineRef[];
}

/** What a cause has to say for itself. */
export interface Explanation {
  readonly confidence: Confidence;
  /** Null if it is the whole cluster. */
  readonly subject: Subject | null;
  /** One sentence, in an operator's words. */
  readonly summary: string;
  readonly evidence: readonly LineRef[];
  /** What it needs. The steps are worked out from this when they are shown. */
  readonly remedy: Remedy;
  readonly suspects?: readonly Suspect[];
  /** Finer than the cause, such as `disk-full`. */
  readonly reason?: string | null;
  readonly culprits?: readonly Culprit[];
}

/** One occurrence of trouble. */
export interface Finding extends Explanation {
  /** The cluster that it was found in, which its steps are made to fit. */
  readonly cluster: Cluster;
  readonly cause: string;
  readonly kind: CauseKind;
  severity: Severity;
  readonly startMs: number;
  /** The last evidence. */
  endMs: number;
  ongoing: boolean;
  /** Findings of one cause and member are folded together unless this differs. */
  readonly variant?: string;
  /** It is one member's view of this other cause, and so has the same roots. */
  readonly followsLike?: string;
  /** These two, where they differ from those of its cause. */
  readonly rootOf?: readonly string[];
  readonly mayBeStall?: boolean;
  readonly kubernetes?: readonly KubernetesSymptom[];
  /** The `signal` of the message rows that it accounts for. */
  readonly signal?: SignalName;
  /** The sentence, among its effects, on the latest election that it led to. */
  election?: string;
  /** Someone may have meant it: a member was stopped cleanly, and not again and again. */
  readonly isPlanned?: boolean;
  /** When its subject served again, where that is after the last evidence. */
  readonly backMs?: number;
  /** It goes on when its subject's data folder is emptied. */
  readonly outlastsSubject?: boolean;
  /** The slow periods that it explains. */
  readonly periods: MemberPeriod[];
  /** What else followed from it, a sentence each. */
  readonly effects: string[];
  /** Whether a slow period is a result of this, rather than a matter of its own. */
  readonly explains?: (period: MemberPeriod) => boolean;
}

/** A finding as its cause gives it. */
export type Draft = Omit<Finding, "cluster" | "cause" | "kind" | "periods" | "effects"> &
  Partial<Pick<Finding, "periods" | "effects">>;

export function findingOf(cluster: Cluster, kind: CauseKind, draft: Draft): Finding {
  return { periods: [], effects: [], ...draft, cluster, cause: kind.id, kind };
}

export function rankOf(severity: (typeof SEVERITIES)[number]): number {
  return SEVERITIES.indexOf(severity);
}

export function raiseSeverity(target: Finding, severity: Severity): void {
  if (rankOf(severity) > rankOf(target.severity)) target.severity = severity;
}
