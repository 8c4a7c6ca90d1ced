import { uniq } from "es-toolkit";
import type { Cluster } from "../../diagnose/cluster.ts";
import { clientInWords } from "../../diagnose/kubernetes/clients.ts";
import { everyOther, hostAndPort, peerUrlOf } from "../../diagnose/members/addresses.ts";
import type { Asker, SlownessRemedy } from "../../diagnose/remedies/remedy.ts";
import { kubernetesMinorVersion } from "../../store/selectors/kubernetes.ts";
import { shellWord } from "../../text/safe.ts";
import type { Advisers } from "../advisers.ts";
import { checkCpu, checkMembers, measure, readAllLogs, watchDisk } from "../checks.ts";
import { deploymentOf } from "../deployments/index.ts";
import { anywhere, change, type NextStep, read } from "../steps.ts";

const PLAN_IT = change(
  "A defrag blocks its member from start to finish. Run it in a quiet hour, on one member at a time, and on the leader last.",
);

/** From this version the apiserver writes its traces only with -v=2. */
const QUIET_TRACES_FROM = 31;

/** How to have the client named next time. None if the keys are not Kubernetes'. */
function findTheClient(cluster: Cluster, { isKubernetes, address, culprit }: Asker): NextStep[] {
  if (culprit) return [];
  if (!isKubernetes) return address ? [read(`Find which program this is: etcd saw ${address}.`)] : [];
  const minor = kubernetesMinorVersion(cluster.state);
  const wasRead = cluster.state.kubernetes.components.some(({ component }) => component === "kube-apiserver");
  const { calls, logs } = cluster.state.kubernetes;
  if (calls.some(({ via }) => via === "audit") || [...logs.values()].some(({ program }) => program === "audit"))
    return [
      read(
        "No call in the audit log fits. See whether its policy leaves this resource out, or another apiserver took the call.",
      ),
    ];
  const audit = "an audit log (--audit-log-path, with a policy at level Metadata)";
  if (minor !== null && minor >= QUIET_TRACES_FROM && calls.length === 0)
    return [
      change(
        `To have the client named, give the apiserver ${audit}, or -v=2: Kubernetes 1.${minor} writes no traces without it.`,
      ),
    ];
  if (wasRead && minor !== null)
    return [
      change(
        `To have the client named, give the apiserver ${audit}: it traces only calls over 500ms, and none of those fits.`,
      ),
    ];
  const hasPodLogs = !wasRead && deploymentOf(cluster, null).apiserver?.hasPodLog;
  const give = wasRead
    ? "give etcdscope the apiserver's audit log too"
    : "give etcdscope the apiserver's log or its audit log beside etcd's";
  return [
    read(
      `To have the client named, ${give}. The apiserver traces calls over 500ms up to Kubernetes 1.30, and from 1.31 only with -v=2.`,
      hasPodLogs ? "etcdscope report /var/log/pods" : undefined,
    ),
  ];
}

const THIN_OUT = change(
  "Delete the objects of this kind that are no longer needed. The apiserver itself counts them about once a minute and reads them all for its cache, so no client is at fault.",
);

function pageLists(cluster: Cluster, asker: Asker): NextStep[] {
  const { culprit, isKubernetes } = asker;
  const client = culprit ? clientInWords(culprit) : "that client";
  const mend = change(
    isKubernetes
      ? `Have ${client} page its lists (limit=500) or watch from the cache, and delete objects that are no longer needed.`
      : "Have the client page its lists with a limit, or watch for changes instead of reading them all again.",
  );
  return [...findTheClient(cluster, asker), mend];
}

export const SLOWNESS: Advisers<SlownessRemedy> = {
  compaction: (_, { cluster }) => [
    read(
      "If this comes back with every compaction, find the objects that are rewritten most: each revision has to be deleted again.",
      anywhere("kubectl get --raw /metrics | grep '^apiserver_request_total.*verb=\"P'"),
    ),
    measure(cluster, null, "Each batch of a compaction ends in a commit, so check the backend commit time."),
  ],
  defrag: () => [PLAN_IT],
  "too-many-objects": () => [THIN_OUT],
  "expensive-read": ({ asker }, { cluster }) => pageLists(cluster, asker),
  "large-writes": ({ subject, asker }, { cluster }) => [
    change(
      "Make the suspect objects smaller or write them less often. For Helm releases, keep CRDs and large files out of the chart, or use its SQL storage driver.",
    ),
    ...findTheClient(cluster, asker),
    watchDisk(subject),
  ],
  "range-delete": (_, { cluster }) => [
    change("If the range held many keys, delete such ranges a few thousand keys at a time."),
    measure(cluster, null, "If it held few, the host was slow: measure its syncs, which tell disk from CPU."),
  ],
  "late-heartbeats": ({ subject }, { cluster }) => [
    measure(cluster, null),
    watchDisk(subject),
    change("Raise --heartbeat-interval and --election-timeout only if the host cannot be made faster."),
  ],
  overload: ({ subject, isRefusing }, { cluster }) => [
    measure(
      cluster,
      null,
      "Measure the backend commit time and the rate of writes, which tell a slow host from too much load.",
    ),
    watchDisk(subject),
    change(
      isRefusing
        ? "If the host is sound, cut the rate of writes, or of leases that expire at once."
        : "If the hosts are sound, check the bandwidth between the members, and cut the rate of writes.",
    ),
  ],
  "peer-latency": ({ subject, wasLeaderRead }, { cluster }) => {
    const hosts = uniq(
      everyOther(cluster, subject)
        .flatMap((peer) => peerUrlOf(cluster, peer) ?? [])
        .map((url) => hostAndPort(url)[0]),
    );
    const network = read(
      `From ${subject.label}, measure the round trip and loss to its peers: it should stay well under the 100ms heartbeat.`,
      hosts.map((host) => `ping -c 20 ${shellWord(host)}`).join("; ") || undefined,
    );
    return [
      !wasLeaderRead && readAllLogs(cluster),
      network,
      measure(cluster, null, "Rule out WAL syncs of under a second, which leave no line."),
    ];
  },
  "unexplained-stall": ({ subject }, { cluster }) => [
    measure(cluster, subject),
    subject && watchDisk(subject),
    subject && checkCpu(subject),
    readAllLogs(cluster, "If there are other members, read their logs too.") ?? checkMembers(cluster),
  ],
  "unexplained-errors": (_, { cluster }) => [
    checkMembers(cluster),
    readAllLogs(cluster, "If there are other members, read their logs too."),
    read(
      "Search etcd's issues and changelog for the message. Nothing shows that the data is damaged: leave it as it is.",
    ),
  ],
  "unlogged-errors": () => [
    read("Read the logs of every member for that time: the apiserver may be using one whose log is missing here."),
  ],
};
