import { maxBy, sumBy } from "es-toolkit";
import { type History, historyOf, type MemberHistory } from "../cluster/history.ts";
import { clustersOf, type Member, membersOf, nowOf } from "../store/selectors/members.ts";
import type { State } from "../store/state.ts";
import { NO_TIME } from "../text/format.ts";
import { clusterOf } from "./cluster.ts";
import { findingsOf } from "./correlate.ts";
import type { Incident } from "./incidents.ts";
import { harmOf, incidentsOf, urgency } from "./incidents.ts";
import { endWithDepartures } from "./members/departures.ts";
import { findingsOfUnnamed, isUnnamed } from "./members/unnamed-member.ts";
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
  const members = membersOf(state);
  const nowMs = nowOf(state, members);
  const sinceMs = state.range.sinceMs ?? NO_TIME;
  const unnamed = members.length === 1 ? members.find(isUnnamed) : undefined;
  const clusters = clustersOf(members).map((own): ClusterDiagnosis => {
    // Logs of different clusters may be from different years, and each is judged at its own end.
    const ownNowMs = nowOf(state, own);
    const cluster = clusterOf(state, own, ownNowMs);
    const findings = (unnamed ? findingsOfUnnamed(state, unnamed, ownNowMs) : findingsOf(cluster)).filter(
      ({ endMs, ongoing }) => ongoing || endMs >= sinceMs || endMs === NO_TIME,
    );
    endWithDepartures(findings, members);
    const incidents = incidentsOf(findings, String(Math.min(...own.map(({ key }) => Number(key)))));
    const { history } = cluster;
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
  const status = overallStatus(clusters);
  return {
    nowMs,
    members,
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
