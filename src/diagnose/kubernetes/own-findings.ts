import { groupBy, sumBy } from "es-toolkit";
import { KUBERNETES_QUIET_MS } from "../../cluster/alarms.ts";
import { hasNoProcess, NOT_READ } from "../../cluster/condition.ts";
import { historyOfMember } from "../../cluster/history.ts";
import { FOREVER, groupByTime, spanAt } from "../../cluster/spans.ts";
import type { ComponentBurst } from "../../store/selectors/kubernetes.ts";
import type { Member } from "../../store/selectors/members.ts";
import { formatClock, plural, SECOND_MS } from "../../text/format.ts";
import {
  apiserverConnection,
  failedConnection,
  listensAt,
  memberDialled,
  REDIAL_MS,
} from "../causes/availability/apiserver-connection.ts";
import { memberDown } from "../causes/availability/member-down.ts";
import { unknownCause } from "../causes/unknown.ts";
import { type Cluster, subjectOf } from "../cluster.ts";
import { type Finding, findingOf } from "../types.ts";

type Group = readonly [ComponentBurst, ...ComponentBurst[]];

/** Fewer may be the moment in which a member starts or stops. */
const MIN_FAILURES = 3;
const MIN_DIALLING_MS = SECOND_MS;

export function groupsOf(bursts: readonly ComponentBurst[], gapMs: number): Group[] {
  return groupByTime(bursts, ({ firstMs, lastMs }) => ({ startMs: firstMs, endMs: lastMs }), gapMs).flatMap(
    ({ items: [first, ...others] }) => (first ? [[first, ...others] as const] : []),
  );
}

const countOf = (group: Group): number => sumBy(group, ({ count }) => count);
const lastMsOf = (group: Group): number => Math.max(...group.map(({ lastMs }) => lastMs));

/** Errors in etcd's own words, at a time when the logs that were read show nothing. */
function unloggedErrors(cluster: Cluster, group: Group, nowMs: number): Finding {
  const error = /etcdserver: [a-z ]{1,60}/.exec(group[0].line.text)?.[0].trim() ?? "an error";
  return findingOf(cluster, unknownCause, {
    severity: "warning",
    confidence: "certain",
    subject: null,
    variant: "kubernetes",
    startMs: group[0].firstMs,
    endMs: lastMsOf(group),
    ongoing: nowMs - lastMsOf(group) < KUBERNETES_QUIET_MS,
    summary: `etcd answered Kubernetes with ${plural(countOf(group), "error")}, the first "${error}", and the etcd logs that were read ${cluster.members.every(({ firstMs }) => firstMs > lastMsOf(group)) ? "begin only later" : "do not say why"}.`,
    evidence: [group[0].line],
    remedy: { for: "unlogged-errors" },
  });
}

function failedDials(cluster: Cluster, group: Group, nowMs: number): Finding[] {
  const [first] = group;
  const isBrief = countOf(group) < MIN_FAILURES || lastMsOf(group) - first.firstMs < MIN_DIALLING_MS;
  if (isBrief && first.reason !== "missing-file") return [];
  const member = memberDialled(cluster, first);
  const draft = failedConnection(cluster, group, nowMs);
  const isSilent = member && member.lastMs < first.firstMs && draft.reason === "refused";
  if (!isSilent || first.log.steps.some(({ step, atMs }) => step === "serving" && atMs > draft.endMs))
    return [findingOf(cluster, apiserverConnection, draft)];
  // A process that is killed logs nothing, and its port closes.
  // A log that begins after the start does not say where etcd listens, but nearly every etcd has this port.
  const isItsPort = listensAt(member, first.address) ?? first.address?.endsWith(":2379");
  if (!isItsPort) return [findingOf(cluster, apiserverConnection, { ...draft, confidence: "possible" })];
  return [
    findingOf(cluster, memberDown, {
      ...draft,
      severity: "critical",
      confidence: "likely",
      subject: subjectOf(member),
      reason: null,
      ongoing: true,
      summary: `${member.label} is not running: it logged no stop, but has refused the apiserver's connections since ${formatClock(first.firstMs)}.`,
      remedy: { for: "member-killed", subject: subjectOf(member) },
    }),
  ];
}

/** A dial of an address that etcd does not have fails whatever state etcd is in. */
export function isMisdialled(cluster: Cluster, burst: ComponentBurst): boolean {
  if (burst.symptom !== "cannot-reach-etcd") return false;
  const member = memberDialled(cluster, burst);
  return burst.reason === "missing-file" || (member !== undefined && listensAt(member, burst.address) === false);
}

/** The trouble that only Kubernetes' logs show, each with its lines. `bursts` are those that no finding accounts for. */
export function findingsOnlyIn(
  cluster: Cluster,
  bursts: readonly ComponentBurst[],
  nowMs: number,
): Map<Finding, readonly ComponentBurst[]> {
  const found = new Map<Finding, readonly ComponentBurst[]>();
  for (const group of groupsOf(
    bursts.filter(({ reason }) => reason === "answered"),
    KUBERNETES_QUIET_MS,
  ))
    if (countOf(group) >= MIN_FAILURES) found.set(unloggedErrors(cluster, group, nowMs), group);
  // kubelet starts the apiserver and etcd together, so dials that are refused before etcd serves are no fault.
  const dials = bursts.filter((burst) => {
    const member = memberDialled(cluster, burst);
    const isUp = (member ? [member] : cluster.members).some(
      (each) => wasServingAt(cluster, each, burst.firstMs) && wasServingAt(cluster, each, burst.lastMs),
    );
    return burst.symptom === "cannot-reach-etcd" && (isUp || isMisdialled(cluster, burst));
  });
  for (const alike of Object.values(groupBy(dials, ({ log, address }) => `${log.node} ${address}`)))
    for (const group of groupsOf(alike, REDIAL_MS))
      for (const finding of failedDials(cluster, group, nowMs)) found.set(finding, group);
  return found;
}

/** Its process has served, and is not known to have ended. */
function wasServingAt({ history }: Cluster, member: Member, atMs: number): boolean {
  const span = spanAt(historyOfMember(history, member)?.spans ?? [NOT_READ], atMs);
  if (hasNoProcess(span) || span.condition === "unknown") return false;
  return span.run !== null && (!span.run.sawStart || (span.run.servingMs ?? FOREVER) <= atMs);
}
