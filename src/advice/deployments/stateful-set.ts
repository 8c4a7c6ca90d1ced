/**
 * An application's etcd in a StatefulSet, as Helm charts install it. It is not Kubernetes' own etcd, even in kube-system.
 * The Bitnami image starts etcd from a script, which adds a member with no data to the cluster by itself; this was checked
 * against that image's libetcd.sh, and the chart's table of values.
 */

import { shellWord } from "../../text/safe.ts";
import { anywhere, change, destructive, keepCopy, read, STAMP, variable } from "../steps.ts";
import { CERTIFICATES_UNKNOWN, plain } from "./plain.ts";
import { etcdctlAt, mayNeedCertificates } from "./shared/actions.ts";
import type { DeploymentKind } from "./shared/deployment.ts";
import { isBitnami, type Site, unnamed } from "./shared/site.ts";

const NUMBERED = /^(.+)-\d+$/;
/** A pod's name under a headless Service: POD.SERVICE.NAMESPACE.svc, or POD.SERVICE where charts call that `-headless`. */
const POD_HOST =
  /^(?<name>[a-z0-9][a-z0-9-]*-\d+)\.(?:[a-z0-9-]+\.(?<namespace>[a-z0-9-]+)\.svc(?:\.|$)|[a-z0-9-]*headless\b)/;

const VOLUME = variable("VOLUME", "the data folder as the node sees it, under /var/lib/kubelet/pods");

function podOf({ pod, peerHost }: Site): { readonly name?: string; readonly namespace?: string } {
  const byHost = POD_HOST.exec(peerHost ?? "")?.groups;
  return { name: pod?.name ?? byHost?.name, namespace: pod?.namespace ?? byHost?.namespace };
}

export const statefulSet: DeploymentKind = {
  recognises: (site) =>
    (site.pod?.isStatic === false && NUMBERED.test(site.pod.name)) ||
    POD_HOST.test(site.peerHost ?? "") ||
    (site.pod?.isStatic === null && (/^etcd-\d+$/.test(site.pod.name) || isBitnami(site))),
  at(site, model) {
    const { name, namespace = podOf(model).namespace } = podOf(site);
    const kubectl = `kubectl -n ${namespace ? shellWord(namespace) : variable("NAMESPACE", "the namespace of the pod")}`;
    const pod = name ? shellWord(name) : unnamed(site, "POD", "the pod");
    const setName = NUMBERED.exec(name ?? podOf(model).name ?? "")?.[1];
    const set = `statefulset/${setName ? shellWord(setName) : variable("STATEFULSET", "the name of the StatefulSet")}`;
    const hasScript = isBitnami(site) || isBitnami(model);
    const host = plain(site);
    const title = name ?? site.label;
    const strategy = (value: string) => anywhere(`${kubectl} patch ${set} -p '{"spec":{"updateStrategy":${value}}}'`);
    const claim = hasScript
      ? `data-${pod}`
      : variable("CLAIM", "the claim for the data of this pod alone, which kubectl describe pod shows");
    const copyVolume = keepCopy(
      `On the node of ${title}, keep a copy of its data folder as it is now.`,
      `cp -a ${VOLUME} /var/tmp/etcd.copy-${STAMP}`,
    );
    const disasterRecovery = hasScript
      ? " With the chart's disasterRecovery on, a pod that starts while half or more are down erases its data and restores the last snapshot: copy its volume first."
      : "";
    const login = "The Bitnami chart turns authentication on by default: add --user=root:PASSWORD if etcd asks for it.";
    return {
      ...host,
      name: hasScript ? "the Bitnami chart" : "a StatefulSet",
      isRemote: true,
      etcdctl: etcdctlAt(site, `${kubectl} exec ${pod} --`),
      etcdctlNeeds: hasScript ? login : mayNeedCertificates(site) ? CERTIFICATES_UNKNOWN : undefined,
      // The image's script may erase the data folder at a start, and leaves the rest of the volume alone.
      backupFolder: host.dataFolder === "/bitnami/etcd/data" ? "/bitnami/etcd/" : `${host.dataFolder}/`,
      hostPath: () => undefined,
      dataFolder: VOLUME,
      showVolume: anywhere(`${kubectl} describe pod ${pod}; ${kubectl} get pvc`),
      showProcess: anywhere(`${kubectl} describe pod ${pod}`),
      readLog: anywhere(`${kubectl} logs ${pod} | etcdscope report -`),
      whoStoppedIt: () => [
        read(
          "If nobody meant to stop it, see who did. The pod's events show a failed liveness probe, an eviction or a rollout.",
          anywhere(`${kubectl} get events --field-selector involvedObject.name=${pod}`),
        ),
      ],
      flagPlace: "the StatefulSet, or the values of its chart",
      cpuPlaces: { share: "the StatefulSet (resources.requests.cpu)", limit: "the StatefulSet (resources.limits.cpu)" },
      stop: change(
        `Stop ${title}. A StatefulSet stops only its last pods, by being scaled down, and some charts then remove those members.`,
      ),
      start: change(`Scale the StatefulSet up again, which starts ${title}.`),
      restart: change(
        `Delete the pod ${title}, which starts it again on the same volume.${disasterRecovery}`,
        anywhere(`${kubectl} delete pod ${pod}`),
      ),
      replace: ({ remove, add, promote, isRemovedAlready }) => [
        ...(isRemovedAlready ? [copyVolume] : []),
        change(
          "Note the StatefulSet's update strategy, and then hold its updates, so that the next step restarts no healthy pod.",
          anywhere(
            `${kubectl} get ${set} -o jsonpath='{.spec.updateStrategy}' && ${strategy(`{"type":"OnDelete","rollingUpdate":null}`).text}`,
          ),
        ),
        hasScript
          ? change(
              "Have a pod with no data join the cluster, and neither start a new one nor restore an old snapshot. Set initialClusterState and startFromSnapshot in the chart's values too, if it has those.",
              anywhere(`${kubectl} set env ${set} ETCD_INITIAL_CLUSTER_STATE=existing ETCD_START_FROM_SNAPSHOT=no`),
            )
          : change(
              "In the StatefulSet, set --initial-cluster-state=existing, and see that --initial-cluster lists every member. Pods that have data ignore both.",
            ),
        ...remove(),
        destructive(
          `Delete the volume and the pod of ${title}, which the StatefulSet makes again.${hasScript ? " The image's script then adds it to the cluster." : ""}`,
          anywhere(`${kubectl} delete pvc ${claim} --wait=false && ${kubectl} delete pod ${pod}`),
        ),
        ...(hasScript ? [] : [add, ...promote]),
        change(
          `Once ${title} is ready, put the update strategy back. If it was RollingUpdate, this does it, and restarts the other pods one at a time.`,
          strategy(`{"type":"RollingUpdate"}`),
        ),
      ],
      restore: (warning) => [
        copyVolume,
        destructive(
          `${warning} ${hasScript ? "The chart does that with its startFromSnapshot values, on a new volume." : "Restore it into a new volume, with the StatefulSet scaled to 0."}`,
        ),
      ],
      renewCertificates: [
        change(
          "Renew the certificate in the Secret that the pods mount. etcd reads it at the next connection, once kubelet has updated the files.",
        ),
      ],
    };
  },
};
