import type { ComponentLog } from "../../store/kubernetes/index.ts";
import { burstsOf, type ComponentBurst, componentLogsOf } from "../../store/selectors/kubernetes.ts";
import { listInWords, MINUTE_MS } from "../../text/format.ts";
import { hurtClients } from "../causes/slowness/stall.ts";
import type { Cluster } from "../cluster.ts";
import { impactOf, type SettledPeriod } from "../impact.ts";
import { type Finding, raiseSeverity } from "../types.ts";
import { withHandshakes } from "./handshakes.ts";
import { findingsOnlyIn, isMisdialled } from "./own-findings.ts";
import { ownerOf } from "./owners.ts";
import { keptLeases, symptomSentences, symptomsOf } from "./symptoms.ts";

/** kubelet rotates each log by its own size, so another program's may reach back far beyond etcd's. */
const BEFORE_LOG_MS = MINUTE_MS;

/** `lostEver` are the components that lost their lease in any occurrence of the same incident. */
function told(
  found: Finding,
  bursts: readonly ComponentBurst[],
  logs: readonly ComponentLog[],
  lostEver: readonly string[],
): Finding {
  const kubernetes = symptomsOf(bursts.toSorted((a, b) => a.firstMs - b.firstMs));
  const lost = kubernetes.filter(({ symptom }) => symptom === "lease-lost").map(({ component }) => component);
  if (lost.length > 0) raiseSeverity(found, "warning");
  const kept = found.periods.length > 0 ? keptLeases(logs, found).filter((component) => !lost.includes(component)) : [];
  if (kubernetes.length + kept.length === 0) return found;
  const { slowestLease, failedLeases } = impactOf(found.periods);
  const wasAtRisk =
    (slowestLease !== null || failedLeases.length > 0) && found.periods.some(({ period }) => hurtClients(period));
  const keepers = kept.filter((component) => found.ongoing || !lostEver.includes(component));
  const keeping = `${listInWords(keepers)} ${found.ongoing ? "so far " : ""}kept ${keepers.length > 1 ? "their leases" : "its lease"}.`;
  // The summary of a failed connection has said so already.
  const toTell = kubernetes.filter(
    ({ symptom }) => symptom !== "cannot-reach-etcd" || found.cause !== "apiserver-connection",
  );
  return {
    ...found,
    kubernetes,
    periods: found.periods.map((period): SettledPeriod => ({ ...period, settledLeases: [...lost, ...kept] })),
    effects: [...symptomSentences(toTell), ...(wasAtRisk && keepers.length > 0 ? [keeping] : []), ...found.effects],
  };
}

/** Adds what the logs beside etcd's say: who suffered from each finding, and the trouble that only they show. */
export function withKubernetes(cluster: Cluster, etcdFindings: Finding[]): Finding[] {
  const logs = componentLogsOf(cluster.state, cluster.members);
  if (logs.length === 0) return etcdFindings;
  const nowMs = Math.max(cluster.nowMs, ...logs.map(({ lastMs }) => lastMs));
  const fromMs = Math.min(...cluster.members.map(({ firstMs }) => firstMs)) - BEFORE_LOG_MS;
  // An error that etcd itself answered with needs no line of etcd's beside it. A failed dial does.
  const bursts = burstsOf(logs).filter(({ lastMs, symptom }) => lastMs >= fromMs || symptom !== "cannot-reach-etcd");

  const attached = new Map<Finding, readonly ComponentBurst[]>();
  /** Returns the bursts that none of the findings accounts for. */
  const attach = (some: readonly ComponentBurst[], findings: readonly Finding[]): ComponentBurst[] =>
    some.filter((burst) => {
      const owner = isMisdialled(cluster, burst) ? undefined : ownerOf(burst, findings, attached);
      if (owner) attached.set(owner, [...(attached.get(owner) ?? []), burst]);
      return !owner;
    });
  // Errors and failed dials may show a cause of their own. Timeouts, lost leases and exits only follow from one.
  const isTelling = ({ symptom }: ComponentBurst): boolean =>
    symptom === "cannot-reach-etcd" || symptom === "etcd-errors";
  const unexplained = attach(bursts.filter(isTelling), etcdFindings);
  const own = findingsOnlyIn(cluster, unexplained, nowMs);
  for (const [found, group] of own) attached.set(found, group);
  const findings = [...etcdFindings, ...own.keys()];
  const taken = new Set([...own.values()].flat());
  attach(
    [
      ...unexplained.filter((burst) => !taken.has(burst) && burst.symptom === "etcd-errors"),
      ...bursts.filter((burst) => !isTelling(burst)),
    ],
    findings,
  );
  const losses = [...attached].flatMap(([{ cause, subject }, some]) =>
    some.flatMap(({ symptom, component }) => (symptom === "lease-lost" ? { cause, id: subject?.id, component } : [])),
  );
  return findings.map((found) => {
    const own = attached.get(found) ?? [];
    const lostEver = losses.filter(({ cause, id }) => cause === found.cause && id === found.subject?.id);
    return told(
      withHandshakes(found, own),
      own,
      logs,
      lostEver.map(({ component }) => component),
    );
  });
}
