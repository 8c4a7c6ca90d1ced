/** The commands that ask a running cluster something, or change it. Nothing here connects to anything. */

import { uniq } from "es-toolkit";
import type { Cluster } from "../diagnose/cluster.ts";
import { clientUrlOf, everyMember, hostAndPort, isEveryMemberKnown, peerUrlOf } from "../diagnose/members/addresses.ts";
import type { Subject } from "../diagnose/types.ts";
import { shellWord } from "../text/safe.ts";
import { deploymentOf } from "./deployments/index.ts";
import type { Deployment, Request } from "./deployments/shared/deployment.ts";
import { type Command, STAMP, variable } from "./steps.ts";
import { isBefore } from "./version.ts";

const ARGUMENTS: Readonly<Record<Request, string>> = {
  status: "endpoint status -w table",
  health: "endpoint health",
  members: "member list -w table",
  alarms: "alarm list",
  disarm: "alarm disarm",
  defrag: "defrag --command-timeout=5m",
};

/** A way to reach some of the members. */
export interface Client {
  /** Where its commands run. */
  readonly deployment: Deployment;
  /** It reaches only the member on the host where it runs, so a step for all must be repeated on each host. */
  readonly isLocal: boolean;
  /** As a word of a command. Null for etcdctl's default, the member on the same host. */
  readonly endpoints: string | null;
  ask(request: Request): Command;
  /**
   * `build` gets the start of an etcdctl command, and what must follow `endpoint …` or `defrag` for it to reach every member
   * that is asked. The command has no text where there is no etcdctl.
   */
  etcdctl(build: (etcdctl: string, reach: string) => string): Command;
}

function client(
  deployment: Deployment,
  endpoints: string | null,
  hosts: readonly string[],
  { isLocal = false, reach = "" } = {},
): Client {
  const etcdctl: Client["etcdctl"] = (build) =>
    deployment.etcdctl
      ? { text: build(deployment.etcdctl(endpoints), reach), needs: deployment.etcdctlNeeds }
      : { text: undefined };
  return {
    deployment,
    isLocal,
    endpoints,
    etcdctl,
    ask: (request) => deployment.ask?.(request, hosts) ?? etcdctl((start) => `${start} ${ARGUMENTS[request]}${reach}`),
  };
}

const LOOPBACK = /^(?:127\.[\d.]+|localhost|::1|0\.0\.0\.0|::)$/;
const isLoopback = (url: string | null): boolean => url !== null && LOOPBACK.test(hostAndPort(url)[0]);

/** Members on different hosts that all advertise their own loopback cannot be asked from one place, even with --cluster. */
function isLoopbackOnly(cluster: Cluster, deployment: Deployment): boolean {
  const servesOnlyItsHost = (subject: Subject): boolean => {
    const peerUrl = peerUrlOf(cluster, subject);
    return peerUrl !== null && !isLoopback(peerUrl) && isLoopback(clientUrlOf(cluster, subject));
  };
  return deployment.isLoopbackOnly ?? everyMember(cluster).some(servesOnlyItsHost);
}

function hostsOf(cluster: Cluster, subjects: readonly Subject[]): string[] {
  const urls = subjects.map((subject) => peerUrlOf(cluster, subject));
  return urls.every((url) => url !== null) ? urls.map((url) => hostAndPort(url)[0]) : [];
}

/** Asks one member, from its own host. Without a subject, that is any member. */
export function oneMember(cluster: Cluster, subject: Subject | undefined, label?: string): Client {
  const asked = subject ?? { id: null, label: "a healthy member", member: null };
  const deployment = deploymentOf(cluster, asked, { label, isAsked: true });
  const url = clientUrlOf(cluster, asked);
  const isUsable = url !== null && (asked.member !== null || !isLoopbackOnly(cluster, deployment));
  return client(deployment, isUsable ? shellWord(url) : null, hostsOf(cluster, [asked]));
}

/** Asks any one member, and one whose log was read if there is such. */
export function anyMember(cluster: Cluster, among: readonly Subject[] = everyMember(cluster)): Client {
  return oneMember(cluster, among.find(({ member }) => member && !member.runs.at(-1)?.end) ?? among[0]);
}

interface Reach {
  /** The cluster may have no quorum, which `member list` needs. */
  readonly isQuorumInDoubt?: boolean;
  /** This member is left out, and so are the learners, which answer few requests. */
  readonly without?: Subject;
}

/**
 * Asks each of these members, which are all of the cluster's but the one that `without` names. A comparison that asked
 * fewer could not disagree, so where the logs lack an address, the command takes the addresses from the member list, or
 * asks the operator for them.
 */
export function eachMember(
  cluster: Cluster,
  asked: readonly Subject[],
  { isQuorumInDoubt, without }: Reach = {},
): Client {
  const first = anyMember(cluster, asked);
  const { deployment } = first;
  const isKnown = isEveryMemberKnown(cluster);
  const hosts = isKnown ? hostsOf(cluster, asked) : [];
  if (isLoopbackOnly(cluster, deployment)) return client(deployment, null, hosts, { isLocal: true });
  if (isKnown && everyMember(cluster).length === 1) return first;
  const urls = uniq(asked.flatMap((subject) => clientUrlOf(cluster, subject) ?? []));
  if (isKnown && urls.length === asked.length) return client(deployment, shellWord(urls.join(",")), hosts);
  const hasClusterFlag = !isBefore(deployment.version, 3);
  if (!isQuorumInDoubt && !without && hasClusterFlag)
    return client(deployment, first.endpoints, hosts, { reach: " --cluster" });
  const list = first.etcdctl((start) => `${start} member list`).text;
  if (isQuorumInDoubt || !without?.id)
    return client(
      deployment,
      variable("ENDPOINTS", `the client URLs of all the ${without ? "other " : ""}members, with commas between`),
      hosts,
    );
  // A voter that never started has no client URL. Its peer URL stands in, so that it fails the check and is not left out.
  const voters = `awk -F', ' '$1 != "${without.id}" && $6 != "true" {split($5 == "" ? $4 : $5, url, ","); print url[1]}'`;
  return client(deployment, `"$(${list} | ${voters} | paste -sd, -)"`, hosts);
}

/** The start of a sentence about a step for every member: it says so where the step must be repeated. */
export function onEach({ isLocal }: Client, action: string): string {
  return isLocal ? `On each member's host in turn, ${action}` : action.charAt(0).toUpperCase() + action.slice(1);
}

/** For each member that is asked, a line with its revision. */
export function revisions(etcdctl: string, reach = ""): string {
  return `${etcdctl} endpoint status${reach} -w fields | awk '/"Revision"/ {print $3}'`;
}

export function saveSnapshot({ deployment, etcdctl }: Client): Command {
  const { backupFolder, snapshotFolder, dataFolder } = deployment;
  const name = `etcd-backup-${STAMP}.db`;
  return (
    deployment.saveSnapshot ??
    etcdctl((start) =>
      snapshotFolder
        ? `file=${name} && ${start} snapshot save ${backupFolder}"$file" && mkdir -p ${snapshotFolder} && mv ${dataFolder}/"$file" ${snapshotFolder}/`
        : `${start} snapshot save ${backupFolder}${name}`,
    )
  );
}

export const hasLearners = ({ version }: Deployment): boolean => !isBefore(version, 4);
