import { execFileSync, spawnSync } from "node:child_process";
import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { reportOn, run } from "../helpers/cli.ts";
import { fixture, ROOT, tempFolder, writeFile } from "../helpers/files.ts";
import { logOf, slowRead } from "../helpers/lines.ts";
import { inTerminal } from "../helpers/terminal.ts";
import { startCluster } from "./lab/etcd.ts";

const DIST = join(ROOT, "dist");
const BINARY = join(DIST, `etcdscope-linux-${process.arch}`);
const WITHOUT_NODE = { PATH: "/nonexistent", LC_ALL: "C.UTF-8" };
const onScreen = (args, before = "") =>
  inTerminal(`${before} env PATH=/nonexistent ${BINARY} ${args}`, { columns: 140, rows: 40 });
const standalone = (args, cwd = undefined) =>
  spawnSync(BINARY, args, { env: WITHOUT_NODE, encoding: "utf8", cwd, stdio: ["ignore", "pipe", "pipe"] });

test("both executables match their checksums and their architectures", () => {
  expect(
    execFileSync("sha256sum", ["--check", "SHA256SUMS"], {
      cwd: DIST,
      encoding: "utf8",
      env: { ...process.env, LC_ALL: "C" },
    }),
  ).toBe("etcdscope-linux-x64: OK\netcdscope-linux-arm64: OK\n");
  const elfMachine = (name) => readFileSync(join(DIST, `etcdscope-linux-${name}`)).readUInt16LE(18);
  expect([elfMachine("x64"), elfMachine("arm64")]).toEqual([62, 183]);
});

test.each(["faults/partition-leader", "startup/sigterm-loop", "shapes/utf16le-powershell.log"])(
  "it reports on %s as Node does",
  (name) => {
    expect(JSON.parse(standalone(["report", "--json", fixture(name)]).stdout)).toEqual(reportOn([fixture(name)]));
    const replay = ["replay", "--speed", "max", fixture(name)];
    // On a busy machine an incident's line may come a few requests later.
    expect(standalone(replay).stdout.split("\n").sort()).toEqual(run(replay).stdout.split("\n").sort());
  },
);

test("it takes no settings from the folder that it runs in", () => {
  const folder = tempFolder();
  writeFile(join(folder, "bunfig.toml"), 'preload = ["./preload.js"]');
  writeFile(join(folder, "preload.js"), 'console.log("preloaded")');
  writeFile(join(folder, ".env"), "ETCDSCOPE_DEBUG=1");
  expect(standalone(["report", "missing.log"], folder)).toMatchObject({
    status: 2,
    stdout: "",
    stderr: "etcdscope: missing.log: no such file or folder\n",
  });
});

test("it plays the demo in a terminal, seeks, resizes, and leaves the verdict", async () => {
  const terminal = onScreen("demo");
  await terminal.shows("─ raft");
  terminal.type("n");
  await terminal.shows(/RESOURCE LIMIT[\s\S]*Who +inventory-sync [\s\S]*space play/);
  terminal.type("\u001b[D".repeat(10));
  await terminal.shows(/╭─ +OK /);
  terminal.resize(80, 24);
  await terminal.shows(() => terminal.lines[23].endsWith("q quit"));
  terminal.type("nq");
  expect(await terminal.exitCode).toBe(0);
  expect(terminal.isAlternate).toBe(false);
});

test("it waits for a pod's log and follows it", async () => {
  const root = join(tempFolder(), "pods");
  const terminal = onScreen(`--pod-logs ${root}`);
  await terminal.shows("waiting for etcd's log");
  const log = writeFile(
    join(root, "kube-system_etcd-cp1_0123/etcd/0.log"),
    logOf(slowRead({ second: 0, key: "/registry/pods/a/first", tookMs: 200 })),
  );
  await terminal.shows("pods/a/first");
  appendFileSync(log, logOf(slowRead({ second: 1, key: "/registry/pods/a/second", tookMs: 1300 })));
  await terminal.shows("pods/a/second");
  terminal.type("\u0003");
  expect(await terminal.exitCode).toBe(0);
  expect(terminal.text).toContain("WARNING: ");
});

test("its keys work while the log arrives on stdin", async () => {
  const terminal = onScreen("", `cat ${fixture("faults/k8s-disk-severe/cp1.log.gz")} |`);
  await terminal.shows("44 slow requests");
  terminal.type("\r\r");
  expect(await terminal.shows("Where the time went")).toContain("agreement among raft nodes");
});

test("it shows a real etcd's metrics, and follows it through a restart", async () => {
  const [member] = await startCluster(1);
  member.startLoad();
  const terminal = onScreen(`--pod-logs ${member.podLogs} --metrics-url ${member.metricsUrl}`);
  await terminal.shows(/LEADER.* fsync [\d.]+m?s/);
  await member.stop("SIGTERM");
  expect(await terminal.shows(/STOPPED \d+s ago/)).not.toContain("LEADER");
  await member.start();
  expect(await terminal.shows(/term 3.*\n.*LEADER/)).not.toContain("STOPPED");
});
