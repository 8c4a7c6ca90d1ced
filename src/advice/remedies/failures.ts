import type { Cluster } from "../../diagnose/cluster.ts";
import { everyOther } from "../../diagnose/members/addresses.ts";
import type { FailureReason } from "../../diagnose/remedies/failure-reasons.ts";
import { isRemoved } from "../../diagnose/removed-members.ts";
import type { Subject } from "../../diagnose/types.ts";
import { isFailure, wasServing } from "../../store/process/runs.ts";
import { leaderTermsOf } from "../../store/selectors/members.ts";
import { checkOomKiller, checkProcess, listMembers, readAllLogs, searchKernelLog, tryPeerPort } from "../checks.ts";
import type { Deployment } from "../deployment.ts";
import { dataFolderWord, flagPlace } from "../deployment.ts";
import { copyDataFolder, replaceMember, restoreFromBackup } from "../recovery.ts";
import type { NextStep } from "../steps.ts";
import { change, pathWord, read } from "../steps.ts";

/** A member's fatal error, or one that it lived through. */
export interface Failure {
  readonly cluster: Cluster;
  readonly subject: Subject;
  readonly deployment: Deployment;
  readonly error: string;
  /** It has not served since. */
  readonly ongoing: boolean;
}

/** The file that the error names, such as `/a/b` in `open /a/b: permission denied`. */
function fileIn(error: string): string | null {
  return (
    /\b(?:open|write|read|mkdir|stat|lstat|rename|remove|sync|chmod|path|dir) ([^\s:,]*[/.][^\s:,)]*)/.exec(
      error,
    )?.[1] ?? null
  );
}

function folderWord({ deployment, error }: Failure): string {
  const named = /^(.+?)\/(?:member\/|\.touch)/.exec(fileIn(error) ?? "")?.[1];
  return !deployment.settings["data-dir"] && named ? pathWord(named) : dataFolderWord(deployment);
}

const DISK_ERRORS = "i/o error|ext4|xfs|remount";
const KEEP_DATA = "Nothing shows that its data is damaged: leave the data folder as it is.";

export const MORE_MEMORY = change(
  `Give etcd more memory, or raise its limit (the container's, MemoryMax, or ulimit -v), and start it again. Large lists, many watchers and a large database all take memory. ${KEEP_DATA}`,
);

function checkDisk(advice: string): NextStep {
  return read(advice, searchKernelLog(DISK_ERRORS));
}

/**
 * Another member has logged since this one first failed, and has a leader, which proves that the others hold every
 * committed write. The log of a member that lost power at the same time ends with a leader too.
 */
function othersHaveQuorum({ cluster, subject }: Failure): boolean {
  const own = subject.member?.runs ?? [];
  const failed = own.slice(Math.max(0, own.findLastIndex(wasServing))).find(({ end }) => isFailure(end));
  return cluster.members.some(
    ({ id, raft, runs, lastMs }) =>
      id !== subject.id &&
      raft.leader !== null &&
      raft.leader !== subject.id &&
      !runs.at(-1)?.end &&
      lastMs >= (failed?.end?.atMs ?? cluster.nowMs),
  );
}

/** A start replays the cluster's history, so the first member of any cluster is its only voter for a moment. */
function isLoneVoter({ cluster, subject: { id, member } }: Failure): boolean {
  return (
    member?.raft.voters.length === 1 &&
    cluster.members.length === 1 &&
    leaderTermsOf([member]).length > 0 &&
    member.streams.every(({ peers }) =>
      [...peers.urls.keys()].every((peer) => peer === id || isRemoved(peer, [member])),
    )
  );
}

/** The failed run read a copy that RKE2 made of the data folder, in which its etcd pod may still have been writing. */
function wasOnLiveCopy({ deployment, subject }: Failure): boolean {
  return deployment.kind === "rke2" && !!subject.member?.runs.at(-1)?.first.line.text.includes("etcd-tmp");
}

function damagedData(failure: Failure): NextStep[] {
  const { cluster, subject, deployment, error, ongoing } = failure;
  const disk = checkDisk("The data folder looks damaged. Check the disk before anything else.");
  if (!ongoing) return [disk];
  // A database that is cut short faults where it is mapped into memory, but so does a sound one on a failing disk.
  const isProven = !error.includes("fatal error: fault") && !wasOnLiveCopy(failure);
  if (isProven && othersHaveQuorum(failure)) return [disk, ...replaceMember(cluster, subject)];
  if (isProven && isLoneVoter(failure))
    return [
      disk,
      read("Try the latest patch release on a copy of the data folder first: some releases refuse a sound WAL."),
      ...restoreFromBackup(deployment, subject.member?.name ?? null),
    ];
  return [
    disk,
    copyDataFolder(deployment),
    readAllLogs(
      cluster,
      "Read the other members' logs with this one. If they have a quorum, this member can be replaced from them; if not, it takes a backup snapshot. docs/recovery.md has both.",
    ),
  ];
}

const STEPS: Readonly<Record<FailureReason, (failure: Failure) => NextStep[]>> = {
  "disk-full": (failure) => [
    read(
      "The file system is full, in bytes or inodes; this is not etcd's own quota.",
      `df -h ${folderWord(failure)}; df -i ${folderWord(failure)}`,
    ),
    change(
      "Free space outside etcd's member folder, or grow the volume. A WAL segment takes 64MB at once, and a defragmentation a second copy of the database. Never delete WAL or snapshot files.",
    ),
  ],
  "io-error": (failure) => [
    checkDisk("The disk or its connection failed. See what the kernel said."),
    read(
      "See which device holds the data folder, and check or replace it before etcd writes to it again.",
      `findmnt -T ${folderWord(failure)}`,
    ),
  ],
  "read-only-fs": (failure) => [
    checkDisk("The kernel makes a file system read-only after a disk error. See whether it did."),
    read(
      "See how the data folder is mounted. Repair the file system before mounting it for writing again.",
      `findmnt -T ${folderWord(failure)}`,
    ),
  ],
  "open-files": () => [
    read(
      "See which clients hold the most connections.",
      "ss -Htnp | grep -E '\"(etcd|k3s)' | awk '{sub(/:[0-9]+$/, \"\", $5); print $5}' | sort | uniq -c | sort -rn | head",
    ),
    change(
      `Raise the limit on open files to 65536 or more (LimitNOFILE in a unit, ulimit -n in a shell), and restart etcd. ${KEEP_DATA}`,
    ),
  ],
  "out-of-memory": ({ deployment }) => [checkOomKiller(deployment.label), MORE_MEMORY],
  "unfit-volume": (failure) => [
    read(
      "etcd needs file locks, mmap and fsync. See what kind of file system this is.",
      `findmnt -T ${folderWord(failure)}`,
    ),
    change(
      `Put the data folder on a local or block volume, not on NFS without locks or a VM's shared folder. ${KEEP_DATA}`,
    ),
  ],
  "permission-denied": (failure) => {
    const file = fileIn(failure.error);
    return [
      read(
        "See who owns each part of the path.",
        `namei -l ${file && !file.endsWith(".touch") ? pathWord(file) : folderWord(failure)}`,
      ),
      change(
        "Give it to the user that etcd runs as (chown, or a pod's fsGroup). If the owner is right, look for an SELinux or AppArmor denial.",
      ),
    ];
  },
  "data-locked": (failure) => [
    read(
      "Find what else has the database open: often an etcd left from an earlier start.",
      `fuser -v ${folderWord(failure)}/member/snap/db`,
    ),
    change(`Stop that process. ${KEEP_DATA}`),
  ],
  "port-in-use": ({ error }) => [
    read(
      "Find what holds the port: often an etcd left from an earlier start, or one from a system package.",
      `ss -ltnp 'sport = :${/:(\d{1,5}): bind/.exec(error)?.[1] ?? "2379"}'`,
    ),
  ],
  "address-not-on-host": ({ deployment }) => [
    read("etcd is told to listen on an address that this host does not have. See which it has.", "ip -br address"),
    change(
      `Correct the --listen flags in ${flagPlace(deployment)}${deployment.kind === "kubeadm" ? ", or kubeadm's --apiserver-advertise-address" : ""}.`,
    ),
  ],
  dns: ({ deployment, error }) => [
    checkName(deployment.label, error),
    read("Leave the membership and the data alone: both are sound."),
  ],
  architecture: ({ error }) => [
    change(
      `Use a build for amd64 or arm64. To run on this one anyway, set ETCD_UNSUPPORTED_ARCH=${/(?:arch |ARCH=)(\w+)/.exec(error.replace(/^.*\(/, ""))?.[1] ?? "ARCH"} in etcd's environment.`,
    ),
  ],
  "version-skew": ({ deployment, error }) => [
    change(
      `Run version ${/cluster.version:? (3\.\d+)/.exec(error)?.[1] ?? "that the cluster runs"} again on ${deployment.label}: this binary does not fit the cluster's data. ${KEEP_DATA}`,
    ),
    read("Versions go up one minor version at a time. Going back takes etcdctl downgrade while the cluster runs."),
  ],
  "upgrade-blocked": ({ deployment, error }) => [
    change(`Go back to etcd 3.5 on ${deployment.label}, which can still read this data. ${KEEP_DATA}`),
    error.includes("learner")
      ? change(
          "Bring every member to the latest 3.5 patch, which repairs its record of promoted learners. Then upgrade again.",
        )
      : change(
          "Under the latest 3.5 patch, move or delete the v2 keys and wait for a snapshot. Upgrade again once etcdutl check v2store passes.",
        ),
  ],
  "member-removed": ({ cluster, subject, ongoing }) => [
    read(
      `If ${subject.label} was meant to leave, stop what starts it, and do nothing more. If not, find what removed it: kubeadm reset and some charts' preStop hooks do.`,
    ),
    ...(ongoing ? replaceMember(cluster, subject, { isRemovedAlready: true }) : []),
  ],
  // Both errors come from a peer's answer, so the cluster's data is proven to live on.
  "data-lost": (failure) => [
    read(
      "The cluster knows this member, but its data is not there. If a volume is not mounted or --data-dir changed, mend that and stop here.",
      `findmnt -T ${folderWord(failure)}; ls -la ${folderWord(failure)}`,
    ),
    ...(failure.ongoing ? replaceMember(failure.cluster, failure.subject) : []),
  ],
  "bad-flag": ({ deployment }) => [
    change(
      `Correct the flag in ${flagPlace(deployment)}. After an upgrade, note that 3.6 dropped the v2 and proxy flags, and 3.7 the --experimental ones.`,
    ),
  ],
  "peers-unreachable": ({ cluster, subject, error }) => {
    const [, host, port] = /dial tcp \[?([\w.:-]+?)\]?:(\d+): /.exec(error) ?? [];
    const advice = `Start the other members first, and check that ${subject.label} can reach their peer port.`;
    return [
      host
        ? read(advice, `nc -vz -w 3 ${pathWord(host)} ${port}`)
        : tryPeerPort(cluster, everyOther(cluster, subject), advice),
      readAllLogs(cluster, "Read the other members' logs, to see why they do not answer."),
    ];
  },
  "cluster-config": ({ cluster, subject, deployment }) => [
    listMembers(cluster, subject, "see the names and peer URLs that the cluster expects."),
    change(
      `Make --name, --initial-advertise-peer-urls and --initial-cluster agree with each other and with that list, in ${flagPlace(deployment)}. A new member must have been added first.`,
    ),
  ],
  "missing-file": (failure) => {
    const file = fileIn(failure.error);
    return file && !/\bmember\//.test(file)
      ? [
          read(
            `See how much of the path exists. Put the file there, or correct its path in ${flagPlace(failure.deployment)}.`,
            `namei -l ${pathWord(file)}`,
          ),
        ]
      : [
          read(
            "Something deleted or unmounted files under etcd. See what is left.",
            `findmnt -T ${folderWord(failure)}; ls -lR ${folderWord(failure)}/member`,
          ),
        ];
  },
  "bad-certificate": ({ deployment }) => [
    read(
      `Check that each certificate and key named in ${flagPlace(deployment)} is a PEM file, and that they belong together.`,
    ),
  ],
  "data-damaged": damagedData,
};

export function checkName(label: string, error: string): NextStep {
  const name = /lookup (\w[\w.-]*)/.exec(error)?.[1];
  const advice = `Resolve the name on ${label}, and check its DNS server. Under a headless Service, the pod must exist and the Service needs publishNotReadyAddresses.`;
  return read(advice, name && `getent hosts ${name}`);
}

export function stepsForFailure(reason: FailureReason | null, failure: Failure): NextStep[] {
  if (reason) return STEPS[reason](failure);
  return [
    read("Search etcd's issues and changelog for this error: a later patch release may have fixed it."),
    checkProcess(failure.deployment),
    read(KEEP_DATA),
  ];
}
