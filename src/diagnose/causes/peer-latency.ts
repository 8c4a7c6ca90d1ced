import { leaderAt, subjectOf } from "../cluster.ts";
import { ALL_LOGS, MEASURE } from "../commands.ts";
import { hasPeers, requestsInWords, type StallCause, slownessEvidence, slownessInWords } from "../stall.ts";

/** Among this many slow requests, a stalling host would have left a sign of its own. */
const ENOUGH_REQUESTS = 10;

/** Members that only wait for raft. From a follower, a stalled leader looks just like a slow network. */
export const peerLatency: StallCause = (stall) => {
  const { cluster, members, whole } = stall;
  const [first] = members;
  if (!first || !(cluster.members.length > 1 || members.some(({ member }) => hasPeers(member)))) return null;
  const leader = leaderAt(first.member, stall.startMs);
  const sawLeader = cluster.members.some(({ id }) => id !== null && id === leader);
  const who = members.length === 1 ? first.member.label : "The cluster";
  // Without traces, as under capnslog, even the wait for raft is an inference.
  const isSure =
    sawLeader && whole.worst.some(({ raftWaitMs }) => raftWaitMs !== null) && whole.counts.requests >= ENOUGH_REQUESTS;
  const doubt = sawLeader
    ? "the network, or WAL syncs too short to be logged"
    : "the network is slow, or a leader whose log was not read";
  const reason = isSure ? "the leader's log shows no stall, which points to the network" : doubt;
  const network = {
    advice: "Measure the round trip and loss between the members: it should stay well under the 100ms heartbeat.",
    command: "ping -c 20 PEER_ADDRESS",
  };
  return {
    cause: "peer-latency",
    confidence: isSure ? "likely" : "possible",
    subject: members.length === 1 ? subjectOf(first.member) : null,
    summary: `${who} ${slownessInWords(stall)} waiting for peers (${requestsInWords(whole)}): ${reason}.`,
    evidence: slownessEvidence(whole),
    nextSteps: [
      ...(sawLeader ? [] : [ALL_LOGS]),
      network,
      { ...MEASURE, advice: "Rule out WAL syncs of under a second, which leave no line." },
    ],
  };
};
