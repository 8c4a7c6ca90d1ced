import type { Cluster } from "../../diagnose/cluster.ts";
import type { AwayVoter } from "../../diagnose/remedies/remedy.ts";
import { isFailure } from "../../store/process/runs.ts";
import { checkFrozen, checkOomKiller } from "../checks.ts";
import { deploymentOf } from "../deployments/index.ts";
import { change, type NextStep, read } from "../steps.ts";

/** The steps for one voter, and where they stand among those for the others. */
function wayBack(cluster: Cluster, { subject, span }: AwayVoter): { rank: number; steps: NextStep[] } {
  const deployment = deploymentOf(cluster, subject);
  const { label, member } = subject;
  const sample = member?.host?.latest?.sample;
  const start = (advice: string): NextStep => ({
    ...deployment.restart,
    advice: `${advice} ${deployment.restart.advice}`,
  });
  if (span.condition === "frozen" && sample?.isStopped)
    return {
      rank: 0,
      steps: [change(`Let etcd on ${label} run again: a signal has stopped it.`, `kill -CONT ${sample.pid}`)],
    };
  if (span.condition === "catching-up" || span.condition === "starting")
    return { rank: 1, steps: [read(`Leave ${label} running: it counts again as soon as it has caught up.`)] };
  // A member that failed would only fail again, and its own incident says what it needs first.
  if (span.condition === "stopped" && !isFailure(span.run?.end ?? null))
    return { rank: 2, steps: [start(`${label} stopped cleanly, so undo whatever stopped it.`)] };
  if (span.condition === "gone")
    return {
      rank: 3,
      steps: [
        checkOomKiller(label),
        start(`${label} ended with no stop logged. If it ran out of memory, give it more first, or it may end again.`),
      ],
    };
  return {
    rank: 4,
    steps: span.condition === "frozen" || span.condition === "silent" ? [checkFrozen(deployment)] : [],
  };
}

/** How to bring back each voter that an outage lacks, the quickest first. None of them touches any data. */
export function waysBack(cluster: Cluster, away: readonly AwayVoter[]): NextStep[] {
  return away
    .map((voter) => wayBack(cluster, voter))
    .sort((a, b) => a.rank - b.rank)
    .flatMap(({ steps }) => steps);
}
