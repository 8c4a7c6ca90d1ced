/** RKE1 runs a Docker container named etcd on each node, which `rke up` creates from cluster.yml. */

import { anywhere, change, destructive, variable } from "../steps.ts";
import { inContainer } from "./container.ts";
import { plain } from "./plain.ts";
import { copyDataFolder, setDataAside } from "./shared/actions.ts";
import type { Deployment, DeploymentKind } from "./shared/deployment.ts";
import { withDefaults } from "./shared/site.ts";

const DATA_IN_CONTAINER = /^\/var\/lib\/rancher\/etcd(?=\/|$)/m;
const DATA_ON_HOST = "/var/lib/etcd";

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
      etcdctlNeeds: undefined,
      // The certificates have the same path on the host.
      hostPath: (path) => plain(site).hostPath(path?.replace(DATA_IN_CONTAINER, DATA_ON_HOST)),
      dataFolder: DATA_ON_HOST,
      showVolume: undefined,
      flagPlace: "cluster.yml (services.etcd.extra_args, which rke up applies)",
      start: change(`On ${label}, start the container.`, "docker start etcd"),
      replace: ({ remove }) => [
        ...remove(),
        deployment.stop,
        setDataAside(deployment),
        change(
          `Take ${label} out of cluster.yml and run rke up. Then put it back and run rke up again, which adds the member. Under Rancher, delete the node and register it again.`,
        ),
      ],
      restore: (warning) => [
        copyDataFolder(deployment),
        destructive(
          warning,
          anywhere(`rke etcd snapshot-restore --name ${variable("BACKUP", "the name of the snapshot")}`),
        ),
      ],
      renewCertificates: [
        change("Beside cluster.yml, have RKE issue its certificates again.", anywhere("rke cert rotate")),
      ],
    };
    return deployment;
  },
};
