/** Finds where recordings hold parts of the same log, and joins those so that each line is there once. */

import { sortBy } from "es-toolkit";
import type { StreamRef } from "../../../sources/source.ts";
import { MINUTE_MS, NO_TIME } from "../../../text/format.ts";
import { ENDING_LINES, type RecordedLog, type Recording } from "../builder.ts";
import type { TrackedLine } from "../played.ts";

/** A time that lacks its year or zone is completed differently by a watch and by a report, by a multiple of this. */
const ZONE_STEP_MS = 15 * MINUTE_MS;
const NEWLINE = 10;

/** The lines of one log from a byte on. */
export interface Part {
  readonly log: RecordedLog;
  readonly fromByte: number;
  readonly count: number;
}

/** Captures of one stream, oldest first, each going on where the one before it ends. */
export interface Chain {
  parts: Part[];
  /** As a watch named it, because the host's figures in a recording refer to that name. */
  stream: StreamRef;
  /** The recording that the name is from. */
  namedBy: Recording;
  /** Each recording that holds a part of it, with the name that it has there. */
  readonly holders: Map<Recording, StreamRef>;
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

export async function chainsOf(recordings: readonly Recording[]): Promise<Chain[]> {
  const chains: Chain[] = [];
  const all = recordings.flatMap((recording) => recording.logs.map((log) => ({ recording, log })));
  for (const { recording, log } of sortBy(all, [({ log }) => log.ending.at(-1)?.[0] ?? 0])) {
    const whole = { log, fromByte: 0, count: log.count };
    const others = chains.filter((chain) => !chain.holders.has(recording));
    const [chain, rest] = (await continuation(log, others)) ?? [];
    const { stream } = log.log;
    if (!chain || !rest)
      chains.push({ parts: [whole], stream, namedBy: recording, holders: new Map([[recording, stream]]) });
    else {
      const holdsAll = log.firstMs < (chain.parts[0]?.log.firstMs ?? 0);
      chain.parts = holdsAll ? [whole] : [...chain.parts, rest];
      if (recording.startMs !== NO_TIME) [chain.stream, chain.namedBy] = [stream, recording];
      chain.holders.set(recording, stream);
    }
  }
  return chains;
}
