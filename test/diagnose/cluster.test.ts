import { expect, test } from "vitest";
import { reportOnLogs } from "./diagnosing.ts";
import { line, PEER, quiet, SELF, slowRead, THIRD } from "./lines.ts";

function start(second, name, id, clusterId = "c1") {
  return [
    line(second, "starting an etcd server", { name }),
    line(second, "starting local member", { "local-member-id": id, "cluster-id": clusterId }),
    line(second, "ready to serve client requests"),
  ];
}

const follows = (second, id, leader, term) =>
  line(second, `raft.node: ${id} elected leader ${leader} at term ${term}`, { logger: "raft" });

test("a leader that falls silent is named, and a request that hung on it is no slow network", () => {
  const incidentsWith = (later) =>
    reportOnLogs({
      m1: [start(0, "m1", SELF), follows(1, SELF, SELF, 2), later],
      m2: [start(0, "m2", PEER), follows(1, PEER, SELF, 2), follows(61, PEER, PEER, 3), slowRead(65.5, 5000)],
    }).incidents;
  expect(incidentsWith([])).toMatchObject([
    { cause: "leader-change", ongoing: true, summary: expect.stringContaining("m1 has logged nothing since") },
  ]);
  expect(incidentsWith(quiet(64))).toMatchObject([{ cause: "leader-change", ongoing: false }]);
});

test("two members that name the same stray make one mismatch, which ends when they stop complaining", () => {
  const fields = { "remote-peer-id": THIRD, "remote-peer-cluster-id": "77ff" };
  const complaint = line(60, "request sent was ignored by remote peer due to cluster ID mismatch", fields);
  const incidentsAt = (second) =>
    reportOnLogs({ m1: [start(0, "m1", SELF), complaint], m2: [start(0, "m2", PEER), complaint, quiet(second)] })
      .incidents;
  expect(incidentsAt(61)).toMatchObject([{ cause: "cluster-id-mismatch", member: THIRD, ongoing: true }]);
  expect(incidentsAt(61)[0].summary).toMatch(/member c3 \(cluster 77ff\) is in another cluster than m1 and m2/);
  expect(incidentsAt(75)).toMatchObject([{ ongoing: false }]);
});

test.for([
  ["nothing", [], [], true],
  ["its removal", [], line(70, "removed member", { "removed-remote-peer-id": THIRD }), false],
  ["a start under a new ID", start(70, "m3", "d4"), [], false],
])("a member's stop, followed by %s", ([, own, others, ongoing]) => {
  const stop = line(60, "received signal; shutting down", { signal: "terminated" });
  const { incidents } = reportOnLogs({ m1: [start(0, "m1", SELF), others], m3: [start(0, "m3", THIRD), stop, own] });
  expect(incidents).toMatchObject([{ cause: "terminated", member: THIRD, ongoing }]);
});
