import { componentNamed } from "../../text/kubernetes-components.ts";
import { detach } from "../../text/safe.ts";
import { readTrace } from "./calls.ts";
import type { DialFailure, KubernetesFact, Step, Sufferer, Symptom, SymptomFact } from "./facts.ts";

export interface KubernetesRow {
  /** Found anywhere in the line: from 1.31 many messages are wrapped in `"Unhandled Error" err="..."`. */
  readonly cue: string;
  /** Who writes it, for a file that does not say. Without this, the row counts only in a component's own log. */
  readonly writer?: Sufferer | ((text: string) => Sufferer | null);
  readonly fact: (text: string, component: Sufferer) => KubernetesFact | null;
  readonly example: string;
}

const APISERVER = "kube-apiserver";

/** The others are `context canceled` and a client's own mistakes, such as a revision that has been compacted. */
const ETCD_FAILURE =
  /etcdserver: (?:mvcc: database space exceeded|request timed out|no leader|leader changed|too many requests|corrupt cluster|server stopped|unhealthy cluster|rpc not supported for learner)/;

/** The first that matches is the reason. */
const DIAL_FAILURES: readonly (readonly [DialFailure, RegExp])[] = [
  ["refused", /connection refused/],
  ["no-port", /missing port in address/],
  ["dns", /no such host|: lookup /],
  ["plain-http", /does not look like a TLS handshake/],
  ["certificate", /x509: |tls: /],
  ["unreachable", /i\/o timeout|no route to host|network is unreachable|deadline exceeded/],
  ["closed", /connection reset|: EOF/],
];
/** The apiserver also dials KMS plugins and konnectivity on sockets, and a tracing collector on 4317. */
const DIALLED = /\{\W{0,4}(?:Addr\W{1,6})?(?:https?:\/\/)?((?:[\w.-]{1,253}|\[[\da-f:]+\]):(?!4317)\d{1,5})\b/;
const WITHOUT_PORT = /address ([\w.-]{1,253}): missing port/;

function symptom(name: Symptom, reason: SymptomFact["reason"] = null, address: string | null = null): SymptomFact {
  return { kind: "symptom", symptom: name, reason, address };
}

function step(name: Step, version: string | null = null): KubernetesFact {
  return { kind: "step", step: name, version };
}

function leaseHolder(text: string): Sufferer | null {
  const lease = /kube-system\/(?:(?:leases|endpoints|configmaps)\/)?([\w.-]+)/.exec(text)?.[1] ?? "";
  if (/^k3s(?:-|$)/.test(lease)) return "k3s";
  return lease.startsWith("plndr-cp") ? "kube-vip" : componentNamed(lease);
}

/** A component may hold other leases than the one that it exits for, as kube-vip does for services. */
function ofOwnLease(fact: KubernetesFact): KubernetesRow["fact"] {
  return (text, component) => (component === leaseHolder(text) && !text.includes("context canceled") ? fact : null);
}

function etcdError(text: string): SymptomFact | null {
  if (!ETCD_FAILURE.test(text)) return null;
  return symptom("etcd-errors", text.includes("database space exceeded") ? "no-space" : "answered");
}

function failedDial(text: string, component: Sufferer): SymptomFact | null {
  // A healthy apiserver drops hundreds of dials itself.
  if (text.includes("operation was canceled")) return null;
  const address = (DIALLED.exec(text) ?? WITHOUT_PORT.exec(text))?.[1];
  const error = text.slice(Math.max(0, text.search(/Err\s?:/)));
  const [reason] = DIAL_FAILURES.find(([, pattern]) => pattern.test(error)) ?? [];
  return address && reason && component === APISERVER ? symptom("cannot-reach-etcd", reason, detach(address)) : null;
}

function failedStart(text: string, component: Sufferer): SymptomFact | null {
  if (component !== APISERVER) return null;
  if (/etcd\S*: (?:no such file|permission denied)/.test(text)) return symptom("cannot-reach-etcd", "missing-file");
  return /context deadline exceeded|storage (?:backend|factory)/.test(text) ? symptom("exited") : null;
}

const LEASE = 'Get "https://127.0.0.1:6443/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-scheduler"';

/** The row whose cue comes first in a line reads it. Cues are matched in any letter case, and capture nothing. */
export const KUBERNETES_ROWS: readonly KubernetesRow[] = [
  {
    cue: "failed to renew lease",
    writer: leaseHolder,
    fact: ofOwnLease(symptom("lease-lost")),
    example: "failed to renew lease kube-system/kube-scheduler: timed out waiting for the condition",
  },
  {
    cue: "leaderelection lost",
    writer: (text) => {
      if (text.includes("lost for ")) return "k3s";
      return /controllermanager\.go/.test(text)
        ? "kube-controller-manager"
        : /\bserver\.go/.test(text)
          ? "kube-scheduler"
          : null;
    },
    fact: () => symptom("exited", "lease"),
    example: '"Leaderelection lost"',
  },
  {
    cue: "lost leadership, restarting kube-vip",
    writer: "kube-vip",
    fact: () => symptom("exited", "lease"),
    example: 'level=fatal msg="lost leadership, restarting kube-vip"',
  },
  {
    cue: "attempting to acquire leader lease",
    writer: leaseHolder,
    fact: ofOwnLease(step("campaigning")),
    example: "attempting to acquire leader lease kube-system/kube-scheduler...",
  },
  {
    cue: "successfully acquired lease",
    writer: leaseHolder,
    fact: ofOwnLease(step("leading")),
    example: "successfully acquired lease kube-system/kube-scheduler",
  },
  {
    cue: "error retrieving (?:resource|lease) lock|failed to update (?:lock|lease)",
    writer: leaseHolder,
    fact: (text) =>
      etcdError(text) ?? (/deadline exceeded|Timeout exceeded/.test(text) ? symptom("request-timeouts") : null),
    example: `error retrieving resource lock kube-system/kube-scheduler: ${LEASE}: context deadline exceeded`,
  },
  {
    cue: "createTransport failed",
    writer: APISERVER,
    fact: failedDial,
    example: 'grpc: addrConn.createTransport failed to connect to {Addr: "127.0.0.1:2379", }. Err: connection refused',
  },
  {
    cue: "retrying of unary invoker failed",
    writer: APISERVER,
    fact: (text) => etcdError(text) ?? (text.includes("DeadlineExceeded") ? symptom("etcd-errors") : null),
    example: '"msg":"retrying of unary invoker failed","error":"rpc error: code = DeadlineExceeded desc = ..."',
  },
  {
    // A request that times out writes up to five lines. This one it writes once.
    cue: "(?<!FinishRequest: )post-timeout activity",
    writer: APISERVER,
    fact: () => symptom("request-timeouts"),
    example: '"Post-timeout activity" timeElapsed="45µs" method="PUT" path="/api/v1/nodes/cp1" result=null',
  },
  {
    cue: String.raw`Trace\[\d+\]: \\?"(?:List|Create|Update|Patch)\\?" `,
    writer: APISERVER,
    fact: readTrace,
    example:
      'Trace[1]: "List" url:/api/v1/pods,user-agent:hog/v1,client:192.0.2.1 (26-Dec-2025 08:39:17.808) (total time: 943ms):',
  },
  {
    cue: "etcd(?:-readiness)? check failed|etcd,[\\w,/-]* check failed",
    writer: APISERVER,
    fact: () => symptom("not-ready"),
    example: "etcd,etcd-readiness check failed: readyz",
  },
  {
    cue: "Unable to create storage backend|Error creating leases",
    writer: APISERVER,
    fact: failedStart,
    example: "Error creating leases: error creating storage factory: context deadline exceeded",
  },
  {
    cue: '"command failed"|^Error: ',
    fact: failedStart,
    example: '"command failed" err="context deadline exceeded"',
  },
  { cue: "etcdserver: ", writer: APISERVER, fact: etcdError, example: 'err="etcdserver: request timed out"' },
  {
    cue: String.raw`(?:\] |")Version: v1\.`,
    fact: (text, component) => (component === APISERVER ? step("started", /v(1\.\d{1,3})/.exec(text)?.[1]) : null),
    example: "] Version: v1.34.3",
  },
  {
    cue: "Serving securely on",
    fact: (_, component) => (component === APISERVER ? step("serving") : null),
    example: "Serving securely on [::]:6443",
  },
];

const ANY_CUE = new RegExp(KUBERNETES_ROWS.map(({ cue }) => `(${cue})`).join("|"), "i");

export function rowFor(text: string): KubernetesRow | undefined {
  const found = ANY_CUE.exec(text);
  return found ? KUBERNETES_ROWS[found.indexOf(found[0], 1) - 1] : undefined;
}

/** The source files from which the rows above are logged at klog's level I. Other such lines are never decoded. */
export const INFO_SOURCES = ["leaderelection.go", "trace.go", "server.go", "secure_serving.go", "healthz.go"];
