import { sumBy } from "es-toolkit";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { walkDatabase } from "../../src/probes/data/database/walk.ts";
import { FolderFollower } from "../../src/probes/data/follower.ts";
import { inspectBackup } from "../../src/probes/data/inspect.ts";
import { placeOfKey } from "../../src/probes/data/shares.ts";
import { WalTail } from "../../src/probes/data/wal/tail.ts";
import { storedParts, writtenParts } from "../../src/store/data/breakdown.ts";
import {
  customResource,
  DB,
  FIRST_WAL,
  inMemory,
  inspect,
  loaded,
  message,
  PATHS,
  put,
  truthOf,
  WalWriter,
} from "./helpers.ts";

test.each(["healthy", "scaled", "full-of-history", "full-of-objects", "fragmented", "not-kubernetes"])(
  "%s gives etcd's own figures",
  async (name) => {
    const truth = truthOf(name);
    const reading = await inspect(loaded(name));
    const { revision, sizeBytes, liveKeys, liveBytes } = truth;
    expect(reading).toMatchObject({
      id: truth.memberId,
      clusterId: truth.clusterId,
      damage: [],
      wal: { lastIndex: truth.raftIndex, lastTerm: truth.term },
      wholeWal: { voters: [truth.memberId] },
      contents: { revision, sizeBytes, liveKeys, liveBytes, accuracy: "exact" },
    });
    const parts = storedParts(reading.contents.shares);
    for (const [prefix, { keys, bytes }] of Object.entries(truth.largest))
      expect(parts.find((part) => part.prefix === `${prefix}/`)).toMatchObject({ keys, liveBytes: bytes });
    expect(Math.abs(reading.contents.inUseBytes - truth.inUseBytes)).toBeLessThan(100_000);
    expect(reading.contents.afterCompactAndDefragBytes / truth.afterCompactAndDefragBytes).toBeCloseTo(1, 0);
    expect(JSON.stringify(reading)).not.toContain("canary-value");
  },
);

test.each([
  ["/registry/pods/shop/web", "/registry/pods/", "shop"],
  ["/registry/minions/cp1", "/registry/minions/", null],
  ["/registry/example.test/widgets/shop/a", "/registry/example.test/widgets/", "shop"],
  ["/service/orders/eu/17", "/service/orders/", "eu"],
  ["/locks/17", "/locks/", null],
  ["session:4711", "session:", null],
  ["7", "7", null],
])("%s is under %s", (key, prefix, namespace) => expect(placeOfKey(key)).toEqual({ prefix, namespace }));

describe("the writer", () => {
  const KEY = "/registry/example.test/widgets/shop/a";
  const lease = (second) => put("/registry/leases/kube-system/l", customResource(["holder", second]));
  async function writersOf(...requests) {
    const wal = new WalWriter();
    for (const request of requests) wal.entry(request);
    const { wholeWal } = await inspect(wal.contents);
    const own = wholeWal.shares.filter(({ key }) => key === KEY);
    return Object.fromEntries(own.map(({ writer, writes }) => [writer, writes]));
  }
  const write = (...managers) => put(KEY, customResource(...managers));

  test("is the manager whose stamp is fresh, also for several writes in one second", async () =>
    expect(await writersOf(write(["helm", 0]), ...Array(3).fill(write(["helm", 0], ["operator", 9])))).toEqual({
      helm: 1,
      operator: 3,
    }));

  test("is not the client that only made the object", async () =>
    expect(await writersOf(write(["helm", 0]), lease(30), write(["helm", 0]))).toEqual({ helm: 1, null: 1 }));

  test("of /scale is not that client either, even when nothing else tells the time", async () =>
    expect(await writersOf(write(["helm", 0]), ...Array(5).fill(write(["helm", 0], ["autoscaler", null])))).toEqual({
      helm: 1,
      null: 5,
    }));

  test("of a new spec is not the controller that has just written the status", async () => {
    const managedFields = [{ manager: "controller", subresource: "status", time: "2026-01-01T00:00:05Z" }];
    const at = (generation) => put(KEY, JSON.stringify({ metadata: { generation, managedFields, name: "a" } }));
    expect(await writersOf(at(1), at(2), at(2), at(3), at(3))).toEqual({ controller: 3, null: 2 });
  });

  test("is nobody when two managers share the latest second", async () =>
    expect(await writersOf(write(["a", 5], ["b", 5]))).toEqual({ null: 1 }));

  test("is still named after some object has claimed a time in the future", async () =>
    expect(await writersOf(lease(86_400), write(["a", 1]), write(["a", 2]), write(["a", 2]))).toEqual({
      null: 1,
      a: 2,
    }));

  test("is never taken from a list that is part of the object's data", async () => {
    const inner = JSON.parse(customResource(["canary-value", 9])).metadata;
    expect(await writersOf(put(KEY, JSON.stringify({ data: inner, ...JSON.parse(customResource(["a", 1])) })))).toEqual(
      { a: 1 },
    );
  });

  test("is unknown for an encrypted value, and the etcd user outside Kubernetes", async () => {
    const user = message([100, message([2, "patroni"])]);
    const wal = new WalWriter()
      .entry(Buffer.concat([put(KEY, "k8s:enc:aescbc:v1:key:xxxx"), user]))
      .entry(Buffer.concat([put("/service/pg/leader", "pg1"), user]));
    expect(writtenParts((await inspect(wal.contents)).wholeWal.shares)).toMatchObject([
      { writer: null, isEncrypted: true },
      { writer: "patroni", isEncrypted: false },
    ]);
  });
});

test("requests about users are only counted, and v2 keys are noticed", async () => {
  const v2 = (path) => message([1, 7], [2, "PUT"], [3, path], [4, "canary-value"]);
  const wal = new WalWriter()
    .entry(message([1100, message([1, "root"], [2, "canary-value"])]))
    .entry(v2("/0/members/a1"));
  expect((await inspect(wal.contents)).wholeWal).toMatchObject({ shares: [], others: { auth: 1 }, hasV2Keys: false });
  expect((await inspect(wal.entry(v2("/1/flannel")).contents)).wholeWal).toMatchObject({ shares: [], hasV2Keys: true });
});

describe("damage", () => {
  const kinds = ({ damage }) => damage.map(({ kind, how, stopsEtcd }) => [kind, how, stopsEtcd]);

  test("in the middle of the WAL leaves its end and the database readable", async () => {
    const contents = loaded("not-kubernetes");
    contents[FIRST_WAL].fill(0, 512_000, 516_096);
    const reading = await inspect(contents);
    expect(kinds(reading)).toEqual([["wal-corrupt", "bad-record", true]]);
    expect(reading).toMatchObject({
      wal: { lastIndex: 1504 },
      wholeWal: { writesAfterDatabase: 0 },
      contents: { liveKeys: 300 },
    });
  });

  test("that is only a half-written last record is harmless, and a flipped byte there is not", async () => {
    const wal = new WalWriter({ [DB]: loaded("healthy")[DB] });
    for (let count = 0; count < 126; count++) wal.entry(put("/a/b", "x"));
    const offset = wal.written.length;
    const bytes = wal.record(2, message([2, 2], [3, 127], [4, put("/a/b", "y".repeat(3000))])).contents[wal.path];
    bytes[offset + 100] ^= 1;
    expect(kinds(await inspect(wal.contents))).toEqual([["wal-corrupt", "bad-record", true]]);
    bytes.fill(0, offset + 1000);
    const torn = await inspect(wal.contents);
    expect(torn.damage).toMatchObject([{ kind: "wal-torn-tail", offset, stopsEtcd: false }]);
    expect(torn.wholeWal.writesAfterDatabase).toBe(1);
  });

  /** Three files of 50 entries, with a snapshot in the last, beside a database that has applied 125. */
  function threeFiles() {
    const wal = new WalWriter({ [DB]: loaded("healthy")[DB] });
    while (wal.index < 150) {
      wal.entry(put("/a/b", "x"));
      if (wal.index === 110) wal.snapshot();
      if (wal.index === 50 || wal.index === 100) wal.cut();
    }
    return [wal.contents, Object.keys(wal.contents).filter((path) => path.endsWith(".wal"))];
  }

  test("in a file from before the last snapshot names the files that can be spared", async () => {
    const [contents, [first, second]] = threeFiles();
    expect((await inspect(contents)).damage).toEqual([]);
    contents[second][500] ^= 1;
    const spareFiles = [first, second].map((path) => path.split("/").at(-1));
    expect((await inspect(contents)).damage).toMatchObject([{ kind: "wal-corrupt", spareFiles }]);
  });

  test("is found when a file is missing from the middle or the end, but not from the start", async () => {
    const without = (place) => {
      const [contents, paths] = threeFiles();
      delete contents[paths[place]];
      return inspect(contents).then(kinds);
    };
    expect(await without(0)).toEqual([]);
    expect(await without(1)).toEqual([["wal-gap", "file-missing", true]]);
    expect(await without(2)).toEqual([["wal-gap", "behind-database", true]]);
  });

  test("in a backup is found by its checksum or its length", async () => {
    const whole = loaded("backup")["backup.db"];
    const read = (bytes) => inspectBackup(inMemory({ "backup.db": bytes }), "backup.db");
    expect(await read(whole)).toMatchObject({ hasChecksum: true, damage: [], contents: { liveKeys: 81 } });
    expect(await read(whole.subarray(0, -32))).toMatchObject({ hasChecksum: false, damage: [] });
    expect(kinds(await read(whole.subarray(0, 90_112)))).toEqual([["db-cut", "cut", true]]);
    const changed = Buffer.from(whole);
    changed[changed.indexOf("canary-value")] ^= 1;
    expect(kinds(await read(changed))).toEqual([["snapshot-hash", "wrong-hash", true]]);
  });
});

test("a walk that finds a page reused under a newer meta page resumes, and counts each revision once", async () => {
  const contents = loaded("not-kubernetes");
  const newest = contents[DB];
  const exact = (await walkDatabase(inMemory(contents), DB)).contents;
  // The walk begins under the older meta page, and then finds the pages overwritten until it reads the newer one.
  const newerAt = newest.readBigUInt64LE(64) > newest.readBigUInt64LE(4096 + 64) ? 0 : 4096;
  contents[DB] = Buffer.from(newest).fill(0, newerAt, newerAt + 4096);
  let reads = 0;
  const files = inMemory(contents, (_, offset) => {
    if (++reads === 30) contents[DB] = Buffer.alloc(newest.length);
    else if (reads > 30 && offset === 0) contents[DB] = newest;
  });
  const { fault, contents: resumed } = await walkDatabase(files, DB);
  expect(fault).toBeUndefined();
  expect(resumed).toMatchObject({
    accuracy: "about",
    liveKeys: 300,
    liveBytes: exact.liveBytes,
    historyBytes: exact.historyBytes,
  });
});

test("a WAL is calm only while it takes a few small writes", async () => {
  let now = 0;
  const clock = vi.spyOn(performance, "now").mockImplementation(() => now);
  onTestFinished(() => clock.mockRestore());
  const wal = new WalWriter().entry(put("/a/before", "x"));
  const follower = new FolderFollower(inMemory(wal.contents), () => {}, new AbortController().signal);
  const isCalmAfter = async (writes, value = "x") => {
    for (let count = 0; count < writes; count++) wal.entry(put("/a/b", value));
    now += 100;
    expect(await follower.look(PATHS, now)).toBe(true);
    return follower.isCalm;
  };
  expect(await isCalmAfter(0)).toBe(false);
  expect(await isCalmAfter(2)).toBe(true);
  expect(await isCalmAfter(4)).toBe(false);
  expect(await isCalmAfter(1)).toBe(true);
  expect(await isCalmAfter(1, "x".repeat(11_000))).toBe(false);
  expect(await isCalmAfter(0)).toBe(false);
});

test("a WAL that goes out of reach with its process is not called missing", async () => {
  const replies = [];
  const follower = new FolderFollower(inMemory({}), (reply) => replies.push(reply), new AbortController().signal);
  expect(await follower.look({ ...PATHS, root: "/proc/7/root" }, 0)).toBe(false);
  expect(replies).toEqual([]);
  await follower.look(PATHS, 0);
  expect(replies).toEqual([{ problem: expect.stringContaining("has no WAL") }]);
});

test("the tail starts at the end, waits for a half-written record, and follows into the next file", async () => {
  const wal = new WalWriter().entry(put("/a/before", "x"));
  const files = inMemory(wal.contents);
  const tail = new WalTail();
  const look = async () => sumBy(await tail.look(files, PATHS.wal, 2000), ({ writes }) => writes);
  expect(await tail.start(files, PATHS.wal, 0)).toBe(true);
  files.usage.readBytes = 0;
  expect(await look()).toBe(0);
  expect(files.usage).toMatchObject({ readBytes: 4096, open: 0 });

  const offset = wal.written.length;
  wal.entry(put("/a/b", "x".repeat(2000))).contents[wal.path].fill(0, offset + 1000);
  expect(await look()).toBe(0);
  wal.entry(put("/a/b", "x")).cut().entry(put("/a/c", "x"));
  expect(await look()).toBe(3);
  expect(tail.log).toMatchObject({ id: "a1", position: { lastIndex: 4 } });

  delete wal.contents[wal.path];
  expect(await tail.look(files, PATHS.wal, 2000)).toBeNull();
});
