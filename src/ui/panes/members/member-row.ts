import type { Member } from "../../../store/selectors/members.ts";
import { lagOf, latestOf } from "../../../store/selectors/metrics.ts";
import { formatAge, formatBytes, formatDuration, NO_TIME } from "../../../text/format.ts";
import { databaseUse } from "../../../wording/incidents.ts";
import { nameOf, withShortNames } from "../../../wording/member-name.ts";
import { conditionStatus, memberStatus, peersOf } from "../../../wording/member-status.ts";
import { safetyOf } from "../../../wording/safety.ts";
import { ago, isStale } from "../../../wording/time.ts";
import { gauge } from "../../components/gauge.ts";
import { dim, latencyPhrase, type Phrase } from "../../components/tones.ts";
import { type Scene, slowIn } from "../../scene/scene.ts";

/** etcd's published limits for the 99th percentile. */
export const FSYNC_LIMIT_MS = 10;
export const COMMIT_LIMIT_MS = 25;
/** Half of the default heartbeat interval. */
export const ROUND_TRIP_LIMIT_MS = 50;

/** A member at a glance. Null is what no source has told. */
export interface MemberRow {
  readonly name: string;
  readonly role: Phrase;
  /** Empty unless the members' versions differ, as during an upgrade. */
  readonly version: string;
  /** Such as "for 29s", or why it is not running. */
  readonly since: string;
  readonly isDown: boolean;
  readonly term: number | null;
  /** Entries behind the leader. */
  readonly lag: number | null;
  readonly roundTripMs: number | null;
  readonly fsyncMs: number | null;
  readonly commitMs: number | null;
  readonly database: { readonly bytes: number; readonly share: number | null; readonly isNearQuota: boolean } | null;
  readonly slow: { readonly count: number; readonly maxMs: number } | null;
  readonly lastLine: string;
}

function sinceOf(scene: Scene, member: Member): string {
  const { role, sinceMs, whyDown } = memberStatus(scene.diagnosis, member);
  const isTimed = sinceMs !== null && sinceMs > NO_TIME;
  if (whyDown !== null) return isTimed ? ago(scene, sinceMs) : "";
  if (role === "unknown") return "";
  if (member.raft.roleIsFromMetrics) return "from metrics";
  if (isStale(scene, [member]) || role === "doubtful") return "when last logged";
  return isTimed ? `for ${formatAge(scene.nowMs - sinceMs)}` : "";
}

export function memberRow(scene: Scene, member: Member): MemberRow {
  const { word, tone, whyDown } = memberStatus(scene.diagnosis, member);
  const { database, quotaBytes } = member;
  const isUpgrading = peersOf(scene.diagnosis, member).some(
    ({ version }) => version !== null && version !== member.version,
  );
  return {
    name: nameOf(scene.diagnosis, member),
    role: { text: word, tone },
    version: isUpgrading ? (member.version ?? "") : "",
    since: sinceOf(scene, member),
    isDown: whyDown !== null,
    term: member.raft.term,
    lag: lagOf(member, peersOf(scene.diagnosis, member)),
    fsyncMs: latestOf(member, "fsyncP99Ms"),
    commitMs: latestOf(member, "commitP99Ms"),
    roundTripMs: latestOf(member, "peerRoundTripMs"),
    database: database && {
      bytes: database.sizeBytes,
      share: quotaBytes ? database.sizeBytes / quotaBytes : null,
      isNearQuota: databaseUse(member)?.isNearQuota ?? false,
    },
    slow: slowIn([member], scene.window),
    lastLine: member.lastMs === NO_TIME ? "" : ago(scene, member.lastMs),
  };
}

/** Voters whose own log is not read, as their peers see them. */
export function unreadVoterRows({ health, members, diagnosis }: Scene): MemberRow[] {
  if (members.length < diagnosis.members.length || diagnosis.clusters.length > 1) return [];
  const unknown = {
    version: "",
    term: null,
    lag: null,
    roundTripMs: null,
    fsyncMs: null,
    commitMs: null,
    database: null,
    slow: null,
  };
  return health.each
    .filter(({ member }) => member === null)
    .map((voter) => {
      const { word, tone } = conditionStatus(voter);
      return {
        ...unknown,
        name: voter.label,
        role: { text: word, tone },
        since: "log not read",
        isDown: false,
        lastLine: "",
      };
    });
}

const SAFETY_TONE = { safe: "dim", unknown: "dim", tight: "warning", lost: "failure" } as const;

export function safetyNotes(scene: Scene): Phrase[] {
  const { health, diagnosis, members } = scene;
  if (members.length > 1 && diagnosis.clusters.length > 1) return [];
  const { level, wordings } = safetyOf(health, (label) => withShortNames(diagnosis, label));
  const when = isStale(scene, members) && level !== "unknown" ? "last logged: " : "";
  return wordings.map((text) => ({ text: when + text, tone: SAFETY_TONE[level] }));
}

/** A "!" says that it is over its limit, for those who see no colour. */
export function againstLimit(ms: number | null, limitMs: number): Phrase[] {
  if (ms === null) return [];
  return [ms > limitMs ? { text: `${formatDuration(ms)}!`, tone: "warning" } : { text: formatDuration(ms) }];
}

export function databaseGauge({ database }: MemberRow, width: number): Phrase[] {
  if (!database) return [];
  const { share, bytes, isNearQuota } = database;
  return share === null ? [{ text: formatBytes(bytes) }] : gauge(share, width, isNearQuota ? "warning" : "accent");
}

export function slowFigure(slow: MemberRow["slow"], ifNone: string, noun = ""): Phrase[] {
  if (!slow) return [];
  return slow.count === 0
    ? [dim(ifNone)]
    : [{ text: String(slow.count) }, dim(`${noun}, worst `), latencyPhrase(slow.maxMs)];
}

export function labelled(label: string, phrases: readonly Phrase[]): Phrase[] {
  return phrases.length > 0 ? [dim(`${label} `), ...phrases] : [];
}
