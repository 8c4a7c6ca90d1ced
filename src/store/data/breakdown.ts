import { maxBy, sumBy, uniq } from "es-toolkit";
import type { Share, StoredShare, WriteShare } from "../../probes/data/reading.ts";

/** The part of the keys that is looked at: all of them, one prefix, or one namespace of a prefix. */
export interface Scope {
  readonly prefix?: string;
  /** Null for the keys of that prefix which have no namespace. */
  readonly namespace?: string | null;
}

export type Level = "prefix" | "namespace" | "key";

/** The shares that have one prefix, namespace or key in common. */
interface Part extends Omit<Share, "isEncrypted"> {
  readonly level: Level;
  readonly isEncrypted: boolean;
  /** The heaviest of its keys that have a row of their own. */
  readonly hottestKey: string | null;
}

export interface WrittenPart extends Part {
  readonly writes: number;
  readonly bytes: number;
  /** How many of its keys are known by name, and whether it has others too. */
  readonly namedKeys: number;
  readonly hasOtherKeys: boolean;
}

export interface StoredPart extends Part {
  readonly keys: number;
  readonly liveBytes: number;
  readonly historyBytes: number;
}

export function isInScope(share: Share, { prefix, namespace }: Scope): boolean {
  return (
    (prefix === undefined || share.prefix === prefix) && (namespace === undefined || share.namespace === namespace)
  );
}

/** What the rows within a scope are. A resource with no namespaces goes straight to its keys. */
export function levelWithin(shares: readonly Share[], scope: Scope): Level {
  if (scope.prefix === undefined) return "prefix";
  const hasNamespaces = shares.some((share) => share.prefix === scope.prefix && share.namespace !== null);
  return scope.namespace === undefined && hasNamespaces ? "namespace" : "key";
}

function grouped<Item>(items: readonly Item[], identityOf: (item: Item) => string | null): [Item, ...Item[]][] {
  const groups = new Map<string | null, [Item, ...Item[]]>();
  for (const item of items) {
    const identity = identityOf(item);
    if (!groups.get(identity)?.push(item)) groups.set(identity, [item]);
  }
  return [...groups.values()];
}

function partOf<Item extends Share>(level: Level, shares: [Item, ...Item[]], weight: (share: Item) => number): Part {
  const heaviest = (pick: (share: Item) => string | null, among: readonly Item[]): string | null => {
    const group = maxBy(grouped(among, pick), (alike) => sumBy(alike, weight));
    return group ? pick(group[0]) : null;
  };
  const [{ prefix, namespace, key }] = shares;
  return {
    level,
    prefix,
    namespace: level === "prefix" ? null : namespace,
    key: level === "key" ? key : null,
    writer: heaviest((share) => share.writer, shares),
    isEncrypted: shares.some((share) => share.isEncrypted),
    hottestKey: heaviest(
      (share) => share.key,
      shares.filter((share) => share.key !== null),
    ),
  };
}

/** One row for each writer of each part, most bytes first. */
export function writtenParts(
  all: readonly WriteShare[],
  scope: Scope = {},
  level = levelWithin(all, scope),
): WrittenPart[] {
  const shares = all.filter((share) => isInScope(share, scope));
  return grouped(shares, (share) => share[level])
    .flatMap((ofPart) => grouped(ofPart, ({ writer }) => writer))
    .map((alike) => ({
      // An audit log has no sizes.
      ...partOf(level, alike, ({ bytes, writes }) => bytes || writes),
      writes: sumBy(alike, ({ writes }) => writes),
      bytes: sumBy(alike, ({ bytes }) => bytes),
      namedKeys: uniq(alike.flatMap(({ key }) => key ?? [])).length,
      hasOtherKeys: alike.some(({ key }) => key === null),
    }))
    .sort((a, b) => b.bytes - a.bytes || b.writes - a.writes);
}

export function totalBytesOf({ liveBytes, historyBytes }: Pick<StoredShare, "liveBytes" | "historyBytes">): number {
  return liveBytes + historyBytes;
}

/** One row for each part, with the manager that last changed most of it. The largest comes first. */
export function storedParts(
  all: readonly StoredShare[],
  scope: Scope = {},
  level = levelWithin(all, scope),
): StoredPart[] {
  const shares = all.filter((share) => isInScope(share, scope));
  return grouped(shares, (share) => share[level])
    .map((alike) => ({
      ...partOf(level, alike, totalBytesOf),
      keys: sumBy(alike, ({ keys }) => keys),
      liveBytes: sumBy(alike, ({ liveBytes }) => liveBytes),
      historyBytes: sumBy(alike, ({ historyBytes }) => historyBytes),
    }))
    .sort((a, b) => totalBytesOf(b) - totalBytesOf(a));
}
