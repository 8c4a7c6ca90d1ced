import { closeSync, openSync, readdirSync, readSync, statSync } from "node:fs";
import { basename, dirname, join, normalize } from "node:path";
import { constants, gunzipSync } from "node:zlib";
import type { FolderPaths } from "../probes/data/inspect.ts";
import { errorCode, InputError, PermissionError } from "../sources/errors.ts";

/** The data folders and backups among the sources, and the sources that are left to be read as logs. */
export interface FoundData {
  readonly folders: readonly FolderPaths[];
  readonly backups: readonly string[];
  readonly others: readonly string[];
}

/** A copy of a host's files has its data folder about this deep, as in `var/lib/rancher/rke2/server/db/etcd`. */
const MAX_DEPTH = 8;
const HEAD_BYTES = 512;
const MAX_FOLDERS_SEARCHED = 2000;
/** bbolt's magic number, as it lies at byte 16 of a file from a little-endian machine. */
const MAGIC = Buffer.from("edda0ced", "hex");

function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch (error) {
    // etcd keeps its folder to itself, and it must not pass for one with no data.
    if (errorCode(error) === "EACCES" && basename(dirname(path)) === "member")
      throw new PermissionError(`${dirname(path)}: permission denied`);
    return false;
  }
}

function isMemberFolder(path: string): boolean {
  return isFolder(join(path, "snap")) || isFolder(join(path, "wal"));
}

function pathsOf(member: string): FolderPaths {
  const path = basename(member) === "member" ? dirname(member) : member;
  return { path, snap: join(member, "snap"), wal: join(member, "wal") };
}

function childrenOf(folder: string) {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    // Reading it for logs will say what is wrong.
    return [];
  }
}

/** The `member` folder that a path means: the data folder, that folder itself under any name, or one of its two parts. */
function memberFolderAt(path: string): string | null {
  if (isMemberFolder(join(path, "member"))) return join(path, "member");
  const holdsFiles = (folder: string): boolean =>
    ["snap", "wal"].some((part) => childrenOf(join(folder, part)).some(({ name }) => /^db$|\.wal$/.test(name)));
  if (holdsFiles(path)) return path;
  return /^(?:snap|wal)$/.test(basename(path)) && holdsFiles(dirname(path)) ? dirname(path) : null;
}

/** The data folders within a folder, and whether it holds anything that may be a log besides. */
function search(root: string): { readonly members: string[]; readonly hasLogs: boolean } {
  const members: string[] = [];
  let hasLogs = false;
  const queue = [{ folder: root, depth: 0 }];
  for (const [searched, { folder, depth }] of queue.entries()) {
    if (searched >= MAX_FOLDERS_SEARCHED) return { members, hasLogs: true };
    const children = childrenOf(folder);
    const isData = children.some(({ name }) => name === "member") && isMemberFolder(join(folder, "member"));
    if (isData) members.push(join(folder, "member"));
    for (const child of children) {
      if (!child.isDirectory()) hasLogs ||= !isData || /\.log\b/.test(child.name);
      else if (!isData && depth < MAX_DEPTH) queue.push({ folder: join(folder, child.name), depth: depth + 1 });
    }
  }
  return { members: members.sort(), hasLogs };
}

const magicOf = (bytes: Buffer): Buffer => bytes.subarray(16, 20);

/** Empty unless these are the first bytes of a gzip file. */
function gunzippedStart(head: Buffer): Buffer {
  try {
    return gunzipSync(head, { finishFlush: constants.Z_SYNC_FLUSH });
  } catch {
    return Buffer.alloc(0);
  }
}

function isDatabaseFile(path: string): boolean {
  const head = Buffer.alloc(HEAD_BYTES);
  try {
    if (!statSync(path).isFile()) return false;
    const descriptor = openSync(path, "r");
    readSync(descriptor, head);
    closeSync(descriptor);
  } catch {
    // Opening it as a log will say what is wrong.
    return false;
  }
  if (magicOf(gunzippedStart(head)).equals(MAGIC))
    throw new InputError(`${path} is a packed database, which is read only once it is unpacked; gunzip it first`);
  if (magicOf(head).equals(MAGIC.toReversed()))
    throw new InputError(`${path} is a database from a big-endian machine, which etcdscope cannot read`);
  return magicOf(head).equals(MAGIC);
}

export function findData(paths: readonly string[]): FoundData {
  const members = new Set<string>();
  const [backups, others]: [string[], string[]] = [[], []];
  for (const given of paths) {
    const path = normalize(given).replace(/(?<=.)\/$/, "");
    if (isFolder(path)) {
      const found = search(path);
      const own = found.members.length > 0 ? null : memberFolderAt(path);
      for (const member of own ? [own] : found.members) members.add(member);
      if (!own && (found.hasLogs || found.members.length === 0)) others.push(given);
      continue;
    }
    const own = /(?:^|\/)(?:snap\/db|wal\/[\da-f-]{33}\.wal)$/.test(path) ? memberFolderAt(dirname(path)) : null;
    if (own) members.add(own);
    else (isDatabaseFile(path) ? backups : others).push(given);
  }
  return { folders: [...members].map(pathsOf), backups, others };
}
