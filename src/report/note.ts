import { ETCDCTL_SETUP } from "../diagnose/commands.ts";
import { type ClusterDiagnosis, type Diagnosis, type Incident, urgencyOf } from "../diagnose/diagnose.ts";
import { causeTitle } from "../diagnose/finding.ts";
import { kubernetesSentences, type LeaseDeadline, requestsSentence } from "../diagnose/impact.ts";
import {
  databaseUse,
  incidentSummary,
  milestonesOf,
  quietSummary,
  runSentence,
  suspectSentence,
  thresholdOf,
} from "../diagnose/wording.ts";
import type { Latency } from "../parse/metrics-sample.ts";
import { inputNotes } from "../store/input-notes.ts";
import { tallyNote } from "../store/keys.ts";
import { figuresOf, type Member } from "../store/members.ts";
import type { Figure } from "../store/slowness.ts";
import type { State } from "../store/state.ts";
import { keysIn } from "../store/windows.ts";
import {
  DAY_MS,
  formatBytes,
  formatClock,
  formatDateTime,
  formatDuration,
  formatSpan,
  NO_TIME,
  plural,
  shortId,
} from "../text/format.ts";
import type { Block, ListItem } from "./document.ts";
import { evidenceJson } from "./model.ts";

const KEYS_SHOWN = 10;
const MEMBERSHIP_SHOWN = 10;
const EFFECTS_SHOWN = 4;

function period(startMs: number, endMs: number): string {
  if (startMs <= NO_TIME) return "no time in the log";
  const isSameDay = Math.floor(startMs / DAY_MS) === Math.floor(endMs / DAY_MS);
  return formatDateTime(startMs) === formatDateTime(endMs)
    ? formatDateTime(startMs)
    : `${formatDateTime(startMs)} to ${isSameDay ? `${formatClock(endMs)}Z` : formatDateTime(endMs)}`;
}

function figureText({ count, maxMs }: Figure, isLowerBound = false): string {
  return count === 0 ? "0" : `${isLowerBound ? ">=" : ""}${count}, max ${formatDuration(maxMs)}`;
}

function verdictBlocks({ verdict, members }: ClusterDiagnosis, level: 1 | 2, prefix = ""): Block[] {
  if (!verdict)
    return [
      {
        type: "heading",
        level,
        text: `${prefix}${members.length > 0 ? "NO INCIDENT" : "NOTHING READ"}`,
        severity: "none",
      },
      { type: "paragraph", text: quietSummary(members) },
    ];
  const { severity, incident } = verdict;
  return [
    {
      type: "heading",
      level,
      text: `${prefix}${severity.toUpperCase()}: ${causeTitle(incident.worst.cause)}${incident.ongoing ? ", ongoing at the end of the log" : ""}`,
      severity,
    },
    { type: "paragraph", text: incidentSummary(incident) },
  ];
}

/** Files are named from where their paths begin to differ. */
function placeShortener(sources: readonly string[]): (source: string) => string {
  const folders = sources.map((source) => source.split("/").slice(0, -1));
  const [first = []] = folders;
  const differsAt = first.findIndex((part, index) => folders.some((other) => other[index] !== part));
  return (source) =>
    source.includes("://")
      ? source
      : source
          .split("/")
          .slice(differsAt < 0 ? first.length : differsAt)
          .join("/");
}

function incidentBlocks(
  incident: Incident,
  number: number,
  deadline: LeaseDeadline,
  shorten: (source: string) => string,
  isVerdict: boolean,
): Block[] {
  const { worst, occurrences, impact } = incident;
  const times =
    occurrences.length > 1 ? `, ${occurrences.length} times; the worst at ${formatDateTime(worst.startMs)}` : "";
  const facts = [
    `When: ${period(incident.startMs, incident.endMs)}${incident.ongoing ? ", ongoing" : ""}${times}`,
    ...[requestsSentence(impact) ?? []].flat(),
    ...worst.effects.slice(0, EFFECTS_SHOWN),
    ...kubernetesSentences(impact, deadline),
    ...incident.suspects.slice(0, 3).map((suspect) => `Suspect (a lead, not proof): ${suspectSentence(suspect)}`),
  ];
  const isBrief = incident.severity === "info" && !isVerdict;
  const evidence = evidenceJson(worst.evidence).slice(0, isBrief ? 1 : undefined);
  const steps: Block = {
    type: "list",
    title: "Next steps",
    isNumbered: true,
    items: worst.nextSteps.map(({ advice, command }) => ({ text: advice, command })),
  };
  return [
    {
      type: "heading",
      level: 3,
      text: `${number}. ${causeTitle(worst.cause)}${worst.subject ? ` on ${worst.subject.label}` : ""} (${incident.severity}, ${worst.confidence})`,
      severity: incident.severity,
    },
    { type: "paragraph", text: worst.summary },
    { type: "list", items: facts.map((text) => ({ text })) },
    {
      type: "lines",
      title: "Evidence",
      lines: evidence.map(({ source, line, text }) => ({ place: `${shorten(source)}:${line}`, text })),
    },
    ...(isBrief ? [] : [steps]),
  ];
}

function memberRow(member: Member): string[] {
  const { starts, slowRequests, applyWarnings, slowFsyncs, wasSampled } = figuresOf(member);
  const { role, term, leader } = member.raft;
  const stopped = member.runs.at(-1)?.end;
  return [
    member.label,
    member.id ?? "unknown",
    member.version ?? "?",
    stopped ? "STOPPED" : role,
    String(term ?? "?"),
    leader ? shortId(leader) : role === "unknown" ? "?" : "none",
    String(starts),
    figureText(slowRequests, wasSampled),
    figureText(applyWarnings, wasSampled),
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
    .flatMap(({ streams }) => streams.flatMap(({ feed }) => feed))
    .filter(({ event }) => event.startsWith("member-"))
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

function keyBlocks({ members, incidents }: ClusterDiagnosis): Block[] {
  const { tallies } = keysIn(members, null);
  if (tallies.length === 0) return [];
  const suspects = new Set(incidents.flatMap((incident) => incident.suspects.map(({ key }) => key)));
  const rows = tallies
    .sort((a, b) => b.maxMs - a.maxMs || (a.key < b.key ? -1 : 1))
    .slice(0, KEYS_SHOWN)
    .map((tally) => [
      formatDuration(tally.maxMs),
      String(tally.count),
      formatDuration(tally.totalMs),
      tally.operation,
      tally.maxSizeBytes > 0 ? formatBytes(tally.maxSizeBytes) : "",
      tallyNote(tally, suspects.has(tally.key)),
      tally.key,
    ]);
  return [
    { type: "heading", level: 2, text: "Worst keys" },
    {
      type: "table",
      head: ["max", "count", "total", "operation", "size", "note", "key"],
      rows,
      rightAligned: [0, 1, 2, 4],
    },
  ];
}

function clusterBlocks(
  cluster: ClusterDiagnosis,
  deadline: LeaseDeadline,
  shorten: (source: string) => string,
): Block[] {
  const { members, verdict } = cluster;
  const incidents = cluster.incidents.toSorted(
    (a, b) =>
      Number(b === verdict?.incident) - Number(a === verdict?.incident) || urgencyOf(b.worst) - urgencyOf(a.worst),
  );
  const facts = members.flatMap(memberFacts);
  const head = [
    "member",
    "ID",
    "version",
    "role",
    "term",
    "leader",
    "starts",
    "slow requests",
    "apply warnings",
    "slow fsyncs",
  ];
  return [
    ...(incidents.length > 0 ? [{ type: "heading", level: 2, text: "Incidents" } as const] : []),
    ...incidents.flatMap((incident, index) => incidentBlocks(incident, index + 1, deadline, shorten, index === 0)),
    { type: "heading", level: 2, text: "Members, as last logged" },
    { type: "table", head, rows: members.map(memberRow) },
    ...(facts.length > 0 ? [{ type: "list", items: facts } as const] : []),
    ...membershipBlocks(members),
    ...keyBlocks(cluster),
  ];
}

function clusterName({ members }: ClusterDiagnosis): string {
  return members.find(({ clusterId }) => clusterId !== null)?.clusterId ?? "unknown";
}

function spanOf(members: readonly Member[]): string {
  const times = members.flatMap(({ firstMs, lastMs }) => [firstMs, lastMs]).filter((ms) => ms !== NO_TIME);
  return times.length === 0 ? period(NO_TIME, NO_TIME) : period(Math.min(...times), Math.max(...times));
}

function comparison(clusters: readonly ClusterDiagnosis[]): Block {
  const rows = clusters.map((cluster) => {
    const figures = cluster.members.map(figuresOf);
    const total = (name: "slowRequests" | "slowFsyncs"): string =>
      figureText({
        count: figures.reduce((count, figure) => count + figure[name].count, 0),
        maxMs: Math.max(...figures.map((figure) => figure[name].maxMs)),
      });
    const verdict = cluster.verdict
      ? `${cluster.verdict.severity}: ${causeTitle(cluster.verdict.incident.worst.cause)}`
      : "no incident";
    return [
      clusterName(cluster),
      cluster.members.map(({ label }) => label).join(", "),
      verdict,
      total("slowRequests"),
      total("slowFsyncs"),
      spanOf(cluster.members),
    ];
  });
  return { type: "table", head: ["cluster", "members", "verdict", "slow requests", "slow fsyncs", "log"], rows };
}

function inputBlocks(state: State, diagnosis: Diagnosis): Block[] {
  const { lines, skippedLines, damagedLines } = state.input;
  const { sinceMs, untilMs } = state.range;
  const usesEtcdctl = diagnosis.findings.some(
    ({ nextSteps, severity }) => severity !== "info" && nextSteps.some(({ command }) => command?.includes("etcdctl")),
  );
  const items = [
    `${plural(lines, "line")} (${skippedLines} not etcd's, ${damagedLines} damaged), ${spanOf(diagnosis.members)}.`,
    ...(sinceMs === null && untilMs === null
      ? []
      : [
          `Counted only ${[sinceMs !== null && `from ${formatDateTime(sinceMs)}`, untilMs !== null && `until ${formatDateTime(untilMs)}`].filter(Boolean).join(" ")}.`,
        ]),
    ...inputNotes(state, diagnosis.members),
    `etcd logs only requests slower than ${thresholdOf(diagnosis.members)}, and a frozen process logs nothing: a quiet log is not proof of health.`,
  ].map((text): ListItem => ({ text }));
  return [
    { type: "heading", level: 2, text: "About this log" },
    {
      type: "list",
      items: [
        ...items,
        ...(usesEtcdctl
          ? [{ text: "On a kubeadm host, give etcdctl its certificates first:", command: ETCDCTL_SETUP }]
          : []),
      ],
    },
  ];
}

/** The report as an incident note: the verdict first, and then what bears it out. */
export function incidentNote(state: State, diagnosis: Diagnosis, deadline: LeaseDeadline): Block[] {
  const { clusters, findings } = diagnosis;
  const shorten = placeShortener(
    findings
      .flatMap(({ evidence }) => evidence.map(({ source }) => source))
      .filter((source) => !source.includes("://")),
  );
  const body =
    clusters.length > 1
      ? [
          { type: "heading", level: 1, text: `${clusters.length} clusters` } as const,
          comparison(clusters),
          ...clusters.flatMap((cluster) => [
            ...verdictBlocks(cluster, 1, `Cluster ${clusterName(cluster)}, `),
            ...clusterBlocks(cluster, deadline, shorten),
          ]),
        ]
      : [...verdictBlocks(diagnosis, 1), ...clusters.flatMap((cluster) => clusterBlocks(cluster, deadline, shorten))];
  return [...body, ...inputBlocks(state, diagnosis)];
}
