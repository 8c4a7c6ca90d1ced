import { spansLog } from "../../../cluster/evidence/peer-views.ts";
import type { Member } from "../../../store/selectors/members.ts";
import { formatSpan, MINUTE_MS, plural, SECOND_MS, shortId } from "../../../text/format.ts";
import { subjectById, subjectOf } from "../../cluster.ts";
import { defineCause } from "../define.ts";
import type { Account, Occurrence } from "../when-logged.ts";
import { whenLogged } from "../when-logged.ts";
import { forcedClusters, stoppedAsRemoved } from "./removals.ts";

/** While a member joins or leaves, the others disagree about it for a few seconds. */
const SETTLING_MS = 15 * SECOND_MS;
/** A new learner has an image to pull and a snapshot to receive. */
const CATCHING_UP_MS = MINUTE_MS;
const MIN_REFUSALS = 3;

function idMismatch({ member, signal, lengthMs, count, fillsLog }: Occurrence): Account | null {
  // Peers redial ten times a second, so a real mismatch is never a line or two.
  if (count < 10 && lengthMs < SETTLING_MS && !fillsLog) return null;
  const subject = subjectOf(member);
  const expected = signal.fields.expected ? `member ${shortId(signal.fields.expected)}` : "another member";
  return {
    subject,
    reason: "id-mismatch",
    rootOf: ["no-quorum", "partition"],
    summary: `The peers expect ${expected} at the address of ${member.label}, whose data says that it is ${member.id ? shortId(member.id) : "another"}: it runs on an old data folder, or was started afresh.`,
    remedy: { for: "id-mismatch", subject },
  };
}

/** A stream from its own ID is never part of a join, so one line is enough. */
function dialsItself(member: Member): Account {
  return {
    subject: subjectOf(member),
    reason: "id-mismatch",
    rootOf: ["no-quorum", "partition", "member-down"],
    summary: `${member.label} reaches itself when it dials a peer: the list of members has another member at its own peer URL.`,
    remedy: { for: "unknown-peer", subject: subjectOf(member) },
  };
}

function unknownPeer({ cluster, member, signal, lengthMs, count, fillsLog }: Occurrence): Account | null {
  if (signal.peer !== null && signal.peer === member.id) return dialsItself(member);
  // Each start turns a peer away a few times before the list is loaded. One that is really unknown redials without a break.
  const isSteady = lengthMs >= CATCHING_UP_MS && count >= lengthMs / SECOND_MS;
  if (!isSteady && !fillsLog) return null;
  const peer = signal.peer ? subjectById(cluster, signal.peer).label : "a peer";
  return {
    subject: subjectOf(member),
    reason: "id-mismatch",
    summary: `For ${formatSpan(lengthMs)}, ${member.label} turned away ${peer}, which is not in its list of members.`,
    remedy: { for: "unknown-peer", subject: subjectOf(member) },
  };
}

function removedPeer({ cluster, member, signal, lengthMs }: Occurrence): Account | null {
  // A member that has just been removed calls for a moment longer, and then the log shows that removal too.
  const isAllThereIs =
    spansLog(member, { startMs: signal.startMs, endMs: signal.lastMs }) &&
    member.streams.every(({ raft }) => raft.removals.length === 0);
  if ((lengthMs < CATCHING_UP_MS && !isAllThereIs) || !signal.peer) return null;
  const subject = subjectById(cluster, signal.peer);
  return {
    subject,
    reason: "member-removed",
    severity: "info",
    outlastsSubject: true,
    summary: `${subject.label} was removed from the cluster, and kept trying to connect for ${formatSpan(lengthMs)}.`,
    remedy: { for: "removed-peer", subject },
  };
}

function stuckLearner({ cluster, member, lengthMs, count, fillsLog }: Occurrence): Account | null {
  if (lengthMs < CATCHING_UP_MS && !fillsLog) return null;
  const id = member.raft.learners.at(-1) ?? member.streams.flatMap(({ peers }) => peers.awaited).at(-1);
  const learner = id ? subjectById(cluster, id) : null;
  return {
    subject: learner,
    reason: "learner-stuck",
    summary: `The learner${learner ? `, ${learner.label},` : ""} has not caught up: its promotion was refused ${count} times in ${formatSpan(lengthMs)}.`,
    remedy: { for: "learner-stuck", learner, leader: subjectOf(member) },
  };
}

function refusedChange({ member, signal, count }: Occurrence): Account {
  return {
    subject: null,
    reason: "change-refused",
    severity: count >= MIN_REFUSALS ? "warning" : "info",
    summary: `${member.label} refused ${plural(count, "change")} of membership: ${signal.detail}.`,
    remedy: { for: "change-refused" },
  };
}

/** k3s asks every 5 s, and a reset of the cluster mends the address within a few tries. */
function unlistedAddress(found: Occurrence): Account | null {
  const { member, signal, logged, count } = found;
  const { isCleared, lastMs } = logged.at(-1)?.signal ?? signal;
  const hasStartedSince = member.runs.some(
    (run) => run.first.atMs > lastMs && run.lastMs - (run.servingMs ?? run.lastMs) >= SETTLING_MS,
  );
  const ongoing = found.ongoing && !isCleared && !hasStartedSince;
  if (count < MIN_REFUSALS && !ongoing) return null;
  const { name = "", listed = "" } = signal.fields;
  const entries = listed.split(" ");
  const listedUrl = entries.find((entry) => entry.startsWith(`${name}=`))?.slice(name.length + 1) ?? null;
  const entry = listedUrl ? `${name} at ${listedUrl}` : `no member called ${name}`;
  const subject = subjectOf(member);
  return {
    subject,
    reason: "id-mismatch",
    severity: "critical",
    ongoing,
    summary: ongoing
      ? `The cluster lists ${entry}, while that server is now ${signal.detail}, so k3s does not finish its start there.`
      : `The cluster listed ${entry}, while that server was ${signal.detail}, which held up k3s's start there.`,
    remedy: { for: "unlisted-address", subject, listedUrl },
  };
}

const RULES = [
  ["id-mismatch", idMismatch],
  ["unlisted-address", unlistedAddress],
  ["unknown-peer", unknownPeer],
  ["removed-peer", removedPeer],
  ["learner-not-ready", stuckLearner],
  ["change-refused", refusedChange],
] as const;

export const membership = defineCause({
  id: "membership",
  title: "membership",
  isNeverCleared: true,
  detect: (cluster) => [
    ...forcedClusters(cluster),
    ...stoppedAsRemoved(cluster),
    ...RULES.flatMap(([id, explain]) =>
      whenLogged(id, { severity: "warning", overAfterMs: MINUTE_MS, isPerMember: id !== "removed-peer", explain })(
        cluster,
      ),
    ),
  ],
});
