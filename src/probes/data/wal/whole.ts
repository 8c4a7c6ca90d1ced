import { setTimeout as sleep } from "node:timers/promises";
import type { DataFile, DataFiles } from "../files.ts";
import type { Damage } from "../reading.ts";
import type { RaftLog, WalName } from "./log.ts";
import { type Cursor, RecordReader, type Stop } from "./records.ts";

/** Damage in one of the WAL's files. */
export interface WalFault extends Pick<Damage, "offset" | "kind" | "how"> {
  readonly file: WalName;
  /** No good record follows it in its file. */
  readonly isAtEnd: boolean;
}

export interface WalScan {
  readonly faults: readonly WalFault[];
  /** It grew while it was read, so an etcd is running on it. */
  readonly isGrowing: boolean;
}

/** A running etcd finishes a record well within this. */
const SECOND_LOOK_MS = 100;

/** Null if the stop is only the end of what was written. */
async function faultAt(
  reader: RecordReader,
  file: DataFile,
  offset: number,
  stop: Stop,
  isLast: boolean,
): Promise<Pick<WalFault, "kind" | "how"> | null> {
  if (stop.at === "zeros") return (await reader.hasBytesFrom(offset)) ? { kind: "wal-corrupt", how: "zeros" } : null;
  if (!("frameEnd" in stop)) return null;
  const { frameEnd } = stop;
  const isTorn =
    isLast &&
    frameEnd !== null &&
    !(await reader.hasBytesFrom(frameEnd)) &&
    (frameEnd > file.sizeBytes || (await reader.hasUnwrittenSector(offset, frameEnd)));
  return isTorn ? { kind: "wal-torn-tail", how: "torn" } : { kind: "wal-corrupt", how: "bad-record" };
}

/** Reads on past damage, to learn how far the WAL once went. Returns whether any good record follows. */
async function readPast(reader: RecordReader, cursor: Cursor, first: Stop, log: RaftLog): Promise<boolean> {
  // What looks like a record there could lie inside a stored value, so no key is taken from it.
  const { counter } = log;
  log.counter = null;
  let hasMore = false;
  for (let stop = first; stop.at !== "end-of-file"; ) {
    const next = stop.at === "bad-checksum" ? stop.frameEnd : await reader.nextFrame(cursor.offset + 8);
    cursor.crc = stop.at === "bad-checksum" ? stop.crc : null;
    if (next === null) break;
    cursor.offset = next;
    stop = await reader.read(cursor, (...record) => {
      hasMore = true;
      log.take(...record);
    });
  }
  log.counter = counter;
  return hasMore;
}

/** Reads all of a WAL into `log`. `isRunning`: its end is being written, so nothing there is damage. */
export async function scanWal(
  files: DataFiles,
  folder: string,
  names: readonly WalName[],
  log: RaftLog,
  isRunning: boolean,
  pause: (ms: number) => Promise<void> = sleep,
): Promise<WalScan> {
  const faults: WalFault[] = [];
  let isGrowing = false;
  let crc: number | null = null;
  for (const [place, name] of names.entries()) {
    const isLast = place === names.length - 1;
    const previous = names[place - 1];
    if (previous && name.sequence !== previous.sequence + 1) {
      faults.push({ file: previous, offset: null, kind: "wal-gap", how: "file-missing", isAtEnd: false });
      crc = null;
    }
    const cursor: Cursor = { offset: 0, crc };
    const wasRead = await files.withFile(`${folder}/${name.name}`, async (file) => {
      const reader = new RecordReader(file);
      const stop = await reader.read(cursor, log.take);
      if (isLast && isRunning) return true;
      const { offset } = cursor;
      const fault = await faultAt(reader, file, offset, stop, isLast);
      if (!fault) return true;
      if (isLast) {
        await pause(SECOND_LOOK_MS);
        await new RecordReader(file).read(cursor, log.take);
        isGrowing = cursor.offset > offset;
        if (isGrowing) return true;
      }
      const hasMore = await readPast(reader, cursor, stop, log);
      // A false length can make a record in the middle look like the last one.
      const isMisread = hasMore && fault.kind === "wal-torn-tail";
      faults.push({
        ...fault,
        ...(isMisread && { kind: "wal-corrupt", how: "bad-record" }),
        file: name,
        offset,
        isAtEnd: !hasMore,
      });
      return false;
    });
    // A running etcd may have purged the file since it was listed.
    crc = wasRead ? cursor.crc : null;
  }
  return { faults, isGrowing };
}
