import type { FolderPaths } from "../../probes/data/inspect.ts";
import { growthOf, isNearQuota } from "../../store/data/growth.ts";
import { isFailure } from "../../store/process/runs.ts";
import { type Member, slowPeriodsOf } from "../../store/selectors/members.ts";
import { settingsOf } from "../../store/selectors/settings.ts";
import { SECOND_MS } from "../../text/format.ts";

export interface FolderOfMember extends FolderPaths {
  /** Of the etcd that has it open, if one was found. */
  readonly pid: number | null;
}

/** A process may be in a container, so its folder is reached through its own root. Null if the folder is not known. */
export function folderOf(member: Member, trustsLog: boolean): FolderOfMember | null {
  const { host } = member;
  const sample = host?.latest?.sample;
  const settings = settingsOf(member);
  const pid = sample?.dataDir && host?.problem === null ? sample.pid : null;
  const path = sample?.dataDir ?? (trustsLog ? settings["data-dir"] : undefined);
  if (!path?.startsWith("/") || (pid === null && !trustsLog)) return null;
  const root = pid === null ? "" : `/proc/${pid}/root`;
  const wal = sample?.walDir ?? (settings["wal-dir"]?.startsWith("/") ? settings["wal-dir"] : `${path}/member/wal`);
  return { path, pid, root, snap: `${root}${path}/member/snap`, wal: root + wal };
}

/** Its last run ended in a panic or a fatal error, for which its data may be the reason. */
export function hasFailed({ runs }: Member): boolean {
  return isFailure(runs.at(-1)?.end ?? null);
}

const STALL_OVER_MS = 15 * SECOND_MS;

/** Its disk has just been slow, and a walk would add to that. */
export function isStalling(member: Member, nowMs: number): boolean {
  return slowPeriodsOf(member).some(
    ({ endMs, counts }) =>
      nowMs - endMs < STALL_OVER_MS && counts.fsyncs + counts.measuredSlowSyncs + counts.unansweredScrapes > 0,
  );
}

/** Space is short, or has just been given back, and no walk shows the database as it now is. */
export function needsWalk(member: Member, nowMs: number): boolean {
  const { data, database, quotaBytes } = member;
  const contents = data?.contents;
  const sizeBytes = database?.sizeBytes ?? 0;
  const alarm = data?.alarmChanges.at(-1);
  const used = quotaBytes ? sizeBytes / quotaBytes : 0;
  const leftMs = growthOf(member, nowMs)?.leftMs ?? Number.POSITIVE_INFINITY;
  const isShort = isNearQuota(used, leftMs) || (alarm?.alarms.includes("NOSPACE") ?? false);
  if (!contents) return isShort && data?.walk !== "not-over-ssh" && data?.walk !== "failed";
  const grownBytes = sizeBytes - contents.sizeBytes;
  const stepBytes = (quotaBytes ?? contents.sizeBytes) / 20;
  // The operator's own compaction changes what fills it, and so what to do next.
  const wasCompacted =
    data?.header?.alarms.includes("NOSPACE") && contents.compactedRevision !== data.header.compactedRevision;
  return grownBytes < -stepBytes || (isShort && (grownBytes > stepBytes || !!wasCompacted));
}
