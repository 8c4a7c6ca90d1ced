import * as z from "zod/mini";
import { DAY_MS } from "../text/format.ts";

/** A row hands over NaN for a figure that it could not read, which fails here and counts the line as damaged. */
const durationMs = z.number().check(z.gte(0), z.lte(365 * DAY_MS));
const whole = z.number().check(z.gte(0));
const memberId = z.string().check(z.regex(/^[0-9a-f]{1,16}$/));

/** One of the up to three lines that a slow request writes. */
const requestLine = {
  via: z.enum(["apply", "trace", "stats"]),
  durationMs,
  /** How long before the line's own time the request started. */
  startedAgoMs: z.number(),
  isWrite: z.boolean(),
  /** `get`, `list`, `create`, `update`, `delete`, `txn`, `lease revoke` and so on. */
  operation: z.string(),
  key: z.nullable(z.string()),
  sizeBytes: z.nullable(z.number()),
  /** Keys returned or matched by a read. */
  keyCount: z.nullable(z.number()),
  /** Time spent waiting for raft, where the line tells it apart from the request's own work. */
  raftWaitMs: z.nullable(z.number()),
  error: z.nullable(z.string()),
  client: z.nullable(z.string()),
  revision: z.nullable(z.number()),
  thresholdMs: z.nullable(z.number()),
};

/** The names under which the store counts the lines of some trouble, and a cause asks for them. */
const signalName = z.enum([
  "no-space",
  "corruption",
  "storage-error",
  "resource-limit",
  "fd-limit",
  "overload",
  "snapshot-transfer",
  "tls",
  "peer-tls",
  "wrong-password",
  "token-rejected",
  "clock-drift",
  "cluster-id-mismatch",
  "id-mismatch",
  "unlisted-address",
  "unknown-peer",
  "removed-peer",
  "learner-not-ready",
  "change-refused",
  "peer-campaign",
]);
export type SignalName = z.infer<typeof signalName>;

/** The fields of each kind of fact. */
const factShapes = {
  request: requestLine,
  fsync: { durationMs },
  "read-loop": { durationMs, backlog: z.number() },
  "read-retry": { waitedMs: durationMs },
  "late-heartbeat": { gapMs: durationMs },

  role: { role: z.enum(["leader", "follower", "pre-candidate", "candidate"]), term: whole },
  leader: { leader: z.nullable(memberId), previous: z.nullable(memberId), term: z.nullable(whole) },
  /** Further signs of an election that is not getting anywhere. */
  leaderless: { sign: z.enum(["campaign", "stepped-down", "refused", "voted", "late-vote"]), term: z.nullable(whole) },
  /** `lastTerm` is that of the candidate's last entry. A line that was cut lacks the others. */
  "vote-request": { to: z.nullable(memberId), term: z.nullable(whole), lastTerm: whole },
  vote: { from: memberId },
  transfer: {},
  /** The cluster's version was raised from 3.0, which happens once, when the last of its first members has started. */
  "cluster-formed": {},
  /** All the voters, from a line other than raft's configuration. Null means that this member is the only one. */
  voters: { ids: z.nullable(z.array(memberId)) },
  configuration: { voters: z.array(memberId), learners: z.array(memberId) },
  membership: { change: z.enum(["added", "removed"]), id: memberId },
  peer: {
    id: memberId,
    /** `probed`: a failure that the prober saw, some seconds before it says so. */
    state: z.enum(["active", "inactive", "failing", "probed", "dropping"]),
    error: z.string(),
  },

  /** One start logs its command line and then a banner; either may be missing. */
  start: { isBanner: z.boolean() },
  milestone: { reached: z.enum(["database", "new-raft", "old-raft", "forced-raft", "applying", "serving"]) },
  /** Why a start is not getting further. */
  blocked: { on: z.enum(["quorum", "database-lock"]) },
  stop: { how: z.enum(["signal", "removed", "closed", "killed", "out-of-memory"]), signal: z.nullable(z.string()) },
  fatal: {
    how: z.enum(["fatal", "panic", "flags"]),
    error: z.string(),
    isAtStart: z.boolean(),
    /** etcd has given up, but its fatal line is still to come. */
    awaitsFatalLine: z.optional(z.boolean()),
  },
  /** systemd saw the process exit with a failure. */
  exit: { unit: z.string(), status: z.string() },

  maintenance: { job: z.enum(["compaction", "defrag"]), tookMs: z.nullable(durationMs) },
  snapshot: { what: z.enum(["sending", "applying", "backup"]) },
  signal: {
    id: signalName,
    /** `differs` is one peer's hash, from a check that logs every peer that differs. */
    state: z.enum(["seen", "differs", "raised", "cleared"]),
    detail: z.string(),
    fields: z.record(z.string(), z.string()),
    peer: z.nullable(memberId),
  },
  /** Whichever of these signals stands is over. The line does not say that any did. */
  "all-clear": { ids: z.array(signalName) },

  /** It drives nothing. `weight` is what its row says of it, where that differs from its level. */
  other: { weight: z.optional(z.enum(["routine", "warning", "failure"])) },
};

type Shapes = typeof factShapes;
type Fields<Shape extends z.core.$ZodShape> = keyof Shape extends never ? unknown : z.infer<z.ZodMiniObject<Shape>>;
export type Fact = { [Kind in keyof Shapes]: { kind: Kind } & Fields<Shapes[Kind]> }[keyof Shapes];
export type FactOf<Kind extends Fact["kind"]> = Extract<Fact, { kind: Kind }>;
export type RequestLine = FactOf<"request">;

/** Compiling takes as long as checking some hundreds of lines, and makes each check after it several times faster. */
const COMPILE_AFTER = 500;
const checkers = new Map<Fact["kind"], { schema: z.ZodMiniType; uses: number }>();

export function isWellFormed(checked: Fact): boolean {
  let checker = checkers.get(checked.kind);
  if (!checker) {
    checker = { schema: z.object(factShapes[checked.kind]), uses: 0 };
    checkers.set(checked.kind, checker);
  }
  if (++checker.uses === COMPILE_AFTER) checker.schema = z.compile(checker.schema);
  return z.validate(checker.schema, checked);
}

/** What a line says about the member that wrote it, beside its fact. */
export interface MemberDetails {
  readonly id?: string | null;
  readonly clusterId?: string | null;
  readonly name?: string | null;
  readonly version?: string | null;
  readonly quotaBytes?: number | null;
  readonly databaseBytes?: number | null;
  readonly databaseInUseBytes?: number | null;
  /** As a start finds them: the index of the WAL's last entry, or of the last that the database has applied. */
  readonly lastIndex?: { readonly of: "wal" | "database"; readonly index: number } | null;
  readonly settings?: Settings;
  /** A member's ID and its peer URL. */
  readonly peerUrl?: readonly [string, string];
  /** The revision of a compaction, which every member begins at the same moment. */
  readonly compactsTo?: number | null;
}

export const SETTING_NAMES = [
  "config-file",
  "data-dir",
  "wal-dir",
  "advertise-client-urls",
  "listen-client-urls",
  "initial-advertise-peer-urls",
  "listen-metrics-urls",
  "initial-cluster",
  "auto-compaction-retention",
  "cert-file",
  "key-file",
  "trusted-ca-file",
  "peer-cert-file",
  "peer-key-file",
  "peer-trusted-ca-file",
] as const;

/** What etcd logged of its own flags, under their names. A list is joined with commas. */
export type Settings = Partial<Record<(typeof SETTING_NAMES)[number], string>> & {
  /** The systemd unit that runs it, without `.service`. */
  unit?: string;
  /** The version that the cluster has agreed on, such as `3.5`. */
  "cluster-version"?: string;
  /** A script of this image ran before etcd. */
  starter?: "bitnami";
};
