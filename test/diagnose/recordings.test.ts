import { expect, test } from "vitest";
import { reportOnFixture } from "./diagnosing.ts";

/** Recording, severity, cause, the member that the fault was injected into (null: the cluster), and part of the summary. */
const FAULTS = [
  ["faults/k8s-disk-severe", "warning", "slow-disk", "cp1", "WAL fsyncs took"],
  ["faults/disk-leader", "warning", "slow-disk", "m2"],
  ["faults/disk-follower", "warning", "slow-disk", "m2"],
  ["faults/v33-disk-leader", "warning", "slow-disk", "m1"],
  ["faults/v34-capnslog-disk-leader", "warning", "slow-disk", "m3"],
  // Syncs under a second are not logged, so these disks cannot be told from a starved CPU.
  ["faults/disk-mild-leader", "warning", "host-stall", "m2", "disk or CPU"],
  ["faults/disk-mild-follower", "warning", "host-stall", "m1", "disk or CPU"],
  ["faults/disk-wal-only", "warning", "host-stall", "m1", "disk or CPU"],
  ["faults/k8s-cpu-starved", "warning", "host-stall", "cp1", "disk or CPU"],
  // Here etcd itself says "likely from slow disk", and is wrong.
  ["faults/cpu-throttle-leader", "warning", "host-stall", "m1"],
  ["faults/pause-leader", "warning", "host-stall", "m2"],
  // A follower's log alone cannot show the leader's disk.
  ["faults/disk-leader/m1.log.gz", "warning", "peer-latency", "m1", "the leader, whose log was not read"],
  ["faults/peer-delay", "warning", "peer-latency", null],
  ["faults/peer-delay-follower", "warning", "peer-latency", "m2"],
  ["faults/peer-delay-severe", "critical", "no-quorum", null, "network between the members is very slow"],
  ["faults/expensive-range", "warning", "expensive-read", "m1", "configmaps/"],
  ["faults/huge-writes", "warning", "large-writes", null, "1.4MB"],
  ["faults/leader-kill", "warning", "member-down", "m1", "killed"],
  ["faults/v33-leader-kill", "warning", "member-down", "m1"],
  ["faults/v34-zap-leader-kill", "warning", "member-down", "m1"],
  ["faults/long-follower-down", "warning", "member-down", "m1"],
  ["faults/partition-leader", "warning", "partition", "m1"],
  ["faults/partition-follower", "warning", "partition", "m2"],
  ["faults/quorum-lost", "critical", "no-quorum", null, "m1 and m2 were not running"],
  ["faults/quorum-lost-ongoing", "critical", "no-quorum", null, "m2 and m3 are not running"],
  ["faults/leader-graceful-restart", "info", "terminated", "m1", "SIGTERM"],
  ["faults/membership", "info", "leader-change", null, "handed over from m3 to m1"],
  ["faults/nospace", "critical", "no-space", null, "was disarmed"],
  ["faults/nospace-ongoing", "critical", "no-space", null, "refuses writes"],
  ["faults/corrupt-follower-ongoing", "critical", "corruption", "cp3", "until the CORRUPT alarm is disarmed"],
  // In these three, etcd's lines name only the sound members, or nobody.
  ["faults/corrupt-leader", "critical", "corruption", "cp3", "differ from those of cp1 and cp2"],
  ["faults/v34-corrupt-leader-ongoing", "critical", "corruption", "cp1", "differ from those of 2 peers"],
  ["faults/corrupt-at-start", "critical", "corruption", "cp3", "differ from those of 2 peers."],
  ["faults/corrupt-follower-ongoing/cp1.log.gz", "critical", "corruption", null, "the log does not say whose"],
  ["faults/clock-behind-ongoing", "warning", "clock-drift", "cp3", "7.30s behind those of cp1 and cp2"],
  ["faults/tls-wrong-ca", "warning", "tls", "m1"],
  ["faults/crashloop-port-in-use", "critical", "start-failure", "m1", "address already in use"],
  ["faults/crashloop-unknown-flag", "critical", "start-failure", null, "not defined: -snapshot-cuont"],
  ["startup/address-not-on-host", "critical", "start-failure", null, "before its database was open: listen tcp"],
  ["startup/damaged-wal", "critical", "start-failure", "cp1", "before it knew a leader: walpb: crc mismatch"],
  ["startup/expired-client-cert", "warning", "tls", "cp1", "has expired"],
  ["startup/kill-loop", "warning", "member-down", "cp1", "no stop logged"],
  ["startup/sigterm-loop", "warning", "terminated", "cp1", "SIGTERM 3 times"],
];

test.for(FAULTS)("%s is a %s %s", async ([path, severity, cause, name, words = ""]) => {
  const { verdict, members, incidents } = await reportOnFixture(path);
  // A member that was replaced shares its name with a younger one.
  const byAge = members.toSorted((a, b) => Date.parse(a.firstLine) - Date.parse(b.firstLine));
  const member = name && byAge.find((candidate) => candidate.name === name).id;
  expect(verdict).toEqual({ severity, cause, member, summary: expect.stringContaining(words) });
  for (const { evidence, nextSteps } of incidents) expect([evidence, nextSteps]).not.toContainEqual([]);
});

test.for(["healthy-3node", "k8s-healthy", "learner-stays", "control-strace-no-delay"])(
  "%s has no incident",
  async (name) => {
    const { verdict, incidents } = await reportOnFixture(`faults/${name}`);
    expect(incidents).toEqual([]);
    expect(verdict).toMatchObject({ severity: "none", cause: null });
  },
);

test.for(["disk-leader", "v33-disk-leader", "leader-kill", "partition-leader", "leader-graceful-restart"])(
  "%s is one incident, however many logs and elections it shows in",
  async (name) => expect((await reportOnFixture(`faults/${name}`)).incidents).toHaveLength(1),
);

test.for([
  ["faults/nospace", false],
  ["faults/nospace-ongoing", true],
  ["faults/corrupt-follower-ongoing", true],
  ["faults/corrupt-leader", false],
  ["faults/corrupt-at-start", false],
  ["faults/quorum-lost", false],
  ["faults/quorum-lost-ongoing", true],
  ["faults/crashloop-port-in-use", false],
  ["startup/address-not-on-host", true],
])("%s is ongoing at its end: %s", async ([path, ongoing]) => {
  const { verdict, incidents } = await reportOnFixture(path);
  expect(incidents.find(({ cause }) => cause === verdict.cause)).toMatchObject({ ongoing });
});

test("a huge list is a suspect, and keys that waited for a slow disk are not", async () => {
  const suspectsIn = async (name) => (await reportOnFixture(`faults/${name}`)).incidents.flatMap((it) => it.suspects);
  expect(await suspectsIn("expensive-range")).toEqual(["/registry/configmaps/"]);
  expect(await suspectsIn("k8s-disk-severe")).toEqual([]);
});
