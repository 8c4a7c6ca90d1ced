import { stepsOf } from "../../advice/index.ts";
import type { NextStep } from "../../advice/steps.ts";
import type { Interval } from "../../cluster/spans.ts";
import type { ClusterDiagnosis } from "../../diagnose/diagnose.ts";
import type { LeaseDeadline } from "../../diagnose/impact.ts";
import { kubernetesSentences, requestsSentence } from "../../diagnose/impact.ts";
import type { Incident } from "../../diagnose/incidents.ts";
import type { Status } from "../../diagnose/status.ts";
import type { Confidence } from "../../diagnose/types.ts";
import { logsRead } from "../../store/selectors/kubernetes.ts";
import type { FigureName } from "../../store/selectors/metrics.ts";
import { seriesOf } from "../../store/selectors/metrics.ts";
import type { State } from "../../store/state.ts";
import { formatDateTime, formatSpan, listInWords, NO_TIME, SECOND_MS } from "../../text/format.ts";
import { culpritSentence } from "../../wording/culprits.ts";
import { incidentSummary, isMended, MENDED_CAUTION, suspectSentence } from "../../wording/incidents.ts";
import { type Hindsight, isCutShort } from "../../wording/time.ts";
import { isBroken } from "../../wording/verdict.ts";
import type { Block, ListItem } from "../document.ts";
import { period, timeWithin, titleOf } from "./when.ts";

/** The sections that tell of the main incident. */

const CONFIDENCE: Readonly<Record<Confidence, string>> = {
  certain: "This is certain: the evidence states it.",
  likely: "This is likely: the evidence fits, but does not state it.",
  possible: "This is only possible: other causes would leave the same evidence.",
};

function whenInWords({ startMs, endMs, occurrences, worst }: Incident): string {
  const lengthMs = worst.endMs - worst.startMs;
  const length = startMs > NO_TIME && lengthMs >= SECOND_MS ? `, for ${formatSpan(lengthMs)}` : "";
  const times =
    occurrences.length > 1 ? `, ${occurrences.length} times; the worst began at ${formatDateTime(worst.startMs)}` : "";
  return `${period(startMs, endMs)}${times}${length}.`;
}

/** Whether the last of its occurrences is known to have ended before the log did. */
export function isOver(hindsight: Hindsight, { ongoing, occurrences }: Incident): boolean {
  return !ongoing && !occurrences.some((found) => isCutShort(hindsight, found));
}

export function whenAndSince(hindsight: Hindsight, incident: Incident, status: Status): Block {
  const { ongoing, worst } = incident;
  const hasEnded = isOver(hindsight, incident);
  const ended = worst.kind.isNeverCleared ? "It has not been logged since." : "It is over.";
  const open = ongoing ? "It was not over at the end of the log." : "The log ends there, so it may not be over.";
  // The silence after a log that was cut short tells nothing.
  const isKnown = status.state !== "unknown" && (ongoing || hasEnded || isBroken(status));
  const atTheEnd = !isKnown ? "" : status.opening === worst.summary ? status.margin : status.summary;
  return {
    type: "facts",
    facts: [
      ["When", `${whenInWords(incident)} ${hasEnded ? ended : open}`],
      ...(atTheEnd ? [["At the end", atTheEnd] as const] : []),
    ],
  };
}

export function impactSentences({ impact, effects }: Incident, deadline: LeaseDeadline): string[] {
  const sentences = [requestsSentence(impact) ?? [], effects, kubernetesSentences(impact, deadline)].flat();
  return sentences.length > 0
    ? sentences
    : ["No slow request is put down to it. Requests that were refused, or never reached etcd, are not counted."];
}

function unknowns(state: State, { members, status }: ClusterDiagnosis, { worst }: Incident): string[] {
  const unread = status.each.filter(({ member }) => !member?.streams.length).map(({ label }) => label);
  const isStall = worst.kind.election === "held-up" && worst.periods.length > 0 && !worst.explains;
  const wasMeasured = (name: FigureName): boolean => members.some((member) => seriesOf(member, name, worst).length > 0);
  const wasUnanswered = worst.periods.some(({ period }) => period.counts.unansweredScrapes > 0);
  const lacking = [
    !wasMeasured("fsyncP99Ms") && !wasUnanswered && "etcd's metrics (--metrics)",
    !wasMeasured("hostCpuShare") && "the host (--host-stats)",
  ].filter((part) => part !== false);
  return [
    unread.length > 0 &&
      `What ${listInWords(unread)} logged: ${unread.length === 1 ? "that log was" : "those logs were"} not read.`,
    isStall && lacking.length > 0 && `What ${listInWords(lacking)} would have shown: nothing was measured at the time.`,
    worst.periods.length > 0 &&
      logsRead(state).others.length === 0 &&
      "What Kubernetes suffered, if it uses this etcd: none of its logs was read.",
  ].filter((text) => text !== false);
}

export function causeBlocks(state: State, cluster: ClusterDiagnosis, incident: Incident): Block[] {
  const { kind, reason, confidence } = incident.worst;
  const notKnown = unknowns(state, cluster, incident).map((text) => ({ text }));
  const title = kind.title.replace(/^./, (letter) => letter.toUpperCase());
  return [
    {
      type: "paragraph",
      text:
        kind.id === "unknown"
          ? "The log does not say."
          : `${title}${reason ? ` (${reason})` : ""}. ${CONFIDENCE[confidence]}`,
    },
    ...(notKnown.length > 0 ? [{ type: "list", title: "Not known", items: notKnown } as const] : []),
  ];
}

export function whoSentences({ culprits, suspects }: Incident): string[] {
  return [
    ...culprits.slice(0, 5).map((culprit) => `${culpritSentence(culprit)}.`),
    ...suspects.slice(0, 3).map((suspect) => `A lead, not proof: ${suspectSentence(suspect)}.`),
  ];
}

export function stepItems(steps: readonly NextStep[]): ListItem[] {
  return steps.map(({ advice, command, risk }) => ({ text: advice, command, isDestructive: risk === "destructive" }));
}

/** Each step once, but a sequence that can lose data is never given in part. */
export function actionBlocks(hindsight: Hindsight, incidents: readonly Incident[]): Block[] {
  const given = new Set<string>();
  return incidents.flatMap((incident): Block[] => {
    const { worst } = incident;
    const keyOf = ({ advice, command }: NextStep): string => command ?? advice;
    const fresh = stepsOf(worst).filter((step) => !given.has(keyOf(step)));
    const steps = fresh.some(({ risk }) => risk === "destructive") ? stepsOf(worst) : fresh;
    for (const step of steps) given.add(keyOf(step));
    if (steps.length === 0) return [];
    const isPast = isOver(hindsight, incident) && isMended(hindsight, worst);
    const list = { type: "list", isNumbered: true, items: stepItems(steps) } as const;
    if (incidents.length > 1) return [{ ...list, title: `For ${titleOf(worst)}${isPast ? ", which is over" : ""}` }];
    return isPast ? [{ type: "paragraph", text: MENDED_CAUTION }, list] : [list];
  });
}

/** A lesser incident, in one sentence. */
export function incidentLine(incident: Incident, whole: Interval): string {
  const { startMs, ongoing, severity, worst, kubernetes } = incident;
  const lost = kubernetes.filter(({ symptom }) => symptom === "lease-lost").map(({ component }) => component);
  const leases = `${listInWords(lost)} lost ${lost.length > 1 ? "their leases" : "its lease"}.`;
  const election = severity !== "info" && worst.kind.election === "held-up" && worst.election;
  const summary = [incidentSummary(incident), election, lost.length > 0 && leases].filter(Boolean).join(" ");
  const when = startMs > NO_TIME ? `${timeWithin(whole, worst.startMs)} ` : "";
  return `${when}${severity === "info" ? "" : `${severity.toUpperCase()} ${worst.kind.title}${ongoing ? ", ongoing" : ""}: `}${summary}`;
}
