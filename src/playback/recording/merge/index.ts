import { sortBy, sumBy } from "es-toolkit";
import { type GapEvent, noCounts, type ParseEvent } from "../../../parse/events.ts";
import type { Capture } from "../../../sources/capture.ts";
import type { Remark } from "../../../sources/locate/locate.ts";
import { writeAll } from "../../../sources/pipe.ts";
import { type Recording, RecordingBuilder } from "../builder.ts";
import { eventTrack, type RecordedCapture } from "../track.ts";
import { type Chain, chainsOf, type Part } from "./chains.ts";
import { type HostNames, hostsOf, type RecordingHost } from "./hosts.ts";
import { logOnHost } from "./on-host.ts";
import { eventsOf } from "./replies.ts";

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
  const track = eventTrack("the recordings together");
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
  const hosts = hostsOf(sortBy([...recordings], ["startMs"]), ownLogs);
  const hostOf: HostNames = (recording) => hosts.find((host) => host.recordings.includes(recording))?.name ?? null;

  const stored = all.flatMap((recording) => recording.logs.map((log) => ({ log, count: log.count })));
  const repeated = countEtcdLines(stored) - countEtcdLines(chains.flatMap(({ parts }) => parts));
  const damagedLines = remarks.filter(({ isLoss }) => isLoss).length;
  const counts = { ...noCounts(), lines: -repeated, etcdLines: -repeated, damagedLines };
  return [
    ...chains.flatMap((chain) => linesOf(chain, hostOf)),
    ...(await eventsOf(all, hostOf)),
    captureOf([{ type: "input", counts, notes: remarks.map(({ text }) => text) }, ...rolledAway(hosts)]),
  ];
}
