import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { range } from "es-toolkit";
import { expect, test } from "vitest";
import { reportOn, run } from "../helpers/cli.ts";
import { fixture, tempFolder, writeFile } from "../helpers/files.ts";
import { logOf, running, timeAt } from "../helpers/lines.ts";
import { DB, FIRST_WAL, message, put, unpack, WalWriter } from "./helpers.ts";

const stepsOf = ({ incidents, verdict }) => incidents.find(({ cause }) => cause === verdict.cause).nextSteps;
const change = (path, edit) => writeFileSync(path, edit(readFileSync(path)));

test.for([
  [
    "full-of-history",
    "flag-sync",
    /history, 100% of it in configmaps\/shop\/table/,
    [/^Stop or slow flag-sync/, /compact/, /defrag/, /disarm/],
  ],
  [
    "full-of-objects",
    "scan-operator",
    /live data, 100% of it in scanreports/,
    [/^Stop or slow scan-operator/, /raise --quota/, /disarm/, /kubectl get/],
  ],
  ["fragmented", "flag-sync", /free pages/, [/^Stop or slow flag-sync/, /defrag/]],
])("%s names its writer, and stops it before the step that fits", ([name, writer, summary, order]) => {
  const report = reportOn([unpack(name)]);
  expect(report.members).toHaveLength(1);
  expect(report.verdict.summary).toMatch(summary);
  expect(report.incidents.flatMap(({ culprits }) => culprits)).toMatchObject([{ kind: "client", name: writer }]);
  expect(stepsOf(report).slice(0, order.length)).toEqual(order.map((pattern) => expect.stringMatching(pattern)));
});

test("no format of report holds a stored value", () => {
  const folder = unpack("full-of-objects");
  for (const flags of [[], ["--json"], ["--markdown"], ["--html"]]) {
    const { stdout } = run(["report", ...flags, folder]);
    expect(stdout).toContain("scan-operator");
    expect(stdout).not.toContain("canary-value");
  }
});

test("a data folder is found by any of its parts", () => {
  const folder = unpack("healthy");
  for (const path of ["data/", "data/member", "data/member/wal", DB, FIRST_WAL])
    expect(reportOn([join(folder, path)]).members).toMatchObject([
      { name: "cp1", data: { path: join(folder, "data"), wal: { lastIndex: 125 } } },
    ]);
});

test("a folder alone is never called a healthy etcd", () => {
  const data = join(unpack("healthy"), "data");
  expect(reportOn([data]).status.state).toBe("unknown");
  expect(run(["report", data]).stdout).toMatch(/^NO DAMAGE[\s\S]*does not say whether etcd\s+serves/);
});

test("a backup is whole, a plain copy, or not to be restored", () => {
  const path = join(unpack("backup"), "backup.db");
  expect(run(["report", path]).stdout).toMatch(/^SOUND BACKUP[\s\S]*checksum is right/);
  change(path, (bytes) => bytes.subarray(0, -32));
  expect(run(["report", path]).stdout).toContain("--skip-hash-check");
  change(path, (bytes) => bytes.subarray(0, 50_000));
  expect(run(["report", "--fail-on", "critical", path])).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/is not whole/),
  });
});

test("packed data is refused with the fix, or noted beside the log", () => {
  const packed = writeFile(
    join(tempFolder(), "etcd.db.gz"),
    gzipSync(readFileSync(join(unpack("backup"), "backup.db"))),
  );
  expect(run(["report", packed])).toMatchObject({ status: 2, stderr: expect.stringContaining("gunzip it first") });
  expect(run(["report", fixture("data/backup.tar.gz")])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("unpacked"),
  });
  expect(reportOn([fixture("data/healthy.tar.gz")]).input.notes.join()).toContain("only once it is unpacked");
});

test("a lone member is restored from its own database only if that is sound and holds every kind of key", () => {
  const stepsAfter = (damage) => {
    const folder = unpack("not-kubernetes");
    damage(folder);
    return stepsOf(reportOn([join(folder, "data")])).join("\n");
  };
  const flip = (folder) => change(join(folder, FIRST_WAL), (bytes) => bytes.fill(0x58, 100_000, 100_001));
  const also = (other) => (folder) => [flip, other].map((damage) => damage(folder));
  const snap = (name, text) => (folder) => writeFile(join(folder, "data/member/snap", name), text);
  expect(stepsAfter(flip)).toMatch(/cp -a[\s\S]*none is lost.*--skip-hash-check.* && .*mv /);
  for (const [damage, why] of [
    [
      also((folder) => change(join(folder, DB), (bytes) => bytes.fill(0, 147_456, 151_552))),
      /Do not move the database aside/,
    ],
    [(folder) => rmSync(join(folder, DB)), /Do not move the database aside/],
    [also(snap("0000000000000fff.snap.db", "")), /newer database/],
    [also(snap("0000000000000002-00000000000003e9.snap", '{"Path":"/1/flannel"}')), /v2 API/],
  ]) {
    const steps = stepsAfter(damage);
    expect(steps).toMatch(why);
    expect(steps).toContain("latest backup");
    expect(steps).not.toContain("--skip-hash-check");
  }
});

test("of dead members, the higher term is further ahead than the longer log", () => {
  const root = tempFolder();
  const database = join(unpack("healthy"), DB);
  for (const [name, id, entries, lastTerm] of [
    ["long", 1, 140, 2],
    ["later", 2, 130, 3],
  ]) {
    const wal = new WalWriter().record(1, message([1, id], [2, 0xc1]));
    for (const index of range(entries)) wal.entry(put("/a/b", "x"), index < 128 ? 2 : lastTerm);
    writeFile(join(root, name, FIRST_WAL), wal.contents[FIRST_WAL]);
    cpSync(database, join(root, name, DB));
  }
  expect(run(["report", root]).stdout.replace(/\s+/g, " ")).toMatch(
    /later\/data is furthest ahead, at entry 130 of term 3/,
  );
});

test("an audit log names writers, and counts only the calls that stored something", () => {
  const event = (second, fields) =>
    JSON.stringify({
      apiVersion: "audit.k8s.io/v1",
      stage: "ResponseComplete",
      verb: "update",
      requestURI: "/api/v1/namespaces/shop/configmaps/state",
      userAgent: "inventory-sync/v2",
      objectRef: { resource: "configmaps", namespace: "shop", name: "state" },
      responseStatus: { code: 200 },
      requestObject: { data: "canary-value" },
      requestReceivedTimestamp: timeAt(second),
      stageTimestamp: timeAt(second + 0.01),
      ...fields,
    });
  const events = [
    ...range(30).map((second) => event(second)),
    event(31, { responseStatus: { code: 409 } }),
    event(32, { requestURI: "/api/v1/namespaces/shop/configmaps/state?dryRun=All" }),
    event(33, { verb: "create", objectRef: { resource: "subjectaccessreviews", apiGroup: "authorization.k8s.io" } }),
    event(34, {
      verb: "patch",
      userAgent: "kubelet/v1",
      objectRef: { resource: "nodes", name: "n1", subresource: "status" },
    }),
  ];
  const folder = tempFolder();
  const report = reportOn([
    writeFile(join(folder, "etcd.log"), logOf(running())),
    writeFile(join(folder, "audit.log"), logOf(events)),
  ]);
  expect(report.auditedWriters).toMatchObject([
    { writer: "inventory-sync", writes: 30, bytes: null, hottestKey: "/registry/configmaps/shop/state" },
    { writer: "kubelet", writes: 1, hottestKey: "/registry/minions/n1" },
  ]);
  expect(JSON.stringify(report)).not.toContain("canary-value");
});
