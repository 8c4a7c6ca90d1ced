/** Actions that many deployments do alike. */

import { shellWord } from "../../../text/safe.ts";
import { destructive, keepCopy, type NextStep, STAMP, variable } from "../../steps.ts";
import { isBefore } from "../../version.ts";
import type { Deployment } from "./deployment.ts";
import type { Site } from "./site.ts";

/** A sentence that says where to act, such as "On cp1, save a snapshot." `action` begins in lower case. */
export function on({ label, isRemote }: Pick<Deployment, "label" | "isRemote">, action: string): string {
  return isRemote ? action.charAt(0).toUpperCase() + action.slice(1) : `On ${label}, ${action}`;
}

export const withoutFinalSlash = (path: string): string => path.replace(/(?<=.)\/+$/, "");

/** etcd needs a peer certificate to work as a client too, which its server certificate need not. */
function tlsFlags({ settings }: Site): string[] {
  const ca = settings["trusted-ca-file"];
  const isPeerCertTrusted = ca !== undefined && ca === settings["peer-trusted-ca-file"] && settings["peer-key-file"];
  const files = {
    cacert: ca,
    cert: settings[isPeerCertTrusted ? "peer-cert-file" : "cert-file"],
    key: settings[isPeerCertTrusted ? "peer-key-file" : "key-file"],
  };
  return Object.entries(files).flatMap(([flag, path]) => (path ? `--${flag}=${shellWord(path)}` : []));
}

/**
 * etcdctl with this member's certificates. `runner` is the command that runs it inside a container, and `withApi3` does
 * the same for a version that speaks the v2 API by default.
 */
export function etcdctlAt(
  site: Site,
  runner = "",
  withApi3 = `${runner} env ETCDCTL_API=3`.trim(),
): NonNullable<Deployment["etcdctl"]> {
  const start = isBefore(site.version, 4) ? withApi3 : runner;
  return (endpoints) =>
    [start, "etcdctl", ...tlsFlags(site), endpoints && `--endpoints=${endpoints}`].filter(Boolean).join(" ");
}

/** Whether the log leaves open that etcd wants certificates which it does not name. */
export function mayNeedCertificates({ settings }: Site): boolean {
  return !settings["cert-file"] && !settings["advertise-client-urls"]?.startsWith("http:");
}

export function walFolderOf({ settings, hostPath }: Deployment): string | undefined {
  const logged = settings["wal-dir"];
  return logged && (hostPath(logged) ?? variable("HOST_WAL_DIR", "the folder of the WAL as the host sees it"));
}

export function copyDataFolder({ label, dataFolder }: Deployment): NextStep {
  return keepCopy(
    `On ${label}, keep a copy of the data folder as it is now. Do not go on if this fails.`,
    `cp -a ${dataFolder} ${dataFolder}.copy-${STAMP}`,
  );
}

/** The data folder may be a mount point, which cannot be moved. Its `member` folder holds all but a separate WAL. */
export function movesAside(deployment: Deployment): string[] {
  return [walFolderOf(deployment) ?? [], `${deployment.dataFolder}/member`]
    .flat()
    .map((folder) => `{ [ ! -e ${folder} ] || mv ${folder} ${folder}.old-${STAMP}; }`);
}

export function setDataAside(deployment: Deployment): NextStep {
  return destructive(`On ${deployment.label}, move its data aside.`, movesAside(deployment).join(" && "));
}

/** For a deployment whose own tools empty the data folder, or need it empty. It fails if that is not the folder. */
export function moveDataOut({ label, dataFolder }: Deployment): NextStep {
  const member = `${dataFolder}/member`;
  return destructive(
    `On ${label}, move its data out of the data folder.`,
    `ls ${dataFolder} && { [ ! -e ${member} ] || mv ${member} ${dataFolder}.old-${STAMP}; }`,
  );
}
