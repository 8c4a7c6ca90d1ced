/** A systemd unit, as Debian's package and Kubespray install. A host may run several, such as `etcd` and `etcd-events`. */

import { shellWord } from "../../text/safe.ts";
import { change, read, variable } from "../steps.ts";
import { CERTIFICATES_UNKNOWN, plain } from "./plain.ts";
import { mayNeedCertificates } from "./shared/actions.ts";
import type { Deployment, DeploymentKind } from "./shared/deployment.ts";
import { isBitnami, type Site } from "./shared/site.ts";

/** A journal's or syslog's prefix: a host, and then the program. One with `etcd-` may be a pod's name and its container. */
const HOST_AND_PROGRAM = /\S (?!\S*etcd-)\S+ etcd\d?$/m;
const DEBIAN_DATA = /^\/var\/lib\/etcd\/default\/?$/m;
const KUBESPRAY_CERTIFICATES = /^\/etc\/ssl\/etcd\//m;

/** `unit` is null if its name is not known. No step then guesses it, as that could stop another etcd. */
export function inUnit(site: Site, unit: string | null): Deployment {
  const { label, settings } = site;
  const word = unit ? shellWord(unit) : variable("UNIT", "the unit of this etcd");
  const needs = unit
    ? undefined
    : "The log does not name its unit: systemctl list-units --all '*etcd*' shows those there are.";
  const command = (text: string) => ({ text, needs, isOnHost: true });
  const units = unit ? word : "'*etcd*'";
  return {
    ...plain(site),
    name: "systemd",
    etcdctlNeeds: mayNeedCertificates(site) ? CERTIFICATES_UNKNOWN : undefined,
    showProcess: `systemctl status ${units} --all --no-pager -n 0; journalctl -u ${units} | grep -i 'process exited' | tail -5`,
    readLog: command(`sudo etcdscope report --unit ${word}`),
    whoStoppedIt: () => [
      read("If nobody meant to stop it, see who did.", `journalctl -u ${units} | grep 'systemd\\[1\\]' | tail -20`),
    ],
    flagPlace: settings["config-file"] ?? `the unit or its environment file (systemctl cat ${units})`,
    cpuPlaces: { share: "its unit (CPUWeight)", limit: "its unit (CPUQuota)" },
    stop: change(`On ${label}, stop etcd.`, command(`systemctl stop ${word}`)),
    start: change(`On ${label}, start etcd.`, command(`systemctl daemon-reload && systemctl start ${word}`)),
    restart: change(`On ${label}, start etcd again.`, command(`systemctl daemon-reload && systemctl restart ${word}`)),
  };
}

export const systemd: DeploymentKind = {
  recognises: (site) =>
    site.unit !== null ||
    (site.pod === null &&
      !isBitnami(site) &&
      (HOST_AND_PROGRAM.test(site.logs) || DEBIAN_DATA.test(site.paths) || KUBESPRAY_CERTIFICATES.test(site.paths))),
  // Some installers give each member's unit a name of its own, so another member's is not taken for this one's.
  at: (site) => inUnit(site, site.unit ?? (DEBIAN_DATA.test(site.paths) ? "etcd" : null)),
};
