/**
 * RKE1 runs a Docker container named etcd on each node, which `rke up` creates from cluster.yml. Checked against RKE's
 * cluster/plan.go and reconcile.go, services/etcd.go, hosts/hosts.go, docker/docker.go and cmd/, and its manual on
 * restoring. What Rancher does with a node that it manages is not confirmed.
 */

import { anywhere, change, destructive, variable } from "../steps.ts";
import { inContainer } from "./container.ts";
import { plain } from "./plain.ts";
import { copyDataFolder, moveDataOut } from "./shared/actions.ts";
import type { Deployment, DeploymentKind } from "./shared/deployment.ts";
import { withDefaults } from "./shared/site.ts";

const DATA_IN_CONTAINER = /^\/var\/lib\/rancher\/etcd(?=\/|$)/m;
const DATA_ON_HOST = "/var/lib/etcd";
const SNAPSHOTS = "/opt/rke/etcd-snapshots";
const PREFIX = `If the node has a prefix_path, as RancherOS and CoreOS have /opt/rke, put that before ${DATA_ON_HOST} in each step.`;

export const rke1: DeploymentKind = {
  recognises: ({ paths, logs }) => DATA_IN_CONTAINER.test(paths) || /(?:^|\/)k8s\/containerlogs\/etcd/m.test(logs),
  at(logged) {
    const site = withDefaults(logged, "/var/lib/rancher/etcd");
    const { label } = site;
    const deployment: Deployment = {
      ...inContainer(site, "etcd"),
      name: "RKE1",
      // The container has etcdctl's certificates and endpoint in its environment, where a flag for either is an error.
      etcdctl: (endpoints) => `docker exec ${endpoints ? `-e ETCDCTL_ENDPOINTS=${endpoints} ` : ""}etcd etcdctl`,
      etcdctlNeeds: PREFIX,
      snapshotFolder: SNAPSHOTS,
      // The certificates have the same path on the host.
      hostPath: (path) => plain(site).hostPath(path?.replace(DATA_IN_CONTAINER, DATA_ON_HOST)),
      dataFolder: DATA_ON_HOST,
      showVolume: undefined,
      flagPlace: "cluster.yml (services.etcd.extra_args, which rke up applies)",
      stop: change(`On ${label}, stop the container.`, { text: "docker stop etcd", needs: PREFIX, isOnHost: true }),
      start: change(`On ${label}, start the container.`, "docker start etcd"),
      replace: ({ remove }) => [
        ...remove(),
        deployment.stop,
        moveDataOut(deployment),
        // RKE cleans a node only if it removed the member itself, and starts a stopped container with the flags that it had.
        change(`On ${label}, delete the container, so that RKE makes one that joins the cluster.`, "docker rm etcd"),
        change(
          `In cluster.yml, take the etcd role off ${label}, or the whole node out if it has no other role, and apply that. RKE warns that it failed to delete the member, which is gone already. Under Rancher, delete the node and register it again instead.`,
          anywhere("rke up"),
        ),
        change(`Undo that edit, and apply cluster.yml again, which adds ${label} as a voter.`, anywhere("rke up")),
      ],
      restore: (warning) => [
        deployment.stop,
        copyDataFolder(deployment),
        destructive(
          `${warning} Run this beside cluster.yml. It takes Kubernetes down on every node, and builds it again.`,
          anywhere(`rke etcd snapshot-restore --name ${variable("BACKUP", `the name of a snapshot in ${SNAPSHOTS}`)}`),
        ),
      ],
      renewCertificates: [
        change(
          "Beside cluster.yml, have RKE issue its certificates again. This restarts all of etcd's members at once, and then Kubernetes on every node.",
          anywhere("rke cert rotate"),
        ),
      ],
    };
    return deployment;
  },
};
