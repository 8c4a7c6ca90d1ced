import { describe, expect, test } from "vitest";
import { run } from "../helpers/cli.ts";
import { line, logOf, running, slowRead, timeAt, warning } from "../helpers/lines.ts";
import { factsOf, reportOf } from "../helpers/parse.ts";
import { record, reportOnRecording } from "../playback/recorded.ts";

describe("a line that was cut", () => {
  const fatal = line({ second: 9, level: "fatal", msg: "failed to purge wal file", error: "input/output error on x" });

  test.for([
    ["after its error", `${fatal.slice(0, -1)}>`, "input/output error on x"],
    ["in its error", fatal.slice(0, -6), "input/output error"],
    ["in its message", fatal.slice(0, fatal.indexOf(" wal ")), "failed to purge…"],
    ["before its message", fatal.slice(0, fatal.indexOf('"msg"')), "cut before its message"],
  ])("%s is still etcd's end", ([, cut, said]) => {
    const { verdict, input } = reportOf(logOf(running(), cut));
    expect([verdict.cause, verdict.summary, input.damagedLines]).toEqual(["crash", expect.stringContaining(said), 1]);
  });

  test("gives no half of a raft term", () => {
    const cut = line({ msg: "a1 became leader at term 123" }).slice(0, -4);
    expect(factsOf(logOf(cut))).toEqual([{ kind: "other", weight: undefined }]);
  });

  test("is no damage if it is the start of the first line", () => {
    const text = logOf(slowRead({ second: 0, tookMs: 150 }).slice(30), running());
    expect(reportOf(text).input.damagedLines).toBe(0);
    expect(reportOf(logOf(running(), text)).input.damagedLines).toBe(1);
  });
});

test("bars that Markdown escaped do no harm", () => {
  const text = "2025-03-04 10:00:00.000000 W \\| wal: sync duration of 2.5s, expected less than 1s";
  expect(factsOf(logOf(text))).toEqual([{ kind: "fsync", durationMs: 2500 }]);
});

describe("systemd's exit status", () => {
  const start = `${timeAt(0)} db1 etcd[7]: etcd Version: 3.3.27`;
  const exit = (unit) =>
    `${timeAt(1)} db1 systemd[1]: ${unit}.service: Main process exited, code=exited, status=2/INVALIDARGUMENT`;
  const endOf = (...lines) => factsOf(logOf(lines)).find(({ kind }) => kind === "exit")?.unit;
  const sshd = `${timeAt(0)} db1 sshd[9]: Accepted publickey`;

  test("counts under any unit's name in that unit's journal, and in its recording", async () => {
    expect(endOf(start, exit("kv-store"))).toBe("kv-store.service");
    const { bytes } = await record([logOf(start, exit("kv-store"))]);
    expect((await reportOnRecording(bytes)).verdict.summary).toContain("kv-store.service exited with status 2");
  });

  test("counts in a whole host's log only for a unit that is named after etcd", () => {
    expect(["etcd", "etcd-backup", "nginx"].map((unit) => endOf(start, sshd, exit(unit)))).toEqual([
      "etcd.service",
      undefined,
      undefined,
    ]);
  });
});

test.for([
  [204, [], "warning"],
  [204, [slowRead({ second: 9, tookMs: 3000 })], "critical"],
  [104, [], "none"],
])("a WAL that ends at 104, under a database at %s", ([index, later, severity]) => {
  const start = [
    line({ msg: "starting an etcd server" }),
    line({ msg: "newRaft a1 [peers: [], term: 2, commit: 104, applied: 0, lastindex: 104, lastterm: 2]" }),
    line({ msg: "restore consistentIndex", index }),
  ];
  const { verdict } = reportOf(logOf(start, running(), line({ msg: "ready to serve client requests" }), later));
  expect(verdict).toMatchObject({ severity, reason: severity === "none" ? null : "data-damaged" });
});

test.for([
  [
    "rpc error: code = Unavailable desc = dial tcp: connection refused",
    "127.0.0.1:2379",
    /of 127.0.0.1:2379, its connections are refused/,
  ],
  [
    "rpc error: code = DeadlineExceeded desc = context deadline exceeded",
    "#initially=[cp1:2379]",
    /of cp1:2379, its requests time out/,
  ],
  ["rpc error: code = Unimplemented desc = unknown method", "unix:///run/kine.sock", /there is no etcd/],
])("a client's %s is explained", ([error, target, said]) => {
  const input = logOf(
    warning({ msg: "retrying of unary invoker failed", target: `etcd-endpoints://0x1/${target}`, error }),
  );
  expect(run(["report"], { input })).toMatchObject({ status: 2, stderr: expect.stringMatching(said) });
});

test("the last complaint of Bitnami's start script is quoted", () => {
  const script = ["etcd 14:02:21.40 WARN  ==> Cluster not healthy", "etcd 14:02:21.50 INFO  ==> Retrying"];
  expect(run(["report"], { input: logOf(script) }).stderr).toMatch(/Bitnami.*"Cluster not healthy"/);
  expect(reportOf(logOf(running(), script)).verdict.summary).toContain("Cluster not healthy");
  expect(reportOf(logOf(script, running())).verdict.calm).toBe(true);
});
