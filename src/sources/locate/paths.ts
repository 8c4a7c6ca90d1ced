import { join, normalize } from "node:path/posix";
import { uniqBy } from "es-toolkit";
import { listInBrief } from "../../text/format.ts";
import { componentNamed } from "../../text/kubernetes-components.ts";
import { ArchiveError, MAX_NESTING } from "../archives/limits.ts";
import { InputError, PermissionError } from "../errors.ts";
import { displayPath, type FileSystem } from "../files/file-system.ts";
import { LogChooser } from "./choose-logs.ts";
import { programByPath } from "./contents.ts";
import { followingLinks } from "./links.ts";
import { describe, type FoundFile, type Locator, onlyAsked, type Remark, siblings } from "./locate.ts";
import { isArchiveName, isEtcdData, isRecordingName, logName, podOfFolder } from "./log-names.ts";

const MAX_DEPTH = 16;
/** Walking a must-gather takes thousands of calls, so new files in a folder are looked for less often than new lines. */
const WALK_REST_FACTOR = 100;
/** A walk may be slow only because the disk stalled, which is when a new file matters most. */
const MAX_WALK_REST_MS = 15_000;

function isPodOfInterest(pod: string | null): boolean {
  return pod === null || pod.includes("etcd") || componentNamed(pod) !== null;
}

async function walk(
  files: FileSystem,
  folder: string,
  enters: (folder: string) => boolean = () => true,
  depth = MAX_DEPTH,
  found: string[] = [],
): Promise<string[]> {
  for (const { name, isFolder } of (await files.list(folder)) ?? []) {
    const path = join(folder, name);
    if (name.startsWith(".")) continue;
    if (!isFolder) found.push(path);
    else if (depth > 1 && isPodOfInterest(podOfFolder(name)) && enters(path)) {
      await walk(files, path, enters, depth - 1, found).catch((error: unknown) => {
        if (!(error instanceof PermissionError) || /etcd|^pods$/.test(name)) throw error;
      });
    }
  }
  return found;
}

/** Finds the logs among files. Archives among them are opened only if no log of etcd's lies outside. */
class Search {
  remarks: Remark[] = [];
  recordingPaths: readonly string[] = [];
  private readonly chooser: LogChooser;

  constructor(private readonly files: FileSystem) {
    this.chooser = new LogChooser(files);
  }

  async among(paths: readonly string[]): Promise<readonly string[]> {
    this.remarks = [];
    let all = paths;
    let closed = paths.filter(isArchiveName);
    let choice = await this.chooser.choose(all);
    for (let depth = 0; !choice.hasEtcd && closed.length > 0 && depth < MAX_NESTING; depth++) {
      const inside: string[] = [];
      for (const archive of closed) inside.push(...(await this.open(archive)));
      all = [...all, ...inside];
      closed = inside.filter(isArchiveName);
      choice = await this.chooser.choose(all);
    }
    this.recordingPaths = all.filter(isRecordingName);
    const why = choice.hasEtcd ? "etcd's log lay outside" : `archives may be nested ${MAX_NESTING} deep`;
    if (closed.length > 0) this.remarks.push({ text: `${listInBrief(closed)} was not opened: ${why}.`, isLoss: false });
    // These are read at random places, which a packed file does not allow.
    const data = all.find((path) => isEtcdData(path) && path.split("/").slice(0, -1).some(isArchiveName));
    const packed =
      data && `${displayPath(this.files, data)} looks like etcd's data, which is read only once it is unpacked`;
    if (packed && !choice.hasEtcd) throw new InputError(packed);
    if (packed) this.remarks.push({ text: `${packed}.`, isLoss: false });
    return choice.paths;
  }

  /** One archive that cannot be opened does not keep the others from being read. */
  private async open(archive: string): Promise<string[]> {
    try {
      if (await this.files.mount?.(archive)) return await walk(this.files, archive);
      throw new ArchiveError(`${displayPath(this.files, archive)} is no tar, tar.gz or zip; unpack it first`);
    } catch (error) {
      if (!(error instanceof ArchiveError)) throw error;
      this.remarks.push({ text: `${error.message}.`, isLoss: true });
      return [];
    }
  }
}

/** Under Docker, pod logs are links, which a plain copy leaves leading nowhere. Gives one path for each member lost so. */
function withoutTarget(listed: readonly string[], found: readonly FoundFile[]): string[] {
  const paths = new Set(found.map(({ entry }) => entry.path));
  const isRead = (origin: string | null): boolean =>
    found.some(({ name }) => name.container === "etcd" && name.origin === origin);
  const lost = listed.filter(
    (path) => !paths.has(path) && programByPath(path) === "etcd" && !isRead(logName(path).origin),
  );
  return uniqBy(lost, (path) => logName(path).origin);
}

function walkingLocator(
  files: FileSystem,
  name: string,
  missing: string,
  find: (search: Search) => Promise<readonly string[]>,
): Locator {
  const search = new Search(files);
  let paths: readonly string[] = [];
  let nextWalkAt = 0;
  let brokenLinks: string[] = [];
  return {
    name,
    missing,
    lateHints: [],
    recordingPaths: () => search.recordingPaths,
    remarks: () => [
      ...[...(files.cuts?.() ?? []), ...brokenLinks].map((text) => ({ text, isLoss: true })),
      ...search.remarks,
    ],
    async locate() {
      const startedAt = performance.now();
      if (startedAt >= nextWalkAt) {
        paths = await find(search);
        nextWalkAt = performance.now() + Math.min(MAX_WALK_REST_MS, (performance.now() - startedAt) * WALK_REST_FACTOR);
      }
      // A file may have been rotated since the walk, and its new name must be seen before its successor.
      const streams = new Set(paths.map((path) => logName(normalize(path)).stream));
      const current = await siblings(files, paths, (sibling) => streams.has(sibling.stream));
      const found = await describe(files, current, false);
      brokenLinks = withoutTarget(current, found).map(
        (path) =>
          `${displayPath(files, path)} is a link to a file that is missing; tar -h and cp -L copy the file itself.`,
      );
      return found;
    },
  };
}

function fileLocator(files: FileSystem, path: string): Locator {
  const { family } = logName(normalize(path));
  const name = displayPath(files, path);
  const locate = async (): Promise<FoundFile[]> => {
    const all = await siblings(files, [path], (sibling) => sibling.family === family).catch((error: unknown) => {
      if (error instanceof PermissionError) return [];
      throw error;
    });
    const rotations = all.filter((other) => other !== normalize(path));
    return [...(await describe(files, [path], true)), ...(await describe(files, rotations, false))];
  };
  return onlyAsked({ name, missing: name, lateHints: [], locate }, (found) => found === path);
}

async function globLocator(files: FileSystem, pattern: string): Promise<Locator> {
  const { default: picomatch } = await import("picomatch");
  const plain = normalize(pattern).replace(/\/$/, "");
  const matches = picomatch(plain);
  // By depth, what a folder must match to lead to a match. A brace or a `**` may stand for any number of levels.
  const levels = plain.split("/").map((_, index, all) => all.slice(0, index + 1).join("/") || "/");
  const leadsOn = levels.filter((level) => !/\*\*|[{(]/.test(level)).map((level) => picomatch(level));
  const enters = (folder: string): boolean => leadsOn[folder.split("/").length - 1]?.(folder) ?? true;
  const isInside = picomatch(join(pattern, "**/*"));
  const name = displayPath(files, pattern);
  const locator = walkingLocator(files, name, `a file that matches ${name}`, async (search) => {
    const paths = await walk(files, picomatch.scan(pattern).base || ".", enters);
    return [
      ...paths.filter((path) => matches(path) && !isArchiveName(path)),
      ...(await search.among(paths.filter((path) => (matches(path) ? isArchiveName(path) : isInside(path))))),
    ];
  });
  return onlyAsked(locator, (path) => matches(path) || isInside(path));
}

async function locatorFor(files: FileSystem, path: string): Promise<Locator> {
  const [entry] = await files.stat([path]);
  const name = displayPath(files, path);
  if (entry?.kind === "folder" || (entry?.kind === "file" && (await files.mount?.(path))))
    return walkingLocator(files, name, `a log file in ${name}`, async (search) =>
      search.among(await walk(files, path)),
    );
  if (entry?.kind === "file") return fileLocator(files, path);
  if (!entry && /[*?[{]/.test(path)) return globLocator(files, path);
  throw new InputError(entry ? `${name} is not a file or a folder` : `${name}: no such file or folder`);
}

/** For a file, an archive, a folder or a glob. */
export async function pathLocator(files: FileSystem, path: string): Promise<Locator> {
  return followingLinks(files, await locatorFor(files, path));
}
