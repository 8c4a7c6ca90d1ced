/**
 * Talos has no shell and no etcdctl: talosctl does all. Checked against its manual's "etcd Maintenance", and talosctl's
 * etcd.go, reset.go, bootstrap.go, copy.go and netstat.go.
 */

import { shellWord } from "../../text/safe.ts";
import { anywhere, backupFile, change, destructive, keepCopy, read, STAMP, variable } from "../steps.ts";
import { plain } from "./plain.ts";
import type { DeploymentKind, Request } from "./shared/deployment.ts";
import { unnamed, withDefaults } from "./shared/site.ts";

const SUBCOMMANDS: Readonly<Record<Request, string>> = {
  status: "status",
  health: "status",
  members: "members",
  alarms: "alarm list",
  disarm: "alarm disarm",
  defrag: "defrag",
};

const EVERY_NODE = variable("NODES", "the addresses of the control-plane nodes, with commas between");

export const talos: DeploymentKind = {
  recognises: ({ paths, logs }) =>
    /^\/system\/secrets\/etcd\//m.test(paths) || /(?:^|\/)service-logs\/etcd/m.test(logs),
  at(logged) {
    const site = withDefaults(logged, "/var/lib/etcd");
    const { label, peerHost } = site;
    const node = `talosctl -n ${peerHost ? shellWord(peerHost) : unnamed(site, "NODE", "the address")}`;
    const backup = backupFile("the snapshot file");
    const copy = keepCopy(
      `Keep a copy of the data folder of ${label} as it is now. Do not go on if this fails.`,
      anywhere(`${node} cp /var/lib/etcd etcd.copy-${STAMP}`),
    );
    const wipe = (advice: string, first = "") =>
      destructive(
        `${advice} This erases all of its /var, with the images and any local volumes, and reboots it.`,
        anywhere(`${first}${node} reset --graceful=false --reboot --system-labels-to-wipe=EPHEMERAL`),
      );
    const reboot = change(`Reboot ${label}, as Talos does not restart etcd alone.`, anywhere(`${node} reboot`));
    return {
      ...plain(site),
      name: "Talos",
      isRemote: true,
      withoutShell: {
        disk: `${node} dashboard`,
        cpu: `${node} dashboard`,
        "kernel-log": `${node} dmesg`,
        processes: `${node} processes`,
        ports: `${node} netstat --listening --programs`,
        mounts: `${node} mounts`,
        clock: `${node} time`,
      },
      etcdctl: null,
      ask(request, hosts) {
        const nodes = hosts.length > 0 ? shellWord(hosts.join(",")) : EVERY_NODE;
        // talosctl asks all the nodes that it is given at once, and a defragmentation blocks its member.
        return anywhere(
          request === "defrag"
            ? `for node in $(echo ${nodes} | tr , ' '); do talosctl -n "$node" etcd defrag || break; done`
            : `talosctl -n ${nodes} etcd ${SUBCOMMANDS[request]}`,
        );
      },
      saveSnapshot: anywhere(`${node} etcd snapshot etcd-backup-${STAMP}.db`),
      showProcess: anywhere(`${node} service etcd`),
      readLog: anywhere(`${node} logs etcd | etcdscope report -`),
      whoStoppedIt: () => [
        read("If nobody meant to stop it, see what Talos did with the service.", anywhere(`${node} service etcd`)),
      ],
      flagPlace: "the machine configuration (cluster.etcd.extraArgs, which takes a reboot)",
      stop: change(`Shut ${label} down, as Talos does not stop etcd alone.`, anywhere(`${node} shutdown`)),
      start: change(`Power ${label} on.`),
      restart: reboot,
      replace: ({ remove, isRemovedAlready }) => [
        ...(isRemovedAlready ? [copy] : []),
        ...remove(),
        wipe(`Reset ${label}, which then joins again by itself.`),
      ],
      removeMember: (id) => anywhere(`${node} etcd remove-member ${id}`),
      restore: (warning) => [
        copy,
        wipe(`Reset ${label}, and wait until its etcd service is Preparing.`, `${backup.isThere} && `),
        destructive(warning, anywhere(`${node} bootstrap --recover-from=${backup.word}`)),
      ],
      renewCertificates: [
        {
          ...reboot,
          advice: `Reboot ${label}: Talos issues etcd's certificates as it starts. Take one node at a time.`,
        },
      ],
    };
  },
};
