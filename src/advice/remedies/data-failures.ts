/** The failures whose way back may replace a member's data. */

import { subjectById } from "../../diagnose/cluster.ts";
import type { Steps } from "../advisers.ts";
import { readAllLogs } from "../checks.ts";
import { oneMember } from "../client.ts";
import { copyDataFolder, on } from "../deployments/shared/actions.ts";
import { isLoneVoter, othersHaveQuorum, othersPresent } from "../guard.ts";
import { blameVersion } from "../known-faults.ts";
import { replaceMember } from "../replace.ts";
import { restoreFromBackup } from "../restore.ts";
import { change, type NextStep, read } from "../steps.ts";
import { checkDisk, type Failure, folderWord, showVolume } from "./failure.ts";
import { removedMember } from "./removed-member.ts";

/** The failed run read a copy that RKE2 made of the data folder, in which its etcd pod may still have been writing. */
function wasOnLiveCopy({ subject, deployment }: Failure): boolean {
  return deployment.name === "RKE2" && !!subject.member?.runs.at(-1)?.first.line.text.includes("etcd-tmp");
}

function damagedData(failure: Failure): Steps {
  const { cluster, subject, deployment, error, ongoing } = failure;
  const disk = checkDisk("The data folder looks damaged. Check the disk before anything else.");
  const knownFault = blameVersion(deployment.version, { error });
  if (!ongoing) return [disk, knownFault];
  // A database that is cut short faults where it is mapped into memory, but so does a sound one on a failing disk.
  const isProven = !error.includes("fatal error: fault") && !wasOnLiveCopy(failure);
  if (isProven && othersHaveQuorum(cluster, subject)) return [disk, knownFault, ...replaceMember(cluster, subject)];
  if (isProven && isLoneVoter(cluster, subject))
    return [
      disk,
      knownFault,
      !deployment.isRemote &&
        read(
          `On ${deployment.label}, see which file is damaged before you restore a backup. If it is only the WAL, this gives the steps that keep the keys in its database.`,
          `sudo etcdscope report ${deployment.dataFolder}`,
        ),
      read("Try the latest patch release on a copy of the data folder first: some releases refuse a sound WAL."),
      ...restoreFromBackup(deployment, subject.member?.name ?? null),
    ];
  const ways =
    "If they have a quorum, this member can be replaced from them; if not, it takes a backup snapshot. docs/recovery.md has both.";
  return [
    disk,
    knownFault,
    copyDataFolder(deployment),
    readAllLogs(cluster, `Read the other members' logs with this one. ${ways}`) ??
      read(`Bring the other members back. ${ways}`),
  ];
}

/** A new cluster's log begins with one entry for each member, and clusters have at most this many. */
const FOUNDING_ENTRIES = 9;

/** The member has a log of its own, which only ends before the entry that the leader remembers it to have. */
function isLogShort({ error }: Failure): boolean {
  return Number(/is out of range \[lastIndex\((\d+)\)/.exec(error)?.[1]) > FOUNDING_ENTRIES;
}

function moveLeadership({ cluster, subject }: Failure): NextStep {
  const others = othersPresent(cluster, subject);
  const leaderId = others.map(({ member }) => member?.raft.leader).find((id) => id && id !== subject.id);
  const heir = others.find(({ id }) => id !== leaderId);
  const action =
    "hand the lead to another healthy member. A new leader asks how far each log goes, and sends what is missing.";
  if (!leaderId || !heir) return change(`With etcdctl move-leader, ${action}`);
  const { deployment, etcdctl } = oneMember(cluster, subjectById(cluster, leaderId));
  return change(
    on(deployment, action),
    etcdctl((start) => `${start} move-leader ${heir.id}`),
  );
}

/** Each of these errors comes from a peer's answer, so the cluster's data is proven to live on. */
function lostData(failure: Failure): Steps {
  const { cluster, subject, deployment, ongoing } = failure;
  if (isLogShort(failure))
    return [
      checkDisk(
        "Its WAL ends before entries that it had acknowledged. Unless an older copy of its folder was put back, the disk lost synced writes: check it.",
      ),
      ongoing && moveLeadership(failure),
      ongoing && deployment.restart,
      read(
        "Nothing is lost, as the leader has those entries. If it fails again, replace it as docs/recovery.md describes.",
      ),
    ];
  return [
    read(
      "The cluster knows this member, but its data is not there. If a volume is not mounted or --data-dir changed, mend that and stop here.",
      showVolume(failure, `ls -la ${folderWord(failure)}`),
    ),
    ...(ongoing ? replaceMember(cluster, subject) : []),
  ];
}

export const DATA_FAILURES = {
  "data-damaged": damagedData,
  "data-lost": lostData,
  "member-removed": removedMember,
  "snapshot-race": ({ deployment, ongoing }: Failure): Steps => [
    ongoing && deployment.restart,
    read(
      "This is a known race in etcd: a second snapshot from the leader deletes the first before it is applied. The data is probably sound, and the leader can send another. See the changelog for a patch release that mends it.",
    ),
    checkDisk("If it fails at that start too, check the disk."),
  ],
};
