import { uniq } from "es-toolkit";
import type { Cluster } from "../diagnose/cluster.ts";
import { everyMember, everyOther, hostAndPort, peerUrlOf } from "../diagnose/members/addresses.ts";
import type { Subject } from "../diagnose/types.ts";
import { shellWord } from "../text/safe.ts";
import type { Deployment } from "./deployment.ts";
import { crictlOf, unitOf } from "./deployment.ts";
import { etcdctl } from "./etcdctl.ts";
import type { NextStep } from "./steps.ts";
import { read, withEtcdctl } from "./steps.ts";

/** Steps that several causes share. None of them changes anything. */

export const MEASURE = read("Measure the true sync times, which tell disk from CPU.", "etcdscope --metrics");

export function readAllLogs(
  cluster: Cluster,
  advice = "Read every member's log together, the leader's above all.",
): NextStep {
  const hosts = uniq(
    everyMember(cluster)
      .flatMap((subject) => peerUrlOf(cluster, subject) ?? [])
      .map((url) => hostAndPort(url)[0]),
  );
  if (hosts.length < 2) return read(`${advice} Name each file, or give each host with --ssh.`);
  return read(advice, `etcdscope report --sudo ${hosts.map((host) => `--ssh ${shellWord(host)}`).join(" ")}`);
}

/** `--cluster` and `member list` need a quorum, which a list of endpoints does not. */
export function checkMembers(cluster: Cluster): NextStep {
  return withEtcdctl(
    read(
      "See which members answer, and whom each follows.",
      `${etcdctl(cluster, everyMember(cluster))} endpoint status -w table`,
    ),
  );
}

/** Asks the others, as the member in trouble may not answer. */
export function listMembers(cluster: Cluster, troubled: Subject, advice: string): NextStep {
  return withEtcdctl(
    read(
      `On a healthy member's host, ${advice}`,
      `${etcdctl(cluster, everyOther(cluster, troubled))} member list -w table`,
    ),
  );
}

export function tryPeerPort(cluster: Cluster, peers: readonly Subject[], advice: string): NextStep {
  const urls = uniq(peers.flatMap((peer) => peerUrlOf(cluster, peer) ?? []));
  if (urls.length === 0) return read(`${advice} The peer port is 2380 unless it was changed.`);
  return read(advice, urls.map((url) => `nc -vz -w 3 ${hostAndPort(url).map(shellWord).join(" ")}`).join("; "));
}

export function watchDisk(label: string): NextStep {
  return read(`Watch the latency of the disk under etcd's data folder on ${label} (w_await, f_await).`, "iostat -dx 1");
}

export function checkFrozen({ kind, label }: Deployment): NextStep {
  return read(
    `See whether the process on ${label} is stopped (T) or stuck in the kernel (D).`,
    `ps -C ${kind === "k3s" ? "k3s-server,k3s" : "etcd"} -o pid,stat,wchan:20,pcpu`,
  );
}

/** `journalctl -k` would leave out what came before a reboot. */
export function searchKernelLog(pattern: string): string {
  return `journalctl _TRANSPORT=kernel --since=-7d | grep -iE '${pattern}' | tail`;
}

export function checkOomKiller(label: string): NextStep {
  return read(
    `Look for the OOM killer or a reboot on ${label}.`,
    `${searchKernelLog("out of memory|killed process")}; uptime`,
  );
}

/** Whether etcd runs, and how it last exited. */
export function checkProcess(deployment: Deployment): NextStep {
  const advice = `See whether etcd runs on ${deployment.label}, and how it last exited (137 or signal 9 is a kill).`;
  const [crictl, unit] = [crictlOf(deployment), unitOf(deployment)];
  if (crictl)
    return read(
      advice,
      `${crictl} inspect $(${crictl} ps -aq --name '^etcd$') | grep -E '"(state|exitCode|reason|finishedAt)"'`,
    );
  if (unit)
    return read(
      advice,
      `systemctl status ${unit} --no-pager -n 0; journalctl -u ${unit} | grep -i 'process exited' | tail -5`,
    );
  return deployment.kind === "container"
    ? read(`${advice} kubectl describe pod and docker inspect both show it.`)
    : read(advice, "pgrep -a -x etcd");
}
