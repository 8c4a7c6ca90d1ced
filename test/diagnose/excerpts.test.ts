import { describe, expect, test } from "vitest";
import { elected, line, PEER, quiet, raft, raftNode, running, SELF, THIRD, warning } from "../helpers/lines.ts";
import { reportOnLines } from "./diagnosing.ts";

const campaign = (second) => raft({ second, text: "is starting a new election at term 9" });
const unpublished = (second) => warning({ second, msg: "failed to publish local member to cluster through raft" });
const unhealthy = (second) => [
  warning({ second, msg: "serving /health false; no leader" }),
  warning({ second, msg: "/health error", output: '{"health":"false"}' }),
];

const following = running({ voters: [SELF, PEER, THIRD], leader: PEER });
const repeated = (msg, fields) => [0, 1, 2, 3, 4].map((second) => warning({ second: 60 + second / 2, msg, ...fields }));
/** Each is normal for a moment. */
const BRIEF = [
  ["ignored streaming request; ID mismatch", "membership"],
  ["failed to find remote peer in cluster", "membership"],
  ["rejecting promote learner: learner is not ready", "membership"],
  ["invalid auth token", "auth"],
  ["prober detected unhealthy status", "partition", { "remote-peer-id": PEER, error: "i/o timeout" }],
];

describe("a few seconds of an outage are no all-clear", () => {
  test("elections from the first line to the last are a lost quorum", () => {
    expect(reportOnLines(campaign(0), campaign(1.5)).verdict).toMatchObject({ cause: "no-quorum" });
  });

  test("one failed health check is one incident", () => {
    expect(reportOnLines(running(), unhealthy(600)).incidents).toMatchObject([
      { severity: "warning", ongoing: true, summary: expect.stringContaining("no leader") },
    ]);
  });

  test("a member that cannot announce itself is stuck", () => {
    expect(reportOnLines(unpublished(0)).verdict).toMatchObject({ cause: "start-failure" });
  });

  test("a member that stops as removed is an incident", () => {
    const error = "the member has been permanently removed from the cluster";
    expect(reportOnLines(warning({ msg: "server error", error })).verdict).toMatchObject({ reason: "member-removed" });
  });

  test("a new peer that becomes inactive was up, and so is down", () => {
    const added = line({ msg: "added member", "added-peer-id": PEER });
    const lost = warning({ second: 9, msg: "peer became inactive", "peer-id": PEER, error: "unexpected EOF" });
    expect(reportOnLines(added, lost).verdict).toMatchObject({ cause: "member-down" });
  });

  test("a peer that stays inactive is unreachable, whatever the error", () => {
    const lost = warning({ second: 9, msg: "peer became inactive", "peer-id": THIRD, error: "http2: stream closed" });
    const back = line({ second: 10, msg: "peer became active", "peer-id": THIRD });
    expect(reportOnLines(following, lost, quiet(60)).incidents).toMatchObject([{ member: THIRD, ongoing: true }]);
    expect(reportOnLines(following, lost, back, quiet(60)).incidents).toEqual([]);
  });

  test("a peer that timed out is unreachable, though nothing is logged after", () => {
    const error = "read tcp 10.0.0.1:35376->10.0.0.3:2380: i/o timeout";
    const lost = warning({ second: 9, msg: "peer became inactive", "peer-id": THIRD, error });
    expect(reportOnLines(following, lost).incidents).toMatchObject([
      { cause: "partition", severity: "warning", member: THIRD, ongoing: true },
    ]);
  });

  test("a connection that keeps breaking is no vanished process, and its peer still votes", () => {
    const breaks = (id, ...seconds) =>
      seconds.flatMap((second) => [
        warning({ second, msg: "peer became inactive", "peer-id": id, error: "unexpected EOF" }),
        line({ second: second + 0.1, msg: "peer became active", "peer-id": id }),
      ]);
    const { incidents, status } = reportOnLines(following, breaks(PEER, 9, 11, 13, 15), breaks(THIRD, 9, 11, 13, 15));
    const flapping = { cause: "partition", ongoing: true, summary: expect.stringContaining("4 times in 6.1s") };
    expect(incidents).toMatchObject([flapping, flapping]);
    expect(status).toMatchObject({ state: "degraded", votersUp: 3 });
    expect(reportOnLines(following, breaks(THIRD, 9)).incidents).toEqual([]);
  });

  test("a peer that keeps asking for votes is cut off one way, but a few votes are only an election", () => {
    const text = `[logterm: 2, index: 9, vote: ${PEER}] ignored MsgPreVote from ${THIRD} [logterm: 2, index: 7] at term 2: lease is not expired`;
    const votes = (...seconds) => seconds.map((second) => raft({ second, text }));
    expect(reportOnLines(following, votes(60, 62, 64, 66, 68)).incidents).toMatchObject([
      { cause: "partition", member: THIRD, ongoing: true },
    ]);
    expect(reportOnLines(following, votes(60, 60.1, 60.2, 60.3, 61)).incidents).toEqual([]);
    expect(reportOnLines(following, votes(60, 400, 800, 1200)).incidents).toEqual([]);
  });

  test("a lost quorum names the peer that is silent beside the one that is gone", () => {
    const probes = (id, error) =>
      [60, 65, 70].map((second) =>
        warning({ second, msg: "prober detected unhealthy status", "remote-peer-id": id, error }),
      );
    const lost = raftNode({ second: 61, text: `lost leader ${PEER} at term 2` });
    const { verdict } = reportOnLines(
      following,
      lost,
      [61, 64, 67, 70].map(campaign),
      probes(THIRD, "connection refused"),
      probes(PEER, "i/o timeout"),
    );
    expect(verdict.summary).toMatch(/b2 is not answering, and member c3 is not running/);
  });

  test("a peer that hung up is down until it is back, though no dial has been refused yet", () => {
    const left = warning({ second: 9, msg: "peer became inactive", "peer-id": THIRD, error: "failed to read: EOF" });
    const back = line({ second: 14, msg: "peer became active", "peer-id": THIRD });
    const { verdict, status } = reportOnLines(following, left);
    expect(verdict).toMatchObject({ severity: "info", cause: "member-down" });
    expect(status).toMatchObject({ state: "degraded", canLose: 0 });
    expect(reportOnLines(following, left, quiet(200)).verdict.severity).toBe("warning");
    expect(reportOnLines(following, left, back).verdict.severity).toBe("info");
  });

  test("an election that the log ends in is an ongoing change of leader", () => {
    const { incidents, status } = reportOnLines(following, campaign(60));
    expect(incidents).toMatchObject([{ cause: "leader-change", severity: "warning", ongoing: true }]);
    expect(status.state).toBe("degraded");
  });

  test("so is a leader that steps down, or one that stays lost for longer than a handover takes", () => {
    const ongoing = [{ cause: "leader-change", severity: "warning", ongoing: true }];
    const steppedDown = raft({ second: 60, text: "stepped down to follower since quorum is not active" });
    expect(reportOnLines(running({ voters: [SELF, PEER, THIRD] }), steppedDown).incidents).toMatchObject(ongoing);
    const lost = raftNode({ second: 60, text: `lost leader ${PEER} at term 3` });
    expect(reportOnLines(following, lost, quiet(70)).incidents).toMatchObject(ongoing);
    expect(reportOnLines(following, lost).status).toMatchObject({
      state: "degraded",
      summary: expect.stringContaining("No leader is known"),
    });
  });

  test("so is one that the log begins in, though it is over", () => {
    expect(reportOnLines(campaign(0), elected({ second: 1, leader: PEER, term: 10 })).incidents).toMatchObject([
      { cause: "leader-change", severity: "warning", ongoing: false },
    ]);
  });

  test.for(BRIEF)("%s from the first line to the last is %s", ([msg, cause, fields]) => {
    expect(reportOnLines(repeated(msg, fields)).verdict.cause).toBe(cause);
  });

  test("a verdict says that a start or an election was not over", () => {
    const starting = line({ msg: "starting an etcd server", name: "m1" });
    expect(reportOnLines(starting).verdict.summary).toContain("m1 was still starting");
    const lost = [
      running({ voters: [SELF, PEER, THIRD], leader: PEER }),
      raftNode({ second: 60, text: `lost leader ${PEER} at term 3` }),
    ];
    expect(reportOnLines(lost).verdict).toMatchObject({
      severity: "none",
      summary: expect.stringContaining("had no leader"),
    });
  });
});

describe("the same lines are no outage", () => {
  test("when the election succeeds", () => {
    const { incidents } = reportOnLines(campaign(0), campaign(1.5), elected({ second: 2, leader: PEER, term: 10 }));
    expect(incidents.map(({ cause }) => cause)).not.toContain("no-quorum");
  });

  test.for(BRIEF)("when %s is a moment of a longer log", ([msg, , fields]) => {
    expect(reportOnLines(following, repeated(msg, fields)).incidents).toEqual([]);
  });

  test("when the election is that of a start", () => {
    const ready = line({ second: 1, msg: "ready to serve client requests" });
    expect(reportOnLines(campaign(0), elected({ second: 1, leader: SELF, term: 10 }), ready).incidents).toEqual([]);
  });

  test("when the lead is being handed over", () => {
    const asked = raft({ second: 60, text: `[term 9] received MsgTimeoutNow from ${PEER}` });
    expect(reportOnLines(following, asked, campaign(60)).incidents).toEqual([]);
  });

  test("when the member is starting", () => {
    const starting = line({ msg: "starting an etcd server", name: "m1" });
    expect(reportOnLines(starting, unhealthy(1), unpublished(7)).incidents).toEqual([]);
  });

  test("when the process that was short of file descriptors has ended", () => {
    const short = warning({ second: 60, msg: "80% of file descriptors are used", used: 900, limit: 1024 });
    const limitAfter = (...later) =>
      reportOnLines(running(), short, later).incidents.find(({ cause }) => cause === "resource-limit");
    expect(limitAfter(quiet(70)).ongoing).toBe(true);
    expect(limitAfter(line({ second: 70, level: "fatal", msg: "failed to save" })).ongoing).toBe(false);
    expect(limitAfter(line({ second: 70, msg: "starting an etcd server", name: "m1" })).ongoing).toBe(false);
  });

  test("when the log goes on without them", () => {
    expect(reportOnLines(unpublished(0), quiet(600)).incidents).toEqual([]);
  });
});

describe("trouble that lasts is an incident in any wording", () => {
  const lasting = (msg, fields) =>
    [10, 15, 20, 25, 30, 35, 40, 45, 50, 55].map((second) => warning({ second, msg, ...fields }));

  test.for([
    ["EOF", null],
    ["invalid character 'u' looking for beginning of value", null],
    ["dial tcp 10.0.0.2:2380: connect: operation not permitted", null],
    ["dial tcp: lookup etcd-1: Temporary failure in name resolution", "dns"],
  ])("a peer's probes fail with %s", ([error, reason]) => {
    const probes = lasting("prober detected unhealthy status", { "remote-peer-id": THIRD, error });
    expect(reportOnLines(following, probes).verdict).toMatchObject({ cause: "partition", reason, member: THIRD });
  });

  test.for([
    ["v2 response error", "etcdserver: request timed out", "unknown"],
    ["v2 response error", "Key not found", null],
    ["failed to apply request", "auth: revision in header is old", "auth"],
    ["failed to apply request", "lease not found", null],
  ])("%s: %s", ([msg, error, cause]) => {
    expect(reportOnLines(following, lasting(msg, { error })).verdict.cause).toBe(cause);
  });

  test("late heartbeats, where the log has nothing else", () => {
    const msg = "failed to send out heartbeat on time (exceeded the 100ms timeout for 50ms)";
    const late = [60, 80].map((second) => warning({ second, msg }));
    expect(reportOnLines(late).verdict.cause).toBe("host-stall");
    expect(reportOnLines(running(), late).incidents).toEqual([]);
  });
});

test("a log that ends waiting for the database's lock shows a stuck start, even without the start", () => {
  const waiting = line({ second: 10, msg: "db file is flocked by another process, or taking too long" });
  expect(reportOnLines(waiting).verdict).toMatchObject({ cause: "start-failure", reason: "data-locked" });
  expect(reportOnLines(waiting, quiet(60)).incidents).toEqual([]);
});

test("a start that closes without its fatal line is explained by its last warning", () => {
  const error = 'Get "https://192.0.2.12:2380/members": Service Unavailable';
  const { verdict } = reportOnLines(
    line({ second: 0, msg: "opened backend db" }),
    warning({ second: 1, msg: "failed to get cluster response", error }),
    line({ second: 1.1, msg: "closed etcd server" }),
  );
  expect(verdict).toMatchObject({ reason: "peers-unreachable", summary: expect.stringContaining(error) });
});

test("a start that takes snapshot after snapshot is behind, and lacks a quorum only once they stop", () => {
  const snapshots = [0, 2, 4, 6, 8].map((second) => line({ second, msg: "triggering snapshot" }));
  const summaryAfter = (...seconds) => reportOnLines(snapshots, seconds.map(unpublished)).verdict.summary;
  expect(summaryAfter(1, 8)).toContain("backlog");
  expect(summaryAfter(1, 8, 15, 22, 29)).toContain("quorum");
});
