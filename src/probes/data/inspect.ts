import { createHash } from "node:crypto";
import { basename } from "node:path/posix";
import { InputError } from "../../sources/errors.ts";
import { type DatabaseReading, walkDatabase } from "./database/walk.ts";
import type { DataFile, DataFiles } from "./files.ts";
import type { Damage, DataReading, WholeWal } from "./reading.ts";
import { RaftLog, type WalName, walNames } from "./wal/log.ts";
import { scanWal, type WalFault } from "./wal/whole.ts";
import { WriteCounter } from "./wal/writers.ts";

/** Where a member keeps its data. */
export interface FolderPaths {
  /** As etcd's host knows it, for the user and for commands. */
  readonly path: string;
  /** How these two are reached from here. */
  readonly snap: string;
  readonly wal: string;
  /** The process's own root, if they are reached through that. It goes when the process ends. */
  readonly root?: string;
}

const DATABASE = "member/snap/db";
const KEYS_IN_A_WHOLE_WAL = 200;
const READ_BYTES = 256 * 1024;

async function eachChunk(file: DataFile, endOffset: number, take: (chunk: Buffer) => void): Promise<void> {
  const buffer = Buffer.allocUnsafe(READ_BYTES);
  for (let offset = 0, count = 1; offset < endOffset && count > 0; offset += count) {
    count = await file.read(buffer.subarray(0, Math.min(READ_BYTES, endOffset - offset)), offset);
    take(buffer.subarray(0, count));
  }
}

/** A raft snapshot holds the old v2 store as JSON, with the clients' keys under /1/. */
async function holdsV2Keys(file: DataFile): Promise<boolean> {
  const MARK = '"Path":"/1/';
  let [isFound, carried] = [false, ""];
  await eachChunk(file, file.sizeBytes, (chunk) => {
    const text = carried + chunk.toString("latin1");
    isFound ||= text.includes(MARK);
    carried = text.slice(-MARK.length);
  });
  return isFound;
}

const hex16 = (number: number): string => number.toString(16).padStart(16, "0");

/** etcd starts from the newest snapshot that is committed, and has both its record in the WAL and its file. */
function startingSnapshot(log: RaftLog, snapNames: readonly string[]): { index: number; name: string } | undefined {
  return log.snapshots
    .map(({ term, index }) => ({ index, name: `${hex16(term)}-${hex16(index)}.snap` }))
    .findLast(({ index, name }) => index <= log.position.commitIndex && snapNames.includes(name));
}

function walDamage(faults: readonly WalFault[], names: readonly WalName[], snapshotIndex: number): Damage[] {
  // etcd needs the last file that begins at or before the snapshot, and those after it.
  const spare = names.slice(
    0,
    Math.max(
      0,
      names.findLastIndex(({ index }) => index <= snapshotIndex),
    ),
  );
  const areAllSpare = faults.every(({ file, kind }) => spare.includes(file) || kind === "wal-torn-tail");
  return faults.map(({ file, offset, kind, how }) => ({
    file: `member/wal/${file.name}`,
    offset,
    kind,
    how,
    stopsEtcd: kind !== "wal-torn-tail",
    ...(areAllSpare &&
      spare.includes(file) && { spareFiles: spare.slice(0, spare.indexOf(file) + 1).map(({ name }) => name) }),
  }));
}

/** What is wrong between a stopped member's files, though each of them may be sound. */
function mismatches(
  database: DatabaseReading | null,
  log: RaftLog,
  names: readonly WalName[],
  wal: WholeWal,
  isWalSound: boolean,
): Damage[] {
  const { snapshotIndex, hasNewerDatabase } = wal;
  const appliedIndex = database?.header?.appliedIndex ?? 0;
  const gap = (name: WalName | undefined, how: Damage["how"]): Damage[] =>
    name ? [{ file: `member/wal/${name.name}`, offset: null, kind: "wal-gap", how, stopsEtcd: true }] : [];
  const lost = (how: Damage["how"], stopsEtcd: boolean): Damage[] =>
    hasNewerDatabase ? [] : [{ file: DATABASE, offset: null, kind: "db-missing", how, stopsEtcd }];
  return [
    ...(isWalSound && log.position.lastIndex < appliedIndex ? gap(names.at(-1), "behind-database") : []),
    ...(isWalSound && (names[0]?.index ?? 0) > snapshotIndex ? gap(names[0], "file-missing") : []),
    // With no snapshot to miss, etcd starts on an empty database and applies the WAL to it.
    ...(database ? [] : lost("missing", snapshotIndex > 0)),
    ...(appliedIndex > 0 && appliedIndex < snapshotIndex ? lost("behind-snapshot", true) : []),
  ];
}

/** Reads all of a data folder. The database comes first, so that a running member's WAL is never found behind it. */
export async function inspectFolder(
  files: DataFiles,
  { path, snap, wal }: FolderPaths,
  progress?: (share: number) => void,
): Promise<DataReading> {
  const database = await walkDatabase(files, `${snap}/db`, progress);
  const { header, contents, fault } = database ?? {};
  const damage: Damage[] = fault ? [{ file: DATABASE, ...fault, stopsEtcd: true }] : [];
  const names = walNames((await files.list(wal)) ?? []);
  if (names.length === 0) {
    if (!database) throw new InputError(`${path} holds neither a database nor a WAL; etcd has not run there yet`);
    return { path, isRunning: database.isRunning, header, contents, damage };
  }
  const counter = new WriteCounter();
  const appliedIndex = header?.appliedIndex ?? null;
  const log = new RaftLog(counter, appliedIndex ?? undefined);
  const { faults, isGrowing } = await scanWal(files, wal, names, log, database?.isRunning ?? false);
  const isRunning = isGrowing || (database?.isRunning ?? false);
  const snapNames = (await files.list(snap)) ?? [];
  const snapshot = startingSnapshot(log, snapNames);
  const newestSnap = snapNames
    .filter((name) => name.endsWith(".snap"))
    .sort()
    .at(-1);
  const { lastIndex } = log.position;
  const isEndLost = faults.some(
    ({ file, isAtEnd, kind }) => isAtEnd && file === names.at(-1) && kind !== "wal-torn-tail",
  );
  const wholeWal: WholeWal = {
    shares: counter.take(KEYS_IN_A_WHOLE_WAL),
    others: log.others,
    snapshotIndex: snapshot?.index ?? 0,
    voters: log.voters(),
    writesAfterDatabase:
      appliedIndex === null || lastIndex < appliedIndex || isEndLost
        ? null
        : Math.max(0, lastIndex - appliedIndex - [...log.harmless].filter((index) => index <= lastIndex).length),
    hasV2Keys:
      log.hasV2Keys || (newestSnap !== undefined && !!(await files.withFile(`${snap}/${newestSnap}`, holdsV2Keys))),
    hasNewerDatabase: snapNames.some(
      (name) => name.endsWith(".snap.db") && Number.parseInt(name, 16) > (appliedIndex ?? 0),
    ),
  };
  const isWalSound = faults.every(({ kind }) => kind === "wal-torn-tail");
  damage.push(...walDamage(faults, names, wholeWal.snapshotIndex));
  if (!isRunning) damage.push(...mismatches(database, log, names, wholeWal, isWalSound));
  const { id, clusterId, position } = log;
  damage.sort((a, b) => Number(b.stopsEtcd) - Number(a.stopsEtcd));
  return { path, isRunning, id, clusterId, header, contents, wal: position, wholeWal, damage };
}

const CHECKSUM_BYTES = 32;
const SECTOR_BYTES = 512;

/** `etcdctl snapshot save` writes the database and then its SHA-256. Null if the file is a database alone. */
async function matchesChecksum(file: DataFile): Promise<boolean | null> {
  const extraBytes = file.sizeBytes % SECTOR_BYTES;
  if (extraBytes !== CHECKSUM_BYTES) return extraBytes === 0 ? null : false;
  const hash = createHash("sha256");
  await eachChunk(file, file.sizeBytes - CHECKSUM_BYTES, (chunk) => hash.update(chunk));
  const stated = Buffer.alloc(CHECKSUM_BYTES);
  await file.read(stated, file.sizeBytes - CHECKSUM_BYTES);
  return hash.digest().equals(stated);
}

/** Reads a backup, or a plain copy of a database. */
export async function inspectBackup(files: DataFiles, path: string): Promise<DataReading> {
  const database = await walkDatabase(files, path);
  if (!database) throw new InputError(`${path}: no such file or folder`);
  if (database.isForeign) throw new InputError(`${path} is a bbolt database, but not etcd's: it has no bucket of keys`);
  const { header, contents, fault } = database;
  const matches = fault?.kind === "db-cut" ? null : await files.withFile(path, matchesChecksum);
  const faults = [
    ...(fault ? [fault] : []),
    ...(matches === false ? [{ kind: "snapshot-hash", how: "wrong-hash", offset: null } as const] : []),
  ];
  const damage = faults.map((one) => ({ file: basename(path), ...one, stopsEtcd: true }));
  return { path, isBackup: true, hasChecksum: matches !== null, header, contents, damage };
}
