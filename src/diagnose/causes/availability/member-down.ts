import type { RunEnd } from "../../../store/process/runs.ts";
import { formatSpan, MINUTE_MS, NO_TIME, SECOND_MS } from "../../../text/format.ts";
import { isWithin, subjectOf } from "../../cluster.ts";
import { failureOf } from "../../remedies/failure.ts";
import { whyStopped } from "../../run-stage.ts";
import { beginsAt, isAroundRestart } from "../../time-margins.ts";
import type { Draft, Finding } from "../../types.ts";
import { defineCause } from "../define.ts";
import type { Streak } from "../process/run-endings.ts";
import {
  explainsWaits,
  isBackUp,
  isStillLooping,
  streaksOf,
  timesInWords,
  unfinishedStart,
} from "../process/run-endings.ts";
import { vanishedMembers } from "./measured-absence.ts";
import type { Absence } from "./unreachable-peers.ts";
import { observers, PLANNED_RESTART_MS } from "./unreachable-peers.ts";

/** A quiet etcd may have lived for days after its last line, so beyond this the time of death is not claimed. */
const KNOWN_DEATH_MS = 5 * MINUTE_MS;

export const KILLED_ONCE = "killed once";

/** systemd or the kernel logged it. */
function witnessedKill(streak: Streak, end: RunEnd): Draft {
  const { member, runs, first, later } = streak;
  const ongoing = !isBackUp(streak) || (runs.length > 1 && isStillLooping(streak));
  return {
    severity: "warning",
    confidence: "certain",
    subject: subjectOf(member),
    startMs: first.end?.atMs ?? first.lastMs,
    endMs: later[0]?.first.atMs ?? end.atMs,
    ongoing,
    variant: end.how,
    summary: `${member.label} was ${whyStopped(end)}${runs.length > 1 ? `,${timesInWords(runs)}` : ""}${later.length > 0 ? "" : ", and has not started again"}.`,
    evidence: runs.slice(-3).flatMap((run) => run.end?.line ?? []),
    ...(end.how === "out-of-memory"
      ? failureOf(member, "out of memory")
      : { remedy: { for: "member-killed", subject: subjectOf(member) } }),
    explains: explainsWaits(streak, (run) => run.end?.atMs ?? run.lastMs),
  };
}

function kill(streak: Streak): Draft {
  const { member, runs, first, last, later } = streak;
  const restarts = [...runs.slice(1), ...later.slice(0, 1)];
  const restartMs = restarts[0]?.first.atMs ?? NO_TIME;
  if (last.end) return witnessedKill(streak, last.end);
  const isLoop = runs.length > 1;
  const aliveMs = Math.max(
    first.lastMs,
    member.metrics?.samples.findLast(({ atMs }) => atMs < restartMs)?.atMs ?? NO_TIME,
  );
  return {
    severity: "warning",
    confidence: "likely",
    subject: subjectOf(member),
    startMs: isWithin(aliveMs, restartMs - KNOWN_DEATH_MS, restartMs) ? aliveMs : restartMs,
    endMs: restarts.at(-1)?.first.atMs ?? NO_TIME,
    ongoing: (!isBackUp(streak) && later.length === 1 && !later[0]?.end) || (isLoop && isStillLooping(streak)),
    variant: isLoop ? "killed in a loop" : KILLED_ONCE,
    summary: `${member.label} started again${timesInWords(runs)} with no stop logged: it was killed (SIGKILL or out of memory), or its host went down.`,
    effects: unfinishedStart(last).map((effect) => `${effect} So early, even a SIGTERM leaves no line.`),
    evidence: [first.lastLine, ...restarts.slice(-2).map((run) => run.first.line)],
    remedy: { for: "member-killed", subject: subjectOf(member) },
    explains: explainsWaits(streak, (run) => run.lastMs),
  };
}

export function peerGone(absence: Absence): Draft {
  const { subject, startMs, endMs, outages, isOpen } = absence;
  const wasOrderly = outages.some(({ outage }) => outage.wasOrderly && !outage.wasNeverUp);
  const length = endMs - startMs < SECOND_MS ? "" : ` for ${isOpen ? "at least " : ""}${formatSpan(endMs - startMs)}`;
  const wasNeverUp = outages.every(({ outage }) => outage.wasNeverUp);
  const how = wasNeverUp ? "did not come up" : wasOrderly ? "shut down" : "vanished";
  const seen = outages.some(({ outage }) => outage.refusals > 0)
    ? "found no process behind its peer port"
    : "lost touch with it";
  return {
    severity: wasOrderly && !isOpen && endMs - startMs < PLANNED_RESTART_MS ? "info" : "warning",
    confidence: "likely",
    subject,
    startMs,
    endMs,
    ongoing: isOpen,
    summary: `${subject.label} ${how}: ${observers(absence)} ${seen}${length}.`,
    evidence: outages.flatMap(({ outage }) => outage.lines).slice(0, 5),
    remedy: { for: "member-gone", subject, wasNeverUp },
    explains: (period) => beginsAt(period, startMs),
  };
}

/** A kill leaves no line of its own, but the peers notice it at once. */
export function timeTheKill(own: Finding, absence: Absence): Finding {
  const seen = peerGone(absence);
  return {
    ...own,
    startMs: absence.startMs,
    confidence: "certain",
    summary: `${absence.subject.label} vanished for ${formatSpan(absence.endMs - absence.startMs)} and started again with no stop logged: it was killed (SIGKILL or out of memory).`,
    evidence: [...seen.evidence.slice(0, 2), ...own.evidence.slice(1)],
    explains: (period) =>
      beginsAt(period, absence.startMs) ||
      isAroundRestart(
        period,
        absence.subject.member,
        absence.startMs,
        absence.subject.member?.runs.find((run) => run.first.atMs >= absence.startMs),
      ),
  };
}

export const memberDown = defineCause({
  id: "member-down",
  title: "member down",
  election: "gone",
  isAbsence: true,
  detect: (cluster) => [...streaksOf(cluster, "killed").map(kill), ...vanishedMembers(cluster)],
});
