import { uniq } from "es-toolkit";
import { culpritName } from "../../diagnose/host/culprits.ts";
import type { HostRemedy } from "../../diagnose/remedies/remedy.ts";
import type { Culprit } from "../../diagnose/types.ts";
import { formatBytes } from "../../text/format.ts";
import { shellWord } from "../../text/safe.ts";
import { checkFrozen, MEASURE, searchKernelLog, watchDisk } from "../checks.ts";
import { type Deployment, dataFolderWord, deploymentOf, flagPlace } from "../deployment.ts";
import { type Advisers, change, type NextStep, read } from "../steps.ts";

/** The command only looks: a PID is reused, and whether a process can be stopped is for its owner to say. */
function restrain(culprits: readonly Culprit[], { label }: Deployment): NextStep[] {
  return culprits.slice(0, 1).map((culprit) => {
    const [namespace, pod] = culprit.pod?.split("/") ?? [];
    const look = pod
      ? `kubectl --namespace=${shellWord(namespace ?? "")} describe pod -- ${shellWord(pod)}`
      : `ps -o pid,ppid,user,etime,comm -p ${culprit.pid}`;
    return read(`Stop, limit or move ${culpritName(culprit)} on ${label}. See first whose it is.`, look);
  });
}

function moreCpu({ kind }: Deployment): NextStep {
  return change(
    kind === "kubeadm"
      ? "Raise the CPU request in /etc/kubernetes/manifests/etcd.yaml (kubeadm asks for only 100m), and move other work off the host."
      : `Give etcd more CPU${kind === "k3s" || kind === "systemd" ? " (CPUWeight in its unit)" : ""}, and move other work off the host.`,
  );
}

function testDisk(deployment: Deployment): NextStep {
  return change(
    "Once it is calm, test the disk: etcd needs a 99th percentile under 10ms. If it misses that, give etcd an SSD of its own.",
    `fio --name=wal --directory=${dataFolderWord(deployment)} --size=22m --bs=2300 --rw=write --ioengine=sync --fdatasync=1 --unlink=1`,
  );
}

function checkCpu(label: string): NextStep {
  return read(
    `Look for CPU pressure on ${label}: a long run queue (r), steal time (st), swapping (si, so).`,
    "vmstat 1",
  );
}

export const HOST: Advisers<HostRemedy> = {
  frozen: ({ processes }) => [
    // The steps that change something come first, as no one of them may be enough for a quorum.
    ...processes
      .filter(({ isStillStopped }) => isStillStopped)
      .map(({ subject, pid }) =>
        change(`Unless someone stopped it on purpose, let etcd on ${subject.label} run again.`, `kill -CONT ${pid}`),
      ),
    ...uniq(processes.map(({ isSignalled }) => isSignalled)).map((isSignalled) =>
      read(
        isSignalled
          ? "Find what sent it SIGSTOP: job control in a shell, a backup script, or a tool that limits CPU."
          : "Find what paused it: docker pause, a frozen cgroup or unit, a debugger, or a checkpoint.",
      ),
    ),
  ],
  "cpu-starved": ({ subject, culprits }, { cluster }) => {
    const deployment = deploymentOf(cluster, subject);
    return [...restrain(culprits, deployment), moreCpu(deployment)];
  },
  "cpu-throttled": ({ subject }, { cluster }) => {
    const deployment = deploymentOf(cluster, subject);
    return [
      change(
        `Remove or raise etcd's CPU limit: ${deployment.kind === "kubeadm" ? `resources.limits.cpu in ${flagPlace(deployment)}` : "a container's CPU limit, or CPUQuota in a unit"}.`,
      ),
    ];
  },
  "cpu-steal": ({ subject }) => [
    change(
      `Give ${subject.label} CPUs of its own: move the VM off a crowded hypervisor, or off a burstable type whose credits are spent.`,
    ),
  ],
  "memory-pressure": ({ subject, culprits, limitBytes }, { cluster }) => {
    const deployment = deploymentOf(cluster, subject);
    const limit = limitBytes ? `, or raise etcd's own limit of ${formatBytes(limitBytes)}` : "";
    return [
      ...restrain(culprits, deployment),
      change(`Free or add memory on ${deployment.label}${limit}. etcd needs its whole database to stay in memory.`),
    ];
  },
  "slow-disk": ({ subject, measured, culprits }, { cluster }) => {
    const deployment = deploymentOf(cluster, subject);
    if (culprits.length > 0)
      return [
        ...restrain(culprits, deployment),
        change("Give etcd a disk of its own, so that no other work can hold up its syncs."),
      ];
    const who = read(
      "Find what else writes to that disk: image pulls, backups and logs are the usual ones.",
      "pidstat -d 1",
    );
    const kernelLog = read(
      "See whether the kernel logged errors or resets for that disk.",
      searchKernelLog("i/o error|timeout|reset|hung"),
    );
    const first = {
      unmeasured: [watchDisk(subject.label), who],
      hung: [kernelLog],
      fast: [
        read(
          "Look between etcd and the disk: a frozen or nearly full file system, an I/O limit on its cgroup, encryption, or a tracer.",
        ),
      ],
      alone: [
        kernelLog,
        read("If it is a cloud or network volume, check its IOPS limit and burst credits, and who shares its storage."),
      ],
      "needs-root": [read("Run etcdscope as root to see who.")],
      shared: [],
    };
    return [...first[measured ?? "unmeasured"], testDisk(deployment)];
  },
  "host-stall": ({ subject, looks }, { cluster }) => {
    const deployment = deploymentOf(cluster, subject);
    switch (looks) {
      case "unanswering":
        return [checkFrozen(deployment), checkCpu(subject.label)];
      case "metrics-blocked":
        return [read("It may be out of file descriptors, or blocked: a defragmentation holds up its metrics too.")];
      case "busy":
        return [
          subject.member?.metrics
            ? read("Look at the load: many requests, watchers or large values keep etcd itself busy.")
            : MEASURE,
        ];
      case "paused":
        return [checkCpu(subject.label), ...(subject.member?.metrics ? [] : [MEASURE]), watchDisk(subject.label)];
      case "short-of-cpu":
        return [checkCpu(subject.label), moreCpu(deployment)];
      case "disk-or-cpu":
        return [...(subject.member?.metrics ? [] : [MEASURE]), watchDisk(subject.label), checkCpu(subject.label)];
    }
  },
};
