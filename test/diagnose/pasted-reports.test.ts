/** Lines written after the kinds of paste that public bug reports have. */
import { describe, expect, test } from "vitest";
import { reportOn, run } from "../helpers/cli.ts";
import { folderWith } from "../helpers/files.ts";
import { line, logOf, quiet, running, timeAt, warning } from "../helpers/lines.ts";
import { record, reportOnRecording } from "../playback/recorded.ts";
import { expectSoundSteps, reportOnLines } from "./diagnosing.ts";

const reportOnText = async (...lines) => (await record([logOf(lines)])).live;
const k3s = (second, level, msg) => `time="${timeAt(second)}" level=${level} msg="${msg}"`;
const inJournal = (tag, text) => `Mar 04 10:00:00 cp1 ${tag}: ${text}`;
const adviceOf = ({ incidents }) => incidents.flatMap(({ nextSteps }) => nextSteps).join("\n");

describe("what k3s says of its etcd", () => {
  const ALARMS = [
    k3s(20, "warning", "Errors present on etcd cluster: memberID:161 alarm:NOSPACE "),
    k3s(20, "warning", "Alarm on etcd member 161: NOSPACE"),
    "WARN[0020] Alarm on etcd member 161: NOSPACE ",
  ];

  test.for(ALARMS)("an alarm stands, before etcd's first line or after it: %s", async (alarm) => {
    for (const lines of [
      [running(), alarm, quiet(30)],
      [alarm, quiet(30)],
      [running(), alarm, quiet(30)].flat().map((text) => inJournal("k3s[70]", text)),
    ])
      expect(await reportOnText(lines)).toMatchObject({
        members: [{}],
        incidents: [{ cause: "no-space", ongoing: true }],
      });
  });

  test("it is over once k3s has disarmed it, and a recording tells the same", async () => {
    const lines = [running(), ALARMS[1], k3s(21, "info", "Alarms disarmed on etcd server"), quiet(30)];
    const { live, bytes } = await record([logOf(lines)]);
    expect(live.incidents).toMatchObject([{ cause: "no-space", ongoing: false }]);
    expect((await reportOnRecording(bytes)).incidents).toEqual(live.incidents);
  });

  test("the disarming of all alarms ends the one that stood, and makes up no other", async () => {
    const disarmed = k3s(21, "info", "Alarms disarmed on etcd server");
    const corrupt = k3s(20, "warning", "Alarm on etcd member 161: CORRUPT");
    expect((await reportOnText(running(), corrupt, disarmed, quiet(30))).incidents).toMatchObject([
      { cause: "corruption", ongoing: false },
    ]);
    expect((await reportOnText(running(), disarmed, quiet(30))).incidents).toEqual([]);
  });

  const started = (second) => [
    line({ second, msg: "starting an etcd server" }),
    line({ second: second + 1, msg: "ready to serve client requests" }),
  ];

  test.for([[[]], [[warning({ second: 25, msg: "Running http and grpc server on single port." })]]])(
    "an alarm outlasts a restart until it is disarmed, whatever etcd's first line is: %#",
    async ([first]) => {
      const lines = [ALARMS[0], first, started(25)];
      expect((await reportOnText(...lines)).incidents).toMatchObject([{ cause: "no-space", ongoing: true }]);
      const disarmed = k3s(27, "info", "NOSPACE disarmed successfully");
      expect((await reportOnText(...lines, disarmed)).incidents).toMatchObject([{ cause: "no-space", ongoing: false }]);
    },
  );

  test.for([
    ["k3s.service: Deactivated successfully.", true],
    ["k3s.service: Succeeded.", true],
    ["etcd-backup.service: Deactivated successfully.", false],
  ])("systemd's word of a clean stop is believed of k3s's own unit: %s", async ([said, isStop]) => {
    const { incidents } = await reportOnText(inJournal("k3s[70]", quiet(0)), inJournal("systemd[1]", said));
    expect(incidents.map(({ cause }) => cause)).toEqual(isStop ? ["terminated"] : []);
    expect(incidents.map(({ summary }) => summary).join()).not.toContain("SIG");
  });

  const unlisted = (second, name) =>
    k3s(
      second,
      "info",
      `Failed to test etcd connection: this server is a not a member of the etcd cluster. Found [cp2-bb=https://[fd00::2]:2380 cp1-aa=https://[fd00::1]:2380], expect: ${name}=https://[fd00::9]:2380`,
    );

  test.for([
    ["cp1-aa", "lists cp1-aa at https://[fd00::1]:2380", /address in https:\/\/\[fd00::1\]:2380 back/],
    ["cp1-cc", "lists no member called cp1-cc", /must join again/],
  ])("a server that the cluster does not list as it is now is never calm: %s", async ([name, summary, advice]) => {
    const report = await reportOnText(
      running(),
      [10, 15, 20].map((second) => unlisted(second, name)),
      quiet(22),
    );
    expect(report.verdict).toMatchObject({ cause: "membership", summary: expect.stringContaining(summary) });
    expect(adviceOf(report)).toMatch(advice);
    expect(report.incidents[0].steps.map(({ risk }) => risk)).not.toContain("destructive");
  });

  test.for([
    ["k3s says so", [k3s(25, "info", "etcd data store connection OK")]],
    ["a newer k3s says so", [k3s(25, "info", "Connection to etcd is ready")]],
    ["a new process has served without it", [started(25), quiet(45)]],
  ])("that is over once %s", async ([, lines]) => {
    const refusals = [10, 15, 20].map((second) => unlisted(second, "cp1-aa"));
    const { incidents } = await reportOnText(running(), refusals, ...lines);
    const incident = incidents.find(({ cause }) => cause === "membership");
    expect(incident).toMatchObject({ ongoing: false });
    expect(incident.nextSteps).toEqual([expect.stringMatching(/leave the address of .* as it is now/)]);
  });

  test("one such line in a reset that went on is no incident", async () => {
    expect((await reportOnText(running(), unlisted(10, "cp1-aa"), quiet(300))).incidents).toEqual([]);
  });
});

describe("one process is one member", () => {
  const LOST = "tocommit(900) is out of range [lastIndex(3)]. Was the raft log corrupted, truncated, or lost?";
  const follows = inJournal("etcd[70]", "00000000000000a1 became follower at term 8");

  test.for(["start-etcd[70]", "bash[70]", "run.sh[70]"])("though its panic is under the tag %s", async (tag) => {
    const { members, incidents } = await reportOnText(follows, inJournal(tag, `panic: ${LOST}`));
    expect(members).toHaveLength(1);
    expect(incidents).toMatchObject([{ cause: "crash", reason: "data-lost" }]);
  });

  test.for(["coredns[70]", "bash[71]"])("but the panic of %s is not etcd's", async (tag) => {
    expect((await reportOnText(follows, inJournal(tag, "panic: boom"))).incidents).toEqual([]);
  });

  test("and k0s is one member after it has restarted", async () => {
    const wrapped = (pid, text) =>
      inJournal(`k0s[${pid}]`, `time="2025-03-04 10:00:00" level=info msg=${JSON.stringify(text)} component=etcd`);
    const { members } = await reportOnText(wrapped(70, quiet(1)), wrapped(95, quiet(200)));
    expect(members).toHaveLength(1);
  });
});

describe("a start that has given up", () => {
  const BIND = "listen tcp 192.0.2.7:2380: bind: cannot assign requested address";
  const listener = line({ level: "error", msg: "creating peer listener failed", error: BIND });

  test.for([
    ["address-not-on-host", listener],
    [
      "dns",
      warning({ msg: "failed to resolve URL Host; returning", error: "lookup e-0.e on 192.0.2.1:53: no such host" }),
    ],
    [
      "permission-denied",
      line({ level: "error", msg: "bootstrap failed", error: "open /data/.touch: permission denied" }),
    ],
  ])("has failed, though the log ends before its fatal line: %s", ([reason, last]) => {
    expect(reportOnLines(last)).toMatchObject({
      status: { state: expect.stringMatching(/down|degraded/) },
      incidents: [{ cause: "start-failure", reason, ongoing: true }],
    });
  });

  test("has not failed if it goes on without the name that did not resolve", () => {
    const { status, incidents } = reportOnLines(
      line({ msg: "starting an etcd server" }),
      warning({ second: 30, msg: "failed to resolve URL Host; returning", error: "lookup e-0.e: no such host" }),
      line({ second: 31, msg: "ready to serve client requests" }),
      quiet(40),
    );
    expect(status.state).not.toMatch(/down|degraded/);
    expect(incidents.map(({ cause }) => cause)).not.toContain("start-failure");
  });

  test("is one failure with its fatal line, whose words count", () => {
    const { incidents } = reportOnLines(
      listener,
      line({ second: 0.1, level: "fatal", msg: "discovery failed", error: BIND }),
    );
    expect(incidents).toMatchObject([
      { cause: "start-failure", summary: expect.not.stringContaining("peer listener") },
    ]);
  });

  test("gets the commands of the StatefulSet that its closing line names", () => {
    const urls = { "advertise-peer-urls": ["http://db-2.db-headless.shop.svc.cluster.local:2380"] };
    const { incidents } = reportOnLines(
      line({ msg: "closing etcd server", "data-dir": "/bitnami/etcd/data", ...urls }),
      line({ second: 0.1, level: "fatal", msg: "discovery failed", error: "an error that nobody knows" }),
    );
    expectSoundSteps(incidents[0].steps);
    expect(incidents[0].steps.map(({ command }) => command)).toContain("kubectl -n shop describe pod db-2");
  });
});

test("a start that waits for a quorum is put down to the peers that ignore it", () => {
  const mismatch = (second) => warning({ second, msg: "request cluster ID mismatch (got c1 want c2)" });
  const waits = warning({ msg: "failed to publish local member to cluster through raft" });
  expect(reportOnLines(waits, mismatch(0.1), mismatch(0.2)).verdict.cause).toBe("cluster-id-mismatch");
});

test("a caller's expired certificate is not mended on etcd", () => {
  const error =
    "tls: failed to verify client certificate: x509: certificate has expired or is not yet valid: current time 2025-03-04T10:00:00Z is after 2025-03-04T09:00:00Z";
  const advice = adviceOf(
    reportOnLines(warning({ msg: "rejected connection", "remote-addr": "192.0.2.7:4000", error })),
  );
  expect(advice).toMatch(/expired is the caller's[\s\S]*came from 192\.0\.2\.7/);
});

describe("the size that etcd logs is held against its quota", () => {
  const start = [line({ msg: "enabled backend quota", "quota-size-bytes": 1e9 }), running()];
  const compacted = (second, bytes) =>
    line({ second, msg: "finished scheduled compaction", took: "5ms", "current-db-size-bytes": bytes });

  test.for([9e8, 1e9])("%d bytes of a gigabyte are a warning", (bytes) => {
    expect(reportOnLines(start, compacted(300, bytes)).incidents).toMatchObject([
      { severity: "warning", reason: "near-quota", ongoing: true },
    ]);
  });

  test("but not once it has shrunk, or where the quota is not known", () => {
    expect(reportOnLines(start, compacted(300, 9e8), compacted(600, 2e8)).incidents).toEqual([]);
    expect(reportOnLines(running(), compacted(300, 3e9)).incidents).toEqual([]);
  });

  const restarted = (quota) => [
    line({ second: 310, msg: "received signal; shutting down", signal: "terminated" }),
    line({ second: 320, msg: "starting an etcd server", "quota-backend-bytes": quota }),
    line({ second: 321, msg: "ready to serve client requests" }),
  ];
  const nearQuota = (...lines) =>
    reportOnLines(start, compacted(300, 9e8), ...lines).incidents.filter(({ reason }) => reason === "near-quota");

  test("nor after a restart with the quota off", () => {
    expect(nearQuota(restarted(-1), compacted(600, 9e8))).toEqual([]);
  });

  test("a size from before a restart stands, and is said to be from then", () => {
    expect(nearQuota(restarted(1e9))).toMatchObject([
      { ongoing: true, confidence: "likely", summary: expect.stringMatching(/was at 90%.*before its last start/) },
    ]);
  });
});

test.for([
  [[k3s(0, "fatal", "joining etcd cluster: etcdserver: unhealthy cluster")], /takes no new member.*journalctl -u k3s/],
  [
    ["192.0.2.7: [talos] retrying error: etcdserver: too many learner members in cluster"],
    /earlier learner.*talosctl logs etcd/,
  ],
  [
    [
      "etcd 10:00:00.10 WARN  ==> Authentication is off. For safety reasons, do not do this.",
      "etcd 10:00:00.20 INFO  ==> Updating member in existing cluster",
      "Error: bad member ID arg (nothing was given)",
    ],
    /bad member ID arg.*waiting will not help/,
  ],
  [
    [
      'W0304 10:00:00.000000       1 logging.go:59] [core] grpc: addrConn.createTransport failed to connect to {Addr: "127.0.0.1:2379"}. Err: connection error: desc = "transport: Error while dialing: dial tcp 127.0.0.1:2379: connect: connection refused"',
    ],
    /of 127\.0\.0\.1:2379, its connections are refused/,
  ],
])("input with no line of etcd's is refused with what it does say: %#", ([lines, message]) => {
  expect(run(["report"], { input: logOf(lines) })).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
});

test("a peer is still away if the last line is a failed request for its version", () => {
  const error = "dial tcp 192.0.2.7:2380: connect: connection refused";
  const probe = (second) => warning({ second, msg: "prober detected unhealthy status", "remote-peer-id": "b2", error });
  const version = warning({ second: 70, msg: "failed to get version", "remote-member-id": "b2", error });
  expect(reportOnLines([0, 5, 10].map(probe), version).incidents).toContainEqual(
    expect.objectContaining({ cause: "member-down", ongoing: true }),
  );
});

test("in a log of warnings, the latest fatal error is the one that stands", () => {
  const fatal = (second, error) => line({ second, level: "fatal", msg: "discovery failed", error });
  const { incidents } = reportOnLines(
    fatal(0, "no space left on device"),
    fatal(3, "wal: max entry size limit exceeded"),
  );
  expect(incidents.filter(({ ongoing }) => ongoing)).toMatchObject([{ reason: "data-damaged" }]);
  expect(incidents.map(({ reason }) => reason)).toContain("disk-full");
});

test("a line that rsyslog says was repeated is that line", async () => {
  const repeated = (text) => [text, `message repeated 3 times: [ ${text}]`].map((one) => inJournal("etcd[70]", one));
  const routine =
    'failed to receive watch request from gRPC stream ("rpc error: code = Unavailable desc = client disconnected")';
  const { members, otherMessages } = await reportOnText(repeated(quiet(0)), repeated(routine));
  expect(members).toHaveLength(1);
  expect(otherMessages).toMatchObject([{ count: 2 }]);
});

test("a message that a pager has cut is known by its start", async () => {
  const cut = (text) => text.slice(0, -8);
  const waits = warning({ msg: "failed to publish local member to cluster through raft" });
  const published = line({ second: 1, msg: "published local member to cluster through raft" });
  expect((await reportOnText(cut(waits))).verdict.cause).toBe("start-failure");
  expect((await reportOnText(waits, cut(published))).incidents).toEqual([]);
});

test("a check of hashes that ends a start raises no alarm, though the start is not in the log", async () => {
  const { incidents } = await reportOnText(
    "2025-03-04 10:00:00.000000 E | etcdserver: a1's hash 1 != b2's hash 2 (revision 7, peer revision 9, compact revision 3)",
    "2025-03-04 10:00:00.001000 C | etcdmain: a1 found data inconsistency with peers",
  );
  expect(incidents.map(({ cause }) => cause)).toContain("corruption");
  expect(incidents.map(({ summary }) => summary).join()).not.toContain("alarm");
});

describe("a removed member that fails to start", () => {
  const start = (second) => line({ second, msg: "starting an etcd server", name: "cp3" });
  const askedFor = (second, id) =>
    warning({
      second,
      msg: "ignored streaming request; ID mismatch",
      "local-member-id": "a1",
      "remote-peer-id-header": id,
    });
  const removed = (second) =>
    warning({ second, msg: "server error", error: "the member has been permanently removed from the cluster" });
  const added = (second, id, url) =>
    line({ second, msg: "added member", "added-peer-id": id, "added-peer-peer-urls": [url] });
  function commandsOf({ incidents }) {
    const { steps } = incidents.find(({ reason, ongoing }) => ongoing && reason === "member-removed");
    expectSoundSteps(steps);
    return steps.map(({ command }) => command).join("\n");
  }

  test("is not added a second time if its peers know it under a new ID", () => {
    expect(commandsOf(reportOnLines(start(0), askedFor(1, "d4"), removed(2)))).toMatch(
      /member remove d4[\s\S]*member add/,
    );
  });

  test.for([
    ["has an address of its own", [start(0), added(0.5, "d4", "https://192.0.2.4:2380"), askedFor(1, "d4")]],
    ["was asked for only in an earlier run", [start(0), askedFor(1, "d4"), start(50)]],
  ])("does not have a member removed that %s", ([, lines]) => {
    expect(commandsOf(reportOnLines(lines, removed(52)))).not.toContain("member remove");
  });

  test.for([
    ["all log etcd's default", "http://localhost:2380", "http://192.0.2.3:2380"],
    ["were given the same", "http://192.0.2.9:2380", "http://192.0.2.9:2380"],
  ])("is not taken for another member where they %s peer URL", ([, logged, advised]) => {
    const logFor = (name, id) => [
      line({ msg: "starting an etcd server", name, "initial-advertise-peer-urls": [logged] }),
      line({ second: 1, msg: "restarting local member", "local-member-id": id }),
      line({ second: 1, msg: `${id} switched to configuration voters=(161 178 195)` }),
      added(1, "a1", "http://192.0.2.3:2380"),
    ];
    const folder = folderWith({
      "cp3.log": logOf([logFor("cp3", "a1"), removed(2)]),
      "cp2.log": logOf([logFor("cp2", "b2"), line({ second: 2, msg: "ready to serve client requests" })]),
    });
    const commands = commandsOf(reportOn([folder]));
    expect(commands).toContain(`--peer-urls=${advised}`);
    expect(commands).not.toContain("member remove");
  });

  test("is left alone if it runs under its new ID, and the log is an old one", () => {
    const url = "https://192.0.2.3:2380";
    const old = line({ msg: "starting an etcd server", name: "cp3", "initial-advertise-peer-urls": [url] });
    const peer = [
      line({ msg: "published local member to cluster through raft", "local-member-id": "b2" }),
      line({ second: 1, msg: "b2 switched to configuration voters=(178 195 212)" }),
      added(1, "d4", url),
      line({ second: 30, msg: "peer became active", "peer-id": "d4" }),
    ];
    const folder = folderWith({ "cp3.log": logOf([old, askedFor(1, "d4"), removed(2)]), "cp2.log": logOf(peer) });
    const commands = commandsOf(reportOn([folder]));
    expect(commands).toContain("member list");
    expect(commands).not.toMatch(/member remove|member add|mv /);
  });
});
