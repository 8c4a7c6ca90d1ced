import { isEqual } from "es-toolkit";
import type { LineRef } from "../../parse/events.ts";
import type { Contents, DatabaseHeader, DataReading } from "../../probes/data/reading.ts";
import { parseDataReading } from "../../probes/data/reading.ts";
import type { Reply } from "../../probes/types.ts";
import type { StreamRef } from "../../sources/source.ts";
import { addLook, newWriteHistory, type WriteHistory } from "./write-history.ts";

/** The time is NO_TIME for what was read from a stopped member or a backup: those files hold no time. */
type Timed<Part> = Part & { readonly atMs: number };

/** What is known of one data folder or backup. */
export interface DataFolder {
  /** Its `origin` is the key of the log's stream, if it was found through that member's process. */
  readonly ref: StreamRef;
  path: string;
  isBackup: boolean;
  hasChecksum: boolean;
  /** As of the last reading of the whole folder. */
  isRunning: boolean;
  id: string | null;
  clusterId: string | null;
  header: Timed<DatabaseHeader> | null;
  /** The first reading of the alarms, and each that differs from the one before, oldest first. */
  readonly alarmChanges: Timed<Pick<DatabaseHeader, "alarms">>[];
  /** The database's size over time, oldest first. */
  readonly sizes: Timed<Pick<DatabaseHeader, "sizeBytes">>[];
  contents: Timed<Contents & Pick<DatabaseHeader, "compactedRevision">> | null;
  walk: NonNullable<DataReading["walk"]> | null;
  wal: NonNullable<DataReading["wal"]> | null;
  wholeWal: NonNullable<DataReading["wholeWal"]> | null;
  /** Null until the whole folder has been checked. */
  damage: Timed<{ readonly found: NonNullable<DataReading["damage"]> }> | null;
  /** Those seen while following. */
  readonly writes: WriteHistory;
  /** Why the latest look found nothing. */
  problem: string | null;
}

const MAX_FOLDERS = 100;
const MAX_ALARM_CHANGES = 100;
const MAX_SIZES = 400;

function folderFor(folders: DataFolder[], ref: StreamRef): DataFolder {
  const known = folders.find((folder) => folder.ref.key === ref.key && folder.ref.origin === ref.origin);
  if (known) return known;
  const folder: DataFolder = {
    ref,
    path: ref.key,
    isBackup: false,
    hasChecksum: false,
    isRunning: false,
    id: null,
    clusterId: null,
    header: null,
    alarmChanges: [],
    sizes: [],
    contents: null,
    walk: null,
    wal: null,
    wholeWal: null,
    damage: null,
    writes: newWriteHistory(),
    problem: null,
  };
  if (folders.push(folder) > MAX_FOLDERS) folders.shift();
  return folder;
}

function noteHeader(folder: DataFolder, header: DatabaseHeader, atMs: number): void {
  const { alarmChanges, sizes } = folder;
  const { alarms, sizeBytes } = header;
  folder.header = { ...header, atMs };
  if (!isEqual(alarmChanges.at(-1)?.alarms, alarms) && alarmChanges.push({ atMs, alarms }) > MAX_ALARM_CHANGES)
    alarmChanges.shift();
  if (sizes.push({ atMs, sizeBytes }) > MAX_SIZES) sizes.shift();
}

/** Each reply has only the parts that were read, and the others stand. */
export function reduceData(
  folders: DataFolder[],
  { stream, atMs, reply }: { readonly stream: StreamRef; readonly atMs: number; readonly reply: Reply },
): void {
  const folder = folderFor(folders, stream);
  const reading = "text" in reply ? parseDataReading(reply.text) : reply.problem;
  folder.problem = typeof reading === "string" ? reading : null;
  if (typeof reading === "string") return;
  const { header, contents, writes, damage } = reading;
  // The folder now holds another member, as after `kubeadm reset`.
  if (reading.id && folder.id && (reading.id !== folder.id || reading.clusterId !== folder.clusterId))
    Object.assign(folder, { header: null, contents: null, wholeWal: null, damage: null });
  folder.path = reading.path;
  folder.isBackup = reading.isBackup ?? false;
  folder.hasChecksum = reading.hasChecksum ?? false;
  folder.isRunning = reading.isRunning ?? folder.isRunning;
  folder.id = reading.id ?? folder.id;
  folder.clusterId = reading.clusterId ?? folder.clusterId;
  folder.wal = reading.wal ?? folder.wal;
  folder.walk = reading.walk ?? (contents || damage ? null : folder.walk);
  if (damage) {
    // What a check of the whole folder could not read is no longer known.
    Object.assign(folder, { header: null, contents: null, wholeWal: reading.wholeWal ?? null });
    const isSame = damage.length > 0 && isEqual(folder.damage?.found, damage);
    if (!isSame) folder.damage = { atMs, found: damage };
  }
  if (header) noteHeader(folder, header, atMs);
  if (contents) folder.contents = { ...contents, compactedRevision: header?.compactedRevision ?? null, atMs };
  if (writes) addLook(folder.writes, { startMs: atMs - writes.intervalMs, endMs: atMs, shares: writes.shares });
}

/** Stands in for a log line as evidence. These files have no lines, so its number is zero. */
export function evidenceIn({ ref, isBackup }: DataFolder, file: string, offset: number | null, text: string): LineRef {
  return { source: isBackup ? ref.key : `${ref.key}/${file}`, line: 0, offset: offset ?? 0, text };
}

/** What the member calls itself, by its own list of members. */
export function storedNameOf({ id, header }: DataFolder): string | null {
  return header?.members.find((member) => member.id === id)?.name ?? null;
}

/** The IDs of the voters. The WAL is ahead of the database, where it still holds the whole membership. */
export function storedVotersOf({ header, wholeWal }: DataFolder): string[] {
  const inDatabase = (header?.members ?? []).filter(({ isLearner }) => !isLearner).map(({ id }) => id);
  // A change in the WAL may never have been committed, so the larger of the two lists is the safe one.
  return (wholeWal?.voters?.length ?? 0) > inDatabase.length ? (wholeWal?.voters ?? []) : inDatabase;
}
