import { describe, expect, test } from "vitest";
import { majorityOf, voteResult } from "../../src/cluster/majority.ts";
import { FOREVER, overlay } from "../../src/cluster/spans.ts";
import { diagnose } from "../../src/diagnose/diagnose.ts";
import { FileParser } from "../../src/parse/file-parser.ts";
import { REFUSED } from "../../src/probes/metrics/fetch.ts";
import { meetsFailOn } from "../../src/report/fail-on.ts";
import { reduce } from "../../src/store/reducer.ts";
import { newState } from "../../src/store/state.ts";
import { reportOf, reportOnLines, stateAfter } from "../diagnose/diagnosing.ts";
import { line, logOf, msAt, PEER, quiet, raft, SELF, THIRD, warning } from "../helpers/lines.ts";
import { scraped } from "../metrics/replies.ts";

const IDS = { cp1: SELF, cp2: PEER, cp3: THIRD };
const NAMES = Object.keys(IDS);
const CLOSED = { problem: REFUSED, isAbsent: true };

const follows = (name, second, leader = SELF, term = 2) =>
  line({ second, msg: `raft.node: ${IDS[name]} elected leader ${leader} at term ${term}` });
const begins = (name, second, version = "3.5.16") => [
  line({ second, msg: "starting an etcd server", name, "etcd-version": version }),
  line({ second, msg: "restarting local member", "local-member-id": IDS[name], "cluster-id": "c1" }),
  line({ second, msg: `${IDS[name]} switched to configuration voters=(161 178 195)` }),
  follows(name, second + 0.5),
];
const serves = (second) => line({ second, msg: "ready to serve client requests" });
const starts = (name, second, version) => [begins(name, second, version), serves(second + 1)];
const stops = (second) => line({ second, msg: "received signal; shutting down", signal: "terminated" });
const restarts = (name, second, version) => [stops(second), starts(name, second + 5, version)];

/** Three members that started at second 0, with these further lines, at a given second. */
function clusterAt(second, later = {}, events = []) {
  const state = newState();
  for (const name of NAMES) {
    const stream = { key: name, label: name, origin: null, host: name };
    const parser = new FileParser({ name, stream, named: true }, (event) => reduce(state, event));
    parser.write(Buffer.from(logOf(starts(name, 0), later[name] ?? [])));
    parser.end();
  }
  for (const event of [...events, { type: "tick", atMs: msAt(second) }]) reduce(state, event);
  return state;
}
const reportAt = (...args) => reportOf(clusterAt(...args));

function scrape(
  second,
  name,
  { committed = 100, applied = committed, pending = 0, acknowledged = 0, failed = 0, inactive = "" } = {},
) {
  const peers = NAMES.filter((other) => other !== name).map(
    (other) => `etcd_network_active_peers{Remote="${IDS[other]}"} ${Number(other !== inactive)}`,
  );
  const text = [
    `etcd_server_id{server_id="${IDS[name]}"} 1`,
    "etcd_server_has_leader 1",
    `etcd_server_is_leader ${Number(name === "cp1")}`,
    `etcd_server_proposals_committed_total ${committed}`,
    `etcd_server_proposals_applied_total ${applied}`,
    `etcd_server_proposals_pending ${pending}`,
    `etcd_server_proposals_failed_total ${failed}`,
    `grpc_server_handled_total{grpc_code="OK",grpc_method="Txn"} ${acknowledged}`,
    ...peers,
  ];
  return scraped(msAt(second), text.join("\n"), name);
}
const SCRAPES = [60, 62, 64, 66, 68];

test.for([
  [[true, true, false], "won"],
  [[true, null, false], "open"],
  [[true, false, false], "lost"],
  [[true, true, false, false], "lost"],
  [[true, true, null, false, false], "open"],
])("the votes %j are %s", ([votes, result]) => {
  expect(voteResult(votes)).toBe(result);
  expect([1, 2, 3, 4, 5].map(majorityOf)).toEqual([1, 2, 2, 3, 3]);
});

test("a claim splits the spans that it lies over, and ends where a later one begins", () => {
  const history = [
    { startMs: 0, endMs: 10, is: "a" },
    { startMs: 10, endMs: FOREVER, is: "b" },
  ];
  const claims = [
    { startMs: 5, endMs: 30, is: "x" },
    { startMs: 12, endMs: 15, is: "y" },
  ];
  const revised = overlay(history, claims, (span, claim) => ({ is: span.is + claim.is }));
  expect(revised.map(({ startMs, is }) => `${startMs} ${is}`)).toEqual(["0 a", "5 ax", "10 bx", "12 by", "15 b"]);
});

describe("can lose one", () => {
  test("does not count a member that has a leader and has not served", () => {
    const { status } = reportAt(70, { cp2: [stops(60), begins("cp2", 65)] });
    expect(status).toMatchObject({ state: "degraded", votersUp: 2, canLose: 0 });
    expect(status.summary).toContain("cp2 is still catching up");
  });

  test("counts it as soon as it serves, however often it was restarted", () => {
    const cp2 = [60, 100, 140, 180].map((second) => restarts("cp2", second));
    expect(reportAt(186, { cp2 }).status).toMatchObject({ votersUp: 3, canLose: 1 });
  });

  test("does not count a member that is measured to lag", () => {
    const lagging = (by) =>
      SCRAPES.flatMap((second) =>
        NAMES.map((name) =>
          scrape(second, name, { committed: 10 * second - (name === "cp3" ? by : 0), acknowledged: second }),
        ),
      );
    expect(reportAt(69, {}, lagging(5)).status).toMatchObject({ state: "ok", canLose: 1 });
    expect(reportAt(69, {}, lagging(500)).status).toMatchObject({ state: "degraded", votersUp: 2, canLose: 0 });
  });

  test("is not promised for a peer that has just come back, and whose own log is not read", () => {
    const active = (second, id) => line({ second, msg: "peer became active", "peer-id": id });
    const left = warning({ second: 60, msg: "peer became inactive", "peer-id": THIRD, error: "failed to read: EOF" });
    const after = (second) =>
      reportOnLines(starts("cp1", 0), active(1, PEER), active(1, THIRD), left, active(70, THIRD), quiet(second)).status;
    expect(after(75)).toMatchObject({ votersUp: null, canLose: null });
    expect(after(200)).toMatchObject({ votersUp: 3, canLose: null });
  });

  test("is not promised for peers that only a dead member was connected to", () => {
    const active = (id) => line({ second: 1, msg: "peer became active", "peer-id": id });
    const state = stateAfter(starts("cp1", 0), active(PEER), active(THIRD));
    for (const second of SCRAPES)
      reduce(state, second === 60 ? scrape(second, "cp1") : scraped(msAt(second), CLOSED, "cp1"));
    expect(reportOf(state).status).toMatchObject({ state: "degraded", votersUp: null, canLose: 0 });
  });
});

test("a stop while another member is behind is an outage, once the leader's writes are measured to fail", () => {
  const logs = { cp2: [stops(40), begins("cp2", 50)], cp3: stops(61) };
  const hanging = SCRAPES.map((second) => scrape(second, "cp1", { pending: 3, failed: second }));
  const { status, verdict } = reportAt(69, logs, hanging);
  expect(status.state).toBe("down");
  expect(verdict.summary).toMatch(/cp2 is still catching up, cp3 is not running \(it was told to stop\)/);
  const working = SCRAPES.map((second) => scrape(second, "cp1", { committed: second, acknowledged: second }));
  expect(reportAt(69, logs, working).status.state).toBe("degraded");
});

test("a leader that is elected in an outage does not end it until writes work again", () => {
  const leaderless = (name) => [
    line({ second: 50, msg: `raft.node: ${IDS[name]} lost leader ${SELF} at term 2` }),
    [50, 52, 54, 56, 58].map((second) => line({ second, msg: `${IDS[name]} is starting a new election at term 2` })),
    follows(name, 65, SELF, 3),
  ];
  const logs = { cp1: leaderless("cp1"), cp2: leaderless("cp2"), cp3: stops(45) };
  const withFollower = (writes) => SCRAPES.map((second) => scrape(second, "cp2", writes(second)));
  const failing = withFollower((second) => ({ pending: 3, failed: second }));
  const working = withFollower((second) => ({ committed: second, acknowledged: second }));
  expect([failing, working].map((events) => reportAt(69, logs, events).status.state)).toEqual(["down", "degraded"]);
});

test("an outage leads with the quickest way back, and never with a step that touches data", () => {
  const crash = line({ second: 60, level: "fatal", msg: "failed to save Raft hard state and entries" });
  const { steps } = reportAt(69, { cp2: crash, cp3: stops(61) }).incidents.find(({ cause }) => cause === "no-quorum");
  expect(steps[0].text).toMatch(/^cp3 stopped cleanly/);
  expect(steps.map(({ risk }) => risk)).not.toContain("destructive");
});

test("a metrics port that closes is no dead member while its peers are connected to it", () => {
  const events = SCRAPES.flatMap((second) => [
    scrape(second, "cp1"),
    second === 60 ? scrape(second, "cp2") : scraped(msAt(second), CLOSED, "cp2"),
  ]);
  expect(reportAt(69, {}, events)).toMatchObject({ status: { canLose: 1 }, incidents: [] });
});

test("the death of the only voter is critical", () => {
  const alone = [
    line({ second: 0, msg: "starting an etcd server", name: "cp1" }),
    line({ second: 0, msg: "restarting local member", "local-member-id": SELF }),
    line({ second: 0, msg: `${SELF} switched to configuration voters=(161)` }),
    follows("cp1", 1),
    serves(2),
  ];
  const state = stateAfter(...alone);
  const answer = `etcd_server_id{server_id="${SELF}"} 1\netcd_server_has_leader 1\netcd_server_is_leader 1`;
  for (const second of SCRAPES) reduce(state, scraped(msAt(second), second === 60 ? answer : CLOSED, "cp1"));
  expect(reportOf(state)).toMatchObject({
    status: { state: "down" },
    verdict: { cause: "member-down", severity: "critical" },
  });
});

test.for([
  ["one end's gauge is stuck at zero", { cp2: "cp3" }, { state: "ok", canLose: 1 }],
  ["both ends' gauges are zero", { cp2: "cp3", cp3: "cp2" }, { state: "degraded" }],
])("by metrics alone, when %s", ([, inactive, status]) => {
  const state = newState();
  for (let second = 0; second <= 60; second += 2) {
    for (const name of NAMES) reduce(state, scrape(second, name, { inactive: second > 10 ? inactive[name] : "" }));
    reduce(state, { type: "tick", atMs: msAt(second) });
  }
  expect(diagnose(state).status).toMatchObject(status);
});

test("a peer that is turned away for a moment at each of two starts is no incident of membership", () => {
  const turnsAway = (second) =>
    warning({ second, msg: "failed to find remote peer in cluster", "remote-peer-id-from": SELF });
  const cp3 = [60, 125].map((at) => [stops(at), begins("cp3", at + 5), turnsAway(at + 5.6), serves(at + 6)]);
  expect(reportAt(140, { cp3 }).incidents.map(({ cause }) => cause)).not.toContain("membership");
});

test("a refusal that the prober met before a restart does not end the new process", () => {
  const stale = warning({
    second: 68,
    msg: "prober detected unhealthy status",
    "remote-peer-id": PEER,
    error: "dial tcp 192.0.2.2:2380: connect: connection refused",
  });
  const timedOut = [50, 55, 60].map((second) =>
    warning({ second, msg: "prober detected unhealthy status", "remote-peer-id": PEER, error: "dial: i/o timeout" }),
  );
  const { history } = diagnose(clusterAt(72, { cp2: restarts("cp2", 60), cp3: [timedOut, stale] }));
  expect(history.members.map(({ now }) => now.condition)).toEqual(["serving", "serving", "serving"]);
});

test("a member that finds its leader by a late message of an older term is not silent", () => {
  const finds = (name, second, term) => [
    line({ second: 50, msg: `raft.node: ${IDS[name]} lost leader ${SELF} at term 2` }),
    follows(name, second, SELF, term),
  ];
  const logs = { cp1: finds("cp1", 51, 4), cp2: finds("cp2", 52, 3), cp3: finds("cp3", 53, 4) };
  expect(reportAt(90, logs).status).toMatchObject({ votersUp: 3, canLose: 1 });
});

test("the first scrape does not hide a link that was already broken", () => {
  const complaints = [40, 45, 50, 55, 60, 65].map((second) =>
    warning({ second, msg: "prober detected unhealthy status", "remote-peer-id": PEER, error: "dial: i/o timeout" }),
  );
  const scrapes = SCRAPES.flatMap((second) => NAMES.map((name) => scrape(second, name)));
  expect(reportAt(69, { cp3: complaints }, scrapes).status).toMatchObject({ state: "degraded", canLose: 0 });
});

test("a kill that nobody saw is not blamed for an election that the member itself logged", () => {
  const changed = line({ second: 60, msg: `raft.node: ${SELF} changed leader from ${SELF} to ${PEER} at term 3` });
  const { incidents } = reportOnLines(starts("cp1", 0), changed, starts("cp1", 130));
  const { effects } = incidents.find(({ cause }) => cause === "member-down");
  expect(effects).toEqual(["Nothing shows when: it died at some time in the 1m10s before that start."]);
});

test("a source that is lost is unknown, and never quiet", () => {
  const gap = { type: "gap", source: "cp2", host: "cp2", streamKey: null, why: "source-lost", fromMs: msAt(60) };
  const lost = { ...gap, message: "cp2 is disconnected.", toMs: null };
  expect(reportAt(90, {}, [lost]).status).toMatchObject({ state: "unknown", votersUp: null, canLose: null });
  expect(reportAt(90, {}, [lost, { ...lost, toMs: msAt(80) }]).status).toMatchObject({ state: "quiet", canLose: 1 });
});

describe("planned work", () => {
  const roll = (from, version) =>
    Object.fromEntries(NAMES.map((name, at) => [name, restarts(name, from + 30 * at, version)]));

  test("an upgrade is one harmless event that names the versions", () => {
    const logs = roll(60, "3.6.6");
    logs.cp3.unshift(warning({ second: 70, msg: "leader found higher-versioned member" }));
    const { incidents, otherMessages, status } = reportAt(200, logs);
    expect(incidents).toMatchObject([{ severity: "info", reason: "rolling-upgrade", ongoing: false }]);
    expect(incidents[0].summary).toContain("from 3.5.16 to 3.6.6: cp1, cp2 and cp3");
    expect(otherMessages.filter(({ routine }) => !routine)).toEqual([]);
    expect(status.state).toBe("quiet");
  });

  test("three rounds in turn are no loop, but one member that keeps being stopped is", () => {
    const rounds = [60, 160, 260].map((from) => roll(from));
    const inTurn = Object.fromEntries(NAMES.map((name) => [name, rounds.map((round) => round[name])]));
    expect(reportAt(400, inTurn).incidents).toMatchObject([{ severity: "info", reason: "rolling-restart" }]);
    expect(reportAt(400, { cp2: inTurn.cp2 }).verdict).toMatchObject({
      severity: "warning",
      summary: expect.stringContaining("something keeps stopping it"),
    });
  });

  test("--fail-on warning fails while a voter is away, and passes once it is back", () => {
    const fails = (state, least) => meetsFailOn(state, diagnose(state), least);
    const away = clusterAt(62, { cp2: stops(60) });
    expect([diagnose(away).verdict.severity, fails(away, "warning"), fails(away, "critical")]).toEqual([
      "info",
      true,
      false,
    ]);
    expect(fails(clusterAt(70, { cp2: restarts("cp2", 60) }), "warning")).toBe(false);
  });
});

describe("an excerpt", () => {
  const campaign = (second, term) => raft({ second, text: `is starting a new election at term ${term}` });

  test("whose candidate is far above the term of its last entry has long had no leader", () => {
    const asks = raft({ second: 0, text: `[logterm: 3, index: 9] sent MsgVote request to ${PEER} at term 341` });
    expect(reportOnLines(campaign(0, 340), asks).verdict).toMatchObject({ cause: "no-quorum" });
  });

  test("whose member wins without asking anyone is a lone voter's start", () => {
    const won = [`received MsgVoteResp from ${SELF} at term 5`, "became leader at term 5"].map((text) =>
      raft({ second: 0, text }),
    );
    expect(reportOnLines(campaign(0, 4), won)).toMatchObject({ incidents: [], status: { voters: 1 } });
  });

  test("whose member finds the same leader in the same term again was only cut off", () => {
    const lost = line({ second: 60, msg: `raft.node: ${SELF} lost leader ${PEER} at term 2` });
    const cut = [follows("cp1", 0, PEER), lost, [60, 62, 64, 66, 68].map((second) => campaign(second, 2))];
    expect(reportOnLines(cut).incidents).toMatchObject([{ cause: "no-quorum", confidence: "likely" }]);
    expect(reportOnLines(cut, follows("cp1", 69, PEER)).incidents).toMatchObject([
      { cause: "partition", ongoing: false },
    ]);
  });
});

test("an alarm that a restarted member replays does not come back", () => {
  const refused = (second) => warning({ second, msg: "failed to apply request", error: "etcdserver: no space" });
  const disarmed = warning({ second: 70, msg: "alarm disarmed", alarm: "NOSPACE" });
  const cp2 = [refused(60), stops(100), begins("cp2", 105), refused(105.7), serves(106)];
  const { incidents } = reportAt(200, { cp1: [refused(60), disarmed], cp2 });
  expect(incidents.find(({ cause }) => cause === "no-space")).toMatchObject({ ongoing: false, occurrences: [{}] });
});

test("a reply that was slow in coming is no clock drift", () => {
  const drift = (rtt) =>
    warning({ second: 60, msg: "prober found high clock drift", "remote-peer-id": PEER, "clock-drift": "2.1s", rtt });
  expect(reportAt(61, { cp1: drift("321ms") }).incidents).toEqual([]);
  expect(reportAt(61, { cp1: drift("1ms") }).incidents).toMatchObject([{ cause: "clock-drift" }]);
});
