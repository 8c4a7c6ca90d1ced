/**
 * What a member's byte counters show of its streams to its peers. Its gauge of active peers is not enough: that stays at zero
 * if a send failed after a link came back, and in 3.5 it stays at one for many minutes while packets are dropped.
 */

import { SECOND_MS } from "../../text/format.ts";

export interface Streams {
  /** The peers to which it has just been seen to write. */
  readonly writesTo: ReadonlySet<string>;
  /** From at most how many peers heartbeats arrive. Null until it has been measured for long enough. */
  readonly peersHeard: number | null;
}

export interface Counted {
  readonly atMs: number;
  readonly written: ReadonlyMap<string, number>;
  /** The bytes of heartbeats from all peers together. */
  readonly heard: number | null;
}

/** Each open stream carries a heartbeat this often, whatever else it carries. */
const HEARTBEAT_MS = (5 * SECOND_MS) / 3;
const JITTER_MS = 200;

const WRITTEN = /^etcd_network_peer_sent_bytes_total\{To="([0-9a-f]{1,16})"\} (\S{1,40})/gm;
const HEARD = /^etcd_network_peer_received_bytes_total\{From="0"\} (\S{1,40})/m;

export function countedIn(text: string, atMs: number): Counted {
  const written = new Map(Array.from(text.matchAll(WRITTEN), ([, peer = "", bytes]) => [peer, Number(bytes)]));
  const heard = HEARD.exec(text)?.[1];
  return { atMs, written, heard: heard === undefined ? null : Number(heard) };
}

/** The latest readings that are sure to span a heartbeat, or all if they do not yet. */
export function recentOf(counts: readonly Counted[]): Counted[] {
  const fromMs = (counts.at(-1)?.atMs ?? 0) - HEARTBEAT_MS - JITTER_MS;
  return counts.slice(
    Math.max(
      0,
      counts.findLastIndex(({ atMs }) => atMs <= fromMs),
    ),
  );
}

/** `peersHeard` holds only for a follower that has another follower, to which it writes nothing but heartbeats. */
export function streamsOf(recent: readonly Counted[]): Streams {
  const [first, last] = [recent[0], recent.at(-1)];
  if (!first || !last) return { writesTo: new Set(), peersHeard: null };
  const rises = recent.flatMap(({ written }, place) =>
    [...written].flatMap(([peer, total]) => {
      const bytes = total - (recent[place - 1]?.written.get(peer) ?? total);
      return bytes > 0 ? { peer, bytes } : [];
    }),
  );
  const writesTo = new Set(rises.map(({ peer }) => peer));
  if (first.heard === null || last.heard === null || rises.length === 0)
    return { writesTo, peersHeard: last.written.size === 0 ? Number.POSITIVE_INFINITY : null };
  // The size of a heartbeat differs between versions, so the smallest write gives it.
  const beatBytes = Math.min(...rises.map(({ bytes }) => bytes));
  const beats = Math.floor((last.atMs - first.atMs - JITTER_MS) / HEARTBEAT_MS);
  return { writesTo, peersHeard: beats < 1 ? null : Math.floor((last.heard - first.heard) / beatBytes / beats) };
}
