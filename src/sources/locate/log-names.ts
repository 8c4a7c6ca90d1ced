import { basename, dirname } from "node:path/posix";

/** What a log file's path tells: whose it is, and where it stands among that writer's files. */
export interface LogName {
  /** The path without its rotation suffix. */
  readonly family: string;
  /** Shared by a container's restarts. */
  readonly stream: string;
  /** The node that the path names. */
  readonly origin: string | null;
  readonly label: string;
  /** Sorts a stream's files oldest first. */
  readonly order: string;
  /** The container that the path names, such as `etcd`. */
  readonly container: string | null;
  /** kubelet itself named the file, so no other in its folder repeats it. */
  readonly isKubelets: boolean;
}

/** kubelet's and logrotate's dates, logrotate's numbers, and the form that etcd's own rotation uses. */
const DATED = /[.-](\d{4}-?\d\d-?\d\d[\dT_-]*)$/;
const NUMBERED = /(?<=\D)\.(\d{1,3})$/;
const DATED_STEM = /-(\d{4}-\d\d-\d\dT[\d.-]+)(?=\.\w+$)/;

/**
 * Where containers' logs lie on a node and in support bundles. The part from `file` on differs between the files of one
 * container. `pod` or `node` tells the node, and the pod's name tells the container where the path does not.
 */
const LAYOUTS = [
  // kubelet, kind export logs and sos report
  /(?:^|\/)[^/_]+_(?<pod>[^/_]+)_[^/_]+\/(?<container>[^/]+)(?<file>\/\d+\.log)$/,
  /(?:^|\/)(?<pod>[^/_]+)_[^/_]+_(?<container>[^/_]+)-[0-9a-f]{12,}\.log$/,
  // must-gather and oc adm inspect
  /(?:^|\/)(?<pod>[^/]+)\/(?<container>[^/]+)\/\k<container>\/logs(?<file>\/(?:current|previous(?:\.insecure)?|rotated\/\d+)\.log)$/,
  // kubectl cluster-info dump
  /(?:^|\/)(?<pod>[^/]+)(?<file>\/logs\.txt)$/,
  // Rancher's collector
  /(?:^|\/)podlogs\/kube-system-(?<pod>[^/]+?)(?<file>-previous)?$/,
  /(?:^|\/)(?:(?<node>[^/]+)\/)?k8s\/containerlogs\/(?<container>[^/]+)$/,
  // talosctl support, whose newer versions name a static pod's log after the pod
  /(?:^|\/)kubernetes-logs\/kube-system\/(?<pod>kube-(?:apiserver|controller-manager|scheduler)-(?!exited\.)[^/]+?)(?<file>(?:-exited)?\.log)$/,
  /(?:^|\/)(?:(?<node>[^/]+)\/)?(?:service-logs|kubernetes-logs\/kube-system)\/(?<container>[^/]+?)(?<file>(?:-exited)?\.log)$/,
  // troubleshoot.sh
  /(?:^|\/)pods\/logs\/[^/]+\/(?<pod>[^/]+)\/(?<container>[^/]+?)(?<file>(?:-previous)?\.log)$/,
];
const STATIC_POD =
  /^(?:openshift-)?(etcd(?!-(?:operator|guard|backup|defrag))|kube-(?:apiserver|controller-manager|scheduler|vip))-(.+)/;
const LOG_NAME = /\.(?:log|txt|out|jsonl|csv|tailed)$|^(?:messages|syslog|[^.]*etcd[^.]*(?:\.json)?)$/;
/** etcd's lines may come late in these, after other programs'. */
const SYSTEM_LOG =
  /(?:^|\/|\.)(?:messages|syslog|journal(?:ctl)?[^/]*|(?:k3s|k0s|etcd)[^./]*(?:\.(?:log|txt|out))?)(?:\.tailed)?$/;
const NEVER_A_LOG = /\.(?:ya?ml|tmp|html?|png|jpe?g|svg|pdf|crt|key|pem|conf|db|wal|snap|prom|so|md)$/;

function withoutRotation(path: string): { readonly family: string; readonly age: string } {
  const plain = path.replace(/\.(?:gz|xz|zst|bz2)$/, "");
  const date = DATED_STEM.exec(plain) ?? DATED.exec(plain);
  if (date)
    return { family: plain.slice(0, date.index) + plain.slice(date.index + date[0].length), age: `1${date[1]}` };
  const number = NUMBERED.exec(plain);
  return number
    ? { family: plain.slice(0, number.index), age: `2${1999 - Number(number[1])}` }
    : { family: plain, age: "3" };
}

/** Among a container's files: rotated ones by restart, then the previous container's, then the current one's. */
function generation(family: string): string {
  const restart = /(?:^|\/)(\d+)\.log$/.exec(family)?.[1];
  if (restart !== undefined) return restart.padStart(10, "0");
  return /(?:previous|-exited)(?:\.insecure)?(?:\.log)?$/.test(family) ? "y" : "z";
}

export function logName(path: string): LogName {
  const { family, age } = withoutRotation(path);
  const layout = LAYOUTS.findIndex((pattern) => pattern.test(family));
  const { pod, node, container, file = "" } = LAYOUTS[layout]?.exec(family)?.groups ?? {};
  const [, program, podsNode = ""] = STATIC_POD.exec(pod ?? "") ?? [];
  const known = container ?? program ?? null;
  // A StatefulSet's `etcd-0` is a name in itself.
  const origin = known === null ? null : /\D/.test(podsNode) ? podsNode : (pod ?? node ?? null);
  const isRestart = known === null && /(?:^|\/)etcd\/\d+\.log$/.test(family);
  return {
    family,
    stream: isRestart ? dirname(family) : known === null ? family : family.slice(0, family.length - file.length),
    origin,
    label: origin ?? (isRestart ? "etcd" : basename(family)),
    order: `${generation(family)} ${age}`,
    container: known,
    isKubelets: layout === 0 || isRestart,
  };
}

/** A folder under /var/log/pods: `NAMESPACE_POD_UID`. */
export function podOfFolder(name: string): string | null {
  return /^[^_]+_([^_]+)_[0-9a-f-]{32,36}$/.exec(name)?.[1] ?? null;
}

export function looksLikeLog(path: string): boolean {
  const name = basename(withoutRotation(path).family);
  return LOG_NAME.test(name) && !path.endsWith(".tmp");
}

export function isSystemLog(path: string): boolean {
  return SYSTEM_LOG.test(withoutRotation(path).family);
}

export function isNeverALog(path: string): boolean {
  return NEVER_A_LOG.test(path.replace(/\.gz$/, ""));
}

/** Those that cannot be opened too, so that a note can name them. */
export function isArchiveName(path: string): boolean {
  return /\.(?:tar|tar\.(?:gz|xz|zst|bz2)|t[gx]z|zip|7z)$/i.test(path);
}

/** A recording may have any name, but one that is called so is looked at wherever it lies. */
export function isRecordingName(path: string): boolean {
  return /\.rec(?:\.gz)?$/i.test(path);
}

/** The database in a data folder, or a backup by its usual names. */
export function isEtcdData(path: string): boolean {
  return /(?:^|\/)(?:snap\/db|[^/]*(?:etcd|snapshot|backup)[^/]*\.db)$/.test(path);
}
