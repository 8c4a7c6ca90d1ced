import { gunzipped } from "../../sources/decode.ts";
import { InputError } from "../../sources/errors.ts";
import { DamagedGzipError } from "../../sources/inflate.ts";
import { formatBytes, plural } from "../../text/format.ts";
import { type Recording, RecordingBuilder } from "./builder.ts";
import { header, MAX_UNPACKED_BYTES, parseEntry, VERSION } from "./format.ts";

export type { Recording };

const NEWLINE = 10;
/** The longest line that is recorded, with every character escaped. */
const MAX_ENTRY_BYTES = 128 * 1024 * 1024;
/** Past this, the file is not what `--record` wrote. */
const MAX_DAMAGED_ENTRIES = 1000;

/** A last line with no newline was cut, and is dropped. */
async function* linesOf(name: string, chunks: AsyncIterable<Buffer>): AsyncGenerator<string[]> {
  let unfinished: Buffer[] = [];
  let [totalBytes, lineBytes] = [0, 0];
  for await (const chunk of gunzipped(chunks)) {
    const end = chunk.lastIndexOf(NEWLINE) + 1;
    totalBytes += chunk.length;
    lineBytes = end > 0 ? chunk.length - end : lineBytes + chunk.length;
    if (totalBytes > 1.01 * MAX_UNPACKED_BYTES || lineBytes > MAX_ENTRY_BYTES)
      throw new InputError(
        `${name} is larger than a recording can be: ${formatBytes(MAX_UNPACKED_BYTES)} unpacked, and 128 MiB a line`,
      );
    if (end > 0) {
      yield Buffer.concat([...unfinished, chunk.subarray(0, end - 1)])
        .toString()
        .split("\n");
      unfinished = [];
    }
    unfinished.push(Buffer.from(chunk.subarray(end)));
  }
}

function checkHeader(name: string, line: string): void {
  let version: number;
  try {
    ({ version } = header.parse(JSON.parse(line)));
  } catch {
    throw new InputError(`${name} is a recording whose first line is damaged; copy it again, whole`);
  }
  if (version > VERSION)
    throw new InputError(
      `${name} is a recording of version ${version}, and this etcdscope reads up to version ${VERSION}; use a newer etcdscope`,
    );
}

/**
 * Reads all that can be read, and counts the rest as damage. `isRolling`: a file of a folder lacks its end while it is
 * being written, and after a kill the next file makes up for it.
 */
export async function readRecording(
  name: string,
  chunks: AsyncIterable<Buffer>,
  { isRolling = false } = {},
): Promise<Recording> {
  const builder = new RecordingBuilder(name, isRolling);
  let damaged = 0;
  let hasHeader = false;
  try {
    for await (const lines of linesOf(name, chunks)) {
      if (!hasHeader) checkHeader(name, lines.shift() ?? "");
      hasHeader = true;
      for (const line of lines) {
        try {
          const entry = parseEntry(line);
          if (entry) builder.take(entry);
        } catch {
          if (++damaged > MAX_DAMAGED_ENTRIES) throw new DamagedGzipError("it has too many damaged entries");
        }
      }
    }
  } catch (error) {
    if (!(error instanceof DamagedGzipError)) throw error;
    if (!(isRolling && error.isTruncated))
      builder.note(
        `${name} ends early (${error.message}), as when the watch was killed or ran out of room; what came before was read.`,
        1,
      );
  }
  if (!hasHeader && !isRolling) checkHeader(name, "");
  if (damaged > 0) builder.note(`${plural(damaged, "entry", "entries")} of ${name} could not be read.`, damaged);
  return builder.finish();
}

/** Stands for a recording that was refused, and holds only the reason. */
export function unreadRecording(name: string, { message }: InputError): Recording {
  const builder = new RecordingBuilder(name);
  builder.note(`Not read: ${message}.`, 1);
  return builder.finish();
}
