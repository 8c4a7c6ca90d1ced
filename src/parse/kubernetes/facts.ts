import type { Component } from "../../text/kubernetes-components.ts";

/** k3s runs controllers of its own beside Kubernetes'. */
export type Sufferer = Component | "k3s";

export type Symptom = "lease-lost" | "exited" | "request-timeouts" | "etcd-errors" | "cannot-reach-etcd" | "not-ready";

/** Why a connection to etcd failed. */
export type DialFailure =
  "refused" | "no-port" | "dns" | "unreachable" | "certificate" | "missing-file" | "plain-http" | "closed";

export interface SymptomFact {
  readonly kind: "symptom";
  readonly symptom: Symptom;
  /** `answered`: any other error in etcd's own words, as opposed to a deadline that its client set. */
  readonly reason: DialFailure | "no-space" | "answered" | "lease" | null;
  /** The `host:port` that was dialled. */
  readonly address: string | null;
}

/** `serving` means connected too: the apiserver opens its storage first. `campaigning` follows a restart. */
export type Step = "started" | "serving" | "campaigning" | "leading";

export interface StepFact {
  readonly kind: "step";
  readonly step: Step;
  readonly version: string | null;
}

/** A call that changed an object, by the audit log. */
export interface AuditedWrite {
  /** Where Kubernetes stores such objects by default. */
  readonly prefix: string;
  readonly namespace: string | null;
  /** Null for a generated name, and for the deletion of a collection. */
  readonly key: string | null;
  /** The user agent up to its first slash, which is what a field manager is called by default. */
  readonly writer: string | null;
}

/** One that was not slow. */
export interface WriteFact {
  readonly kind: "write";
  readonly write: AuditedWrite;
}

/** A slow call to the apiserver, from a trace or an audit event. */
export interface CallFact {
  readonly kind: "call";
  readonly via: "trace" | "audit";
  readonly isWrite: boolean;
  readonly agent: string;
  readonly user: string | null;
  /** As kubectl calls it, without its group. */
  readonly resource: string;
  readonly namespace: string | null;
  /** Empty for a list, and for a create in a trace. */
  readonly name: string;
  /** A list that asked for a page. Traces do not say. */
  readonly isPaged: boolean;
  readonly durationMs: number;
  readonly write?: AuditedWrite;
}

export type KubernetesFact = SymptomFact | StepFact | CallFact | WriteFact;
