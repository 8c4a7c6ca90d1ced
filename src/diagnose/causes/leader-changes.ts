import type { Reign } from "../../store/raft.ts";
import { formatDuration, SECOND_MS } from "../../text/format.ts";
import { type Cluster, groupBy, isWithin, subjectById } from "../cluster.ts";
import { ALL_LOGS, MEASURE } from "../commands.ts";
import { ELECTION_LEAD_MS } from "../fallout.ts";
import { type Finding, finding, raiseSeverity } from "../finding.ts";

/** One election, as the first member to learn of it saw it. */
export interface LeaderChange extends Reign {
  readonly previous: string;
  /** When the old leader was first missed. */
  readonly lostMs: number;
}

/** The first leader that a process learns of is no change. */
export function leaderChangesOf(cluster: Cluster): LeaderChange[] {
  const reigns = cluster.members
    .flatMap((member) => member.streams.flatMap(({ raft }) => raft.reigns))
    .sort((a, b) => a.atMs - b.atMs);
  return [...groupBy(reigns, ({ term, leader }) => `${term} ${leader}`).values()].flatMap((views) => {
    const [first] = views;
    // A member that only lost touch for a while learns of the same leader and term again.
    if (!first || first.previous === null) return [];
    const prompt = views.filter(({ atMs, previous }) => previous !== null && atMs - first.atMs < SECOND_MS);
    const lostMs = Math.min(...prompt.map(({ atMs, leaderlessMs }) => atMs - leaderlessMs));
    return [{ ...first, previous: first.previous, lostMs, isPlanned: views.some(({ isPlanned }) => isPlanned) }];
  });
}

function inWords(cluster: Cluster, { previous, leader, term, atMs, lostMs, isPlanned }: LeaderChange): string {
  const [from, to] = [previous, leader].map((id) => subjectById(cluster, id).label);
  const moved =
    previous === leader
      ? `${to} was elected again`
      : `Leadership ${isPlanned ? "was handed over" : "moved"} from ${from} to ${to}`;
  return `${moved} at term ${term}${atMs - lostMs >= 100 ? `, after ${formatDuration(atMs - lostMs)} without a leader` : ""}`;
}

function isBehind(cause: Finding, change: LeaderChange): boolean {
  const isOldLeaders = cause.subject?.id === change.previous;
  switch (cause.cause) {
    case "no-quorum":
    case "slow-disk":
    case "host-stall":
    case "defrag":
    case "large-writes":
    case "expensive-read":
    case "peer-latency":
      return !change.isPlanned && change.lostMs <= cause.endMs + ELECTION_LEAD_MS && change.atMs >= cause.startMs;
    case "partition":
    case "member-down":
    case "terminated":
    case "crash":
      // A peer that is cut off is first reported only after the election that replaced it.
      // Where two voters make the quorum, the leader loses it with the other and regains it with the other.
      return (
        (isOldLeaders || cause.cause === "partition" || change.leader === change.previous) &&
        isWithin(change.lostMs, cause.startMs - 3 * ELECTION_LEAD_MS, cause.endMs + ELECTION_LEAD_MS)
      );
    default:
      return false;
  }
}

/** Notes each election on the finding that led to it, and returns findings for those that nothing explains. */
export function unexplainedLeaderChanges(
  cluster: Cluster,
  changes: readonly LeaderChange[],
  findings: readonly Finding[],
): Finding[] {
  return changes.flatMap((change) => {
    const cause = findings.find((candidate) => isBehind(candidate, change));
    if (cause) {
      cause.effects.push(`${inWords(cluster, change)}.`);
      if (!change.isPlanned && cause.cause !== "terminated" && cause.cause !== "member-down")
        raiseSeverity(cause, "warning");
      return [];
    }
    const old = subjectById(cluster, change.previous);
    return finding({
      cause: "leader-change",
      severity: change.isPlanned ? "info" : "warning",
      confidence: "certain",
      subject: null,
      startMs: change.lostMs,
      endMs: change.atMs,
      ongoing: false,
      variant: String(change.isPlanned),
      summary: `${inWords(cluster, change)}${change.isPlanned ? "" : "; the logs that were read do not say why"}.`,
      evidence: [change.line],
      nextSteps: change.isPlanned
        ? [{ advice: "Nothing, if this was a restart, an upgrade or etcdctl move-leader." }]
        : [
            old.member
              ? {
                  ...MEASURE,
                  advice: `A frozen process logs nothing: watch ${old.label}, whose endpoint would stop answering.`,
                }
              : ALL_LOGS,
          ],
    });
  });
}
