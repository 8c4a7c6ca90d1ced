/** RKE2 is built on k3s, and manages etcd in the same way. Checked against k3s's pkg/etcd/etcd.go and both manuals. */

import { change, destructive, pathWord, STAMP, variable } from "../../steps.ts";
import { copyDataFolder } from "./actions.ts";
import type { Deployment } from "./deployment.ts";
import { certificatesIn, type Site, withDefaults } from "./site.ts";

/** Its own `data-dir` setting moves all of its folders, and etcd's is always this one within it. */
const IN_ROOT = /^(.+)\/server\/(?:db|tls)\/etcd(?:-tmp)?(?:\/.*)?$/m;

export const hasRancherLayout = ({ paths }: Site): boolean => IN_ROOT.test(paths);

export function rancherRoot(program: string, { paths }: Site): string {
  return IN_ROOT.exec(paths)?.[1] ?? `/var/lib/rancher/${program}`;
}

export function rancherSite(site: Site, root: string): Site {
  const names = { ca: "server-ca", server: "server-client", peerCa: "peer-ca", peer: "peer-server-client" };
  // At a start it may run a throw-away etcd on a copy, whose folder is not the member's.
  const settings = { ...site.settings, "data-dir": `${root}/server/db/etcd` };
  return withDefaults({ ...site, settings }, settings["data-dir"], certificatesIn(`${root}/server/tls/etcd`, names));
}

/** `base` has the program's own `stop` and `start`. */
export function managedByRancher(base: Deployment, program: "k3s" | "rke2", unit: string, root: string): Deployment {
  const { label, name, dataFolder, stop, start } = base;
  const config = `/etc/rancher/${program}/config.yaml`;
  const isMoved = root !== `/var/lib/rancher/${program}`;
  const dataDirFlag = isMoved ? ` --data-dir=${pathWord(root)}` : "";
  return {
    ...base,
    flagPlace: `${config} (etcd-arg)`,
    // It is stopped first: one that sees its own removal moves its data aside and starts again, with or without a server to join.
    replace: ({ remove, healthy }) => [
      stop,
      ...remove(),
      change(
        `On ${label}, make ${config} and the unit name ${healthy.label} as the server, with the cluster's token, and take any cluster-init off. With no data and no server, ${name} starts a new cluster.`,
      ),
      destructive(
        `On ${label}, move its data aside.`,
        `[ ! -e ${dataFolder} ] || mv ${dataFolder} ${dataFolder}.old-${STAMP}`,
      ),
      { ...start, advice: `${start.advice} ${name} adds the member as a learner, and promotes it by itself.` },
    ],
    restore: (warning) => [
      stop,
      copyDataFolder(base),
      change(
        `If ${config} or the unit on ${label} names a server to join, take that off: ${name} refuses to restore with it.`,
      ),
      // With S3 in its configuration, it would look for the file there.
      destructive(
        `${warning} ${name} keeps its own snapshots in ${root}/server/db/snapshots.`,
        `${program} server${dataDirFlag} --cluster-reset --etcd-s3=false --cluster-reset-restore-path=${variable("BACKUP", "the snapshot file")}`,
      ),
      start,
    ],
    showCertificates: `${program} certificate check${dataDirFlag}`,
    renewCertificates: [
      change(
        `On ${label}, have ${name} issue its certificates again. This restarts it, so take one server at a time.`,
        `systemctl stop ${unit} && ${program} certificate rotate${dataDirFlag}; systemctl start ${unit}`,
      ),
    ],
  };
}
