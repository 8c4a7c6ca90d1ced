/** The steps for a member's fatal error, or one that it lived through, by its reason. */

import { everyOther } from "../../diagnose/members/addresses.ts";
import type { FailureReason } from "../../diagnose/remedies/failure-reasons.ts";
import type { Steps } from "../advisers.ts";
import { checkName, checkOomKiller, checkProcess, listMembers, readAllLogs, tryPeerPort } from "../checks.ts";
import { blameVersion } from "../known-faults.ts";
import { change, lookAt, pathWord, read } from "../steps.ts";
import { DATA_FAILURES } from "./data-failures.ts";
import { checkDisk, type Failure, fileIn, folderWord, KEEP_DATA, showVolume } from "./failure.ts";

export const MORE_MEMORY = change(
  `Give etcd more memory, or raise its limit (the container's, MemoryMax, or ulimit -v), and start it again. Large lists, many watchers and a large database all take memory. ${KEEP_DATA}`,
);

/** Once every member has run 3.6, the cluster's version is 3.6, and 3.5 refuses the data. */
function upgradeBlocked({ deployment: { label, settings, flagPlace }, error }: Failure): Steps {
  const clusterVersion = settings["cluster-version"];
  const canGoBack = clusterVersion === undefined || clusterVersion === "3.5";
  const goBack = change(
    `${clusterVersion ? "Go" : "If this is an upgrade that has not finished, go"} back to etcd 3.5 on ${label}, which can still read this data. ${KEEP_DATA}`,
  );
  if (!error.includes("learner"))
    return [
      canGoBack && goBack,
      change(
        "Under the latest 3.5 patch, move or delete the v2 keys and wait for a snapshot. Upgrade again once etcdutl check v2store passes.",
      ),
    ];
  const raiseLimit = change(
    `If the cluster does have several learners, set --max-learners to at least their number in ${flagPlace}: 3.6 checks that at every start.${canGoBack ? "" : ` ${KEEP_DATA}`}`,
  );
  if (!canGoBack) return [raiseLimit];
  return [
    goBack,
    change(
      "This is a known fault of etcd 3.5, which kept promoted members as learners in the record that 3.6 reads. Bring every member to 3.5.26 or later, which repairs that, and then upgrade again.",
    ),
    raiseLimit,
  ];
}

function badFlag({ deployment: { flagPlace }, error }: Failure): Steps {
  if (/configYAML|converting YAML|yaml: /.test(error))
    return [
      change(
        `The file that --config-file names must be YAML, with lines such as name: cp1. Correct ${flagPlace}. If it has ETCD_NAME=cp1 lines, load it as the environment (EnvironmentFile= in a unit), and drop --config-file.`,
      ),
    ];
  const dropped = " After an upgrade, note that 3.6 dropped the v2 and proxy flags, and 3.7 the --experimental ones.";
  return [
    change(`Correct the flag in ${flagPlace}.${/flag provided but not|feature gate/.test(error) ? dropped : ""}`),
  ];
}

function peersUnreachable({ cluster, subject, error }: Failure): Steps {
  const [, host, port] = /dial tcp \[?([\w.:-]+?)\]?:(\d+): /.exec(error) ?? [];
  const advice = `Start the other members first, and check that ${subject.label} can reach their peer port.`;
  return [
    // A peer never answers an https request with a bare HTTP status. A proxy does, to CONNECT.
    /proxyconnect|: (?:Service Unavailable|Forbidden|Bad Gateway|Gateway Time-?out|Proxy Authentication Required)/.test(
      error,
    ) &&
      change(
        "A proxy answered in the peer's place. Add the peers' addresses to NO_PROXY in etcd's environment, or take HTTPS_PROXY out of it.",
      ),
    host
      ? read(advice, `nc -vz -w 3 ${pathWord(host)} ${port}`)
      : tryPeerPort(cluster, everyOther(cluster, subject), advice),
    readAllLogs(cluster, "Read the other members' logs, to see why they do not answer."),
  ];
}

const showPath = (word: string | undefined): string | undefined => word && `namei -l ${word}`;

const STEPS: Readonly<Record<FailureReason, (failure: Failure) => Steps>> = {
  ...DATA_FAILURES,
  "disk-full": (failure) => [
    read(
      "The file system is full, in bytes or inodes; this is not etcd's own quota.",
      lookAt("mounts", `df -h ${folderWord(failure)}; df -i ${folderWord(failure)}`),
    ),
    change(
      "Free space outside etcd's member folder, or grow the volume. A WAL segment takes 64MB at once, and a defragmentation a second copy of the database. Never delete WAL or snapshot files.",
    ),
  ],
  "io-error": (failure) => [
    checkDisk("The disk or its connection failed. See what the kernel said."),
    read(
      "See which device holds the data folder, and check or replace it before etcd writes to it again.",
      showVolume(failure),
    ),
  ],
  "read-only-fs": (failure) => [
    checkDisk("The kernel makes a file system read-only after a disk error. See whether it did."),
    read(
      "See how the data folder is mounted. Repair the file system before mounting it for writing again.",
      showVolume(failure),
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
  "out-of-memory": ({ deployment, subject }) => [
    !subject.member?.runs.some(({ end }) => end?.how === "out-of-memory") && checkOomKiller(deployment.label),
    MORE_MEMORY,
  ],
  "unfit-volume": (failure) => [
    read("etcd needs file locks, mmap and fsync. See what kind of file system this is.", showVolume(failure)),
    change(
      `Put the data folder on a local or block volume, not on NFS without locks or a VM's shared folder. ${KEEP_DATA}`,
    ),
  ],
  "permission-denied": (failure) => {
    const file = fileIn(failure.error);
    const named = file?.endsWith(".touch") ? undefined : failure.deployment.hostPath(file);
    return [
      read("See who owns each part of the path.", showPath(named ?? folderWord(failure))),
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
    change(
      `Stop that process. If there is none, the database is only slow to open: give the start more time, in its startup probe or its unit. ${KEEP_DATA}`,
    ),
  ],
  "port-in-use": ({ error }) => [
    read(
      "Find what holds the port: often an etcd left from an earlier start, or one from a system package.",
      lookAt("ports", `ss -ltnp 'sport = :${/:(\d{1,5}): bind/.exec(error)?.[1] ?? "2379"}'`),
    ),
  ],
  "address-not-on-host": ({ deployment }) => [
    read("etcd is told to listen on an address that this host does not have. See which it has.", "ip -br address"),
    change(`Correct the --listen flags in ${deployment.flagPlace}, or the node's address from which they are made.`),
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
  "upgrade-blocked": upgradeBlocked,
  "bad-flag": badFlag,
  "peers-unreachable": peersUnreachable,
  "cluster-config": ({ cluster, subject, deployment }) => [
    listMembers(cluster, subject, "see the names and peer URLs that the cluster expects."),
    change(
      `Make --name, --initial-advertise-peer-urls and --initial-cluster agree with each other and with that list, in ${deployment.flagPlace}. A new member must have been added first.`,
    ),
  ],
  "missing-file": (failure) => {
    const { deployment, error } = failure;
    const file = fileIn(error);
    return file && !/\bmember\//.test(file)
      ? [
          read(
            `See how much of the path exists. Put the file there, or correct its path in ${deployment.flagPlace}.`,
            showPath(deployment.hostPath(file)),
          ),
        ]
      : [
          read(
            "Something deleted or unmounted files under etcd. See what is left.",
            showVolume(failure, `ls -lR ${folderWord(failure)}/member`),
          ),
        ];
  },
  "bad-certificate": ({ deployment }) => [
    read(
      `Check that each certificate and key named in ${deployment.flagPlace} is a PEM file, and that they belong together.`,
    ),
  ],
};

export function stepsForFailure(reason: FailureReason | null, failure: Failure): Steps {
  if (reason) return STEPS[reason](failure);
  const { deployment, error } = failure;
  return [
    blameVersion(deployment.version, { error }) ??
      read("Search etcd's issues and changelog for this error: a later patch release may have fixed it."),
    checkProcess(deployment),
    read(KEEP_DATA),
  ];
}
