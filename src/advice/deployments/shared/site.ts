import type { Cluster } from "../../../diagnose/cluster.ts";
import { hostAndPort, peerUrlOf } from "../../../diagnose/members/addresses.ts";
import type { Subject } from "../../../diagnose/types.ts";
import type { Settings } from "../../../parse/facts.ts";
import type { Member } from "../../../store/selectors/members.ts";
import { settingsOf } from "../../../store/selectors/settings.ts";
import { variable } from "../../steps.ts";
import { parseVersion, type Version } from "../../version.ts";

export interface Pod {
  readonly namespace: string | null;
  readonly name: string;
  /** kubelet runs it from a manifest on the node. Null if the pod's UID, which tells, is not known. */
  readonly isStatic: boolean | null;
}

/** What is known of where one member runs. A deployment is recognised from this, and its commands are made from it. */
export interface Site {
  /** What to call it in a sentence. */
  readonly label: string;
  /** The member's own name, if that is known. */
  readonly name: string | null;
  readonly settings: Settings;
  readonly version: Version | null;
  /** The host in its peer URL. */
  readonly peerHost: string | null;
  readonly pod: Pod | null;
  /** Its systemd unit, without `.service`. A journal's prefix names only the program, and so does not give this. */
  readonly unit: string | null;
  /** Where its log was read, with the prefix of its lines: one for each line. */
  readonly logs: string;
  /** The values of its settings, one for each line. */
  readonly paths: string;
  /** It is asked on the cluster's behalf, and is not the member that the steps mend. */
  readonly isAsked?: boolean;
}

/**
 * A word for the pod, node or container of a member, where the logs do not name it. The member that is asked has a
 * variable of its own, or the value that was set to save its snapshot would also say whose data to erase.
 */
export function unnamed({ isAsked }: Site, name: string, what: string): string {
  return isAsked
    ? variable(`HEALTHY_${name}`, `${what} of a healthy member`)
    : variable(name, `${what} of the member in trouble`);
}

const NAME = "[a-z0-9][a-z0-9.-]*";
/** kubelet's folder for a pod's logs. A static pod's UID is a hash with no dashes. */
const POD_FOLDER = new RegExp(`(?:^|/)(?<namespace>${NAME})_(?<name>${NAME})_(?<uid>[0-9a-f-]{32,36})/`);
/** The other places that name a pod: a link in /var/log/containers, support bundles, dumps and `kubectl logs --prefix`. */
const POD_NAMES = [
  `(?:^|/)(?<name>${NAME})_(?<namespace>${NAME})_[^/_]+-[0-9a-f]{12,}\\.log`,
  `namespaces/(?<namespace>${NAME})/pods/(?<name>${NAME})/`,
  `pods/logs/(?<namespace>${NAME})/(?<name>${NAME})/`,
  `podlogs/(?<namespace>kube-system)-(?<name>${NAME})`,
  ` (?<namespace>${NAME})/(?<name>${NAME}) etcd(?:\\n|$)`,
  `(?:^|[ /])pod/(?<name>${NAME})/`,
  `(?:^|[ /])(?<namespace>kube-system)/(?<name>etcd-${NAME})`,
].map((source) => new RegExp(source));

function podIn(logs: string): Pod | null {
  const {
    namespace = null,
    name,
    uid,
  } = [POD_FOLDER, ...POD_NAMES].map((pattern) => pattern.exec(logs)?.groups).find(Boolean) ?? {};
  return name ? { namespace, name, isStatic: uid ? !uid.includes("-") : null } : null;
}

/** What a data folder that was read says of its member, for where the log does not. */
function storedSettings(member: Member | null | undefined): Settings {
  const data = member?.data;
  const peerUrls = data?.header?.members.find(({ id }) => id === data.id)?.peerUrls.join(",");
  return {
    ...(data && !data.isBackup && { "data-dir": data.path }),
    ...(peerUrls && { "initial-advertise-peer-urls": peerUrls }),
  };
}

/** `subject` is null for the cluster as a whole, for which its first member stands. */
export function siteOf(cluster: Pick<Cluster, "members">, subject: Subject | null): Site {
  const { members } = cluster;
  const own = subject ? subject.member : members[0];
  const measuredFolder = own?.host?.latest?.sample.dataDir;
  const settings: Settings = {
    ...storedSettings(own),
    ...(measuredFolder ? { "data-dir": measuredFolder } : {}),
    ...settingsOf(own),
  };
  // A database names only the minor version, of which the latest release is assumed.
  const storedVersion = own?.data?.header?.clusterVersion;
  const logs = (own?.streams ?? [])
    .map(({ ref }) => ref.key)
    .reverse()
    .join("\n");
  const peerUrl = peerUrlOf(cluster, subject ?? { id: own?.id ?? null, label: "", member: own ?? null });
  return {
    label: subject?.label ?? (members.length === 1 && own ? own.label : "a member"),
    name: own?.name ?? null,
    settings,
    version: parseVersion(
      own?.version ?? members.find(({ version }) => version)?.version ?? (storedVersion && `${storedVersion}.999`),
    ),
    peerHost: peerUrl && hostAndPort(peerUrl)[0],
    pod: podIn(logs),
    unit: /:journal of (\S+)/.exec(logs)?.[1] ?? settings.unit ?? null,
    logs,
    paths: Object.values(settings).join("\n"),
  };
}

/** Fills in a deployment's fixed paths where the log has none. A member that serves plain HTTP has no certificates. */
export function withDefaults(site: Site, dataFolder: string, certificates: Settings = {}): Site {
  const isPlainHttp = site.settings["advertise-client-urls"]?.startsWith("http:");
  return { ...site, settings: { "data-dir": dataFolder, ...(isPlainHttp ? {} : certificates), ...site.settings } };
}

/** The settings for `NAME.crt` and `NAME.key` files in one folder. */
export function certificatesIn(
  folder: string,
  names: Readonly<Record<"ca" | "server" | "peerCa" | "peer", string>>,
): Settings {
  return {
    "trusted-ca-file": `${folder}/${names.ca}.crt`,
    "cert-file": `${folder}/${names.server}.crt`,
    "key-file": `${folder}/${names.server}.key`,
    "peer-trusted-ca-file": `${folder}/${names.peerCa}.crt`,
    "peer-cert-file": `${folder}/${names.peer}.crt`,
    "peer-key-file": `${folder}/${names.peer}.key`,
  };
}

/** The Bitnami image, which runs under Docker and in Kubernetes. */
export const isBitnami = ({ paths, settings }: Site): boolean =>
  /^\/bitnami\/etcd\b/m.test(paths) || settings.starter === "bitnami";
