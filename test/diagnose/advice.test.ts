import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { tempFolder } from "../helpers/files.ts";
import { configuration, line, PEER, quiet, running, SELF, THIRD, warning } from "../helpers/lines.ts";
import { reportOf as reportOnText } from "../helpers/parse.ts";
import { expectSoundSteps, reportOnLines, reportOnLogs } from "./diagnosing.ts";

const start = (fields = {}) =>
  line({ msg: "starting an etcd server", "etcd-version": "3.5.21", name: "cp1", "data-dir": "/srv/etcd", ...fields });
const fatal = (error, msg = "discovery failed") => line({ second: 1, level: "fatal", msg, error });
const following = () => line({ msg: `raft.node: ${PEER} elected leader ${THIRD} at term 2`, logger: "raft" });
const stepsOf = (report) => report.incidents.flatMap(({ steps }) => steps);
const commandsOf = (report) =>
  stepsOf(report)
    .flatMap(({ command }) => command ?? [])
    .join("\n");
const risksOf = (report) => stepsOf(report).map(({ risk }) => risk);

describe("the operating system's error decides, and none of these touches the data", () => {
  test.for([
    ["failed to open database: cannot allocate memory", "out-of-memory"],
    ["failed to open WAL: open /srv/etcd/member/wal: too many open files", "open-files"],
    ["failed to open WAL: fileutil: file already locked", "data-locked"],
    ["failed to read WAL, cannot be repaired: read /srv/etcd/member/wal/0.wal: input/output error", "io-error"],
    ["failed to save snapshot: write /srv/etcd/member/snap/1.snap: no space left on device", "disk-full"],
    ["failed to open database: invalid argument", "unfit-volume"],
    ["cannot write to member directory: open /srv/etcd/member/.touch: read-only file system", "read-only-fs"],
    ["the snapshot database was not what the wal expected", null],
  ])("%s", ([error, reason]) => {
    const report = reportOnLines(start(), running(), fatal(error));
    expect(report.verdict.reason).toBe(reason);
    expect(risksOf(report)).not.toContain("destructive");
  });
});

describe("damaged data", () => {
  const DAMAGE = "unexpected bucket header flag: 0";
  const damaged = (voters) => [start(), running({ voters, leader: voters.at(-1) }), fatal(DAMAGE, "panic")];

  test("is only copied while it is not known that the others have theirs", () => {
    const report = reportOnLines(damaged([SELF, PEER, THIRD]));
    expect(report.verdict.reason).toBe("data-damaged");
    expect(commandsOf(report)).toContain("cp -a /srv/etcd ");
    expect(risksOf(report)).not.toContain("destructive");
  });

  test("is replaced from the others once their logs show a leader", () => {
    const report = reportOnLogs({ cp1: damaged([SELF, PEER, THIRD]), cp2: [following(), quiet(5)] });
    expect(commandsOf(report)).toMatch(/snapshot save[\s\S]*member remove a1[\s\S]*member add cp1/);
    expect(report.incidents[0].nextSteps.join("\n")).toMatch(/^DESTRUCTIVE: .*member remove/m);
    expectSoundSteps(stepsOf(report));
  });

  test("is not replaced on the word of a log that ended before the failure", () => {
    const report = reportOnLogs({ cp1: damaged([SELF, PEER, THIRD]), cp2: [following()] });
    expect(risksOf(report)).not.toContain("destructive");
  });

  test("is not replaced for a failure on RKE2's copy of a running etcd's folder", () => {
    const risksFor = (folder) => {
      const own = [start({ "data-dir": `/var/lib/rancher/rke2/server/db/${folder}` }), fatal(DAMAGE, "panic")];
      return risksOf(reportOnLogs({ cp1: own, cp2: [following(), quiet(5)] }));
    };
    expect(risksFor("etcd")).toContain("destructive");
    expect(risksFor("etcd-tmp")).not.toContain("destructive");
  });

  test("is not restored for a member that failed while it replayed its time as the only voter", () => {
    const report = reportOnLines(start(), configuration({ second: 0, voters: [SELF] }), fatal(DAMAGE, "panic"));
    expect(risksOf(report)).not.toContain("destructive");
  });

  test.for([
    ["moves nothing if it fails", "false", ["wal/old", "data/member/old"]],
    ["puts the new WAL in a separate WAL folder", "mkdir -p data/restored/member/wal/new", ["wal/new"]],
  ])("the restore %s", ([, etcdctl, expected]) => {
    const report = reportOnLines(start({ "data-dir": "data", "wal-dir": "wal" }), running(), fatal(DAMAGE, "panic"));
    const { command } = stepsOf(report).find(({ risk }) => risk === "destructive");
    const cwd = tempFolder();
    spawnSync("sh", ["-c", `mkdir -p wal/old data/member/old; BACKUP=b; etcdctl() { ${etcdctl}; }; ${command}`], {
      cwd,
    });
    expect(readdirSync(cwd, { recursive: true })).toEqual(expect.arrayContaining(expected));
  });

  test("is restored from a backup only for a lone voter", () => {
    const report = reportOnLines(damaged([SELF]));
    expect(commandsOf(report)).toMatch(/cp -a[\s\S]*etcdctl snapshot restore .*--bump-revision/);
    expectSoundSteps(stepsOf(report));
  });
});

describe("a member that lost its data", () => {
  const lost = [start({ "local-member-id": SELF }), fatal(`member ${SELF} has already been bootstrapped`)];
  const voters = (...ids) =>
    line({ msg: `${PEER} switched to configuration voters=(${ids.map((id) => BigInt(`0x${id}`)).join(" ")})` });
  const refused = (id) =>
    warning({ second: 2, msg: "prober detected unhealthy status", "remote-peer-id": id, error: "connection refused" });

  test.for([
    ["is replaced while the others have a quorum", [voters(SELF, PEER, THIRD), refused(SELF)], true],
    ["is not while another is down too", [voters(SELF, PEER, THIRD), refused(THIRD)], false],
    ["is not where it is one of two voters", [voters(SELF, PEER)], false],
  ])("%s", ([, seen, isReplaced]) => {
    const report = reportOnLogs({ cp1: lost, cp2: [seen, following()] });
    expect(risksOf(report).includes("destructive")).toBe(isReplaced);
  });
});

test("an external etcd with kubeadm's certificate paths is not taken for a static pod", () => {
  const lines = [
    line({ msg: "Running: ", args: ["etcd", "--cert-file=/etc/kubernetes/pki/etcd/server.crt"] }),
    warning({ second: 5, msg: "alarm raised", alarm: "NOSPACE" }),
  ];
  const commandsWith = (prefix) => commandsOf(reportOnText(lines.map((text) => prefix + text).join("\n")));
  expect(commandsWith("2025-03-04T10:00:00+0000 db1 etcd[7]: ")).toMatch(/^etcdctl /m);
  expect(commandsWith("etcd-cp1 etcd ")).toMatch(/^crictl /m);
});

describe("a refused certificate of etcd's own", () => {
  const refusal = warning({ second: 2, msg: "rejected connection", error: "remote error: tls: bad certificate" });

  test("is the one that the step shows", () => {
    const started = line({ msg: "Running: ", args: ["etcd", "--cert-file=/pki/server.crt"] });
    expect(commandsOf(reportOnLines(started, refusal))).toMatch(/openssl x509 .* -in \/pki\/server.crt/);
  });

  test("is left to the peers' error, which says why", () => {
    const error = "x509: certificate has expired or is not yet valid";
    const probe = warning({ second: 3, msg: "prober detected unhealthy status", "remote-peer-id": PEER, error });
    expect(reportOnLines(refusal, probe).incidents).toMatchObject([{ cause: "tls", reason: "expired" }]);
  });
});

test.for([
  [
    "kubeadm",
    { "data-dir": "/var/lib/minikube/etcd" },
    /^crictl exec "\$\(crictl ps -q --name '\^etcd\$' --label io.kubernetes.pod.namespace=kube-system\)" etcdctl --cacert=/,
  ],
  [
    "k3s",
    { "data-dir": "/var/lib/rancher/k3s/server/db/etcd" },
    /^etcdctl --cacert=\/var\/lib\/rancher\/k3s\/server\/tls\/etcd\/server-ca.crt/,
  ],
  ["RKE2", { "data-dir": "/var/lib/rancher/rke2/server/db/etcd" }, /^\/var\/lib\/rancher\/rke2\/bin\/crictl -c /],
  ["3.3", { "etcd-version": "3.3.27" }, /^env ETCDCTL_API=3 etcdctl/],
  [
    "plain HTTP",
    { "advertise-client-urls": ["http://10.0.0.1:4001"] },
    /^etcdctl --endpoints=http:\/\/10.0.0.1:4001 compact/,
  ],
])("etcdctl is run as it must be for %s", ([, fields, expected]) => {
  expect(
    commandsOf(reportOnLines(start(fields), warning({ second: 5, msg: "alarm raised", alarm: "NOSPACE" }))),
  ).toMatch(new RegExp(expected, "m"));
});

test.for(["/srv/my etcd", "/srv/a'; touch made; '", "$(touch made)", "-rf"])(
  "the data folder %s stays one word",
  (folder) => {
    const [command] = commandsOf(reportOnLines(start({ "data-dir": folder }), fatal("no space left on device"))).split(
      "\n",
    );
    const cwd = tempFolder();
    const { stdout } = spawnSync("sh", ["-c", `df() { printf '%s\\n' "$2"; }; ${command}`], { cwd, encoding: "utf8" });
    expect(stdout.split("\n")[0].replace(/^\.\//, "")).toBe(folder);
    expect(readdirSync(cwd)).toEqual([]);
  },
);

describe("systemd and the kernel", () => {
  const journal = (...lines) =>
    reportOnText(
      [
        `2025-03-04T10:00:00+0000 db1 etcd[7]: ${start()}`,
        `2025-03-04T10:00:01+0000 db1 etcd[7]: ${line({ second: 1, msg: "ready to serve client requests" })}`,
        ...lines.map((text) => `2025-03-04T10:05:00+0000 db1 ${text}`),
      ].join("\n"),
    ).verdict;
  const KILLED = "systemd[1]: etcd.service: Main process exited, code=killed, status=9/KILL";

  test("a kill is told though etcd logs nothing", () => {
    expect(journal(KILLED)).toMatchObject({
      cause: "member-down",
      reason: null,
      summary: expect.stringContaining("SIGKILL"),
    });
  });

  test("the OOM killer is named, whichever line comes first", () => {
    const oom = "kernel: Out of memory: Killed process 7 (etcd) total-vm:1kB";
    for (const lines of [
      [oom, KILLED],
      [KILLED, oom],
    ])
      expect(journal(...lines)).toMatchObject({ cause: "member-down", reason: "out-of-memory" });
  });

  test("another process's death is not etcd's", () => {
    expect(journal("kernel: Out of memory: Killed process 9 (java) total-vm:1kB").cause).toBeNull();
  });
});

describe("a log that holds only the last lines", () => {
  const verdictOf = (...lines) => reportOnLines(lines).verdict;

  test("an error that only a start gives is a failed start", () => {
    expect(verdictOf(fatal("wal: max entry size limit exceeded"))).toMatchObject({
      cause: "start-failure",
      reason: "data-damaged",
    });
  });

  test("a start that ends in a shutdown has failed, though the fatal line is missing", () => {
    expect(verdictOf(line({ msg: "opened backend db" }), line({ second: 1, msg: "closed etcd server" }))).toMatchObject(
      { cause: "start-failure", severity: "critical" },
    );
  });

  test("so has one whose last line is an error", () => {
    expect(verdictOf(start(), line({ second: 1, level: "error", msg: "cannot join" })).summary).toMatch(
      /was starting.*: cannot join/,
    );
  });

  test("a start that is merely under way has not", () => {
    expect(verdictOf(start(), line({ second: 1, msg: "opened backend db" })).cause).toBeNull();
  });

  test("an ordinary line before systemd's exit line is not quoted as the error", () => {
    const lines = [
      "etcd[7]: etcd Version: 3.3.1",
      "etcd[7]: Go OS/Arch: linux/amd64",
      "systemd[1]: etcd.service: Main process exited, code=exited, status=1/FAILURE",
    ];
    expect(reportOnText(lines.map((text) => `Apr 08 01:11:23 db1 ${text}`).join("\n")).verdict.summary).toMatch(
      /etcd.service exited with status 1\.$/,
    );
  });

  test.for([
    ['couldn\'t find local name "n1" in the initial cluster configuration', "cluster-config"],
    ["open /pki/etcd.pem: permission denied", "permission-denied"],
    ["tls: private key does not match public key", "bad-certificate"],
    ["walpb: crc mismatch", "data-damaged"],
  ])("starts that end in %s, with no level and no line of systemd's, have failed", ([error, reason]) => {
    const lines = ["11", "41"].flatMap((second) =>
      ["etcd Version: 3.3.1", error].map((text) => `Apr 08 01:11:${second} db1 etcd[7]: ${text}`),
    );
    expect(reportOnText(lines.join("\n")).incidents).toMatchObject([
      { cause: "start-failure", reason, summary: expect.stringContaining("twice") },
    ]);
  });

  test("Go's own line about a failed accept is a resource limit", () => {
    const text =
      "Jul 02 12:22:31 db1 etcd[7]: 2020/07/02 12:22:31 http: Accept error: accept tcp [::]:2379: too many open files; retrying in 1s";
    expect(reportOnText(text).verdict).toMatchObject({ cause: "resource-limit", reason: "open-files" });
  });
});
