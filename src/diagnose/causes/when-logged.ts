import { groupBy, sumBy } from "es-toolkit";
import { spansLog } from "../../cluster/evidence/peer-views.ts";
import type { SignalName } from "../../parse/facts.ts";
import type { Member } from "../../store/selectors/members.ts";
import type { Signal } from "../../store/signals.ts";
import { MINUTE_MS } from "../../text/format.ts";
import type { Interval } from "../cluster.ts";
import { type Cluster, groupByTime, isWithin, subjectById } from "../cluster.ts";
import type { Draft, Severity, Subject } from "../types.ts";

export interface MemberSignal {
  readonly member: Member;
  readonly signal: Signal;
}

/** One signal, as all the members that logged it saw it. `member` and `signal` are the first signal's. */
export interface Occurrence extends MemberSignal {
  readonly cluster: Cluster;
  readonly logged: readonly MemberSignal[];
  readonly count: number;
  readonly lengthMs: number;
  readonly ongoing: boolean;
  /** It repeats from the log's first line to its last, and so has gone on for longer than the log shows. */
  readonly fillsLog: boolean;
}

export type Account = Pick<Draft, "subject" | "summary" | "remedy"> & Partial<Draft>;

export function observersOf(logged: readonly MemberSignal[]): string[] {
  return [...new Set(logged.map(({ member }) => member.label))].sort();
}

/** The peer that more members complain of than of any other, and at least `minObservers` of them. */
export function oddOneOut({ cluster, logged }: Occurrence, minObservers: number): Subject | null {
  const [most, next] = Object.entries(groupBy(logged, ({ signal }) => signal.peer ?? ""))
    .flatMap(([peer, seen]) => (peer === "" ? [] : [{ peer, count: observersOf(seen).length }]))
    .sort((a, b) => b.count - a.count);
  return most && most.count >= minObservers && most.count > (next?.count ?? 0) ? subjectById(cluster, most.peer) : null;
}

const ONE_OCCURRENCE_MS = 15 * MINUTE_MS;
const MIN_REPEATS = 3;

interface SignalRule {
  readonly severity: Severity;
  /** How long it must have been quiet to be over. Null for an alarm, which stands until something shows its end. */
  readonly overAfterMs: number | null;
  /** For an alarm: when evidence other than a disarm shows that it ended. */
  readonly endedAt?: (seen: MemberSignal) => number | undefined;
  /** Each member's, and each subject's, is a fault of its own. Otherwise several members log one fault. */
  readonly isPerMember?: boolean;
  /** Lines further apart than this are separate occurrences. */
  readonly oneWithinMs?: number;
  /** Null if the lines are no incident. */
  readonly explain: (found: Occurrence) => Account | null;
}

/** A member that catches up raises and disarms, within moments, the alarms that came and went while it was away. */
function isReplayed({ member, signal }: MemberSignal): boolean {
  return (
    signal.wasRaised &&
    signal.isCleared &&
    member.runs.some(
      ({ sawStart, first, servingMs, lastMs }) =>
        sawStart && signal.startMs >= first.atMs && isWithin(signal.lastMs, first.atMs, servingMs ?? lastMs),
    )
  );
}

/** Until when later lines belong to the same occurrence. An alarm is the whole cluster's, so any member may log its end. */
function lastsUntil(rule: SignalRule, all: readonly MemberSignal[], seen: MemberSignal): number {
  const { lastMs } = seen.signal;
  if (rule.overAfterMs !== null) return lastMs + (rule.oneWithinMs ?? ONE_OCCURRENCE_MS);
  const ends = all.flatMap(({ signal }) => (signal.isCleared && signal.lastMs >= lastMs ? signal.lastMs : []));
  return Math.min(...ends, rule.endedAt?.(seen) ?? Number.POSITIVE_INFINITY);
}

function draftOf(cluster: Cluster, rule: SignalRule, logged: readonly MemberSignal[], until: Interval): Draft[] {
  const [first] = logged;
  if (!first) return [];
  const { severity, overAfterMs } = rule;
  const { startMs } = until;
  const lastMs = Math.max(...logged.map(({ signal }) => signal.lastMs));
  const wasCleared = overAfterMs === null && Number.isFinite(until.endMs);
  const ongoing = overAfterMs === null ? !wasCleared : cluster.nowMs - lastMs < overAfterMs;
  const endMs = wasCleared ? until.endMs : lastMs;
  const count = sumBy(logged, ({ signal }) => signal.count);
  const fillsLog = ongoing && count >= MIN_REPEATS && spansLog(first.member, { startMs, endMs });
  const account = rule.explain({ cluster, ...first, logged, count, lengthMs: endMs - startMs, ongoing, fillsLog });
  const evidence = logged.flatMap(({ signal }) => signal.lines).slice(0, 6);
  const variant = `${first.signal.id} ${first.signal.subject}`;
  return account
    ? [
        {
          severity,
          confidence: "certain",
          startMs,
          endMs,
          ongoing,
          variant,
          evidence,
          signal: first.signal.id,
          ...account,
        },
      ]
    : [];
}

function signalsOf({ members }: Pick<Cluster, "members">, id: SignalName): MemberSignal[] {
  return members.flatMap((member) =>
    member.streams.flatMap(({ signals }) => signals.flatMap((signal) => (signal.id === id ? { member, signal } : []))),
  );
}

/** A `detect` for trouble that etcd names outright, in the message rows that have this `signal`. */
export function whenLogged(id: SignalName, rule: SignalRule): (cluster: Cluster) => Draft[] {
  return (cluster) => {
    const all = signalsOf(cluster, id).filter((seen) => !isReplayed(seen));
    const groups = groupBy(all, ({ member, signal }) => (rule.isPerMember ? `${member.key} ${signal.subject}` : id));
    return Object.values(groups).flatMap((alike) =>
      groupByTime(alike, (seen) => ({ startMs: seen.signal.startMs, endMs: lastsUntil(rule, alike, seen) }), 0).flatMap(
        (group) => draftOf(cluster, rule, group.items, group),
      ),
    );
  };
}
