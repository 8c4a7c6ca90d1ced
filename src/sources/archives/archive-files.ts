import { basename, dirname, join, normalize } from "node:path/posix";
import { clamp } from "es-toolkit";
import { listInBrief } from "../../text/format.ts";
import { gunzipped } from "../decode.ts";
import { fileChunks, openingOf } from "../files/chunks.ts";
import { type Child, displayPath, type FileEntry, type FileSystem, type OpenFile } from "../files/file-system.ts";
import { type ArchivedFile, type ArchiveIndex, type StoredArchive, TAR_HEADER } from "./archive.ts";
import { ArchiveBudget, ArchiveError, MAX_NESTING } from "./limits.ts";
import { SequentialFile } from "./sequential-file.ts";

const TAR_HEADER_BYTES = 512;

/**
 * `tar -r` and `zip -j` give several hosts' logs one name. Each later one is put under a numbered folder, which keeps
 * the rest of its path. If it is only a later copy of the same log, the search for overlaps finds that out.
 */
function withDistinctPaths(files: readonly ArchivedFile[]): ArchivedFile[] {
  const counts = new Map<string, number>();
  return files.map((file) => {
    const path = normalize(`/${file.path}`);
    const count = (counts.get(path) ?? 0) + 1;
    counts.set(path, count);
    return count === 1 || path.endsWith("/") ? file : { ...file, path: `entry-${count}${path}` };
  });
}

/** A host's files, with each archive that has been mounted showing as a folder. Nothing is unpacked to disk. */
export class ArchiveFiles implements FileSystem {
  readonly host: string | null;
  readonly readBytes: number;
  readonly pollMs: number;
  readonly waker: FileSystem["waker"];
  readonly zoneOffsetMs: FileSystem["zoneOffsetMs"];
  private readonly folders = new Map<string, Map<string, Child>>();
  private readonly archived = new Map<string, ArchivedFile & { readonly depth: number; readonly place: number }>();
  /** By a link's path, that of its target. */
  private readonly links = new Map<string, string>();
  private readonly losses: string[] = [];
  private readonly budget = new ArchiveBudget();

  constructor(private readonly stored: FileSystem) {
    ({ host: this.host, readBytes: this.readBytes, pollMs: this.pollMs } = stored);
    ({ waker: this.waker, zoneOffsetMs: this.zoneOffsetMs } = stored);
  }

  async mount(given: string): Promise<boolean> {
    const path = normalize(given);
    if (this.folders.has(path)) return true;
    const [entry] = await this.stat([path]);
    if (entry?.kind !== "file") return false;
    const head = await openingOf(gunzipped(fileChunks(this, entry, 0, 8 * TAR_HEADER_BYTES)), TAR_HEADER_BYTES);
    const isZip = head.startsWith("PK\u0003\u0004");
    if (!isZip && !TAR_HEADER.test(head)) return false;
    const name = displayPath(this, path);
    const depth = (this.archived.get(path)?.depth ?? 0) + 1;
    if (depth > MAX_NESTING)
      throw new ArchiveError(`${name} was not opened: archives may be nested ${MAX_NESTING} deep`);
    const chunks = (offset: number, wantedBytes = this.readBytes): AsyncIterable<Buffer> =>
      fileChunks(this, entry, offset, clamp(wantedBytes, 1, this.readBytes));
    const archive: StoredArchive = { name, sizeBytes: entry.sizeBytes, budget: this.budget, chunks };
    const index = isZip ? (await import("./zip.ts")).indexZip(archive) : (await import("./tar.ts")).indexTar(archive);
    this.add(path, depth, await index);
    return true;
  }

  cuts(): string[] {
    return this.losses;
  }

  async list(folder: string): Promise<Child[] | null> {
    const children = this.folders.get(normalize(folder));
    return children ? [...children.values()] : this.stored.list(folder);
  }

  async stat(paths: readonly string[]): Promise<FileEntry[]> {
    const outside = paths.filter((path) => !this.archived.has(path) && !this.links.has(path));
    const inside = paths.flatMap((path): FileEntry[] => {
      const id = this.links.get(path) ?? path;
      const { sizeBytes, place } = this.archived.get(id) ?? {};
      return sizeBytes === undefined ? [] : [{ path, kind: "file", id, sizeBytes, modified: "", place }];
    });
    return [...(outside.length > 0 ? await this.stored.stat(outside) : []), ...inside];
  }

  async open(entry: FileEntry): Promise<OpenFile | null> {
    const file = this.archived.get(entry.id);
    return file ? new SequentialFile(file) : this.stored.open(entry);
  }

  async target(path: string): Promise<string | null> {
    return this.archived.has(path) || this.links.has(path) ? path : (this.stored.target?.(path) ?? path);
  }

  private add(root: string, depth: number, index: ArchiveIndex): void {
    const { links, isCut, unread = [] } = index;
    this.folders.set(root, new Map());
    const name = displayPath(this, root);
    if (isCut) this.losses.push(`${name} is cut short or damaged; what came before was read.`);
    if (unread.length > 0)
      this.losses.push(
        `${name} holds ${listInBrief(unread)} encrypted, or packed by a method other than deflate; unpack it to read that too.`,
      );
    // Made absolute first, a name with `..` in it stays inside.
    const within = (name: string): string => join(root, normalize(`/${name}`));
    const files = withDistinctPaths(index.files);
    for (const file of files) this.archived.set(within(file.path), { ...file, depth, place: this.archived.size });
    for (const { path, target } of links)
      this.links.set(within(path), within(target.startsWith("/") ? target : join(dirname(path), target)));
    for (const path of [...files, ...links].map((entry) => within(entry.path))) {
      if (path.endsWith("/")) continue;
      for (let child = path; child !== root; child = dirname(child)) {
        const siblings = this.folders.get(dirname(child));
        this.folders.set(
          dirname(child),
          (siblings ?? new Map()).set(child, { name: basename(child), isFolder: child !== path }),
        );
        if (siblings) break;
      }
    }
  }
}
