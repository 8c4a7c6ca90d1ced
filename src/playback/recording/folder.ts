import { createReadStream } from "node:fs";
import { mkdir, open, readdir, rm, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import { partition, sumBy } from "es-toolkit";
import type { FoundFile } from "../../sources/locate/locate.ts";
import { type Recording, readRecording } from "./read.ts";
import type { Output } from "./recording-file.ts";

/** Only files of this name are ever deleted. The number orders them, as the clock may be set back. */
const OWN_FILE = /^etcdscope-(\d{6,})-\d{8}T\d{6}Z\.rec\.gz$/;
/** The oldest file goes whole, so this share of the limit is the most that is given up at once. */
const FILE_SHARE = 0.1;
const MAX_FILE_BYTES = 20_000_000;
/** Each start of the watch makes a file, however little it then holds. */
const MAX_FILES = 500;

export function isRollingFile(name: string): boolean {
  return OWN_FILE.test(name);
}

function numberOf(name: string): number {
  return Number(OWN_FILE.exec(name)?.[1] ?? 0);
}

/** Oldest first. */
async function ownFilesIn(folder: string): Promise<string[]> {
  return (await readdir(folder)).filter(isRollingFile).sort((a, b) => numberOf(a) - numberOf(b));
}

/**
 * The files of a rolling recording, oldest first. Each begins with what the ones before it had established, so those
 * that ended before `sinceOf(end)` are not opened. `read` gives null for a file that is gone.
 */
export async function readRollingFiles(
  files: readonly FoundFile[],
  read: (file: FoundFile) => Promise<Recording | null>,
  sinceOf: (endMs: number) => number,
): Promise<Recording[]> {
  const numberIn = ({ entry }: FoundFile): number => numberOf(basename(entry.path));
  const newestFirst = files.toSorted((a, b) => numberIn(b) - numberIn(a));
  // Several hosts' files may have been copied into one folder, and then the newest says nothing of the others.
  const isOneSet = new Set(newestFirst.map((file, index) => numberIn(file) + index)).size === 1;
  const recordings: Recording[] = [];
  for (const file of newestFirst) {
    const recording = await read(file);
    if (!recording) continue;
    recordings.unshift(recording);
    const { continuesMs } = recording;
    if (isOneSet && continuesMs !== null && continuesMs <= sinceOf(recordings.at(-1)?.endMs ?? 0)) break;
  }
  return recordings;
}

/** A folder that holds the latest recordings, within a limit on their size. */
export class RollingFolder {
  /** A file is ended when it has grown to this. */
  readonly fileBytes: number;

  constructor(
    readonly path: string,
    readonly maxBytes: number,
  ) {
    this.fileBytes = Math.min(MAX_FILE_BYTES, maxBytes * FILE_SHARE);
  }

  /** The newest file that can be read, for a watch that goes on from it. */
  async newest(): Promise<Recording | null> {
    await mkdir(this.path, { recursive: true, mode: 0o700 });
    for (const name of (await ownFilesIn(this.path)).reverse()) {
      const path = join(this.path, name);
      const recording = await readRecording(path, createReadStream(path), { isRolling: true }).catch(() => null);
      if (recording?.endMs) return recording;
    }
    return null;
  }

  /** Deletes the oldest files until a new one fits, with room for it to overshoot, and creates that. */
  async createNext(): Promise<Output> {
    const names = await ownFilesIn(this.path);
    const sizeOf = (name: string) =>
      stat(join(this.path, name)).then(
        ({ size }) => size,
        () => 0,
      );
    const sized = await Promise.all(names.map(async (name) => ({ name, bytes: await sizeOf(name) })));
    // Each try on a full disk leaves an empty file, and those must not push out the ones that hold something.
    const [empty, files] = partition(sized, ({ bytes }) => bytes === 0);
    for (const { name } of empty) await rm(join(this.path, name), { force: true });
    while (files.length >= MAX_FILES || sumBy(files, ({ bytes }) => bytes) > this.maxBytes - 2 * this.fileBytes)
      await rm(join(this.path, files.shift()?.name ?? ""), { force: true });
    const number = String(numberOf(names.at(-1) ?? "") + 1).padStart(6, "0");
    const time = new Date().toISOString().replace(/[-:]|\.\d+/g, "");
    return open(join(this.path, `etcdscope-${number}-${time}.rec.gz`), "wx", 0o600);
  }
}
