import { anywhere, change, read } from "../../steps.ts";
import { etcdctlAt } from "./actions.ts";
import type { Deployment } from "./deployment.ts";
import type { Site } from "./site.ts";

/** An application's etcd on the same node has a container of the same name, in a namespace of its own as a rule. */
const named = (name: string, namespace: string): string =>
  `--name '^${name}$' --label io.kubernetes.pod.namespace=${namespace}`;

/** For a command that is run on this member's host alone, where the pod's name tells it from an etcd in the same namespace. */
function ownContainer({ pod, label }: Site, namespace: string): string {
  const isOwnPod = pod?.name === `etcd-${label.toLowerCase()}`;
  return `${named("etcd", namespace)}${isOwnPod ? ` --label io.kubernetes.pod.name=${pod.name}` : ""}`;
}

export const runningContainer = (crictl: string, name: string, namespace: string): string =>
  `"$(${crictl} ps -q ${named(name, namespace)})"`;

/** What kubelet's static pods have in common. Their host has no etcdctl, and crictl needs no apiserver to run the image's. */
export function inStaticPod(site: Site, host: Deployment, crictl: string, namespace = "kube-system"): Deployment {
  const latest = `"$(${crictl} ps -aq ${named("etcd", namespace)} | head -1)"`;
  return {
    ...host,
    etcdctl: etcdctlAt(site, `${crictl} exec ${runningContainer(crictl, "etcd", namespace)}`),
    etcdctlNeeds: undefined,
    lacksHostEtcdctl: true,
    // Only the data folder is shared between a static pod and its host.
    backupFolder: `${host.dataFolder}/`,
    showProcess: `${crictl} inspect ${latest} | grep -E '"(state|exitCode|reason|finishedAt)"'`,
    readLog: "sudo etcdscope report",
    // At its default verbosity kubelet logs neither a failed probe nor the kill that follows.
    whoStoppedIt: () => [
      read(
        "If nobody meant to stop it, see who did. The pod's events show a failed liveness probe, a kill or a new sandbox, if the apiserver could store them.",
        anywhere(`kubectl -n ${namespace} get events | grep pod/etcd-`),
      ),
    ],
    restart: change(
      `On ${site.label}, stop etcd's container if it runs. kubelet starts it again, after up to five minutes if it has been failing.`,
      `${crictl} ps -q ${ownContainer(site, namespace)} | xargs -r ${crictl} stop`,
    ),
  };
}

/** kubelet runs a static pod for as long as its manifest is in the folder. */
export function byManifest(
  site: Site,
  file: string,
  namespace = "kube-system",
): Pick<Deployment, "stop" | "start" | "stoppedFlagPlace"> {
  const { label } = site;
  const [inUse, aside] = [`/etc/kubernetes/manifests/${file}`, `/etc/kubernetes/${file}`];
  return {
    stop: change(
      `On ${label}, stop etcd by moving its manifest out. The command waits for kubelet, which takes up to 20 s.`,
      `mv ${inUse} ${aside} && while [ -n "$(crictl ps -q ${ownContainer(site, namespace)})" ]; do sleep 1; done`,
    ),
    start: change(`On ${label}, start etcd by putting its manifest back.`, `mv ${aside} ${inUse}`),
    stoppedFlagPlace: aside,
  };
}
