import { groupBy } from "es-toolkit";
import { FOREVER, groupByTime, type Interval, indexByTime, overlaps } from "../../cluster/spans.ts";
import type { LineRef } from "../../parse/events.ts";
import { unescapeJson } from "../../parse/formats/json.ts";
import { meaningOf } from "../../parse/messages/index.ts";
import { quotedEnds } from "../../parse/messages/row.ts";
import type { Member } from "../../store/selectors/members.ts";
import type { Burst, Warning } from "../../store/warnings.ts";
import { countOf } from "../../store/warnings.ts";
import { SECOND_MS } from "../../text/format.ts";
import { redact } from "../../text/redact.ts";
import type { Finding } from "../types.ts";

/** The lines of one message, on one member, that no incident accounts for. */
export interface OtherMessage {
  readonly member: Member;
  readonly level: string;
  /** Masked. */
  readonly message: string;
  /** The `error` field of its latest line, masked. */
  readonly error: string | null;
  readonly meaning: string | null;
  /** `stray` is a sign of slowness that stands alone, or a disagreement that passed, as a healthy cluster has them. */
  readonly weight: Warning["weight"] | "stray";
  /** A healthy etcd logs it too. */
  readonly isRoutine: boolean;
  readonly count: number;
  readonly firstMs: number;
  readonly lastMs: number;
  readonly example: LineRef;
}

export interface MemberWarning extends Warning {
  readonly member: Member;
}

/** Peers report a loss some seconds before a finding's first evidence, and probe on for some after its last. */
const MARGIN_MS = 30 * SECOND_MS;

export function warningsOf(members: readonly Member[]): MemberWarning[] {
  return members.flatMap((member) =>
    member.streams.flatMap(({ warnings }) => [...warnings.values()].map((warning) => ({ ...warning, member }))),
  );
}

function reachOf({ startMs, endMs, backMs = endMs, ongoing }: Finding): Interval {
  return { startMs: startMs - MARGIN_MS, endMs: ongoing ? FOREVER : Math.max(endMs, backMs) + MARGIN_MS };
}

function contains(outer: Interval, inner: Interval): boolean {
  return inner.startMs >= outer.startMs && inner.endMs <= outer.endMs;
}

/** A burst may run on through several findings, as failed probes do through one slow sync after another. */
export function liesWithinAll(burst: Burst, findings: readonly Finding[]): boolean {
  const near = findings.map(reachOf).filter((reach) => overlaps(reach, burst));
  return groupByTime(near, (reach) => reach, 0).some((joined) => contains(joined, burst));
}

/** For a finding that is about this message alone. */
export function variantOf({ level, message }: Warning): string {
  return `${level} ${message}`;
}

/** Lines about peers, raft and stalls are what findings are made from. Any other must be quoted by the finding. */
function accountsFor(found: Finding, warning: Warning, burst: Burst): boolean {
  const { kind, signal, message } = warning;
  if (!contains(reachOf(found), burst)) return false;
  if ((kind !== "other" && kind !== "signal") || found.variant === variantOf(warning)) return true;
  // Members that restart cleanly refuse each other's streams for a moment.
  if (found.isPlanned && warning.weight === "warning" && signal === "unknown-peer") return true;
  const isQuoted = (line: LineRef): boolean =>
    line === burst.first ||
    line === burst.last ||
    (signal === found.signal && message !== null && line.text.includes(message));
  return found.evidence.some(isQuoted);
}

/** Where a line has one, its `error` field says more than its message. */
export function errorIn({ text }: LineRef): string | null {
  const error = /"error": ?"((?:[^"\\]|\\.){1,2000})/.exec(text)?.[1];
  return error ? quotedEnds(unescapeJson(error)) : null;
}

/** Those that add up to anything are in a finding. */
const STALL_SIGNS: readonly Warning["kind"][] = ["late-heartbeat", "read-retry", "read-loop"];
/** The members disagree about who belongs for a moment in each start, join and removal. */
const PASSING_SIGNALS: readonly Warning["signal"][] = ["unknown-peer", "removed-peer", "learner-not-ready"];
const PASSING_MS = 60 * SECOND_MS;

function isStray(
  { lastMs, streams }: Member,
  { kind, signal, bursts }: Pick<Warning, "kind" | "signal" | "bursts">,
): boolean {
  const removals = streams.flatMap(({ raft }) => raft.removals);
  const hasPassed = ({ startMs, endMs }: Burst): boolean =>
    (endMs - startMs < PASSING_MS && lastMs > endMs) ||
    removals.some(({ atMs }) => Math.abs(endMs - atMs) < PASSING_MS);
  return STALL_SIGNS.includes(kind) || (PASSING_SIGNALS.includes(signal) && bursts.every(hasPassed));
}

const WEIGHTS = ["failure", "warning", "routine"];

/** Every warning or error that no finding accounts for, worst first. */
export function otherMessagesOf({
  members,
  findings,
}: {
  readonly members: readonly Member[];
  readonly findings: readonly Finding[];
}): OtherMessage[] {
  const near = indexByTime(findings, reachOf);
  const left = warningsOf(members)
    .map((warning) => ({
      ...warning,
      bursts: warning.bursts.filter(
        (burst) =>
          !near({ startMs: burst.startMs, endMs: burst.startMs }).some((found) => accountsFor(found, warning, burst)),
      ),
    }))
    .filter(({ bursts }) => bursts.length > 0);
  // A member's files each have their own count of a message.
  const merged = Object.values(
    groupBy(left, ({ member, level, weight, message }) => `${member.key} ${level} ${weight} ${message}`),
  ).flatMap((alike) => alike.slice(0, 1).map((first) => ({ ...first, bursts: alike.flatMap(({ bursts }) => bursts) })));
  // However often it comes, a warning that is normal for a moment tells less than one that never is.
  const rankOf = ({ weight, signal }: Pick<Warning, "weight" | "signal">): number =>
    WEIGHTS.indexOf(weight) + (PASSING_SIGNALS.includes(signal) ? 0.5 : 0);
  return merged
    .sort((a, b) => rankOf(a) - rankOf(b) || countOf(b) - countOf(a))
    .flatMap(({ member, level, message, weight, kind, signal, bursts }) =>
      bursts.slice(0, 1).map(({ first }) => ({
        member,
        level,
        message: message === null ? "(further messages, too many different ones to list)" : redact(message),
        error: errorIn(bursts.at(-1)?.last ?? first),
        weight: weight === "warning" && isStray(member, { kind, signal, bursts }) ? "stray" : weight,
        meaning: message === null ? null : meaningOf(message, first.text),
        isRoutine: weight === "routine",
        count: countOf({ bursts }),
        firstMs: Math.min(...bursts.map(({ startMs }) => startMs)),
        lastMs: Math.max(...bursts.map(({ endMs }) => endMs)),
        example: first,
      })),
    );
}
