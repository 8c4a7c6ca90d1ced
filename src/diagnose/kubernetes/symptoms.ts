import { groupBy, sumBy, uniq } from "es-toolkit";
import { TRAILING_MS } from "../../cluster/margins.ts";
import type { ComponentLog } from "../../store/kubernetes/index.ts";
import { type ComponentBurst, stepAt } from "../../store/selectors/kubernetes.ts";
import { formatClock, plural } from "../../text/format.ts";
import type { Finding, KubernetesSymptom } from "../types.ts";

const GRAVEST_FIRST: readonly KubernetesSymptom["symptom"][] = [
  "lease-lost",
  "cannot-reach-etcd",
  "exited",
  "not-ready",
  "etcd-errors",
  "request-timeouts",
];

/** By component and symptom, the gravest first. `bursts` are oldest first. */
export function symptomsOf(bursts: readonly ComponentBurst[]): KubernetesSymptom[] {
  return Object.values(groupBy(bursts, ({ component, symptom }) => `${component} ${symptom}`))
    .flatMap((alike) =>
      alike.slice(0, 1).map(({ component, symptom, firstMs }) => ({
        component,
        symptom,
        count: sumBy(alike, ({ count }) => count),
        firstMs,
        lastMs: Math.max(...alike.map(({ lastMs }) => lastMs)),
        evidence: uniq([...alike.slice(0, 1), ...alike.slice(-1)].map(({ line }) => line)),
      })),
    )
    .sort((a, b) => GRAVEST_FIRST.indexOf(a.symptom) - GRAVEST_FIRST.indexOf(b.symptom));
}

/** What follows the component's name, such as "lost its lease". */
export function symptomInWords({ symptom, count }: Pick<KubernetesSymptom, "symptom" | "count">): string {
  const times = count > 1 ? ` ${count} times` : "";
  return {
    "lease-lost": `lost its lease${times}`,
    exited: `exited${times}`,
    "cannot-reach-etcd": "could not reach etcd",
    "not-ready": "failed its etcd readiness check",
    "etcd-errors": `logged ${plural(count, "error")} from etcd`,
    "request-timeouts": `had ${plural(count, "request")} time out`,
  }[symptom];
}

/** One sentence for each component, the worst off first. */
export function symptomSentences(symptoms: readonly KubernetesSymptom[]): string[] {
  return Object.entries(groupBy(symptoms, ({ component }) => component)).map(([component, own]) => {
    const lost = own.filter(({ symptom }) => symptom === "lease-lost" || symptom === "exited");
    // Its failed renewals are what lost the lease.
    const told = own[0]?.symptom === "lease-lost" ? lost : own;
    const [first, ...others] = told.map(symptomInWords);
    const { firstMs = 0, count = 1 } = told[0] ?? {};
    return `${component} ${first}${count > 1 ? ", first" : ""} at ${formatClock(firstMs)}${others.map((words) => `, and ${words}`).join("")}.`;
  });
}

/** The components that led when a finding began, and whose own logs show no loss or restart until after it. */
export function keptLeases(logs: readonly ComponentLog[], { startMs, endMs }: Finding): string[] {
  const isDuring = (atMs: number): boolean => atMs > startMs && atMs <= endMs + TRAILING_MS;
  const holders = logs.filter((log) => {
    const sinceMs = log.steps.findLast(({ atMs }) => atMs <= startMs)?.atMs ?? 0;
    const losses = log.bursts.filter(({ symptom }) => symptom === "lease-lost");
    return (
      stepAt(log, startMs) === "leading" &&
      !losses.some(({ firstMs, lastMs }) => lastMs >= sinceMs && firstMs <= endMs + TRAILING_MS) &&
      !logs.some(
        (other) =>
          other.component === log.component &&
          other.steps.some(({ atMs, step }) => isDuring(atMs) && (other === log || step === "leading")),
      )
    );
  });
  return uniq(holders.map(({ component }) => component));
}
