/** Moves all that a stream has stored onto the cluster's clock, so that nothing after the store has to know of clocks. */

import type { LineEvent } from "../../parse/events.ts";
import type { ProbeEvent } from "../../probes/index.ts";
import type { State, Stream } from "../state.ts";
import { addLandmark, isOutOfStep, linkLandmark, offsetsAround, termLandmark } from "./landmarks.ts";

/** No duration is this long, and no time this early. */
const EARLIEST_TIME_MS = 1e11;

/** Moves every time in stored state. A time is a number under a name that ends in "Ms", alone or in a list or a map. */
function shiftTimes(value: object, byMs: number, seen = new Set<object>(), holdsTimes = false): void {
  if (seen.has(value)) return;
  seen.add(value);
  const isList = value instanceof Map || Array.isArray(value);
  for (const [name, inner] of value instanceof Map ? value : Object.entries(value)) {
    const isTime = isList ? holdsTimes : name.endsWith("Ms");
    if (typeof inner === "object" && inner !== null) shiftTimes(inner, byMs, seen, isTime);
    else if (!isTime || typeof inner !== "number" || inner < EARLIEST_TIME_MS) continue;
    else if (value instanceof Map) value.set(name, inner + byMs);
    else Reflect.set(value, name, inner + byMs);
  }
}

/** How far the clock behind an input stream is ahead of its cluster's. */
export function clockOffsetOf({ routes }: State, streamKey: string): number {
  return routes.get(streamKey)?.clock.offsetMs ?? 0;
}

/** A host's figures carry that host's own time. */
export function onClusterClock(state: State, event: ProbeEvent): ProbeEvent {
  const offsetMs = event.probe === "host" ? clockOffsetOf(state, event.stream.origin ?? "") : 0;
  return offsetMs === 0 ? event : { ...event, atMs: event.atMs - offsetMs };
}

/** The name of the landmark that the line has added, if it has. */
function noteLandmark({ id, clock, raft, runs }: Stream, { fact, atMs, details }: LineEvent): string | null {
  const add = (name: string, votes: readonly string[] | null = null): string | null =>
    addLandmark(clock, name, atMs, votes) ? name : null;
  if (details?.compactsTo) return add(`compaction ${details.compactsTo}`);
  if (id === null) return null;
  if (fact.kind === "role" && fact.role === "leader")
    return add(termLandmark(fact.term, id), raft.gaps.at(-1)?.votes.slice() ?? []);
  if (fact.kind === "leader" && fact.leader && fact.term) return add(termLandmark(fact.term, fact.leader));
  // Two members connect many times, but only once for the first time.
  if (fact.kind === "peer" && fact.state === "active" && runs.list.at(-1)?.isFresh)
    return add(linkLandmark(id, fact.id));
  return null;
}

/** Call it after the line has been reduced. */
export function compareClocks({ streams, samples }: State, own: Stream, event: LineEvent): void {
  const name = event.fact.kind === "request" ? null : noteLandmark(own, event);
  if (name === null || !isOutOfStep(streams, own, name)) return;
  for (const [stream, offsetMs] of offsetsAround(streams, own)) {
    const hostSeries = samples.host?.filter(({ ref }) => ref.origin === stream.ref.key) ?? [];
    // The probes' own steady clock starts at zero, so none of its values is taken for a time.
    shiftTimes([stream, hostSeries], stream.clock.offsetMs - offsetMs, new Set([stream.clock]));
    stream.clock.offsetMs = offsetMs;
  }
}
