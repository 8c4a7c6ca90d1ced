/** Relates the findings by time and by what their causes declare, so that one fault is one finding, with its consequences on it. */

import { sumBy } from "es-toolkit";
import { historyOfMember } from "../cluster/history.ts";
import { ELECTION_MS, READ_TIMEOUT_MS, TRAILING_MS } from "../cluster/margins.ts";
import { FOREVER, type Interval, indexByTime, spansIn } from "../cluster/spans.ts";
import { formatSpan } from "../text/format.ts";
import { withElections } from "./causes/availability/leader-change.ts";
import { noQuorum } from "./causes/availability/no-quorum.ts";
import { CAUSES } from "./causes/index.ts";
import { hurtClients } from "./causes/slowness/stall.ts";
import { unexplainedErrors } from "./causes/unknown.ts";
import type { Cluster } from "./cluster.ts";
import { withDataFolders } from "./data/index.ts";
import { withKubernetes } from "./kubernetes/index.ts";
import { stallFindings } from "./stalls.ts";
import { type Finding, findingOf, type MemberPeriod, raiseSeverity } from "./types.ts";

/** Signs that no lost peer or leader produces: the member's own host was stalling. */
function showsOwnStall({ period: { counts } }: MemberPeriod): boolean {
  return (
    counts.fsyncs + counts.measuredSlowSyncs + counts.unansweredScrapes > 0 ||
    counts.slowApplies + counts.lateHeartbeats >= 3
  );
}

/** A member whose host stalls misses heartbeats, and then looks cut off, or leaves the cluster without a leader. */
function stallBehind(outage: Finding, cluster: Cluster): MemberPeriod | undefined {
  if (!(outage.mayBeStall ?? outage.kind.mayBeStall)) return undefined;
  const { startMs, subject } = outage;
  return cluster.periodsIn({ startMs: outage.endMs - TRAILING_MS, endMs: FOREVER }).find((candidate) => {
    const { member, period } = candidate;
    return (
      period.startMs <= startMs + ELECTION_MS &&
      (subject === null || subject.member === member) &&
      showsOwnStall(candidate) &&
      period.signs.some(
        ({ kind, endMs, durationMs }) =>
          kind !== "read-retry" &&
          kind !== "lagging-apply" &&
          endMs - durationMs <= startMs + ELECTION_MS &&
          endMs >= startMs - ELECTION_MS,
      )
    );
  });
}

/** Requests that reach a member before it serves wait for it, at every start. */
function isStartingUp({ history }: Cluster, { member, period }: MemberPeriod): boolean {
  const spans = historyOfMember(history, member)?.spans ?? [];
  const during = spansIn(spans, {
    startMs: period.startMs,
    endMs: Math.max(period.startMs, period.endMs - ELECTION_MS),
  });
  return during.every(({ condition, run }) => condition === "starting" && run?.leaderMs != null);
}

/** The widest time in which a finding can explain a slow period. */
function reachOf({ startMs, endMs, backMs = endMs, ongoing }: Finding): Interval {
  return { startMs: startMs - READ_TIMEOUT_MS - ELECTION_MS, endMs: ongoing ? FOREVER : backMs + TRAILING_MS };
}

/** A planned restart holds up the requests that reach the member itself. It does harm only where it holds up the others. */
function isHarmOf({ cluster: { history }, isPlanned }: Finding, { member, period }: MemberPeriod): boolean {
  if (!hurtClients(period)) return false;
  const spans = spansIn(historyOfMember(history, member)?.spans ?? [], period);
  const hasPeers = history.members.length > 1;
  return !(isPlanned && hasPeers && spans.some(({ condition }) => condition === "stopped" || condition === "starting"));
}

/** A brief stall during a long loss of quorum is not what held the requests up. */
function dwarfs({ kind, mayBeStall }: Finding, { period: { counts, signs, startMs, endMs } }: MemberPeriod): boolean {
  const stalledMs = sumBy(signs, (sign) =>
    sign.kind === "read-retry" || sign.kind === "lagging-apply" ? 0 : sign.durationMs,
  );
  const isLoggedOnly = counts.unansweredScrapes + counts.measuredSlowSyncs === 0;
  return (
    kind === noQuorum && !mayBeStall && isLoggedOnly && Math.max(stalledMs, counts.fsyncMs) < (endMs - startMs) / 4
  );
}

/** Gives each slow period to the outage that it followed from, and returns those that are a matter of their own. */
function sharePeriods(cluster: Cluster, outages: readonly Finding[]): MemberPeriod[] {
  const near = indexByTime(outages, reachOf);
  return cluster.periods.filter((slow) => {
    const candidates = near(slow.period).filter((outage) => !showsOwnStall(slow) || dwarfs(outage, slow));
    const owner = candidates.find((outage) => outage.explains?.(slow));
    owner?.periods.push(slow);
    if (owner && isHarmOf(owner, slow)) raiseSeverity(owner, "warning");
    return !owner && (showsOwnStall(slow) || !isStartingUp(cluster, slow));
  });
}

function foldInto(stall: Finding, outage: Finding): void {
  raiseSeverity(stall, outage.severity);
  stall.ongoing ||= outage.ongoing;
  stall.endMs = Math.max(stall.endMs, outage.endMs);
  const length = formatSpan(outage.endMs - outage.startMs);
  const was = outage.ongoing ? "has been" : "was";
  stall.effects.unshift(
    outage.subject
      ? `${outage.subject.label} ${was} out of touch with its peers for ${length}.`
      : `The cluster ${was} without a quorum for ${length}${outage.ongoing ? ", so nothing can be written" : ""}.`,
  );
}

/** With one voter there is no quorum to speak of, so what keeps that voter away is itself the outage. */
function takesLoneVoter({ cluster: { history }, ongoing, severity, kind }: Finding): boolean {
  const isDown = history.now.state === "lost" && history.now.voters?.length === 1;
  return isDown && ongoing && severity === "warning" && (kind.isAbsence === true || kind.election === "held-up");
}

/** From etcd's own logs and the probes. */
export function ownFindingsOf(cluster: Cluster): Finding[] {
  const detected = CAUSES.flatMap(
    (cause) => cause.detect?.(cluster).map((draft) => findingOf(cluster, cause, draft)) ?? [],
  );
  const roots = new Map(detected.map((outage) => [outage, stallBehind(outage, cluster)]));
  const outages = detected
    .filter((outage) => !roots.get(outage))
    .sort((a, b) => Number(b.kind === noQuorum) - Number(a.kind === noQuorum));
  const stalls = stallFindings(cluster, sharePeriods(cluster, outages));
  for (const [outage, period] of roots) {
    const stall = period && stalls.find(({ periods }) => periods.includes(period));
    if (stall) foldInto(stall, outage);
    else if (period) outages.push(outage);
  }
  for (const found of [...outages, ...stalls]) if (takesLoneVoter(found)) raiseSeverity(found, "critical");
  return withElections(cluster, [...outages, ...stalls]);
}

/** Adds the errors that nothing explains, and what Kubernetes' logs and the data folders show. Oldest first. */
export function withOtherEvidence(cluster: Cluster, known: readonly Finding[]): Finding[] {
  const told = withKubernetes(cluster, [...known, ...unexplainedErrors(cluster, known)]);
  return withDataFolders(cluster, told).sort((a, b) => a.startMs - b.startMs);
}
