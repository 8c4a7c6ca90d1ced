import { groupBy, sumBy } from "es-toolkit";
import { spansLog } from "../../cluster/evidence/peer-views.ts";
import { groupByTime } from "../../cluster/spans.ts";
import type { SignalName } from "../../parse/facts.ts";
import type { Member } from "../../store/selectors/members.ts";
import { signalsOf } from "../../store/selectors/signals.ts";
import type { Signal } from "../../store/signals.ts";
import { MINUTE_MS } from "../../text/format.ts";
import { type Cluster, subjectById } from "../cluster.ts";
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
  /** How long it must have been quiet to be over. */
  readonly overAfterMs: number;
  /** Each member's, and each subject's, is a fault of its own. Otherwise several members log one fault. */
  readonly isPerMember?: boolean;
  /** Lines further apart than this are separate occurrences. */
  readonly oneWithinMs?: number;
  /** Null if the lines are no incident. */
  readonly explain: (found: Occurrence) => Account | null;
}

function draftOf(cluster: Cluster, rule: SignalRule, logged: readonly MemberSignal[]): Draft[] {
  const [first] = logged;
  if (!first) return [];
  const { severity, overAfterMs } = rule;
  const { startMs } = first.signal;
  const endMs = Math.max(...logged.map(({ signal }) => signal.lastMs));
  const ongoing = cluster.nowMs - endMs < overAfterMs;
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

/** A `detect` for trouble that etcd names outright, in the message rows that have this `signal`. */
export function whenLogged(id: SignalName, rule: SignalRule): (cluster: Cluster) => Draft[] {
  return (cluster) => {
    const all = cluster.members.flatMap((member) => signalsOf(member, id).map((signal) => ({ member, signal })));
    const groups = groupBy(all, ({ member, signal }) => (rule.isPerMember ? `${member.key} ${signal.subject}` : id));
    return Object.values(groups).flatMap((alike) =>
      groupByTime(
        alike,
        ({ signal }) => ({ startMs: signal.startMs, endMs: signal.lastMs }),
        rule.oneWithinMs ?? ONE_OCCURRENCE_MS,
      ).flatMap(({ items }) => draftOf(cluster, rule, items)),
    );
  };
}
