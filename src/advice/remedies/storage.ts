import { everyMember, everyOther } from "../../diagnose/members/addresses.ts";
import type { RemedyFor, StorageRemedy } from "../../diagnose/remedies/remedy.ts";
import { readAllLogs, searchKernelLog, tryPeerPort } from "../checks.ts";
import { dataFolderWord, deploymentOf } from "../deployment.ts";
import { etcdctl, revisions } from "../etcdctl.ts";
import { disarmAlarms, makeRoom, WHAT_FILLED_IT } from "../quota.ts";
import { replaceMember } from "../recovery.ts";
import { type Advisers, change, type NextStep, read, type Situation, withEtcdctl } from "../steps.ts";
import { MORE_MEMORY, stepsForFailure } from "./failures.ts";

function corruptionSteps(
  { cluster, ongoing }: Situation,
  { subject, isProven, isUnderAlarm }: RemedyFor<"corruption">,
): NextStep[] {
  const all = etcdctl(cluster, everyMember(cluster));
  // Without --rev each member hashes at its own latest revision, and healthy members differ while writes go on.
  const compare = withEtcdctl(
    read(
      "Compare the members' hashes at one revision. The one that differs from the majority is the damaged one.",
      `${all} endpoint hashkv -w table --rev="$(${revisions(all)} | sort -n | head -1)"`,
    ),
  );
  if (!ongoing) return [compare];
  if (subject && isProven) return [compare, ...replaceMember(cluster, subject, { isUnderAlarm })];
  return [
    compare,
    readAllLogs(
      cluster,
      "Replace no member until a majority agrees against it. Read every member's log together, the leader's above all.",
    ),
  ];
}

export const STORAGE: Advisers<StorageRemedy> = {
  corruption: (remedy, situation) => {
    const { cluster, ongoing } = situation;
    const sound = remedy.subject ? everyOther(cluster, remedy.subject) : everyMember(cluster);
    const disarm = change("Once the hashes agree, let requests in again.", `${etcdctl(cluster, sound)} alarm disarm`);
    return [...corruptionSteps(situation, remedy), ...(ongoing && remedy.isUnderAlarm ? [disarm] : [])];
  },
  "no-space": ({ stage }, { cluster, ongoing }) => {
    if (!ongoing) return [WHAT_FILLED_IT];
    const alarms = withEtcdctl(
      read("See whether the alarm still stands.", `${etcdctl(cluster, everyMember(cluster).slice(0, 1))} alarm list`),
    );
    const disarm = disarmAlarms(cluster);
    if (stage === "shrunk") return [disarm, WHAT_FILLED_IT];
    return [
      ...(stage === "perhaps-full" ? [alarms] : []),
      ...makeRoom(cluster),
      ...(stage === "near" ? [] : [disarm]),
      WHAT_FILLED_IT,
    ];
  },
  "snapshot-transfer": ({ receiver }, { cluster }) => [
    read(
      `On ${receiver.label}, check that there is room for a second copy of the database, and that no liveness probe or memory limit kills etcd while it receives.`,
      `df -h ${dataFolderWord(deploymentOf(cluster, receiver))}`,
    ),
    tryPeerPort(
      cluster,
      [receiver],
      "Check the link to it: its bandwidth, its MTU, and any proxy that cuts long requests.",
    ),
    read("A smaller database is sent sooner. If much of it is free, defragment it in a quiet hour."),
  ],
  "storage-error": ({ subject }, { cluster }) => [
    read(
      `See whether the kernel on ${subject.label} logged a disk error.`,
      searchKernelLog("i/o error|ext4|xfs|remount"),
    ),
    read("See whether the disk has room.", `df -h ${dataFolderWord(deploymentOf(cluster, subject))}`),
  ],
  failure: ({ subject, reason, error }, { cluster, ongoing }) =>
    stepsForFailure(reason, { cluster, subject, deployment: deploymentOf(cluster, subject), error, ongoing }),
  "near-memory-limit": () => [MORE_MEMORY],
};
