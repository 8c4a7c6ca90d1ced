import { chmodSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { reportOn, run, startJson } from "../helpers/cli.ts";
import { fixture, readFixture, writeFile } from "../helpers/files.ts";
import { slowRead as slowReadAt } from "../helpers/lines.ts";
import { until } from "../helpers/until.ts";
import { filesOf, symptomsIn } from "../kubernetes/helpers.ts";
import { newCluster, startCluster } from "./lab/etcd.ts";
import { podLog } from "./lab/pod-log.ts";
import { program } from "./lab/programs.ts";
import { newWorkstation } from "./lab/sshd.ts";
import { event, incident, source } from "./lab/stream.ts";

const ON_CP1 = ["--ssh", "cp1", "--pod-logs", "pods"];

async function oneHost(options = {}) {
  const workstation = newWorkstation();
  return { workstation, env: workstation.env, host: await workstation.addHost("cp1", options) };
}

const slowRead = (key) => slowReadAt({ second: 0, tookMs: 150, key, undefined: { ts: new Date() } });

function failure(args, env) {
  const { status, stdout, stderr } = run(args, { env });
  expect({ status, stdout, lines: stderr.trimEnd().split("\n").length }).toEqual({ status: 2, stdout: "", lines: 1 });
  return stderr;
}

test("two hosts are waited for, and then watched as one cluster", async () => {
  const workstation = newWorkstation();
  const hosts = { cp1: await workstation.addHost("cp1"), cp2: await workstation.addHost("cp2") };
  const members = await newCluster(2, { podLogsOf: (name) => hosts[name].podLogs });
  const watch = startJson(["watch", ...ON_CP1, "--ssh", "cp2"], { env: workstation.env });
  for (const name of ["cp1", "cp2"]) await watch.waitFor(source({ source: `${name}:pods`, state: "waiting" }));

  await Promise.all(members.map((member) => member.start()));
  for (const { id } of members) await watch.waitFor(event({ event: "serving", member: id }));
  await members[1].stop("SIGKILL");
  const down = await watch.waitFor(incident({ cause: "member-down", member: members[1].id }));
  expect(down.summary).toMatch(/^cp2 vanished: .*cp1/);
  expect(down.evidence[0].source).toMatch(/^cp1:pods\/kube-system_etcd-cp1_\w+\/etcd\/0\.log$/);

  const report = await watch.stop();
  expect(report.members).toMatchObject(members.map(({ id, name }) => ({ id, name })));
  expect(report.members[0].clusterId).toBe(report.members[1].clusterId);
});

test("a cut connection shows, and no line is lost or repeated across rotations and a restart in the gap", async () => {
  const { env, host } = await oneHost({ viaLink: true });
  const log = podLog(host.podLogs, "cp1");
  const written = [];
  const write = (count) => {
    for (let left = count; left > 0; left--) {
      written.push(`/registry/pods/default/pod-${written.length}`);
      log.write(slowRead(written.at(-1)));
    }
  };
  const watch = startJson(["watch", ...ON_CP1], { env });
  const printed = () => watch.objects.filter(({ type }) => type === "request").map(({ key }) => key);
  const caughtUp = () => watch.waitFor(event({ type: "request", key: written.at(-1) }));
  write(10);
  await caughtUp();

  host.link.cut();
  await watch.waitFor(source({ state: "disconnected" }));
  write(10);
  const oldest = log.rotate();
  write(10);
  // kubelet compresses a rotated file at the next rotation.
  writeFileSync(`${oldest}.gz`, gzipSync(readFileSync(oldest)));
  rmSync(oldest);
  log.rotate();
  write(10);
  log.restart();
  write(10);
  host.link.mend();
  await caughtUp();
  write(10);
  log.rotate();
  write(10);
  await caughtUp();

  const report = await watch.stop();
  expect(printed()).toEqual(written);
  expect(report.input).toMatchObject({ lines: written.length, damagedLines: 0 });
  // A note on the gap may come before or after the line that says that the host is back.
  expect(watch.objects.filter(source({})).findLast(({ state }) => state !== "note").state).toBe("following");
});

test("a host that is down at the start does not stop the others, and is read once it is up", async () => {
  const workstation = newWorkstation();
  const { env } = workstation;
  const hosts = { cp1: await workstation.addHost("cp1"), cp2: await workstation.addHost("cp2", { viaLink: true }) };
  for (const [name, host] of Object.entries(hosts)) podLog(host.podLogs, name).write(slowRead(`/registry/${name}`));
  hosts.cp2.link.cut();
  const watch = startJson(["watch", ...ON_CP1, "--ssh", "cp2"], { env });

  const down = await watch.waitFor(source({ source: "cp2", state: "disconnected" }));
  expect(down.message).toContain("cp2 is not reachable");
  await watch.waitFor(event({ type: "request", key: "/registry/cp1" }));
  hosts.cp2.link.mend();
  await watch.waitFor(event({ type: "request", key: "/registry/cp2" }));

  expect((await watch.stop()).members).toHaveLength(2);
});

test("report names a host that is down, and fails only if all are", async () => {
  const { workstation, env, host } = await oneHost();
  podLog(host.podLogs, "cp1").write(slowRead("/registry/health"));
  await workstation.addDeadHost("cp2");

  const { members, input } = reportOn([...ON_CP1, "--ssh", "cp2"], { env });
  expect(members).toHaveLength(1);
  expect(input.notes).toEqual([expect.stringMatching(/^cp2 is not reachable \(.*refused\), so its log was not read/)]);
  expect(failure(["watch", "--ssh", "cp2"], env)).toMatch(/cp2 is not reachable .*check that this works: ssh cp2/);
});

test("metrics are fetched on the host, and show a frozen and then a killed process there", async () => {
  const { env, host } = await oneHost();
  host.install("curl", `echo "$@" >>fetched; exec ${program("curl")} "$@"`);
  const [member] = await startCluster(1, { podLogsOf: () => host.podLogs });
  const watch = startJson(["watch", ...ON_CP1, "--metrics-url", member.metricsUrl], { env });
  await watch.waitFor(source({ source: "metrics", message: "Metrics are being read." }));
  expect(readFileSync(join(host.home, "fetched"), "utf8")).toContain(`${member.metricsUrl}/metrics`);

  member.signal("SIGSTOP");
  const frozen = await watch.waitFor((object) => object.type === "incident" && object.summary.includes("frozen"));
  expect(frozen.member).toBe(member.id);
  await member.stop("SIGKILL");
  await watch.waitFor(incident({ cause: "member-down", member: member.id }));
  expect((await watch.stop()).members).toMatchObject([{ id: member.id, metrics: { role: "leader" } }]);
});

test("report --ssh reads the folder that a watch there records into", async () => {
  const { env, host } = await oneHost();
  const demo = fixture("recordings/demo.rec.gz");
  writeFile(join(host.home, "kept/etcdscope-000001-20261231T100000Z.rec.gz"), readFileSync(demo));
  const { members, verdict } = reportOn([demo]);
  expect(reportOn(["--ssh", "cp1", "kept"], { env })).toMatchObject({ members, verdict });
});

test("report --ssh gives the same answer as report on the host", async () => {
  // Settings that people keep for their interactive logins.
  const { env, host } = await oneHost({ settings: ["RequestTTY force", "RemoteCommand echo interactive"] });
  // Several reads long.
  const recording = Buffer.concat([
    Buffer.from("padding\n".repeat(300_000)),
    readFixture("faults/k8s-disk-severe/cp1.log.gz"),
  ]);
  writeFile(podLog(host.podLogs, "cp1").path(), recording);

  const remote = reportOn(ON_CP1, { env });
  expect(remote.verdict.cause).toBe("slow-disk");
  expect(JSON.parse(JSON.stringify(remote).replaceAll('"cp1:pods', '"pods'))).toEqual(
    reportOn(["--pod-logs", "pods"], { cwd: host.home }),
  );
});

test("a copy is counted once over ssh, however late in the other log it begins", async () => {
  const { env, host } = await oneHost();
  const reads = Array.from({ length: 12_000 }, (_, second) => `${slowReadAt({ second, tookMs: 200 })}\n`);
  writeFile(join(host.home, "whole.log"), reads.join(""));
  writeFile(join(host.home, "recent.log"), "padding\n".repeat(20_000) + reads.slice(-50).join(""));
  const { members } = reportOn(["--ssh", "cp1", "whole.log", "recent.log"], { env });
  expect(members).toMatchObject([{ slowRequests: { count: reads.length } }]);
});

test("a log that the user may not read suggests --sudo, which runs sudo -n", async () => {
  const { env, host } = await oneHost();
  podLog(host.podLogs, "cp1").write(slowRead("/registry/health"));
  chmodSync(host.podLogs, 0);
  for (const command of ["watch", "report"])
    expect(failure([command, ...ON_CP1], env)).toMatch(/cp1:pods: permission denied; add --sudo: .* --sudo$/m);

  host.install("sudo", 'echo "sudo: a password is required" >&2; exit 1');
  expect(failure(["report", ...ON_CP1, "--sudo"], env)).toContain("--sudo needs sudo without a password");
  host.install("sudo", 'echo "$0: 1: sudo: not found" >&2; exit 127');
  expect(failure(["report", ...ON_CP1, "--sudo"], env)).toContain("--sudo needs sudo without a password");

  host.install("sudo", '[ "$1" = -n ] && shift && chmod 700 pods && exec "$@"');
  expect(reportOn([...ON_CP1, "--sudo"], { env }).members[0].slowRequests.count).toBe(1);
});

test("a host whose key is not known is refused", async () => {
  const { env } = await oneHost({ isKnown: false });
  expect(failure(["watch", ...ON_CP1], env)).toContain("Host key verification failed; check that this works: ssh cp1");
});

test("a host without a needed tool is not taken for a quiet one", async () => {
  const { env, host } = await oneHost();
  podLog(host.podLogs, "cp1").write(slowRead("/registry/health"));
  host.install("tail", 'echo "sh: 1: tail: not found" >&2; exit 127');
  expect(failure(["report", ...ON_CP1], env)).toContain("cp1 lacks a tool");
});

test.for(["a b'c\"d", "$(touch ran)`touch ran`;touch ran", "-n", "logs|é*\\t", "two\nlines"])(
  "the path %j is only a path",
  async (name) => {
    const { env, host } = await oneHost();
    podLog(join(host.home, name), "cp1").write(slowRead("/registry/health"));
    expect(reportOn(["--ssh", "cp1", `--pod-logs=${name}`], { env }).members[0].slowRequests.count).toBe(1);
    expect(existsSync(join(host.home, "ran"))).toBe(false);
  },
);

test.for(["SIGINT", "SIGTERM", "SIGKILL"])("nothing is left running on either side after %s", async (signal) => {
  const { workstation, env, host } = await oneHost();
  const watch = startJson(["watch", ...ON_CP1], { env });
  await watch.waitFor(source({ state: "waiting" }));
  expect([workstation.processes(), host.processes()]).not.toContainEqual([]);

  watch.child.kill(signal);
  const left = () => [...workstation.processes(), ...host.processes()];
  await until(() => left().length === 0, left);
});

test("the logs beside etcd's are read on the host, from its pod logs and from an archive", async () => {
  const { env, host } = await oneHost();
  for (const [path, text] of Object.entries(await filesOf("leases-lost")))
    writeFile(join(host.podLogs, "..", path), text);
  writeFile(join(host.podLogs, "../bundle.tgz"), gzipSync(readFixture("bundles/leases-lost.tar.gz")));
  const lost = "slow-disk: kube-scheduler lease-lost";
  expect(symptomsIn(reportOn(ON_CP1, { env }))).toContain(lost);
  expect(symptomsIn(reportOn(["--ssh", "cp1", "bundle.tgz"], { env }))).toContain(lost);
});
