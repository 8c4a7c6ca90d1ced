import { isFirstHand } from "../../../cluster/condition.ts";
import { historyOfMember, leaderAt } from "../../../cluster/history.ts";
import { ELECTION_MS } from "../../../cluster/margins.ts";
import { spansIn } from "../../../cluster/spans.ts";
import { SECOND_MS } from "../../../text/format.ts";
import { subjectById, subjectOf } from "../../cluster.ts";
import { secondVoterAdded, waitInWords } from "../availability/second-voter.ts";
import { defineCause } from "../define.ts";
import { hasPeers, requestsInWords, type StallCause, slownessEvidence, slownessInWords } from "./stall.ts";

/** Among this many slow requests, a stalling host would have left a sign of its own. */
const ENOUGH_REQUESTS = 10;

/** Members that only wait for raft. From a follower, a stalled leader looks just like a slow network. */
const mayExplainStall: StallCause = (stall) => {
  const { cluster, members, whole } = stall;
  const [first] = members;
  if (!first || !(cluster.members.length > 1 || members.some(({ member }) => hasPeers(member)))) return null;
  const who = members.length === 1 ? first.member.label : "The cluster";
  const common = { subject: members.length === 1 ? subjectOf(first.member) : null } as const;
  const opening = `${who} ${slownessInWords(stall)} waiting for peers (${requestsInWords(whole)})`;
  // The new voter came soon enough for the leader not to step down.
  const added = secondVoterAdded(cluster.members, stall.startMs - ELECTION_MS, stall.startMs + SECOND_MS);
  if (added)
    return {
      ...common,
      confidence: "likely",
      summary: `${opening}: ${waitInWords(cluster, added, true)}.`,
      evidence: [added.line, ...slownessEvidence(whole)],
      remedy: { for: "second-voter", voter: subjectById(cluster, added.id), isAwaited: false },
    };
  const leader = historyOfMember(cluster.history, leaderAt(cluster.history, stall.startMs));
  const sawLeader = !!leader?.member && spansIn(leader.spans, stall).some(isFirstHand);
  // Without traces, as under capnslog, even the wait for raft is an inference.
  const isSure =
    sawLeader && whole.worst.some(({ raftWaitMs }) => raftWaitMs !== null) && whole.counts.requests >= ENOUGH_REQUESTS;
  const doubt = sawLeader
    ? "a slow network, or slow WAL syncs, which are logged only over 1s"
    : `a slow network, or a stall on the leader, whose log ${leader?.member ? "does not reach back that far" : "was not read"}`;
  const reason = isSure ? "the leader's log shows no stall, which points to the network" : doubt;
  return {
    ...common,
    confidence: isSure ? "likely" : "possible",
    summary: `${opening}: ${reason}.`,
    evidence: slownessEvidence(whole),
    remedy: { for: "peer-latency", subject: subjectOf(first.member), wasLeaderRead: sawLeader },
  };
};

export const peerLatency = defineCause({
  id: "peer-latency",
  title: "peer latency",
  election: "held-up",
  isOnlyWaiting: true,
  mayExplainStall,
});
