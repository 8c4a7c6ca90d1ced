import type { Finding } from "../../diagnose/finding.ts";
import type { Member } from "../../store/members.ts";
import { whyStopped } from "../../store/news.ts";
import { isFailure, wasServing } from "../../store/runs.ts";
import type { Style } from "../../text/style.ts";
import type { Scene } from "../scene.ts";

/** A member's role, unless something that matters more has made that untrue. */
export interface Standing {
  readonly word: string;
  readonly style: Style;
  readonly sinceMs: number | null;
  /** Set if the process is not running. */
  readonly whyDown: string | null;
}

function ongoingFault({ findings }: Scene, member: Member, cause: Finding["cause"]): Finding | undefined {
  return findings.findLast((found) => found.ongoing && found.cause === cause && found.subject?.member === member);
}

export function standingOf(scene: Scene, member: Member): Standing {
  const run = member.runs.at(-1);
  if (run?.end)
    return {
      word: "STOPPED",
      style: isFailure(run.end) ? "failure" : "warning",
      sinceMs: run.end.atMs,
      whyDown: whyStopped(run.end),
    };
  // A killed process cannot log its end, so its own log still shows its last role.
  const down = ongoingFault(scene, member, "member-down");
  if (down && down.startMs >= member.lastMs - 1000)
    return {
      word: "DOWN",
      style: "failure",
      sinceMs: down.startMs,
      whyDown: "its peers lost it, and its log just ends",
    };
  const { role, roleSinceMs: sinceMs, term } = member.raft;
  const alive = { sinceMs, whyDown: null };
  if (run?.sawStart && !wasServing(run) && run.leaderMs === null)
    return { word: "starting", style: "warning", sinceMs: run.first.atMs, whyDown: null };
  if (ongoingFault(scene, member, "partition")) return { ...alive, word: "CUT OFF", style: "failure" };
  if (role === "leader") {
    const peers = scene.snapshot.diagnosis.clusters.find(({ members }) => members.includes(member))?.members ?? [];
    const isDeposed = peers.some(
      ({ raft }) =>
        raft.leader !== null && raft.leader !== member.id && (raft.term ?? 0) > (term ?? Number.POSITIVE_INFINITY),
    );
    return isDeposed
      ? { ...alive, word: "was leader", style: "warning", sinceMs: null }
      : { ...alive, word: "LEADER", style: "good" };
  }
  return { ...alive, word: role, style: role.endsWith("candidate") ? "warning" : role === "unknown" ? "dim" : "plain" };
}
