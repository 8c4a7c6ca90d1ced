import { basename, dirname } from "node:path/posix";
import { compact, groupBy, partition, uniqBy } from "es-toolkit";
import { RECORDING } from "../parse/lines/opening.ts";
import type { Recording } from "../playback/recording/read.ts";
import { gunzipped, peek } from "../sources/decode.ts";
import { DisconnectedError, InputError } from "../sources/errors.ts";
import { FileGoneError, fileChunks, openingOf } from "../sources/files/chunks.ts";
import { displayPath, type FileSystem } from "../sources/files/file-system.ts";
import { describe, type FoundFile, type Locator, type Remark } from "../sources/locate/locate.ts";
import { isRecordingName } from "../sources/locate/log-names.ts";
import type { TimeOption } from "./typed-time.ts";

/** Enough for gzip's header, the tables of its first block, and the first line's opening. */
const HEAD_BYTES = 512;
const OPENING_BYTES = 48;

function unpackedOpeningOf(chunks: AsyncIterable<Buffer>): Promise<string> {
  return openingOf(gunzipped(chunks), OPENING_BYTES);
}

/** The recording that the chunks hold, or else the same chunks from their start. */
export async function recordingIn(
  name: string,
  chunks: AsyncIterable<Buffer>,
): Promise<Recording | AsyncIterable<Buffer>> {
  const { head, all } = await peek(chunks, OPENING_BYTES);
  async function* headAlone(): AsyncGenerator<Buffer> {
    yield head.subarray(0, HEAD_BYTES);
  }
  if (!RECORDING.test(await unpackedOpeningOf(headAlone()))) return all;
  return (await import("../playback/recording/read.ts")).readRecording(name, all);
}

/** What one source holds: a file, a folder, an archive or a glob. */
export interface Contents {
  readonly recordings: readonly FoundFile[];
  /** Finds the rest. Null if there are only recordings. */
  readonly logs: Locator | null;
  /** What the search left out, where there is no log to carry that. */
  readonly remarks: readonly Remark[];
}

export async function contentsOf(files: FileSystem, locator: Locator): Promise<Contents> {
  const located = (await locator.locate()).filter(({ onlyContinues }) => !onlyContinues);
  const byName = await describe(files, locator.recordingPaths?.() ?? [], false);
  // A path that names a container is that container's log.
  const candidates = [...located.filter(({ name }) => name.container === null), ...byName];
  const recordings: FoundFile[] = [];
  const others = new Set<string>();
  for (const file of uniqBy(candidates, ({ entry }) => entry.path)) {
    const opening = await unpackedOpeningOf(fileChunks(files, file.entry, 0, HEAD_BYTES));
    if (RECORDING.test(opening)) recordings.push(file);
    else if (opening !== "") others.add(file.entry.path);
  }
  if (recordings.length === 0) return { recordings, logs: locator, remarks: [] };

  const paths = new Set(recordings.map(({ entry }) => entry.path));
  // A watch may be recording into this folder. It goes on making files, and each is empty at first.
  const isLog = ({ entry: { path } }: FoundFile): boolean =>
    !paths.has(path) && (others.has(path) || !isRecordingName(path));
  if (!located.some(isLog)) return { recordings, logs: null, remarks: locator.remarks?.() ?? [] };
  return { recordings, logs: { ...locator, locate: async () => (await locator.locate()).filter(isLog) }, remarks: [] };
}

/**
 * `since` spares a rolling recording's older files from being read. A recording that was not named and cannot be read
 * is left out with a note, unless nothing else would tell how things stand at the end.
 */
export async function readRecordings(
  files: FileSystem,
  found: readonly FoundFile[],
  { since, hasLogs }: { readonly since?: TimeOption; readonly hasLogs: boolean },
): Promise<Recording[]> {
  if (found.length === 0) return [];
  const { isRollingFile, readRollingFiles } = await import("../playback/recording/folder.ts");
  const { readRecording, unreadRecording } = await import("../playback/recording/read.ts");
  const refusals = new Map<Recording, InputError>();
  async function read({ entry, log }: FoundFile, isRolling: boolean): Promise<Recording | null> {
    const name = displayPath(files, entry.path);
    try {
      return await readRecording(name, fileChunks(files, entry), { isRolling });
    } catch (error) {
      if (isRolling && error instanceof FileGoneError) return null;
      if (log.named || !(error instanceof InputError) || error instanceof DisconnectedError) throw error;
      const unread = unreadRecording(name, error);
      refusals.set(unread, error);
      return unread;
    }
  }
  const [rolling, single] = partition(found, ({ entry, log }) => !log.named && isRollingFile(basename(entry.path)));
  const alone: Recording[] = [];
  for (const file of single) alone.push(...compact([await read(file, false)]));
  const sets: Recording[][] = [];
  const sinceOf = (endMs: number): number => since?.at(endMs) ?? 0;
  for (const folder of Object.values(groupBy(rolling, ({ entry }) => dirname(entry.path))))
    sets.push(await readRollingFiles(folder, (file) => read(file, true), sinceOf));
  const recordings = [...alone, ...sets.flat()];
  const isNoneRead = recordings.every((recording) => refusals.has(recording));
  const needed = isNoneRead ? recordings : sets.flatMap((set) => set.slice(-1));
  const [refusal] = needed.flatMap((recording) => refusals.get(recording) ?? []);
  if (refusal && !hasLogs) throw refusal;
  return recordings;
}
