import type { ClusterDiagnosis } from "../../diagnose/diagnose.ts";
import { milestonesOf } from "../../diagnose/run-stage.ts";
import type { Latency } from "../../probes/metrics/sample.ts";
import type { Figure } from "../../store/requests/slowness.ts";
import { figuresOf, type Member } from "../../store/selectors/members.ts";
import { formatDateTime, formatDuration, formatSpan, NO_TIME } from "../../text/format.ts";
import { describeEvent } from "../../wording/events.ts";
import { databaseUse, runSentence } from "../../wording/incidents.ts";
import { type MemberStatus, memberStatus } from "../../wording/member-status.ts";
import type { Block, ListItem } from "../document.ts";

const MEMBERSHIP_SHOWN = 10;
const MAX_MEMBERS = 30;

export function figureText({ count, maxMs }: Figure, isLowerBound = false): string {
  return count === 0 ? "none" : `${isLowerBound ? "at least " : ""}${count}, up to ${formatDuration(maxMs)}`;
}

/** Its role, unless its condition matters more. */
function standingOf(cluster: ClusterDiagnosis, member: Member): MemberStatus {
  return memberStatus({ clusters: [cluster] }, member);
}

function memberRow(cluster: ClusterDiagnosis, member: Member): string[] {
  const { starts, slowRequests, slowFsyncs, wasSampled } = figuresOf(member);
  const { word, role } = standingOf(cluster, member);
  return [
    member.label,
    member.id ?? "unknown",
    member.version ?? "?",
    role === "unknown" ? role : word.replace("LEADER", "leader"),
    String(member.raft.term ?? "?"),
    String(starts),
    figureText(slowRequests, wasSampled),
    figureText(slowFsyncs),
  ];
}

function latencyText(name: string, latency: Latency | null): string[] {
  return latency?.count ? [`${name} p50 ${formatDuration(latency.p50Ms)}, p99 ${formatDuration(latency.p99Ms)}`] : [];
}

function memberFacts(member: Member): ListItem[] {
  const facts: string[] = [];
  const run = member.runs.at(-1);
  if (run?.sawStart && run.first.atMs !== NO_TIME) {
    const later = milestonesOf(run)
      .slice(1)
      .flatMap(({ name, atMs }) => (atMs === null ? [] : `${name} +${formatSpan(Math.max(0, atMs - run.first.atMs))}`));
    facts.push([`last started ${formatDateTime(run.first.atMs)}`, ...later].join(", "));
  }
  const standing = run && runSentence(run);
  if (standing) facts.push(standing);
  const database = databaseUse(member);
  if (database) facts.push(`database ${database.text}${database.isNearQuota ? ", NEAR ITS QUOTA" : ""}`);
  const sample = member.metrics?.latest?.sample;
  if (sample) {
    const { apply, fsync, commit } = sample.latencies;
    const measured = [
      ...latencyText("apply", apply),
      ...latencyText("WAL fsync", fsync),
      ...latencyText("backend commit", commit),
    ];
    facts.push(
      `from metrics, ${sample.intervalMs === null ? "since it started" : `over the last ${formatSpan(sample.intervalMs)}`}: ${measured.join("; ") || "no writes"}`,
    );
  }
  return facts.map((fact) => ({ text: `${member.label}: ${fact}` }));
}

function membershipBlocks(members: readonly Member[]): Block[] {
  const changes = members
    .flatMap(({ streams }) => streams.flatMap(({ timeline }) => timeline))
    .filter(({ what }) => what.event.startsWith("member-"))
    .map(({ atMs, what }) => ({ atMs, text: describeEvent(what).text }))
    .sort((a, b) => a.atMs - b.atMs);
  const distinct = changes.filter((change, index) => changes.findIndex(({ text }) => text === change.text) === index);
  if (distinct.length === 0) return [];
  return [
    {
      type: "list",
      title: "Membership changes",
      items: distinct.slice(-MEMBERSHIP_SHOWN).map(({ atMs, text }) => ({ text: `${formatDateTime(atMs)} ${text}` })),
    },
  ];
}

export function memberBlocks(cluster: ClusterDiagnosis): Block[] {
  const { members } = cluster;
  const facts = members.slice(0, MAX_MEMBERS).flatMap(memberFacts);
  const head = ["member", "ID", "version", "role", "term", "starts", "slow requests", "slow fsyncs"];
  return [
    {
      type: "heading",
      level: 2,
      text: `Members, as last logged${members.length > MAX_MEMBERS ? ` (${MAX_MEMBERS} of ${members.length})` : ""}`,
    },
    { type: "table", head, rows: members.slice(0, MAX_MEMBERS).map((member) => memberRow(cluster, member)) },
    ...(facts.length > 0 ? [{ type: "list", items: facts } as const] : []),
    ...membershipBlocks(members),
  ];
}

/** All that a calm report says of a member. */
export function memberLine(cluster: ClusterDiagnosis, member: Member): string {
  const { slowRequests, wasSampled } = figuresOf(member);
  const { word, role, whyDown } = standingOf(cluster, member);
  const term = whyDown === null && member.raft.term !== null ? ` at term ${member.raft.term}` : "";
  const database = databaseUse(member);
  return `${member.label}: ${[
    member.version && `etcd ${member.version}`,
    role !== "unknown" && `${word.toLowerCase()}${term}`,
    `slow requests: ${figureText(slowRequests, wasSampled)}`,
    database && `database ${database.text}${database.isNearQuota ? ", NEAR ITS QUOTA" : ""}`,
  ]
    .filter(Boolean)
    .join("; ")}`;
}
