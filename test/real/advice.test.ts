/** Each test brings a real cluster into a state, and takes the steps as they are printed. */

import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { reportOn } from "../helpers/cli.ts";
import { tempFolder } from "../helpers/files.ts";
import { until } from "../helpers/until.ts";
import { startCluster } from "./lab/etcd.ts";
import { expectWhole, incidentOf, journalsOf, newOperator, startWriter } from "./lab/rehearsal.ts";

const risksOf = ({ steps }) => steps.map(({ risk }) => risk);
const commandWith = ({ steps }, word) => steps.find(({ command }) => command?.includes(word)).command;
const databaseOf = ({ dataFolder }) => join(dataFolder, "member/snap/db");
const someWrites = ({ acknowledged }, count = 10) => {
  const before = acknowledged.length;
  return until(() => acknowledged.length >= before + count);
};

/** The followers first. */
async function byRole(members) {
  const leads = await Promise.all(members.map((member) => member.isLeader()));
  return members.toSorted((a, b) => leads[members.indexOf(a)] - leads[members.indexOf(b)]);
}

/** Changes one stored value in a follower's database, as a failing disk might. */
async function corrupt(member) {
  await member.put("/value", "as-it-was-written");
  await member.stop("SIGTERM");
  const bytes = readFileSync(databaseOf(member), "latin1");
  writeFileSync(databaseOf(member), bytes.replaceAll("as-it-was-written", "as-the-disk-has-i"), "latin1");
  await member.start();
}

describe.for(["3.4", "3.5"])("etcd %s", (version) => {
  test("a member that lost its data is replaced, and no write is lost", async () => {
    const members = await startCluster(3, { version });
    const [lost, ...others] = members;
    const writer = startWriter(others);
    await someWrites(writer);
    await lost.stop("SIGTERM");
    rmSync(lost.dataFolder, { recursive: true });
    lost.launch();

    const incident = await incidentOf(members, { cause: "start-failure", reason: "data-lost" });
    await (await newOperator({ subject: lost, host: others[0] })).follow(incident, others);
    await writer.stop();
    await expectWhole(members, writer.acknowledged);
  });

  test("a removed member joins the one voter that is left, whose writes never stop", async () => {
    const members = await startCluster(2, { version });
    const [removed, left] = await byRole(members);
    const writer = startWriter([left]);
    await until(() => left.etcdctl("member", "remove", removed.id).catch(() => null));
    await until(() => removed.process.child.exitCode !== null);
    removed.launch();

    const incident = await incidentOf(members, { cause: "start-failure", reason: "member-removed" });
    await (await newOperator({ subject: removed, host: left })).follow(incident, [left]);
    await writer.stop();
    await expectWhole(members, writer.acknowledged);
  });

  test("a member that was added again, but starts on its old data, is replaced under its new ID", async () => {
    const members = await startCluster(3, { version });
    const [removed, ...others] = await byRole(members);
    const writer = startWriter(others);
    await until(() => others[0].etcdctl("member", "remove", removed.id).catch(() => null));
    await until(() => removed.process.child.exitCode !== null);
    await until(() =>
      others[0].etcdctl("member", "add", removed.name, `--peer-urls=${removed.peerUrl}`).catch(() => null),
    );
    removed.launch();

    const incident = await incidentOf(members, { cause: "start-failure", reason: "member-removed" });
    expect(commandWith(incident, "member remove")).not.toContain(removed.id);
    const [oldLog] = journalsOf([removed]);
    // Nobody follows the steps within the second in which the old process may still be answering.
    await sleep(2000);
    await (await newOperator({ subject: removed, host: others[0] })).follow(incident, others);
    await writer.stop();
    await expectWhole(members, writer.acknowledged);

    // The old log must not get the member replaced once more, now that it is well.
    const { incidents } = reportOn([oldLog, ...journalsOf(others)]);
    expect(incidents.flatMap(risksOf)).not.toContain("destructive");
    expect(incidents.flatMap(({ nextSteps }) => nextSteps).join()).not.toContain("member add");
  });

  test("a member whose data differ is found and replaced, and the CORRUPT alarm stays away", async () => {
    const members = await startCluster(3, { version, flags: ["--experimental-corrupt-check-time=3s"] });
    const [damaged, ...others] = await byRole(members);
    const writer = startWriter(others);
    await someWrites(writer);
    await corrupt(damaged);

    const incident = await incidentOf(members, { cause: "corruption", member: damaged.id });
    const operator = await newOperator({ subject: damaged, host: others[0] });
    const hashes = await operator.run(commandWith(incident, "hashkv"));
    const hashOf = ({ clientUrl }) => new RegExp(`${clientUrl} +\\| +(\\d+)`).exec(hashes)[1];
    expect(hashOf(others[0])).toBe(hashOf(others[1]));
    expect(hashOf(damaged)).not.toBe(hashOf(others[0]));

    await operator.follow(incident, others);
    await someWrites(writer, 60);
    await writer.stop();
    await expectWhole(members, writer.acknowledged);
    expect((await damaged.etcdctl("get", "/value")).stdout).toContain("as-it-was-written");
  });

  test("a member whose WAL is short comes back under a new leader, and keeps its ID", async () => {
    const members = await startCluster(3, { version });
    const [short, ...others] = await byRole(members);
    const { id } = short;
    const writer = startWriter(others);
    await someWrites(writer, 20);
    const earlier = join(tempFolder(), "earlier");
    await short.stop("SIGTERM");
    cpSync(short.dataFolder, earlier, { recursive: true });
    await short.start();
    await someWrites(writer);
    await short.stop("SIGTERM");
    rmSync(short.dataFolder, { recursive: true });
    cpSync(earlier, short.dataFolder, { recursive: true });
    // With no write under way, the leader's first message is a heartbeat, which is what the member fails on.
    await writer.stop();
    short.launch();

    const incident = await incidentOf(members, { severity: "critical", reason: "data-lost" });
    expect(risksOf(incident)).not.toContain("destructive");
    await (await newOperator({ subject: short, host: others[0] })).follow(incident, others);
    await expectWhole(members, writer.acknowledged);
    expect(BigInt((await short.status()).header.member_id).toString(16)).toBe(id);
  });

  test("the steps for NOSPACE shrink every member, so that the alarm stays away", async () => {
    const members = await startCluster(3, { version, flags: ["--quota-backend-bytes=3000000"] });
    const writer = startWriter(members);
    await someWrites(writer);
    const fill = (member) => member.put("/large", "x".repeat(100_000));
    await until(async () => (await fill(members[0])).message?.includes("database space exceeded"));

    // The lines that list the members are left out, as a rotation does.
    const rotated = (lines) => lines.filter((line) => /space|alarm/i.test(line));
    const incident = await incidentOf([members[0]], { cause: "no-space" }, version === "3.5" ? rotated : undefined);
    await (await newOperator({ subject: members[0] })).follow(incident, members);
    for (const member of [...members, ...members]) expect(await fill(member)).toHaveProperty("header");
    await writer.stop();
    await expectWhole(members, writer.acknowledged);
  });

  test("a lone member with a damaged database is restored, with all that its backup has", async () => {
    const [member] = await startCluster(1, { version });
    const writer = startWriter([member]);
    await someWrites(writer);
    await writer.stop();
    const backup = join(tempFolder(), "backup.db");
    await member.etcdctl("snapshot", "save", backup);
    await member.stop("SIGTERM");
    writeFileSync(databaseOf(member), readFileSync(databaseOf(member)).fill(0, 0, 8192));
    member.launch();

    const incident = await incidentOf([member], { reason: "data-damaged" });
    await (await newOperator({ subject: member, variables: { BACKUP: backup } })).follow(incident);
    await expectWhole([member], writer.acknowledged);
  });

  test("without a quorum no step can lose data, and the manual's way back keeps every write", async () => {
    const members = await startCluster(3, { version });
    const [survivor, ...gone] = (await byRole(members)).reverse();
    const writer = startWriter([survivor]);
    await someWrites(writer);
    await writer.stop();
    for (const member of gone) await member.stop("SIGKILL");

    const incident = await incidentOf(members, { cause: "no-quorum" });
    expect(risksOf(incident)).not.toContain("destructive");
    const operator = await newOperator({ subject: survivor });
    // It exits with 1 for the members that are down, after it has shown the one that is not.
    const status = commandWith(incident, "endpoint status");
    expect(await operator.run(`${status} --command-timeout=500ms || true`)).toContain(survivor.id);

    await survivor.stop("SIGKILL");
    await survivor.start("--force-new-cluster");
    await survivor.stop("SIGTERM");
    await survivor.start();
    await expectWhole([survivor], writer.acknowledged);
  });
});

test("from one line that names the damaged member, the steps find the others and keep what the removal erases", async () => {
  const members = await startCluster(3);
  const [damaged, ...others] = await byRole(members);
  const writer = startWriter(others);
  await someWrites(writer);
  await corrupt(damaged);
  const fields = { level: "error", caller: "etcdserver/corrupt.go:400", msg: "Detected compaction hash mismatch" };
  const ts = new Date().toISOString().replace("Z", "000000Z");
  const line = `${ts} stderr F ${JSON.stringify({ ...fields, ts, "peer-ids": damaged.id, "quorum-exist": true })}`;

  const incident = await incidentOf([others[0]], { cause: "corruption" }, () => [line]);
  const variables = { ETCD_DATA_DIR: damaged.dataFolder };
  await (await newOperator({ subject: damaged, host: others[0], variables })).follow(incident, others);
  await writer.stop();
  await expectWhole(members, writer.acknowledged);
  expect((await damaged.etcdctl("get", "/value")).stdout).toContain("as-it-was-written");
});

test("the check for corruption accuses nobody in a healthy cluster under writes", async () => {
  const members = await startCluster(3);
  for (const member of members) member.startLoad();
  const ts = new Date(Date.now() + 60_000).toISOString().replace("Z", "000000Z");
  const alarm = { level: "warn", ts, caller: "etcdserver/apply.go:1", msg: "alarm raised", alarm: "CORRUPT" };
  const incident = await incidentOf(members, { cause: "corruption" }, (lines) => [
    ...lines,
    `${ts} stderr F ${JSON.stringify(alarm)}`,
  ]);
  expect(risksOf(incident)).not.toContain("destructive");

  const operator = await newOperator({ subject: members[0] });
  for (let round = 0; round < 5; round++) {
    const printed = await operator.run(commandWith(incident, "hashkv"));
    const hashes = [...printed.matchAll(/http:\S+ +\| +(\d+)/g)].map(([, hash]) => hash);
    expect(hashes).toEqual(Array(3).fill(hashes[0]));
  }
});
