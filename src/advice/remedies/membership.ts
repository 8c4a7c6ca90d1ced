import { everyMember } from "../../diagnose/members/addresses.ts";
import type { MembershipRemedy } from "../../diagnose/remedies/remedy.ts";
import type { Subject } from "../../diagnose/types.ts";
import type { Advisers, Steps } from "../advisers.ts";
import { checkMembers, listMembers, readAllLogs, readLogOf, tryPeerPort } from "../checks.ts";
import { eachMember, onEach } from "../client.ts";
import { blameUpgrade } from "../known-faults.ts";
import { avoid, change, read } from "../steps.ts";

/** No log shows that the other cluster's data is unwanted: it may be the restored backup, or a live cluster on a reused address. */
const KEEP_BOTH = read(
  "Leave both clusters' data alone until you know what the other one is. If its address now belongs to another cluster, correct the member list. If its data is not wanted, replace it as docs/recovery.md describes.",
);

function mendAddress(subject: Subject, listedUrl: string | null): Steps {
  return [
    listedUrl
      ? change(
          `Give ${subject.label} the address in ${listedUrl} back, and restart k3s. If the host still has that among its addresses, name it as node-ip in /etc/rancher/k3s/config.yaml.`,
        )
      : read("If this server was removed or renamed, it must join again, as docs/recovery.md describes."),
    !!listedUrl &&
      read(
        "If the old address is gone for good and the other servers have a quorum, replace this member as docs/recovery.md describes. For the only server, k3s server --cluster-reset keeps the data and takes the new address.",
      ),
    avoid(
      "Do not reset the cluster while other servers run: that drops them, and writes that only they hold are lost.",
    ),
  ];
}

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
  "unlisted-address": ({ subject, listedUrl }, { ongoing }) =>
    ongoing
      ? mendAddress(subject, listedUrl)
      : [
          read(
            `k3s no longer logs this, so leave the address of ${subject.label} as it is now. If it changed by itself, give the host a fixed one.`,
          ),
        ],
  "unknown-peer": ({ subject }, { cluster, deployment }) => [
    listMembers(cluster, subject, "see which members the cluster has, and compare that with this member's own list."),
    blameUpgrade(deployment.version),
    readAllLogs(cluster),
  ],
  "removed-peer": ({ subject }, { cluster }) => [
    read(`If ${subject.label} was meant to leave, stop what starts etcd there.`),
    listMembers(
      cluster,
      subject,
      "see whether it was added again under a new ID. If it should be a member, it needs an empty data folder, as docs/recovery.md describes.",
    ),
  ],
  "learner-stuck": ({ learner, leader }, { cluster }) => [
    learner
      ? readLogOf(cluster, learner, "Read the learner's own log: it may never have started.")
      : readAllLogs(cluster),
    tryPeerPort(cluster, learner ? [learner] : [], `From ${leader.label}, try the learner's peer port.`),
    read("A learner that is abandoned blocks further joins, until etcdctl member remove takes it out."),
  ],
  "change-refused": (_, { cluster }) => [
    checkMembers(cluster),
    read("etcd refuses a change that could cost its quorum. Bring back the member that is down first."),
    avoid("Do not turn off --strict-reconfig-check."),
  ],
  "stopped-as-removed": (_, { cluster }) => [
    read("If that was planned, stop what starts etcd there. If not, docs/recovery.md says how to add it again."),
    readAllLogs(cluster),
  ],
  "forced-cluster": ({ subject, isFlagStillOn }, { deployment }) => [
    read(
      `Leave the data folders of the dropped members as they are: they may hold writes that ${subject.label} never got.`,
    ),
    isFlagStillOn &&
      change(
        `Take --force-new-cluster off in ${deployment.flagPlace}, or the next start drops every other member again. Then add members as docs/recovery.md describes.`,
      ),
  ],
  "cluster-id-mismatch": (_, { cluster, ongoing }) => {
    const client = eachMember(cluster, everyMember(cluster), { isQuorumInDoubt: true });
    const inHex = `awk '/"ClusterID"/ {id = $3} /"Endpoint"/ {print $3, id}' | while read -r at id; do printf '%s %x\\n' "$at" "$id"; done`;
    return [
      read(
        onEach(
          client,
          "find the member that was bootstrapped or restored on its own: its cluster ID differs from the others'. Decide whose data you want before you replace any.",
        ),
        client.etcdctl((start) => `${start} endpoint status -w fields | ${inHex}`),
      ),
      ongoing && KEEP_BOTH,
    ];
  },
};
