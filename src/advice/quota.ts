import type { Cluster } from "../diagnose/cluster.ts";
import { everyMember } from "../diagnose/members/addresses.ts";
import { deploymentOf } from "./deployment.ts";
import { etcdctl, revisions } from "./etcdctl.ts";
import type { NextStep } from "./steps.ts";
import { change, read, withEtcdctl } from "./steps.ts";

export const WHAT_FILLED_IT = read(
  "Find what filled it: old revisions, if nothing compacts them (--auto-compaction-retention), or too many objects. If it is all in use, delete some or raise --quota-backend-bytes.",
);

export function makeRoom(cluster: Cluster): NextStep[] {
  const members = everyMember(cluster);
  const one = etcdctl(cluster, members.slice(0, 1));
  // 3.2 has no --cluster.
  const each =
    deploymentOf(cluster, null).minorVersion === 2 ? `${etcdctl(cluster, members)} defrag` : `${one} defrag --cluster`;
  return [
    change(
      "Drop the old revisions. Every key keeps its present value.",
      `${one} compact --physical --command-timeout=5m "$(${revisions(one)})"`,
    ),
    change(
      "Shrink the file on every member, as the quota counts the file. This takes one at a time, and blocks each meanwhile.",
      `${each} --command-timeout=5m`,
    ),
  ].map(withEtcdctl);
}

export function disarmAlarms(cluster: Cluster): NextStep {
  return withEtcdctl(
    change("Let writes in again.", `${etcdctl(cluster, everyMember(cluster).slice(0, 1))} alarm disarm`),
  );
}
