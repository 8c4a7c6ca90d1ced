import type { MemberSpan } from "../cluster/condition.ts";
import { historyOfMember, type MemberHistory } from "../cluster/history.ts";
import type { ClusterDiagnosis, Diagnosis } from "../diagnose/diagnose.ts";
import { whyStopped } from "../diagnose/run-stage.ts";
import { REFUSED } from "../probes/metrics/fetch.ts";
import { isFailure } from "../store/process/runs.ts";
import type { Member } from "../store/selectors/members.ts";
import type { Style } from "../text/style.ts";

/** A member's role, unless its condition matters more. */
export interface MemberStatus {
  readonly word: string;
  readonly tone: Style;
  readonly sinceMs: number | null;
  /** Set if the process is not running. */
  readonly whyDown: string | null;
  /** It runs, as far as is known, but nothing has told its role, or what did may be out of date. */
  readonly role?: "unknown" | "doubtful";
}

export function clusterOfMember(
  { clusters }: Pick<Diagnosis, "clusters">,
  member: Member,
): ClusterDiagnosis | undefined {
  return clusters.find(({ members }) => members.includes(member));
}

export function peersOf(diagnosis: Diagnosis, member: Member): readonly Member[] {
  return clusterOfMember(diagnosis, member)?.members ?? [];
}

export function historyIn(diagnosis: Pick<Diagnosis, "clusters">, member: Member): MemberHistory | undefined {
  const cluster = clusterOfMember(diagnosis, member);
  return cluster && historyOfMember(cluster.history, member);
}

/** Its endpoint has never answered, so this may as well be the wrong port as a dead process. */
export function hasClosedPort({ metrics }: Member): boolean {
  return metrics?.problem === REFUSED && !metrics.latest;
}

function roleStatus({ isLeader, basis, leader }: MemberSpan, member: Member | null): MemberStatus {
  if (!member) return { word: "up", tone: "dim", sinceMs: null, whyDown: null };
  const logged = member.raft.role;
  const isFollower = (basis === "measured" || leader !== null) && !isLeader && logged !== "learner";
  const role = isLeader ? "leader" : isFollower ? "follower" : logged;
  const known = { sinceMs: role === logged ? member.raft.roleSinceMs : null, whyDown: null };
  if (role === "unknown") return { ...known, word: "role unknown", tone: "dim", role };
  if (hasClosedPort(member)) return { ...known, word: `${role}?`, tone: "warning", role: "doubtful" };
  return role === "leader" ? { ...known, word: "LEADER", tone: "good" } : { ...known, word: role, tone: "plain" };
}

export function conditionStatus({ now, member }: Pick<MemberHistory, "now" | "member">): MemberStatus {
  const { condition, basis, run, ignorance } = now;
  const sinceMs = Number.isFinite(now.sinceMs) ? now.sinceMs : null;
  const as = (word: string, tone: Style, whyDown: string | null = null): MemberStatus => ({
    word,
    tone,
    sinceMs,
    whyDown,
  });
  switch (condition) {
    case "serving":
      return roleStatus(now, member);
    case "stopped":
      return as(
        "STOPPED",
        isFailure(run?.end ?? null) ? "failure" : "warning",
        run?.end ? whyStopped(run.end) : "it shut down",
      );
    case "gone":
      return as("DOWN", "failure", run?.end ? whyStopped(run.end) : "it vanished, and logged no stop");
    case "removed":
      return as("REMOVED", "dim", "removed from the cluster");
    case "starting":
      return { ...as("starting", "warning"), sinceMs: run?.first.atMs ?? sinceMs };
    case "catching-up":
      return as("CATCHING UP", "warning");
    case "electing":
    case "leaderless":
      return as(member?.raft.role.endsWith("candidate") ? member.raft.role : "no leader", "warning");
    case "cut-off":
      return as("CUT OFF", "failure");
    case "frozen":
      return as(basis === "measured" ? "FROZEN" : "NO ANSWER", "failure");
    case "unreachable":
      return as("NO ANSWER", "failure");
    case "silent":
      return as("SILENT", "failure");
    case "unknown":
      return ignorance === "unproven"
        ? as("back, may lag", "warning")
        : as("unknown", ignorance === "source-lost" ? "warning" : "dim");
  }
}

export function memberStatus(diagnosis: Pick<Diagnosis, "clusters">, member: Member): MemberStatus {
  const history = historyIn(diagnosis, member);
  return history ? conditionStatus(history) : { word: "unknown", tone: "dim", sinceMs: null, whyDown: null };
}
