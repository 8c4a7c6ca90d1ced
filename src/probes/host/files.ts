import { closeSync, openSync, readdirSync, readlinkSync, readSync } from "node:fs";
import { stat, statfs } from "node:fs/promises";
import { within } from "../../sources/deadline.ts";
import { errorCode } from "../../sources/errors.ts";
import type { SshShell } from "../../sources/ssh/shell.ts";
import { shellWord } from "../../text/safe.ts";

export interface FolderUse {
  readonly freeBytes: number;
  readonly totalBytes: number;
  readonly freeInodes: number;
  readonly totalInodes: number;
  /** Of the one file that was asked for. Null if it cannot be seen. */
  readonly file: { readonly sizeBytes: number; readonly allocatedBytes: number } | null;
}

/** A Linux host's /proc and /sys. What is missing or forbidden is null or empty, and never an error. */
export interface HostFiles {
  readonly host: string | null;
  clockMs(): Promise<number>;
  read(paths: readonly string[]): Promise<(string | null)[]>;
  list(folder: string): Promise<string[]>;
  /** Where the links in a folder lead. */
  links(folder: string): Promise<string[]>;
  /** The only call that touches etcd's own disk, which may hang. A string says why there is no answer. */
  use(folder: string, file: string): Promise<FolderUse | string>;
}

const USE_TIMEOUT_MS = 1000;
const NO_ANSWER = "its file system does not answer";
const FORBIDDEN = "it cannot be reached without root";
const BLOCK_BYTES = 512;
/** An etcd with many clients holds thousands of sockets, but opens its database before any of them. */
const MAX_LINKS = 256;

function orElse<Value>(read: () => Value, otherwise: Value): Value {
  try {
    return read();
  } catch {
    return otherwise;
  }
}

async function localUse(folder: string, file: string): Promise<FolderUse | string> {
  try {
    const { bavail, blocks, bsize, ffree, files } = await statfs(folder);
    const found = await stat(file).catch(() => null);
    return {
      freeBytes: bavail * bsize,
      totalBytes: blocks * bsize,
      freeInodes: ffree,
      totalInodes: files,
      file: found && { sizeBytes: found.size, allocatedBytes: found.blocks * BLOCK_BYTES },
    };
  } catch (error) {
    return errorCode(error) === "EACCES" ? FORBIDDEN : `it cannot be read (${errorCode(error)})`;
  }
}

/**
 * The kernel answers for /proc and /sys from memory, so they are read synchronously: a trip through the thread pool would cost more than the read.
 * `root` is for a saved copy of a host's tree.
 */
export function localHostFiles(root = "", use = localUse): HostFiles {
  const buffer = Buffer.allocUnsafe(16 * 1024);
  const readOne = (path: string): string => {
    const descriptor = openSync(root + path, "r");
    try {
      // The long tables come a page at a time. A process's own small files come whole, and there are thousands.
      const isWhole = /\d\/(?:stat|io|schedstat)$/.test(path);
      let text = "";
      for (let size = readSync(descriptor, buffer); size > 0; size = isWhole ? 0 : readSync(descriptor, buffer))
        text += buffer.toString("utf8", 0, size);
      return text;
    } finally {
      closeSync(descriptor);
    }
  };
  const list = (folder: string): string[] => orElse(() => readdirSync(root + folder), []);
  // A call that hangs holds one of Node's four threads, so no second one is made for that folder.
  const pending = new Map<string, Promise<FolderUse | string>>();
  return {
    host: null,
    clockMs: async () => Date.now(),
    read: async (paths) => paths.map((path) => orElse(() => readOne(path), null)),
    list: async (folder) => list(folder),
    links: async (folder) =>
      list(folder)
        .sort((a, b) => Number(a) - Number(b))
        .slice(0, MAX_LINKS)
        .flatMap((name) => orElse(() => [readlinkSync(`${root}${folder}/${name}`)], [])),
    use(folder, file) {
      if (pending.has(folder)) return Promise.resolve(NO_ANSWER);
      const answer = use(root + folder, root + file).finally(() => pending.delete(folder));
      pending.set(folder, answer);
      return within(USE_TIMEOUT_MS, answer, NO_ANSWER);
    },
  };
}

/** Keeps each command line far below the kernel's limit. */
const PATHS_AT_ONCE = 2000;

/** grep puts a colon after a file's name, but a device's and a cgroup's names hold colons too. */
function pathOf(line: string, wanted: ReadonlySet<string>): string {
  let colon = line.indexOf(":");
  while (colon >= 0 && !wanted.has(line.slice(0, colon))) colon = line.indexOf(":", colon + 1);
  return line.slice(0, Math.max(0, colon));
}

/** Through `grep`, `ls`, `stat` and `date`, as GNU and BusyBox have them. */
export function remoteHostFiles(shell: SshShell): HostFiles {
  const run = async (script: string): Promise<string> => (await shell.run(script)).output.toString();
  const lines = async (script: string): Promise<string[]> => (await run(script)).split("\n").filter(Boolean);
  return {
    host: shell.destination,
    async clockMs() {
      // BusyBox may not know %N.
      const [, seconds, nanoseconds = "500000000"] = /^(\d+) (\d{9})?/.exec(await run("date '+%s %N'")) ?? [];
      return seconds ? Number(seconds) * 1000 + Number(nanoseconds) / 1e6 : Date.now();
    },
    async read(paths) {
      const texts = new Map<string, string>();
      const wanted = new Set(paths);
      for (let from = 0; from < paths.length; from += PATHS_AT_ONCE) {
        // Each line comes after its file's name, so a process cannot pose as another file through its own name.
        const words = paths.slice(from, from + PATHS_AT_ONCE).map(shellWord);
        for (const line of await lines(`grep -asH '' ${words.join(" ")}`)) {
          const path = pathOf(line, wanted);
          texts.set(path, `${texts.get(path) ?? ""}${line.slice(path.length + 1)}\n`);
        }
      }
      return paths.map((path) => texts.get(path) ?? null);
    },
    list: (folder) => lines(`ls -1 ${shellWord(folder)}/ 2>/dev/null`),
    links: async (folder) =>
      (await lines(`ls -ln ${shellWord(folder)}/ 2>/dev/null`)).flatMap((line) => / -> (.*)/.exec(line)?.[1] ?? []),
    async use(folder, file) {
      const text = await run(
        `t=; command -v timeout >/dev/null && t='timeout -s KILL ${USE_TIMEOUT_MS / 1000}'; ` +
          `$t stat -f -c 'folder %a %b %S %d %c' ${shellWord(folder)} && $t stat -c 'file %s %b' ${shellWord(file)}`,
      );
      const numbers = (name: string): number[] | undefined =>
        new RegExp(`^${name} ([\\d ]+)$`, "m").exec(text)?.[1]?.split(" ").map(Number);
      const [free, blocks = 0, blockBytes = 0, freeInodes = 0, totalInodes = 0] = numbers("folder") ?? [];
      const [sizeBytes, fileBlocks = 0] = numbers("file") ?? [];
      if (free === undefined)
        return /denied/i.test(text) ? FORBIDDEN : /stat: /.test(text) ? "it cannot be read" : NO_ANSWER;
      return {
        freeBytes: free * blockBytes,
        totalBytes: blocks * blockBytes,
        freeInodes,
        totalInodes,
        file: sizeBytes === undefined ? null : { sizeBytes, allocatedBytes: fileBlocks * BLOCK_BYTES },
      };
    },
  };
}
