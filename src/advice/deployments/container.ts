/**
 * A Docker container. The paths that etcd logs are the container's, and mean nothing on the host. Checked against the
 * Docker client's help and its page on events, and etcd's Dockerfile, whose image has no shell and no `env`.
 */

import { shellWord } from "../../text/safe.ts";
import { change, read, variable } from "../steps.ts";
import { CERTIFICATES_UNKNOWN, plain } from "./plain.ts";
import { etcdctlAt, mayNeedCertificates } from "./shared/actions.ts";
import type { Deployment, DeploymentKind } from "./shared/deployment.ts";
import { isBitnami, type Site, unnamed } from "./shared/site.ts";

const LOG_FILE = /\/docker\/containers\/([0-9a-f]{12})/;

/** `name` is null if the container is not known. */
export function inContainer(site: Site, name: string | null): Deployment {
  const { label } = site;
  const word = name ? shellWord(name) : unnamed(site, "CONTAINER", "the container");
  const host = plain(site);
  return {
    ...host,
    name: "Docker",
    etcdctl: etcdctlAt(site, `docker exec ${word}`, `docker exec -e ETCDCTL_API=3 ${word}`),
    etcdctlNeeds: mayNeedCertificates(site) ? CERTIFICATES_UNKNOWN : undefined,
    lacksHostEtcdctl: true,
    backupFolder: `${host.dataFolder}/`,
    hostPath: () => undefined,
    dataFolder: variable(
      "HOST_DATA_DIR",
      "the folder on the host that holds member/, at or under a Source in the Mounts of docker inspect",
    ),
    showVolume: { text: `docker inspect -f '{{json .Mounts}}' ${word}`, isOnHost: true },
    showProcess: `docker inspect -f '{{json .State}}' ${word}`,
    readLog: `docker logs ${word} 2>&1 | etcdscope report -`,
    whoStoppedIt: () => [
      read(
        "If nobody meant to stop it, see what Docker was asked to do.",
        `docker events --since 24h --until 0s --filter container=${word}`,
      ),
    ],
    flagPlace: "the container's arguments or environment",
    cpuPlaces: { share: "the container's settings (--cpu-shares)", limit: "the container's settings (--cpus)" },
    stop: change(
      `On ${label}, stop the container. This refuses one that was run with --rm, as the stop would delete it and its unnamed volumes: copy its data out with docker cp before you stop that.`,
      `docker inspect -f '{{.HostConfig.AutoRemove}}' ${word} | grep -x false && docker stop ${word}`,
    ),
    start: change(
      `On ${label}, start the container. If its arguments or environment were changed, create it again instead, on the same volume.`,
    ),
    restart: change(`On ${label}, start the container again.`, `docker restart ${word}`),
  };
}

export const container: DeploymentKind = {
  recognises: (site) => site.pod === null && (LOG_FILE.test(site.logs) || isBitnami(site)),
  at: (site) => inContainer(site, LOG_FILE.exec(site.logs)?.[1] ?? null),
};
