/** Two watches that ran at once measured the same things, and each measurement must count once. */

import { dirname } from "node:path";
import { groupBy, identity, mapValues, minBy, uniq } from "es-toolkit";
import { groupByTime, type Interval, indexByTime } from "../../../cluster/spans.ts";
import { parseDataReading } from "../../../probes/data/reading.ts";
import type { ReplyEvent } from "../../../probes/index.ts";
import { type Recording, seriesKeyOf } from "../builder.ts";
import { parserFor } from "../parser-for.ts";
import { type PlayedEvent, timeOf } from "../played.ts";
import { eventTrack, type RecordedCapture } from "../track.ts";
import type { HostNames } from "./hosts.ts";
import { probeOnHost } from "./on-host.ts";

/** A time in which one watch was answered about one thing. A watch that began earlier has a lower `rank`. */
interface Answered extends Interval {
  readonly rank: number;
}

/** A folder's rolling files from one host are one watch. */
function watchOf(recording: Recording, hostOf: HostNames): string {
  return recording.isRolling ? `folder ${dirname(recording.name)} of ${hostOf(recording)}` : `file ${recording.name}`;
}

/** A walk through the database is made on request, so the other watch may not have made one. */
function holdsWalk({ probe, reply }: ReplyEvent<string>): boolean {
  const reading = probe === "data" && "text" in reply ? parseDataReading(reply.text) : "";
  return typeof reading !== "string" && !!reading.contents;
}

/** Where both are answered, the watch that began first is believed. One that alone gets no answer has a fault of its own. */
function isRepeat(event: ReplyEvent<string>, rank: number, meanwhile: readonly Answered[]): boolean {
  const outranks = (other: Answered): boolean => ("text" in event.reply ? other.rank < rank : other.rank !== rank);
  return meanwhile.some(outranks) && !holdsWalk(event);
}

function onItsHost(recording: Recording, hostOf: HostNames): RecordedCapture {
  return { ...recording.events, recordedOn: hostOf(recording) };
}

/** Each watch has a steady clock of its own, so all of those are made to count from `originMs`. */
async function* eventsIn(
  recordings: readonly Recording[],
  hostOf: HostNames,
  originMs: number,
): AsyncGenerator<PlayedEvent, undefined> {
  for (const recording of recordings) {
    const parsed: PlayedEvent[] = [];
    const parser = parserFor(onItsHost(recording, hostOf), (event) => parsed.push(event), null);
    let offsetMs: number | undefined;
    for await (const chunk of recording.events.chunks(0)) {
      parser.write(chunk);
      for (const event of parsed.splice(0)) {
        if ("reply" in event) {
          offsetMs ??= Math.round(event.atMs - originMs - event.steadyMs);
          yield { ...event, steadyMs: event.steadyMs + offsetMs };
        } else yield event;
      }
    }
  }
}

/** All but the lines of these recordings, which are oldest first. One watch may fill a pause in another. */
export async function eventsOf(recordings: readonly Recording[], hostOf: HostNames): Promise<RecordedCapture[]> {
  const watches = Object.values(groupBy(recordings, (recording) => watchOf(recording, hostOf)));
  const series = watches.flatMap((watch, rank) =>
    watch.flatMap((recording) =>
      recording.series.map((one) => {
        const key = seriesKeyOf({ ...one, stream: probeOnHost(one, hostOf(recording)) });
        return { key, rank, recording, answered: one.answered.map((time): Answered => ({ ...time, rank })) };
      }),
    ),
  );
  const answers = groupBy(series, ({ key }) => key);
  const atOnce = Object.values(answers).flatMap((all) => groupByTime(all, ({ recording }) => recording, 0));
  if (atOnce.every(({ items }) => uniq(items.map(({ rank }) => rank)).length === 1))
    return recordings.map((recording) => onItsHost(recording, hostOf));

  const answeredIn = mapValues(answers, (all) =>
    indexByTime(
      all.flatMap(({ answered }) => answered),
      identity,
    ),
  );
  const track = eventTrack("the watches together");
  const readers = await Promise.all(
    watches.map(async (watch, rank) => {
      const events = eventsIn(watch, hostOf, recordings.at(-1)?.startMs ?? 0);
      return { rank, events, next: (await events.next()).value };
    }),
  );
  for (;;) {
    const first = minBy(readers, ({ next }) => (next ? timeOf(next) : Number.POSITIVE_INFINITY));
    if (!first?.next) return [track.capture()];
    const { next: event, rank } = first;
    const moment = { startMs: timeOf(event), endMs: timeOf(event) };
    if (!("reply" in event && isRepeat(event, rank, answeredIn[seriesKeyOf(event)]?.(moment) ?? []))) track.add(event);
    first.next = (await first.events.next()).value;
  }
}
