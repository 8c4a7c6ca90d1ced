import { type Cluster, subjectOf } from "../../diagnose/cluster.ts";
import type { Subject } from "../../diagnose/types.ts";
import { container } from "./container.ts";
import { k0s } from "./k0s.ts";
import { k3s } from "./k3s.ts";
import { kubeadm } from "./kubeadm.ts";
import { openshift } from "./openshift.ts";
import { plain } from "./plain.ts";
import { rke1 } from "./rke1.ts";
import { rke2 } from "./rke2.ts";
import type { Deployment } from "./shared/deployment.ts";
import { type Site, siteOf } from "./shared/site.ts";
import { statefulSet } from "./stateful-set.ts";
import { systemd } from "./systemd.ts";
import { talos } from "./talos.ts";

/**
 * The first that recognises a member is its deployment. An application's etcd, or one in a unit, often has kubeadm's
 * certificate paths, so kubeadm comes after those.
 */
const KINDS = [statefulSet, rke2, k3s, k0s, talos, openshift, rke1, systemd, kubeadm, container];

/**
 * A member whose own log does not show how it is run is taken to be run as the others are. `subject` is null for the
 * cluster as a whole, and `label` is what the steps then call the place.
 */
export function deploymentOf(
  cluster: Pick<Cluster, "members">,
  subject: Subject | null,
  { label, isAsked }: Partial<Pick<Site, "label" | "isAsked">> = {},
): Deployment {
  const own = siteOf(cluster, subject);
  const site = { ...own, label: label ?? own.label, isAsked };
  for (const member of [null, ...cluster.members]) {
    const model = member ? siteOf(cluster, subjectOf(member)) : site;
    const kind = KINDS.find(({ recognises }) => recognises(model));
    if (kind) return kind.at(site, model);
  }
  return plain(site);
}
