import { sumBy } from "es-toolkit";
import fc from "fast-check";
import { expect, test } from "vitest";
import { walkDatabase } from "../../src/probes/data/database/walk.ts";
import { inspectFolder } from "../../src/probes/data/inspect.ts";
import { dataReading } from "../../src/probes/data/reading.ts";
import { foldWrites, placeOfKey } from "../../src/probes/data/shares.ts";
import { RaftLog, walNames } from "../../src/probes/data/wal/log.ts";
import { scanWal } from "../../src/probes/data/wal/whole.ts";
import { WriteCounter } from "../../src/probes/data/wal/writers.ts";
import { addLook, newWriteHistory } from "../../src/store/data/write-history.ts";
import { DB, FIRST_WAL, inMemory, loaded, PATHS, put, WalWriter } from "./helpers.ts";

const SEED = 22;
const PAGE = 4096;
const falseNumber = fc.oneof(fc.constantFrom(0, 1, 0x7fffffff, 0xffffffff), fc.nat(60), fc.nat(5000), fc.nat());

/** Ways to damage a file. Those that write a number aim at page headers and elements, where it changes the structure. */
const fault = (length) =>
  fc.oneof(
    fc.record({ cutAt: fc.nat(length) }),
    fc.record({ flipAt: fc.nat(length - 1), bit: fc.nat(7) }),
    fc.record({ zerosAt: fc.nat(length / 512 - 1).map((sector) => sector * 512) }),
    fc.record({ page: fc.nat(length / PAGE - 1), word: fc.nat(40), number: falseNumber }),
    fc.record({ page: fc.nat(length / PAGE - 1), copyOf: fc.nat(length / PAGE - 1) }),
  );

function damaged(original, faults) {
  const bytes = Buffer.from(original);
  for (const { flipAt, bit, zerosAt, page, word, number, copyOf } of faults) {
    if (flipAt !== undefined) bytes[flipAt] ^= 1 << bit;
    if (zerosAt !== undefined) bytes.fill(0, zerosAt, zerosAt + 512);
    if (word !== undefined) bytes.writeUInt32LE(number, page * PAGE + 4 * word);
    // The copy keeps the page's own ID, as a page that was reused would.
    if (copyOf !== undefined) original.copy(bytes, page * PAGE + 8, copyOf * PAGE + 8, (copyOf + 1) * PAGE);
  }
  return bytes.subarray(0, Math.min(bytes.length, ...faults.map(({ cutAt }) => cutAt ?? bytes.length)));
}

/** No fault may make a reader go round in circles, ask for a huge read, leave a file open or show a stored value. */
function expectHarmless({ usage }, reading, fileBytes) {
  expect(usage.readBytes).toBeLessThan(20 * fileBytes + 2_000_000);
  expect(usage).toMatchObject({ open: 0, largestRead: expect.toSatisfy((bytes) => bytes <= 256 * 1024) });
  expect(JSON.stringify(reading)).not.toContain("canary-value");
}

test("a damaged database gives a valid reading, and loses no revision without saying so", async () => {
  const original = loaded("healthy");
  const sound = (await walkDatabase(inMemory(original), DB)).contents;
  const property = fc.asyncProperty(
    fc.array(fault(original[DB].length), { minLength: 1, maxLength: 3 }),
    async (faults) => {
      const files = inMemory({ [DB]: damaged(original[DB], faults) });
      const reading = dataReading.parse(await inspectFolder(files, PATHS));
      expectHarmless(files, reading, original[DB].length);
      // bbolt has no checksums, so a changed byte within a key or value goes unseen, and a bad meta page gives the older one.
      const isStructural = faults.every(({ cutAt, page, word }) => cutAt !== undefined || (page > 1 && word < 4));
      if (isStructural && reading.damage.length === 0 && faults.every(({ word }) => word !== 2))
        expect(reading.contents).toMatchObject({ liveKeys: sound.liveKeys, liveBytes: sound.liveBytes });
    },
  );
  await fc.assert(property, { seed: SEED, numRuns: 400 });
});

test("a branch that leads back to itself, or twice to one child, is damage and no endless walk", async () => {
  const original = loaded("not-kubernetes")[DB];
  const { contents } = await walkDatabase(inMemory({ [DB]: original }), DB);
  const branches = Array.from({ length: original.length / PAGE }, (_, page) => page).filter(
    (page) => original.readUInt32LE(page * PAGE) === page && original.readUInt16LE(page * PAGE + 8) === 1,
  );
  const branch = fc.constantFrom(...branches);
  const property = fc.asyncProperty(branch, fc.nat(200), branch, async (page, element, target) => {
    const bytes = Buffer.from(original);
    bytes.writeUInt32LE(target, page * PAGE + 16 + 16 * (element % bytes.readUInt16LE(page * PAGE + 10)) + 8);
    const files = inMemory({ [DB]: bytes });
    const reading = await walkDatabase(files, DB);
    expectHarmless(files, reading, original.length);
    // A free page is not part of the tree, and changing it changes nothing.
    if (reading.fault) expect(reading.fault.kind).toBe("db-corrupt");
    else expect(reading.contents.historyBytes).toBe(contents.historyBytes);
  });
  await fc.assert(property, { seed: SEED, numRuns: 60 });
});

test("a false length of a key never shows the value behind it", async () => {
  const original = loaded("healthy")[DB];
  const keys = [...original.toString("latin1").matchAll(/\/registry\/secrets\//g)].map(({ index }) => index - 1);
  const property = fc.asyncProperty(fc.constantFrom(...keys), fc.nat(255), async (lengthAt, length) => {
    const files = inMemory({ [DB]: Buffer.from(original).fill(length, lengthAt, lengthAt + 1) });
    const reading = await walkDatabase(files, DB);
    expectHarmless(files, reading, original.length);
    expect(JSON.stringify(reading)).not.toContain("k8s\\u0000");
  });
  await fc.assert(property, { seed: SEED, numRuns: 150 });
});

async function scanned(bytes) {
  const files = inMemory({ [FIRST_WAL]: bytes });
  const log = new RaftLog(new WriteCounter());
  const { faults } = await scanWal(
    files,
    PATHS.wal,
    walNames([FIRST_WAL.split("/").at(-1)]),
    log,
    false,
    async () => {},
  );
  const shares = log.counter.take(1000);
  expectHarmless(files, shares, bytes.length);
  return { faults, shares, writes: sumBy(shares, ({ writes }) => writes) };
}

test("a damaged WAL names only keys that were written, and loses no write without saying so", async () => {
  const original = loaded("healthy")[FIRST_WAL];
  const sound = await scanned(original);
  const keys = new Set(sound.shares.map(({ key }) => key));
  const property = fc.asyncProperty(
    fc.array(fault(original.length), { minLength: 1, maxLength: 3 }),
    async (faults) => {
      const { faults: found, shares, writes } = await scanned(damaged(original, faults));
      expect(shares.filter(({ key }) => !keys.has(key))).toEqual([]);
      // A WAL that ends cleanly between two records shows its loss only beside the database.
      if (found.length === 0 && faults.every(({ flipAt }) => flipAt !== undefined)) expect(writes).toBe(sound.writes);
    },
  );
  await fc.assert(property, { seed: SEED, numRuns: 400 });
});

test("entries of any bytes under a right checksum are no damage", async () => {
  const bytes = fc.uint8Array({ maxLength: 60 }).map((array) => Buffer.from(array));
  const entry = fc.oneof(
    bytes,
    bytes.map((rest) => put("/a/b", Buffer.concat([Buffer.from("k8s\0"), rest]))),
  );
  const property = fc.asyncProperty(fc.array(entry, { maxLength: 20 }), async (entries) => {
    const wal = new WalWriter();
    for (const request of entries) wal.entry(request);
    expect((await scanned(wal.contents[FIRST_WAL])).faults).toEqual([]);
  });
  await fc.assert(property, { seed: SEED, numRuns: 200 });
});

test("folding rows and merging slots keep the totals, within bounds", () => {
  const share = fc
    .tuple(fc.nat(80), fc.nat(30), fc.nat(500), fc.nat(3), fc.nat(9000))
    .map(([resource, namespace, name, writer, bytes]) => {
      const key = `/registry/r${resource}/n${namespace}/k${name}`;
      return { ...placeOfKey(key), key, writer: `w${writer}`, writes: 1, bytes };
    });
  const property = fc.property(fc.array(share, { minLength: 600, maxLength: 900 }), (shares) => {
    const history = newWriteHistory();
    for (let from = 0; from < shares.length; from += 2)
      addLook(history, { startMs: from * 1000, endMs: (from + 2) * 1000, shares: shares.slice(from, from + 2) });
    const kept = foldWrites(
      history.slots.flatMap((slot) => slot.shares),
      10,
    );
    expect(history.slots.length).toBeLessThanOrEqual(150);
    expect(kept.length).toBeLessThanOrEqual(51);
    for (const name of ["writes", "bytes"])
      expect(sumBy(kept, (row) => row[name])).toBe(sumBy(shares, (row) => row[name]));
  });
  fc.assert(property, { seed: SEED, numRuns: 10 });
});
