/**
 * k3s runs etcd inside its own process, so whatever stops etcd there stops that server's apiserver too. Checked against
 * its pkg/etcd/etcd.go.
 */

import { shellWord } from "../../text/safe.ts";
import { change } from "../steps.ts";
import type { DeploymentKind } from "./shared/deployment.ts";
import { hasRancherLayout, managedByRancher, rancherRoot, rancherSite } from "./shared/rancher.ts";
import { inUnit } from "./systemd.ts";

export const k3s: DeploymentKind = {
  recognises: (site) =>
    /[/ ]k3s$/m.test(site.logs) ||
    /^k3s\b/.test(site.unit ?? "") ||
    (hasRancherLayout(site) && /\bk3s\b/.test(site.paths)),
  at(logged, model) {
    const root = rancherRoot("k3s", logged.paths ? logged : model);
    const site = rancherSite(logged, root);
    const name = site.unit ?? model.unit ?? "k3s";
    const unit = shellWord(name);
    const base = {
      ...inUnit(site, name),
      name: "k3s",
      etcdctlNeeds: "k3s does not ship etcdctl; any from 3.4 on will do.",
      lacksHostEtcdctl: true,
      processNames: "k3s-server,k3s",
      stop: change(`On ${site.label}, stop k3s. Its pods keep running.`, `systemctl stop ${unit}`),
      start: change(`On ${site.label}, start k3s.`, `systemctl daemon-reload && systemctl start ${unit}`),
      restart: change(`On ${site.label}, start k3s again.`, `systemctl restart ${unit}`),
    };
    return managedByRancher(base, "k3s", unit, root);
  },
};
