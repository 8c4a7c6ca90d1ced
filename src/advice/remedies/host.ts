import { uniq } from "es-toolkit";
import { culpritName } from "../../diagnose/host/culprits.ts";
import type { HostRemedy } from "../../diagnose/remedies/remedy.ts";
import type { Culprit } from "../../diagnose/types.ts";
import { formatBytes, listInWords } from "../../text/format.ts";
import { shellWord } from "../../text/safe.ts";
import type { Advisers } from "../advisers.ts";
import { checkCpu, checkFrozen, measure, searchKernelLog, watchDisk } from "../checks.ts";
import type { Deployment } from "../deployments/shared/deployment.ts";
import { anywhere, change, lookAt, type NextStep, read } from "../steps.ts";

/** The command only looks: a PID is reused, and whether a process can be stopped is for its owner to say. */
function restrain(culprits: readonly Culprit[], { label }: Deployment): NextStep[] {
  return culprits.slice(0, 1).map((culprit) => {
    const [namespace, pod] = culprit.pod?.split("/") ?? [];
    const look = pod
      ? anywhere(`kubectl --namespace=${shellWord(namespace ?? "")} describe pod -- ${shellWord(pod)}`)
      : `ps -o pid,ppid,user,etime,comm -p ${culprit.pid}`;
    return read(`Stop, limit or move ${culpritName(culprit)} on ${label}. See first whose it is.`, look);
  });
}

function moreCpu({ cpuPlaces }: Deployment): NextStep {
  return change(
    `Give etcd a larger share of the CPU${cpuPlaces ? ` in ${cpuPlaces.share}` : ""}, and move other work off the host.`,
  );
}

function testDisk(deployment: Deployment): NextStep {
  return change(
    "Once it is calm, test the disk: etcd needs a 99th percentile under 10ms. If it misses that, give etcd an SSD of its own.",
    `fio --name=wal --directory=${deployment.dataFolder} --size=22m --bs=2300 --rw=write --ioengine=sync --fdatasync=1 --unlink=1`,
  );
}

const LOOK_AT_LOAD = read("Look at the load: many requests, watchers or large values keep etcd itself busy.");
const FIND_THE_PAUSE = read(
  "Look for a snapshot, migration or pause of the VM at that time, which the host itself cannot see.",
);

export const HOST: Advisers<HostRemedy> = {
  frozen: ({ processes }) => [
    // The steps that change something come first, as no one of them may be enough for a quorum.
    ...processes
      .filter(({ isStillStopped }) => isStillStopped)
      .map(({ subject, pid }, index, stopped) => {
        const later = stopped.slice(index + 1).map((other) => other.subject.label);
        const more = index === 0 && later.length > 0 ? ` The next steps do the same for ${listInWords(later)}.` : "";
        return change(
          `Unless someone stopped it on purpose, let etcd on ${subject.label} run again.${more}`,
          `kill -CONT ${pid}`,
        );
      }),
    ...uniq(processes.map(({ isSignalled }) => isSignalled)).map((isSignalled) =>
      read(
        isSignalled
          ? "Find what sent it SIGSTOP: job control in a shell, a backup script, or a tool that limits CPU."
          : "Find what paused it: docker pause, a frozen cgroup or unit, a debugger, or a checkpoint.",
      ),
    ),
  ],
  "cpu-starved": ({ culprits }, { deployment }) => [...restrain(culprits, deployment), moreCpu(deployment)],
  "cpu-throttled": (_, { deployment: { cpuPlaces } }) => [
    change(
      `Remove or raise etcd's CPU limit${cpuPlaces ? ` in ${cpuPlaces.limit}` : ": a container's CPU limit, or CPUQuota in a unit"}.`,
    ),
  ],
  "cpu-steal": ({ subject }) => [
    change(
      `Give ${subject.label} CPUs of its own: move the VM off a crowded hypervisor, or off a burstable type whose credits are spent.`,
    ),
  ],
  "memory-pressure": ({ culprits, limitBytes }, { deployment }) => {
    const limit = limitBytes ? `, or raise etcd's own limit of ${formatBytes(limitBytes)}` : "";
    return [
      ...restrain(culprits, deployment),
      change(`Free or add memory on ${deployment.label}${limit}. etcd needs its whole database to stay in memory.`),
    ];
  },
  "slow-disk": ({ subject, measured, culprits }, { deployment }) => {
    if (culprits.length > 0)
      return [
        ...restrain(culprits, deployment),
        change("Give etcd a disk of its own, so that no other work can hold up its syncs."),
      ];
    const who = read(
      "Find what else writes to that disk: image pulls, backups and logs are the usual ones.",
      lookAt("disk", "pidstat -d 1"),
    );
    const kernelLog = read(
      "See whether the kernel logged errors or resets for that disk.",
      searchKernelLog("i/o error|timeout|reset|hung"),
    );
    const first = {
      unmeasured: [watchDisk(subject), who],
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
  "host-stall": ({ subject, looks }, { cluster, deployment }) => {
    switch (looks) {
      case "unanswering":
        return [checkFrozen(deployment), checkCpu(subject)];
      case "metrics-blocked":
        return [read("It may be out of file descriptors, or blocked: a defragmentation holds up its metrics too.")];
      case "busy":
        return [measure(cluster, subject) ?? LOOK_AT_LOAD];
      case "paused":
        return [
          checkCpu(subject),
          measure(cluster, subject),
          watchDisk(subject),
          subject.member?.host && FIND_THE_PAUSE,
        ];
      case "short-of-cpu":
        return [checkCpu(subject), moreCpu(deployment)];
      case "disk-or-cpu":
        return [measure(cluster, subject), watchDisk(subject), checkCpu(subject), subject.member?.host && LOOK_AT_LOAD];
    }
  },
};
