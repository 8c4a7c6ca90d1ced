import type { Run } from "../../../store/process/runs.ts";
import { formatSpan, NO_TIME } from "../../../text/format.ts";
import { subjectOf } from "../../cluster.ts";
import { signalName } from "../../run-stage.ts";
import type { Draft } from "../../types.ts";
import { defineCause } from "../define.ts";
import type { Streak } from "./run-endings.ts";
import { explainsWaits, isStillLooping, streaksOf, timesInWords, unfinishedStart } from "./run-endings.ts";

function lifeMs(run: Run): number {
  return (run.end?.atMs ?? run.lastMs) - run.first.atMs;
}

function termination(streak: Streak): Draft {
  const { member, runs, first, last, later } = streak;
  const isLoop = runs.length + Math.min(1, later.length) > 2;
  // A program that embeds etcd, such as k3s, takes the signal itself.
  const told = last.end?.how === "signal" ? `was told to stop by ${signalName(last.end)}` : "was shut down";
  const backMs = later[0]?.servingMs;
  const outcome = backMs
    ? `, and was serving again ${formatSpan(Math.max(0, backMs - (last.end?.atMs ?? backMs)))} later`
    : later.length > 0
      ? ""
      : ", and has not started again";
  return {
    severity: isLoop ? "warning" : "info",
    confidence: "certain",
    subject: subjectOf(member),
    startMs: first.end?.atMs ?? NO_TIME,
    endMs: last.end?.atMs ?? NO_TIME,
    ongoing: later.length === 0 || (isLoop && isStillLooping(streak)),
    variant: String(isLoop),
    summary: isLoop
      ? `${member.label} ${told}${timesInWords(runs)}, last after running for ${formatSpan(lifeMs(last))}: it did not crash, something keeps stopping it.`
      : `${member.label} ${told}${timesInWords(runs)}${outcome}.`,
    effects: unfinishedStart(last),
    evidence: runs.slice(-3).flatMap((run) => (run.end ? [run.end.line] : [])),
    remedy: { for: "terminated", subject: subjectOf(member), isLoop },
    explains: explainsWaits(streak, (run) => run.end?.atMs ?? run.lastMs),
  };
}

export const terminated = defineCause({
  id: "terminated",
  title: "terminated",
  election: "gone",
  endsProcess: true,
  isAbsence: true,
  detect: (cluster) => streaksOf(cluster, "signal").map(termination),
});
