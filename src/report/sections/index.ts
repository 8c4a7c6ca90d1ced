import { sumBy } from "es-toolkit";
import { decidingStep } from "../../advice/doubts.ts";
import type { Doubt } from "../../diagnose/calm.ts";
import type { ClusterDiagnosis, Diagnosis } from "../../diagnose/diagnose.ts";
import type { LeaseDeadline } from "../../diagnose/impact.ts";
import type { Incident } from "../../diagnose/incidents.ts";
import { urgencyOf } from "../../diagnose/incidents.ts";
import { rankOf } from "../../diagnose/types.ts";
import type { Verdict } from "../../diagnose/verdict.ts";
import { isDataOnly } from "../../store/data/writes.ts";
import { gapsSince, isLoss } from "../../store/gaps.ts";
import { logsRead } from "../../store/selectors/kubernetes.ts";
import { figuresOf } from "../../store/selectors/members.ts";
import type { State } from "../../store/state.ts";
import { listInBrief, plural } from "../../text/format.ts";
import { DO_NOT_TELL, doubtSentences } from "../../wording/doubts.ts";
import { gapNotes } from "../../wording/input-notes.ts";
import {
  blindSpotWarning,
  damageWarning,
  isBroken,
  isHarmless,
  verdictDoubts,
  verdictSummary,
} from "../../wording/verdict.ts";
import type { Block } from "../document.ts";
import { bullets, firstOf, section } from "../document.ts";
import { logsInWords, otherTroubleNotes } from "../kubernetes.ts";
import { inputLines, otherMessageLines } from "./about.ts";
import {
  actionBlocks,
  causeBlocks,
  impactSentences,
  incidentLine,
  stepItems,
  whenAndSince,
  whoSentences,
} from "./account.ts";
import { dataBlocks, dataOnlyOpening } from "./data.ts";
import { evidenceOf, placeShortener } from "./evidence.ts";
import { beforeAndAfter, chartOf, surroundings } from "./figures.ts";
import { keyBlocks } from "./keys.ts";
import { figureText, memberBlocks, memberLine } from "./members.ts";
import { timelineBlocks } from "./timeline.ts";
import { period, spanOf, titleOf } from "./when.ts";

/** What the sections are made from. */
interface Sources {
  readonly state: State;
  readonly nowMs: number;
  readonly deadline: LeaseDeadline;
  readonly shorten: (source: string) => string;
  /** What could not be read, and trouble that is not etcd's. It stands right under the verdict. */
  readonly caveats: readonly string[];
}

const MAX_CLUSTERS = 5;
const CALM_INCIDENT_ROWS = 4;
const MAX_LESSER = 30;
const MAX_WITH_ACTIONS = 4;
const MAX_WITH_EVIDENCE = 6;

function findingsIn(cluster: ClusterDiagnosis): Pick<Diagnosis, "members" | "histories" | "findings" | "verdict"> {
  return { ...cluster, findings: cluster.incidents.flatMap(({ occurrences }) => occurrences) };
}

function byUrgency(incidents: readonly Incident[]): Incident[] {
  return incidents.toSorted((a, b) => urgencyOf(b.worst) - urgencyOf(a.worst));
}

function calmTitle({ state, caveats }: Sources, cluster: ClusterDiagnosis, doubts: readonly Doubt[]): string {
  const { members, verdict, status } = cluster;
  if (members.length === 0) return "NOTHING READ";
  if (isBroken(status)) return `${status.state.toUpperCase()} at the end of the log`;
  if (!verdict && doubts[0]?.kind === "nothing-counted") return "NOTHING LOGGED in that time";
  if (doubts.length > 0) return `${damageWarning(state) ? "DAMAGED LOG" : "UNCLEAR"}: ${DO_NOT_TELL}`;
  if (caveats.length > 0) return `${verdict ? "NO HARM DONE" : "NO INCIDENT"} in what etcd logged, but see below`;
  return verdict ? "NO HARM DONE, as far as the log shows" : "NO INCIDENT: no harm done, as far as the log shows";
}

function calmBlocks(sources: Sources, cluster: ClusterDiagnosis, prefix: string): Block[] {
  const { state, caveats, nowMs } = sources;
  const { members, incidents, verdict, status } = cluster;
  const data = dataBlocks(state, members, nowMs);
  if (isDataOnly(members)) return [...dataOnlyOpening(cluster, prefix), ...bullets(caveats), ...data];
  const found = findingsIn(cluster);
  const whole = spanOf(state, members);
  const listed = firstOf(
    byUrgency(incidents).map((incident) => incidentLine(incident, whole)),
    CALM_INCIDENT_ROWS,
  );
  const doubts = verdictDoubts(state, found);
  const sentences = doubtSentences(doubts).filter((sentence) => !caveats.includes(sentence));
  const slight = verdict && [blindSpotWarning(members), `${plural(found.findings.length, "minor event")}:`];
  // The heading has said "no incident".
  const quiet = (): string =>
    verdictSummary(state, found, []).replace(/^No incident: (.)/, (_all, letter: string) => letter.toUpperCase());
  const summary = slight ? slight.filter(Boolean).join(" ") : doubts.length > 0 ? "" : quiet();
  const paragraphs = (texts: readonly string[]): Block[] =>
    texts.filter(Boolean).map((text) => ({ type: "paragraph", text }));
  return [
    {
      type: "heading",
      level: 1,
      text: prefix + calmTitle(sources, cluster, doubts),
      severity: doubts.length > 0 || isBroken(status) ? "warning" : "none",
    },
    ...paragraphs([...caveats, sentences.join(" "), status.state === "ok" || isBroken(status) ? status.summary : ""]),
    ...doubts.slice(0, 1).map((doubt): Block => ({ type: "list", items: stepItems([decidingStep(doubt, members)]) })),
    ...paragraphs([summary]),
    ...bullets(listed, Math.floor(CALM_INCIDENT_ROWS / listed.length)),
    ...chartOf(cluster, whole, true),
    ...bullets(
      [
        ...firstOf(
          members.map((member) => memberLine(cluster, member)),
          5,
        ),
        ...otherMessageLines(found, whole, 3),
      ],
      1,
    ),
    ...data,
  ];
}

function postMortemBlocks(
  { state, nowMs, deadline, caveats }: Sources,
  cluster: ClusterDiagnosis,
  { incident, severity }: Verdict,
  prefix: string,
): Block[] {
  const { members, status } = cluster;
  const { worst } = incident;
  const whole = spanOf(state, members);
  const near = surroundings(worst, whole);
  const lesser = byUrgency(cluster.incidents.filter((other) => other !== incident));
  const unresolved = lesser.filter((other) => other.ongoing && other.severity !== "info").slice(0, MAX_WITH_ACTIONS);
  const isNearCloser = near.endMs - near.startMs < (whole.endMs - whole.startMs) / 2;
  return [
    {
      type: "heading",
      level: 1,
      text: `${prefix}${severity.toUpperCase()}: ${titleOf(worst)}${incident.ongoing && !isDataOnly(members) ? ", ongoing at the end of the log" : ""}`,
      severity,
    },
    ...[verdictSummary(state, findingsIn(cluster)), ...caveats].map((text): Block => ({ type: "paragraph", text })),
    ...(isDataOnly(members) ? [] : [whenAndSince({ members, nowMs }, incident, status)]),
    ...chartOf(cluster, whole, true),
    ...section("Impact", isDataOnly(members) ? [] : bullets(impactSentences(incident, deadline))),
    ...section("Cause", causeBlocks(state, cluster, incident)),
    ...section("Who", bullets(whoSentences(incident))),
    ...section("Timeline", [...(isNearCloser ? chartOf(cluster, near, false) : []), ...timelineBlocks(members, worst)]),
    ...section(worst.ongoing ? "Before and during" : "Before, during and after", beforeAndAfter(members, worst, whole)),
    ...section("Actions", actionBlocks({ members, nowMs }, [incident, ...unresolved])),
    ...section(
      "Other incidents",
      bullets(
        firstOf(
          lesser.map((other) => incidentLine(other, whole)),
          MAX_LESSER,
        ),
      ),
    ),
    ...section("Other messages", bullets(otherMessageLines(findingsIn(cluster), whole))),
    ...dataBlocks(state, members, nowMs),
    ...(isDataOnly(members) ? [] : memberBlocks(cluster)),
    ...keyBlocks(cluster),
  ];
}

function clusterBlocks(sources: Sources, cluster: ClusterDiagnosis, prefix = ""): Block[] {
  const { verdict } = cluster;
  return !verdict || isHarmless(cluster)
    ? calmBlocks(sources, cluster, prefix)
    : postMortemBlocks(sources, cluster, verdict, prefix);
}

function evidenceBlocks({ shorten }: Sources, { verdict, incidents }: ClusterDiagnosis): Block[] {
  const lesser = byUrgency(incidents.filter((other) => other !== verdict?.incident && other.severity !== "info"));
  return [
    ...(verdict ? [evidenceOf(verdict.incident, 6, shorten)] : []),
    ...lesser.slice(0, MAX_WITH_EVIDENCE).map((other) => evidenceOf(other, 1, shorten)),
  ];
}

function clusterName({ members }: ClusterDiagnosis): string {
  return members.find(({ clusterId }) => clusterId !== null)?.clusterId ?? "unknown";
}

function comparison(state: State, clusters: readonly ClusterDiagnosis[]): Block {
  const rows = clusters.slice(0, 100).map((cluster) => {
    const span = spanOf(state, cluster.members);
    const figures = cluster.members.map(figuresOf);
    const total = (name: "slowRequests" | "slowFsyncs"): string =>
      figureText({
        count: sumBy(figures, (figure) => figure[name].count),
        maxMs: Math.max(...figures.map((figure) => figure[name].maxMs)),
      });
    const verdict = cluster.verdict
      ? `${cluster.verdict.severity}: ${cluster.verdict.incident.worst.kind.title}`
      : "no incident";
    return [
      clusterName(cluster),
      listInBrief(cluster.members.map(({ label }) => label)),
      verdict,
      total("slowRequests"),
      total("slowFsyncs"),
      period(span.startMs, span.endMs),
    ];
  });
  return { type: "table", head: ["cluster", "members", "verdict", "slow requests", "slow fsyncs", "log"], rows };
}

/** The report as a post-mortem, or in a few lines if no harm was done. `unanswered`: what could not be read. */
export function reportBlocks(
  state: State,
  diagnosis: Diagnosis,
  deadline: LeaseDeadline,
  unanswered: readonly string[],
): Block[] {
  const { clusters, findings, nowMs } = diagnosis;
  const caveats = [
    ...gapNotes(gapsSince(state.gaps, state.range.sinceMs).filter(isLoss)),
    ...unanswered,
    ...otherTroubleNotes(state, diagnosis),
  ];
  const { etcd, others } = logsRead(state);
  const shorten = placeShortener(
    [...findings.flatMap(({ evidence }) => evidence), ...etcd, ...others].map(({ source }) => source),
  );
  const sources = { state, nowMs, deadline, shorten, caveats };
  const rank = ({ verdict }: ClusterDiagnosis): number => rankOf(verdict?.severity ?? "none");
  const told =
    clusters.length > 1 ? clusters.toSorted((a, b) => rank(b) - rank(a)).slice(0, MAX_CLUSTERS) : [diagnosis];
  const body: Block[] =
    clusters.length > 1
      ? [
          {
            type: "heading",
            level: 1,
            text: `${clusters.length} clusters, ${clusters.filter((one) => !isHarmless(one)).length || "none"} with an incident`,
          },
          comparison(state, clusters),
          ...bullets(caveats),
          ...told.flatMap((cluster) =>
            clusterBlocks({ ...sources, caveats: [] }, cluster, `Cluster ${clusterName(cluster)}, `),
          ),
        ]
      : clusterBlocks(sources, diagnosis);
  const about = isDataOnly(diagnosis.members) ? [] : inputLines(state, diagnosis, caveats);
  const read = logsInWords(state, shorten);
  if (told.every(isHarmless)) {
    const brief = [...bullets(about), ...bullets(firstOf(read, 3), 1)];
    const hasSections = body.some((block) => block.type === "heading" && block.level > 1);
    return [...body, ...(hasSections ? section("About this log", brief) : brief)];
  }
  return [
    ...body,
    ...section("About this log", [
      ...bullets(about),
      ...(read.length > 0 ? [{ type: "list", title: "Read", items: read.map((text) => ({ text })) } as const] : []),
    ]),
    ...section(
      "Evidence",
      told.flatMap((cluster) => (isHarmless(cluster) ? [] : evidenceBlocks(sources, cluster))),
    ),
  ];
}
