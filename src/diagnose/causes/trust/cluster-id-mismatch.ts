import { listInWords, SECOND_MS } from "../../../text/format.ts";
import { subjectOf } from "../../cluster.ts";
import { defineCause } from "../define.ts";
import type { Account, Occurrence } from "../when-logged.ts";
import { observersOf, oddOneOut, whenLogged } from "../when-logged.ts";

/** One member and one peer that disagree prove nothing about which is the stray. Two members that name the same peer do. */
function mismatch(found: Occurrence): Account {
  const { member, signal } = found;
  const observers = observersOf(found.logged);
  const stray = oddOneOut(found, 2);
  const inCluster = (id: string | null): string => (id ? ` (cluster ${id})` : "");
  const ours = `${listInWords(observers)}${inCluster(signal.fields.local ?? member.clusterId)}`;
  return {
    subject: stray ?? (observers.length > 1 ? null : subjectOf(member)),
    summary: stray
      ? `The etcd at the address of ${stray.label}${inCluster(signal.detail)} is in another cluster than ${ours}: it was bootstrapped or restored on its own.`
      : `${ours} and a peer${inCluster(signal.detail)} belong to different clusters, and ignore each other.`,
    // It is the replacement that does the harm.
    outlastsSubject: true,
    remedy: { for: "cluster-id-mismatch" },
  };
}

export const clusterIdMismatch = defineCause({
  id: "cluster-id-mismatch",
  title: "cluster ID mismatch",
  isNeverCleared: true,
  rootOf: ["no-quorum"],
  // Peers redial each other ten times a second.
  detect: whenLogged("cluster-id-mismatch", { severity: "critical", overAfterMs: 10 * SECOND_MS, explain: mismatch }),
});
