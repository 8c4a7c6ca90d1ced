import { execFileSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { diagnose } from "../../src/diagnose/diagnose.ts";
import { FileParser } from "../../src/parse/file-parser.ts";
import { localHostFiles, remoteHostFiles } from "../../src/probes/host/files.ts";
import { pairUp } from "../../src/probes/host/find-etcd.ts";
import { reduce } from "../../src/store/reducer.ts";
import { hostNotes, latestOf } from "../../src/store/selectors/metrics.ts";
import { readFixture, tempFolder, writeFile } from "../helpers/files.ts";
import { line, logOf, msAt, running, SELF, slowFsync, slowRead } from "../helpers/lines.ts";
import { banner, ETCD, FakeHost, IN_POD, READY } from "./fake-host.ts";

const STALL = [62, 64, 66].map((second) => slowRead({ second, tookMs: 1900 }));
const SLOW_DISK = { writes: 100, writeMs: 40_000 };
const FLOOD = { ...SLOW_DISK, writeBytes: 360e6 };
const WRITER = { 900: { writeBytes: 360e6 } };

/** The incident of a stall from second 60 to 66, during which the counters rise so. */
async function stallWith(rises, prepare = (_host) => {}, options = {}) {
  const host = new FakeHost({ lines: STALL, ...options });
  await prepare(host);
  await host.until(60);
  const { incidents } = await host.until(66, rises);
  expect(incidents).toHaveLength(1);
  return incidents[0];
}

const withDd =
  (fields = {}) =>
  (host) =>
    host.start(900, "dd", { cgroup: IN_POD, files: ["/build/out"], args: ["secret-argument"], ...fields });

describe("a slow disk", () => {
  test("names the writer and its pod, and drops the advice to measure", async () => {
    const incident = await stallWith({ ...FLOOD, ...WRITER }, withDd());
    expect(incident).toMatchObject({
      cause: "slow-disk",
      culprits: [{ kind: "process", name: "dd", pid: 900, pod: "ci/builder-7" }],
    });
    expect(incident.summary).toContain("vda took up to 400ms a write; dd (pod ci/builder-7) wrote 180MB/s to vda.");
    expect(JSON.stringify(incident)).not.toMatch(/iostat|pidstat|vmstat|secret-argument/);
  });

  test("that was logged gets its culprit too, with the unit", async () => {
    const lines = [...STALL, slowFsync({ second: 64, tookMs: 1800 })];
    const incident = await stallWith({ ...FLOOD, ...WRITER }, withDd({ cgroup: "0::/system.slice/backup.service\n" }), {
      lines,
    });
    expect(incident).toMatchObject({
      confidence: "certain",
      culprits: [{ name: "dd", pod: null, unit: "backup.service" }],
    });
  });

  test.for([
    ["nobody else uses", SLOW_DISK, withDd(), /nothing else was using it/],
    [
      "a writer on another disk",
      { ...FLOOD, ...WRITER },
      withDd({ files: ["/mnt/scratch space/out"] }),
      /no one process/,
    ],
    ["a writer whose bytes never reach it", { ...SLOW_DISK, ...WRITER }, withDd(), /nothing else was using it/],
    ["a kernel worker", { ...FLOOD, ...WRITER }, withDd({ flags: 0x200000 }), /no one process/],
    ["a writer with a small share", { ...FLOOD, 900: { writeBytes: 10e6 } }, withDd(), /no one process/],
    ["requests that never end", { writes: 0, writeMs: 0, writeBytes: 0, inFlight: 2 }, withDd(), /ended none/],
  ])("names nobody for %s", async ([, rises, prepare, summary]) => {
    expect(await stallWith(rises, prepare)).toMatchObject({
      cause: "slow-disk",
      culprits: [],
      summary: expect.stringMatching(summary),
    });
  });

  test("looks back for the writer of buffered data, and does not blame the shell that reaped it", async () => {
    const incident = await stallWith(FLOOD, async (host) => {
      host.start(800, "bash");
      withDd({ parent: 800 })(host);
      await host.until(56, WRITER);
      host.end(900);
      await host.until(58, { 800: { childFaults: 50, writeBytes: 4 * 360e6 } });
    });
    expect(incident.culprits).toMatchObject([{ name: "dd", confidence: "possible" }]);
  });

  test("is found below LVM, and through a counter that wraps", async () => {
    const incident = await stallWith(SLOW_DISK, (host) => {
      host.counters.writeMs = 2 ** 32 - 50_000;
      host.edit = (path, text) => (path.endsWith("mountinfo") ? text.replace("252:1", "253:0") : text);
      host.write("/sys/dev/block/253:0/slaves/vda1/dev", "252:1\n");
    });
    expect(incident.summary).toContain("vda took up to 400ms");
  });
});

const hog = (processor) => (host) => host.start(900, "a) b (c", { processor });
const inCgroupV1 = (host) => Object.assign(host.processes.get(ETCD), { cgroup: "4:cpu,cpuacct:/etcd.service\n0::/\n" });

test.for([
  ["cpu-starved", { wait: 3000, 900: { cpuMs: 1900 } }, hog(0), ["a) b (c"]],
  ["cpu-starved", { wait: 3000, 900: { cpuMs: 1900 } }, hog(1), []],
  ["cpu-throttled", { wait: 3000, throttled: 1500, 900: { cpuMs: 1900 } }, hog(0), []],
  ["cpu-throttled", { wait: 3000, throttled: 1500 }, inCgroupV1, []],
  ["cpu-steal", { steal: 2000 }, hog(0), []],
  [
    "memory-pressure",
    { memoryPressure: 1200, ...SLOW_DISK },
    (host) => host.start(900, "java", { pages: 800_000 }),
    ["java"],
  ],
  ["frozen", { run: 0 }, hog(0), []],
])("%s, from %j", async ([reason, rises, prepare, names]) => {
  const incident = await stallWith(rises, prepare);
  expect(incident).toMatchObject({ cause: "host-stall", reason });
  expect(incident.culprits.map(({ name }) => name)).toEqual(names);
  expect(incident.evidence.map(({ source }) => source)).toContain("/proc");
});

test("a busy neighbour that hurt nobody is no incident", async () => {
  const host = new FakeHost();
  withDd()(host);
  expect((await host.until(70, { ...FLOOD, wait: 3000, 900: { writeBytes: 360e6, cpuMs: 2000 } })).incidents).toEqual(
    [],
  );
});

test("figures taken after a stall do not explain it", async () => {
  const host = new FakeHost({ lines: STALL });
  host.second = 70;
  const [incident] = (await host.until(80, SLOW_DISK)).incidents;
  expect(incident.summary).toContain("the log cannot tell which");
});

test("a culprit is still named two hours later", async () => {
  const host = new FakeHost({ lines: STALL });
  withDd()(host);
  await host.until(60);
  await host.until(66, { ...FLOOD, ...WRITER });
  await host.until(70);
  const [series] = host.state.samples.host;
  series.samples.push(...Array.from({ length: 1800 - series.samples.length }, () => series.latest));
  expect((await host.until(110)).incidents).toMatchObject([{ culprits: [{ name: "dd" }] }]);
  expect(series.samples).toHaveLength(1800);
});

test("a freeze is an incident with nothing logged, and beats the slow fsync that it causes", async () => {
  for (const lines of [[], [slowFsync({ second: 64, tookMs: 4000 })]]) {
    const host = new FakeHost({ lines });
    await host.until(60);
    host.processes.get(ETCD).state = "T";
    expect((await host.until(64, { run: 0 })).incidents).toMatchObject([
      { cause: "host-stall", reason: "frozen", severity: "critical", ongoing: true },
    ]);
    expect(diagnose(host.state).status).toMatchObject({ state: "down", votersUp: 0, canLose: 0 });
  }
});

test("a process that goes with no stop logged is down", async () => {
  const host = new FakeHost();
  await host.until(60);
  host.end(ETCD);
  expect((await host.until(66)).verdict).toMatchObject({
    cause: "member-down",
    summary: expect.stringContaining("process is gone"),
  });
});

test.for([
  ["disk-full", { freeBytes: 1e8 }, /100MB of 100GB free/],
  ["disk-full", { freeInodes: 12 }, /12 of 2000000 inodes/],
  ["near-quota", { file: { sizeBytes: 107e6, allocatedBytes: 90e6 } }, /90% of its 100MB quota/],
  [null, { file: { sizeBytes: 120e6, allocatedBytes: 1e6 } }, /refuses writes/],
  [null, { file: { sizeBytes: 110e6, allocatedBytes: 99.9e6 } }, /refuses writes/],
])("a limit: %s, from %j", async ([reason, use, summary]) => {
  const host = new FakeHost();
  host.processes.get(ETCD).args.push("--quota-backend-bytes=100000000");
  Object.assign(host.use, use);
  expect((await host.until(56)).incidents).toMatchObject([
    { reason, ongoing: true, summary: expect.stringMatching(summary) },
  ]);
});

test("memory near a cgroup's limit is warned of", async () => {
  const host = new FakeHost();
  host.edit = (path, text) => (path.endsWith("memory.max") ? "320000\n" : text);
  expect((await host.until(54)).verdict).toMatchObject({ cause: "resource-limit", reason: "out-of-memory" });
});

test("what cannot be read is said once, and is never zero", async () => {
  const host = new FakeHost({ lines: STALL });
  host.edit = (path, text) =>
    /pressure|\/io$|schedstat/.test(path) ? null : text.replace(/252:1(.*)ext4 \S+/, "0:50$1nfs4 nas:/etcd");
  const { incidents } = await host.until(66);
  const [member] = diagnose(host.state).members;
  for (const name of ["ioPressure", "diskLatencyMs", "cpuWaitShare"]) expect(latestOf(member, name)).toBeNull();
  expect(hostNotes(host.state)).toEqual([
    expect.stringMatching(/psi=1.*needs root.*on nfs4, which has no block device.*schedstat/),
  ]);
  expect(incidents[0].summary).toContain("the log cannot tell which");
});

test("a data folder that hangs is given up on, and is not asked again meanwhile", async () => {
  let calls = 0;
  const files = localHostFiles("", () => new Promise(() => calls++));
  for (const _ of [1, 2]) expect(await files.use("/data", "/data/db")).toMatch(/does not answer/);
  expect(calls).toBe(1);
});

describe("another host's log", () => {
  test.for([
    ["another name", [banner("cp2"), running(), READY], true],
    ["another data folder", [banner("cp1", "/srv/etcd"), running()], true],
    ["nothing to go by", [running()], false],
  ])("gets no figures: %s", async ([, log, isOwnLog]) => {
    const incident = await stallWith(SLOW_DISK, undefined, { log, isOwnLog });
    expect(incident.summary).toContain("the log cannot tell which");
  });

  const member = (name, dataDir, lastMs = 0) => ({ name, dataDir, lastMs, stream: { key: name } });
  const etcd = (pid, name, dataDir) => ({ pid, name, dataDir, dataDirFlag: null, cgroups: "" });
  const K3S = "/var/lib/rancher/k3s/server/db/etcd";
  test.for([
    [
      "several on one host",
      [member("a", "a.etcd"), member("b", "/b")],
      [etcd(1, "b", "/b"), etcd(2, null, "/x/a.etcd")],
      [2, 1],
    ],
    [
      "three k3s logs",
      ["n1-0a1b2c3d", "cp1-0a1b2c3d"].map((name) => member(name, K3S)),
      [etcd(1, null, K3S)],
      [undefined, 1],
    ],
    ["before and after a reset", [member("a", "/a", 1), member("a", "/a", 2)], [etcd(1, "a", "/a")], [undefined, 1]],
    ["twins", [member("a", "/a")], [etcd(1, "a", "/a"), etcd(2, "a", "/a")], [undefined]],
  ])("is told apart: %s", ([, members, etcds, pids]) => {
    const pairs = pairUp(members, etcds, "cp1", () => false);
    expect(members.map((one) => pairs.get(one)?.pid)).toEqual(pids);
  });
});

test("an etcd that starts later, and logs nothing, is found within ten seconds", async () => {
  const host = new FakeHost();
  const etcd = host.processes.get(ETCD);
  await host.until(52);
  host.end(ETCD);
  await host.until(56);
  expect(hostNotes(host.state)).toEqual([expect.stringContaining("no etcd process is running")]);
  host.start(ETCD + 5, "etcd", { args: etcd.args });
  await host.until(66);
  expect(diagnose(host.state).members[0].host).toMatchObject({ problem: null, latest: { sample: { pid: ETCD + 5 } } });
});

test.for([
  [4000, "host-stall"],
  [1200, "slow-disk"],
])("a slow fsync logged on a fast disk, with %d ms of waiting for a CPU in 2 s, is %s", async ([wait, cause]) => {
  const lines = [...STALL, slowFsync({ second: 64, tookMs: 1700 })];
  expect(await stallWith({ wait }, undefined, { lines })).toMatchObject({ cause });
});

test.for([
  ["its own log", {}, "systemd", true],
  ["a log named after this host", { isOwnLog: false }, "systemd", true],
  ["another host's log", { isOwnLog: false, log: [banner("cp2"), running(), READY] }, "systemd", false],
  ["its own log, from a container", {}, "sh", false],
])("an etcd that was gone before the first sample: %s", async ([, options, init, isKnown]) => {
  const host = new FakeHost(options);
  host.processes.delete(ETCD);
  host.processes.get(1).name = init;
  const { verdict, status } = await host.until(56);
  expect([verdict.cause, status.state]).toEqual(isKnown ? ["member-down", "down"] : [null, "quiet"]);
  expect(hostNotes(host.state)).toEqual([expect.stringContaining(isKnown ? "is running" : "can be seen")]);
});

test("a freeze does not get the culprit of an earlier lack of CPU", async () => {
  const host = new FakeHost({ lines: STALL });
  hog(0)(host);
  await host.until(60);
  await host.until(66, { wait: 2000, 900: { cpuMs: 2000 } });
  await host.until(100);
  host.processes.get(ETCD).state = "T";
  expect((await host.until(120, { run: 0 })).incidents).toMatchObject([
    { reason: "cpu-starved", ongoing: false, culprits: [{ pid: 900 }] },
    { reason: "frozen", ongoing: true, culprits: [], summary: expect.stringContaining("has been frozen for at least") },
  ]);
});

test("every member that is frozen is named, each with its command", async () => {
  const host = new FakeHost();
  const stream = { key: "cp2.log", label: "cp2.log", origin: null, host: null };
  const parser = new FileParser({ name: stream.key, stream, named: true }, (event) => reduce(host.state, event));
  parser.write(Buffer.from(logOf(banner("cp2", "/srv/cp2"))));
  parser.end();
  host.start(800, "etcd", { args: ["--name=cp2", "--data-dir=/srv/cp2"] });
  await host.until(60);
  for (const pid of [ETCD, 800]) host.processes.get(pid).state = "T";
  const [{ summary, steps }] = (await host.until(64, { run: 0 })).incidents;
  expect(summary).toMatch(/^cp\d has been frozen.* cp\d froze too\.$/);
  expect(
    steps
      .map(({ command }) => command)
      .slice(0, 2)
      .sort(),
  ).toEqual(["kill -CONT 700", "kill -CONT 800"]);
  expect(steps[0].text).toMatch(/The next steps do the same for cp\d\.$/);
});

test.for([
  ["every 2 s", 60, /not kept waiting for a CPU/],
  ["only before and after it", 70, /probably paused/],
])("a long silence of the leader, with the host read %s", async ([, resumesAt, summary]) => {
  const late = { "expected-duration": "200ms", "exceeded-duration": "9s" };
  const host = new FakeHost({
    lines: [line({ second: 70, msg: "leader failed to send out heartbeat on time", ...late })],
  });
  await host.until(60);
  host.second = resumesAt;
  expect((await host.until(72)).incidents).toMatchObject([{ summary: expect.stringMatching(summary) }]);
});

test("a scrape that finds no file descriptor left is not blamed on a busy neighbour", async () => {
  const host = new FakeHost();
  host.edit = (_, text) => text.replace("1024 ", "1 ");
  hog(0)(host);
  const stream = { key: "http://127.0.0.1:2381", label: "metrics", origin: null, host: null };
  const scrape = (second, reply) =>
    reduce(host.state, { type: "probe", probe: "metrics", stream, atMs: msAt(second), steadyMs: msAt(second), reply });
  await host.until(60);
  const text = readFixture("metrics/etcd-3.5.16.txt.gz").toString();
  scrape(60, { text: text.replace(/server_id="\w+"/, `server_id="${SELF}"`) });
  for (const second of [62, 64, 66]) {
    await host.until(second, { wait: 2000, 900: { cpuMs: 2000 } });
    scrape(second, { problem: "no answer within 2s", unansweredMs: 2000 });
  }
  expect((await host.until(66)).incidents).toMatchObject([{ reason: "open-files", count: 2, culprits: [] }]);
});

test.for([
  ["one new WAL segment", [0, 0, 0, 1, 1, 1], []],
  ["a steady fall", [0, 1, 2, 3, 4, 5], ["disk-full"]],
])("a forecast of a full disk from %s", async ([, segments, reasons]) => {
  const host = new FakeHost();
  for (const count of segments) {
    Object.assign(host.use, { totalBytes: 2e10, freeBytes: 3e9 - count * 64e6 });
    await host.until(host.second + 2);
  }
  expect((await host.until(host.second)).incidents.map(({ reason }) => reason)).toEqual(reasons);
});

describe("limits and pressure are etcd's own", () => {
  const IN_SLICE = (host) => {
    host.processes.get(ETCD).cgroup = "0::/etcd.service/inner\n";
  };

  test("another cgroup's wait for memory does not overrule a slow disk", async () => {
    const quiet = (host) => host.write("/sys/fs/cgroup/etcd.service/memory.pressure", "some avg10=0.00 total=5\n");
    expect(await stallWith({ ...SLOW_DISK, memoryPressure: 1800 }, quiet)).toMatchObject({ cause: "slow-disk" });
  });

  test("a CPU limit on a parent cgroup is seen", async () => {
    expect(await stallWith({ throttled: 1500 }, IN_SLICE)).toMatchObject({ reason: "cpu-throttled" });
  });

  test("a memory limit on a parent cgroup is read", async () => {
    const host = new FakeHost();
    IN_SLICE(host);
    host.edit = (path, text) => (path.endsWith("memory.max") ? "320000\n" : text);
    expect((await host.until(60)).verdict).toMatchObject({ reason: "out-of-memory" });
  });

  test("a disk that is only trimming is not hung", async () => {
    const host = new FakeHost();
    host.counters.inFlight = 4;
    host.edit = (path, text) =>
      path === "/proc/diskstats" ? text.replace(/ 0( 0 0 0 0 0\n)/, ` ${host.second}$1`) : text;
    expect((await host.until(70, { writes: 0, writeMs: 0, writeBytes: 0 })).incidents).toEqual([]);
  });

  test("a writer is named though etcd is charged with more than its disk received", async () => {
    const rises = { ...SLOW_DISK, writeBytes: 100e6, 900: { writeBytes: 80e6 }, [ETCD]: { writeBytes: 70e6 } };
    expect((await stallWith(rises, withDd())).culprits).toMatchObject([{ name: "dd" }]);
  });

  test("over ssh, a file whose path holds colons is read", async () => {
    const path = writeFile(`${tempFolder()}/a.slice:cri-containerd:ab12/cpu.stat`, "throttled_usec: 7\n");
    const shell = { run: async (script) => ({ output: execFileSync("sh", ["-c", script]) }) };
    expect(await remoteHostFiles(shell).read([path])).toEqual(["throttled_usec: 7\n"]);
  });
});
