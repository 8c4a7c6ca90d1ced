import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { SCRAPE_EVERY_MS } from "../../src/probes/etcd-metrics.ts";
import { reportOn, run, startJson } from "../helpers/cli.ts";
import { startCluster } from "./lab/etcd.ts";
import { incident, source } from "./lab/stream.ts";

async function watchingMetrics({ podLogs, metricsUrl }) {
  const watch = startJson(["watch", "--no-host-stats", "--pod-logs", podLogs, "--metrics-url", metricsUrl]);
  await watch.waitFor(source({ source: "metrics", message: "Metrics are being read." }));
  return watch;
}

test("a 300 ms sync is host-stall from the log alone, and slow-disk with metrics", async () => {
  const [member] = await startCluster(1);
  const logOnly = startJson(["watch", "--no-host-stats", "--pod-logs", member.podLogs]);
  const measured = await watchingMetrics(member);
  await member.slowDisk(300);
  member.startLoad();

  await logOnly.waitFor(incident({ cause: "host-stall", severity: "warning" }));
  const disk = await measured.waitFor(incident({ cause: "slow-disk", severity: "warning" }));
  expect(disk.evidence.some(({ text }) => text.includes("WAL fsync p50"))).toBe(true);

  // The report holds the last interval alone, and the first one includes the quick syncs from before the fault.
  await sleep(2 * SCRAPE_EVERY_MS);
  expect((await logOnly.stop()).verdict).toMatchObject({ cause: "host-stall", member: member.id });
  const { verdict, members } = await measured.stop();
  expect(verdict).toMatchObject({ cause: "slow-disk", member: member.id });
  expect(members).toMatchObject([{ slowFsyncs: { count: 0 } }]);
  // The bucket that holds 300 ms begins at 256 ms.
  expect(members[0].metrics.walFsync.p50Ms).toBeGreaterThan(256);
});

test("a frozen process, which logs nothing, is seen through its metrics endpoint", async () => {
  const [member] = await startCluster(1);
  const watch = await watchingMetrics(member);
  member.signal("SIGSTOP");
  member.startLoad();

  const frozen = await watch.waitFor((object) => object.type === "incident" && object.summary.includes("frozen"));
  expect(frozen).toMatchObject({ cause: "host-stall", severity: "critical", member: member.id, ongoing: true });
  member.signal("SIGCONT");
  await watch.waitFor(incident({ id: frozen.id, change: "ended" }));

  expect((await watch.stop()).verdict).toMatchObject({ cause: "host-stall", member: member.id });
});

test("report says beside its verdict that a frozen member's endpoint did not answer", async () => {
  const [member] = await startCluster(1);
  member.signal("SIGSTOP");
  const { stdout } = run(["report", "--pod-logs", member.podLogs, "--metrics-url", member.metricsUrl]);
  expect(stdout.split("Members, as last logged")[0]).toContain("no answer within 2s");
});

test("metrics give the role, ID and quota that have been rotated out of the log", async () => {
  const [member] = await startCluster(1, { flags: ["--quota-backend-bytes=50000000"] });
  writeFileSync(member.log.path(), "");
  member.log.write(
    JSON.stringify({ level: "info", ts: new Date(), caller: "mvcc/index.go:214", msg: "compact tree index" }),
  );

  expect(reportOn(["--pod-logs", member.podLogs]).members).toMatchObject([{ id: null, raft: { role: "unknown" } }]);
  expect(reportOn(["--pod-logs", member.podLogs, "--metrics-url", member.metricsUrl]).members).toMatchObject([
    { id: member.id, raft: { role: "leader" }, database: { quotaBytes: 50_000_000 } },
  ]);
});

test("a lone member that is killed, which logs nothing, is seen by its closed port", async () => {
  const [member] = await startCluster(1);
  const watch = await watchingMetrics(member);
  await member.stop("SIGKILL");

  const down = await watch.waitFor(incident({ cause: "member-down" }));
  expect(down).toMatchObject({ member: member.id, ongoing: true });
  await member.start();
  await watch.waitFor(incident({ id: down.id, change: "ended" }));
  await watch.waitFor((object) => object.type === "source" && object.message.includes("reset by a restart"));

  expect((await watch.stop()).verdict).toMatchObject({ cause: "member-down", member: member.id });
});
