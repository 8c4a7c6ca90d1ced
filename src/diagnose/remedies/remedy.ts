/**
 * What a finding needs, as plain data. A cause knows no command and no deployment: src/advice/remedies/ has a file for
 * each of these unions, which turns a remedy into steps when they are shown.
 */

import type { MemberSpan } from "../../cluster/condition.ts";
import type { Culprit, Subject } from "../members/parties.ts";
import type { FailureReason } from "./failure-reasons.ts";
import type { Filling } from "./filling.ts";
import type { TlsRemedy } from "./tls.ts";

type For<Name extends string, Facts = unknown> = Readonly<{ for: Name } & Facts>;
type About<Name extends string, Facts = unknown> = For<Name, { subject: Subject } & Facts>;

/** A voter that an outage lacks, and how it is. */
export interface AwayVoter {
  readonly subject: Subject;
  readonly span: MemberSpan;
}

export type AvailabilityRemedy =
  /** Its own log, or a measurement, shows that its process ended with no stop logged. */
  | About<"member-killed">
  /** Only its peers tell of it. */
  | About<"member-gone", { wasNeverUp: boolean }>
  /** `awaited` are the members that do not serve again yet. */
  | For<"rolling-restart", { awaited: readonly Subject[] }>
  | About<"terminated", { isLoop: boolean }>
  | For<"no-quorum", { isCauseKnown: boolean; away: readonly AwayVoter[] }>
  | For<"second-voter", { voter: Subject; isAwaited: boolean }>
  | About<"cut-off">
  | About<"cut-off-one-way">
  /** `observers` names the members that cannot reach it. */
  | About<"unreachable", { observers: string; dnsError: string | null }>
  | About<"flapping">
  | For<"election-under-way">
  | For<"leader-change", { how: "planned" | "removal" | "unexplained"; previous: Subject; isPreviousSilent: boolean }>;

export type MembershipRemedy =
  | About<"id-mismatch">
  /** `listedUrl` is null if the list lacks its name too. */
  | About<"unlisted-address", { listedUrl: string | null }>
  | About<"unknown-peer">
  | About<"removed-peer">
  | For<"learner-stuck", { learner: Subject | null; leader: Subject }>
  | For<"change-refused">
  | About<"stopped-as-removed">
  | About<"forced-cluster", { isFlagStillOn: boolean }>
  | For<"cluster-id-mismatch">;

export type TrustRemedy =
  /** `host` and `port` are what the apiserver dials, and `listenUrls` where etcd listens. */
  | For<
      "apiserver-connection",
      { subject: Subject | null; reason: string; host: string; port: string; listenUrls: string }
    >
  | For<"wrong-password">
  | For<"token-rejected">
  | For<"login-storm">
  | For<"clock-drift">;

export type StorageRemedy =
  /** A member's fatal error, or one that it lived through. */
  | About<"failure", { reason: FailureReason | null; error: string }>
  | About<"storage-error">
  /** Its start is slow only because it has many entries to apply. */
  | About<"backlog">
  /** Its data folder, or the backup that it stands for, was read and shows the damage. */
  | About<"damaged-folder">
  /** It `isProven` when a majority agrees against the subject. */
  | For<"corruption", { subject: Subject | null; isProven: boolean; isUnderAlarm: boolean }>
  /** A database that has `shrunk` is back under its quota, but its alarm may stand. */
  | For<"no-space", { stage: "near" | "full" | "perhaps-full" | "shrunk"; filling?: Filling }>
  | For<"near-memory-limit">
  | For<"snapshot-transfer", { receiver: Subject }>;

/** What is known of the client behind some requests. */
export interface Asker {
  readonly culprit: Culprit | null;
  readonly isKubernetes: boolean;
  /** Where etcd saw them come from. */
  readonly address: string | null;
}

export type SlownessRemedy =
  | For<"compaction">
  | For<"defrag">
  | For<"too-many-objects">
  | For<"expensive-read", { asker: Asker }>
  | About<"large-writes", { asker: Asker }>
  | For<"range-delete">
  | About<"late-heartbeats">
  | About<"overload", { isRefusing: boolean }>
  | About<"peer-latency", { wasLeaderRead: boolean }>
  | For<"unexplained-stall", { subject: Subject | null }>
  | For<"unexplained-errors">
  /** Only Kubernetes' logs have them. */
  | For<"unlogged-errors">;

export interface FrozenProcess {
  readonly subject: Subject;
  readonly pid: number | null;
  /** A signal stopped it, and not a freezer or a debugger. */
  readonly isSignalled: boolean;
  readonly isStillStopped: boolean;
}

/** What the host's figures say of the disk under a slow sync. */
type MeasuredDisk = "hung" | "fast" | "alone" | "shared" | "needs-root";

export type HostRemedy =
  | For<"frozen", { processes: readonly FrozenProcess[] }>
  | About<"cpu-starved", { culprits: readonly Culprit[] }>
  | About<"cpu-throttled">
  | About<"cpu-steal">
  | About<"memory-pressure", { culprits: readonly Culprit[]; limitBytes: number | null }>
  | About<"slow-disk", { measured: MeasuredDisk | null; culprits: readonly Culprit[] }>
  /** No shortage was measured, so there is only how it looks. */
  | About<
      "host-stall",
      { looks: "unanswering" | "metrics-blocked" | "busy" | "paused" | "short-of-cpu" | "disk-or-cpu" }
    >;

export type Remedy =
  AvailabilityRemedy | MembershipRemedy | TrustRemedy | TlsRemedy | StorageRemedy | SlownessRemedy | HostRemedy;

export type RemedyFor<Name extends Remedy["for"]> = Extract<Remedy, { readonly for: Name }>;
