import { resourceName, splitKubernetesKey, withoutRoot } from "./kubernetes-keys.ts";

/** The resource under a prefix such as `/registry/minions/`, as kubectl calls it. Null outside Kubernetes. */
export function resourceAt(prefix: string): { readonly plural: string; readonly group: string | null } | null {
  const stored = splitKubernetesKey(prefix)?.resource;
  if (!stored) return null;
  const [first = "", second] = resourceName(stored).split("/");
  return second ? { plural: second, group: first } : { plural: first, group: null };
}

/** `configmaps`, `scanreports.scans.example.test`, or outside Kubernetes the prefix itself. */
export function prefixInWords(prefix: string): string {
  const resource = resourceAt(prefix);
  if (!resource) return prefix || "all other keys";
  return resource.group ? `${resource.plural}.${resource.group}` : resource.plural;
}

/** `configmaps/shop/table`, or outside Kubernetes the key itself. */
export function keyInWords(prefix: string, key: string): string {
  const resource = resourceAt(prefix);
  return resource && key.length > prefix.length ? `${resource.plural}/${key.slice(prefix.length)}` : withoutRoot(key);
}
