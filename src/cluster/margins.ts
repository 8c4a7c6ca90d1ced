/** How long etcd takes to notice things. Each follows from one of its defaults. */

import { MINUTE_MS, SECOND_MS } from "../text/format.ts";

/** A follower waits one to two election timeouts of 1 s before it campaigns, and a vote may be split once. */
export const ELECTION_MS = 3 * SECOND_MS;
/** An election that is still going on after this long is not going to succeed. */
export const LEADERLESS_MS = 5 * SECOND_MS;
/** Two of the longest election timeout in common use, which is k3s's. By then a leader without a quorum has stepped down. */
export const STEP_DOWN_MS = 10 * SECOND_MS;
/** A member that is starting tries to announce itself this often, and logs each failure. */
export const PUBLISH_RETRY_MS = 7 * SECOND_MS;
/** At a start, the peers may just not be up yet. */
export const STUCK_AT_START_MS = 10 * SECOND_MS;
/** Members that are started one by one, by hand or by kubelet, find each other and catch up within this. */
export const NORMAL_START_MS = MINUTE_MS;
/** A restart for an upgrade, with its image to pull and its database to open, is over by then. */
export const PLANNED_RESTART_MS = 2 * MINUTE_MS;
/** A connection that breaks is dialled again within 100 ms, and no process restarts as fast. */
export const REDIAL_MS = SECOND_MS;
/** A peer's connection times out after this long without a byte. */
export const READ_TIMEOUT_MS = 5 * SECOND_MS;
/** The prober looks at a healthy peer only every 30 s, and then needs two timeouts to give it up. */
export const PROBER_MS = 40 * SECOND_MS;
/** Once the prober has given a peer up, it says so every 5 s. */
export const PROBER_REPEAT_MS = 7 * SECOND_MS;
/** A request times out after 7 s, and the one that queued behind it after 7 s more. Dead connections last as long. */
export const TRAILING_MS = 14 * SECOND_MS;
/** Lines about one moment, in two logs or a log and a probe, are stamped up to this far apart. */
export const SAME_MOMENT_MS = SECOND_MS;
