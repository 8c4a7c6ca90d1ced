import { stepsOf } from "../../advice/index.ts";
import type { NextStep } from "../../advice/steps.ts";
import { impactOf, kubernetesSentences, requestsSentence } from "../../diagnose/impact.ts";
import type { Finding } from "../../diagnose/types.ts";
import type { LineRef } from "../../parse/events.ts";
import { formatSpan, NO_TIME } from "../../text/format.ts";
import { culpritSentence } from "../../wording/culprits.ts";
import { evidenceInWords } from "../../wording/evidence.ts";
import { isMended, MENDED_CAUTION, suspectSentence } from "../../wording/incidents.ts";
import { inZone, moment, tense, witnessesOf } from "../../wording/time.ts";
import { gap } from "../components/fit.ts";
import { dim, SEVERITY_TONE } from "../components/tones.ts";
import { lineId, lineItem } from "../scene/cursor.ts";
import type { Scene } from "../scene/scene.ts";
import { barRows } from "./bars.ts";
import { bullets, type Document, type DocumentRow, paragraph, section } from "./document.ts";
import { timelineRows } from "./timeline.ts";

const OCCURRENCES_SHOWN = 50;

function stepRows({ advice, command, risk }: NextStep, place: number, width: number): DocumentRow[] {
  const isDestructive = risk === "destructive";
  const number = { text: `${place + 1}. ` };
  const warning: DocumentRow = {
    phrases: [number, { text: " DESTRUCTIVE ", tone: "failureBadge" }, { text: " can lose data", tone: "failure" }],
  };
  const what = isDestructive ? "DESTRUCTIVE command" : "command";
  const rows = [
    ...paragraph(advice, width, { lead: [isDestructive ? gap(3) : number] }),
    ...(command
      ? paragraph(command, width, {
          lead: [dim("   $ ")],
          tone: isDestructive ? "failure" : "accent",
          item: { id: `step ${place}`, copy: { what, text: command } },
        })
      : []),
  ];
  return isDestructive ? [warning, ...rows.map((row) => ({ ...row, title: `DESTRUCTIVE step ${place + 1}` }))] : rows;
}

function evidenceRows(scene: Scene, found: Finding, line: LineRef, width: number): DocumentRow[] {
  return paragraph(inZone(scene, evidenceInWords(found, line).slice(0, 3 * width), found.startMs), width, {
    lead: [dim("- ")],
    maxRows: 2,
    item: { id: `evidence ${lineId(line)}`, ...lineItem(line) },
  });
}

function occurrenceRow(scene: Scene, other: Finding): DocumentRow {
  return {
    phrases: [dim(`${moment(scene, other.startMs)} `), { text: inZone(scene, other.summary, other.startMs) }],
    item: {
      id: `occurrence ${other.startMs}`,
      page: { kind: "incident", finding: other },
      lines: () => other.evidence,
    },
  };
}

export function incidentDocument(scene: Scene, found: Finding, width: number): Document {
  const { kind, severity, confidence, subject, startMs, endMs } = found;
  const nextSteps = stepsOf(found);
  const impact = impactOf(found.periods);
  const grade = { text: severity === "info" ? "NO HARM SEEN" : severity.toUpperCase(), tone: SEVERITY_TONE[severity] };
  const standing = tense(scene, found, "going on for");
  const lasted = endMs > startMs && !found.ongoing ? `, and lasted ${formatSpan(endMs - startMs)}` : "";
  const began = startMs > NO_TIME ? `; began ${moment(scene, startMs)}${lasted}` : "";
  const others =
    scene.diagnosis.incidents
      .find(({ occurrences }) => occurrences.includes(found))
      ?.occurrences.filter((other) => other !== found) ?? [];
  const effects = [
    requestsSentence(impact) ?? [],
    ...kubernetesSentences(impact, scene.deadline),
    ...found.effects.map((effect) => inZone(scene, effect, startMs)),
  ].flat();
  return {
    title: `${kind.title}${subject ? ` on ${subject.label}` : ""}`,
    note: `${others.length > 0 ? `one of ${others.length + 1} occurrences, ` : ""}confidence: ${confidence}`,
    item: { lines: () => found.evidence },
    rows: [
      ...paragraph(standing + began, width, { lead: [grade, gap(2)] }),
      ...paragraph(inZone(scene, found.summary, startMs), width),
      ...section("Next steps", [
        ...(isMended({ members: witnessesOf(scene, found), nowMs: scene.nowMs }, found) && nextSteps.length > 0
          ? paragraph(MENDED_CAUTION, width, { tone: "dim" })
          : []),
        ...nextSteps.flatMap((step, place) => stepRows(step, place, width)),
      ]),
      ...section(
        "Who (leads, not proof)",
        bullets(
          [...(found.culprits?.map(culpritSentence) ?? []), ...(found.suspects?.map(suspectSentence) ?? [])],
          width,
        ),
      ),
      ...section("Impact", bullets(effects, width)),
      ...section("Timeline", timelineRows(scene, found, width)),
      ...section("What waited, and for how long", barRows(scene, found, width)),
      ...section(
        "Evidence",
        found.evidence.flatMap((line) => evidenceRows(scene, found, line, width)),
      ),
      ...section(
        `Other occurrences (${others.length > OCCURRENCES_SHOWN ? `the last ${OCCURRENCES_SHOWN} of ` : ""}${others.length})`,
        others
          .slice(-OCCURRENCES_SHOWN)
          .reverse()
          .map((other) => occurrenceRow(scene, other)),
      ),
    ],
  };
}
