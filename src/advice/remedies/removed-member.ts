/** A member that fails to start because it was removed, and that may have been added again since. */

import { historyOfMember } from "../../cluster/history.ts";
import { SAME_MOMENT_MS } from "../../cluster/margins.ts";
import { type Cluster, subjectById } from "../../diagnose/cluster.ts";
import { everyOther, peerUrlOf } from "../../diagnose/members/addresses.ts";
import type { Subject } from "../../diagnose/types.ts";
import { wasServing } from "../../store/process/runs.ts";
import { signalsOf } from "../../store/selectors/signals.ts";
import type { Steps } from "../advisers.ts";
import { listMembers } from "../checks.ts";
import { replaceMember } from "../replace.ts";
import { avoid, read } from "../steps.ts";
import type { Failure } from "./failure.ts";

/** The member that the peers have asked for at this one's address, in the run that failed last. */
function expectedInItsPlace({ cluster, subject: { member } }: Failure): Subject | null {
  const sinceMs = member?.runs.at(-1)?.first.atMs ?? 0;
  const mismatch = signalsOf(member, "id-mismatch").findLast(({ lastMs }) => lastMs >= sinceMs);
  const id = mismatch?.fields.expected ?? "";
  return /^[0-9a-f]{1,16}$/.test(id) ? subjectById(cluster, id) : null;
}

function wereVotersTogether({ members }: Cluster, one: Subject, other: Subject): boolean {
  return members
    .flatMap(({ streams }) => streams.flatMap(({ raft }) => raft.configurations))
    .some(({ voters }) => [one, other].every(({ id }) => voters.includes(id ?? "")));
}

/** The entry that the cluster has had at this member's address since it was added again. */
function successorOf(failure: Failure): Subject | null {
  const { cluster, subject } = failure;
  const peerUrl = peerUrlOf(cluster, subject);
  const listed = everyOther(cluster, subject).filter((other) => peerUrl && peerUrlOf(cluster, other) === peerUrl);
  const expected = expectedInItsPlace(failure);
  // A member that has an address of its own was only dialled wrongly.
  const unlisted = expected && !expected.member && peerUrlOf(cluster, expected) === null ? [expected] : [];
  return [...listed, ...unlisted].find((other) => !wereVotersTogether(cluster, subject, other)) ?? null;
}

/** The peers may take the removed member's own answers for its successor's, so only a later sign of life counts. */
function hasRun({ cluster, subject }: Failure, { id, member }: Subject): boolean {
  const history = historyOfMember(cluster.history, id);
  const answeredMs = history?.views.returnsMs ?? [];
  const servedMs = history?.spans.flatMap(({ condition, aliveMs }) => (condition === "serving" ? aliveMs : [])) ?? [];
  const afterMs = (subject.member?.lastMs ?? 0) + SAME_MOMENT_MS;
  return !!member?.runs.some(wasServing) || [...answeredMs, ...servedMs].some((atMs) => atMs > afterMs);
}

export function removedMember(failure: Failure): Steps {
  const { cluster, subject, ongoing } = failure;
  const { label } = subject;
  const successor = ongoing ? successorOf(failure) : null;
  if (!successor)
    return [
      read(
        `If ${label} was meant to leave, stop what starts it, and do nothing more. If not, find what removed it: kubeadm reset and some charts' preStop hooks do.`,
      ),
      ...(ongoing ? replaceMember(cluster, subject, { isRemovedAlready: true }) : []),
    ];
  const { id } = successor;
  if (hasRun(failure, successor))
    return [
      listMembers(cluster, subject, `see that ${id} is listed as started: ${label} was added again under that ID.`),
      avoid(
        `Do not remove ${id} or erase its data because of this log, which comes from the data that ${label} had before. Read its newest log instead.`,
      ),
    ];
  // etcd refuses to add a peer URL twice, so the entry that never started goes first.
  return [
    listMembers(
      cluster,
      subject,
      `see that ${id} is listed as unstarted: ${label} was added again under that ID, but starts on its old data. Do not go on if it has started.`,
    ),
    ...replaceMember(cluster, { ...subject, id }),
  ];
}
