import type { Cluster } from "../diagnose/cluster.ts";
import { everyOther, peerUrlOf } from "../diagnose/members/addresses.ts";
import type { Subject } from "../diagnose/types.ts";
import { shellWord } from "../text/safe.ts";
import { checkMembers } from "./checks.ts";
import type { Deployment, DeploymentKind } from "./deployment.ts";
import { crictlOf, dataFolderWord, deploymentOf } from "./deployment.ts";
import { etcdctl } from "./etcdctl.ts";
import type { NextStep } from "./steps.ts";
import { change, destructive, keepCopy, pathWord, read, withEtcdctl } from "./steps.ts";

/** The steps that replace a member's data. Each sequence keeps a copy before it removes anything. */

const STAMP = "$(date +%Y%m%d-%H%M%S)";

export function copyDataFolder(deployment: Deployment): NextStep {
  const folder = dataFolderWord(deployment);
  return keepCopy(
    `On ${deployment.label}, keep a copy of the data folder as it is now.`,
    `cp -a ${folder} ${folder}.copy-${STAMP}`,
  );
}

function stopMember(deployment: Deployment): NextStep {
  const { kind, label } = deployment;
  const advice = `Stop etcd on ${label}, so that nothing restarts it meanwhile.`;
  if (kind === "kubeadm")
    return change(
      `${advice} kubelet takes up to 20 s: wait until crictl ps no longer lists it.`,
      "mv /etc/kubernetes/manifests/etcd.yaml /etc/kubernetes/etcd.yaml",
    );
  return change(advice, kind === "systemd" ? "systemctl stop etcd" : undefined);
}

function saveSnapshot(cluster: Cluster, healthy: Subject | undefined): NextStep {
  const deployment = deploymentOf(cluster, healthy ?? null);
  // Only the data folder is shared between a static pod and its host.
  const folder = crictlOf(deployment) ? `${dataFolderWord(deployment)}/` : "";
  return keepCopy(
    `On ${healthy?.label ?? "a healthy member"}, save a snapshot of its data. Do not go on if this fails.`,
    `${etcdctl(cluster, healthy ? [healthy] : [])} snapshot save ${folder}etcd-backup-${STAMP}.db`,
  );
}

function walFolderWord({ settings }: Deployment): string | null {
  return settings["wal-dir"] ? pathWord(settings["wal-dir"].replace(/(?<=.)\/+$/, "")) : null;
}

/** The data folder may be a mount point, which cannot be moved. Its `member` folder holds all but a separate WAL. */
function setAside(deployment: Deployment): string[] {
  return [walFolderWord(deployment) ?? [], `${dataFolderWord(deployment)}/member`]
    .flat()
    .map((folder) => `mv ${folder} ${folder}.old-${STAMP}`);
}

const MANAGED: Partial<Record<DeploymentKind, string>> = {
  k3s: "k3s manages etcd's members: stop k3s there, delete the node with kubectl, move its server/db folder aside, and start it again with --server naming a healthy node. Without that, it starts a new cluster.",
  rke2: "RKE2 manages etcd's members: stop rke2-server and its pods there, delete the node with kubectl, move its server/db folder aside, and start it again with server: in its config.yaml naming a healthy node. Without that, it starts a new cluster.",
  openshift:
    "The etcd operator manages the members: follow OpenShift's procedure for replacing an unhealthy etcd member.",
};

/** The latest that its own log, or a running peer's, shows of it is that it has stopped or has no leader. */
function isOutOfQuorum({ members }: Cluster, { id, member }: Subject): boolean {
  if (member && (member.runs.at(-1)?.end || member.streams.at(-1)?.raft.gaps.at(-1)?.outcome === "open")) return true;
  return members.some(({ streams }) =>
    streams.at(-1)?.peers.outages.some((seen) => seen.peer === id && seen.outcome === "open" && seen.refusals > 0),
  );
}

/** Only for a member whose data is proven lost or damaged. Where the logs show no quorum without it, nothing is removed. */
export function replaceMember(
  cluster: Cluster,
  subject: Subject,
  { isRemovedAlready = false, isUnderAlarm = false } = {},
): NextStep[] {
  const deployment = deploymentOf(cluster, subject);
  const all = everyOther(cluster, subject).filter(({ id }) => id !== null);
  const others = all
    .filter((other) => !isOutOfQuorum(cluster, other))
    .toSorted((a, b) => Number(!a.member) - Number(!b.member));
  const size = all.length + (isRemovedAlready ? 0 : 1);
  // Logs that list no voters, as that of an emptied data folder, may know of only some of the members.
  const isCounted = all.length > 0 && cluster.members.some(({ raft }) => raft.voters.length > 0);
  if ((isCounted || others.length < all.length) && 2 * others.length <= size)
    return [
      checkMembers(cluster),
      read(
        `The logs show no quorum without ${subject.label}, so it cannot be replaced yet. Bring the others back first, and leave every data folder as it is. If a majority has lost its data, see docs/recovery.md.`,
      ),
    ];
  const [healthy] = others;
  const ctl = etcdctl(cluster, others);
  const { label, id, member } = subject;
  const there = healthy?.label ?? "a healthy member";
  const check = `On ${there}, check that the other members have a quorum without ${label}. Do not go on unless they`;
  const preparation = [
    // Under an alarm, `endpoint health` calls every member unhealthy.
    isUnderAlarm
      ? read(`${check} answer, with no error but the alarm.`, `${ctl} endpoint status -w table`)
      : read(`${check} are healthy.`, `${ctl} endpoint health`),
    saveSnapshot(cluster, healthy),
  ].map(withEtcdctl);
  const managed = MANAGED[deployment.kind];
  if (managed) return [...preparation, destructive(`Replace ${label}. ${managed}`)];
  const peerUrl = peerUrlOf(cluster, subject);
  const name = member?.name
    ? shellWord(member.name.replace(/^-+/, ""))
    : `"\${NAME:?set it to the name of the member}"`;
  const url = peerUrl ? shellWord(peerUrl) : `"\${PEER_URL:?set it to the peer URL of the member}"`;
  const removal = destructive(
    `On ${there}, remove ${label} from the cluster.`,
    `${ctl} member remove ${id ?? `"\${ID:?set it to the ID in etcdctl member list}"`}`,
  );
  const restart = deployment.kind === "kubeadm" ? "Put the manifest back" : "Start it";
  return [
    ...preparation,
    stopMember(deployment),
    ...(isRemovedAlready ? [] : [removal]),
    destructive(`On ${label}, move its data aside.`, setAside(deployment).join("; ")),
    change(
      `On ${there}, add it as a new member. etcd may refuse for a few seconds after a removal.`,
      `${ctl} member add ${name} --peer-urls=${url}`,
    ),
    change(`${restart} with the --initial-cluster that member add printed, and --initial-cluster-state=existing.`),
  ];
}

/** Only for the lone voter of a cluster, whose data is proven damaged. */
export function restoreFromBackup(deployment: Deployment, name: string | null): NextStep[] {
  const { kind, settings, minorVersion } = deployment;
  const advice = "It has no peer to copy from, so restore your latest backup. All that was written since then is lost.";
  if (MANAGED[kind]) return [copyDataFolder(deployment), destructive(`${advice} Use ${kind}'s own restore procedure.`)];
  const peerUrl = settings["initial-advertise-peer-urls"];
  const folder = dataFolderWord(deployment);
  const identity =
    name && peerUrl
      ? [`--name=${name}`, `--initial-cluster=${name}=${peerUrl}`, `--initial-advertise-peer-urls=${peerUrl}`].map(
          shellWord,
        )
      : [];
  // Raising the revision makes watchers drop their caches, which are ahead of the backup.
  const [tool, ...flags] =
    (minorVersion ?? 5) >= 5
      ? ["etcdutl", "--bump-revision=1000000000", "--mark-compacted"]
      : ["env ETCDCTL_API=3 etcdctl"];
  const restore = [
    tool,
    `snapshot restore "\${BACKUP:?set it to the snapshot file}" --data-dir=${folder}/restored`,
    ...identity,
    ...flags,
  ].join(" ");
  const wal = walFolderWord(deployment);
  const swap = [
    ...setAside(deployment),
    ...(wal ? [`mv ${folder}/restored/member/wal ${wal}`] : []),
    `mv ${folder}/restored/member ${folder}/member`,
  ];
  const source = tool === "etcdutl" ? " Take etcdutl from the latest patch release of this version." : "";
  return [
    stopMember(deployment),
    copyDataFolder(deployment),
    destructive(advice + source, [restore, ...swap].join(" && ")),
    change("Give the restored files to etcd's user, and start etcd again."),
  ];
}
