import { normalize } from "node:path/posix";
import { partition } from "es-toolkit";
import { needsDecoding, plainBytes } from "../decode.ts";
import { PermissionError } from "../errors.ts";
import { DamagedGzipError } from "../inflate.ts";
import type { FoundFile } from "../locate/locate.ts";
import type { Receiver } from "../source.ts";
import { FileGoneError, readChunks } from "./chunks.ts";
import type { FileEntry, FileSystem, OpenFile } from "./file-system.ts";
import { FINGERPRINT_BYTES, TailedFile } from "./tailed-file.ts";

/** A writer finishes a line within microseconds, so one left unfinished this long is all there will be. */
const STILL_MS = 400;
/** How long a file that was rotated away may still be written to. */
const LINGER_MS = 10_000;
/** kubelet keeps five files; a track's content may come back as a .gz until it is older than those. */
const TRACKS_PER_STREAM = 32;
/** Enough for the live and the last rotated file of each member of any cluster. */
const MAX_OPEN_FILES = 32;
/** Of one stream's files, only the last ones can still be written to. */
const RECENT_FILES = 2;

interface KnownFile {
  entry: FileEntry;
  /** Size and modification time when it was last read to its end. */
  readAs: string;
  track: TailedFile | null;
  /** What it held before it was truncated: the same bytes written afresh are new lines. */
  formerTrack: TailedFile | null;
  /** The opening of new content, seen before the latest listing was taken. */
  sighted: Buffer | null;
  handle: OpenFile | null;
  activeAt: number;
}

function isRotation({ name, entry, log }: FoundFile): boolean {
  return !log.named && name.family !== normalize(entry.path);
}

/** Reads each byte of a changing set of files once, through renames, truncations and compression. */
export class Tailer {
  private readonly known = new Map<string, KnownFile>();
  /** By stream, oldest first. */
  private readonly tracks = new Map<string, TailedFile[]>();
  /** The files that have a descriptor open, which are few however many are known. */
  private readonly opened = new Set<KnownFile>();
  /** The openings of the old rotations that were not asked for, which may come back as new .gz files. */
  private readonly passedOver: Buffer[] = [];
  /** The contents that the latest listing has been seen to hold, under any name. */
  private readonly present = new Set<TailedFile>();
  private hasHistory = false;
  private listing = "";
  private readonly scratch: Buffer;

  constructor(
    private readonly files: FileSystem,
    private readonly receiver: Receiver,
    private readonly onRead: (bytes: number) => void,
  ) {
    this.scratch = Buffer.allocUnsafe(files.readBytes);
  }

  /** Whether these are the same files, under the same names, as when it was last asked. */
  isListedAgain(found: readonly FoundFile[]): boolean {
    const before = this.listing;
    this.listing = found.map(({ entry }) => `${entry.id} ${entry.path}`).join("\0");
    return this.listing === before;
  }

  /** Reads what is new. False if files changed under it, and the listing should be taken again at once. */
  async read(found: readonly FoundFile[]): Promise<boolean> {
    const listed = new Set(found.map(({ entry }) => entry.id));
    for (const [id, file] of this.known) if (!listed.has(id)) await this.drainOpen(file);
    this.present.clear();
    for (const { entry } of found) {
      const file = this.known.get(entry.id);
      if (file?.track && file.entry.path === entry.path && file.entry.sizeBytes <= entry.sizeBytes)
        this.present.add(file.track);
    }
    const newest = new Map(found.map((file) => [file.name.stream, file]));
    let denied: PermissionError | undefined;
    for (const file of found) {
      try {
        if (!(await this.readFile(file))) return false;
        const track = this.known.get(file.entry.id)?.track;
        if (track) this.present.add(track);
        await this.closeOldest();
      } catch (error) {
        if (error instanceof FileGoneError) return false;
        if (!(error instanceof PermissionError)) throw error;
        if (!file.onlyContinues) denied ??= error;
      }
    }
    await this.release(listed, new Set([...newest.values()].map(({ entry }) => entry.id)));
    this.forgetOldTracks();
    if (denied) throw denied;
    this.hasHistory = true;
    return true;
  }

  /** Tells the sinks that they have everything. `isOld`: it was all there before reading began. */
  rest(isOld: boolean): void {
    for (const track of [...this.tracks.values()].flat()) {
      if (track.grewAt === null) continue;
      const still = performance.now() - track.grewAt >= STILL_MS;
      track.sink.rest(still || isOld);
      if (still) track.grewAt = null;
    }
  }

  async close(): Promise<void> {
    for (const file of this.known.values()) await file.handle?.close();
    this.known.clear();
    this.opened.clear();
    for (const track of [...this.tracks.values()].flat()) track.sink.end();
    this.tracks.clear();
  }

  private async readFile(found: FoundFile): Promise<boolean> {
    const { entry } = found;
    const file = this.known.get(entry.id) ?? {
      entry,
      readAs: "",
      track: null,
      formerTrack: null,
      sighted: null,
      handle: null,
      activeAt: 0,
    };
    const hasShrunk = entry.sizeBytes < file.entry.sizeBytes;
    file.entry = entry;
    this.known.set(entry.id, file);
    const signature = `${entry.sizeBytes} ${entry.modified}`;
    if (file.readAs === signature) return true;
    file.handle ??= await this.files.open(entry);
    if (!file.handle) return false;
    this.opened.add(file);
    file.activeAt = performance.now();

    if (file.track) {
      const result = await file.track.drain(file.handle, entry.path, this.scratch, this.onRead);
      if (result === "gone") return false;
      if (result !== "done") {
        if (hasShrunk || result === "differs") file.formerTrack = file.track;
        file.track = null;
        // If it was copied before it was truncated, the copy must be finished first.
        return false;
      }
    } else if (!(await this.readUnknown(found, file, file.handle))) return false;
    if (file.handle.damage) (file.track ?? (await this.startTrack(found))).sink.cut(file.handle.damage);
    file.readAs = signature;
    return true;
  }

  private async readUnknown(found: FoundFile, file: KnownFile, handle: OpenFile): Promise<boolean> {
    const { path } = found.entry;
    const opening = Buffer.alloc(FINGERPRINT_BYTES);
    const length = await handle.read(opening, 0, path);
    if (!length) return length === 0;
    const head = opening.subarray(0, length);
    if (needsDecoding(head)) {
      if (!found.onlyContinues || this.tracks.size > 0) await this.readDecoded(found, handle);
      return true;
    }
    const known = this.trackOpeningLike(head, found, file.formerTrack);
    let result = await known?.drain(handle, path, this.scratch, this.onRead);
    file.track = known ?? null;
    if (!known || result === "differs") {
      // The file may have been rotated since the listing, and then its earlier content comes first.
      if (this.hasHistory && !isRotation(found) && !file.sighted?.equals(head.subarray(0, file.sighted.length))) {
        Object.assign(file, { track: null, sighted: head });
        return false;
      }
      if (found.onlyContinues) this.passedOver.push(head);
      file.track = this.isWanted(found, head) ? await this.startTrack(found) : null;
      // Read again, these bytes might be another content's: the file may have been truncated meanwhile.
      file.track?.feed(head);
      if (file.track) this.onRead(length);
      result = await file.track?.drain(handle, path, this.scratch, this.onRead);
    }
    return result !== "gone";
  }

  /** A .gz or UTF-16 file has no offset to go on from, so it is decoded from its start whenever it changes. */
  private async readDecoded(found: FoundFile, handle: OpenFile): Promise<void> {
    const compressed = readChunks(handle, found.entry.path, 0, Buffer.allocUnsafe(this.files.readBytes), this.onRead);
    let track: TailedFile | undefined;
    let isNew = false;
    let position = 0;
    try {
      for await (const chunk of plainBytes(compressed)) {
        track ??= this.trackOpeningLike(chunk, found, null);
        if (!track && !this.isWanted(found, chunk)) return;
        isNew ||= !track;
        track ??= await this.startTrack(found);
        this.present.add(track);
        track.feed(chunk.subarray(Math.max(0, track.offset - position)));
        position += chunk.length;
      }
    } catch (error) {
      if (!(error instanceof DamagedGzipError)) throw error;
      // A .gz of content that is already known is merely still being written.
      const isLost = !track && (found.log.named || !(this.hasHistory || found.onlyContinues));
      if (isNew || isLost) (track ?? (await this.startTrack(found))).sink.cut(error.message);
    }
  }

  private isWanted(found: FoundFile, opening: Buffer): boolean {
    if (found.onlyContinues) return false;
    return !isRotation(found) || !this.passedOver.some((head) => head.equals(opening.subarray(0, FINGERPRINT_BYTES)));
  }

  private trackOpeningLike(head: Buffer, found: FoundFile, except: TailedFile | null): TailedFile | undefined {
    return this.tracks
      .get(found.name.stream)
      ?.slice(-TRACKS_PER_STREAM)
      .findLast((track) => track !== except && track.family === found.name.family && track.opensLike(head));
  }

  private async startTrack(found: FoundFile): Promise<TailedFile> {
    const { family, stream } = found.name;
    // The writer may have added to its old file after the listing, and those lines come first.
    const own = [...this.opened].filter((file) => file.track?.stream === stream);
    for (const file of own.slice(-RECENT_FILES)) await this.drainOpen(file);
    const earlier = this.tracks.get(stream) ?? [];
    for (const track of earlier.slice(-RECENT_FILES)) track.sink.rest(true);
    // A rotation that was never the live file, and whose forerunner is gone, may have had others before it.
    const forerunner = earlier.at(-1);
    const followsLoss = this.hasHistory && isRotation(found) && forerunner && !this.present.has(forerunner);
    const log = followsLoss ? { ...found.log, followsLoss } : found.log;
    const track = new TailedFile(family, stream, this.receiver.open(log));
    earlier.push(track);
    this.tracks.set(stream, earlier);
    return track;
  }

  private async drainOpen(file: KnownFile): Promise<void> {
    if (!file.handle || !file.track) return;
    const before = file.track.offset;
    await file.track.drain(file.handle, file.entry.path, this.scratch, this.onRead);
    if (file.track.offset > before) file.activeAt = performance.now();
  }

  private forgetOldTracks(): void {
    const inUse = new Set(Array.from(this.known.values(), ({ track }) => track));
    for (const [stream, tracks] of this.tracks) {
      const [kept, forgotten] = partition(tracks.slice(0, -TRACKS_PER_STREAM), (track) => inUse.has(track));
      for (const track of forgotten) track.sink.end();
      this.tracks.set(stream, [...kept, ...tracks.slice(-TRACKS_PER_STREAM)]);
    }
  }

  /** A file that is closed is opened again when it is listed with another size. */
  private async closeOldest(): Promise<void> {
    const [oldest] = this.opened;
    if (oldest && this.opened.size > MAX_OPEN_FILES) await this.closeFile(oldest);
  }

  private async closeFile(file: KnownFile): Promise<void> {
    await file.handle?.close();
    file.handle = null;
    this.opened.delete(file);
  }

  /** A descriptor on a deleted file keeps its disk space in use. */
  private async release(listed: ReadonlySet<string>, current: ReadonlySet<string>): Promise<void> {
    for (const [id, file] of this.known) {
      if (current.has(id) || (file.track && performance.now() - file.activeAt < LINGER_MS)) continue;
      if (file.handle) await this.closeFile(file);
      if (!listed.has(id)) this.known.delete(id);
    }
  }
}
