import { closeSync, constants, fstatSync, openSync, readFileSync, readSync } from "node:fs";
import { open } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { errorCode, InputError, PermissionError } from "../../sources/errors.ts";
import type { FileSystem } from "../../sources/files/file-system.ts";
import { localFiles } from "../../sources/files/local-files.ts";

/** An open file of etcd's. It is closed after each look, as a descriptor would keep a deleted file on the disk. */
export interface DataFile {
  /** Device and inode, which change when etcd replaces the file. */
  readonly id: string;
  /** When it was opened. */
  readonly sizeBytes: number;
  /** Fills `into` as far as the file goes. */
  read(into: Buffer, offset: number): number | Promise<number>;
}

/** How the readers reach a data folder. They only read, and take no lock. */
export interface DataFiles {
  /** Null for this machine. */
  readonly host: string | null;
  /** Null if the folder is missing. */
  list(folder: string): Promise<string[] | null>;
  /** Null if the file is missing. */
  withFile<Result>(path: string, use: (file: DataFile) => Promise<Result>): Promise<Result | null>;
  /** A running etcd holds a lock on its database. False where that cannot be seen. */
  isLocked(file: DataFile): boolean;
}

/** A named pipe in a file's place must not block the open. */
const READ_ONLY = constants.O_RDONLY | (constants.O_NONBLOCK ?? 0);

/** Without O_NOATIME a read may cause a write, but only the file's owner and root may ask for it. */
async function opened<Handle>(openWith: (flags: number) => Handle | Promise<Handle>): Promise<Handle> {
  try {
    return await openWith(READ_ONLY | (constants.O_NOATIME ?? 0));
  } catch (error) {
    if (errorCode(error) !== "EPERM") throw error;
    return openWith(READ_ONLY);
  }
}

/** Turns the system's errors into the user's, and a missing file into null. */
async function explained<Result>(path: string, attempt: () => Promise<Result>): Promise<Result | null> {
  try {
    return await attempt();
  } catch (error) {
    const code = errorCode(error);
    if (code === "ENOENT" || code === "ENOTDIR" || code === "ESRCH") return null;
    if (code === "EACCES" || code === "EPERM") throw new PermissionError(`${path}: permission denied`);
    if (error instanceof Error && "syscall" in error) throw new InputError(`cannot read ${path} (${code})`);
    throw error;
  }
}

function listWith(files: FileSystem): DataFiles["list"] {
  return async (folder) => (await files.list(folder))?.map(({ name }) => name) ?? null;
}

function isLockedHere({ id }: DataFile): boolean {
  const [device = 0, inode] = id.split(":").map(Number);
  // /proc/locks spells a device as its major and minor numbers, in hex.
  const numbers = [(device >> 8) & 0xfff, (device & 0xff) | ((device >> 12) & 0xfff00)];
  const spelled = ` ${numbers.map((number) => number.toString(16).padStart(2, "0")).join(":")}:${inode} `;
  try {
    return readFileSync("/proc/locks", "latin1").includes(spelled);
  } catch {
    return false;
  }
}

/** For a report, which has nothing else to do while it reads. A trip through the thread pool costs more than a page. */
export const blockingFiles: DataFiles = {
  host: null,
  list: listWith(localFiles),
  isLocked: isLockedHere,
  withFile: (path, use) =>
    explained(path, async () => {
      const descriptor = await opened((flags) => openSync(path, flags));
      try {
        const { dev, ino, size } = fstatSync(descriptor);
        const read: DataFile["read"] = (into, offset) => readSync(descriptor, into, 0, into.length, offset);
        return await use({ id: `${dev}:${ino}`, sizeBytes: size, read });
      } finally {
        closeSync(descriptor);
      }
    }),
};

/** For a watch, whose screen must go on answering while etcd's disk hangs. */
export const backgroundFiles: DataFiles = {
  ...blockingFiles,
  withFile: (path, use) =>
    explained(path, async () => {
      const handle = await opened((flags) => open(path, flags));
      try {
        const { dev, ino, size } = await handle.stat();
        const read: DataFile["read"] = async (into, offset) =>
          (await handle.read(into, 0, into.length, offset)).bytesRead;
        return await use({ id: `${dev}:${ino}`, sizeBytes: size, read });
      } finally {
        await handle.close();
      }
    }),
};

/** The files of an `--ssh` host. */
export function remoteFiles(files: FileSystem): DataFiles {
  return {
    host: files.host,
    list: listWith(files),
    isLocked: () => false,
    async withFile(path, use) {
      const [entry] = await files.stat([path]);
      const file = entry?.kind === "file" ? await files.open(entry) : null;
      if (!entry || !file) return null;
      const read: DataFile["read"] = async (into, offset) =>
        (await file.read(into.subarray(0, files.readBytes), offset, path)) ?? 0;
      return use({ id: entry.id, sizeBytes: entry.sizeBytes, read }).finally(() => file.close());
    },
  };
}

/** A running member's disk may be the one that is in trouble, so it is never read faster than this. */
const BYTES_PER_SECOND = 60_000_000;
const RESTS_EVERY_BYTES = 1024 * 1024;

/** Keeps to that rate by calling `rest` after each megabyte. `rest` may throw to end the reading. */
export function pacedFiles(files: DataFiles, rest: (ms: number) => Promise<void> = sleep): DataFiles {
  let unrestedBytes = 0;
  const paced = (file: DataFile): DataFile => ({
    ...file,
    async read(into, offset) {
      if (unrestedBytes >= RESTS_EVERY_BYTES) {
        await rest((1000 * unrestedBytes) / BYTES_PER_SECOND);
        unrestedBytes = 0;
      }
      unrestedBytes += into.length;
      return file.read(into, offset);
    },
  });
  return { ...files, withFile: (path, use) => files.withFile(path, (file) => use(paced(file))) };
}
