/** Replacing a member from the others. Nothing is lost, because they hold every committed write. */

import type { Cluster } from "../diagnose/cluster.ts";
import { hostAndPort, peerUrlOf } from "../diagnose/members/addresses.ts";
import type { Subject } from "../diagnose/types.ts";
import { shellWord } from "../text/safe.ts";
import type { Steps } from "./advisers.ts";
import { checkMembers } from "./checks.ts";
import { type Client, eachMember, hasLearners, oneMember, saveSnapshot } from "./client.ts";
import { deploymentOf } from "./deployments/index.ts";
import { on, setDataAside } from "./deployments/shared/actions.ts";
import type { Deployment, Replacement } from "./deployments/shared/deployment.ts";
import { isNeededForQuorum, othersPresent } from "./guard.ts";
import { avoid, change, destructive, keepCopy, type NextStep, read, variable } from "./steps.ts";

const TRY_AGAIN = "etcd refuses this until the members have been connected for 5 s: try it again.";

interface Circumstances {
  readonly isRemovedAlready?: boolean;
  /** A CORRUPT alarm stands, which is disarmed as soon as the member is out. */
  readonly isUnderAlarm?: boolean;
}

/** How the cluster knows the member, as words of a command. */
interface Identity {
  readonly id: string;
  readonly name: string;
  readonly peerUrl: string;
  readonly peerHost: string;
  /** Reads what the logs do not say, before the removal erases it. */
  readonly lookUp: NextStep | null;
}

function identityOf(cluster: Cluster, subject: Subject, healthy: Client, isRemovedAlready: boolean): Identity {
  const { id, label } = subject;
  const name = subject.member?.name?.replace(/^-+/, "");
  const peerUrl = peerUrlOf(cluster, subject);
  const column = (start: string, number: number): string =>
    `"$(${start} member list | awk -F', ' '$1 == "${id}" {print $${number}}')"`;
  const intoVariables = healthy.etcdctl(
    (start) => `NAME=${column(start, 3)} && PEER_URL=${column(start, 4)} && echo "$NAME $PEER_URL"`,
  );
  const lookUp =
    id && intoVariables.text
      ? read(
          on(
            healthy.deployment,
            `read the name and peer URL of ${label}, which its removal erases. Keep this shell for the later steps.`,
          ),
          intoVariables,
        )
      : read(
          on(healthy.deployment, `note the ID, name and peer URL of ${label}, which its removal erases.`),
          healthy.ask("members"),
        );
  return {
    id: id ?? variable("ID", "the ID in the member list"),
    name: name ? shellWord(name) : variable("NAME", "the name of the member"),
    peerUrl: peerUrl ? shellWord(peerUrl) : variable("PEER_URL", "the peer URL of the member"),
    peerHost: peerUrl
      ? shellWord(hostAndPort(peerUrl)[0])
      : variable("PEER_ADDRESS", "the address in the peer URL of the member"),
    lookUp: isRemovedAlready || (id && name && peerUrl) ? null : lookUp,
  };
}

/** A learner neither saves a snapshot nor changes the membership. */
function otherVoters(cluster: Cluster, subject: Subject): Subject[] {
  return othersPresent(cluster, subject).filter(
    ({ id }) => !cluster.members.some(({ raft }) => raft.learners.includes(id ?? "")),
  );
}

function checkOthers(cluster: Cluster, subject: Subject, isUnderAlarm: boolean): NextStep {
  const client = eachMember(cluster, otherVoters(cluster, subject), { without: subject });
  const action = `check that the other members have a quorum without ${subject.label}. Do not go on unless they`;
  const check = client.isLocal ? `On each other member's host, ${action}` : on(client.deployment, action);
  // Under an alarm, `endpoint health` calls every member unhealthy.
  return isUnderAlarm
    ? read(`${check} answer, with no error but the alarm.`, client.ask("status"))
    : read(`${check} are healthy.`, client.ask("health"));
}

/** A voter that is added raises the quorum before it runs, which stops a cluster that has one voter left. A learner does not. */
function joining(healthy: Client, { name, peerUrl }: Identity, label: string): Pick<Replacement, "add" | "promote"> {
  const { deployment, etcdctl } = healthy;
  const add = (flag: string) => etcdctl((start) => `${start} member add ${name}${flag} --peer-urls=${peerUrl}`);
  if (!hasLearners(deployment))
    return {
      add: change(
        on(
          deployment,
          `add ${label} as a new member. This version has no learners, so it counts towards the quorum at once: start it without delay. ${TRY_AGAIN}`,
        ),
        add(""),
      ),
      promote: [],
    };
  const learner = (start: string): string =>
    `${start} member list | awk -F', ' -v url=${peerUrl} '$4 == url {print $1}'`;
  return {
    add: change(on(deployment, `add ${label} as a learner, which has no vote yet. ${TRY_AGAIN}`), add(" --learner")),
    promote: [
      change(
        on(deployment, `make ${label} a voter. etcd refuses this until it has caught up: try it again.`),
        etcdctl((start) => `${start} member promote "$(${learner(start)})"`),
      ),
    ],
  };
}

/** The removal comes before the stop, because etcd refuses a removal that would cost the quorum, and nothing refuses a stop. */
function inUsualOrder(deployment: Deployment, { remove, add, promote }: Replacement): NextStep[] {
  const { label, stop, start, flagPlace, stoppedFlagPlace = flagPlace } = deployment;
  return [
    ...remove(),
    stop,
    setDataAside(deployment),
    add,
    change(
      `On ${label}, set --initial-cluster to the ETCD_INITIAL_CLUSTER that member add printed, and --initial-cluster-state to existing, in ${stoppedFlagPlace}.`,
    ),
    start,
    ...promote,
  ];
}

/** Only for a member whose data is proven lost or damaged. Where the logs show no quorum without it, nothing is removed. */
export function replaceMember(
  cluster: Cluster,
  subject: Subject,
  { isRemovedAlready = false, isUnderAlarm = false }: Circumstances = {},
): Steps {
  const { label } = subject;
  if (isNeededForQuorum(cluster, subject, isRemovedAlready))
    return [
      checkMembers(cluster, { isQuorumInDoubt: true }),
      avoid(
        `Do not replace ${label} yet: the logs show no quorum without it. Bring the others back first, and leave every data folder as it is. If a majority has lost its data, see docs/recovery.md.`,
      ),
    ];
  const deployment = deploymentOf(cluster, subject);
  const healthy = oneMember(cluster, otherVoters(cluster, subject)[0]);
  const there = healthy.deployment;
  const identity = identityOf(cluster, subject, healthy, isRemovedAlready);
  const byId = there.removeMember?.(identity.id) ?? healthy.etcdctl((start) => `${start} member remove ${identity.id}`);
  const disarm = change(on(there, "let requests in again, as the members that are left agree."), healthy.ask("disarm"));
  const replacement: Replacement = {
    healthy: there,
    peerHost: identity.peerHost,
    isRemovedAlready,
    remove: (command = byId) => [
      ...(isRemovedAlready ? [] : [destructive(on(there, `remove ${label} from the cluster. ${TRY_AGAIN}`), command)]),
      ...(isUnderAlarm ? [disarm] : []),
    ],
    ...joining(healthy, identity, label),
  };
  const notKnown =
    "The log does not show how etcd is run here. If an installer or an operator manages the members, use its procedure from here on.";
  return [
    identity.lookUp,
    checkOthers(cluster, subject, isUnderAlarm),
    keepCopy(on(there, "save a snapshot of the cluster's data. Do not go on if this fails."), saveSnapshot(healthy)),
    deployment.name === null && read(notKnown),
    ...(deployment.replace?.(replacement) ?? inUsualOrder(deployment, replacement)),
  ];
}
