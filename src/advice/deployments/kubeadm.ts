/**
 * kubeadm's static pod, which kind and minikube run too. Checked against kubeadm's phases/etcd/local.go, its reference
 * for `certs renew`, and Kubernetes' page on operating etcd, and minikube's vmpath/constants.go.
 */

import { change, read } from "../steps.ts";
import { plain } from "./plain.ts";
import type { DeploymentKind } from "./shared/deployment.ts";
import { certificatesIn, type Pod, type Site, withDefaults } from "./shared/site.ts";
import { byManifest, inStaticPod } from "./shared/static-pod.ts";

const MANIFEST = "/etc/kubernetes/manifests/etcd.yaml";
const APISERVER_MANIFEST = "/etc/kubernetes/manifests/kube-apiserver.yaml";
const APISERVER_ASIDE = "/etc/kubernetes/kube-apiserver.yaml";
const MINIKUBE = /^\/var\/lib\/minikube\//m;

const CGROUP_DRIVER = read(
  "Check that kubelet and containerd use the same cgroup driver: with cgroupDriver: systemd, containerd needs SystemdCgroup = true, or kubelet restarts every pod.",
  "grep cgroupDriver /var/lib/kubelet/config.yaml; containerd config dump | grep SystemdCgroup",
);

const hasOwnPaths = ({ paths }: Site): boolean =>
  /^\/etc\/kubernetes\/pki\/etcd\//m.test(paths) || MINIKUBE.test(paths);

/** kubeadm names both the pod and the member after the node. A second etcd beside it, such as one for events, has another pod. */
function isOwnPod({ namespace, name, isStatic }: Pod, member: string | null): boolean {
  const isNamedAfterNode = member === null ? name.startsWith("etcd-") : name === `etcd-${member.toLowerCase()}`;
  return isStatic !== false && (namespace ?? "kube-system") === "kube-system" && isNamedAfterNode;
}

export const kubeadm: DeploymentKind = {
  // RKE2's pod has the same name, so the pod alone proves nothing. RKE2 has been ruled out once a data folder is known.
  recognises: (site) =>
    site.pod
      ? isOwnPod(site.pod, site.name) && (hasOwnPaths(site) || site.settings["data-dir"] !== undefined)
      : hasOwnPaths(site),
  at(logged, model) {
    const isMinikube = MINIKUBE.test(model.paths);
    const pki = isMinikube ? "/var/lib/minikube/certs" : "/etc/kubernetes/pki";
    const names = { ca: "ca", server: "server", peerCa: "ca", peer: "peer" };
    const site = withDefaults(
      logged,
      model.settings["data-dir"] ?? "/var/lib/etcd",
      certificatesIn(`${pki}/etcd`, names),
    );
    const pod = inStaticPod(site, plain(site), "crictl");
    const folder = isMinikube ? ` --cert-dir=${pki}` : "";
    return {
      ...pod,
      ...byManifest(site, "etcd.yaml"),
      name: "kubeadm",
      whoStoppedIt: (isLoop) => [...(isLoop ? [CGROUP_DRIVER] : []), ...pod.whoStoppedIt(isLoop)],
      flagPlace: MANIFEST,
      cpuPlaces: {
        share: `${MANIFEST} (resources.requests.cpu, where kubeadm asks for only 100m)`,
        limit: `${MANIFEST} (resources.limits.cpu)`,
      },
      showCertificates: `kubeadm certs check-expiration${folder}`,
      renewCertificates: [
        change(
          `On ${site.label}, renew etcd's certificates and the apiserver's for etcd. The host's other certificates were probably issued with them: kubeadm certs renew all takes those too.`,
          `for name in etcd-server etcd-peer etcd-healthcheck-client apiserver-etcd-client; do kubeadm certs renew "$name"${folder}; done`,
        ),
        change(
          `On ${site.label}, restart the apiserver, which kubelet starts again. etcd reads a renewed certificate at the next connection.`,
          "crictl ps -q --name '^kube-apiserver$' | xargs -r crictl stop",
        ),
      ],
      apiserver: {
        flagPlace: APISERVER_MANIFEST,
        showFlags: `grep -e --etcd- ${APISERVER_MANIFEST}`,
        clientCertificate: `${pki}/apiserver-etcd-client.crt`,
        hasPodLog: true,
        stop: change(
          `On ${site.label}, stop the apiserver if it runs there, and any other that uses this etcd. None may run during a restore.`,
          `[ ! -e ${APISERVER_MANIFEST} ] || mv ${APISERVER_MANIFEST} ${APISERVER_ASIDE}`,
        ),
        start: change(
          `On ${site.label}, start the apiserver again. Then restart the controller manager, the scheduler and kubelet, whose caches are ahead of the restored data.`,
          `[ ! -e ${APISERVER_ASIDE} ] || mv ${APISERVER_ASIDE} ${APISERVER_MANIFEST}`,
        ),
      },
    };
  },
};
