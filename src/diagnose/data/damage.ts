import type { Damage } from "../../probes/data/reading.ts";
import { type DataFolder, evidenceIn } from "../../store/data/folders.ts";
import type { Member } from "../../store/selectors/members.ts";
import { countOf, formatCount } from "../../text/counts.ts";
import { formatBytes } from "../../text/format.ts";
import { storageError } from "../causes/storage/storage-error.ts";
import { type Cluster, subjectOf } from "../cluster.ts";
import { type Finding, findingOf } from "../types.ts";

const MAX_EVIDENCE = 5;

/** What is wrong, as a clause. */
export function damageInWords({ wal, header, wholeWal }: DataFolder, { how, offset }: Damage): string {
  const where = offset === null ? "" : ` at byte ${formatCount(offset)}`;
  switch (how) {
    case "torn":
      return `the WAL's last record is half written${where}`;
    case "bad-record":
      return `a record of the WAL is corrupt${where}`;
    case "zeros":
      return `the WAL has a stretch of zeros${where}, with more records behind it`;
    case "file-missing":
      return "a file of the WAL is missing";
    case "behind-database":
      return `the WAL ends at entry ${wal?.lastIndex}, but the database has applied entry ${header?.appliedIndex}`;
    case "bad-meta":
      return "neither meta page of the database is valid";
    case "bad-page":
      return `a page of the database is corrupt${where}`;
    case "cut":
      return `the database is cut off after ${formatBytes(offset ?? 0)}`;
    case "missing":
      return "the database file is missing";
    case "behind-snapshot":
      return `the database ends at entry ${header?.appliedIndex}, before the raft snapshot at entry ${wholeWal?.snapshotIndex}`;
    case "wrong-hash":
      return "it does not match the checksum at its end";
  }
}

/** The database was read to its end without a fault. */
export function isDatabaseSound({ contents, damage }: DataFolder): boolean {
  return contents !== null && (damage?.found.every(({ kind }) => kind.startsWith("wal-")) ?? false);
}

function consequenceOf({ how, stopsEtcd }: Damage): string {
  if (how === "torn") return "etcd repairs that when it starts, and the write was never acknowledged.";
  if (!stopsEtcd) return "etcd would start without it, and may then lack keys without saying so.";
  if (how === "zeros" || how === "behind-database") return "etcd may start and serve reads, but it cannot take writes.";
  return how === "bad-page" ? "etcd fails when it reads that page." : "etcd cannot start with that.";
}

function whatIsLeft(folder: DataFolder): string {
  const { contents } = folder;
  if (!contents || !isDatabaseSound(folder)) return "";
  return ` The database is sound, with ${countOf(contents.liveKeys, "key")} at revision ${contents.revision}.`;
}

function withDamageOf(cluster: Cluster, member: Member, findings: Finding[]): Finding[] {
  const { data, label } = member;
  const [worst] = data?.damage?.found ?? [];
  if (!data?.damage || !worst) return findings;
  const evidence = data.damage.found
    .slice(0, MAX_EVIDENCE)
    .map((one) => evidenceIn(data, one.file, one.offset, damageInWords(data, one)));
  const what = damageInWords(data, worst);
  const subject = subjectOf(member);
  const remedy = { for: "damaged-folder", subject } as const;
  const isHarmless = worst.kind === "wal-torn-tail";
  const isLogged = ({ ongoing, subject, reason }: Finding): boolean =>
    ongoing && subject?.member === member && (reason === "data-damaged" || reason === "data-lost");
  const confirmed = (found: Finding): Finding => ({
    ...found,
    remedy,
    confidence: "certain",
    summary: `${found.summary} In its data folder, ${what}.${whatIsLeft(data)}`,
    evidence: [...found.evidence, ...evidence],
  });
  if (!isHarmless && findings.some(isLogged))
    return findings.map((found) => (isLogged(found) ? confirmed(found) : found));
  const atMs = data.damage.atMs || member.lastMs;
  const own = findingOf(cluster, storageError, {
    severity: worst.stopsEtcd ? "critical" : isHarmless ? "info" : "warning",
    confidence: "certain",
    reason: "data-damaged",
    variant: "data-folder",
    subject,
    startMs: atMs,
    endMs: atMs,
    ongoing: !isHarmless,
    summary: data.isBackup
      ? `The backup ${label} is not whole: ${what}. Do not restore from it.`
      : `In the data folder of ${label}, ${what}. ${consequenceOf(worst)}${isHarmless ? "" : whatIsLeft(data)}`,
    evidence,
    remedy,
  });
  return [...findings, own];
}

/** Adds what the data folders show to the damage that the logs tell of. Damage that no log shows is a storage error. */
export function withDamage(cluster: Cluster, findings: readonly Finding[]): Finding[] {
  return cluster.members.reduce((known, member) => withDamageOf(cluster, member, known), [...findings]);
}
