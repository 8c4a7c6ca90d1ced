import type { Cluster } from "../diagnose/cluster.ts";
import { subjectOf } from "../diagnose/cluster.ts";
import type { Subject } from "../diagnose/types.ts";
import type { Settings } from "../parse/facts.ts";
import type { Member } from "../store/selectors/members.ts";
import { settingsOf } from "../store/selectors/settings.ts";
import { pathWord } from "./steps.ts";

export type DeploymentKind = "kubeadm" | "k3s" | "rke2" | "openshift" | "systemd" | "container" | "unknown";

/** How one member is run, as far as its log says. Commands are made to fit it. */
export interface Deployment {
  readonly kind: DeploymentKind;
  /** What to call its host in a sentence. */
  readonly label: string;
  /** As logged, with the deployment's fixed paths where nothing was. */
  readonly settings: Settings;
  /** 5 for etcd 3.5. */
  readonly minorVersion: number | null;
}

function tlsFiles(folder: string, files: string): Settings {
  const [ca, client, peerCa, peer] = files.split(" ").map((file) => `${folder}/${file}`);
  return {
    "trusted-ca-file": `${ca}.crt`,
    "cert-file": `${client}.crt`,
    "key-file": `${client}.key`,
    "peer-trusted-ca-file": `${peerCa}.crt`,
    "peer-cert-file": `${peer}.crt`,
    "peer-key-file": `${peer}.key`,
  };
}

function rancher(name: string): Settings {
  const server = `/var/lib/rancher/${name}/server`;
  return {
    "data-dir": `${server}/db/etcd`,
    ...tlsFiles(`${server}/tls/etcd`, "server-ca server-client peer-ca peer-server-client"),
  };
}

/** The first whose sign is in the logged paths, the pod's folder or the line prefix is the deployment. */
const KINDS: readonly { readonly kind: DeploymentKind; readonly sign: RegExp; readonly defaults?: Settings }[] = [
  { kind: "rke2", sign: /\/rancher\/rke2\/|[/ ]rke2(?:-server)?(?:\/podlogs\/|$)/m, defaults: rancher("rke2") },
  { kind: "k3s", sign: /\/rancher\/k3s\/|[/ ]k3s$/m, defaults: rancher("k3s") },
  {
    kind: "openshift",
    sign: /openshift-etcd|\/static-pod-(?:certs|resources)\//,
    defaults: { "data-dir": "/var/lib/etcd" },
  },
  // An external etcd often keeps kubeadm's certificate paths. A prefix with `etcd-` may be a pod's name, not a host's.
  { kind: "systemd", sign: /\S (?!\S*etcd-)\S+ etcd\d?$|etcd\.service/m },
  {
    kind: "kubeadm",
    sign: /\/etc\/kubernetes\/pki\/etcd\/|\/var\/lib\/minikube\/|kube-system[_/]etcd-/,
    defaults: { "data-dir": "/var/lib/etcd", ...tlsFiles("/etc/kubernetes/pki/etcd", "ca server ca peer") },
  },
  {
    kind: "container",
    sign: /\/bitnami\/etcd|\/var\/lib\/rancher\/etcd|\/var\/lib\/docker\/containers\/|_[0-9a-f-]{32,36}\/etcd$/m,
  },
  { kind: "systemd", sign: /^\/var\/lib\/etcd\/default|\/etc\/ssl\/etcd\/|\S \S+ etcd\d?$/m },
];

function signsIn(member: Member): string {
  return [...Object.values(settingsOf(member)), ...member.streams.map(({ ref }) => ref.key)].join("\n");
}

/** A member whose log was not read is taken to be run as the others are, but its paths are not known. */
export function deploymentOf({ members }: Pick<Cluster, "members">, subject: Subject | null): Deployment {
  const own = subject ? subject.member : members[0];
  const found = [own ?? [], members]
    .flat()
    .map(signsIn)
    .map((signs) => KINDS.find(({ sign }) => sign.test(signs)))
    .find(Boolean);
  const logged = settingsOf(own);
  const version = own?.version ?? members.find((member) => member.version)?.version;
  const minor = /^3\.(\d+)/.exec(version ?? "")?.[1];
  const isPlainHttp = logged["advertise-client-urls"]?.startsWith("http:");
  return {
    kind: found?.kind ?? "unknown",
    label: subject?.label ?? (members.length === 1 && own ? own.label : "a member"),
    settings: { ...(isPlainHttp ? { "data-dir": found?.defaults?.["data-dir"] } : found?.defaults), ...logged },
    minorVersion: minor ? Number(minor) : null,
  };
}

export function deploymentOfMember(cluster: Pick<Cluster, "members">, member: Member): Deployment {
  return deploymentOf(cluster, subjectOf(member));
}

/** Null unless etcd runs in a Kubernetes static pod. */
export function crictlOf({ kind }: Deployment): string | null {
  if (kind === "rke2") return "/var/lib/rancher/rke2/bin/crictl -c /var/lib/rancher/rke2/agent/etc/crictl.yaml";
  return kind === "kubeadm" || kind === "openshift" ? "crictl" : null;
}

/** Null unless etcd runs in a systemd unit. */
export function unitOf({ kind }: Deployment): string | null {
  return kind === "k3s" ? "k3s" : kind === "systemd" ? "etcd" : null;
}

const FLAG_PLACES: Readonly<Record<DeploymentKind, string>> = {
  kubeadm: "/etc/kubernetes/manifests/etcd.yaml",
  k3s: "/etc/rancher/k3s/config.yaml (etcd-arg)",
  rke2: "/etc/rancher/rke2/config.yaml (etcd-arg), from which RKE2 writes the manifest",
  openshift: "the etcd operator's configuration, from which it writes the manifest",
  systemd: "the unit or its environment file (systemctl cat etcd)",
  container: "the container's arguments or environment",
  unknown: "etcd's flags, environment or configuration file",
};

/** Where an operator changes etcd's flags, to follow "in". */
export function flagPlace({ kind }: Deployment): string {
  return FLAG_PLACES[kind];
}

/** As a word of a command. Where the log does not name it, the shell refuses to go on until the operator has. */
export function dataFolderWord({ settings }: Deployment): string {
  const folder = settings["data-dir"]?.replace(/(?<=.)\/+$/, "");
  return folder ? pathWord(folder) : `"\${ETCD_DATA_DIR:?set it to the data folder}"`;
}
