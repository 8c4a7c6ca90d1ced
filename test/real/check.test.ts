import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { check, statesOf } from "../helpers/check.ts";
import { ROOT, tempFolder } from "../helpers/files.ts";
import { until } from "../helpers/until.ts";
import { newCluster, startCluster } from "./lab/etcd.ts";
import { program } from "./lab/programs.ts";
import { newWorkstation } from "./lab/sshd.ts";

const urlsOf = (members) => members.map(({ metricsUrl }) => `--metrics-url=${metricsUrl}`);
const NEEDED = { quorum: "pass", voters: "pass", "caught-up": "pass", alarms: "pass" };

test.for(["3.4", "3.5"])("on %s, endpoints alone prove a sound cluster, and nothing less does", async (version) => {
  const members = await startCluster(3, { version });
  expect(statesOf(await check(urlsOf(members)))).toMatchObject({ ok: true, ...NEEDED });
  expect(statesOf(await check(urlsOf(members.slice(1))))).toMatchObject({ ok: false, voters: "unknown" });

  members[2].signal("SIGSTOP");
  expect(statesOf(await check(urlsOf(members)))).toMatchObject({ ok: false, voters: "fail" });
  members[2].signal("SIGCONT");
  expect(statesOf(await check([...urlsOf(members), "--wait=30s"]))).toMatchObject({ ok: true, ...NEEDED });
});

test("with the logs, it names the voter that is stopped, and passes once that is back", async () => {
  const members = await startCluster(3);
  const args = ["--pod-logs", members[0].podLogs];
  await members[2].stop("SIGTERM");
  const result = await check(args);
  expect(result.ok).toBe(false);
  expect(result.checks.find(({ id }) => id === "voters")).toMatchObject({
    state: "fail",
    summary: expect.stringMatching(/^2 of 3 .*cp3/),
  });

  const waiting = check([...args, "--wait=1m"]);
  await members[2].start();
  expect(statesOf(await waiting)).toMatchObject({ ok: true, ...NEEDED, incidents: "pass", certificates: "pass" });
});

test("a voter that has been down since before the others started is not overlooked, but a removed one is", async () => {
  const members = await startCluster(3);
  const [gone, ...others] = members;
  await gone.stop("SIGKILL");
  for (const member of others) await member.stop("SIGKILL");
  await Promise.all(others.map((member) => member.start()));
  expect(statesOf(await check(urlsOf(others)))).toMatchObject({ ok: false, voters: "unknown" });

  await until(() => others[0].etcdctl("member", "remove", gone.id).catch(() => null));
  expect(statesOf(await check(urlsOf(others)))).toMatchObject({ ok: true, voters: "warn" });
});

test.for(["3.4", "3.5"])("on %s, an alarm fails the check even once there is room again", async (version) => {
  const [member] = await startCluster(1, { version, flags: ["--quota-backend-bytes=2000000"] });
  await until(async () => (await member.put("/large", "x".repeat(100_000))).message?.includes("space exceeded"));
  await member.etcdctl("compact", "--physical", (await member.status()).header.revision);
  await member.etcdctl("defrag");
  expect(statesOf(await check(urlsOf([member])))).toMatchObject({ ok: false, alarms: "fail", space: "pass" });
  await member.etcdctl("alarm", "disarm");
  expect(statesOf(await check(urlsOf([member])))).toMatchObject({ ok: true, alarms: "pass", voters: "warn" });
});

test("over ssh, each host's own loopback is asked", async () => {
  const workstation = newWorkstation();
  const hosts = {};
  for (const name of ["cp1", "cp2", "cp3"]) hosts[name] = await workstation.addHost(name);
  const members = await newCluster(3, { podLogsOf: (name) => hosts[name].podLogs });
  await Promise.all(members.map((member) => member.start()));
  const args = [...Object.keys(hosts).flatMap((name) => ["--ssh", name]), "--pod-logs", "pods"];
  expect(statesOf(await check(args, workstation.env))).toMatchObject({ ok: true, ...NEEDED });
});

async function inOwnNetwork(script, ...args) {
  const namespaces = ["--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"];
  const command = [process.execPath, "--import=tsx", join(ROOT, "tools/faults", script), program("etcd"), tempFolder()];
  const { stdout } = await promisify(execFile)(program("unshare"), [...namespaces, ...command, ...args], { cwd: ROOT });
  return JSON.parse(stdout);
}

test("a link between two followers that drops packets fails the check, though both call it active", async () => {
  const { before, during, after } = await inOwnNetwork("dropped-link.ts");
  expect([before.code, during.code, after.code]).toEqual([0, 1, 0]);
  expect(during.printed).toMatch(/^FAIL +voters .* do not hear every peer/m);
});

test.for(["metrics", "logs"])(
  "a rolling restart with a slow link, gated on %s, never loses the quorum",
  async (evidence) => {
    const { gates, mendedMs, longestGapMs } = await inOwnNetwork("rolling-restart.ts", evidence);
    for (const { code, printed } of gates) expect(code, printed).toBe(0);
    expect(gates[1].atMs).toBeGreaterThan(mendedMs);
    // An election takes up to two seconds. Restarting a second member too early would stop writes for as long as that is down.
    expect(longestGapMs).toBeLessThan(3500);
  },
);
