/** Steps that several remedies share. None of them asks for what etcdscope has read already. */

import { uniq } from "es-toolkit";
import type { Cluster } from "../diagnose/cluster.ts";
import { everyMember, everyOther, hostAndPort, isEveryMemberKnown, peerUrlOf } from "../diagnose/members/addresses.ts";
import type { Subject } from "../diagnose/types.ts";
import { shellWord } from "../text/safe.ts";
import { anyMember, eachMember, onEach } from "./client.ts";
import { deploymentOf } from "./deployments/index.ts";
import { on } from "./deployments/shared/actions.ts";
import type { Deployment } from "./deployments/shared/deployment.ts";
import { type Command, change, lookAt, type NextStep, read } from "./steps.ts";

/** Null if the metrics of that member, or of every member, were read, or were asked for in vain. */
export function measure(
  cluster: Cluster,
  subject: Subject | null,
  advice = "Measure the true sync times, which tell disk from CPU.",
): NextStep | null {
  const members = subject ? [subject.member] : cluster.members;
  const wasTried = cluster.state.samples.metrics?.some(({ latest }) => latest === null);
  if (wasTried || members.every((member) => member?.metrics?.latest)) return null;
  const { settings, flagPlace } = deploymentOf(cluster, subject);
  const urls = settings["listen-metrics-urls"] ?? settings["listen-client-urls"];
  return urls && !urls.includes("http://")
    ? change(
        `${advice} etcd serves its metrics only over TLS here: add --listen-metrics-urls=http://127.0.0.1:2381 in ${flagPlace} when it can next be restarted.`,
      )
    : read(advice, "etcdscope --metrics");
}

/** Null if every member's log was read. */
export function readAllLogs(
  cluster: Cluster,
  advice = "Read every member's log together, the leader's above all.",
): NextStep | null {
  const everyone = everyMember(cluster);
  if (isEveryMemberKnown(cluster) && everyone.every(({ member }) => member)) return null;
  if (deploymentOf(cluster, null).isRemote) return read(`${advice} Save each to a file, and name them all.`);
  const hosts = uniq(
    everyone.flatMap((subject) => peerUrlOf(cluster, subject) ?? []).map((url) => hostAndPort(url)[0]),
  );
  if (hosts.length < 2) return read(`${advice} Name each file, or give each host with --ssh.`);
  return read(advice, `etcdscope report --sudo ${hosts.map((host) => `--ssh ${shellWord(host)}`).join(" ")}`);
}

/** Null if that log was read. */
export function readLogOf(
  cluster: Cluster,
  subject: Subject,
  advice = `Read etcd's log on ${subject.label}.`,
): NextStep | null {
  return subject.member ? null : read(advice, deploymentOf(cluster, subject).readLog);
}

/** Null if every member's metrics answer. */
export function checkMembers(cluster: Cluster, { isQuorumInDoubt = false } = {}): NextStep | null {
  if (isEveryMemberKnown(cluster) && everyMember(cluster).every(({ member }) => member?.metrics?.problem === null))
    return null;
  const client = eachMember(cluster, everyMember(cluster), { isQuorumInDoubt });
  return read(onEach(client, "see which members answer, and whom each follows."), client.ask("status"));
}

/** Asks another, as the member in trouble may not answer. `action` begins in lower case. */
export function listMembers(cluster: Cluster, troubled: Subject, action: string): NextStep {
  const { deployment, ask } = anyMember(cluster, everyOther(cluster, troubled));
  return read(on(deployment, action), ask("members"));
}

export function tryPeerPort(cluster: Cluster, peers: readonly Subject[], advice: string): NextStep {
  const urls = uniq(peers.flatMap((peer) => peerUrlOf(cluster, peer) ?? []));
  if (urls.length === 0) return read(`${advice} The peer port is 2380 unless it was changed.`);
  return read(advice, urls.map((url) => `nc -vz -w 3 ${hostAndPort(url).map(shellWord).join(" ")}`).join("; "));
}

const wasMeasured = ({ member }: Subject, figure: "disk" | "cpuWaitShare"): boolean =>
  member?.host?.samples.some(({ sample }) => sample[figure] !== null) ?? false;

/** Null if etcdscope measures that disk. */
export function watchDisk(subject: Subject): NextStep | null {
  if (wasMeasured(subject, "disk")) return null;
  return read(
    `Watch the latency of the disk under etcd's data folder on ${subject.label} (w_await, f_await).`,
    lookAt("disk", "iostat -dx 1"),
  );
}

/** Null if etcdscope measures that host's CPU. */
export function checkCpu(subject: Subject): NextStep | null {
  if (wasMeasured(subject, "cpuWaitShare")) return null;
  return read(
    `Look for CPU pressure on ${subject.label}: a long run queue, steal time or swapping.`,
    lookAt("cpu", "vmstat 1"),
  );
}

export function checkFrozen({ label, processNames }: Deployment): NextStep {
  return read(
    `See whether the process on ${label} is stopped (T) or stuck in the kernel (D).`,
    lookAt("processes", `ps -C ${processNames} -o pid,stat,wchan:20,pcpu`),
  );
}

/** `journalctl -k` would leave out what came before a reboot. */
export function searchKernelLog(pattern: string, then = ""): Command {
  return lookAt("kernel-log", `journalctl _TRANSPORT=kernel --since=-7d | grep -iE '${pattern}' | tail${then}`);
}

export function checkOomKiller(label: string): NextStep {
  return read(
    `Look for the OOM killer or a reboot on ${label}.`,
    searchKernelLog("out of memory|killed process", "; uptime"),
  );
}

export function checkProcess({ label, showProcess }: Deployment, opening = ""): NextStep {
  return read(`${opening}See whether etcd runs on ${label}. A last exit with 137 or signal 9 is a kill.`, showProcess);
}

export function checkName(label: string, error: string): NextStep {
  const name = /lookup (\w[\w.-]*)/.exec(error)?.[1];
  return read(
    `Resolve the name on ${label}, and check its DNS server. Under a headless Service, the pod must exist and the Service needs publishNotReadyAddresses.`,
    name && `getent hosts ${name}`,
  );
}
