/** What a trace step waits on. etcd's names mislead: most of them are about waiting for something else. */
const MEANINGS: readonly (readonly [RegExp, string])[] = [
  [
    /^process raft request/,
    "Waited to be committed and for its turn: the WAL fsync, the peers, or earlier applies. Not this request's own work.",
  ],
  [
    /^agreement among raft nodes/,
    "Waited for raft to confirm that the read is current: a WAL fsync, the peers, or earlier applies. It happens on a lone member too.",
  ],
  [/^read index received/, "Waited for the raft loop, which stops during a WAL fsync, and with peers for the leader."],
  [/^applied index is now lower/, "Waited for this member to apply the writes ahead of it."],
  [/^get authentication metadata/, "Checked permissions. A long one means that the process was short of CPU."],
  [
    /^compare$/,
    "Waited for the database lock, which a commit to disk or a defrag holds. The comparison itself takes microseconds.",
  ],
  [
    /in-memory index tree$/,
    "Waited for the database lock, then walked the key index. For one key it is the lock; for a list it may be real work.",
  ],
  [
    /^range keys from bolt db/,
    "Read and decoded the values: real work if they are many or large, else page faults or a lack of CPU.",
  ],
  [/^(?:filter and sort|assemble the response)/, "CPU and memory only."],
  [/^check requests/, "Checked the lease and the revision, which normally takes no time."],
  [
    /^(?:get key's previous|marshal mvccpb|get previous kv)/,
    "Waited for the write lock, which a commit, a compaction batch or a defrag holds.",
  ],
  [/^(?:store kv pair|attach lease)/, "Work in memory; nothing is synced to disk here."],
  [
    /^check and update compact revision/,
    "Waited for open reads, then forced a commit; this blocks all other requests.",
  ],
  [/compaction$/, "Queued the compaction, or waited for it to finish."],
];

export const UNTRACED =
  "Outside every step: a wait for a lock or a commit, notifying watchers, or being scheduled late.";

export function meaningOf(step: string): string | null {
  return MEANINGS.find(([pattern]) => pattern.test(step))?.[1] ?? null;
}
