import { historyOfMember } from "../../../cluster/history.ts";
import { PLANNED_RESTART_MS } from "../../../cluster/margins.ts";
import { spanAt } from "../../../cluster/spans.ts";
import type { Run } from "../../../store/process/runs.ts";
import { formatSpan, MINUTE_MS, NO_TIME } from "../../../text/format.ts";
import { subjectOf } from "../../cluster.ts";
import { signalName } from "../../run-stage.ts";
import type { Draft } from "../../types.ts";
import { defineCause } from "../define.ts";
import { isInRollingRestart, rollingRestarts, versionsInWords } from "./rolling-restart.ts";
import {
  explainsWaits,
  isBackUp,
  isStillLooping,
  type Streak,
  streaksOf,
  timesInWords,
  unfinishedStart,
} from "./run-endings.ts";

/** kubelet's probes give a container up within this, and a wrong cgroup driver has it stopped sooner. */
const PROBED_LIFE_MS = 6 * MINUTE_MS;

function lifeMs(run: Run): number {
  return (run.end?.atMs ?? run.lastMs) - run.first.atMs;
}

/** A second stop may be an operator's too. It shows a loop only where a member has no peers whose turn it might be. */
function isLoop({ member, runs, last, later }: Streak): boolean {
  const isAlone = member.raft.voters.length <= 1;
  return runs.length > 2 || (runs.length === 2 && later.length > 0 && isAlone && lifeMs(last) < PROBED_LIFE_MS);
}

/** The others went on without it for longer than any restart takes. */
function wasMissed({ cluster: { history }, last, later }: Streak): boolean {
  const lateMs = (last.end?.atMs ?? last.lastMs) + PLANNED_RESTART_MS;
  return lateMs < (later[0]?.first.atMs ?? history.nowMs) && spanAt(history.quorum, lateMs).state === "held";
}

function termination(streak: Streak): Draft {
  const { member, runs, first, last, later } = streak;
  const loops = isLoop(streak);
  // A program that embeds etcd, such as k3s, takes the signal itself.
  const told = last.end?.how === "signal" ? `was told to stop by ${signalName(last.end)}` : "was shut down";
  const backMs = later[0]?.servingMs;
  const versions = versionsInWords([first.version], [later[0]?.version ?? null]);
  const outcome = backMs
    ? `, and was serving again ${formatSpan(Math.max(0, backMs - (last.end?.atMs ?? backMs)))} later`
    : later.length > 0 || isBackUp(streak)
      ? ""
      : ", and has not started again";
  return {
    severity: loops || wasMissed(streak) ? "warning" : "info",
    confidence: "certain",
    subject: subjectOf(member),
    startMs: first.end?.atMs ?? NO_TIME,
    endMs: last.end?.atMs ?? NO_TIME,
    ongoing: (later.length === 0 && !isBackUp(streak)) || (loops && isStillLooping(streak)),
    variant: String(loops),
    isPlanned: !loops,
    summary: loops
      ? `${member.label} ${told}${timesInWords(runs)}, last after running for ${formatSpan(lifeMs(last))}: it did not crash, something keeps stopping it.`
      : `${member.label} ${told}${timesInWords(runs)}${outcome}${versions ? `; its version went ${versions}` : ""}.`,
    effects: unfinishedStart(last),
    evidence: runs.slice(-3).flatMap((run) => (run.end ? [run.end.line] : [])),
    remedy: { for: "terminated", subject: subjectOf(member), isLoop: loops },
    ...explainsWaits(streak, (run) => run.end?.atMs ?? run.lastMs),
  };
}

export const terminated = defineCause({
  id: "terminated",
  title: "terminated",
  election: "gone",
  endsProcess: true,
  isAbsence: true,
  detect: (cluster) => [
    ...rollingRestarts(cluster),
    ...streaksOf(cluster, "signal", (member, { end }) =>
      isInRollingRestart(cluster, historyOfMember(cluster.history, member), end?.atMs ?? NO_TIME),
    ).map(termination),
  ],
});
