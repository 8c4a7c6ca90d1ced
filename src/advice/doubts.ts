import type { Doubt } from "../diagnose/calm.ts";
import { subjectOf } from "../diagnose/cluster.ts";
import type { Member } from "../store/selectors/members.ts";
import { shellWord } from "../text/safe.ts";
import { deploymentOf } from "./deployments/index.ts";
import { type NextStep, read } from "./steps.ts";

function memberIn(doubt: Doubt, members: readonly Member[]): Member | undefined {
  if (doubt.kind === "unexplained") return doubt.message.member;
  return "member" in doubt ? doubt.member : members[0];
}

/** The one step that fetches the evidence which would decide it. */
export function decidingStep(doubt: Doubt, members: readonly Member[]): NextStep {
  if (doubt.kind === "gap" && doubt.gap.why === "source-lost" && doubt.gap.host !== null)
    return read("See whether that host can be reached.", `ssh ${shellWord(doubt.gap.host)} uptime`);
  const member = memberIn(doubt, members);
  const { readLog, label } = deploymentOf({ members }, member ? subjectOf(member) : null);
  // A log that holds its start and reaches the present has said all that it can.
  const isExcerpt = !member?.runs.some(({ sawStart }) => sawStart);
  const wantsLog =
    ["damaged", "starting", "too-brief"].includes(doubt.kind) || (doubt.kind === "unexplained" && isExcerpt);
  const reading = read(`Read the whole log of ${label}, up to now, where etcd writes it.`, readLog);
  if (reading.command && (wantsLog || !reading.isOnHost)) return reading;
  if (wantsLog) return read("Read the whole log, up to now. On etcd's host this finds it.", "sudo etcdscope report");
  return read("On etcd's host, measure whether it serves now.", "sudo etcdscope check");
}
