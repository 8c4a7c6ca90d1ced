import { sumBy } from "es-toolkit";
import { TRAILING_MS } from "../../cluster/margins.ts";
import { burstsOf, type ComponentBurst } from "../../store/selectors/kubernetes.ts";
import { type Member, slowPeriodsOf } from "../../store/selectors/members.ts";
import type { State } from "../../store/state.ts";
import { MINUTE_MS } from "../../text/format.ts";
import type { Finding, KubernetesSymptom } from "../types.ts";
import { groupsOf } from "./own-findings.ts";
import { symptomSentences, symptomsOf } from "./symptoms.ts";

/** Trouble in Kubernetes' logs that no incident of etcd's accounts for. */
export interface OtherTrouble {
  readonly startMs: number;
  readonly endMs: number;
  readonly symptoms: readonly KubernetesSymptom[];
  readonly summary: string;
}

/** On a busy cluster a request or two time out every day. */
const MIN_LINES = 3;

function aboutEtcd(members: readonly Member[], startMs: number, endMs: number, waitedForEtcd: boolean): string {
  if (members.every(({ firstMs }) => firstMs > startMs)) return "etcd's log begins later, so it cannot say why.";
  const wasSlow = members
    .flatMap(slowPeriodsOf)
    .some((period) => period.startMs <= endMs && period.endMs >= startMs - TRAILING_MS);
  const orElse = waitedForEtcd
    ? " Its calls to etcd timed out, so look at the way between them too, and for a frozen etcd."
    : "";
  return `etcd logged ${wasSlow ? "nothing slow enough to explain it" : "nothing slow then"}; look at the apiserver.${orElse}`;
}

/** Oldest first. */
export function otherTrouble(state: State, members: readonly Member[], findings: readonly Finding[]): OtherTrouble[] {
  const explained = findings.flatMap(({ kubernetes }) => kubernetes ?? []);
  const isExplained = (burst: ComponentBurst): boolean =>
    explained.some(
      ({ component, symptom, firstMs, lastMs }) =>
        component === burst.component &&
        symptom === burst.symptom &&
        burst.firstMs >= firstMs &&
        burst.lastMs <= lastMs,
    );
  // The dials that are left over were made while etcd was starting.
  const bursts = burstsOf(state.kubernetes.components).filter(
    (burst) =>
      burst.symptom !== "cannot-reach-etcd" && burst.lastMs >= (state.range.sinceMs ?? 0) && !isExplained(burst),
  );
  return groupsOf(bursts, MINUTE_MS).flatMap((group) => {
    const isGrave = group.some(({ symptom }) => symptom === "lease-lost" || symptom === "exited");
    if (!isGrave && sumBy(group, ({ count }) => count) < MIN_LINES) return [];
    const symptoms = symptomsOf(group);
    const [startMs, endMs] = [group[0].firstMs, Math.max(...group.map(({ lastMs }) => lastMs))];
    return {
      startMs,
      endMs,
      symptoms,
      summary: [
        ...symptomSentences(symptoms),
        aboutEtcd(
          members,
          startMs,
          endMs,
          symptoms.some(({ symptom }) => symptom === "etcd-errors"),
        ),
      ].join(" "),
    };
  });
}
