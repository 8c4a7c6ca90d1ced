import type { ArchiveBudget } from "./limits.ts";

/** An archive as stored. */
export interface StoredArchive {
  readonly name: string;
  readonly sizeBytes: number;
  readonly budget: ArchiveBudget;
  /** `wantedBytes`: no more than these will be taken, so a small file costs a small read. */
  chunks(offset: number, wantedBytes?: number): AsyncIterable<Buffer>;
}

/** `target` starts with a slash if it counts from the archive's top, as a hard link's does. */
export interface ArchivedLink {
  readonly path: string;
  readonly target: string;
}

export interface ArchivedFile {
  readonly path: string;
  readonly sizeBytes: number;
  chunks(offset: number): AsyncIterable<Buffer>;
}

export interface ArchiveIndex {
  readonly files: readonly ArchivedFile[];
  readonly links: readonly ArchivedLink[];
  /** It ends early or is damaged. `files` are those before that point. */
  readonly isCut: boolean;
  /** The logs in it that are packed in a way that cannot be read. */
  readonly unread?: readonly string[];
}

/** A file that is met on the way through an archive. Its body can be read only until the next is asked for. */
export interface PassingFile {
  readonly path: string;
  /** As its header says. Zero for a folder or a link. */
  readonly sizeBytes: number;
  readonly body: AsyncIterable<Buffer>;
  readonly linkTarget?: string;
}

/** A tar from before POSIX has no mark, and is known by its size, time and checksum in octal. */
export const TAR_HEADER = /^.{257}ustar|^.{124}(?:[0-7 ]{11}[\0 ]){2}[0-7 ]{6}\0/s;
