import { listInWords, SECOND_MS } from "../../../text/format.ts";
import { type Cluster, subjectOf } from "../../cluster.ts";
import { beginsAt } from "../../time-margins.ts";
import type { Draft } from "../../types.ts";

/** A process that is told to stop says so first, and that line is read within this. */
const LOG_DELAY_MS = SECOND_MS;

/** A killed process logs nothing until it starts again, and a lone member has no peer to miss it. Its port closes and its process goes, though. */
export function vanishedMembers(cluster: Cluster): Draft[] {
  return cluster.members.flatMap((member) => {
    const series = [member.metrics, member.host].find((one) => one?.refusals);
    const refusals = series?.refusals;
    // A process that /proc still shows has only closed its port, and metrics that answer come from a live one.
    if ([member.metrics, member.host].some((one) => one?.problem === null)) return [];
    const run = member.runs.at(-1);
    if (!refusals || refusals.lastMs - refusals.startMs < LOG_DELAY_MS) return [];
    const answeredMs = series.latest?.atMs ?? refusals.startMs;
    if (run && (run.end || run.first.atMs > answeredMs || run.lastMs > refusals.startMs + LOG_DELAY_MS)) return [];
    return {
      severity: "warning",
      confidence: "likely",
      subject: subjectOf(member),
      startMs: answeredMs,
      endMs: refusals.lastMs,
      ongoing: true,
      summary: `${member.label} vanished: ${series === member.metrics ? "its metrics port has closed" : "its process is gone"}, and it logged no stop.`,
      evidence: [refusals.line, ...(run ? [run.lastLine] : [])],
      remedy: { for: "member-killed", subject: subjectOf(member) },
      explains: (period) => beginsAt(period, answeredMs),
    };
  });
}

export function everyMemberVanished(cluster: Cluster): Draft[] {
  const vanished = vanishedMembers(cluster);
  const { members } = cluster;
  const voters = Math.max(...members.map(({ raft }) => raft.voters.length));
  // While any member lives, its own log tells of the lost quorum.
  if (vanished.length < Math.max(2, members.length, voters / 2)) return [];
  return [
    {
      severity: "critical",
      confidence: "likely",
      subject: null,
      startMs: Math.max(...vanished.map(({ startMs }) => startMs)),
      endMs: Math.max(...vanished.map(({ endMs }) => endMs)),
      ongoing: true,
      summary: `Every member that is watched has vanished, so nothing can be written: ${listInWords(members.map(({ label }) => label))} are gone, and logged no stop.`,
      evidence: vanished.flatMap(({ evidence }) => evidence.slice(0, 1)),
      remedy: { for: "all-members-gone" },
    },
  ];
}
