import { sumBy } from "es-toolkit";
import { splitKubernetesKey, withoutRoot } from "../../text/kubernetes-keys.ts";
import type { Share, WriteShare } from "./reading.ts";

/** The prefix of the row that takes whatever a limit left without a row of its own. */
export const OTHER_PREFIX = "";

/** Under Kubernetes, the resource and the namespace. Elsewhere, a key's first two folders and its third. */
export function placeOfKey(key: string): Pick<Share, "prefix" | "namespace"> {
  const parts = splitKubernetesKey(key);
  if (parts) {
    const end = key.length - withoutRoot(key).length + parts.resource.length + 1;
    return { prefix: key.slice(0, end), namespace: parts.namespace };
  }
  const [, folders, namespace = null] = /^(\/?(?:[^/]+\/){1,2})(?:([^/]+)\/)?/.exec(key) ?? [];
  // Keys with no folders are usually a word and then a number or an ID, as in `session:4711`.
  return folders ? { prefix: folders, namespace } : { prefix: /^.[^\d:]*:?/s.exec(key)?.[0] ?? key, namespace: null };
}

function merged(shares: Iterable<WriteShare>): WriteShare[] {
  const byIdentity = new Map<string, WriteShare>();
  for (const share of shares) {
    const identity = `${share.key === null ? `${share.prefix}\0${share.namespace}` : `\0\0${share.key}`}\0${share.writer}`;
    const known = byIdentity.get(identity);
    if (!known) byIdentity.set(identity, { ...share });
    else {
      known.writes += share.writes;
      known.bytes += share.bytes;
      if (share.isEncrypted) known.isEncrypted = true;
    }
  }
  return [...byIdentity.values()];
}

/**
 * Adds up the rows of one key and writer, and keeps about `limit` of them at each level of detail. The lightest lose
 * their key, then their namespace, and last their prefix, so that the totals stay exact. The heaviest come first.
 */
export function foldWrites(shares: Iterable<WriteShare>, limit: number): WriteShare[] {
  const all = merged(shares);
  const [writes, bytes] = [sumBy(all, (share) => share.writes) || 1, sumBy(all, (share) => share.bytes) || 1];
  // Many small writes load etcd as a few large ones do, so both count.
  const weight = (share: WriteShare): number => share.writes / writes + share.bytes / bytes;
  const ranked = (rows: WriteShare[]): WriteShare[] => rows.sort((a, b) => weight(b) - weight(a));
  const coarsen = (rows: WriteShare[], keeps: (share: WriteShare) => boolean, dropped: Partial<Share>): WriteShare[] =>
    ranked(merged(rows.map((share) => (keeps(share) ? share : { ...share, ...dropped }))));

  let [keys, namespaces, prefixes] = [0, 0, 0];
  const represented = new Set<string>();
  const keepsKey = ({ key, prefix, writer }: WriteShare): boolean => {
    if (key === null) return true;
    // Each writer of each resource keeps its hottest key, however light that is.
    const isHottest = represented.size < limit && !represented.has(`${prefix}\0${writer}`);
    if (isHottest) represented.add(`${prefix}\0${writer}`);
    return isHottest || ++keys <= limit;
  };
  const byNamespace = coarsen(ranked(all), keepsKey, { key: null });
  const byPrefix = coarsen(
    byNamespace,
    ({ key, namespace }) => key !== null || namespace === null || ++namespaces <= limit,
    { namespace: null },
  );
  return coarsen(byPrefix, ({ key, namespace }) => key !== null || namespace !== null || ++prefixes <= 2 * limit, {
    prefix: OTHER_PREFIX,
    writer: null,
  });
}
