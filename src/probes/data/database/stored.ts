import { groupBy, maxBy, sumBy } from "es-toolkit";
import { authorshipOf } from "../managed-fields.ts";
import type { Share, StoredShare } from "../reading.ts";
import { OTHER_PREFIX, placeOfKey } from "../shares.ts";
import { nameAt, type Wire } from "../wire.ts";
import { hashOf, KeyTable } from "./key-table.ts";

/** One of the largest keys of a group. */
interface NamedKey {
  readonly key: string;
  writer: string | null;
  /** Its size when its writer was last looked up. */
  sampledAtBytes: number;
}

/** The keys of one namespace of one resource. */
interface Group extends Pick<Share, "prefix" | "namespace"> {
  keys: number;
  liveBytes: number;
  totalBytes: number;
  /** By place in the table. */
  readonly named: Map<number, NamedKey>;
  /** A key must be larger than this to be among them. */
  floorBytes: number;
  /** The bytes that each manager's samples stand for. */
  readonly writers: Map<string | null, number>;
  unsampledBytes: number;
  isEncrypted: boolean;
}

const SLASH = 0x2f;
const MAX_PREFIXES = 1000;
const MAX_GROUPS = 10_000;
const MAX_WRITERS_IN_A_GROUP = 20;
const KEYS_IN_A_GROUP = 10;
/** How many namespaces and keys the result names. Each resource has its largest beyond these. */
const SHOWN = { prefixes: 150, groups: 300, keys: 500 };
/** A value is looked into once its group or key has grown by this share, so a sample stands for a like part of it. */
const SAMPLE_EVERY = 0.1;
/** Looking into every value would take longer than the rest of the walk. */
const FREE_SAMPLES = 1500;
const SAMPLES_PER_REVISION = 0.01;

function largest<Item>(items: Iterable<Item>, size: (item: Item) => number, count: number): Item[] {
  return [...items].sort((a, b) => size(b) - size(a)).slice(0, count);
}

function mainWriter(groups: readonly Group[]): string | null {
  const samples = groups.flatMap(({ writers }) => [...writers]);
  const byWriter = Object.values(groupBy(samples, ([writer]) => `${writer === null} ${writer}`));
  return maxBy(byWriter, (alike) => sumBy(alike, ([, bytes]) => bytes))?.[0]?.[0] ?? null;
}

/** Adds up a database's revisions, which must come oldest first: a key's last is live, and its others are history. */
export class StoredCounter {
  revisions = 0;
  private readonly table = new KeyTable();
  private readonly groups: Group[] = [];
  private readonly groupNumbers = new Map<string, Map<string | null, number>>();
  /** By the hash of a key up to its last slash, which spares most keys from being decoded and split. */
  private readonly groupsOfFolders = new Map<number, number>();
  private samples = 0;

  /** The key and the value are given by their places in the bytes of `wire`. `valueEnd` is null for a deletion. */
  add(wire: Wire, keyStart: number, keyEnd: number, valueStart: number, valueEnd: number | null): void {
    const { table } = this;
    const { bytes } = wire;
    const knownKeys = table.size;
    const place = table.placeOf(hashOf(wire.dataView, keyStart, keyEnd));
    if (place === knownKeys) table.setGroup(place, this.groupOfKey(wire, keyStart, keyEnd));
    const group = this.groups[table.group(place)];
    if (!group) return;
    const size = keyEnd - keyStart + (valueEnd ?? valueStart) - valueStart;
    const replacedBytes = table.liveBytes(place);
    table.addRevision(place, size, valueEnd === null);
    this.revisions++;
    group.keys += Number(valueEnd !== null) - Number(replacedBytes > 0);
    group.liveBytes += table.liveBytes(place) - replacedBytes;
    group.totalBytes += size;
    group.unsampledBytes += size;

    const keyBytes = table.totalBytes(place);
    const named = keyBytes > group.floorBytes ? this.named(group, place, bytes, keyStart, keyEnd) : undefined;
    const isDue =
      group.unsampledBytes >= SAMPLE_EVERY * group.totalBytes ||
      (named !== undefined && keyBytes - named.sampledAtBytes >= SAMPLE_EVERY * keyBytes);
    const isAffordable = this.samples < FREE_SAMPLES + SAMPLES_PER_REVISION * this.revisions;
    if (valueEnd === null || !isDue || !(isAffordable || group.writers.size === 0)) return;
    const writer = this.sample(group, bytes.subarray(valueStart, valueEnd));
    if (named) Object.assign(named, { writer, sampledAtBytes: keyBytes });
  }

  /** The whole database in a bounded number of rows, which add up to it. */
  shares(): StoredShare[] {
    const { table } = this;
    const bytesOf = (groups: readonly Group[]): number => sumBy(groups, ({ totalBytes }) => totalBytes);
    const byPrefix = [...this.groupNumbers.values()].map((numbers) =>
      largest(
        [...numbers.values()].flatMap((number) => this.groups[number] ?? []),
        ({ totalBytes }) => totalBytes,
        MAX_GROUPS,
      ),
    );
    const prefixes = largest(byPrefix, bytesOf, SHOWN.prefixes);
    const groups = new Set([
      ...prefixes.flatMap((own) => own.slice(0, 3)),
      ...largest(prefixes.flat(), ({ totalBytes }) => totalBytes, SHOWN.groups),
    ]);
    const keysOf = (group: Group, count: number): number[] =>
      largest(group.named.keys(), (place) => table.totalBytes(place), count);
    const keys = new Set([
      ...[...groups].flatMap((group) => keysOf(group, 1)),
      ...largest(
        [...groups].flatMap((group) => keysOf(group, KEYS_IN_A_GROUP)),
        (place) => table.totalBytes(place),
        SHOWN.keys,
      ),
    ]);
    const others = byPrefix.filter((own) => !prefixes.includes(own)).flat();
    return [
      ...[...groups].flatMap((group) => this.sharesOfGroup(group, keys)),
      ...prefixes.flatMap((own) =>
        restOf(
          own.filter((group) => !groups.has(group)),
          own[0]?.prefix ?? OTHER_PREFIX,
          null,
        ),
      ),
      ...restOf(others, OTHER_PREFIX, null),
    ].sort((a, b) => b.liveBytes + b.historyBytes - a.liveBytes - a.historyBytes);
  }

  private sharesOfGroup(group: Group, shownKeys: ReadonlySet<number>): StoredShare[] {
    const { prefix, namespace, isEncrypted } = group;
    const own = [...group.named]
      .filter(([place]) => shownKeys.has(place))
      .map(([place, { key, writer }]): StoredShare => {
        const liveBytes = this.table.liveBytes(place);
        const historyBytes = this.table.totalBytes(place) - liveBytes;
        const figures = { keys: Number(liveBytes > 0), liveBytes, historyBytes };
        return { prefix, namespace, key, writer, ...figures, ...(isEncrypted && { isEncrypted }) };
      });
    return [...own, ...restOf([group], prefix, namespace, own)];
  }

  private groupOfKey({ bytes, dataView }: Wire, start: number, end: number): number {
    let folderEnd = end;
    while (folderEnd > start && bytes[folderEnd - 1] !== SLASH) folderEnd--;
    const hash = hashOf(dataView, start, folderEnd);
    const known = this.groupsOfFolders.get(hash);
    if (known !== undefined) return known;
    const place = placeOfKey(nameAt(bytes, start, end));
    const number = this.groupNumber(place);
    // A key such as /registry/health is a prefix of its own, which its folder does not decide.
    if (place.prefix.endsWith("/") && this.groupsOfFolders.size < MAX_GROUPS) this.groupsOfFolders.set(hash, number);
    return number;
  }

  /** Past the limits, a new namespace counts with its resource, and a new resource with all other such. */
  private groupNumber({ prefix, namespace }: Pick<Share, "prefix" | "namespace">): number {
    const known = this.groupNumbers.get(prefix);
    const number = known?.get(namespace);
    if (number !== undefined) return number;
    if (!known && prefix !== OTHER_PREFIX && this.groupNumbers.size >= MAX_PREFIXES)
      return this.groupNumber({ prefix: OTHER_PREFIX, namespace: null });
    if (namespace !== null && this.groups.length >= MAX_GROUPS) return this.groupNumber({ prefix, namespace: null });
    this.groupNumbers.set(prefix, (known ?? new Map()).set(namespace, this.groups.length));
    const figures = { keys: 0, liveBytes: 0, totalBytes: 0, floorBytes: 0, unsampledBytes: 0 };
    return (
      this.groups.push({ prefix, namespace, ...figures, named: new Map(), writers: new Map(), isEncrypted: false }) - 1
    );
  }

  /** A key's total only grows, so one that ends among the largest is taken in at its last revision, at the latest. */
  private named(group: Group, place: number, bytes: Buffer, keyStart: number, keyEnd: number): NamedKey {
    const known = group.named.get(place);
    if (known) return known;
    if (group.named.size >= 2 * KEYS_IN_A_GROUP) {
      const ranked = largest(group.named.keys(), (other) => this.table.totalBytes(other), group.named.size);
      for (const smaller of ranked.slice(KEYS_IN_A_GROUP)) group.named.delete(smaller);
      group.floorBytes = this.table.totalBytes(ranked[KEYS_IN_A_GROUP - 1] ?? place);
    }
    const named = { key: nameAt(bytes, keyStart, keyEnd), writer: null, sampledAtBytes: 0 };
    group.named.set(place, named);
    return named;
  }

  /** Who last changed the object. A manager with no time may have done so later, and then nobody is named. */
  private sample(group: Group, value: Buffer): string | null {
    this.samples++;
    const authorship = authorshipOf(value);
    const writer = typeof authorship === "object" && !authorship.hasUntimed ? authorship.manager : null;
    group.isEncrypted ||= authorship === "encrypted";
    if (group.writers.has(writer) || group.writers.size < MAX_WRITERS_IN_A_GROUP)
      group.writers.set(writer, (group.writers.get(writer) ?? 0) + group.unsampledBytes);
    group.unsampledBytes = 0;
    return writer;
  }
}

/** One row for these groups, less the keys that have rows of their own. None if nothing is left. */
function restOf(
  groups: readonly Group[],
  prefix: string,
  namespace: string | null,
  own: StoredShare[] = [],
): StoredShare[] {
  const liveBytes = sumBy(groups, (group) => group.liveBytes) - sumBy(own, (share) => share.liveBytes);
  const historyBytes =
    sumBy(groups, (group) => group.totalBytes - group.liveBytes) - sumBy(own, (share) => share.historyBytes);
  const keys = sumBy(groups, (group) => group.keys) - sumBy(own, (share) => share.keys);
  const isEncrypted = groups.some((group) => group.isEncrypted);
  const share = { prefix, namespace, key: null, writer: mainWriter(groups), keys, liveBytes, historyBytes };
  return liveBytes + historyBytes > 0 ? [{ ...share, ...(isEncrypted && { isEncrypted }) }] : [];
}
