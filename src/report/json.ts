import { decidingStep } from "../advice/doubts.ts";
import { stepsOf } from "../advice/index.ts";
import type { NextStep } from "../advice/steps.ts";
import type { Cause } from "../diagnose/causes/index.ts";
import type { Diagnosis } from "../diagnose/diagnose.ts";
import { type Impact, impactOf, kubernetesSentences, type LeaseDeadline } from "../diagnose/impact.ts";
import type { Incident } from "../diagnose/incidents.ts";
import type { OtherMessage } from "../diagnose/members/other-messages.ts";
import { otherMessagesOf } from "../diagnose/members/other-messages.ts";
import type { Finding, KubernetesSymptom } from "../diagnose/types.ts";
import type { LineRef } from "../parse/events.ts";
import type { Latency } from "../probes/metrics/sample.ts";
import type { Run } from "../store/process/runs.ts";
import type { Figure } from "../store/requests/slowness.ts";
import { figuresOf, type Member } from "../store/selectors/members.ts";
import { keysIn } from "../store/selectors/windows.ts";
import type { State } from "../store/state.ts";
import { formatIso, NO_TIME } from "../text/format.ts";
import { redact } from "../text/redact.ts";
import { doubtInWords } from "../wording/doubts.ts";
import { incidentSummary } from "../wording/incidents.ts";
import { inputNotes } from "../wording/input-notes.ts";
import { isBroken, isHarmless, verdictDoubts, verdictSummary } from "../wording/verdict.ts";
import { auditedWritersJson, dataJson, growthJson } from "./data-json.ts";
import { logsJson, otherTroubleNotes } from "./kubernetes.ts";
import { hostJson, loadJson, statusJson } from "./measured.ts";

const WORST_KEYS = 20;

/** To the microsecond, which is all that etcd's times have. */
export function roundMs(ms: number): number {
  return Math.round(ms * 1000) / 1000;
}

function figureJson({ count, maxMs }: Figure) {
  return { count, maxMs: count === 0 ? null : roundMs(maxMs) };
}

function timeJson(ms: number | null | undefined): string | null {
  return formatIso(ms ?? NO_TIME);
}

function runJson(run: Run) {
  return {
    started: run.sawStart ? timeJson(run.first.atMs) : null,
    databaseOpen: timeJson(run.databaseMs),
    leaderKnown: timeJson(run.leaderMs),
    serving: timeJson(run.servingMs),
    stopped: run.end && { at: timeJson(run.end.atMs), how: run.end.how, reason: run.end.reason },
  };
}

function latencyJson(latency: Latency | null) {
  return latency?.count ? { count: latency.count, p50Ms: roundMs(latency.p50Ms), p99Ms: roundMs(latency.p99Ms) } : null;
}

function metricsJson(member: Member, members: readonly Member[]) {
  const { metrics } = member;
  if (!metrics?.latest) return null;
  const { role, pendingProposals, intervalMs, latencies } = metrics.latest.sample;
  const { apply, fsync, commit } = latencies;
  return {
    role,
    pendingProposals,
    intervalMs: intervalMs && Math.round(intervalMs),
    apply: latencyJson(apply),
    walFsync: latencyJson(fsync),
    backendCommit: latencyJson(commit),
    ...loadJson(member, members),
  };
}

function memberJson(state: State, member: Member, { members, nowMs }: Diagnosis) {
  const { starts, slowRequests, applyWarnings, slowFsyncs, wasSampled } = figuresOf(member);
  const { role, term, leader, voters, learners } = member.raft;
  const { tallies, isPartial } = keysIn([member], null);
  const worst = tallies.filter(({ isNamed }) => isNamed).sort((a, b) => b.maxMs - a.maxMs || (a.key < b.key ? -1 : 1));
  const lastRun = member.runs.at(-1);
  return {
    id: member.id,
    name: member.name,
    clusterId: member.clusterId,
    version: member.version,
    starts,
    raft: { role, term, leader, voters, learners },
    slowRequests: figureJson(slowRequests),
    applyWarnings: figureJson(applyWarnings),
    slowFsyncs: figureJson(slowFsyncs),
    worstKeys: worst
      .slice(0, WORST_KEYS)
      .map(({ key, count, maxMs, totalMs }) => ({ key, count, maxMs: roundMs(maxMs), totalMs: roundMs(totalMs) })),
    countsAreLowerBounds: wasSampled,
    keyTotalsAreLowerBounds: isPartial,
    slowThresholdMs: member.thresholdMs,
    firstLine: timeJson(member.firstMs),
    lastLine: timeJson(member.lastMs),
    lastRun: lastRun ? runJson(lastRun) : null,
    database: {
      sizeBytes: member.database?.sizeBytes ?? null,
      inUseBytes: member.database?.inUseBytes ?? null,
      quotaBytes: member.quotaBytes,
      ...growthJson(member, nowMs),
    },
    data: dataJson(state, member),
    metrics: metricsJson(member, members),
    host: hostJson(member),
  };
}

/** Each line once, masked, in the order of its file. A data folder's files have no lines, so those have an offset. */
export function evidenceJson(lines: readonly LineRef[]) {
  const distinct = new Map(lines.map((ref) => [`${ref.source}:${ref.line}:${ref.text}`, ref]));
  const sources = [...new Set(lines.map(({ source }) => source))];
  return [...distinct.values()]
    .sort((a, b) => sources.indexOf(a.source) - sources.indexOf(b.source) || a.line - b.line)
    .map(({ source, line, offset, text }) => ({ source, ...(line > 0 ? { line } : { offset }), text: redact(text) }));
}

function stepText({ advice, command, risk }: NextStep): string {
  return `${risk === "destructive" ? "DESTRUCTIVE: " : ""}${advice}${command ? ` Run: ${command}` : ""}`;
}

function symptomJson({ component, symptom, count, firstMs, lastMs, evidence }: KubernetesSymptom) {
  return {
    component,
    symptom,
    count,
    first: timeJson(firstMs),
    last: timeJson(lastMs),
    evidence: evidenceJson(evidence),
  };
}

function impactJson(impact: Impact, deadline: LeaseDeadline) {
  const { slowRequests, failedRequests, maxMs, isLowerBound, failedHealthChecks, slowestLease } = impact;
  return {
    slowRequests,
    failedRequests,
    maxMs: maxMs && roundMs(maxMs),
    countsAreLowerBounds: isLowerBound,
    failedHealthChecks,
    slowestLeaseRenewal: slowestLease && {
      key: slowestLease.key,
      totalMs: roundMs(slowestLease.totalMs),
      deadlineMs: deadline.ms,
      deadlineIsAssumed: deadline.isAssumed,
    },
  };
}

export function findingJson(found: Finding, deadline: LeaseDeadline, impact = impactOf(found.periods)) {
  return {
    // Every finding is made from a cause in the list.
    cause: found.cause as Cause,
    reason: found.reason ?? null,
    severity: found.severity,
    member: found.subject?.id ?? null,
    start: timeJson(found.startMs),
    end: found.startMs > NO_TIME ? timeJson(found.endMs) : null,
    ongoing: found.ongoing,
    confidence: found.confidence,
    summary: found.summary,
    suspects: (found.suspects ?? []).map(({ key }) => key),
    evidence: evidenceJson(found.evidence),
    nextSteps: stepsOf(found).map(stepText),
    steps: stepsOf(found).map(({ advice, command, risk }) => ({ text: advice, command: command ?? null, risk })),
    culprits: found.culprits ?? [],
    kubernetes: (found.kubernetes ?? []).map(symptomJson),
    effects: [...found.effects, ...kubernetesSentences(impact, deadline)],
    impact: impactJson(impact, deadline),
  };
}

function incidentJson(incident: Incident, deadline: LeaseDeadline) {
  const { culprits, kubernetes, effects } = incident;
  return {
    ...findingJson({ ...incident.worst, culprits, kubernetes, effects: [...effects] }, deadline, incident.impact),
    start: timeJson(incident.startMs),
    end: incident.startMs > NO_TIME ? timeJson(incident.endMs) : null,
    ongoing: incident.ongoing,
    summary: incidentSummary(incident),
    suspects: incident.suspects.map(({ key }) => key),
    count: incident.occurrences.length,
    occurrences: incident.occurrences.map(({ startMs, endMs, severity }) => ({
      start: timeJson(startMs),
      end: timeJson(endMs),
      severity,
    })),
  };
}

function otherMessageJson({
  member,
  level,
  message,
  meaning,
  isRoutine,
  count,
  firstMs,
  lastMs,
  example,
}: OtherMessage) {
  const times = { first: timeJson(firstMs), last: timeJson(lastMs) };
  return {
    member: member.id,
    level,
    message,
    meaning,
    routine: isRoutine,
    count,
    ...times,
    example: evidenceJson([example])[0],
  };
}

const MAX_DOUBTS = 20;

function verdictJson(state: State, diagnosis: Diagnosis) {
  const { verdict } = diagnosis;
  const doubts = verdictDoubts(state, diagnosis);
  const summary = verdictSummary(state, diagnosis, doubts);
  const step = doubts[0] && decidingStep(doubts[0], diagnosis.members);
  const calm = {
    calm: isHarmless(diagnosis) && doubts.length === 0 && !isBroken(diagnosis.status),
    doubts: doubts.slice(0, MAX_DOUBTS).map((doubt) => ({ kind: doubt.kind, text: doubtInWords(doubt) })),
    decidingStep: step ? { text: step.advice, command: step.command ?? null } : null,
  };
  if (!verdict) return { severity: "none", cause: null, reason: null, member: null, summary, ...calm };
  const { incident, severity } = verdict;
  return {
    severity,
    cause: incident.worst.cause,
    reason: incident.worst.reason ?? null,
    member: incident.worst.subject?.id ?? null,
    summary,
    ...calm,
  };
}

/** The JSON report. docs/formats.md describes it. */
export function reportJson(state: State, diagnosis: Diagnosis, deadline: LeaseDeadline) {
  const { lines, skippedLines, damagedLines } = state.input;
  return {
    schemaVersion: 1,
    input: {
      lines,
      skippedLines,
      damagedLines,
      since: timeJson(state.range.sinceMs),
      until: timeJson(state.range.untilMs),
      ...logsJson(state),
      notes: [...inputNotes(state, diagnosis.members), ...otherTroubleNotes(state, diagnosis)],
    },
    members: diagnosis.members.map((member) => memberJson(state, member, diagnosis)),
    auditedWriters: auditedWritersJson(state),
    incidents: diagnosis.incidents.map((incident) => incidentJson(incident, deadline)),
    status: statusJson(diagnosis.status),
    otherMessages: otherMessagesOf(diagnosis).map(otherMessageJson),
    verdict: verdictJson(state, diagnosis),
  };
}
