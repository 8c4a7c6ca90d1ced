import { existsSync, readdirSync, readFileSync, readlinkSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { gunzipSync } from "node:zlib";
import { range } from "es-toolkit";
import { describe, expect, test } from "vitest";
import { walkDatabase } from "../../src/probes/data/database/walk.ts";
import { backgroundFiles, pacedFiles } from "../../src/probes/data/files.ts";
import { reportOn, startJson } from "../helpers/cli.ts";
import { tempFolder } from "../helpers/files.ts";
import { until } from "../helpers/until.ts";
import { startCluster } from "./lab/etcd.ts";
import { expectWhole, journalsOf, newOperator, startWriter } from "./lab/rehearsal.ts";
import { newWorkstation } from "./lab/sshd.ts";

const base64 = (text) => Buffer.from(text).toString("base64");
const putAll = (member, pairs) =>
  member.call("kv/txn", {
    success: pairs.map(([key, value]) => ({ request_put: { key: base64(key), value: base64(value) } })),
  });

function object(manager, sizeBytes) {
  const managedFields = [{ manager, time: new Date().toISOString().replace(/\.\d+/, "") }];
  return JSON.stringify({ metadata: { managedFields, name: "a" }, spec: "canary-value".repeat(sizeBytes / 12) });
}

test("a walk beside an etcd that writes and compacts misses no key", async () => {
  const [member] = await startCluster(1, { flags: ["--unsafe-no-fsync"] });
  const pair = (number) => [`/app/items/${String(number % 6000).padStart(4, "0")}`, "x".repeat(1000)];
  for (let from = 0; from < 12_000; from += 100) await putAll(member, range(from, from + 100).map(pair));
  let isOver = false;
  const writing = (async () => {
    for (let round = 0; !isOver; round++) {
      const { header } = await putAll(
        member,
        range(20).map((place) => pair(round * 20 + place)),
      );
      if (round % 50 === 49) await member.call("kv/compaction", { revision: header.revision - 40 });
      await sleep(10);
    }
  })();
  // Each rest lets etcd commit, and reuse the pages that the walk has yet to read.
  const slowly = pacedFiles(backgroundFiles, () => sleep(120));
  for (const _ of range(3)) {
    const { fault, isRunning, contents } = await walkDatabase(slowly, join(member.dataFolder, "member/snap/db"));
    expect({ fault, isRunning }).toEqual({ fault: undefined, isRunning: true });
    expect(contents).toMatchObject({ accuracy: "about", liveKeys: 6000, liveBytes: 6000 * 1015 });
  }
  expect(reportOn([member.dataFolder]).members[0].data).toMatchObject({ damage: [], database: { liveKeys: 6000 } });
  isOver = true;
  await writing;
});

test("a watch names who fills the database, holds no file open, and records counts and no value", async () => {
  const [member] = await startCluster(1, { flags: ["--quota-backend-bytes=8000000"] });
  const recording = join(tempFolder(), "watch.rec");
  const watch = startJson(["--pod-logs", member.podLogs, "--record", recording]);
  await watch.waitFor(({ type }) => type === "source");
  await sleep(2500);
  let writes = 0;
  while ((await member.put("/registry/configmaps/shop/table", object("flag-sync", 200_000))).header) writes++;
  await watch.waitFor(({ type, cause }) => type === "incident" && cause === "no-space");
  const holdsNone = () =>
    readdirSync(`/proc/${watch.child.pid}/fd`).every((fd) => {
      const link = `/proc/${watch.child.pid}/fd/${fd}`;
      return !existsSync(link) || !readlinkSync(link).includes("/member/");
    });
  await sleep(5000);
  await until(holdsNone);
  const live = await watch.stop();

  for (const { members, incidents } of [live, reportOn([recording])]) {
    expect(members[0].data.wal.writers[0]).toMatchObject({
      writer: "flag-sync",
      hottestKey: "/registry/configmaps/shop/table",
    });
    // The write that passes the quota may be proposed too.
    expect(members[0].data.wal.writers[0].writes - writes).toBeOneOf([0, 1]);
    expect(incidents.find(({ cause }) => cause === "no-space")).toMatchObject({
      summary: expect.stringContaining("of history, 100% of it in configmaps/shop/table"),
      culprits: [{ kind: "client", name: "flag-sync", confidence: "likely" }],
    });
  }
  expect(JSON.stringify(watch.objects) + gunzipSync(readFileSync(recording))).not.toContain("canary-value");
});

test("over ssh the WAL is followed only if that is asked for, and the database is left alone", async () => {
  const [member] = await startCluster(1);
  const workstation = newWorkstation();
  await workstation.addHost("cp1");
  const args = ["--ssh", "cp1", "--pod-logs", member.podLogs];
  const watches = [[...args, "--data"], args].map((own) => startJson(own, { env: workstation.env }));
  for (const watch of watches) await watch.waitFor(({ event }) => event === "serving");
  for (const _ of range(40)) {
    await member.put("/registry/configmaps/shop/table", object("flag-sync", 50_000));
    await sleep(200);
  }
  const [asked, unasked] = await Promise.all(watches.map(async (watch) => (await watch.stop()).members[0].data));
  expect(asked).toMatchObject({ problem: null, database: null, wal: { writers: [{ writer: "flag-sync" }] } });
  expect(unasked).toBeUndefined();
});

describe.each(["3.5", "3.4"])("the way back for a lone member of %s", (version) => {
  /** A stopped member with acknowledged keys, whose last WAL file `damage` changes in place. */
  async function damaged(damage) {
    const [member] = await startCluster(1, { version });
    const writer = startWriter([member]);
    await until(() => writer.acknowledged.length >= 40);
    await writer.stop();
    await member.stop("SIGTERM");
    const folder = join(member.dataFolder, "member/wal");
    const path = join(
      folder,
      readdirSync(folder).findLast((name) => name.endsWith(".wal")),
    );
    const bytes = readFileSync(path);
    damage(bytes, bytes.indexOf("/kept/20"));
    writeFileSync(path, bytes);
    return { member, acknowledged: writer.acknowledged };
  }
  const incidentOf = (member) =>
    reportOn([...journalsOf([member]), member.dataFolder]).incidents.find(({ reason }) => reason === "data-damaged");

  test.each([
    ["a flipped byte", (bytes, at) => bytes.fill(0x58, at, at + 1)],
    ["a sector of zeros", (bytes, at) => bytes.fill(0, at - (at % 512), at - (at % 512) + 512)],
  ])("keeps every key after %s in the WAL", async (_, damage) => {
    const { member, acknowledged } = await damaged(damage);
    const incident = incidentOf(member);
    expect(incident.nextSteps.join()).toContain("none is lost");
    await (await newOperator({ subject: member })).follow(incident);
    await expectWhole([member], acknowledged);
  });

  test("is given by a watch that sees the member fail to start", async () => {
    const { member } = await damaged((bytes, at) => bytes.fill(0x58, at, at + 1));
    const watch = startJson(["--pod-logs", member.podLogs, "--data"]);
    await watch.waitFor(({ event }) => event === "serving");
    member.launch();
    await watch.waitFor(({ type, nextSteps }) => type === "incident" && nextSteps.join().includes("none is lost"));
    expect((await watch.stop()).members[0].data.damage).toMatchObject([{ kind: "wal-corrupt", stopsEtcd: true }]);
  });

  test("leaves the old folder in place if the restore fails, so that etcd never starts afresh", async () => {
    const { member } = await damaged((bytes, at) => bytes.fill(0x58, at, at + 1));
    const { steps } = incidentOf(member);
    rmSync(join(member.dataFolder, "member/snap/db"));
    const operator = await newOperator({ subject: member });
    for (const { command, risk } of steps) if (command && risk !== "read") await operator.run(command).catch(() => {});
    await until(() => member.process.child.exitCode !== null, member.process.stderr);
    expect(reportOn([member.dataFolder]).members[0].data.damage).toContainEqual(
      expect.objectContaining({ kind: "wal-corrupt" }),
    );
  });
});

test("damage in a WAL file from before the last snapshot costs no key, and not the member's ID", async () => {
  const [member] = await startCluster(1, { flags: ["--snapshot-count=20", "--unsafe-no-fsync"] });
  const wal = join(member.dataFolder, "member/wal");
  const names = () => readdirSync(wal).filter((name) => name.endsWith(".wal"));
  // A put whose comparison fails fills the WAL, and leaves the database small.
  const compare = [{ key: base64("/none"), target: "VERSION", result: "GREATER", version: 5 }];
  const success = [{ request_put: { key: base64("/filler"), value: base64("x".repeat(1_400_000)) } }];
  while (names().length < 2) await member.call("kv/txn", { compare, success });
  const writer = startWriter([member]);
  await until(() => writer.acknowledged.length >= 50);
  await writer.stop();
  await member.stop("SIGTERM");
  const [oldest] = names();
  writeFileSync(join(wal, oldest), readFileSync(join(wal, oldest)).fill(0x58, 5_000_000, 5_000_001));

  const incident = reportOn([...journalsOf([member]), member.dataFolder]).incidents.find(
    ({ reason }) => reason === "data-damaged",
  );
  expect(incident.steps.map(({ risk }) => risk)).not.toContain("destructive");
  await (await newOperator({ subject: member })).follow(incident);
  await expectWhole([member], writer.acknowledged);
  expect(BigInt((await member.status()).header.member_id).toString(16)).toBe(member.id);
});
