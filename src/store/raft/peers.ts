import type { LineEvent, LineRef } from "../../parse/events.ts";
import type { FactOf } from "../../parse/facts.ts";
import { SECOND_MS } from "../../text/format.ts";
import { keepEnds, pushCapped, pushKeepingGravest } from "../capped.ts";

/** A time during which a member could not reach one peer. */
export interface PeerOutage {
  readonly peer: string;
  readonly startMs: number;
  lastMs: number;
  /** `faded`: the complaints stopped, with no line to say why. `cut`: the observer stopped, or the peer was removed. */
  outcome: "open" | "recovered" | "faded" | "cut";
  /** The latest complaint. `lastMs` is the line that says that the peer is back, once there is one. */
  complainedMs: number;
  /** etcd marked the peer inactive, and so will say when it is back. */
  isInactive: boolean;
  /** Connections refused, or dropped in mid-message: the host answers, and the process does not. */
  refusals: number;
  timeouts: number;
  /** etcd dropped messages for it, and said that this was because it is inactive. */
  wasDroppedFor: boolean;
  /** When a connection was first refused outright. A dropped one may also be the network's doing. */
  refusedMs: number | null;
  lastRefusedMs: number | null;
  /** The latest complaint was the prober's, which repeats itself for as long as the peer is away. */
  isProbed: boolean;
  /** It began with a connection that was closed or refused, and not with a timeout. */
  readonly beganClosed: boolean;
  /** The latest error that was a refusal or a timeout. */
  error: string;
  /** It began with an orderly close, as when the peer is told to stop. */
  readonly wasOrderly: boolean;
  /** The peer had not answered since this process started, or since it was added. */
  wasNeverUp: boolean;
  readonly lines: LineRef[];
}

export interface Peers {
  readonly outages: PeerOutage[];
  droppedOutages: number;
  /** Those that have answered during the current run, and when each last began to. */
  activeSinceMs: Map<string, number>;
  /** Those added during the current run that have yet to answer. */
  awaited: string[];
  readonly removed: string[];
  /** Each member's peer URL, for commands to quote. Nothing connects to it. */
  readonly urls: Map<string, string>;
}

/** The probers report an unreachable peer every 5 s, and the leader asks for its version every 4 s plus a timeout. */
export const PEER_SILENCE_MS = 20 * SECOND_MS;

/** The prober looks every few seconds and reports every 5 s, so it may still complain of a peer that has just come back. */
const PROBE_LAG_MS = 10 * SECOND_MS;

const REFUSED = /unexpected EOF|connection refused|connection reset|broken pipe/;
const TIMED_OUT =
  /timeout|timed out|deadline exceeded|no route to host|is unreachable|no such host|server misbehaving/i;
/** The pipeline is seldom used, so its connection may have died long ago. etcd then calls the peer inactive while it is well. */
const STALE_PIPELINE = /on pipeline \(.*(?:EOF|connection reset|broken pipe)/;
const MAX_OUTAGES = 200;
const MAX_PEERS = 64;

export function newPeers(): Peers {
  return { outages: [], droppedOutages: 0, activeSinceMs: new Map(), awaited: [], removed: [], urls: new Map() };
}

function gravityOf({ outcome, startMs, lastMs }: PeerOutage): number {
  return outcome === "open" ? Number.POSITIVE_INFINITY : lastMs - startMs;
}

export function notePeerUrl({ urls }: Peers, id: string, url: string): void {
  if (urls.size < MAX_PEERS || urls.has(id)) urls.set(id, url);
}

export function cutOutages(peers: Peers, peer?: string): void {
  for (const outage of peers.outages) {
    if (outage.outcome === "open" && (peer === undefined || outage.peer === peer)) outage.outcome = "cut";
  }
}

export function reduceMembership(peers: Peers, { change, id }: FactOf<"membership">): void {
  if (change === "added" && !peers.activeSinceMs.has(id)) pushCapped(peers.awaited, id, MAX_PEERS);
  if (change !== "removed") return;
  pushCapped(peers.removed, id, MAX_PEERS);
  cutOutages(peers, id);
}

/** The members of a new cluster complain of those that have yet to start. */
export function noteClusterFormed({ outages }: Peers, sinceMs: number): void {
  for (const outage of outages) outage.wasNeverUp ||= outage.startMs >= sinceMs && !outage.isInactive;
}

/** Returns the outage if the line begins or ends one. */
export function reducePeer(
  peers: Peers,
  { fact, atMs, line }: LineEvent<FactOf<"peer">>,
  sawStart: boolean,
): PeerOutage | null {
  let outage = peers.outages.findLast((candidate) => candidate.peer === fact.id && candidate.outcome === "open");
  // A connection that closes now was open until now, whatever the prober has been saying.
  const wasConnected =
    fact.state === "failing" && /EOF$/.test(fact.error) && atMs - (outage?.startMs ?? atMs) > PROBE_LAG_MS;
  if (outage && !outage.isInactive && (wasConnected || atMs - outage.lastMs > PEER_SILENCE_MS)) {
    outage.outcome = "faded";
    outage = undefined;
  }
  if (fact.state === "active") {
    if (peers.activeSinceMs.size < MAX_PEERS || peers.activeSinceMs.has(fact.id))
      peers.activeSinceMs.set(fact.id, atMs);
    if (!outage) return null;
    Object.assign(outage, { outcome: "recovered", lastMs: atMs });
    outage.lines.push(line);
    return outage;
  }
  if (STALE_PIPELINE.test(fact.error)) return null;
  const isRefusal = REFUSED.test(fact.error);
  // A probe that fails in any other way, as through a proxy or a firewall, has not reached the peer either.
  const isTimeout = TIMED_OUT.test(fact.error) || fact.state === "dropping" || (fact.state === "probed" && !isRefusal);
  const wasOrderly = !isRefusal && /\bEOF\b|failed to find local node/.test(fact.error);
  const isNew = !outage;
  if (!outage) {
    const isStale =
      (fact.state === "probed" || fact.state === "dropping") &&
      atMs - (peers.activeSinceMs.get(fact.id) ?? Number.NEGATIVE_INFINITY) < PROBE_LAG_MS;
    const isLoss = isRefusal || isTimeout || wasOrderly || fact.state === "inactive";
    if (isStale || peers.removed.includes(fact.id) || !isLoss) return null;
    const wasNeverUp = !peers.activeSinceMs.has(fact.id) && (sawStart || peers.awaited.includes(fact.id));
    outage = {
      peer: fact.id,
      startMs: atMs,
      lastMs: atMs,
      outcome: "open",
      isInactive: false,
      refusals: 0,
      timeouts: 0,
      wasDroppedFor: false,
      refusedMs: null,
      lastRefusedMs: null,
      isProbed: false,
      beganClosed: isRefusal || wasOrderly,
      complainedMs: atMs,
      error: "",
      wasOrderly,
      wasNeverUp,
      lines: [],
    };
    if (pushKeepingGravest(peers.outages, outage, MAX_OUTAGES, gravityOf)) peers.droppedOutages++;
  }
  outage.lastMs = atMs;
  outage.complainedMs = atMs;
  outage.isProbed = fact.state === "probed";
  outage.isInactive ||= fact.state === "inactive";
  // Only a peer that was active can become inactive.
  if (outage.isInactive && !sawStart) outage.wasNeverUp = false;
  outage.wasDroppedFor ||= fact.state === "dropping";
  if (isRefusal) outage.refusals++;
  if (isTimeout) outage.timeouts++;
  if (fact.error.includes("connection refused")) {
    outage.refusedMs ??= atMs;
    outage.lastRefusedMs = atMs;
  }
  if ((isRefusal || isTimeout) && fact.error) outage.error = fact.error;
  if (isNew || isRefusal || isTimeout) keepEnds(outage.lines, line, 3);
  return isNew ? outage : null;
}
