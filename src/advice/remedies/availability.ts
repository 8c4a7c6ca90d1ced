import { everyMember, everyOther } from "../../diagnose/members/addresses.ts";
import type { AvailabilityRemedy } from "../../diagnose/remedies/remedy.ts";
import { listInWords } from "../../text/format.ts";
import type { Advisers } from "../advisers.ts";
import {
  checkFrozen,
  checkMembers,
  checkName,
  checkOomKiller,
  checkProcess,
  listMembers,
  measure,
  readAllLogs,
  readLogOf,
  tryPeerPort,
} from "../checks.ts";
import { deploymentOf } from "../deployments/index.ts";
import { avoid, read } from "../steps.ts";
import { waysBack } from "./ways-back.ts";

/** No log can prove that the other members are gone for good, so forcing a new cluster is never a step. */
const NEVER_FORCE = avoid(
  "Do not force a new cluster while another member may still have its data: writes that only it holds are lost, and living members shut down. For members that are gone for good, see docs/recovery.md.",
);

export const AVAILABILITY: Advisers<AvailabilityRemedy> = {
  "member-killed": ({ subject }, { deployment }) => [checkOomKiller(subject.label), checkProcess(deployment)],
  "member-gone": ({ subject, wasNeverUp }, { cluster, deployment }) => [
    checkProcess(deployment),
    readLogOf(cluster, subject),
    checkOomKiller(subject.label),
    wasNeverUp
      ? listMembers(
          cluster,
          subject,
          `see whether ${subject.label} ever started. If it is not meant to, it only lowers the failures that the cluster can bear, and should be removed.`,
        )
      : checkMembers(cluster),
  ],
  "rolling-restart": ({ awaited }) => [
    awaited.length > 0
      ? avoid(
          `Do not stop the next member until ${listInWords(awaited.map(({ label }) => label))} serves and has caught up.`,
        )
      : read("Nothing, if the restarts were meant."),
  ],
  terminated: ({ isLoop }, { deployment }) => deployment.whoStoppedIt(isLoop),
  "no-quorum": ({ isCauseKnown, away }, { cluster, ongoing }) => [
    ...(ongoing ? waysBack(cluster, away) : []),
    checkProcess(deploymentOf(cluster, null, { label: "each host" }), "Bring a majority of the voters back. "),
    tryPeerPort(cluster, everyMember(cluster), "From each host, try the others' peer port."),
    (!isCauseKnown && readAllLogs(cluster)) || checkMembers(cluster, { isQuorumInDoubt: true }),
    ongoing && NEVER_FORCE,
  ],
  "second-voter": ({ voter, isAwaited }, { cluster }) =>
    isAwaited
      ? [
          tryPeerPort(
            cluster,
            [voter],
            `Start etcd on ${voter.label} with --initial-cluster-state=existing, and check that its peer port is open both ways. Without it, not even its removal can be committed.`,
          ),
          NEVER_FORCE,
        ]
      : [read("Next time, add the member with --learner and promote it once it runs, as recent kubeadm does.")],
  "cut-off": ({ subject }, { cluster }) => [
    tryPeerPort(
      cluster,
      everyOther(cluster, subject),
      `From ${subject.label}, try the other members' peer port, and then the other way round.`,
    ),
    read(`Look for a firewall, route or MTU change on ${subject.label} at that time.`, "nft list ruleset; ip -s link"),
  ],
  unreachable: ({ subject, observers, dnsError }, { cluster }) => [
    dnsError
      ? checkName(observers, dnsError)
      : tryPeerPort(cluster, [subject], `Try the peer port of ${subject.label} from the other members.`),
    checkMembers(cluster),
  ],
  flapping: ({ subject }, { cluster }) => [
    read(
      `Look for a proxy, load balancer or firewall on the way to ${subject.label} that drops connections, and for a second host or etcd with its address.`,
      "nft list ruleset; ip -s link; ip neighbour",
    ),
    checkMembers(cluster),
  ],
  "cut-off-one-way": ({ subject }, { cluster }) => [
    tryPeerPort(cluster, [subject], `Try the peer port of ${subject.label} from the leader.`),
    checkMembers(cluster),
  ],
  "election-under-way": (_, { cluster }) => [checkMembers(cluster, { isQuorumInDoubt: true }), readAllLogs(cluster)],
  "leader-change": ({ how, previous, isPreviousSilent }, { cluster }) => {
    if (how === "planned") return [read("Nothing, if this was a restart, an upgrade or etcdctl move-leader.")];
    if (how === "removal")
      return [
        read(
          "Nothing, if the removal was meant. Next time, hand the lead over first with etcdctl move-leader, which spares clients the election.",
        ),
      ];
    const watch = `A frozen process logs nothing: watch ${previous.label} with --metrics, as its endpoint would stop answering.`;
    return [
      isPreviousSilent && checkFrozen(deploymentOf(cluster, previous)),
      (previous.member ? measure(cluster, previous, watch) : readAllLogs(cluster)) ??
        tryPeerPort(
          cluster,
          [previous],
          `Look for lost packets between ${previous.label} and the others at that time, and try its peer port.`,
        ),
    ];
  },
};
