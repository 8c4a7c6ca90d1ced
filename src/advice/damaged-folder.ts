/** The way back that loses least, for a data folder that was read and is damaged. */

import { isDatabaseSound } from "../diagnose/data/damage.ts";
import type { RemedyFor } from "../diagnose/remedies/remedy.ts";
import { type DataFolder, storedVotersOf } from "../store/data/folders.ts";
import { countOf } from "../text/counts.ts";
import { resourceAt } from "../text/key-places.ts";
import type { Situation, Steps } from "./advisers.ts";
import { readAllLogs } from "./checks.ts";
import { copyDataFolder, walFolderOf } from "./deployments/shared/actions.ts";
import type { Deployment } from "./deployments/shared/deployment.ts";
import { isLoneVoter, othersHaveQuorum } from "./guard.ts";
import { checkDisk } from "./remedies/failure.ts";
import { replaceMember } from "./replace.ts";
import { restoreFromBackup, restoreFromOwnDatabase } from "./restore.ts";
import { avoid, change, type NextStep, pathWord, read } from "./steps.ts";

/** etcd then applies the WAL to an empty database and starts without complaint, whether or not the WAL has every key. */
const KEEP_DATABASE = avoid(
  "Do not move the database aside to make etcd start. It may then start with only some of the keys, and not say so.",
);

/** The files that hold all of the damage and that etcd does not need. Empty if it needs a damaged one. */
function spareFilesOf({ damage }: DataFolder): readonly string[] {
  const grave = (damage?.found ?? []).filter(({ stopsEtcd }) => stopsEtcd);
  return grave.every(({ spareFiles }) => spareFiles)
    ? [...new Set(grave.flatMap(({ spareFiles = [] }) => spareFiles))]
    : [];
}

function setOldFilesAside(deployment: Deployment, names: readonly string[]): NextStep[] {
  const { dataFolder, label } = deployment;
  const wal = walFolderOf(deployment) ?? `${dataFolder}/member/wal`;
  const aside = `${dataFolder}/old-wal`;
  return [
    deployment.stop,
    copyDataFolder(deployment),
    change(
      `On ${label}, move the damaged file of the WAL and any older one aside. They lie before the last raft snapshot, so no write is lost.`,
      `mkdir -p ${aside} && mv ${names.map((name) => `${wal}/${pathWord(name)}`).join(" ")} ${aside}/`,
    ),
    deployment.start,
  ];
}

function lossInWords({ wholeWal, contents }: DataFolder): string {
  const lost = wholeWal?.writesAfterDatabase ?? null;
  const kept = `It keeps ${countOf(contents?.liveKeys ?? 0, "key")}, up to revision ${contents?.revision}.`;
  if (lost === null)
    return `${kept} The WAL's end is gone, so any later writes cannot be counted; etcd saves its database ten times a second.`;
  return lost === 0
    ? `${kept} The database has every write that the WAL holds, so none is lost.`
    : `${kept} At most ${countOf(lost, "write")} that only the WAL holds ${lost === 1 ? "is" : "are"} lost.`;
}

/** Null if nothing stands against it. */
function whyNotOwnDatabase({ wholeWal }: DataFolder, { isRemote }: Deployment): string | null {
  if (wholeWal?.hasV2Keys) return "the v2 API is in use, and its keys are not in the database";
  if (wholeWal?.hasNewerDatabase) return "a newer database from the leader lies beside it, in a .snap.db file";
  return isRemote
    ? "that needs a shell on its volume: docs/recovery.md has the steps, which lose less than a backup"
    : null;
}

function loneMember(data: DataFolder, deployment: Deployment, name: string | null): NextStep[] {
  const backup = restoreFromBackup(deployment, name);
  if (!isDatabaseSound(data)) return [KEEP_DATABASE, ...backup];
  const obstacle = whyNotOwnDatabase(data, deployment);
  if (obstacle)
    return [read(`Its database is sound, but these steps do not restore from it, because ${obstacle}.`), ...backup];
  const isKubernetes = data.contents?.shares.some(({ prefix }) => resourceAt(prefix) !== null) ?? false;
  // Clients may have seen revisions that the database lacks. Kubernetes' caches must be dropped in any case.
  const bumps = isKubernetes || data.wholeWal?.writesAfterDatabase !== 0;
  return restoreFromOwnDatabase(deployment, name, lossInWords(data), bumps);
}

export function damagedFolderSteps(
  { subject }: RemedyFor<"damaged-folder">,
  { cluster, ongoing, deployment }: Situation,
): Steps {
  const data = subject.member?.data;
  if (!data || !ongoing) return [read("Leave the data folder as it is, and start etcd as usual.")];
  if (data.isBackup)
    return [
      read("Copy it again from where it was saved: a copy that was interrupted is the usual reason."),
      read(
        "If the original is damaged too, give the backup before it to etcdscope report, and save a new one while etcd runs.",
      ),
    ];
  const disk = checkDisk("Check the disk before anything else: what damaged these files may damage the next ones.");
  const spare = spareFilesOf(data);
  if (spare.length > 0 && !deployment.isRemote) return [disk, ...setOldFilesAside(deployment, spare)];
  if (othersHaveQuorum(cluster, subject)) return [disk, ...replaceMember(cluster, subject)];
  const voters = storedVotersOf(data);
  const isAlone =
    voters.length > 0
      ? voters.every((id) => id === data.id) && cluster.members.length === 1
      : isLoneVoter(cluster, subject);
  if (isAlone) return [disk, ...loneMember(data, deployment, subject.member?.name ?? null)];
  const ways =
    "If they have a quorum, this member can be replaced from them, and nothing is lost. If not, give all the data folders to etcdscope report, which says which is furthest ahead. docs/recovery.md has both ways.";
  return [
    disk,
    copyDataFolder(deployment),
    read(`Read the other members' logs with this folder. ${ways}`, readAllLogs(cluster)?.command),
    KEEP_DATABASE,
  ];
}
