/** OpenShift 4, whose etcd operator writes the static pod. Checked against its manual's "Replacing an unhealthy etcd member". */

import { shellWord } from "../../text/safe.ts";
import { anywhere, change, destructive, read, variable } from "../steps.ts";
import { plain } from "./plain.ts";
import { copyDataFolder, setDataAside } from "./shared/actions.ts";
import type { Deployment, DeploymentKind } from "./shared/deployment.ts";
import { withDefaults } from "./shared/site.ts";
import { byManifest, inStaticPod, runningContainer } from "./shared/static-pod.ts";

const CERTIFICATES_IN_POD = "/etc/kubernetes/static-pod-certs/";
const CERTIFICATES_ON_HOST = "/etc/kubernetes/static-pod-resources/etcd-certs/";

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
      ...byManifest(site, "etcd-pod.yaml"),
      name: "OpenShift",
      // The etcdctl container has its certificates and endpoints in its environment, where a flag for either is an error.
      etcdctl: (endpoints) =>
        `crictl exec ${runningContainer("crictl", "etcdctl")} env ETCDCTL_ENDPOINTS=${endpoints ?? "https://localhost:2379"} etcdctl`,
      etcdctlNeeds: "oc debug node/NAME, and then chroot /host, gives a shell on a node.",
      hostPath: (path) => host.hostPath(path?.replace(CERTIFICATES_IN_POD, CERTIFICATES_ON_HOST)),
      readLog: node
        ? anywhere(`oc -n openshift-etcd logs ${shellWord(`etcd-${node}`)} -c etcd | etcdscope report -`)
        : "sudo etcdscope report",
      flagPlace: "the etcd operator's configuration (oc edit etcd/cluster), from which it writes the manifest",
      stoppedFlagPlace: undefined,
      replace: ({ remove }) => [
        ...remove(),
        deployment.stop,
        setDataAside(deployment),
        change(
          "Turn the operator's quorum guard off, so that it may roll the pods with a member missing.",
          patchOperator(`"unsupportedConfigOverrides":{"useUnsupportedUnsafeNonHANonProductionUnstableEtcd":true}`),
        ),
        change(`Delete the certificates of ${site.label}, which the operator issues again.`, deleteSecrets),
        change(
          "Have the operator deploy etcd again, which adds the member.",
          patchOperator(`"forceRedeploymentReason":"recovery-'"$(date +%s)"'"`),
        ),
        change("Turn the quorum guard on again.", patchOperator(`"unsupportedConfigOverrides":null`)),
      ],
      restore: (warning) => [
        copyDataFolder(deployment),
        destructive(
          `${warning} Read "Restoring to a previous cluster state" in OpenShift's manual first: the steps after this one differ by release.`,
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
