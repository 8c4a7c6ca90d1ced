import { storedParts, writtenParts } from "../store/data/breakdown.ts";
import { type DataFolder, storedVotersOf } from "../store/data/folders.ts";
import { growthOf } from "../store/data/growth.ts";
import { type Writes, watchedMs, writesIn } from "../store/data/writes.ts";
import type { Member } from "../store/selectors/members.ts";
import type { State } from "../store/state.ts";
import { formatIso } from "../text/format.ts";

const LARGEST_KEYS = 20;

function writersJson(writes: Writes | null) {
  return writtenParts(writes?.shares ?? []).map(
    ({ prefix, writer, writes: count, bytes, hottestKey, isEncrypted }) => ({
      prefix,
      writer,
      writes: Math.round(count),
      bytes: writes?.source === "audit" ? null : Math.round(bytes),
      hottestKey,
      encrypted: isEncrypted,
    }),
  );
}

function databaseJson({ header, contents }: DataFolder) {
  if (!header || !contents) return null;
  const { revision, sizeBytes, inUseBytes, liveKeys, liveBytes, historyBytes, afterCompactAndDefragBytes, shares } =
    contents;
  return {
    readAt: formatIso(contents.atMs),
    accuracy: contents.accuracy,
    revision,
    compactedRevision: contents.compactedRevision,
    appliedIndex: header.appliedIndex,
    sizeBytes,
    inUseBytes,
    liveKeys,
    liveBytes,
    historyBytes,
    afterCompactAndDefragBytes,
    alarms: header.alarms,
    members: header.members,
    contents: storedParts(shares).map(({ prefix, keys, liveBytes, historyBytes, writer }) => ({
      prefix,
      keys,
      liveBytes,
      historyBytes,
      writer,
    })),
    largestKeys: shares
      .filter(({ key }) => key !== null)
      .slice(0, LARGEST_KEYS)
      .map(({ key, liveBytes, historyBytes, writer }) => ({ key, liveBytes, historyBytes, writer })),
  };
}

/** Undefined, which leaves the field out, unless the member's data folder or backup was read. */
export function dataJson(state: State, member: Member) {
  const { data } = member;
  if (!data) return undefined;
  const writes = writesIn(state, [member], null);
  const own = writes?.member === member ? writes : null;
  return {
    path: data.path,
    isBackup: data.isBackup,
    problem: data.problem,
    voters: storedVotersOf(data),
    database: databaseJson(data),
    wal: data.wal && {
      ...data.wal,
      watchedMs: own?.source === "wal" ? Math.round(watchedMs(own)) : null,
      writers: writersJson(own),
      otherRequests: data.wholeWal?.others ?? null,
      writesAfterDatabase: data.wholeWal?.writesAfterDatabase ?? null,
    },
    damage: (data.damage?.found ?? []).map(({ file, offset, kind, stopsEtcd }) => ({ file, offset, kind, stopsEtcd })),
  };
}

/** How fast the database grows, beside its size. */
export function growthJson(member: Member, nowMs: number) {
  const growth = growthOf(member, nowMs);
  return {
    growthBytesPerSecond: growth && Math.round(growth.bytesPerSecond),
    fullInMs: typeof growth?.leftMs === "number" ? Math.round(growth.leftMs) : null,
  };
}

/** The writes in the audit logs that were given. */
export function auditedWritersJson(state: State) {
  return writersJson(writesIn(state, [], null));
}
