import type { Calls } from "../../store/kubernetes/calls.ts";
import { endOf, type SlowRequest } from "../../store/requests/request.ts";
import { type ClientLoad, clientsAmong } from "../../store/selectors/kubernetes.ts";
import { formatBytes, formatDuration, plural, SECOND_MS } from "../../text/format.ts";
import { resourceName, splitKubernetesKey } from "../../text/kubernetes-keys.ts";
import type { Cluster } from "../cluster.ts";
import type { Asker } from "../remedies/remedy.ts";
import type { Culprit } from "../types.ts";

/** Between the clocks of etcd's host and the apiserver's. */
const SKEW_MS = SECOND_MS;
/** A call lasts at least as long as etcd's part in it, but a trace rounds. */
const ROUNDING = 0.95;
const MAX_CULPRITS = 3;

/** Whether the calls ask for just what etcd was asked for, and were under way while it worked. */
function mayBeBehind(calls: Calls, request: SlowRequest): boolean {
  const key = splitKubernetesKey(request.key ?? "");
  if (!key || calls.isWrite !== request.isWrite || calls.maxMs < request.durationMs * ROUNDING) return false;
  if (calls.startMs > request.startMs + SKEW_MS || calls.endMs < endOf(request) - SKEW_MS) return false;
  // A custom resource is stored under its group.
  if (calls.resource !== resourceName(key.resource).split("/").at(-1) || calls.namespace !== key.namespace)
    return false;
  return calls.name === key.name || (request.operation === "create" && calls.name === "");
}

/** Where some calls fit closely, the others only waited: a page is no whole list, and a create may be of any name. */
function closest(candidates: readonly Calls[]): readonly Calls[] {
  const exact = candidates.filter(({ isPaged, isWrite, name }) => (isWrite ? name !== "" : !isPaged));
  return exact.length > 0 ? exact : candidates;
}

/** Such as "listed configmaps in shop". */
export function callsInWords({ isWrite, resource, namespace, name }: Calls): string {
  return `${isWrite ? "wrote" : "listed"} ${resource}${name && `/${name}`}${namespace ? ` in ${namespace}` : ""}`;
}

function detailOf({ heaviest, count, maxMs }: ClientLoad, sizeBytes: number): string {
  const size = sizeBytes > 0 ? ` and ${formatBytes(sizeBytes)}` : "";
  return `${callsInWords(heaviest)} ${count === 1 ? "once" : plural(count, "time")}, up to ${formatDuration(maxMs)}${size}${count === 1 ? "" : " each"}`;
}

export interface Clients {
  readonly culprits: Culprit[];
  /** The slowest call of the first. */
  readonly evidence: Calls["line"][];
}

/** The clients behind etcd's large requests. No ID is shared with the apiserver, so they match by resource and time. */
export function clientsBehind({ state }: Cluster, requests: readonly SlowRequest[]): Clients {
  const matches = requests.map((request) => ({
    request,
    calls: closest(state.kubernetes.calls.filter((calls) => mayBeBehind(calls, request))),
  }));
  const clients = clientsAmong([...new Set(matches.flatMap(({ calls }) => calls))]).slice(0, MAX_CULPRITS);
  const culprits = clients.map((client): Culprit => {
    const sizes = matches
      .filter(({ calls }) => calls.includes(client.heaviest))
      .map(({ request }) => request.sizeBytes ?? 0);
    const { name, user } = client;
    const detail = detailOf(client, Math.max(0, ...sizes));
    return { kind: "client", name, pid: null, pod: null, unit: null, user, detail, confidence: "likely" };
  });
  return { culprits, evidence: clients.slice(0, 1).map(({ heaviest }) => heaviest.line) };
}

/** Such as "backup/1.4 (user velero)". */
export function clientInWords({ name, user }: Culprit): string {
  return user ? `${name} (user ${user})` : name;
}

export function askerOf(requests: readonly SlowRequest[], culprits: readonly Culprit[]): Asker {
  return {
    culprit: culprits[0] ?? null,
    isKubernetes: requests.some(({ key }) => splitKubernetesKey(key ?? "")),
    address: requests.find(({ client }) => client !== null)?.client ?? null,
  };
}
