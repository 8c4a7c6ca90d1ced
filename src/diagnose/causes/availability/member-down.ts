import type { MemberSpan } from "../../../cluster/condition.ts";
import { historyOfMember, type MemberHistory } from "../../../cluster/history.ts";
import { PLANNED_RESTART_MS, TRAILING_MS } from "../../../cluster/margins.ts";
import { type Episode, episodesOf, isWithin, spansIn } from "../../../cluster/spans.ts";
import type { RunEnd } from "../../../store/process/runs.ts";
import { formatSpan, MINUTE_MS, NO_TIME, SECOND_MS } from "../../../text/format.ts";
import { type Cluster, subjectOf } from "../../cluster.ts";
import { observersIn, reportsDuring, subjectIn, timesOf } from "../../members/conditions.ts";
import { failureOf } from "../../remedies/failure.ts";
import { whyStopped } from "../../run-stage.ts";
import { beginsAt } from "../../time-margins.ts";
import type { Draft } from "../../types.ts";
import { defineCause } from "../define.ts";
import { isInRollingRestart } from "../process/rolling-restart.ts";
import {
  explainsWaits,
  isBackUp,
  isStillLooping,
  type Streak,
  streaksOf,
  timesInWords,
  unfinishedStart,
  withImpliedEnd,
} from "../process/run-endings.ts";
import { withQuorumInDoubt } from "./unlisted-voters.ts";

/** A quiet etcd may have lived for days after its last line, so beyond this the time of death is not claimed. */
const KNOWN_DEATH_MS = 5 * MINUTE_MS;
/** Two kills may be chance, or an operator's. A third is a loop, which goes on between the kills too. */
const LOOP_KILLS = 3;

const isLooping = (streak: Streak): boolean => streak.runs.length >= LOOP_KILLS && isStillLooping(streak);

/** systemd or the kernel logged it. */
function witnessedKill(streak: Streak, end: RunEnd): Draft {
  const { member, runs, first, later } = streak;
  return {
    severity: "warning",
    confidence: "certain",
    subject: subjectOf(member),
    startMs: first.end?.atMs ?? first.lastMs,
    endMs: later[0]?.first.atMs ?? end.atMs,
    ongoing: !isBackUp(streak) || isLooping(streak),
    variant: end.how,
    summary: `${member.label} was ${whyStopped(end)}${runs.length > 1 ? `,${timesInWords(runs)}` : ""}${later.length > 0 ? "" : ", and has not started again"}.`,
    evidence: runs.slice(-3).flatMap((run) => run.end?.line ?? []),
    ...(end.how === "out-of-memory"
      ? failureOf(member, "out of memory")
      : { remedy: { for: "member-killed", subject: subjectOf(member) } }),
    ...explainsWaits(streak, (run) => run.end?.atMs ?? run.lastMs),
  };
}

/** A kill leaves no line of its own. The next start shows it, and the peers or a probe may have seen when it was. */
function kill(streak: Streak): Draft {
  const { cluster, member, runs, first, last, later } = streak;
  if (last.end) return witnessedKill(streak, last.end);
  const restarts = [...runs.slice(1), ...later.slice(0, 1)];
  const restartMs = restarts[0]?.first.atMs ?? NO_TIME;
  const spans = historyOfMember(cluster.history, member)?.spans ?? [];
  const deaths = new Map(
    runs.map((run, index) => {
      const afterLastLine = { startMs: run.lastMs, endMs: restarts[index]?.first.atMs ?? run.lastMs };
      return [run, spansIn(spans, afterLastLine).find(({ condition }) => condition === "gone")];
    }),
  );
  const seen = deaths.get(first);
  const aliveMs = spansIn(spans, { startMs: restartMs - 1, endMs: restartMs })[0]?.aliveMs ?? first.lastMs;
  const startMs = seen?.startMs ?? (isWithin(aliveMs, restartMs - KNOWN_DEATH_MS, restartMs) ? aliveMs : restartMs);
  const isLoop = runs.length > 1;
  return {
    severity: "warning",
    confidence: "likely",
    subject: subjectOf(member),
    startMs,
    endMs: restarts.at(-1)?.first.atMs ?? NO_TIME,
    ongoing: (!isBackUp(streak) && later.length === 1 && !later[0]?.end) || isLooping(streak),
    variant: isLoop ? "killed in a loop" : "killed once",
    summary:
      seen && !isLoop
        ? `${member.label} vanished for ${formatSpan(restartMs - startMs)} and started again with no stop logged: it was killed (SIGKILL or out of memory).`
        : `${member.label} started again${timesInWords(runs)} with no stop logged: it was killed (SIGKILL or out of memory), or its host went down.`,
    effects: [
      ...(seen || isLoop || restartMs - startMs < TRAILING_MS
        ? []
        : [`Nothing shows when: it died at some time in the ${formatSpan(restartMs - startMs)} before that start.`]),
      ...unfinishedStart(last).map((effect) => `${effect} So early, even a SIGTERM leaves no line.`),
    ],
    evidence: [...(seen?.evidence.slice(0, 2) ?? [first.lastLine]), ...restarts.slice(-2).map((run) => run.first.line)],
    remedy: { for: "member-killed", subject: subjectOf(member) },
    ...explainsWaits(streak, (run) => deaths.get(run)?.startMs ?? run.lastMs),
  };
}

/** Only a probe or its peers show that the process ended. */
function vanishing({ history }: Cluster, one: MemberHistory, episode: Episode<MemberSpan>): Draft[] {
  const { first, spans } = episode;
  const times = timesOf(history, episode);
  const [subject, lengthMs] = [subjectIn(one), times.endMs - times.startMs];
  const wasNeverUp = spans.every((span) => span.wasNeverUp);
  // A member that was just added, or a peer at a start, has an image to pull and a database to open.
  if (wasNeverUp && lengthMs < PLANNED_RESTART_MS) return [];
  const reports = reportsDuring(one, episode).filter(({ kind }) => kind === "closed");
  const common = {
    ...times,
    confidence: "likely",
    subject,
    evidence: [...first.evidence, ...(first.run ? [first.run.lastLine] : [])],
    explains: (period) => beginsAt(period, times.startMs),
  } as const satisfies Partial<Draft>;
  if (reports.length === 0) {
    const sign = one.member?.metrics?.refusals ? "its metrics port has closed" : "its process is gone";
    const summary = `${one.label} vanished: ${sign}, and it logged no stop.`;
    return [{ ...common, severity: "warning", summary, remedy: { for: "member-killed", subject } }];
  }
  const wasOrderly = first.condition === "stopped";
  const how = wasNeverUp ? "did not come up" : wasOrderly ? "shut down" : "vanished";
  const seen = reports.some(({ outage }) => outage?.refusals)
    ? "found no process behind its peer port"
    : "lost touch with it";
  const length = lengthMs < SECOND_MS ? "" : ` for ${times.ongoing ? "at least " : ""}${formatSpan(lengthMs)}`;
  const awayMs = Math.min(episode.endMs, history.nowMs) - times.startMs;
  return [
    {
      ...common,
      severity: wasOrderly && awayMs < PLANNED_RESTART_MS ? "info" : "warning",
      isPlanned: wasOrderly,
      summary: `${one.label} ${how}: ${observersIn(reports)} ${seen}${length}.`,
      remedy: { for: "member-gone", subject, wasNeverUp },
    },
  ];
}

function vanishings(cluster: Cluster, one: MemberHistory): Draft[] {
  const lastRun = one.member?.runs.at(-1);
  // A run that another follows, or that logged its end, is told by its own log.
  const isUntold = ({ condition, basis, run }: MemberSpan): boolean =>
    (condition === "gone" || condition === "stopped") &&
    basis !== "stated" &&
    (run === null || (run === lastRun && !withImpliedEnd(run).end));
  return episodesOf(one.spans, isUntold)
    .filter(({ startMs }) => !isInRollingRestart(cluster, one, startMs))
    .flatMap((episode) => vanishing(cluster, one, episode))
    .map((draft) => withQuorumInDoubt(cluster, draft));
}

export const memberDown = defineCause({
  id: "member-down",
  title: "member down",
  election: "gone",
  isAbsence: true,
  detect: (cluster) => [
    ...streaksOf(cluster, "killed").map(kill),
    ...cluster.history.members.flatMap((one) => vanishings(cluster, one)),
  ],
});
