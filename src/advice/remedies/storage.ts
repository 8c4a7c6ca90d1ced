import { everyMember } from "../../diagnose/members/addresses.ts";
import type { RemedyFor, StorageRemedy } from "../../diagnose/remedies/remedy.ts";
import type { Advisers, Situation, Steps } from "../advisers.ts";
import { readAllLogs, searchKernelLog, tryPeerPort } from "../checks.ts";
import { anyMember, eachMember, onEach, revisions } from "../client.ts";
import { damagedFolderSteps } from "../damaged-folder.ts";
import { deploymentOf } from "../deployments/index.ts";
import { on } from "../deployments/shared/actions.ts";
import { blameVersion } from "../known-faults.ts";
import { quotaSteps } from "../quota.ts";
import { replaceMember } from "../replace.ts";
import { avoid, change, lookAt, type NextStep, read, variable } from "../steps.ts";
import { MORE_MEMORY, stepsForFailure } from "./failures.ts";

/** Without --rev each member hashes at its own latest revision, and healthy members differ while writes go on. */
function compareHashes({ cluster }: Situation): NextStep[] {
  const client = eachMember(cluster, everyMember(cluster));
  const verdict = "The one that differs from the majority is the damaged one.";
  if (!client.deployment.etcdctl)
    return [read("See which members report an alarm, and how far each has got.", client.ask("status"))];
  if (client.isLocal)
    return [
      read(onEach(client, "read the member's revision, and note the lowest."), client.etcdctl(revisions)),
      read(
        onEach(client, `take the member's hash at that revision. ${verdict}`),
        client.etcdctl(
          (start) => `${start} endpoint hashkv -w table --rev=${variable("REVISION", "the lowest revision")}`,
        ),
      ),
    ];
  return [
    read(
      `Compare each member's hash at one revision. ${verdict}`,
      client.etcdctl(
        (start, reach) =>
          `${start} endpoint hashkv${reach} -w table --rev="$(${revisions(start, reach)} | sort -n | head -1)"`,
      ),
    ),
  ];
}

function corruption({ subject, isProven, isUnderAlarm }: RemedyFor<"corruption">, situation: Situation): Steps {
  const { cluster, ongoing, deployment } = situation;
  const compare = compareHashes(situation);
  const knownFault = blameVersion(deployment.version, "corruption");
  if (!ongoing) return [...compare, knownFault];
  if (subject && isProven) return [...compare, ...replaceMember(cluster, subject, { isUnderAlarm }), knownFault];
  const one = anyMember(cluster);
  return [
    ...compare,
    avoid("Do not replace a member until a majority agrees against it. docs/recovery.md then has the steps."),
    readAllLogs(cluster),
    isUnderAlarm &&
      change(
        on(one.deployment, "let requests in again, but only once the hashes of all the members agree."),
        one.ask("disarm"),
      ),
    knownFault,
  ];
}

export const STORAGE: Advisers<StorageRemedy> = {
  corruption,
  "damaged-folder": damagedFolderSteps,
  "no-space": quotaSteps,
  "snapshot-transfer": ({ receiver }, { cluster }) => [
    read(
      `On ${receiver.label}, check that there is room for a second copy of the database, and that no liveness probe or memory limit kills etcd while it receives.`,
      lookAt("mounts", `df -h ${deploymentOf(cluster, receiver).dataFolder}`),
    ),
    tryPeerPort(
      cluster,
      [receiver],
      "Check the link to it: its bandwidth, its MTU, and any proxy that cuts long requests.",
    ),
    read("A smaller database is sent sooner. If much of it is free, defragment it in a quiet hour."),
  ],
  "storage-error": ({ subject }, { deployment }) => [
    read(
      `See whether the kernel on ${subject.label} logged a disk error.`,
      searchKernelLog("i/o error|ext4|xfs|remount"),
    ),
    read("See whether the disk has room.", lookAt("mounts", `df -h ${deployment.dataFolder}`)),
  ],
  backlog: ({ subject }, { deployment }) => [
    read(
      `Let ${subject.label} finish, and do not restart it. The index in each "triggering snapshot" line shows how far it is.`,
      deployment.readLog,
    ),
    change("If it is killed before it is through, give the start more time, in its startup probe or its unit."),
  ],
  failure: ({ subject, reason, error }, situation) => stepsForFailure(reason, { ...situation, subject, error }),
  "near-memory-limit": () => [MORE_MEMORY],
};
