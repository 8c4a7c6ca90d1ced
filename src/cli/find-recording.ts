import { createReadStream, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { RECORDING } from "../parse/lines/opening.ts";
import type { Recording } from "../playback/recording/read.ts";
import { gunzipped, peek } from "../sources/decode.ts";
import { InputError } from "../sources/errors.ts";
import type { TimeOption } from "./typed-time.ts";

/** Enough for gzip's header, the tables of its first block, and the first line's opening. */
const HEAD_BYTES = 512;

async function openingOf(head: Buffer): Promise<string> {
  async function* once(): AsyncGenerator<Buffer> {
    yield head;
  }
  try {
    for await (const chunk of gunzipped(once())) return chunk.toString("latin1", 0, 100);
  } catch {
    // Reading it as a log will say what is wrong.
  }
  return "";
}

/** The recording that the chunks hold, or else the same chunks from their start. */
export async function recordingIn(
  name: string,
  chunks: AsyncIterable<Buffer>,
): Promise<Recording | AsyncIterable<Buffer>> {
  const { head, all } = await peek(chunks, 48);
  const opening = await openingOf(head.subarray(0, HEAD_BYTES));
  if (!RECORDING.test(opening)) return all;
  return (await import("../playback/recording/read.ts")).readRecording(name, all);
}

async function recordingInFile(path: string): Promise<Recording[]> {
  const stream = createReadStream(path);
  try {
    const found = await recordingIn(path, stream);
    return "events" in found ? [found] : [];
  } finally {
    stream.destroy();
  }
}

export interface FoundRecordings {
  readonly recordings: readonly Recording[];
  /** Of a folder, the paths of the files that hold them. Its other files may be logs. */
  readonly files: readonly string[];
}

const NONE: FoundRecordings = { recordings: [], files: [] };

async function recordingsInFolder(folder: string, follows: boolean, since?: TimeOption): Promise<FoundRecordings> {
  const names = readdirSync(folder).filter((name) => /\.rec(?:\.gz)?$/i.test(name));
  if (names.length === 0) return NONE;
  const { isRollingFile, readFolder } = await import("../playback/recording/folder.ts");
  const recordings = await readFolder(folder, (endMs) => since?.at(endMs) ?? 0);
  const files = names.filter(isRollingFile).map((name) => join(folder, name));
  // A watch follows the logs in a folder, and may well be recording into it.
  for (const name of follows ? [] : names.filter((one) => !isRollingFile(one))) {
    const found = (await recordingsAt(join(folder, name), follows)).recordings;
    recordings.push(...found);
    if (found.length > 0) files.push(join(folder, name));
  }
  return recordings.length > 0 ? { recordings, files } : NONE;
}

/** None for any other file or folder. `since` spares a rolling recording's older files from being read. */
export async function recordingsAt(path: string, follows: boolean, since?: TimeOption): Promise<FoundRecordings> {
  try {
    const stats = statSync(path);
    if (stats.isDirectory()) return await recordingsInFolder(path, follows, since);
    return stats.isFile() ? { recordings: await recordingInFile(path), files: [] } : NONE;
  } catch (error) {
    // A file that is missing or forbidden is reported when it is opened as a log.
    if (error instanceof InputError) throw error;
    return NONE;
  }
}
