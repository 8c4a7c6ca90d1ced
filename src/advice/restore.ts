/** Restoring the lone voter of a cluster, whose data is proven damaged. */

import { compact } from "es-toolkit";
import { shellWord } from "../text/safe.ts";
import { copyDataFolder, movesAside, walFolderOf } from "./deployments/shared/actions.ts";
import type { Deployment } from "./deployments/shared/deployment.ts";
import { change, destructive, type NextStep, read, variable } from "./steps.ts";
import { isBefore, type Version } from "./version.ts";

/**
 * The release of each minor version from which `snapshot restore` has --bump-revision. etcd's changelog names 3.5.10.
 * The change for 3.4 dates from July 2023, and 3.4.27 may have it too; that is not confirmed.
 */
function canBumpRevision(version: Version | null): boolean {
  return version?.minor === 4 ? !isBefore(version, 4, 28) : !isBefore(version, 5, 10);
}

/** 3.6 took `snapshot restore` out of etcdctl, and some packages of 3.5 have no etcdutl. */
function restoreProgram(version: Version | null): string {
  return isBefore(version, 4) ? "env ETCDCTL_API=3 etcdctl" : isBefore(version, 6) ? "etcdctl" : "etcdutl";
}

interface Restoration {
  /** What follows `snapshot restore`. */
  readonly source: string;
  readonly warning: string;
  /** Clients may have seen later revisions than the restored database has. */
  readonly bumps: boolean;
}

/**
 * The restore goes into a new folder, which takes the old one's place in the same command and only if the restore worked.
 * So whichever step fails, etcd never finds an empty folder, in which it would start a new cluster.
 */
function restoreSteps(
  deployment: Deployment,
  name: string | null,
  { source, warning, bumps }: Restoration,
): NextStep[] {
  const { label, settings, version, dataFolder, apiserver, lacksHostEtcdctl } = deployment;
  const peerUrl = settings["initial-advertise-peer-urls"];
  const identity =
    name && peerUrl
      ? [`--name=${name}`, `--initial-cluster=${name}=${peerUrl}`, `--initial-advertise-peer-urls=${peerUrl}`].map(
          shellWord,
        )
      : [];
  // Raising the revision makes watchers drop their caches, which are ahead of the backup.
  const bump = bumps && canBumpRevision(version) ? ["--bump-revision=1000000000", "--mark-compacted"] : [];
  const restore = [
    restoreProgram(version),
    `snapshot restore ${source} --data-dir=${dataFolder}/restored`,
    ...identity,
    ...bump,
  ].join(" ");
  const wal = walFolderOf(deployment);
  const swap = [
    ...movesAside(deployment),
    ...(wal ? [`mv ${dataFolder}/restored/member/wal ${wal}`] : []),
    `mv ${dataFolder}/restored/member ${dataFolder}/member`,
  ];
  return compact([
    lacksHostEtcdctl &&
      read(
        `On ${label}, see that the host itself has this program, as the restore runs while etcd is stopped. If not, take it from the release of etcd that this member runs.`,
        `${restoreProgram(version)} version`,
      ),
    apiserver?.stop,
    deployment.stop,
    copyDataFolder(deployment),
    destructive(warning, [restore, ...swap].join(" && ")),
    change(
      "Give the restored files to etcd's user.",
      `chown -R --reference=${dataFolder} ${dataFolder}/member${wal ? ` ${wal}` : ""}`,
    ),
    deployment.start,
    apiserver?.start,
    ...(bump.length > 0 || !bumps
      ? []
      : [
          change(
            "Restart every client that watches, such as Kubernetes' components: this version cannot raise the revision, so their caches are ahead of the restored data.",
          ),
        ]),
  ]);
}

export function restoreFromBackup(deployment: Deployment, name: string | null): NextStep[] {
  const warning =
    "It has no peer to copy from, so restore your latest backup. All that was written since then is lost.";
  const source = variable("BACKUP", "the snapshot file");
  return deployment.restore?.(warning) ?? restoreSteps(deployment, name, { source, warning, bumps: true });
}

/** Only where the database was read and is sound. It is no backup, and so has no checksum at its end. */
export function restoreFromOwnDatabase(
  deployment: Deployment,
  name: string | null,
  loss: string,
  bumps: boolean,
): NextStep[] {
  const source = `${deployment.dataFolder}/member/snap/db --skip-hash-check`;
  const warning = `On ${deployment.label}, restore it from its own database, which gives it a new WAL. ${loss}`;
  return restoreSteps(deployment, name, { source, warning, bumps });
}
