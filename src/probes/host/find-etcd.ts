import { posix } from "node:path";
import type { LoggedMember } from "../types.ts";
import type { HostFiles } from "./files.ts";
import type { ProcessStat } from "./proc-text.ts";
import { podUidOf, toCount } from "./proc-text.ts";
import type { HostProcess } from "./processes.ts";

/** A running etcd server, as its arguments, cgroup and open files show it. */
export interface EtcdProcess {
  readonly pid: number;
  readonly startMs: number;
  readonly name: string | null;
  /** As the process sees them. */
  readonly dataDir: string | null;
  readonly walDir: string | null;
  /** As it was given, which is how the log quotes it. */
  readonly dataDirFlag: string | null;
  readonly quotaBytes: number | null;
  /** Those for the metrics, and then those for clients, which serve the metrics too. */
  readonly listenUrls: readonly string[];
  readonly cgroups: string | null;
}

/** The least fit that shows a log to be of this process. */
const PROOF = 3;
const DATABASE = "/member/snap/db";

/** k3s runs etcd inside its own process. */
export function mayBeEtcd(stat: ProcessStat): boolean {
  return /^(?:etcd(?:[-_.]?v?\d.*)?|k3s(?:-server)?)$/.test(stat.name) && stat.state !== "Z";
}

/** Of two equal flags, the later one counts. */
function flagOf(args: readonly string[], name: string): string | null {
  const index = args.findLastIndex((arg) => new RegExp(`^--?${name}(?:=|$)`).test(arg));
  const arg = args[index];
  if (arg === undefined) return null;
  return arg.includes("=") ? arg.slice(arg.indexOf("=") + 1) : (args[index + 1] ?? null);
}

/** Null for `etcd grpc-proxy`, `k3s kubectl` and the like. The environment may hold secrets, and is never read. */
export async function identify(
  files: HostFiles,
  { pid, stat }: Pick<HostProcess, "pid" | "stat">,
): Promise<EtcdProcess | null> {
  const [cmdline, cgroups = null] = await files.read([`/proc/${pid}/cmdline`, `/proc/${pid}/cgroup`]);
  // BusyBox's grep ends a line at each NUL.
  const args = cmdline?.split(/[\0\n]/) ?? [];
  const isK3s = stat.name.startsWith("k3s");
  if (isK3s ? !/\bserver\b/.test(args.slice(0, 2).join(" ")) : /^(?:grpc-proxy|gateway)$/.test(args[1] ?? ""))
    return null;
  const flag = (name: string): string | null => (isK3s ? null : flagOf(args, name));
  const open = await files.links(`/proc/${pid}/fd`);
  const database = open.find((path) => path.endsWith(DATABASE));
  const wal = open.find((path) => /\/[0-9a-f]{16}-[0-9a-f]{16}\.wal$/.test(path));
  const absolute = (path: string | null): string | null => (path?.startsWith("/") ? path : null);
  return {
    pid,
    startMs: stat.startMs,
    name: flag("name"),
    dataDir: database?.slice(0, -DATABASE.length) ?? absolute(flag("data-dir")),
    walDir: wal ? posix.dirname(wal) : absolute(flag("wal-dir")),
    dataDirFlag: flag("data-dir"),
    quotaBytes: toCount(flag("quota-backend-bytes")) || null,
    listenUrls: ["listen-metrics-urls", "listen-client-urls"].flatMap((name) => flag(name)?.split(",") ?? []),
    cgroups,
  };
}

/** Whether the two agree. Null if either is not known. */
function hasSameFolder({ dataDir: logged }: LoggedMember, { dataDir, dataDirFlag }: EtcdProcess): boolean | null {
  const tidy = (path: string): string => posix.normalize(`${path}/`);
  const own = [dataDir, dataDirFlag].filter((path) => path !== null).map(tidy);
  if (logged === null || own.length === 0) return null;
  return own.some((path) => path === tidy(logged) || (!logged.startsWith("/") && path.endsWith(`/${tidy(logged)}`)));
}

/** kubeadm and k3s name the member after its host. */
export function isNamedAfter({ name }: LoggedMember, hostname: string): boolean {
  return name === hostname || name?.replace(/-[0-9a-f]{8}$/, "") === hostname;
}

/** How well a process fits a member's log: below zero if they contradict each other, and zero if nothing is known. */
function fit(member: LoggedMember, etcd: EtcdProcess, hostname: string): number {
  const [loggedUid, uid] = [/_([0-9a-f-]{32,36})(?:\/|$)/.exec(member.stream.key)?.[1], podUidOf(etcd.cgroups)];
  const name = member.name !== null && etcd.name !== null ? member.name === etcd.name : null;
  const folder = hasSameFolder(member, etcd);
  const pod = loggedUid && uid ? loggedUid === uid : null;
  if (pod) return 3 * PROOF;
  if (name === false || folder === false || pod === false) return -1;
  // Every kubeadm or k3s host has the same data folder, so that alone proves nothing about a log from elsewhere.
  const folderScore = member.dataDir?.startsWith("/var/lib/") ? PROOF - 1 : PROOF;
  return (name ? PROOF + 1 : 0) + (folder ? folderScore : 0) + (isNamedAfter(member, hostname) ? 1 : 0);
}

/**
 * Pairs members with processes, and leaves out what is in doubt: the figures of one host must never explain the log of another.
 * `isOwnLog`: the log is known to be this host's, so a lone member and a lone process need no more proof.
 */
export function pairUp(
  members: readonly LoggedMember[],
  etcds: readonly EtcdProcess[],
  hostname: string,
  isOwnLog: (member: LoggedMember) => boolean,
): Map<LoggedMember, EtcdProcess> {
  const fits = members
    .flatMap((member) => etcds.map((etcd) => ({ member, etcd, score: fit(member, etcd, hostname) })))
    .filter(({ member, score }) => score >= (isOwnLog(member) ? 0 : PROOF))
    .sort((a, b) => b.score - a.score || b.member.lastMs - a.member.lastMs);
  const pairs = new Map<LoggedMember, EtcdProcess>();
  for (const { member, etcd, score } of fits) {
    const isTaken = (one: LoggedMember, other: EtcdProcess): boolean =>
      pairs.has(one) || [...pairs.values()].includes(other);
    // Two logs of one name are a member before and after a reset, and the later one is running.
    const hasRival = fits.some(
      (other) =>
        other.score === score &&
        !isTaken(other.member, other.etcd) &&
        (other.member === member ? other.etcd !== etcd : other.etcd === etcd && other.member.name !== member.name),
    );
    if (!isTaken(member, etcd) && !hasRival) pairs.set(member, etcd);
  }
  return pairs;
}
