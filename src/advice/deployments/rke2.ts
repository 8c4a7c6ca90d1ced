/**
 * RKE2 runs etcd in a static pod, and writes that pod's manifest itself at each start. Checked against its static pod
 * executor and rke2-killall.sh, and its manual's pages on backups, certificates and its tools.
 */

import { change, pathWord } from "../steps.ts";
import { plain } from "./plain.ts";
import type { DeploymentKind } from "./shared/deployment.ts";
import { hasRancherLayout, managedByRancher, rancherRoot, rancherSite } from "./shared/rancher.ts";
import { inStaticPod } from "./shared/static-pod.ts";

const CONFIG = "/etc/rancher/rke2/config.yaml";

export const rke2: DeploymentKind = {
  // k3s has the same folders, and no pod.
  recognises: (site) =>
    /[/ ]rke2(?:-server)?(?:\/podlogs\/|$)/m.test(site.logs) ||
    /^rke2\b/.test(site.unit ?? "") ||
    (hasRancherLayout(site) && (site.pod !== null || /\brke2\b/.test(site.paths))),
  at(logged, model) {
    const root = rancherRoot("rke2", logged.paths ? logged : model);
    const site = rancherSite(logged, root);
    const crictl = `${pathWord(`${root}/bin/crictl`)} -c ${pathWord(`${root}/agent/etc/crictl.yaml`)}`;
    // The script finds the pods by RKE2's folder, and reads that from its environment alone.
    const inRoot = root === "/var/lib/rancher/rke2" ? "" : `RKE2_DATA_DIR=${pathWord(root)} `;
    const base = {
      ...inStaticPod(site, plain(site), crictl),
      name: "RKE2",
      cpuPlaces: {
        share: `${CONFIG} (control-plane-resource-requests)`,
        limit: `${CONFIG} (control-plane-resource-limits)`,
      },
      stop: change(
        `On ${site.label}, stop RKE2 and every pod on the node. Stopping the unit alone leaves etcd running. This also deletes /var/log/pods, so copy any log that you want first. Do not go on if it ends by listing this etcd.`,
        `systemctl stop rke2-server && ${inRoot}rke2-killall.sh && ! pgrep -a -x etcd`,
      ),
      start: change(`On ${site.label}, start RKE2.`, "systemctl start rke2-server"),
      apiserver: {
        flagPlace: `${CONFIG} (kube-apiserver-arg)`,
        showFlags: `grep -e --etcd- ${pathWord(`${root}/agent/pod-manifests/kube-apiserver.yaml`)}`,
        clientCertificate: `${root}/server/tls/etcd/client.crt`,
        hasPodLog: true,
      },
    };
    return managedByRancher(base, "rke2", "rke2-server", root);
  },
};
