import type { Series } from "../samples.ts";
import type { Stream } from "../state.ts";
import type { Member } from "./members.ts";

/** From the last item that began at or before a time, which is the one that still holds then. */
function fromLastBefore<Item>(items: readonly Item[], sinceMs: number, startOf: (item: Item) => number): Item[] {
  return items.slice(
    Math.max(
      0,
      items.findLastIndex((item) => startOf(item) <= sinceMs),
    ),
  );
}

function streamSince(stream: Stream, sinceMs: number): Stream {
  const { runs, raft, peers, slowness } = stream;
  const lasts = ({ outcome, lastMs }: { outcome: string; lastMs: number }): boolean =>
    outcome === "open" || lastMs >= sinceMs;
  return {
    ...stream,
    runs: { ...runs, list: fromLastBefore(runs.list, sinceMs, ({ first }) => first.atMs) },
    raft: {
      ...raft,
      gaps: raft.gaps.filter(lasts),
      leaderTerms: fromLastBefore(raft.leaderTerms, sinceMs, ({ atMs }) => atMs),
    },
    peers: { ...peers, outages: peers.outages.filter(lasts) },
    slowness: { ...slowness, periods: slowness.periods.filter(({ endMs }) => endMs >= sinceMs) },
  };
}

function seriesSince<Sample>(series: Series<Sample> | null, sinceMs: number): Series<Sample> | null {
  return (
    series && {
      ...series,
      periods: series.periods.filter(({ endMs }) => endMs >= sinceMs),
      standings: fromLastBefore(series.standings, sinceMs, ({ startMs }) => startMs),
    }
  );
}

/** A member without the runs, elections, outages and slow periods that were over before some time. */
export function memberSince(member: Member, sinceMs: number): Member {
  const streams = member.streams.map((stream) => streamSince(stream, sinceMs));
  return {
    ...member,
    streams,
    runs: fromLastBefore(member.runs, sinceMs, ({ first }) => first.atMs),
    metrics: seriesSince(member.metrics, sinceMs),
    host: seriesSince(member.host, sinceMs),
  };
}
