/**
 * k0s starts etcd as a child process, and sets the --initial flags itself. Checked against its
 * pkg/component/controller/etcd.go, and its manual's pages on removing a controller and on backups.
 */

import { backupFile, change, destructive, keepCopy, pathWord, read, STAMP } from "../steps.ts";
import type { DeploymentKind } from "./shared/deployment.ts";
import { certificatesIn, withDefaults } from "./shared/site.ts";
import { inUnit } from "./systemd.ts";

const USUAL_ROOT = "/var/lib/k0s";

export const k0s: DeploymentKind = {
  recognises: ({ logs, unit, settings }) =>
    /[/ ]k0s(?:controller)?$/m.test(logs) ||
    unit === "k0scontroller" ||
    /\/k0s\/etcd\/?$/.test(settings["data-dir"] ?? ""),
  at(logged, model) {
    const root =
      /^(.+)\/etcd\/?$/.exec(logged.settings["data-dir"] ?? model.settings["data-dir"] ?? "")?.[1] ?? USUAL_ROOT;
    const names = { ca: "ca", server: "server", peerCa: "ca", peer: "peer" };
    const site = withDefaults(logged, `${root}/etcd`, certificatesIn(`${root}/pki/etcd`, names));
    const { label } = site;
    const base = inUnit(site, "k0scontroller");
    const inRoot = root === USUAL_ROOT ? "" : ` --data-dir=${pathWord(root)}`;
    const stop = change(`On ${label}, stop k0s.`, "k0s stop");
    const start = change(`On ${label}, start k0s.`, "k0s start");
    const noteFlags = read(
      `On ${label}, note the controller's flags, as the reset erases its unit.`,
      "systemctl cat k0scontroller",
    );
    // The reset erases all of k0s's folder, so the copy goes beside that.
    const copy = keepCopy(
      `On ${label}, keep a copy of etcd's data and the certificates outside k0s's folder. Do not go on if this fails.`,
      `copy=${pathWord(`${root}.copy-`)}${STAMP} && mkdir -m 700 "$copy" && cp -a ${base.dataFolder} ${pathWord(`${root}/pki`)} "$copy"`,
    );
    const backup = backupFile("an archive from k0s backup");
    const reset = (first = "") =>
      destructive(
        `On ${label}, reset k0s, and then reboot the host. This erases its data, and any pods on it.`,
        `${first}k0s reset${inRoot}`,
      );
    return {
      ...base,
      name: "k0s",
      etcdctlNeeds: "k0s does not ship etcdctl; any from 3.4 on will do.",
      lacksHostEtcdctl: true,
      isLoopbackOnly: true,
      flagPlace: "k0s's configuration (spec.storage.etcd.extraArgs, usually in /etc/k0s/k0s.yaml)",
      stop,
      start,
      restart: change(`On ${label}, start k0s again.`, "k0s stop; k0s start"),
      replace: ({ remove, healthy, peerHost }) => [
        noteFlags,
        stop,
        ...remove({ text: `k0s etcd leave${inRoot} --peer-address ${peerHost}`, isOnHost: true }),
        copy,
        reset(),
        change(
          `On ${healthy.label}, make a token, and copy its file to ${label}.`,
          `k0s token create${inRoot} --role=controller --expiry=1h > controller.token`,
        ),
        change(
          `On ${label}, join with that token, adding the flags that it had. With no data and no token, k0s starts a new cluster.`,
          `k0s install controller${inRoot} --token-file "$PWD/controller.token" && k0s start`,
        ),
      ],
      restore: (warning) => [
        noteFlags,
        stop,
        copy,
        reset(`${backup.isThere} && `),
        destructive(warning, `k0s restore${inRoot} ${backup.word}`),
        change(
          `On ${label}, install the controller again, adding the flags that it had. The restore wrote the archive's k0s.yaml into this folder, for --config.`,
          `k0s install controller${inRoot} && k0s start`,
        ),
      ],
      renewCertificates: [
        change(
          `On ${label}, restart k0s, which issues its certificates again as it starts. Take one controller at a time.`,
          "k0s stop; k0s start",
        ),
      ],
    };
  },
};
