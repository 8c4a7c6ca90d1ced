import { isWithin } from "../../../cluster/spans.ts";
import type { Member } from "../../../store/selectors/members.ts";
import { signalsOf } from "../../../store/selectors/signals.ts";
import { listInWords } from "../../../text/format.ts";
import { type Cluster, subjectById, subjectOf } from "../../cluster.ts";
import type { Draft } from "../../types.ts";

/** Members that leave a cluster, where nothing shows that anyone asked the cluster for it. */

/** A peer's log that has the removal shows that it was planned, or that a cluster was forced, which has its own finding. */
function isRemovalLogged({ members }: Cluster, member: Member): boolean {
  return members.some(
    (other) => other !== member && other.streams.some(({ raft }) => raft.removals.some(({ id }) => id === member.id)),
  );
}

/** From its own log, a planned removal looks just like being dropped by a forced cluster, or turned away as an old member. */
export function stoppedAsRemoved(cluster: Cluster): Draft[] {
  return cluster.members.flatMap((member): Draft[] => {
    const run = member.runs.at(-1);
    // One that is turned away as it starts is a failed start.
    if (run?.end?.how !== "removed" || (run.sawStart && run.servingMs === null) || isRemovalLogged(cluster, member))
      return [];
    return [
      {
        severity: "warning",
        confidence: "certain",
        reason: "member-removed",
        subject: subjectOf(member),
        startMs: run.end.atMs,
        endMs: run.lastMs,
        ongoing: true,
        summary: `${member.label} has stopped, because it was removed from the cluster.`,
        evidence: [run.end.line],
        remedy: { for: "stopped-as-removed", subject: subjectOf(member) },
      },
    ];
  });
}

/** Starts with --force-new-cluster that dropped other members. */
export function forcedClusters(cluster: Cluster): Draft[] {
  return cluster.members.flatMap((member) =>
    member.runs.flatMap((run): Draft[] => {
      const { forced } = run;
      // Without its start, the run may be the throw-away one of k3s.
      if (!forced || !run.sawStart) return [];
      const removals = member.streams
        .flatMap(({ raft }) => raft.removals)
        .filter(({ atMs }) => isWithin(atMs, forced.atMs, run.servingMs ?? run.lastMs));
      if (removals.length === 0) return [];
      const dropped = [...new Set(removals.map(({ id }) => id))].map((id) => subjectById(cluster, id));
      const callers = signalsOf(member, "removed-peer").flatMap(({ peer, lastMs }) =>
        lastMs >= forced.atMs ? [peer] : [],
      );
      const living = dropped.filter(
        (other) =>
          callers.includes(other.id) ||
          other.member?.runs.some((own) => isWithin(forced.atMs, own.first.atMs, own.end?.atMs ?? own.lastMs)),
      );
      const names = (subjects: typeof dropped): string => listInWords(subjects.map(({ label }) => label).sort());
      const isLatest = run === member.runs.at(-1) && !run.end;
      return [
        {
          severity: living.length > 0 ? "critical" : "warning",
          confidence: "certain",
          reason: "member-removed",
          subject: subjectOf(member),
          startMs: forced.atMs,
          endMs: run.servingMs ?? run.lastMs,
          ongoing: isLatest && member.raft.voters.length <= 1,
          variant: "forced",
          summary: `${member.label} was started with --force-new-cluster, which dropped ${names(dropped)} from the cluster${living.length > 0 ? `, though ${names(living)} ${living.length === 1 ? "was" : "were"} still running` : ""}.`,
          evidence: [forced.line, ...removals.slice(-4).map(({ line }) => line)],
          remedy: { for: "forced-cluster", subject: subjectOf(member), isFlagStillOn: isLatest },
        },
      ];
    }),
  );
}
