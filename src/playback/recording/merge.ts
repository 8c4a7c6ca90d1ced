import { sortBy, sumBy } from "es-toolkit";
import { noCounts } from "../../parse/events.ts";
import type { Capture } from "../../sources/capture.ts";
import { writeAll } from "../../sources/pipe.ts";
import type { StreamRef } from "../../sources/source.ts";
import { MINUTE_MS, NO_TIME } from "../../text/format.ts";
import { ENDING_LINES, type RecordedLog, type Recording, RecordingBuilder } from "./builder.ts";
import type { TrackedLine } from "./events.ts";
import { Track } from "./track.ts";

/** A time that lacks its year or zone is completed differently by a watch and by a report, by a multiple of this. */
const ZONE_STEP_MS = 15 * MINUTE_MS;
const NEWLINE = 10;

/** The lines of one log from a byte on. */
interface Part {
  readonly log: RecordedLog;
  readonly fromByte: number;
  readonly count: number;
}

/** Captures of one stream, oldest first, each going on where the one before it ends. */
interface Chain {
  parts: Part[];
  /** As a watch named it, because the host's figures in a recording refer to that name. */
  stream: StreamRef;
  readonly recordings: Set<Recording>;
}

function instantOf(atMs: number): number {
  return Math.round(atMs) % ZONE_STEP_MS;
}

function endingOf({ parts }: Chain): readonly TrackedLine[] {
  return parts.at(-1)?.log.ending ?? [];
}

/** Either may have fewer lines, if its capture begins there. */
function endAlike(ours: readonly TrackedLine[], theirs: readonly TrackedLine[]): boolean {
  return ours.toReversed().every(([atMs, text], index) => {
    const their = theirs.at(-1 - index);
    return !their || (their[1] === text && instantOf(their[0]) === instantOf(atMs));
  });
}

/** Finds the chain whose last lines this log holds too, and the part of the log that comes after them. */
async function continuation(log: RecordedLog, chains: readonly Chain[]): Promise<readonly [Chain, Part] | null> {
  const instants = new Set(chains.map((chain) => instantOf(endingOf(chain).at(-1)?.[0] ?? 0)));
  const recent: Buffer[] = [];
  let found: readonly [Chain, Part] | null = null;
  let [fromByte, count] = [0, log.count];
  for await (const chunk of chains.length > 0 ? log.chunks(0) : []) {
    for (let start = 0, end = chunk.indexOf(NEWLINE); end >= 0; start = end + 1, end = chunk.indexOf(NEWLINE, start)) {
      if (recent.push(chunk.subarray(start, end)) > ENDING_LINES) recent.shift();
      fromByte += end + 1 - start;
      count--;
      // A line opens with its time, which spares nearly all of them from being parsed.
      if (!instants.has(instantOf(Number.parseFloat(chunk.toString("latin1", start + 1, start + 30))))) continue;
      const lines = recent.map((bytes): TrackedLine => JSON.parse(bytes.toString()));
      const chain = chains.find((one) => endAlike(lines, endingOf(one)));
      if (chain) found = [chain, { log, fromByte, count }];
    }
  }
  return found;
}

async function chainsOf(recordings: readonly Recording[]): Promise<Chain[]> {
  const chains: Chain[] = [];
  const all = recordings.flatMap((recording) => recording.logs.map((log) => ({ recording, log })));
  for (const { recording, log } of sortBy(all, [({ log }) => log.ending.at(-1)?.[0] ?? 0])) {
    const whole = { log, fromByte: 0, count: log.count };
    const others = chains.filter((chain) => !chain.recordings.has(recording));
    const [chain, rest] = (await continuation(log, others)) ?? [];
    if (!chain || !rest) chains.push({ parts: [whole], stream: log.log.stream, recordings: new Set([recording]) });
    else {
      const holdsAll = log.firstMs < (chain.parts[0]?.log.firstMs ?? 0);
      chain.parts = holdsAll ? [whole] : [...chain.parts, rest];
      if (recording.startMs !== NO_TIME) chain.stream = log.log.stream;
      chain.recordings.add(recording);
    }
  }
  return chains;
}

function capturesOf({ parts, stream }: Chain): Capture[] {
  return parts.map(({ log, fromByte }) => ({
    ...log,
    log: { ...log.log, stream },
    sizeBytes: log.sizeBytes - fromByte,
    chunks: (offset, onRead) => log.chunks(fromByte + offset, onRead),
  }));
}

function countEtcdLines(parts: readonly Pick<Part, "log" | "count">[]): number {
  return sumBy(parts, ({ log, count }) => (log.ending[0]?.[5] ? 0 : count));
}

/** Takes the lines that were left out back off the counts of the recordings. */
function correction(repeatedLines: number): Capture {
  const name = "repeated lines";
  const track = new Track(
    { name, stream: { key: name, label: name, origin: null, host: null }, named: true },
    "events",
  );
  track.add({ type: "input", counts: { ...noCounts(), lines: -repeatedLines, etcdLines: -repeatedLines }, notes: [] });
  return track.capture();
}

async function asRecording(logs: readonly Capture[]): Promise<Recording> {
  const builder = new RecordingBuilder("the logs");
  for (const capture of logs) await writeAll(capture.chunks(0), builder.parserFor(capture.log));
  return builder.finish();
}

/**
 * All that the recordings and the logs beside them hold, with each line once. A watch reads its log's history, so two
 * recordings of one host overlap, as a recording and that log do.
 */
export async function mergeRecordings(recordings: readonly Recording[], logs: readonly Capture[]): Promise<Capture[]> {
  const all = sortBy(logs.length > 0 ? [await asRecording(logs), ...recordings] : [...recordings], ["startMs"]);
  const chains = await chainsOf(all);
  const stored = all.flatMap((recording) => recording.logs.map((log) => ({ log, count: log.count })));
  const repeatedLines = countEtcdLines(stored) - countEtcdLines(chains.flatMap(({ parts }) => parts));
  const events = all.map((recording) => recording.events);
  return [...chains.flatMap(capturesOf), ...events, ...(repeatedLines > 0 ? [correction(repeatedLines)] : [])];
}
