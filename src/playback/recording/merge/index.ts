import { dirname } from "node:path";
import { sortBy, sumBy } from "es-toolkit";
import { type GapEvent, noCounts, type ParseEvent } from "../../../parse/events.ts";
import { parseDataReading } from "../../../probes/data/reading.ts";
import type { ReplyEvent } from "../../../probes/index.ts";
import type { Capture } from "../../../sources/capture.ts";
import type { Remark } from "../../../sources/locate/locate.ts";
import { writeAll } from "../../../sources/pipe.ts";
import { type Recording, RecordingBuilder, seriesKeyOf } from "../builder.ts";
import type { PlayedEvent } from "../played.ts";
import { type RecordedCapture, Track } from "../track.ts";
import { type Chain, chainsOf, type Part } from "./chains.ts";
import { hostsOf, type RecordingHost } from "./hosts.ts";
import { logOnHost, probeOnHost } from "./on-host.ts";

/** Null where all the recordings are from one host, which then needs no name. */
type HostNames = (recording: Recording) => string | null;

function linesOf({ parts, stream, namedBy }: Chain, hostOf: HostNames): RecordedCapture[] {
  const host = hostOf(namedBy);
  return parts.map(({ log, fromByte }) => ({
    ...log,
    log: { ...log.log, stream: logOnHost(stream, host) },
    recordedOn: log.log.stream.host === null ? host : null,
    sizeBytes: log.sizeBytes - fromByte,
    chunks: (offset, onRead) => log.chunks(fromByte + offset, onRead),
  }));
}

/** A walk through the database is made on request, so the other watch may not have made one. */
function holdsWalk({ probe, reply }: ReplyEvent<string>): boolean {
  const reading = probe === "data" && "text" in reply ? parseDataReading(reply.text) : "";
  return typeof reading !== "string" && !!reading.contents;
}

/** Two watches that ran at once measured the same things, and the one that began first is believed while it ran. */
function eventsOf(recordings: readonly Recording[], hostOf: HostNames): RecordedCapture[] {
  /** By series and then by watch, the time of its last reply. A folder's rolling files are one watch. */
  const measured = new Map<string, Map<string, number>>();
  return recordings.map((recording) => {
    const host = hostOf(recording);
    const watch = recording.isRolling ? dirname(recording.name) : recording.name;
    const repeatsUntilMs = new Map<string, number>();
    for (const series of recording.series) {
      const key = seriesKeyOf({ ...series, stream: probeOnHost(series, host) });
      const watches = measured.get(key) ?? new Map<string, number>();
      repeatsUntilMs.set(key, Math.max(...Array.from(watches, ([other, lastMs]) => (other === watch ? -1 : lastMs))));
      measured.set(key, watches.set(watch, series.lastMs));
    }
    const isRepeat = (event: PlayedEvent): boolean =>
      "reply" in event && event.atMs <= (repeatsUntilMs.get(seriesKeyOf(event)) ?? -1) && !holdsWalk(event);
    return { ...recording.events, recordedOn: host, isRepeat };
  });
}

/** The lines that a folder's oldest file carries over are no whole log, and the other hosts' may reach further back. */
function rolledAway(hosts: readonly RecordingHost[]): GapEvent[] {
  const wholeFromMs = ({ recordings }: RecordingHost): number =>
    Math.min(...recordings.flatMap(({ continuesMs, logs }) => continuesMs ?? logs.map(({ firstMs }) => firstMs)));
  const fromMs = Math.min(...hosts.map(wholeFromMs));
  return hosts.flatMap((one) => {
    const [{ name, recordings }, toMs] = [one, wholeFromMs(one)];
    if (toMs <= fromMs || recordings.some(({ continuesMs }) => continuesMs === null)) return [];
    const message = `The recording of ${name} does not reach as far back as another host's.`;
    return { type: "gap", source: name, host: name, streamKey: null, why: "lines-dropped", message, fromMs, toMs };
  });
}

function countEtcdLines(parts: readonly Pick<Part, "log" | "count">[]): number {
  return sumBy(parts, ({ log, count }) => (log.ending[0]?.[5] ? 0 : count));
}

function captureOf(events: readonly ParseEvent[]): Capture {
  const name = "the recordings together";
  const stream = { key: name, label: name, origin: null, host: null };
  const track = new Track({ name, stream, named: true }, "events");
  for (const event of events) track.add(event);
  return track.capture();
}

async function asRecording(logs: readonly Capture[]): Promise<Recording> {
  const builder = new RecordingBuilder("the logs");
  for (const capture of logs) await writeAll(capture.chunks(0), builder.parserFor(capture.log));
  return builder.finish();
}

/**
 * All that the recordings and the logs beside them hold, with each line once. A watch reads its log's history, so two
 * recordings of one host overlap, as a recording and that log do. `remarks` tell what the search for them left out.
 */
export async function mergeRecordings(
  recordings: readonly Recording[],
  logs: readonly Capture[],
  remarks: readonly Remark[],
): Promise<Capture[]> {
  const all = sortBy(logs.length > 0 ? [await asRecording(logs), ...recordings] : [...recordings], ["startMs"]);
  const chains = await chainsOf(all);
  const ownLogs = chains.map(
    ({ holders }) => new Set([...holders.keys()].filter((one) => holders.get(one)?.host === null)),
  );
  const found = hostsOf(sortBy([...recordings], ["startMs"]), ownLogs);
  const hosts = found.length > 1 ? found : [];
  const hostOf: HostNames = (recording) => hosts.find((host) => host.recordings.includes(recording))?.name ?? null;

  const stored = all.flatMap((recording) => recording.logs.map((log) => ({ log, count: log.count })));
  const repeated = countEtcdLines(stored) - countEtcdLines(chains.flatMap(({ parts }) => parts));
  const damagedLines = remarks.filter(({ isLoss }) => isLoss).length;
  const counts = { ...noCounts(), lines: -repeated, etcdLines: -repeated, damagedLines };
  return [
    ...chains.flatMap((chain) => linesOf(chain, hostOf)),
    ...eventsOf(all, hostOf),
    captureOf([{ type: "input", counts, notes: remarks.map(({ text }) => text) }, ...rolledAway(hosts)]),
  ];
}
