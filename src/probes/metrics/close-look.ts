/** What `check` measures beyond a watch: all endpoints in one round, each member's /health, and whom the leader sends to. */

import { SECOND_MS } from "../../text/format.ts";
import type { Answer, Reply, Target } from "../types.ts";
import { parseMetrics, type Scrape } from "./prometheus-text.ts";
import { type MetricsSample, sampleBetween } from "./sample.ts";
import { type Counted, countedIn, recentOf, type Streams, streamsOf } from "./streams.ts";

/**
 * A member is `healthy` if no alarm stands and it completed a read that a quorum confirmed, for which it must have applied
 * every committed entry. 3.4 does not say why it is `unhealthy`.
 */
export type Health =
  | { readonly is: "healthy" | "unhealthy" }
  | { readonly is: "under-alarm"; readonly alarm: string }
  | { readonly is: "unanswered"; readonly problem: string };

export interface Look {
  /** Null if it was not asked in the latest round. */
  readonly health: Health | null;
  /** Its figures since it started. */
  readonly lifetime: MetricsSample;
  /** For each peer that its metrics name, how long it has been seen to send nothing there, nor to try. */
  readonly silentForMs: ReadonlyMap<string, number>;
  readonly streams: Streams;
}

const ROUND_MS = SECOND_MS;

function healthIn(reply: Reply): Health {
  if ("problem" in reply) return { is: "unanswered", problem: reply.problem };
  const alarm = /"reason": ?"ALARM (\w{1,20})"/.exec(reply.text)?.[1];
  const health = /"health": ?"?(true|false)/.exec(reply.text)?.[1];
  if (alarm) return { is: "under-alarm", alarm };
  return health
    ? { is: health === "true" ? "healthy" : "unhealthy" }
    : { is: "unanswered", problem: "the reply is not etcd's" };
}

/** The peer 0 stands for the heartbeats of the connections themselves. */
const SENT =
  /^etcd_network_peer_(?:sent_(?:bytes|failures)_total|round_trip_time_seconds_count)\{To="([1-9a-f][0-9a-f]{0,15})"\} (\S{1,40})/gm;

/** A number for each peer that rises whenever something is sent there, or fails to be. */
function sentByPeer(text: string): Map<string, number> {
  const sent = new Map<string, number>();
  for (const [, peer = "", count] of text.matchAll(SENT)) sent.set(peer, (sent.get(peer) ?? 0) + Number(count));
  return sent;
}

export class CloseLook {
  /** By the key of the endpoint's stream. */
  readonly looks = new Map<string, Look>();
  private readonly lastSent = new Map<string, { readonly total: number; readonly atMs: number }>();
  private readonly counts = new Map<string, Counted[]>();
  private committedIndex = Number.POSITIVE_INFINITY;

  /** One target for all of these. `onRound` is called once a round's replies have been handed on. */
  together(targets: readonly Target<string>[], onRound: () => void): Target<"metrics"> {
    return {
      probe: "metrics",
      everyMs: ROUND_MS,
      read: async (members, signal) => {
        const answers = (await Promise.all(targets.map((target) => target.read(members, signal)))).flat();
        const scrapes = answers.map(({ reply }) => ("text" in reply ? parseMetrics(reply.text) : null));
        await Promise.all(answers.map((answer, index) => this.lookAt(answer, scrapes[index] ?? null)));
        const committed = answers.flatMap(({ stream }) => this.looks.get(stream.key)?.lifetime ?? []);
        this.committedIndex = Math.max(
          ...committed.map((sample) => (sample.role === "leader" ? (sample.committedIndex ?? 0) : 0)),
        );
        setImmediate(onRound);
        return answers;
      },
    };
  }

  private async lookAt({ stream: { key }, endpoint }: Answer, scrape: Scrape | null): Promise<void> {
    if (!scrape || !endpoint) return void this.looks.delete(key);
    const lifetime = sampleBetween(null, scrape, 0);
    const nowMs = performance.now();
    const sent = sentByPeer(endpoint.wholeText);
    const peers = new Set([...scrape.activePeers.keys(), ...sent.keys()]);
    const silentForMs = new Map(
      [...peers].map((peer) => {
        // Only a leader has to send, so the time counts from when it was first seen to lead.
        const total = lifetime.role === "leader" ? (sent.get(peer) ?? 0) : Number.NaN;
        const before = this.lastSent.get(`${key} ${peer}`);
        const last = before?.total === total ? before : { total, atMs: nowMs };
        this.lastSent.set(`${key} ${peer}`, last);
        return [peer, nowMs - last.atMs];
      }),
    );
    // etcd logs a warning for each /health that fails, so a member that is plainly behind is not asked.
    const isWorthAsking = lifetime.hasLeader && (lifetime.appliedIndex ?? 0) >= this.committedIndex;
    const health = isWorthAsking ? healthIn(await endpoint.askHealth()) : null;
    const counts = recentOf([...(this.counts.get(key) ?? []), countedIn(endpoint.wholeText, nowMs)]);
    this.counts.set(key, counts);
    this.looks.set(key, { health, lifetime, silentForMs, streams: streamsOf(counts) });
  }
}
