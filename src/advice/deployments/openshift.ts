/**
 * OpenShift 4, whose etcd operator writes the static pod. Checked against its manual's page on replacing a member whose
 * pod is crashlooping, the operator's pod.gotpl.yaml, restore-pod.yaml and cluster-restore.sh, and its EtcdSpec.
 */

import { shellWord } from "../../text/safe.ts";
import { anywhere, change, destructive, read, variable } from "../steps.ts";
import { plain } from "./plain.ts";
import { copyDataFolder, moveDataOut } from "./shared/actions.ts";
import type { Deployment, DeploymentKind } from "./shared/deployment.ts";
import { withDefaults } from "./shared/site.ts";
import { byManifest, inStaticPod, runningContainer } from "./shared/static-pod.ts";

const CERTIFICATES_IN_POD = "/etc/kubernetes/static-pod-certs/";
const CERTIFICATES_ON_HOST = "/etc/kubernetes/static-pod-resources/etcd-certs/";

/** On the host, this is a folder whose name has the pod's revision, which etcd does not log. */
const RESOURCES_IN_POD = "/etc/kubernetes/static-pod-resources/";

const patchOperator = (spec: string) => anywhere(`oc patch etcd/cluster --type=merge -p '{"spec":{${spec}}}'`);

export const openshift: DeploymentKind = {
  recognises: ({ logs, paths }) => logs.includes("openshift-etcd") || /\/static-pod-(?:certs|resources)\//.test(paths),
  at(logged) {
    const site = withDefaults(logged, "/var/lib/etcd");
    const host = plain(site);
    const node = site.name ?? site.pod?.name.replace(/^etcd-/, "");
    const secrets = ["peer", "serving", "serving-metrics"].map(
      (kind) => `etcd-${kind}-${node ? shellWord(node) : variable("NODE", "the name of the node")}`,
    );
    const deleteSecrets = anywhere(`oc -n openshift-etcd delete secret ${secrets.join(" ")}`);
    const deployment: Deployment = {
      ...inStaticPod(site, host, "crictl", "openshift-etcd"),
      ...byManifest(site, "etcd-pod.yaml", "openshift-etcd"),
      name: "OpenShift",
      // The etcdctl container has its certificates and endpoints in its environment, where a flag for either is an error.
      etcdctl: (endpoints) =>
        `crictl exec ${runningContainer("crictl", "etcdctl", "openshift-etcd")} env ETCDCTL_ENDPOINTS=${endpoints ?? "https://localhost:2379"} etcdctl`,
      etcdctlNeeds:
        "oc debug node/NAME, and then chroot /host, gives a shell on a node. Without an apiserver, use ssh.",
      // The pod that restores a backup refuses to run if anything is left in the data folder.
      snapshotFolder: "/var/lib/etcd-backup",
      hostPath: (path) =>
        path?.startsWith(RESOURCES_IN_POD)
          ? undefined
          : host.hostPath(path?.replace(CERTIFICATES_IN_POD, CERTIFICATES_ON_HOST)),
      readLog: node
        ? anywhere(`oc -n openshift-etcd logs ${shellWord(`etcd-${node}`)} -c etcd | etcdscope report -`)
        : "sudo etcdscope report",
      flagPlace:
        "the etcd operator's settings (oc edit etcd/cluster; it takes no flags, and offers only backendQuotaGiB and controlPlaneHardwareSpeed, where the release has them)",
      stoppedFlagPlace: undefined,
      // This is the manual's order, in which the operator never finds the old pod running after the removal.
      replace: ({ remove }) => [
        deployment.stop,
        moveDataOut(deployment),
        ...remove(),
        change(
          "Turn the operator's quorum guard off, so that it may roll the pods with a member missing. The cluster may not answer for a short time, while the other members restart.",
          patchOperator(`"unsupportedConfigOverrides":{"useUnsupportedUnsafeNonHANonProductionUnstableEtcd":true}`),
        ),
        change(`Delete the certificates of ${site.label}, which the operator issues again.`, deleteSecrets),
        change(
          "Have the operator deploy etcd again, which writes a new manifest and adds the member. Leave the old manifest where it is.",
          patchOperator(`"forceRedeploymentReason":"recovery-'"$(date +%s)"'"`),
        ),
        change("Turn the quorum guard on again.", patchOperator(`"unsupportedConfigOverrides":null`)),
        read(
          "See that every control-plane node gets a ready etcd pod.",
          anywhere("oc -n openshift-etcd get pods -l k8s-app=etcd"),
        ),
      ],
      restore: (warning) => [
        copyDataFolder(deployment),
        destructive(
          `${warning} It must be from the same patch release. Read "Restoring to a previous cluster state" in OpenShift's manual first: the steps after this one differ by release.`,
          `/usr/local/bin/cluster-restore.sh ${variable("BACKUP", "a folder from cluster-backup.sh")}`,
        ),
      ],
      renewCertificates: [
        read(
          "The etcd operator renews these certificates, so see what holds it up.",
          anywhere("oc describe clusteroperator etcd"),
        ),
      ],
    };
    return deployment;
  },
};
