import { createReadStream, readdirSync, statSync } from "node:fs";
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

/** None for any other file or folder. `since` spares a rolling recording's older files from being read. */
export async function recordingsAt(path: string, since?: TimeOption): Promise<Recording[]> {
  let stream: ReturnType<typeof createReadStream> | undefined;
  try {
    const stats = statSync(path);
    if (stats.isDirectory() && readdirSync(path).some((name) => name.startsWith("etcdscope-"))) {
      const { readFolder } = await import("../playback/recording/folder.ts");
      return await readFolder(path, (endMs) => since?.at(endMs) ?? 0);
    }
    if (!stats.isFile()) return [];
    stream = createReadStream(path);
    const found = await recordingIn(path, stream);
    return "events" in found ? [found] : [];
  } catch (error) {
    // A file that is missing or forbidden is reported when it is opened as a log.
    if (error instanceof InputError) throw error;
    return [];
  } finally {
    stream?.destroy();
  }
}
