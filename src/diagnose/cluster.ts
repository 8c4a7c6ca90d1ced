import { type History, historyOf } from "../cluster/history.ts";
import { type Interval, indexByTime } from "../cluster/spans.ts";
import type { SlowPeriod } from "../store/requests/slow-periods.ts";
import { type Member, slowPeriodsOf } from "../store/selectors/members.ts";
import type { State } from "../store/state.ts";
import { shortId } from "../text/format.ts";
import type { Subject } from "./members/parties.ts";

export interface MemberPeriod {
  readonly member: Member;
  readonly period: SlowPeriod;
}

/** The members of one cluster whose logs were read, and what is needed to relate them. */
export interface Cluster {
  /** For evidence from outside etcd's log: the probes' samples and Kubernetes' logs. */
  readonly state: State;
  readonly members: readonly Member[];
  readonly nowMs: number;
  /** The only source of who is up, who leads, and whether there is a quorum. */
  readonly history: History;
  /** Of all members, by start. */
  readonly periods: readonly MemberPeriod[];
  readonly periodsIn: (interval: Interval) => MemberPeriod[];
}

export function clusterOf(state: State, members: readonly Member[], nowMs: number): Cluster {
  const periods = members
    .flatMap((member) => slowPeriodsOf(member).map((period) => ({ member, period })))
    .sort((a, b) => a.period.startMs - b.period.startMs);
  const periodsIn = indexByTime(periods, ({ period: { startMs, endMs } }) => ({ startMs, endMs }));
  return { state, members, nowMs, history: historyOf(state, members, nowMs), periods, periodsIn };
}

export function subjectOf(member: Member): Subject {
  return { id: member.id, label: member.label, member };
}

export function subjectById(cluster: Pick<Cluster, "members">, id: string): Subject {
  const member = cluster.members.find((candidate) => candidate.id === id);
  return member ? subjectOf(member) : { id, label: `member ${shortId(id)}`, member: null };
}
