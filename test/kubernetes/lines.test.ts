import { appendFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { otherTrouble } from "../../src/diagnose/kubernetes/unexplained.ts";
import { KUBERNETES_ROWS, rowFor } from "../../src/parse/kubernetes/messages.ts";
import { readRequestText } from "../../src/parse/requests/proto-text.ts";
import { run } from "../helpers/cli.ts";
import { follow, numbered, POD } from "../helpers/follow.ts";
import { line, logOf, msAt, quiet, running, slowFsync, slowRead, slowWrite, timeAt } from "../helpers/lines.ts";
import { reportOf, stateOf } from "../helpers/parse.ts";
import { until } from "../helpers/until.ts";
import { folderOf, klog, readNamed, symptomsIn } from "./helpers.ts";

const json = JSON.stringify;
const STALL = [
  running(),
  [14, 20].map((second) => [slowFsync({ second, tookMs: 6000 }), slowRead({ second, tookMs: 6000 })]),
  quiet(90),
].flat(3);
const lost = (second) =>
  klog({ second, level: "I", text: "failed to renew lease kube-system/kube-scheduler: context deadline exceeded" });
const LOST = ["slow-disk: kube-scheduler lease-lost"];
const troubleIn = ({ state, diagnosis }) =>
  otherTrouble(state, diagnosis.members, diagnosis.findings).map(({ summary }) => summary);

test.each(KUBERNETES_ROWS.map((row) => [row.cue, row]))("the row for %s reads its example", (_, row) => {
  expect(rowFor(row.example)).toBe(row);
  expect(
    row.fact(row.example, row.example.includes("kube-scheduler") ? "kube-scheduler" : "kube-apiserver"),
  ).not.toBeNull();
});

const section = (container, lines) => [
  `==== START logs for container ${container} of pod kube-system/${container}-cp1 ====`,
  lines,
  `==== END logs for container ${container} of pod kube-system/${container}-cp1 ====`,
];
const journal = (lines) => lines.map((text) => `Mar  4 10:00:00 cp1 k3s[7]: ${text}`);
const inTokyo = (text) => text.replace(/T10:([\d:.]+)Z/, "T19:$1+0900").replace(" 10:", " 19:");

test.each(
  Object.entries({
    "a cluster-info dump": [section("etcd", STALL), section("kube-scheduler", lost(19))],
    "a dump with etcd last": [section("kube-scheduler", lost(19)), section("etcd", STALL)],
    "minikube logs": ["==> etcd [0a1b] <==", STALL, "==> kube-scheduler [2c3d] <==", lost(19)],
    "k3s's journal": journal([...STALL.slice(0, 5), lost(19), ...STALL.slice(5)]),
    "k3s's journal in local time": journal([...STALL, lost(19)].map(inTokyo)),
    "kubectl --prefix": [
      STALL.map((text) => `[pod/etcd-cp1/etcd] ${text}`),
      `[pod/kube-scheduler-cp1/kube-scheduler] ${lost(19)}`,
    ],
    "k0s's log": [
      STALL,
      `time="2025-03-04 10:00:19" level=info msg=${json(lost(19))} component=kube-scheduler stream=stderr`,
    ],
    "klog's JSON": [
      section("etcd", STALL),
      section(
        "kube-scheduler",
        json({ ts: msAt(19), caller: "leaderelection/leaderelection.go:1", msg: lost(19).split("] ")[1] }),
      ),
    ],
  }),
)("a lost lease is found in %s", (_, lines) => {
  const report = reportOf(logOf(lines));
  expect(symptomsIn(report)).toEqual(LOST);
  expect(report.incidents[0].kubernetes[0].first).toBe(timeAt(19));
  expect(report.members).toHaveLength(1);
});

test.each(["kube-scheduler.log", "Scheduler.TXT", "other.log"])("and in %s, named before etcd's log", async (name) => {
  const report = await readNamed({ [name]: logOf(inTokyo(lost(19))), "z.log": logOf(STALL.map(inTokyo)) });
  expect(symptomsIn(report)).toEqual(LOST);
  expect(report.input).toMatchObject({ lines: STALL.length + 1, skippedLines: 1, notes: [] });
});

test("klog's year turns with etcd's", () => {
  const etcd = [line({ msg: "storing new hash" }).replace(timeAt(0), "2024-12-31T23:59:58Z")];
  const { kubernetes } = stateOf(logOf(etcd, lost(0).replace(/0304 10:00:00/, "0101 00:00:02")));
  expect(new Date(kubernetes.components[0].bursts[0].firstMs).toISOString()).toBe("2025-01-01T00:00:02.000Z");
});

test("another program's lease, and a stop that cancels the renewal, are no symptom", () => {
  const others = [
    section("cloud-controller-manager", lost(19)),
    section("kube-scheduler", lost(19).replace("deadline exceeded", "canceled")),
  ];
  expect(symptomsIn(reportOf(logOf(section("etcd", STALL), others)))).toEqual([]);
});

test.each([
  ['time="2025-03-04T10:00:18Z" level=fatal msg="lost leadership, restarting kube-vip"', "kube-vip"],
  ['time="2025-03-04T10:00:18Z" level=fatal msg="leaderelection lost for k3s-etcd"', "k3s"],
])("%s is a lost lease and an exit", (text, component) => {
  const symptoms = symptomsIn(reportOf(logOf(journal([...STALL, text]))));
  expect(symptoms).toEqual([`slow-disk: ${component} lease-lost`, `slow-disk: ${component} exited`]);
});

test("trouble at a time when etcd was fine is not blamed on it", async () => {
  const report = await readNamed({ "etcd.log": logOf(STALL), "kube-scheduler.log": logOf(lost(70)) });
  expect(symptomsIn(report)).toEqual([]);
  expect(troubleIn(report)).toEqual([
    "kube-scheduler lost its lease at 10:01:10. etcd logged nothing slow then; look at the apiserver.",
  ]);
});

test("nor on a blip", async () => {
  const blip = [running(), [18, 18.3, 18.6].map((second) => slowRead({ second, tookMs: 150 })), quiet(90)];
  const report = await readNamed({ "etcd.log": logOf(blip), "kube-scheduler.log": logOf(lost(19)) });
  expect({ symptoms: symptomsIn(report), troubles: troubleIn(report).length }).toEqual({ symptoms: [], troubles: 1 });
});

const SERVING = [
  line({ second: 5, msg: "starting an etcd server", name: "cp1", "listen-client-urls": ["https://127.0.0.1:2379"] }),
  line({ second: 6, msg: "ready to serve client requests" }),
];
const dials = (seconds, error, address = "127.0.0.1:2379") =>
  seconds.map((second) =>
    klog({
      second,
      level: "W",
      text: `grpc: addrConn.createTransport failed to connect to {Addr: "${address}", }. Err: ${error}`,
    }),
  );

test.each([
  ["dials before etcd serves", dials([1, 2, 4], "connect: connection refused"), [], null],
  ["dials that the apiserver cancels", dials([10, 12, 14], "operation was canceled"), [], null],
  ["a plugin's socket", dials([10, 12, 14], "connect: connection refused", "/run/kms.sock"), [], null],
  [
    "a wrong port",
    dials([10, 12, 14], "connect: connection refused", "127.0.0.1:2378"),
    [],
    "apiserver-connection wrong-address",
  ],
  [
    "a certificate",
    dials([10, 12, 14], "tls: failed to verify certificate: x509: unknown authority"),
    [],
    "apiserver-connection certificate",
  ],
  [
    "a name",
    dials([10, 12, 14], "dial tcp: lookup etcd.example: no such host", "etcd.example:2379"),
    [],
    "apiserver-connection dns",
  ],
  ["no port", dials([10, 12, 14], "address db: missing port in address", "db"), [], "apiserver-connection no-port"],
  [
    "refusals while etcd logs on",
    dials([10, 12, 14], "connect: connection refused"),
    [quiet(20)],
    "apiserver-connection refused",
  ],
  ["refusals after etcd's last line", dials([10, 12, 14], "connect: connection refused"), [], "member-down null"],
])("%s", async (_, apiserver, later, expected) => {
  const { incidents } = await readNamed({ "etcd.log": logOf(SERVING, later), "kube-apiserver.log": logOf(apiserver) });
  expect(incidents.map(({ cause, reason }) => `${cause} ${reason}`)).toEqual(expected ? [expected] : []);
});

test.for([
  [
    "tls: failed to verify certificate: x509: certificate signed by unknown authority",
    "wrong-ca",
    /^Set the apiserver's --etcd-cafile/,
  ],
  ["x509: certificate is valid for 10.0.0.1, not 127.0.0.1", "wrong-name", /^Have the apiserver's --etcd-servers/],
  ["remote error: tls: bad certificate", null, /^etcd refused the apiserver's --etcd-certfile/],
])("the apiserver's end of a failed handshake is quoted, and decides the step: %s", async ([error, reason, step]) => {
  const refusals = [10, 12, 14].map((second) =>
    line({ second, level: "warn", msg: "rejected connection", error: "remote error: tls: bad certificate" }),
  );
  const incidentsWith = async (...later) =>
    (
      await readNamed({
        "etcd.log": logOf(SERVING, refusals),
        "kube-apiserver.log": logOf(dials([10, 12, 14], error), later),
      })
    ).incidents;
  const [failing] = await incidentsWith();
  expect(failing).toMatchObject({
    cause: "tls",
    reason,
    ongoing: true,
    summary: expect.stringContaining(error.replace(/^tls: .*?: /, "")),
  });
  expect(failing.nextSteps[0]).toMatch(step);
  expect(await incidentsWith(klog({ second: 30, text: "Serving securely on [::]:6443" }))).toMatchObject([
    { ongoing: false, effects: expect.arrayContaining(["kube-apiserver has been connected again since 10:00:30."]) },
  ]);
});

test("an exit belongs to the failed dials before it, and a killed etcd may reset a connection first", async () => {
  const apiserver = [
    dials([10, 12, 14], "connect: connection refused", "127.0.0.1:2378"),
    klog({ second: 30, text: '"command failed" err="context deadline exceeded"' }),
    dials([100], "read: connection reset by peer"),
    dials([100.1, 102, 104], "connect: connection refused"),
  ];
  expect(symptomsIn(await readNamed({ "etcd.log": logOf(SERVING), "kube-apiserver.log": logOf(apiserver) }))).toEqual([
    "apiserver-connection: kube-apiserver cannot-reach-etcd",
    "apiserver-connection: kube-apiserver exited",
    "member-down: kube-apiserver cannot-reach-etcd",
  ]);
});

function audited({ second, tookMs, agent, verb = "list", uri }) {
  const times = { requestReceivedTimestamp: timeAt(second - tookMs / 1000), stageTimestamp: timeAt(second) };
  const user = { username: `${agent}-user` };
  return json({
    kind: "Event",
    apiVersion: "audit.k8s.io/v1",
    stage: "ResponseComplete",
    requestURI: uri,
    verb,
    user,
    userAgent: agent,
    ...times,
  });
}

test("clients that only waited for a list are left out", async () => {
  const list = {
    request: 'key:"/registry/minions/" range_end:"/registry/minions0" ',
    response: "range_response_count:9000 size:90000000",
  };
  const call = (agent, uri, second = 20) => audited({ second, tookMs: 2500, agent, uri });
  const { incidents } = await readNamed({
    "etcd.log": logOf(running(), slowRead({ second: 20, tookMs: 2000, ...list })),
    events: logOf(
      call("hog", "/api/v1/nodes"),
      call("pages", "/api/v1/nodes?limit=500"),
      call("cached", "/api/v1/nodes?resourceVersion=0"),
      call("other-kind", "/api/v1/pods"),
      call("later", "/api/v1/nodes", 50),
    ),
  });
  expect(incidents[0].culprits).toMatchObject([{ name: "hog", user: "hog-user" }]);
});

test("the client is still named after days of slower calls at other times", async () => {
  const list = {
    request: 'key:"/registry/minions/" range_end:"/registry/minions0" ',
    response: "range_response_count:9000 size:90000000",
  };
  const others = Array.from({ length: 2000 }, (_, index) =>
    audited({ second: 100 + 60 * index, tookMs: 9000, agent: `other-${index}`, uri: "/api/v1/pods" }),
  );
  const { incidents } = await readNamed({
    "etcd.log": logOf(running(), slowRead({ second: 20, tookMs: 2000, ...list })),
    "audit.log": logOf(audited({ second: 20, tookMs: 2500, agent: "hog", uri: "/api/v1/nodes" }), others),
  });
  expect(incidents[0].culprits).toMatchObject([{ name: "hog" }]);
});

test("trouble on another day than etcd's last line is dated", async () => {
  const { input } = await readNamed({
    "etcd.log": logOf(running(), quiet(200_000)),
    "kube-scheduler.log": logOf(lost(50), lost(199_000)),
  });
  expect(input.notes.filter((note) => note.includes("lease"))).toEqual([
    expect.stringMatching(/^On 2025-03-04: kube-scheduler/),
    expect.stringMatching(/^kube-scheduler/),
  ]);
});

test("an audit event is read in any order of its fields, and an array of them gets a note", async () => {
  const event = JSON.parse(audited({ second: 20, tookMs: 500, agent: "hog", uri: "/api/v1/pods" }));
  const read = (text) => readNamed({ "etcd.log": logOf(running()), "audit.log": text });
  const reordered = await read(`${json(Object.fromEntries(Object.entries(event).reverse()))},\n`);
  expect(reordered.state.kubernetes.calls).toMatchObject([{ agent: "hog", maxMs: 500 }]);
  expect((await read(json([event], null, 2))).input.notes).toEqual([expect.stringContaining("jq -c")]);
});

test("the writer of a large object is named, and not those who wrote others meanwhile", async () => {
  const seconds = [20, 21, 22];
  const put = (agent, name) =>
    seconds.map((second) =>
      audited({ second, tookMs: 950, agent, verb: "update", uri: `/api/v1/namespaces/shop/secrets/${name}` }),
    );
  const writes = seconds.map((second) =>
    slowWrite({ second, tookMs: 900, key: "/registry/secrets/shop/big", sizeBytes: 1e6 }),
  );
  const { incidents } = await readNamed({
    "etcd.log": logOf(running(), writes),
    "audit.log": logOf(put("helm", "big"), put("other", "small")),
  });
  expect(incidents).toMatchObject([
    { cause: "large-writes", culprits: [{ name: "helm", detail: expect.stringContaining("3 times") }] },
  ]);
});

test("the apiserver's own reads are not put down to a client", () => {
  const poll = {
    request: 'key:"/registry/pods/" range_end:"/registry/pods0" keys_only:true ',
    response: "range_response_count:150000 size:14000000",
  };
  const [{ summary, nextSteps }] = reportOf(
    logOf(running(), slowRead({ second: 20, tookMs: 2500, ...poll })),
  ).incidents;
  expect(summary).toContain("the apiserver's own count");
  expect(nextSteps.join()).not.toContain("page its lists");
  const operations = ["secrets", "secrets/a/b", "health"].map(
    (key) => readRequestText(`key:"/registry/${key}" limit:1 `).operation,
  );
  expect(operations).toEqual(["revision probe", "get", "get"]);
});

test("days of symptoms and calls take bounded room, and the count stays exact", () => {
  const lines = Array.from({ length: 5000 }, (_, index) => [
    klog({ second: index * 30, text: "Post-timeout activity" }),
    audited({ second: index * 30, tookMs: 500, agent: `agent-${index}`, uri: "/api/v1/pods" }),
  ]);
  const { components, calls } = stateOf(logOf(running(), lines)).kubernetes;
  expect(components[0].bursts.reduce((sum, { count }) => sum + count, 0)).toBe(5000);
  expect(components[0].bursts.length + calls.length).toBeLessThan(900);
});

test("a component's log is followed through a rotation", async () => {
  const name = "kube-system_kube-scheduler-cp1_1f/kube-scheduler/0.log";
  const framed = (second) => `${timeAt(second)} stderr F ${lost(second)}\n`;
  const podLogs = folderOf({ [`${POD}/etcd/0.log`]: numbered(1, 3), [name]: framed(1) });
  const { seen } = await follow({ podLogs });
  await until(
    () => seen.kubernetes.length === 1,
    () => json(seen),
  );
  appendFileSync(join(podLogs, name), framed(2));
  renameSync(join(podLogs, name), join(podLogs, `${name}.20250304-100003`));
  appendFileSync(join(podLogs, name), framed(3));
  await until(
    () => seen.kubernetes.length >= 3,
    () => json(seen),
  );
  expect(seen.kubernetes.map(({ atMs, node }) => [atMs, node])).toEqual(
    [1, 2, 3].map((second) => [msAt(second), "cp1"]),
  );
  expect(seen.numbers).toEqual([1, 2, 3]);
});

test("the components' logs alone are refused, by name", () => {
  const { status, stderr } = run([
    "report",
    folderOf({ "kube-system_kube-scheduler-cp1_1f/kube-scheduler/0.log": logOf(lost(1)) }),
  ]);
  expect({ status, stderr }).toEqual({
    status: 2,
    stderr: expect.stringContaining("no etcd lines, only those of kube-scheduler"),
  });
});

test.each([
  ["grep's colours", (text) => text.replace("renew", "\u001b[01;31m\u001b[Krenew\u001b[m\u001b[K")],
  ["no-break spaces", (text) => text.replaceAll(" ", "\u00a0")],
])("a component's own log is read with %s", async (_, saved) => {
  const files = { "etcd.log": logOf(STALL), "kube-scheduler.log": `${saved(lost(19))}\n` };
  expect(symptomsIn(await readNamed(files))).toEqual(LOST);
});

const started = (second) => klog({ second, level: "I", file: "server.go", text: "Version: v1.34.3" });
const serving = (second) =>
  klog({ second, level: "I", file: "secure_serving.go", text: "Serving securely on [::]:6443" });
const leading = (second) =>
  klog({ second, level: "I", text: "successfully acquired lease kube-system/kube-scheduler" });
const refusal = (second) => klog({ second, file: "status.go", text: "etcdserver: mvcc: database space exceeded" });
const states = ({ incidents }) => incidents.map((one) => `${one.severity} ${one.reason ?? one.cause} ${one.ongoing}`);

test.each([
  ["nothing is written since", [], [], true],
  ["the lease holder has exited", [leading(8), lost(30)], [], true],
  ["a lease is taken again", [leading(8), lost(30), leading(500)], [], false],
  ["a holder kept its lease", [leading(8)], [], false],
  ["a lease was taken only between two refusals", [leading(8), lost(15), leading(21), lost(31)], [], true],
  ["etcd logs the disarm", [], [line({ second: 300, level: "warn", msg: "alarm disarmed", alarm: "NOSPACE" })], false],
])("a full database, long after its last refusal: %s", async (_, scheduler, etcd, isOngoing) => {
  const { incidents } = await readNamed({
    "etcd.log": logOf(SERVING, etcd, quiet(900)),
    "kube-apiserver.log": logOf([20, 25].map(refusal)),
    "kube-scheduler.log": logOf(scheduler),
  });
  const ongoing = incidents.filter((one) => one.cause === "no-space" && one.ongoing);
  expect(ongoing.map(({ steps }) => steps[0].command)).toEqual(isOngoing ? [expect.stringMatching(/alarm list$/)] : []);
  expect(incidents.map(({ cause }) => cause)).toContain("no-space");
});

test.each([
  ["address", dials([10, 12, 14], "connection refused", "127.0.0.1:2378"), ["warning wrong-address false"]],
  ["reason", dials([10, 11, 12, 13, 14], "tls: first record does not look like a TLS handshake"), []],
])("a restarted apiserver is judged by its new failure, with another %s", async (_, before, over) => {
  const apiserver = [started(9), before, started(30), dials([31, 33, 35], "x509: unknown authority")];
  const report = await readNamed({ "etcd.log": logOf(SERVING), "kube-apiserver.log": logOf(apiserver) });
  expect(states(report)).toEqual([...over, "critical certificate true"]);
});

test.each([
  [[], "critical wrong-ca true"],
  [[started(20), serving(24)], "warning wrong-ca false"],
])("refused certificates are critical until the apiserver serves", async (later, expected) => {
  const seconds = [10, 11, 12, 13, 14, 15];
  const error = "tls: failed to verify certificate: x509: certificate signed by unknown authority";
  const rejected = seconds.map((second) =>
    line({ second, level: "warn", msg: "rejected connection", "remote-addr": "127.0.0.1:40000", error }),
  );
  const apiserver = [started(9), dials(seconds, "remote error: tls: unknown certificate authority"), later];
  const report = await readNamed({ "etcd.log": logOf(SERVING, rejected), "kube-apiserver.log": logOf(apiserver) });
  expect(states(report)).toEqual([expected]);
});

const spreadDials = [10, 12, 14].flatMap((second) => [
  klog({ second, level: "W", text: "[core] grpc: addrConn.createTransport failed to connect to {" }),
  '  "Addr": "127.0.0.1:2378",',
  '  "ServerName": "127.0.0.1",',
  '  "Metadata": null',
  '}. Err: connection error: desc = "transport: dial tcp 127.0.0.1:2378: connect: connection refused"',
]);

test.each([
  ["its own log", { "etcd.log": logOf(SERVING), "kube-apiserver.log": logOf(spreadDials) }],
  ["a dump", { "dump.log": logOf(section("etcd", SERVING), section("kube-apiserver", spreadDials)) }],
  ["k3s's journal", { "k3s.log": logOf(journal([...SERVING, ...spreadDials])) }],
])("a failed dial that is spread over several lines is read in %s", async (_, files) => {
  expect((await readNamed(files)).incidents).toMatchObject([
    { reason: "wrong-address", start: timeAt(10), end: timeAt(14), kubernetes: [{ count: 3 }] },
  ]);
});

test.each([
  ["k3s lease-lost", [klog({ second: 19, level: "I", text: "failed to renew lease kube-system/k3s-etcd: timed out" })]],
  [
    "kube-scheduler request-timeouts",
    [
      klog({
        second: 19,
        text: "Failed to update lock: Put https://127.0.0.1:6444/api/v1/namespaces/kube-system/endpoints/kube-scheduler: context deadline exceeded",
      }),
    ],
  ],
  ["kube-vip exited", [lost(19), "2025/03/04 10:00:19 ERROR lost leadership, restarting kube-vip"]],
  [
    "kube-apiserver exited",
    [klog({ second: 19, level: "F", text: "Error creating leases: error creating storage factory" })],
  ],
])("%s is told by its wording alone", (symptom, lines) => {
  expect(symptomsIn(reportOf(logOf(STALL, lines)))).toContain(`slow-disk: ${symptom}`);
});

test("--since keeps an alarm that still stands, and drops the trouble that is past", () => {
  const root = folderOf({
    "etcd.log": logOf(SERVING, quiet(900)),
    "kube-apiserver.log": logOf(refusal(200)),
    "kube-scheduler.log": logOf(lost(20)),
  });
  const { incidents, input } = JSON.parse(run(["report", root, "--json", "--since", timeAt(600)]).stdout);
  expect(incidents).toMatchObject([{ cause: "no-space", ongoing: true }]);
  expect(input.notes.join()).not.toContain("lost its lease");
});
