import { dirname, join, normalize } from "node:path/posix";
import { InputError } from "../errors.ts";
import { displayPath, type FileEntry, type FileSystem } from "../files/file-system.ts";
import type { LogFile } from "../source.ts";
import { type LogName, logName } from "./log-names.ts";

export interface FoundFile {
  readonly entry: FileEntry;
  readonly name: LogName;
  readonly log: LogFile;
  /** A rotation of a named file that was not asked for. It is read only to finish what was being read. */
  readonly onlyContinues: boolean;
}

export interface Remark {
  readonly text: string;
  /** Lines of the log may be missing because of it. */
  readonly isLoss: boolean;
}

/** Says which files to read. It is asked again and again, as files come and go. */
export interface Locator {
  readonly name: string;
  locate(): Promise<FoundFile[]>;
  /** What to say while there are none. */
  readonly missing: string;
  /** Further advice, once they have been missing for long. */
  readonly lateHints: readonly string[];
  /** Finds other programs' logs, which the reading of etcd's never waits for. */
  readonly beside?: Pick<Locator, "locate">;
  /** The files that the latest search saw and that are named as recordings are, whether or not it located them. */
  recordingPaths?(): readonly string[];
  /** What the search had to leave out. */
  remarks?(): Remark[];
}

export async function requireFiles(locators: readonly Locator[]): Promise<void> {
  for (const locator of locators) {
    if ((await locator.locate()).length > 0) continue;
    const why = locator.remarks?.().map(({ text }) => ` (${text.replace(/\.$/, "")})`)[0] ?? "";
    throw new InputError(`cannot find ${locator.missing}${why}; name a log file or its folder, or pipe the log in`);
  }
}

export async function describe(files: FileSystem, paths: readonly string[], named: boolean): Promise<FoundFile[]> {
  const entries = paths.length > 0 ? await files.stat(paths) : [];
  return entries
    .filter((entry) => entry.kind === "file")
    .map((entry) => {
      const name = logName(normalize(entry.path));
      const label = name.origin ?? files.host ?? name.label;
      const stream = { key: displayPath(files, name.stream), label, origin: name.origin, host: files.host };
      return { entry, name, log: { name: displayPath(files, entry.path), stream, named }, onlyContinues: false };
    });
}

export async function siblings(
  files: FileSystem,
  paths: readonly string[],
  isWanted: (name: LogName) => boolean,
): Promise<string[]> {
  const found: string[] = [];
  for (const folder of new Set(paths.map(dirname))) {
    const children = (await files.list(folder)) ?? [];
    found.push(...children.map(({ name }) => join(folder, name)).filter((path) => isWanted(logName(path))));
  }
  return found;
}

/** An ID alone will not do: the file system gives a deleted file's to the next new one. */
function versionOf({ entry }: FoundFile): string {
  return `${entry.id} ${entry.modified}`;
}

/** Files that were not asked for are rotations: new ones are read, and old ones only to finish a file that was being read. */
export function onlyAsked(locator: Locator, isAsked: (path: string) => boolean): Locator {
  let earlier: ReadonlySet<string> | undefined;
  return {
    ...locator,
    async locate() {
      const found = await locator.locate();
      const old = earlier ?? new Set(found.map(versionOf));
      earlier = old;
      return found.map((file) => ({ ...file, onlyContinues: !isAsked(file.entry.path) && old.has(versionOf(file)) }));
    },
  };
}
