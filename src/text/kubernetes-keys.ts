const ROOT = /^\/(?:registry|kubernetes\.io|openshift\.io)\//;

/** Storage names that differ from what kubectl calls the resource. */
const RESOURCE_NAMES: ReadonlyMap<string, string> = new Map([
  ["minions", "nodes"],
  ["ingress", "ingresses"],
  ["controllers", "replicationcontrollers"],
  ["services/specs", "services"],
  ["services/endpoints", "endpoints"],
]);

export interface KubernetesKey {
  /** As stored, with the API group in front for a custom resource. */
  readonly resource: string;
  readonly namespace: string | null;
  /** Empty for a list. */
  readonly name: string;
}

export function withoutRoot(key: string): string {
  return key.replace(ROOT, "") || key;
}

/** Counts segments rather than knowing the types, so that custom resources work too. */
export function splitKubernetesKey(key: string): KubernetesKey | null {
  if (!ROOT.test(key)) return null;
  const segments = withoutRoot(key).split("/");
  const first = segments[0] ?? "";
  const resourceLength = (first.includes(".") || first === "services") && segments[1] ? 2 : 1;
  const resource = segments.slice(0, resourceLength).join("/");
  const [head = "", ...tail] = segments.slice(resourceLength);
  return tail.length === 0
    ? { resource, namespace: null, name: head }
    : { resource, namespace: head, name: tail.join("/") };
}

export function resourceName(resource: string): string {
  return RESOURCE_NAMES.get(resource) ?? resource;
}

/** The groups whose resources lie directly under the root. All others, and custom resources, lie under their group. */
const BUILT_IN_GROUP =
  /^(?:[a-z]*|(?:admissionregistration|certificates|coordination|discovery|events|flowcontrol\.apiserver|networking|node|rbac\.authorization|resource|scheduling|storage)\.k8s\.io)$/;

/** Where the apiserver stores a resource by default, such as `/registry/minions/` for nodes. */
export function storagePrefixOf(resource: string, group: string): string {
  if (!BUILT_IN_GROUP.test(group)) return `/registry/${group}/${resource}/`;
  return `/registry/${[...RESOURCE_NAMES].find(([, name]) => name === resource)?.[0] ?? resource}/`;
}

/** The key that kube-apiserver reads to see whether etcd answers. */
export function isHealthKey(key: string): boolean {
  return key.endsWith("/health") && withoutRoot(key) === "health";
}

/** Node heartbeats and apiserver identities are Leases too, but nobody steps down when one is late. */
export function isElectionLease(key: string): boolean {
  return (
    key.includes("/leases/") &&
    ROOT.test(key) &&
    !/\/leases\/kube-node-lease\/|\/(?:kube-)?apiserver-[^/]*$|\/$/.test(key)
  );
}
