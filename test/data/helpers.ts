import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import crc32c from "crc-32/crc32c.js";
import { PbfWriter } from "pbf";
import { inspectFolder } from "../../src/probes/data/inspect.ts";
import { fixture, tempFolder } from "../helpers/files.ts";

export const DB = "data/member/snap/db";
export const FIRST_WAL = "data/member/wal/0000000000000000-0000000000000000.wal";
export const PATHS = { path: "data", snap: "data/member/snap", wal: "data/member/wal" };

export function unpack(name) {
  const folder = tempFolder();
  execFileSync("tar", ["xzf", fixture(`data/${name}.tar.gz`), "-C", folder]);
  return folder;
}

export const truthOf = (name) => JSON.parse(readFileSync(fixture(`data/${name}.truth.json`), "utf8"));

/** A fixture's files, by path. */
export function loaded(name) {
  const folder = unpack(name);
  const paths = readdirSync(folder, { recursive: true }).filter((path) => statSync(join(folder, path)).isFile());
  return Object.fromEntries(paths.map((path) => [path, readFileSync(join(folder, path))]));
}

/** Files in memory, which a test may change between two reads. `usage` counts what is asked of them. */
export function inMemory(contents, onRead = () => {}) {
  const usage = { readBytes: 0, largestRead: 0, open: 0 };
  return {
    usage,
    host: null,
    isLocked: () => false,
    list: async (folder) => Object.keys(contents).flatMap((path) => (dirname(path) === folder ? basename(path) : [])),
    async withFile(path, use) {
      if (!contents[path]) return null;
      const read = (into, offset) => {
        onRead(path, offset);
        usage.readBytes += into.length;
        usage.largestRead = Math.max(usage.largestRead, into.length);
        return offset < contents[path].length ? contents[path].copy(into, 0, offset) : 0;
      };
      usage.open++;
      return use({ id: path, sizeBytes: contents[path].length, read }).finally(() => usage.open--);
    },
  };
}

export const inspect = (contents) => inspectFolder(inMemory(contents), PATHS);

/** A protobuf message from `[field, value]` pairs. */
export function message(...fields) {
  const writer = new PbfWriter();
  for (const [field, value] of fields) {
    if (typeof value === "number") writer.writeVarintField(field, value);
    else writer.writeBytesField(field, Buffer.from(value));
  }
  return Buffer.from(writer.finish());
}

/** As Kubernetes writes: a txn whose success branch is one put. */
export const put = (key, value) => message([6, message([2, message([2, message([1, key], [2, value])])])]);

/** A custom resource whose managers are given as `[name, second]`. */
export function customResource(...managers) {
  const managedFields = managers.map(([manager, second]) => ({
    manager,
    time: second === null ? undefined : new Date(Date.UTC(2026, 0, 1, 0, 0, second)).toISOString(),
  }));
  return JSON.stringify({ apiVersion: "v1", metadata: { managedFields, name: "a" }, spec: { secret: "canary-value" } });
}

const hex16 = (number) => number.toString(16).padStart(16, "0");

/** Writes a WAL as etcd does, into `contents`. */
export class WalWriter {
  index = 0;
  crc = 0;
  sequence = -1;

  constructor(contents = {}) {
    this.contents = contents;
    this.cut();
  }

  /** Begins the next file. */
  cut() {
    if (this.path) this.contents[this.path] = this.written;
    this.path = `${PATHS.wal}/${hex16(++this.sequence)}-${hex16(this.sequence === 0 ? 0 : this.index + 1)}.wal`;
    this.written = Buffer.alloc(0);
    return this.record(4, null).record(1, message([1, 0xa1], [2, 0xc1]));
  }

  record(type, data) {
    if (data) this.crc = crc32c.buf(data, this.crc) >>> 0;
    const record = message([1, type], [2, this.crc], ...(data ? [[3, data]] : []));
    const padding = -record.length & 7;
    const length = Buffer.alloc(8);
    length.writeUInt32LE(record.length);
    length[7] = padding && 0x80 + padding;
    this.written = Buffer.concat([this.written, length, record, Buffer.alloc(padding)]);
    this.contents[this.path] = Buffer.concat([this.written, Buffer.alloc(8192)]);
    return this;
  }

  entry(request, term = 2) {
    this.record(2, message([1, 0], [2, term], [3, ++this.index], [4, request]));
    return this.record(3, message([1, term], [2, 0], [3, this.index]));
  }

  snapshot(term = 2) {
    this.contents[`${PATHS.snap}/${hex16(term)}-${hex16(this.index)}.snap`] = Buffer.from("{}");
    return this.record(5, message([1, this.index], [2, term]));
  }
}
