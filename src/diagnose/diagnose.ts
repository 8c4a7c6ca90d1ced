import { maxBy, sumBy } from "es-toolkit";
import { type History, historyOf, type MemberHistory } from "../cluster/history.ts";
import { clustersOf, type Member, membersOf, nowOf } from "../store/selectors/members.ts";
import type { State } from "../store/state.ts";
import { NO_TIME } from "../text/format.ts";
import { withOtherEvidence } from "./correlate.ts";
import type { Incident } from "./incidents.ts";
import { harmOf, incidentsOf, urgency } from "./incidents.ts";
import { endWithDepartures } from "./members/departures.ts";
import { isUnnamed, standInFor, withoutStandIn } from "./members/unnamed-member.ts";
import { explain } from "./settled.ts";
import type { Status } from "./status.ts";
import { overallStatus, statusOf } from "./status.ts";
import type { Finding } from "./types.ts";
import type { Verdict } from "./verdict.ts";
import { verdictOf } from "./verdict.ts";

export interface ClusterDiagnosis {
  /** Of several clusters, that of the one whose status is given. */
  readonly history: History;
  readonly members: readonly Member[];
  /** Of every member, in every cluster. */
  readonly histories: readonly MemberHistory[];
  readonly incidents: readonly Incident[];
  readonly verdict: Verdict | null;
  readonly status: Status;
}

export interface Diagnosis extends ClusterDiagnosis {
  readonly nowMs: number;
  readonly clusters: readonly ClusterDiagnosis[];
  /** Every occurrence, oldest first. */
  readonly findings: readonly Finding[];
}

/** A pure function of the state. */
export function diagnose(state: State): Diagnosis {
  const read = membersOf(state);
  const nowMs = nowOf(state, read);
  const sinceMs = state.range.sinceMs ?? NO_TIME;
  const unnamed = read.length === 1 ? read.find(isUnnamed) : undefined;
  const clusters = clustersOf(read).map((some): ClusterDiagnosis => {
    // Logs of different clusters may be from different years, and each is judged at its own end.
    const ownNowMs = nowOf(state, some);
    const { cluster, findings: known } = explain(state, unnamed ? [standInFor(unnamed)] : some, ownNowMs);
    const told = withOtherEvidence(cluster, known);
    const named = unnamed ? withoutStandIn(unnamed, cluster.history, told) : { ...cluster, findings: told };
    const { members: own, history } = named;
    const findings = named.findings.filter(({ endMs, ongoing }) => ongoing || endMs >= sinceMs || endMs === NO_TIME);
    endWithDepartures(findings, read);
    const incidents = incidentsOf(findings, String(Math.min(...own.map(({ key }) => Number(key)))));
    return {
      members: own,
      history,
      histories: history.members,
      incidents,
      verdict: verdictOf(incidents),
      status: statusOf(history, findings),
    };
  });
  const incidents = clusters.flatMap((cluster) => cluster.incidents).sort((a, b) => a.startMs - b.startMs);
  const verdicts = clusters.flatMap(({ verdict }) => verdict ?? []);
  const byKey = new Map(clusters.flatMap(({ members }) => members.map((member) => [member.key, member])));
  const status = overallStatus(clusters);
  return {
    nowMs,
    members: read.map((member) => byKey.get(member.key) ?? member),
    clusters,
    status,
    histories: clusters.flatMap(({ histories }) => histories),
    history: clusters.find((cluster) => cluster.status === status)?.history ?? historyOf(state, [], nowMs),
    incidents,
    findings: incidents.flatMap(({ occurrences }) => occurrences).sort((a, b) => a.startMs - b.startMs),
    verdict:
      maxBy(verdicts, ({ severity, incident }) =>
        urgency(severity, incident.ongoing, sumBy(incident.occurrences, harmOf)),
      ) ?? null,
  };
}
