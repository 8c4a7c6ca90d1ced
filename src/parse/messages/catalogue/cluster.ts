import type { MessageRow } from "../row.ts";
import { rows } from "./rows.ts";

/** Membership, snapshots for peers, and messages between the members. */
export const clusterCatalogue: readonly MessageRow[] = [
  ...rows(
    { when: /too many learner/ },
    {
      "A member could not be added, because an earlier learner must be promoted or removed first.": [
        "Validation on configuration change failed",
      ],
    },
  ),
  ...rows(
    { signal: "id-mismatch", fields: { expected: "remote-peer-id-header" }, detail: "", field: "" },
    {
      "A peer expects another member at this address.": [
        "ignored streaming request; ID mismatch",
        "streaming request ignored (ID mismatch got <expected> want",
      ],
      "A raft message was meant for another member ID than this one's.": ["rejected Raft message to mismatch member"],
    },
  ),
  ...rows(
    { signal: "unknown-peer" },
    {
      "A peer that connects is not in this member's list. It is normal for a moment while a member joins.": [
        "failed to find remote peer in cluster",
        "failed to find member <peer> in cluster",
      ],
    },
  ),
  ...rows(
    { signal: "removed-peer" },
    {
      "A member that was removed is still running.": [
        "rejected stream from remote peer because it was removed",
        "rejected Raft message from removed member",
        "rejected the stream from peer <peer> since it was removed",
        "reject message from removed member <peer>",
      ],
    },
  ),
  ...rows(
    { signal: "learner-not-ready" },
    {
      "A learner cannot be promoted until it has caught up. It is normal for a few seconds of a join.": [
        "rejecting promote learner: learner is not ready",
      ],
    },
  ),
  ...rows(
    { signal: "learner-not-ready", when: /in sync with leader|not ready/ },
    {
      "A learner cannot be promoted until it has caught up.": ["failed to promote a member"],
    },
  ),
  ...rows(
    { signal: "change-refused" },
    {
      "A change of membership was refused, because it could cost the quorum.": [
        "rejecting member add request; *",
        "rejecting member promote request; *",
        "rejecting member remove request; *",
        "rejecting member add; *",
        "rejecting member remove; *",
        "rejecting member promote; *",
        "not enough started members, rejecting *",
        "not healthy for reconfigure, rejecting *",
        "reconfigure breaks active quorum, rejecting *",
      ],
      "A change of membership failed.": [
        "failed to add a member",
        "failed to remove a member",
        "failed to update a member",
        "failed to promote a member",
      ],
    },
  ),
  ...rows(
    { signal: "snapshot-transfer", fields: { size: "size" } },
    {
      "The database could not be sent to a member that needs it to catch up.": [
        "failed to send database snapshot",
        "database snapshot [index: *, to: <peer>] failed to be sent out (<detail>)",
      ],
      "This member could not store the database that the leader sent.": [
        "failed to save incoming database snapshot",
        "failed to save KV snapshot (<detail>)",
      ],
    },
  ),
  ...rows(
    { signal: "overload" },
    {
      "Messages to a peer are dropped, as it or the link to it is too slow.": [
        "dropped internal Raft message since sending buffer is full*",
        "dropped Raft message since sending buffer is full*",
        "dropped internal raft message to <peer> since * buffer is full",
      ],
      "Messages from a peer are dropped, as this member's raft cannot keep up.": [
        "dropped internal Raft message since receiving buffer is full*",
        "dropped Raft message since receiving buffer is full*",
        "dropped internal raft message from <peer> since receiving buffer is full",
      ],
      "This member's raft is stuck, and misses its ticks.": [
        "<id> A tick missed to fire",
        "A tick missed to fire*",
        "<id> (leader *) A tick missed to fire",
      ],
      "The loop that answers reads is stuck.": ["timed out sending read state"],
    },
  ),
  ...rows(
    { signal: "corruption" },
    {
      "A follower's revision is ahead of the leader's, so their data differ. This raises the CORRUPT alarm.": [
        "revision from follower must be less than or equal to leader's",
        "compact revision from follower must be less than or equal to leader's",
        "revision * from member <peer>, expected at most",
        "compact revision * from member <peer>, expected at most",
      ],
      "The members' hashes differ, and no majority agrees on one.": [
        "Detected compaction hash mismatch but cannot identify*",
      ],
    },
  ),
  ...rows(
    {},
    {
      "This member's data differ from its peers', so it will not start.": ["checkInitialHashKV failed"],
      "The members' hashes could not be compared.": [
        "failed to check hash KV",
        "failed hash kv request",
        "failed to get hashKV",
        "failed to marshal hashKV response",
        "failed to unmarshal request",
      ],
      "A peer whose hash was asked for belongs to another cluster.": ["cluster ID mismatch"],
      "A snapshot for a peer was cut off while it was being read.": ["failed to send database snapshot to writer"],
      "A peer did not answer when asked for the list of members.": [
        "failed to get cluster response",
        "could not get cluster response from *",
        "failed to get cluster from remote peers",
      ],
      "A peer's answer could not be read: something other than etcd may listen there.": [
        "failed to read body of cluster response",
        "failed to unmarshal cluster response",
        "failed to parse cluster ID",
        "failed to read body of response",
        "failed to unmarshal response",
        "failed to convert response",
        "failed to parse server version of remote member",
        "failed to parse cluster version of remote member",
      ],
      "A raft message from a peer was cut off or is not one.": [
        "failed to read Raft message",
        "failed to unmarshal Raft message",
        "failed to decode Raft message",
        "unexpected Raft message type",
        "failed to parse path into ID",
        "failed to read raft message*",
      ],
      "Raft did not take a peer's message, as when this member is stopping.": [
        "failed to process Raft message",
        "failed to process raft message*",
      ],
      "A peer refused a raft message.": ["request sent was ignored by peer"],
      "Redialling a peer is being slowed down.": ["rate limit on stream reader with remote peer"],
      "A peer cannot be probed, as its URL is not valid.": ["failed to add peer into prober"],
      "A planned stop could not hand the lead over, so it costs an election.": [
        "leadership transfer failed",
        "<id> failed to transfer leadership",
      ],
      "A change of membership was not valid, such as an address that is in use, and was not applied.": [
        "Validation on configuration change failed",
      ],
      "The record of the members was out of date, and is being repaired.": [
        "Syncing member in v3store",
        "Removing zombie member from v3store",
      ],
      "The record of the members could not be repaired. Look at it before an upgrade to 3.6.": [
        "Failed to sync learner promotion for v3store",
        "failed to delete zombie member from backend",
      ],
      "The cluster's version could not be worked out or stored.": [
        "failed to update cluster version",
        "Failed to monitor cluster version",
        "error updating cluster version*",
      ],
      "A downgrade was refused, or could not be ended.": [
        "reject downgrade request",
        "failed to cancel downgrade",
        "Cannot downgrade from *",
        "Changing major storage version is not supported",
      ],
      "Raft met a state that it should never be in. Report it to etcd.": [
        "<id> attempted to restore snapshot",
        "<id> invalid format of MsgReadIndexResp",
        "pending MsgReadIndex should be released*",
      ],
    },
  ),
  ...rows(
    { isFailure: true },
    {
      "A peer's version is too far from this one's for them to work together.": [
        "cluster version of remote member is not compatible; *",
        "failed to check version compatibility",
        "failed version compatibility check",
        "request sent was ignored by remote peer due to server version incompatibility",
        "request version incompatibility*",
        "request sent was ignored by peer * (server version incompatible)",
      ],
    },
  ),
];
