import type { InputEvent, KubernetesEvent, LogRead } from "../../parse/events.ts";
import type { Step, Sufferer, SymptomFact } from "../../parse/kubernetes/facts.ts";
import { NO_TIME } from "../../text/format.ts";
import { detach } from "../../text/safe.ts";
import { addAuditedWrite, newWriteHistory, type WriteHistory } from "../data/write-history.ts";
import type { Moment } from "../process/runs.ts";
import { addSymptom, type Burst } from "./bursts.ts";
import { addCall, type Calls, type HeavyTimes } from "./calls.ts";

/** What one component on one node has told, over all its restarts. */
export interface ComponentLog {
  readonly component: Sufferer;
  readonly node: string | null;
  /** Kubernetes' version, such as `1.34`. Only the apiserver's log gives it. */
  version: string | null;
  lastMs: number;
  /** Oldest first. */
  readonly steps: (Moment & { readonly step: Step })[];
  readonly bursts: Burst[];
}

/** What the logs beside etcd's have told. They may be read in any order. */
export interface Kubernetes {
  readonly components: ComponentLog[];
  readonly calls: Calls[];
  /** From audit logs. */
  readonly writes: WriteHistory;
  /** By program and source. */
  readonly logs: Map<string, LogRead>;
}

const MAX_COMPONENTS = 40;
const MAX_STEPS = 40;
const MAX_LOGS = 1000;

export const newKubernetes = (): Kubernetes => ({
  components: [],
  calls: [],
  writes: newWriteHistory(),
  logs: new Map(),
});

function noteLogs({ logs }: Kubernetes, event: InputEvent): void {
  for (const read of event.logs ?? []) {
    const key = `${read.program} ${read.source}`;
    const known = logs.get(key);
    if (known) known.lines += read.lines;
    else if (logs.size < MAX_LOGS) logs.set(key, { ...read });
  }
}

/** Past the limit, further nodes count as one without a name. */
function logOf({ components }: Kubernetes, { component, node: named }: KubernetesEvent): ComponentLog {
  const find = (node: string | null): ComponentLog | undefined =>
    components.find((log) => log.component === component && log.node === node);
  const node = find(named) || components.length < MAX_COMPONENTS ? named : null;
  const known = find(node);
  if (known) return known;
  const log = { component, node: node && detach(node), version: null, lastMs: NO_TIME, steps: [], bursts: [] };
  components.push(log);
  return log;
}

/** These say how things stand after `--since` too. The others are only counted. */
function setsState({ symptom, reason }: SymptomFact): boolean {
  return reason === "no-space" || symptom === "cannot-reach-etcd" || symptom === "lease-lost" || symptom === "exited";
}

export function reduceKubernetes(
  kubernetes: Kubernetes,
  event: InputEvent | KubernetesEvent,
  { sinceMs, untilMs }: { readonly sinceMs: number | null; readonly untilMs: number | null },
  heavyTimes: HeavyTimes,
): void {
  if (event.type === "input") {
    noteLogs(kubernetes, event);
    return;
  }
  const { fact, atMs, line } = event;
  if (atMs === NO_TIME || (untilMs !== null && atMs > untilMs)) return;
  const counts = sinceMs === null || atMs >= sinceMs;
  if (fact.kind === "call" || fact.kind === "write") {
    if (counts && fact.write) addAuditedWrite(kubernetes.writes, atMs, { ...fact.write, writes: 1, bytes: 0 });
    if (counts && fact.kind === "call") addCall(kubernetes.calls, fact, { atMs, line }, heavyTimes);
    return;
  }
  const log = logOf(kubernetes, event);
  log.lastMs = Math.max(log.lastMs, atMs);
  if (fact.kind === "step") {
    log.version = fact.version ?? log.version;
    log.steps.splice(log.steps.findLastIndex((earlier) => earlier.atMs <= atMs) + 1, 0, {
      step: fact.step,
      atMs,
      line,
    });
    if (log.steps.length > MAX_STEPS) log.steps.shift();
  } else if (counts || setsState(fact)) addSymptom(log.bursts, fact, { atMs, line });
}
