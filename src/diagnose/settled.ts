/**
 * A watch diagnoses its state several times a second, and nearly all of an old watch's history cannot change any more.
 * So the findings before a quiet moment are kept, and only the time since is worked out afresh. The result is the same.
 */

import { isEqual } from "es-toolkit";
import { type History, joinHistories } from "../cluster/history.ts";
import { groupByTime } from "../cluster/spans.ts";
import type { Member } from "../store/selectors/members.ts";
import { memberSince } from "../store/selectors/since.ts";
import { LATE_MS, type State } from "../store/state.ts";
import { MINUTE_MS } from "../text/format.ts";
import { type Cluster, clusterOf } from "./cluster.ts";
import { ownFindingsOf } from "./correlate.ts";
import type { Finding } from "./types.ts";

export interface Explained {
  readonly cluster: Cluster;
  readonly findings: readonly Finding[];
}

interface Settled {
  /** The kept findings refer to this cluster and its members, so those objects live on and are brought up to date. */
  readonly cluster: Cluster;
  readonly revision: unknown;
  readonly untilMs: number;
  readonly history: History;
  readonly findings: readonly Finding[];
  /** How many findings began before `untilMs` and were not over by then, and how many others there were. */
  readonly crossing: number;
  readonly recent: number;
}

/** With fewer findings than this, working all of them out takes a millisecond or two. */
const WORTH_KEEPING = 30;
/** No cause joins two things that lie further apart, and no evidence that is not counted as late is this old. */
const SETTLES_IN_MS = 25 * MINUTE_MS + LATE_MS;
const QUIET_MS = 2 * MINUTE_MS;

/** By the key of a cluster's first member. `diagnose` stays a pure function of the state: this only saves time. */
const memos = new WeakMap<State, Map<string | undefined, Settled | "seen">>();

/** Whatever can change the past: late evidence, who the members are, and a start or a stop, which may prolong an old loop. */
function revisionOf({ lateEvents }: State, members: readonly Member[]): unknown {
  return [
    lateEvents,
    members.map(({ key, id, label, runs, streams }) => [
      [
        key,
        id,
        label,
        runs.at(-1)?.first.line.offset,
        runs.at(-1)?.first.atMs,
        runs.at(-1)?.end?.how,
        runs.at(-1)?.servingMs,
      ],
      streams.map(({ clock }) => clock.offsetMs),
    ]),
  ];
}

const isOverBy = (untilMs: number, { ongoing, endMs }: Finding): boolean => !ongoing && endMs < untilMs;

function explainedSince(
  settled: Pick<Settled, "cluster" | "untilMs" | "history">,
  members: readonly Member[],
  nowMs: number,
): Explained {
  const { cluster, untilMs, history } = settled;
  const become = (change: (member: Member) => Member): void => {
    for (const [index, member] of members.entries()) Object.assign(cluster.members[index] ?? {}, change(member));
  };
  become((member) => memberSince(member, untilMs));
  Object.assign(cluster, clusterOf(cluster.state, cluster.members, nowMs));
  const findings = ownFindingsOf(cluster).filter((found) => !isOverBy(untilMs, found));
  become((member) => member);
  return { cluster: Object.assign(cluster, { history: joinHistories(history, cluster.history, untilMs) }), findings };
}

/** The latest moment that is long enough ago, and at which no outage or stall was going on. */
function quietMomentIn({ cluster, findings }: Explained): number {
  const latestMs = cluster.nowMs - SETTLES_IN_MS;
  const busy = groupByTime(
    findings.filter(
      ({ explains, periods, kind }) => explains || periods.length > 0 || kind.isAbsence || !kind.isNeverCleared,
    ),
    ({ startMs, endMs, backMs = endMs }) => ({ startMs: startMs - QUIET_MS, endMs: backMs + QUIET_MS }),
    0,
  );
  return busy.find(({ startMs, endMs }) => startMs <= latestMs && latestMs <= endMs)?.startMs ?? latestMs;
}

function gistOf({ cluster: { history }, findings }: Explained): unknown {
  const told = findings.map(({ startMs, endMs, ongoing, severity, summary, effects, periods }) =>
    [startMs, endMs, ongoing, severity, summary, effects, periods.length].join(),
  );
  return [told.sort(), history.now.state, history.members.map(({ id, now }) => [id, now.condition]).sort()];
}

const countCrossing = (findings: readonly Finding[], untilMs: number): number =>
  findings.filter(({ startMs }) => startMs < untilMs).length;

/** Where leaving out the past would change anything about the present, nothing is left out. */
function settle(whole: Explained): Settled {
  const { cluster, findings } = whole;
  const [members, { history, nowMs, state }] = [cluster.members.map((member) => ({ ...member })), cluster];
  const untilMs = quietMomentIn(whole);
  const recent = findings.filter((found) => !isOverBy(untilMs, found));
  const expected = gistOf({ cluster, findings: recent });
  const isSame = isEqual(gistOf(explainedSince({ cluster, untilMs, history }, members, nowMs)), expected);
  Object.assign(cluster, { history });
  const common = { cluster, history, revision: revisionOf(state, members) };
  if (!isSame)
    return { ...common, untilMs: Number.NEGATIVE_INFINITY, findings: [], crossing: 0, recent: findings.length };
  const kept = findings.filter((found) => isOverBy(untilMs, found));
  return { ...common, untilMs, findings: kept, crossing: countCrossing(recent, untilMs), recent: recent.length };
}

/** The cluster of these members, and the findings from its own logs and probes. Use the returned cluster's members. */
export function explain(state: State, members: readonly Member[], nowMs: number): Explained {
  const memo = memos.get(state) ?? new Map<string | undefined, Settled | "seen">();
  memos.set(state, memo);
  const key = members[0]?.key;
  const settled = memo.get(key);
  if (typeof settled === "object" && nowMs > settled.untilMs && isEqual(settled.revision, revisionOf(state, members))) {
    const { cluster, findings } = explainedSince(settled, members, nowMs);
    if (
      findings.length <= settled.recent + WORTH_KEEPING &&
      countCrossing(findings, settled.untilMs) === settled.crossing
    )
      return { cluster, findings: [...settled.findings, ...findings] };
  }
  const cluster = clusterOf(state, members, nowMs);
  const whole = { cluster, findings: ownFindingsOf(cluster) };
  // A report diagnoses its state once, and would pay for a memo that it never uses.
  memo.set(key, settled && whole.findings.length >= WORTH_KEEPING ? settle(whole) : "seen");
  return whole;
}
