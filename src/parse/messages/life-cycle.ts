import type { Fact, FactOf } from "../facts.ts";
import type { LogRecord } from "../formats/record.ts";
import { ID, type MessageRow, OTHER, quoted, quotedEnds } from "./row.ts";
import { dataFolderOf, flagValue, settingsInArgs, settingsInFields } from "./settings.ts";

const REMOVED = "the member has been permanently removed from the cluster";

function milestone(reached: FactOf<"milestone">["reached"]): () => Fact {
  return () => ({ kind: "milestone", reached });
}

const MAX_DUMP_LENGTH = 100;

/** A Go error gives its cause last, where a printed struct before it would push it out of the quote. */
function withoutDump(error: string): string {
  const [from, to] = [error.indexOf("{"), error.lastIndexOf("}: ")];
  return from >= 0 && to - from > MAX_DUMP_LENGTH ? `${error.slice(0, from)}{…${error.slice(to)}` : error;
}

/** Fields of a fatal line that say what its error is about. */
const TELLING_FIELDS = [
  "path",
  "dir",
  "arch",
  "current-server-version",
  "determined-cluster-version",
  "environment-variable",
];

/** etcd ends most failed starts with "discovery failed", whatever went wrong: the cause is in `error`. */
function realError({ message, fields }: LogRecord): string {
  const error = fields.text("error");
  const isGeneric = /^(?:discovery failed|failed to start etcd)$/.test(message);
  const text = withoutDump(!error ? message : isGeneric ? error : `${message}: ${error}`);
  const about = TELLING_FIELDS.flatMap((name) => {
    const value = fields.text(name);
    return value && !error?.includes(value) ? `${name.replaceAll("-", " ")} ${value}` : [];
  });
  return quotedEnds(about.length > 0 ? `${text} (${about.join(", ")})` : text);
}

/** These tell a failed start from a crash where the log has only its last lines. */
const ONLY_AT_START =
  /^(?:discovery failed|failed to (?:recover|open WAL|read WAL|repair WAL|list data)|invalid downgrade|recovering backend|(?:open|read) wal error|\w+ found data inconsistency with peers)/;

/** Any line at these levels ends the process, whatever its message. `isFatal` is for a line that has no level. */
export function fatalOf(record: LogRecord, isFatal = false): Fact | null {
  const { level } = record;
  if (level !== "fatal" && level !== "panic" && !(isFatal && level === "")) return null;
  return {
    kind: "fatal",
    how: level || "fatal",
    error: realError(record),
    isAtStart: ONLY_AT_START.test(record.message),
  };
}

/** For an error after which a start cannot go on. A paste often ends before the fatal line that repeats it. */
export function startGivenUp(record: LogRecord): Fact {
  return { kind: "fatal", how: "fatal", error: realError(record), isAtStart: true, awaitsFatalLine: true };
}

export const lifeCycleRows: readonly MessageRow[] = [
  {
    messages: ["Running:"],
    meaning: "etcd was started, with these flags.",
    fact: () => ({ kind: "start", isBanner: false }),
    details: ({ fields }) => ({
      name: flagValue(fields.list("args"), "name"),
      settings: settingsInArgs(fields.list("args")),
    }),
  },
  {
    messages: ["starting an etcd server"],
    patterns: [/^etcd Version: (\S{1,40})/],
    meaning: "etcd is starting, with these settings.",
    examples: ["etcd Version: 3.3.15"],
    fact: () => ({ kind: "start", isBanner: true }),
    details: (record, [, version]) => ({
      version: version ?? record.fields.text("etcd-version"),
      name: record.fields.text("name"),
      quotaBytes: record.fields.number("quota-backend-bytes") || record.fields.number("quota-size-bytes") || null,
      settings: settingsInFields(record),
    }),
  },
  {
    patterns: [/^name = (\S{1,253})$/],
    meaning: "This member's name.",
    examples: ["name = cp1"],
    details: (_, [, name]) => ({ name }),
  },
  {
    messages: ["starting etcd server"],
    meaning: "The server is starting.",
    details: ({ fields }) => ({ version: fields.text("local-server-version") }),
  },
  { messages: ["opened backend db"], meaning: "The database was opened.", fact: milestone("database") },
  {
    messages: ["starting local member", "restarting local member"],
    patterns: [...["starting", "restarting"].map((verb) => new RegExp(`^${verb} member ${ID} in cluster ${ID}`))],
    meaning: "Raft is starting: afresh, or on a restart from the data folder.",
    examples: ["starting member a1 in cluster c1", "restarting member a1 in cluster c1"],
    fact: ({ message }) => ({ kind: "milestone", reached: message.startsWith("re") ? "old-raft" : "new-raft" }),
    details: (_, [, id, clusterId]) => ({ id, clusterId }),
  },
  {
    messages: ["forcing restart member"],
    patterns: [/^forcing restart of member ([0-9a-f]{1,16}) in cluster ([0-9a-f]{1,16})/],
    meaning: "--force-new-cluster is dropping every other member.",
    examples: ["forcing restart of member a1 in cluster c1"],
    fact: milestone("forced-raft"),
    details: (_, [, id, clusterId]) => ({ id, clusterId }),
  },
  {
    messages: ["triggering snapshot"],
    patterns: [/^start to snapshot \(applied: /],
    meaning: "This member has applied another --snapshot-count entries.",
    examples: ["start to snapshot (applied: 200002, lastsnap: 100001)"],
    fact: milestone("applying"),
  },
  {
    messages: ["published local member to cluster through raft"],
    patterns: [/^published \{Name:\S{1,253} .{0,2000}\} to cluster ([0-9a-f]{1,16})/],
    meaning: "This member has announced itself through raft, and can serve.",
    examples: ["published {Name:cp1 ClientURLs:[]} to cluster c1"],
    // This is what makes etcd ready, and 3.4 under zap has no line of its own for that.
    fact: milestone("serving"),
    details: ({ fields, message }, [, clusterId]) => {
      const attributes = fields.text("local-member-attributes") ?? message;
      const [, name, urls] = /\{Name:(\S{1,253}) (?:ClientURLs:\[([^\]]{1,1000})\])?/.exec(attributes) ?? [];
      return { name, clusterId, settings: urls ? { "advertise-client-urls": quoted(urls.replaceAll(" ", ",")) } : {} };
    },
  },
  {
    messages: ["ready to serve client requests"],
    meaning: "This member can serve clients.",
    fact: milestone("serving"),
  },
  {
    messages: ["failed to publish local member to cluster through raft"],
    patterns: [/^publish error: /],
    meaning: "This member cannot serve until it reaches a quorum.",
    examples: ["publish error: etcdserver: request timed out"],
    fact: () => ({ kind: "blocked", on: "quorum" }),
  },
  {
    patterns: [/^db file is flocked by another process/, /^another etcd process is using/],
    meaning: "Another process holds the database file, or it is slow to open.",
    examples: ["db file is flocked by another process, or taking too long", "another etcd process is using the file"],
    fact: () => ({ kind: "blocked", on: "database-lock" }),
    details: ({ fields }) => ({ settings: dataFolderOf(fields.text("path")) }),
  },
  {
    messages: ["received signal; shutting down"],
    patterns: [/^received (\w{1,40}) signal, shutting down/],
    meaning: "etcd was told to stop.",
    examples: ["received terminated signal, shutting down..."],
    fact: ({ fields }, [, signal]) => ({
      kind: "stop",
      how: "signal",
      signal: quoted(signal ?? fields.text("signal")),
    }),
  },
  {
    messages: ["closed etcd server"],
    meaning: "etcd has shut down.",
    fact: () => ({ kind: "stop", how: "closed", signal: null }),
    details: ({ fields }) => ({ name: fields.text("name") }),
  },
  {
    messages: ["server error", REMOVED],
    meaning: "The server is stopping because of this error.",
    fact: ({ message, fields }) =>
      (fields.text("error") ?? message).includes(REMOVED) ? { kind: "stop", how: "removed", signal: null } : OTHER,
  },
  {
    // Warnings by their level, but etcd exits after each.
    messages: ["failed to start etcd", "failed to verify flags"],
    meaning: "etcd could not start, and exits.",
    fact: (record) => ({
      kind: "fatal",
      how: record.message.endsWith("flags") ? "flags" : "fatal",
      error: realError(record),
      isAtStart: true,
    }),
  },
  {
    patterns: [
      /^flag (?:provided but not defined|needs an argument): /,
      /^invalid (?:boolean )?value ".{0,500}" for (?:flag )?-/,
      /^error verifying flags, /,
    ],
    meaning: "etcd refused a flag, and exits.",
    examples: ["flag provided but not defined: -x", 'invalid value "x" for flag -y', "error verifying flags, x"],
    fact: ({ message }) => ({ kind: "fatal", how: "flags", error: quoted(message), isAtStart: true }),
  },
  {
    patterns: [/^Refusing to run etcd on unsupported architecture/, /^etcd on unsupported platform without /],
    meaning: "etcd refuses to run on this kind of processor, and exits.",
    examples: [
      "Refusing to run etcd on unsupported architecture since ETCD_UNSUPPORTED_ARCH is not set",
      "etcd on unsupported platform without ETCD_UNSUPPORTED_ARCH=arm64 set",
    ],
    // Like a bad flag, it is the only line of its process.
    fact: (record) => ({ kind: "fatal", how: "flags", error: realError(record), isAtStart: true }),
  },
  {
    patterns: [/^unexpected fault address /],
    meaning: "The process read memory that is not there, and the next line is its crash.",
    examples: ["unexpected fault address 0x7f00"],
  },
  {
    patterns: [/^panic: /, /^fatal error: /],
    meaning: "The process crashed.",
    examples: ["panic: x", "fatal error: fault"],
    fact: ({ message }) => ({ kind: "fatal", how: "panic", error: quoted(message), isAtStart: false }),
  },
  {
    // In the journal, 3.4 and older give no level, so their usual fatal errors are known by their words.
    patterns: [
      /^listen tcp \S+ bind: /,
      /^cannot (?:access data directory|write to member directory|fetch cluster info from peer urls)/,
      /^open wal error/,
      /^read wal error/,
      /^member [0-9a-f]+ has already been bootstrapped/,
      /^error validating peerURLs/,
      /^recovering backend from snapshot error/,
      /^tocommit\(\d+\) is out of range/,
    ],
    meaning: "etcd could not start, and exits.",
    examples: [
      "listen tcp :2380: bind: address already in use",
      "cannot access data directory: x",
      "open wal error: x",
      "read wal error (x)",
      "member a1 has already been bootstrapped",
      "error validating peerURLs x",
      "recovering backend from snapshot error: x",
      "tocommit(9) is out of range [lastIndex(0)]",
    ],
    fact: (record) => ({
      kind: "fatal",
      how: "fatal",
      error: realError(record),
      isAtStart: !record.message.startsWith("tocommit"),
    }),
  },
];
