import type { Fact, FactOf } from "../facts.ts";
import { hexId, idField } from "../formats/record.ts";
import { type Groups, ID, type MessageRow, OTHER } from "./row.ts";

/** The raft library starts its messages with the ID of the member that writes them. */
function raftRow(
  meaning: string,
  pattern: string,
  example: string,
  fact: (groups: Groups) => Fact,
  opening = "",
): MessageRow {
  return {
    patterns: [new RegExp(`^${opening.replace(".", "\\.")}${ID} ${pattern}`)],
    meaning,
    examples: [`${opening}a1 ${example}`],
    fact: (_, groups) => fact(groups.slice(2)),
    details: (_, [, id]) => ({ id }),
  };
}

function leaderless(sign: FactOf<"leaderless">["sign"]): (groups: Groups) => Fact {
  return ([term]) => ({ kind: "leaderless", sign, term: term ? Number(term) : null });
}

function decimalIds(text: string, list: RegExp): string[] {
  return (list.exec(text)?.[1] ?? "").split(" ").filter(Boolean).map(hexId);
}

const NODE = "raft.node: ";

export const raftRows: readonly MessageRow[] = [
  raftRow(
    "This member's raft role changed.",
    String.raw`became (leader|follower|pre-candidate|candidate) at term (\d+)`,
    "became leader at term 2",
    ([role, term]) => ({
      kind: "role",
      role: role as FactOf<"role">["role"],
      term: Number(term),
    }),
  ),
  raftRow(
    "This member learned who leads.",
    String.raw`elected leader ${ID} at term (\d+)`,
    "elected leader b2 at term 2",
    ([leader = "", term]) => ({ kind: "leader", leader, previous: null, term: Number(term) }),
    NODE,
  ),
  raftRow(
    "Leadership moved to another member.",
    String.raw`changed leader from ${ID} to ${ID} at term (\d+)`,
    "changed leader from a1 to b2 at term 2",
    ([previous = "", leader = "", term]) => ({ kind: "leader", leader, previous, term: Number(term) }),
    NODE,
  ),
  raftRow(
    "This member no longer knows of a leader.",
    String.raw`lost leader ${ID} at term (\d+)`,
    "lost leader b2 at term 2",
    ([previous = "", term]) => ({ kind: "leader", leader: null, previous, term: Number(term) }),
    NODE,
  ),
  raftRow(
    "This member hears no leader, and asks for votes.",
    String.raw`is starting a new election(?: at term (\d+)$)?`,
    "is starting a new election at term 2",
    leaderless("campaign"),
  ),
  raftRow(
    "The leader could not reach a majority, and gave up the lead.",
    "stepped down to follower since quorum is not active",
    "stepped down to follower since quorum is not active",
    leaderless("stepped-down"),
  ),
  raftRow(
    "A request was dropped, as there is no leader.",
    "no leader at term",
    "no leader at term 2; dropping proposal",
    leaderless("refused"),
  ),
  raftRow(
    "This member votes for a peer, which it does only while it has no leader.",
    String.raw`\[logterm: [^\]]{1,100}\] cast MsgVote for `,
    "[logterm: 2, index: 9, vote: 0] cast MsgVote for b2 [logterm: 2, index: 9] at term 3",
    leaderless("voted"),
  ),
  raftRow(
    "A vote arrived after its election was over.",
    String.raw`\[term: \d+\] ignored a Msg(?:Pre)?VoteResp message with lower term`,
    "[term: 3] ignored a MsgVoteResp message with lower term",
    leaderless("late-vote"),
  ),
  raftRow(
    "Leadership is being handed over.",
    String.raw`\[term \d+\] (?:starts to transfer leadership|received MsgTimeoutNow)`,
    "[term 2] starts to transfer leadership to b2",
    () => ({
      kind: "transfer",
    }),
  ),
  // In a joint configuration the first list is the incoming one.
  raftRow(
    "The voters and learners, as raft now has them.",
    "switched to configuration (.{0,2000})",
    "switched to configuration voters=(161)",
    ([lists = ""]) => ({
      kind: "configuration",
      voters: decimalIds(lists, /voters=\(([\d ]*)\)/),
      learners: decimalIds(lists, /learners=\(([\d ]*)\)/),
    }),
  ),
  {
    patterns: [
      new RegExp(String.raw`^${ID} \[logterm: [^\]]{1,100}\] ignored Msg(?:Pre)?Vote from (?<peer>[0-9a-f]{1,16}) `),
    ],
    meaning: "A peer hears no leader and asks for votes, while this member still has one.",
    examples: ["a1 [logterm: 8, index: 9, vote: a1] ignored MsgPreVote from b2 [logterm: 8, index: 7] at term 8"],
    signal: "peer-campaign",
    detail: "",
    details: (_, [, id]) => ({ id }),
  },
  raftRow(
    "This member asks a peer for its vote.",
    String.raw`\[logterm: (\d+), index: \d+\] sent Msg(?:Pre)?Vote request(?: to ${ID} at term (\d+))?`,
    "[logterm: 2, index: 9] sent MsgVote request to b2 at term 3",
    ([lastTerm, to = null, term]) => ({
      kind: "vote-request",
      to,
      term: term ? Number(term) : null,
      lastTerm: Number(lastTerm),
    }),
  ),
  raftRow(
    "This member was given a vote, which may be its own.",
    `received MsgVoteResp from ${ID} `,
    "received MsgVoteResp from b2 at term 3",
    ([from = ""]) => ({ kind: "vote", from }),
  ),
  raftRow(
    "A step of an election.",
    String.raw`(?:\[(?:logterm|term|quorum)|received Msg|has received )`,
    "has received 2 MsgVoteResp votes",
    () => OTHER,
  ),
  {
    // 3.3 and older log no configuration.
    patterns: [new RegExp(String.raw`^newRaft ${ID} \[peers: \[([0-9a-f,]{0,1000})\]`)],
    meaning: "Raft is starting with these voters.",
    examples: ["newRaft a1 [peers: [a1,b2], term: 4]"],
    fact: (_, [, , ids = ""]) => ({ kind: "voters", ids: ids.split(",").filter(Boolean) }),
    details: ({ message }, [, id]) => {
      const index = /lastindex: (\d+),/.exec(message)?.[1];
      return { id, lastIndex: index ? { of: "wal", index: Number(index) } : null };
    },
  },
  {
    messages: [
      "skipped leadership transfer for single voting member cluster",
      "skipped leadership transfer for single member cluster",
    ],
    meaning: "This member is stopping, and is the only voter.",
    fact: () => ({ kind: "voters", ids: null }),
  },
  {
    messages: ["updated cluster version"],
    patterns: [/^updated the cluster version from (\S{1,20}) to/],
    meaning: "The cluster now uses the features of its oldest member's version.",
    examples: ["updated the cluster version from 3.0 to 3.4"],
    fact: ({ fields }, [, from]) => ((from ?? fields.text("from")) === "3.0" ? { kind: "cluster-formed" } : OTHER),
  },
  {
    messages: ["skipped leadership transfer; local server is not leader"],
    meaning: "This member is stopping, and had no lead to hand over.",
    fact: ({ fields }) => {
      const leader = idField(fields, "current-leader-member-id");
      return leader ? { kind: "leader", leader, previous: null, term: null } : OTHER;
    },
  },
];
