import { SECOND_MS } from "../../text/format.ts";
import { type Cluster, subjectOf } from "../cluster.ts";
import { checkContainer, checkOomKiller } from "../commands.ts";
import { beginsAt } from "../fallout.ts";
import { type Finding, finding } from "../finding.ts";

/** A process that is told to stop says so first, and that line is read within this. */
const LOG_DELAY_MS = SECOND_MS;

/** A killed process logs nothing until it starts again, and a lone member has no peer to miss it. Its port closes, though. */
export function closedEndpoints(cluster: Cluster): Finding[] {
  return cluster.members.flatMap((member) => {
    const refusals = member.metrics?.refusals;
    const run = member.runs.at(-1);
    if (!refusals || refusals.lastMs - refusals.startMs < LOG_DELAY_MS) return [];
    const answeredMs = member.metrics?.latest?.atMs ?? refusals.startMs;
    if (run && (run.end || run.first.atMs > answeredMs || run.lastMs > refusals.startMs + LOG_DELAY_MS)) return [];
    return finding({
      cause: "member-down",
      severity: "warning",
      confidence: "likely",
      subject: subjectOf(member),
      startMs: answeredMs,
      endMs: refusals.lastMs,
      ongoing: true,
      summary: `${member.label} vanished: its metrics port has closed, and it logged no stop.`,
      evidence: [refusals.line, ...(run ? [run.lastLine] : [])],
      nextSteps: [checkOomKiller(member.label), checkContainer(member.label)],
      explains: (spell) => beginsAt(spell, answeredMs),
    });
  });
}
