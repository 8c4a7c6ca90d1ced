/** Actions that many deployments do alike. */

import { shellWord } from "../../../text/safe.ts";
import { destructive, keepCopy, type NextStep, STAMP } from "../../steps.ts";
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

/** etcdctl with this member's certificates. `runner` is the command that runs it inside a container. */
export function etcdctlAt(site: Site, runner?: string): NonNullable<Deployment["etcdctl"]> {
  const api = isBefore(site.version, 4) && "env ETCDCTL_API=3";
  return (endpoints) =>
    [runner, api, "etcdctl", ...tlsFlags(site), endpoints && `--endpoints=${endpoints}`].filter(Boolean).join(" ");
}

/** Whether the log leaves open that etcd wants certificates which it does not name. */
export function mayNeedCertificates({ settings }: Site): boolean {
  return !settings["cert-file"] && !settings["advertise-client-urls"]?.startsWith("http:");
}

export function walFolderOf({ settings, hostPath }: Deployment): string | undefined {
  return hostPath(settings["wal-dir"]);
}

export function copyDataFolder({ label, dataFolder }: Deployment): NextStep {
  return keepCopy(
    `On ${label}, keep a copy of the data folder as it is now.`,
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
