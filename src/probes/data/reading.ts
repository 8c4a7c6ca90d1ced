import * as z from "zod/mini";

const count = z.number().check(z.nonnegative());
const maybe = z.nullable(count);
const name = z.string().check(z.maxLength(4096));
const id = z.string().check(z.regex(/^[0-9a-f]{1,16}$/));

/**
 * One row of a breakdown. The rows never overlap, so they add up to the whole. A row with no key stands for the keys
 * of its namespace that have no row of their own, and one with no namespace either for the rest of its prefix.
 */
const share = {
  /** A Kubernetes resource, or elsewhere the start that keys have in common. Empty for all that did not fit. */
  prefix: name,
  namespace: z.nullable(name),
  key: z.nullable(name),
  /** Any client can choose its own name, so this is only likely. Null if it is not known. */
  writer: z.nullable(name),
  /** The values are encrypted at rest, which hides the writer. */
  isEncrypted: z.optional(z.boolean()),
};

/** Bytes are those of keys and values. */
const writeShare = z.object({ ...share, writes: count, bytes: count });
const storedShare = z.object({ ...share, keys: count, liveBytes: count, historyBytes: count });

/** What the database's small buckets say, which takes a few pages to read. */
const header = z.object({
  /** The size that etcd holds against its quota. */
  sizeBytes: count,
  /** The last raft entry that the database holds. */
  appliedIndex: maybe,
  compactedRevision: maybe,
  clusterVersion: z.nullable(name),
  alarms: z.array(z.enum(["NOSPACE", "CORRUPT"])),
  members: z.array(z.object({ id, name: z.nullable(name), peerUrls: z.array(name), isLearner: z.boolean() })),
});

/** What a walk through every revision found. */
const contents = z.object({
  revision: count,
  sizeBytes: count,
  inUseBytes: count,
  liveKeys: count,
  liveBytes: count,
  historyBytes: count,
  afterCompactAndDefragBytes: count,
  /** `about`: etcd wrote during the walk. `partial`: damaged pages were passed over. */
  accuracy: z.enum(["exact", "about", "partial"]),
  shares: z.array(storedShare),
});

const wal = z.object({
  firstIndex: count,
  lastIndex: count,
  lastTerm: count,
  commitIndex: count,
});

/** What only a reading of all the WAL's files can tell. */
const wholeWal = z.object({
  shares: z.array(writeShare),
  /** Requests that write no key. */
  others: z.object({ leases: count, compactions: count, alarms: count, auth: count }),
  /** The index of the raft snapshot from which etcd would start, or zero. */
  snapshotIndex: count,
  /** Null if the WAL no longer holds the whole membership. */
  voters: z.nullable(z.array(id)),
  /** The most writes that the WAL holds and the database lacks. Null if the database or the WAL's end is unreadable. */
  writesAfterDatabase: maybe,
  /** The old v2 API keeps its keys in the WAL and the raft snapshots, and never in the database. */
  hasV2Keys: z.boolean(),
  /** A database that the leader sent is newer than `db`, and etcd would start from it. */
  hasNewerDatabase: z.boolean(),
});

const damage = z.object({
  /** From the data folder, or a backup's own name. */
  file: name,
  /** Where the first bad frame or page starts. */
  offset: maybe,
  kind: z.enum(["wal-torn-tail", "wal-corrupt", "wal-gap", "db-corrupt", "db-cut", "db-missing", "snapshot-hash"]),
  /** Finer than `kind`. */
  how: z.enum([
    "torn",
    "bad-record",
    "zeros",
    "file-missing",
    "behind-database",
    "bad-meta",
    "bad-page",
    "cut",
    "missing",
    "behind-snapshot",
    "wrong-hash",
  ]),
  /** etcd cannot start with it, or cannot write. */
  stopsEtcd: z.boolean(),
  /** Where all the damage lies before the last raft snapshot: the WAL files that etcd can do without. */
  spareFiles: z.optional(z.array(name)),
});

/**
 * The reply of the data probe: the parts that one look at a data folder or a backup has read. Recordings store it as
 * JSON. It holds counts, key names and writers' names, and never a byte of a stored value beyond those.
 */
export const dataReading = z.object({
  /** As etcd's host knows it. */
  path: name,
  isBackup: z.optional(z.boolean()),
  /** A backup ends in a checksum, and a plain copy of a database does not. */
  hasChecksum: z.optional(z.boolean()),
  isRunning: z.optional(z.boolean()),
  id: z.optional(id),
  clusterId: z.optional(id),
  header: z.optional(header),
  contents: z.optional(contents),
  /** The state of a walk that has no result yet. A number is the share that is done. */
  walk: z.optional(z.union([count, z.enum(["held-for-stall", "not-over-ssh", "failed"])])),
  wal: z.optional(wal),
  wholeWal: z.optional(wholeWal),
  /** What was added to the WAL in the interval that ends with this reply. */
  writes: z.optional(z.object({ intervalMs: count, shares: z.array(writeShare) })),
  damage: z.optional(z.array(damage)),
});

export type DataReading = z.infer<typeof dataReading>;
export type WriteShare = z.infer<typeof writeShare>;
export type StoredShare = z.infer<typeof storedShare>;
export type Share = Pick<WriteShare, keyof typeof share>;
export type DatabaseHeader = z.infer<typeof header>;
export type Contents = z.infer<typeof contents>;
export type WalPosition = z.infer<typeof wal>;
export type WholeWal = z.infer<typeof wholeWal>;
export type Damage = z.infer<typeof damage>;

/** A string says why the text is no data. */
export function parseDataReading(text: string): DataReading | string {
  try {
    return dataReading.parse(JSON.parse(text));
  } catch {
    return "the recorded counts are damaged";
  }
}
