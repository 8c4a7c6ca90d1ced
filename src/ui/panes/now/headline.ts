import { sumBy, uniq } from "es-toolkit";
import { decidingStep } from "../../../advice/doubts.ts";
import { stepsOf } from "../../../advice/index.ts";
import { type Doubt, doubtsOf } from "../../../diagnose/calm.ts";
import { culpritsInWords } from "../../../diagnose/host/culprits.ts";
import { impactOf, kubernetesSentences, requestsSentence } from "../../../diagnose/impact.ts";
import { otherTrouble } from "../../../diagnose/kubernetes/unexplained.ts";
import type { Finding } from "../../../diagnose/types.ts";
import { lastLineMs } from "../../../store/selectors/members.ts";
import { formatAge, formatDuration, MINUTE_MS, NO_TIME, plural } from "../../../text/format.ts";
import { culpritSentence } from "../../../wording/culprits.ts";
import { DO_NOT_TELL, doubtSentences } from "../../../wording/doubts.ts";
import { isMended, runSentence, suspectSentence, thresholdOf } from "../../../wording/incidents.ts";
import { withShortNames } from "../../../wording/member-name.ts";
import { hasClosedPort } from "../../../wording/member-status.ts";
import { ago, inZone, isCurrent, isHalted, isIncidentCurrent, isStale, tense } from "../../../wording/time.ts";
import { blindSpotWarning, damageWarning, isBroken } from "../../../wording/verdict.ts";
import type { Tone } from "../../components/tones.ts";
import { didHarm, firstCommand, firstStep, leadingFinding } from "../../scene/leading.ts";
import { type Scene, slowIn } from "../../scene/scene.ts";
import { lastSlowMs } from "../../scene/window.ts";
import { vitalsOf } from "./vitals.ts";

export interface HeadlineRow {
  /** Empty for a row that takes the whole width, and `+` for a second such. */
  readonly label: "Why" | "Who" | "Impact" | "Also" | "Now" | "Later" | "Next" | "Avoid" | "$" | "" | "+";
  readonly text: string;
  readonly tone?: Tone;
}

export interface Headline {
  /** `past` is an incident that is over, or may be. `calm` claims only that nothing was logged. */
  readonly level: "critical" | "warning" | "past" | "unknown" | "calm" | "ok";
  /** A word or two in capitals, and what follows them in the title. */
  readonly state: string;
  /** The member that it is about. */
  readonly on?: string;
  readonly detail: string;
  readonly rows: readonly HeadlineRow[];
  /** The keys that act on the box, in ever shorter words. */
  readonly hints: readonly string[];
}

function isFollowing(scene: Scene): boolean {
  const { status } = scene.snapshot;
  if (status.mode === "replay") return status.phase !== "ended";
  return status.sources.some((source) => source.status.state === "following") && !isStale(scene, scene.members);
}

/** A sentence of the diagnosis as the screen gives it. */
function told(scene: Scene, sentence: string, nearMs = scene.nowMs): string {
  return inZone(scene, withShortNames(scene.diagnosis, sentence), nearMs);
}

function isBlind({ snapshot: { status } }: Scene): boolean {
  return (
    status.mode === "live" &&
    status.sources.some(({ status: { state } }) => state === "disconnected" || state === "unreadable")
  );
}

/** `overMs` is when an incident ended, whose own requests are not counted. */
function slowLately(scene: Scene, overMs = NO_TIME): ReturnType<typeof slowIn> {
  const lastMinute = { fromMs: Math.max(overMs + 1, scene.nowMs - MINUTE_MS), toMs: scene.nowMs };
  return slowIn(scene.members, isFollowing(scene) ? lastMinute : scene.window);
}

function quietSentence(scene: Scene, overMs = NO_TIME): string {
  const { members, nowMs, snapshot } = scene;
  const { count, maxMs } = slowLately(scene, overMs);
  const when = !isFollowing(scene) ? "" : overMs > nowMs - MINUTE_MS ? " since it ended" : " in the last minute";
  if (count > 0) return `${plural(count, "slow request")}${when}, the worst ${formatDuration(maxMs)}`;
  const firstMs = lastSlowMs(members) || Math.min(...members.map((member) => member.firstMs));
  const sinceMs = Math.max(snapshot.state.range.sinceMs ?? NO_TIME, firstMs);
  const lasting = sinceMs === NO_TIME || !isFollowing(scene) ? "" : ` for ${formatAge(nowMs - sinceMs)}`;
  return `nothing over ${thresholdOf(members)} logged${lasting}`;
}

function impactSentences(scene: Scene, found: Finding): string[] {
  const impact = impactOf(found.periods);
  const isLeaseLost = impact.failedLeases.length > 0 || (impact.slowestLease?.totalMs ?? 0) >= scene.deadline.ms;
  const requests = requestsSentence(impact) ?? [];
  const kubernetes = kubernetesSentences(impact, scene.deadline);
  // The end may be cut off, so the gravest comes first.
  const inferred = isLeaseLost ? [...kubernetes.reverse(), requests] : [requests, ...kubernetes];
  // What Kubernetes' own logs say is surer than what is inferred from etcd's.
  return (found.kubernetes?.length ? [...found.effects, requests] : [...inferred, ...found.effects]).flat();
}

function whoSentences({ culprits = [], suspects = [] }: Finding): string[] {
  return [
    ...culprits.map((culprit) => `${culpritSentence(culprit)}.`),
    ...suspects.map((suspect) => `Suspect: ${suspectSentence(suspect)}.`),
  ].slice(0, 2);
}

function alsoNow(scene: Scene, found: Finding): string {
  const others = scene.incidents
    .filter(
      (incident) => didHarm(incident) && isIncidentCurrent(scene, incident) && !incident.occurrences.includes(found),
    )
    .map(({ worst: { kind, subject } }) => `${kind.title}${subject ? ` (${subject.label})` : ""}`);
  return uniq(others).join(", ");
}

/** For a finished log, whose box has no row on the present. */
const NO_STEP = "This is over. Its page has the steps, should one still be needed.";

function incidentHeadline(scene: Scene, found: Finding): Headline {
  const { kind, subject, severity, summary } = found;
  const nextSteps = stepsOf(found);
  const isOver = !found.ongoing && isFollowing(scene);
  const needsNoStep = isMended(scene, found);
  const step = needsNoStep ? undefined : firstStep(found);
  const command = needsNoStep ? undefined : firstCommand(found);
  const copies = command ? "y copies, " : "";
  const isDestructive = step?.risk === "destructive";
  const rows: HeadlineRow[] = [
    {
      label: "Now",
      text:
        isOver && !isBlind(scene)
          ? quietSentence(scene, Math.max(found.endMs, ...found.periods.map(({ period }) => period.endMs)))
          : "",
    },
    {
      label: "Later",
      text: !found.ongoing && isBroken(scene.health) ? scene.health.summary : "",
      tone: "warning",
    },
    // The summary ends by naming the processes, which have a row of their own here.
    { label: "Why", text: summary.replace(culpritsInWords(found.culprits ?? []), "") },
    { label: "Who", text: whoSentences(found).join(" ") },
    { label: "Impact", text: impactSentences(scene, found).join(" ") },
    { label: "Also", text: alsoNow(scene, found), tone: "warning" },
    {
      label: "Next",
      text: `${isDestructive ? "CAN LOSE DATA: " : ""}${step?.advice ?? (needsNoStep && !isOver ? NO_STEP : "")}`,
      tone: isDestructive ? "failure" : "bold",
    },
    { label: "$", text: command?.text ?? "", tone: "accent" },
    {
      label: "Avoid",
      text: isOver ? "" : (nextSteps.find(({ isWarning }) => isWarning)?.advice ?? ""),
      tone: "warning",
    },
  ];
  return {
    level:
      !isCurrent(scene, found) || severity === "info" ? "past" : scene.health.state === "down" ? "critical" : severity,
    state: kind.title.toUpperCase(),
    on: subject ? withShortNames(scene.diagnosis, subject.label) : undefined,
    detail: tense(scene, found),
    rows: rows
      .filter(({ text }) => text)
      .map((row) => (row.label === "$" ? row : { ...row, text: told(scene, row.text, found.startMs) })),
    hints: [`${copies}i ${step && nextSteps.length > 1 ? "shows every step" : "details"}`, `${copies}i more`, "i more"],
  };
}

function silenceCaveat(scene: Scene): string {
  const { members, snapshot } = scene;
  if (isHalted(scene)) return "Lines after --until are not counted.";
  if (members.some(hasClosedPort))
    return "Nothing listens on the metrics port: etcd may be down, or serve its metrics elsewhere.";
  if (isStale(scene, members))
    return `The last line was written ${ago(scene, lastLineMs(members))}: etcd may be idle, frozen or gone.`;
  const blindSpot = blindSpotWarning(members);
  if (blindSpot) return `A frozen etcd logs nothing, and ${blindSpot}`;
  const hint = snapshot.status.mode === "live" && !snapshot.status.hasMetrics ? "; --metrics tells the two apart" : "";
  return `A frozen etcd logs nothing either${hint}.`;
}

function plainHeadline(level: Headline["level"], state: string, detail: string, text: string): Headline {
  return { level, state, detail, rows: [{ label: "", text, tone: level === "calm" ? "dim" : "plain" }], hints: [] };
}

function otherWarnings(scene: Scene): string {
  const count = sumBy(scene.otherMessages(), (other) => (other.isRoutine ? 0 : other.count));
  return count > 0 ? `${plural(count, "other warning")} in the log: 5 lists ${count === 1 ? "it" : "them"}. ` : "";
}

/** `remark` is what else there is to say, such as that a blip is going on. */
function okHeadline(scene: Scene, detail: string, remark: string): Headline {
  const [first, second] = vitalsOf(scene);
  const rows: HeadlineRow[] = [
    { label: "", text: first?.text ?? "" },
    { label: "+", text: second?.text ?? "", tone: second?.needsLook ? "warning" : "plain" },
    { label: "Also", text: remark, tone: "dim" },
  ];
  return { level: "ok", state: "OK", detail, rows: rows.filter(({ text }) => text), hints: [] };
}

/** While following, a doubt about the past gives way once etcd has run on for this long without another. */
const DOUBT_LASTS_MS = 5 * MINUTE_MS;

/** The box is about now, and a measurement decides what a mere warning leaves open. */
function doubtsNow(scene: Scene): Doubt[] {
  const { snapshot, members, diagnosis, health, nowMs } = scene;
  const isRecent = (atMs: number): boolean => !isFollowing(scene) || nowMs - atMs < DOUBT_LASTS_MS;
  const histories = diagnosis.histories.filter(({ member }) => member && members.includes(member));
  return doubtsOf(snapshot.state, { members, histories, findings: diagnosis.findings }, scene.otherMessages()).filter(
    (doubt) => {
      if (doubt.kind === "unexplained")
        return isRecent(doubt.message.lastMs) && (health.state !== "ok" || doubt.message.weight === "failure");
      if (doubt.kind === "gap") return isRecent(doubt.gap.toMs ?? nowMs);
      // Damage has no time, and much of it has a row of its own.
      if (doubt.kind === "damaged") return !isFollowing(scene);
      return doubt.kind !== "nothing-counted" && health.state !== "ok";
    },
  );
}

function unclearHeadline(scene: Scene, doubts: readonly [Doubt, ...Doubt[]]): Headline {
  const { advice, command } = decidingStep(doubts[0], scene.members);
  const rows: HeadlineRow[] = [
    { label: "Why", text: told(scene, doubtSentences(doubts).join(" ")) },
    { label: "Next", text: told(scene, advice), tone: "bold" },
    { label: "$", text: command ?? "", tone: "accent" },
  ];
  const hints = doubts.some(({ kind }) => kind === "unexplained") ? ["5 lists the warnings"] : [];
  return { level: "unknown", state: "UNCLEAR", detail: DO_NOT_TELL, rows, hints };
}

/** With no incident to lead with. */
function calmHeadline(scene: Scene): Headline {
  const { members } = scene;
  if (isBlind(scene))
    return plainHeadline("unknown", "UNKNOWN", "a log cannot be read", "What etcd writes there meanwhile is not seen.");
  const run = members.length === 1 ? members[0]?.runs.at(-1) : undefined;
  const stage = run && (run.end || scene.starting) ? runSentence(run) : null;
  const isDown = run?.end && scene.health.state === "down" && !isStale(scene, members);
  if (stage)
    return plainHeadline(isDown ? "critical" : "unknown", run?.end ? "STOPPED" : "STARTING", "", `etcd is ${stage}.`);
  const { state, summary } = scene.health;
  const standing = told(scene, summary);
  if (isBroken(scene.health))
    return isStale(scene, members)
      ? plainHeadline("past", state.toUpperCase(), `as of the last line, ${ago(scene, lastLineMs(members))}`, standing)
      : plainHeadline(state === "down" ? "critical" : "warning", state.toUpperCase(), "", standing);
  const sentence = quietSentence(scene);
  const elsewhere = otherTrouble(scene.snapshot.state, members, scene.diagnosis.findings).at(-1);
  if (elsewhere && (!isFollowing(scene) || scene.nowMs - elsewhere.endMs < MINUTE_MS))
    return plainHeadline(
      "unknown",
      "KUBERNETES",
      `trouble ${ago(scene, elsewhere.endMs)} that etcd's log does not explain`,
      told(scene, elsewhere.summary, elsewhere.endMs),
    );
  const [doubt, ...lesser] = doubtsNow(scene);
  if (doubt) return unclearHeadline(scene, [doubt, ...lesser]);
  const isQuiet = slowLately(scene).count === 0;
  const blip = isQuiet ? undefined : scene.findings.findLast(({ ongoing }) => ongoing);
  const others = otherWarnings(scene);
  if (state === "ok" && !isStale(scene, members))
    return okHeadline(scene, sentence, blip ? told(scene, blip.summary) : others.trim());
  if (blip) return plainHeadline("calm", "NO HARM SEEN", sentence, told(scene, blip.summary));
  return isQuiet
    ? plainHeadline("calm", "QUIET", sentence, others + silenceCaveat(scene))
    : plainHeadline("calm", "NO INCIDENT", sentence, `${others}The log shows no harm from the slow requests.`);
}

export function headlineOf(scene: Scene): Headline {
  const found = leadingFinding(scene);
  // An incident that is over must not hide that etcd is not all right now.
  const status =
    found && (found.ongoing || !isBroken(scene.health) || !isFollowing(scene))
      ? incidentHeadline(scene, found)
      : calmHeadline(scene);
  const damage = damageWarning(scene.snapshot.state);
  if (damage === null || status.rows.some(({ text }) => text.includes(damage))) return status;
  const level = status.level === "calm" ? "unknown" : status.level;
  return {
    ...status,
    level,
    rows: [{ label: "", text: damage, tone: "warning" }, ...status.rows.filter(({ label }) => label !== "")],
  };
}
