import { change, lookAt, pathWord, read, variable } from "../steps.ts";
import { etcdctlAt, mayNeedCertificates, withoutFinalSlash } from "./shared/actions.ts";
import type { Deployment } from "./shared/deployment.ts";
import type { Site } from "./shared/site.ts";

export const CERTIFICATES_UNKNOWN =
  "The log does not name etcd's certificates: if it uses TLS, set ETCDCTL_CACERT, ETCDCTL_CERT and ETCDCTL_KEY.";

/** An etcd of which nothing is known but its own log. Every deployment starts from this, and replaces what it knows better. */
export function plain(site: Site): Deployment {
  const { label, settings, version } = site;
  const hostPath = (path: string | undefined): string | undefined => path && pathWord(withoutFinalSlash(path));
  const unknown =
    "The log does not show how etcd is run here, so this is plain etcdctl; if etcd is in a container, run it there.";
  return {
    name: null,
    label,
    settings,
    version,
    etcdctl: etcdctlAt(site),
    etcdctlNeeds: mayNeedCertificates(site) ? `${unknown} ${CERTIFICATES_UNKNOWN}` : unknown,
    backupFolder: "",
    hostPath,
    dataFolder: hostPath(settings["data-dir"]) ?? variable("ETCD_DATA_DIR", "the data folder"),
    processNames: "etcd",
    showProcess: lookAt("processes", "pgrep -a -x etcd"),
    readLog: { text: undefined },
    whoStoppedIt: () => [
      read(
        "If nobody meant to stop it, see who did. Look at what supervises it: a failing liveness probe is the usual reason.",
      ),
    ],
    flagPlace: settings["config-file"] ?? "etcd's flags, environment or configuration file",
    cpuPlaces: null,
    stop: change(`On ${label}, stop etcd in the way that it is run there, so that nothing starts it again meanwhile.`),
    start: change(`On ${label}, start etcd.`),
    restart: change(`On ${label}, start etcd again.`),
    renewCertificates: [
      change(
        `On ${label}, issue the certificate again from the same CA, with the same names, into the same file. etcd reads it at the next connection, and needs a restart only for a new CA.`,
      ),
    ],
  };
}
