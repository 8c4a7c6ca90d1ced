import { groupBy, maxBy, sumBy } from "es-toolkit";
import type { LogRead } from "../../parse/events.ts";
import type { Step, Sufferer } from "../../parse/kubernetes/facts.ts";
import { NO_TIME } from "../../text/format.ts";
import type { Burst } from "../kubernetes/bursts.ts";
import type { Calls } from "../kubernetes/calls.ts";
import type { ComponentLog } from "../kubernetes/index.ts";
import type { State } from "../state.ts";
import { type Member, membersOf } from "./members.ts";

export interface ComponentBurst extends Burst {
  readonly component: Sufferer;
  readonly log: ComponentLog;
}

export interface ClientLoad {
  readonly name: string;
  readonly user: string | null;
  readonly count: number;
  readonly totalMs: number;
  readonly maxMs: number;
  /** The calls that took most of its time. */
  readonly heaviest: Calls;
}

/** Oldest first. */
export function burstsOf(logs: readonly ComponentLog[]): ComponentBurst[] {
  return logs
    .flatMap((log) => log.bursts.map((burst) => ({ ...burst, component: log.component, log })))
    .sort((a, b) => a.firstMs - b.firstMs);
}

export function symptomsBetween({ kubernetes }: State, fromMs: number, toMs: number): ComponentBurst[] {
  return burstsOf(kubernetes.components).filter(({ firstMs, lastMs }) => lastMs >= fromMs && firstMs <= toMs);
}

/** By client, the heaviest first. A call that is both traced and audited counts once. */
export function clientsAmong(calls: readonly Calls[]): ClientLoad[] {
  const isAudited = (traced: Calls): boolean =>
    calls.some(
      ({ via, agent, startMs, endMs }) =>
        via === "audit" && agent === traced.agent && startMs <= traced.endMs && endMs >= traced.startMs,
    );
  const distinct = calls.filter((each) => each.via === "audit" || !isAudited(each));
  return Object.values(groupBy(distinct, ({ agent, user }) => `${agent} ${user}`))
    .flatMap((own) => {
      const heaviest = maxBy(own, ({ totalMs }) => totalMs);
      if (!heaviest) return [];
      return {
        name: heaviest.agent || "a client with no user agent",
        user: heaviest.user,
        count: sumBy(own, ({ count }) => count),
        totalMs: sumBy(own, ({ totalMs }) => totalMs),
        maxMs: Math.max(...own.map(({ maxMs }) => maxMs)),
        heaviest,
      };
    })
    .sort((a, b) => b.totalMs - a.totalMs);
}

/** The clients whose calls to the apiserver were slow, whether they caused that or only waited. */
export function clientsBetween({ kubernetes }: State, fromMs: number, toMs: number): ClientLoad[] {
  return clientsAmong(kubernetes.calls.filter(({ startMs, endMs }) => endMs >= fromMs && startMs <= toMs));
}

export function isOnHostOf({ node }: ComponentLog, member: Member): boolean {
  return (
    node !== null &&
    (member.name === node || member.streams.some(({ ref }) => ref.origin === node || ref.host === node))
  );
}

/** The components on a member's host. With one member, those whose node is not known are taken to be there. */
export function componentsBeside({ kubernetes }: State, member: Member, members: readonly Member[]): ComponentLog[] {
  const isUnplaced = (log: ComponentLog): boolean =>
    log.node === null || member.streams.every(({ ref }) => ref.origin === null);
  return kubernetes.components.filter((log) => isOnHostOf(log, member) || (members.length === 1 && isUnplaced(log)));
}

/** The last step that a component had taken by then. */
export function stepAt({ steps }: ComponentLog, atMs: number): Step | null {
  return steps.findLast((each) => each.atMs <= atMs)?.step ?? null;
}

/** Null if no apiserver has logged its start. */
export function kubernetesMinorVersion({ kubernetes }: State): number | null {
  const version = maxBy(
    kubernetes.components.filter((log) => log.version),
    ({ lastMs }) => lastMs,
  )?.version;
  return version ? Number(version.split(".")[1]) : null;
}

export function logsRead({ kubernetes }: State): { readonly etcd: LogRead[]; readonly others: LogRead[] } {
  const logs = [...kubernetes.logs.values()].sort((a, b) =>
    `${a.source} ${a.program}` < `${b.source} ${b.program}` ? -1 : 1,
  );
  return {
    etcd: logs.filter(({ program }) => program === "etcd"),
    others: logs.filter(({ program }) => program !== "etcd"),
  };
}

/**
 * With several clusters in the input, as after `kubeadm reset`, a component's line belongs to the cluster whose member
 * on its host last started before it.
 */
export function componentLogsOf(state: State, members: readonly Member[]): ComponentLog[] {
  const { components } = state.kubernetes;
  const others =
    components.length > 0 ? membersOf(state).filter(({ key }) => members.every((own) => own.key !== key)) : [];
  if (others.length === 0) return components;
  return components.flatMap((log) => {
    const isPlaced = [...members, ...others].some((member) => isOnHostOf(log, member));
    const startsOf = (some: readonly Member[]): number[] =>
      some
        .filter((member) => !isPlaced || isOnHostOf(log, member))
        .flatMap(({ runs }) => runs.map(({ first }) => first.atMs));
    const [own, theirs] = [startsOf(members), startsOf(others)];
    const lastBefore = (starts: number[], atMs: number): number =>
      Math.max(0, ...starts.filter((startMs) => startMs <= atMs));
    const isOwn = (atMs: number): boolean => lastBefore(own, atMs) > lastBefore(theirs, atMs);
    const [steps, bursts] = [
      log.steps.filter(({ atMs }) => isOwn(atMs)),
      log.bursts.filter(({ firstMs }) => isOwn(firstMs)),
    ];
    const lastMs = Math.max(NO_TIME, ...steps.map(({ atMs }) => atMs), ...bursts.map(({ lastMs }) => lastMs));
    return lastMs === NO_TIME ? [] : { ...log, steps, bursts, lastMs };
  });
}
