import type { FactOf, MemberDetails } from "../facts.ts";
import { durationField, type LogRecord } from "../formats/record.ts";
import { parseDuration } from "../time/duration.ts";
import type { MessageRow } from "./row.ts";
import { dataFolderOf } from "./settings.ts";

function databaseSize({ fields }: LogRecord): MemberDetails {
  return {
    databaseBytes: fields.number("current-db-size-bytes") ?? fields.number("backend-size-bytes"),
    databaseInUseBytes: fields.number("current-db-size-in-use-bytes") ?? fields.number("backend-size-in-use-bytes"),
    settings: dataFolderOf(fields.text("path")),
  };
}

function snapshotRow(what: FactOf<"snapshot">["what"], meaning: string, message: string, older: string): MessageRow {
  return {
    messages: [message],
    patterns: [new RegExp(`^${older}`)],
    meaning,
    examples: [older],
    fact: () => ({ kind: "snapshot", what }),
  };
}

export const storageRows: readonly MessageRow[] = [
  {
    messages: ["compact tree index"],
    patterns: [/^store\.index: compact (\d+)/],
    meaning: "A compaction of old revisions has begun.",
    examples: ["store.index: compact 9"],
    fact: () => ({ kind: "maintenance", job: "compaction", tookMs: null }),
    details: ({ fields }, [, revision]) => ({ compactsTo: revision ? Number(revision) : fields.number("revision") }),
  },
  {
    messages: ["finished scheduled compaction"],
    patterns: [/^finished scheduled compaction at \d+ \(took ([^)]{1,40})\)/],
    meaning: "A compaction is done.",
    examples: ["finished scheduled compaction at 9 (took 1ms)"],
    fact: ({ fields }, [, took]) => ({
      kind: "maintenance",
      job: "compaction",
      tookMs: took ? parseDuration(took) : durationField(fields, "took"),
    }),
    details: databaseSize,
  },
  {
    messages: ["defragmenting", "starting to defragment the storage backend..."],
    meaning: "A defragmentation has begun, and blocks this member.",
    fact: () => ({ kind: "maintenance", job: "defrag", tookMs: null }),
    details: databaseSize,
  },
  {
    messages: ["finished defragmenting directory", "defragmented", "finished defragmenting the storage backend"],
    meaning: "A defragmentation is over.",
    fact: ({ fields }) => ({ kind: "maintenance", job: "defrag", tookMs: durationField(fields, "took") || 0 }),
    details: databaseSize,
  },
  {
    messages: ["recovered v3 backend from snapshot", "recovered v3 backend"],
    meaning: "The database was opened.",
    details: databaseSize,
  },
  {
    messages: ["restore consistentIndex"],
    meaning: "The database has applied raft's entries up to this index, and they are not applied again.",
    details: ({ fields }) => ({ lastIndex: { of: "database", index: fields.number("index") ?? 0 } }),
  },
  {
    messages: ["enabled backend quota", "enabled backend quota with default value"],
    meaning: "The limit on the database's size.",
    details: ({ fields }) => ({ quotaBytes: fields.number("quota-size-bytes") }),
  },
  snapshotRow(
    "sending",
    "The leader is sending its database to a member that fell behind.",
    "sending database snapshot",
    "start to send database snapshot",
  ),
  snapshotRow(
    "applying",
    "This member is replacing its database with the leader's.",
    "applying snapshot",
    "applying snapshot at index",
  ),
  snapshotRow(
    "backup",
    "A client is taking a backup.",
    "sending database snapshot to client",
    "sending database snapshot to client",
  ),
];
