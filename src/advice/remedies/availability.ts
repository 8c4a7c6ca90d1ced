import type { Cluster } from "../../diagnose/cluster.ts";
import { everyMember, everyOther } from "../../diagnose/members/addresses.ts";
import type { AvailabilityRemedy, RemedyFor } from "../../diagnose/remedies/remedy.ts";
import {
  checkFrozen,
  checkMembers,
  checkOomKiller,
  checkProcess,
  listMembers,
  MEASURE,
  readAllLogs,
  tryPeerPort,
} from "../checks.ts";
import { crictlOf, type Deployment, deploymentOf, unitOf } from "../deployment.ts";
import { type Advisers, avoid, type NextStep, read } from "../steps.ts";
import { checkName } from "./failures.ts";

function whoStoppedIt(deployment: Deployment, isLoop: boolean): NextStep[] {
  const advice = "If nobody meant to stop it, see who did.";
  const unit = unitOf(deployment);
  if (unit) return [read(advice, `journalctl -u ${unit} -t systemd | tail -20`)];
  if (!crictlOf(deployment))
    return [read(`${advice} Look at what supervises it: a failing liveness probe is the usual reason.`)];
  // At its default verbosity kubelet logs neither a failed probe nor the kill that follows.
  const events = read(
    `${advice} The pod's events show a failed liveness probe, a kill or a new sandbox, if the apiserver could store them.`,
    `kubectl -n ${deployment.kind === "openshift" ? "openshift-etcd" : "kube-system"} get events | grep pod/etcd-`,
  );
  const cgroupDriver = read(
    "Check that kubelet and containerd use the same cgroup driver: with cgroupDriver: systemd, containerd needs SystemdCgroup = true, or kubelet restarts every pod.",
    "grep cgroupDriver /var/lib/kubelet/config.yaml; containerd config dump | grep SystemdCgroup",
  );
  return isLoop && deployment.kind === "kubeadm" ? [cgroupDriver, events] : [events];
}

const JOIN_AS_LEARNER = read(
  "Next time, add the member with --learner and promote it once it runs, as recent kubeadm does.",
);

/** No log can prove that the other members are gone for good, so forcing a new cluster is never a step. */
const NEVER_FORCE = avoid(
  "Do not force a new cluster while another member may still have its data: writes that only it holds are lost, and living members shut down. For members that are gone for good, see docs/recovery.md.",
);

function restoreMajority(cluster: Cluster, isKnown: boolean, isOpen: boolean): NextStep[] {
  const check = checkProcess({ ...deploymentOf(cluster, null), label: "each host" });
  return [
    { ...check, advice: `Bring a majority of the voters back. ${check.advice}` },
    tryPeerPort(cluster, everyMember(cluster), "From each host, try the others' peer port."),
    isKnown ? checkMembers(cluster) : readAllLogs(cluster),
    ...(isOpen ? [NEVER_FORCE] : []),
  ];
}

function afterElection(cluster: Cluster, { previous: old, how }: RemedyFor<"leader-change">): NextStep {
  if (how === "removal")
    return read(
      "Nothing, if the removal was meant. Next time, hand the lead over first with etcdctl move-leader, which spares clients the election.",
    );
  if (how === "planned") return read("Nothing, if this was a restart, an upgrade or etcdctl move-leader.");
  return old.member
    ? {
        ...MEASURE,
        advice: `A frozen process logs nothing: watch ${old.label} with --metrics, as its endpoint would stop answering.`,
      }
    : readAllLogs(cluster);
}

export const AVAILABILITY: Advisers<AvailabilityRemedy> = {
  "member-killed": ({ subject }, { cluster }) => [
    checkOomKiller(subject.label),
    checkProcess(deploymentOf(cluster, subject)),
  ],
  "member-gone": ({ subject, wasNeverUp }, { cluster }) => [
    checkProcess(deploymentOf(cluster, subject)),
    read(`Read etcd's log on ${subject.label}.`, "sudo etcdscope report"),
    checkOomKiller(subject.label),
    wasNeverUp
      ? listMembers(
          cluster,
          subject,
          `see whether ${subject.label} ever started. If it is not meant to, it only lowers the failures that the cluster can bear: etcdctl member remove takes it out.`,
        )
      : checkMembers(cluster),
  ],
  "all-members-gone": (_, { cluster }) => [
    checkOomKiller("each host"),
    checkProcess({ ...deploymentOf(cluster, null), label: "each host" }),
  ],
  terminated: ({ subject, isLoop }, { cluster }) => whoStoppedIt(deploymentOf(cluster, subject), isLoop),
  "no-quorum": ({ isCauseKnown }, { cluster, ongoing }) => restoreMajority(cluster, isCauseKnown, ongoing),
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
      : [JOIN_AS_LEARNER],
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
  "election-under-way": (_, { cluster }) => [checkMembers(cluster), readAllLogs(cluster)],
  "leader-change": (remedy, { cluster }) => [
    ...(remedy.isPreviousSilent ? [checkFrozen(deploymentOf(cluster, remedy.previous))] : []),
    afterElection(cluster, remedy),
  ],
};
