import { everyMember } from "../../diagnose/members/addresses.ts";
import type { MembershipRemedy } from "../../diagnose/remedies/remedy.ts";
import { checkMembers, listMembers, readAllLogs, tryPeerPort } from "../checks.ts";
import { deploymentOf, flagPlace } from "../deployment.ts";
import { etcdctl } from "../etcdctl.ts";
import { type Advisers, change, read, withEtcdctl } from "../steps.ts";

/** No log shows that the other cluster's data is unwanted: it may be the restored backup, or a live cluster on a reused address. */
const KEEP_BOTH = read(
  "Leave both clusters' data alone until you know what the other one is. If its address now belongs to another cluster, correct the member list. If its data is not wanted, replace it as docs/recovery.md describes.",
);

export const MEMBERSHIP: Advisers<MembershipRemedy> = {
  "id-mismatch": ({ subject }, { cluster }) => [
    listMembers(
      cluster,
      subject,
      `compare the ID listed for the peer URL of ${subject.label} with its own${subject.id ? `, ${subject.id}` : ""}.`,
    ),
    read(
      "If they differ, it has the wrong data folder. Mount the right one if that exists. If not, the member must be replaced, as docs/recovery.md describes.",
    ),
  ],
  "unknown-peer": ({ subject }, { cluster }) => [
    listMembers(cluster, subject, "see which members the cluster has, and compare that with this member's own list."),
    readAllLogs(cluster),
  ],
  "removed-peer": ({ subject }) => [
    read(`Stop what starts etcd on ${subject.label}, or read its log to see how it can join again.`),
  ],
  "learner-stuck": ({ learner, leader }, { cluster }) => [
    read("Read the learner's own log: it may never have started."),
    tryPeerPort(cluster, learner ? [learner] : [], `From ${leader.label}, try the learner's peer port.`),
    read("A learner that is abandoned blocks further joins, until etcdctl member remove takes it out."),
  ],
  "change-refused": (_, { cluster }) => [
    checkMembers(cluster),
    read(
      "etcd refuses a change that could cost its quorum. Bring back the member that is down first. Do not turn off --strict-reconfig-check.",
    ),
  ],
  "stopped-as-removed": (_, { cluster }) => [
    read("If that was planned, stop what starts etcd there. If not, docs/recovery.md says how to add it again."),
    readAllLogs(cluster),
  ],
  "forced-cluster": ({ subject, isFlagStillOn }, { cluster }) => [
    read(
      `Leave the data folders of the dropped members as they are: they may hold writes that ${subject.label} never got.`,
    ),
    ...(isFlagStillOn
      ? [
          change(
            `Take --force-new-cluster off in ${flagPlace(deploymentOf(cluster, subject))}, or the next start drops every other member again. Then add members as docs/recovery.md describes.`,
          ),
        ]
      : []),
  ],
  "cluster-id-mismatch": (_, { cluster, ongoing }) => [
    withEtcdctl(
      read(
        "Find the member that was bootstrapped or restored on its own: its cluster ID differs from the others'. Decide whose data you want before you replace any.",
        `${etcdctl(cluster, everyMember(cluster))} endpoint status -w fields | awk '/"ClusterID"/ {id = $3} /"Endpoint"/ {print $3, id}' | while read -r at id; do printf '%s %x\\n' "$at" "$id"; done`,
      ),
    ),
    ...(ongoing ? [KEEP_BOTH] : []),
  ],
};
