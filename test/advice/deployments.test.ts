import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { expectSoundSteps } from "../diagnose/diagnosing.ts";
import { tempFolder } from "../helpers/files.ts";
import { configuration, elected, line, logOf, PEER, quiet, SELF, slowFsync, THIRD, warning } from "../helpers/lines.ts";
import { readNamed } from "../kubernetes/helpers.ts";

const IDS = [SELF, PEER, THIRD];
const STATIC_UID = "0123456789abcdef0123456789abcdef";
const POD_UID = "5b1f0c9e-7d0a-4c55-9a41-0c2d7e6f8a11";
const inStaticPod = (namespace) => (n) => `${namespace}_etcd-cp${n}_${STATIC_UID}/etcd/0.log`;
const inFile = (n) => `cp${n}.log`;
const inJournal = (program) => (n) => `2025-03-04T10:00:00+0000 cp${n} ${program}[7]: `;

/** For each deployment: where its log is, what it logs, what its steps hold, and the programs that they may run. */
const DEPLOYMENTS = {
  kubeadm: {
    file: inStaticPod("kube-system"),
    dataDir: "/var/lib/etcd",
    has: /mv \/etc\/kubernetes\/manifests\/etcd.yaml/,
    runs: ["crictl"],
  },
  k3s: {
    file: inFile,
    dataDir: "/var/lib/rancher/k3s/server/db/etcd",
    has: /systemctl stop k3s\n/,
    runs: ["systemctl", "k3s"],
  },
  "k3s with its own folder": {
    file: inFile,
    prefix: inJournal("k3s"),
    dataDir: "/data/server/db/etcd",
    has: /--cacert=\/data\/server\/tls/,
    runs: ["systemctl", "k3s"],
  },
  "RKE2 with its own folder": {
    file: inStaticPod("kube-system"),
    dataDir: "/data/server/db/etcd",
    has: /\/data\/bin\/crictl[\s\S]*rke2-killall/,
    runs: ["crictl", "systemctl", "rke2"],
  },
  k0s: {
    file: inFile,
    dataDir: "/var/lib/k0s/etcd",
    has: /k0s etcd leave --peer-address 10.0.0.1\n/,
    runs: ["k0s", "systemctl"],
  },
  Talos: {
    file: (n) => `cp${n}/service-logs/etcd.log`,
    dataDir: "/var/lib/etcd",
    has: /-n 10.0.0.2 etcd remove-member a1\n.*-n 10.0.0.1 reset/,
    runs: ["talosctl"],
  },
  OpenShift: {
    file: inStaticPod("openshift-etcd"),
    dataDir: "/var/lib/etcd",
    has: /delete secret etcd-peer-cp1 /,
    runs: ["crictl", "oc"],
  },
  RKE1: {
    file: inFile,
    dataDir: "/var/lib/rancher/etcd/",
    has: /mv \/var\/lib\/etcd\/member /,
    runs: ["docker", "rke"],
  },
  Debian: { file: inFile, dataDir: "/var/lib/etcd/default", has: /systemctl stop etcd\n/, runs: ["systemctl"] },
  "a unit that is not named": {
    file: inFile,
    prefix: inJournal("etcd"),
    dataDir: "/var/lib/etcd-events",
    has: /systemctl stop "\$\{UNIT:\?/,
    runs: ["systemctl"],
  },
  Docker: {
    file: (n) => `docker/containers/${String(n).repeat(64)}/x.log`,
    dataDir: "/etcd-data",
    has: /docker stop 111111111111\n.*HOST_DATA_DIR/,
    runs: ["docker"],
  },
  "a StatefulSet in kube-system, with kubeadm's folder": {
    file: (n) => `kube-system_store-${n}_${POD_UID}/etcd/0.log`,
    dataDir: "/var/lib/etcd",
    has: /OnDelete[\s\S]*delete pod store-1\n.*--learner/,
    runs: ["kubectl"],
  },
  "Bitnami's chart, known by its addresses": {
    file: inFile,
    host: (n) => `kv-${n}.kv-headless.shop.svc.cluster.local`,
    dataDir: "/bitnami/etcd/data",
    has: /kubectl -n shop delete pvc data-kv-1 /,
    runs: ["kubectl"],
  },
  "one that is not known": {
    file: inFile,
    dataDir: "/srv/etcd",
    has: /^etcdctl .* member add cp1 --learner/m,
    runs: [],
  },
};
const PROGRAMS = /(?<=^|[\s(/])(?:crictl|systemctl|k3s|rke2|k0s|talosctl|oc|docker|rke|kubectl|kubeadm)(?= )/gm;

async function stepsOn(
  { file, prefix = () => "", host = (n) => `10.0.0.${n}`, dataDir, version = "3.5.21", settings = {} },
  trouble,
  size = 3,
) {
  const ids = IDS.slice(0, size);
  const logs = ids.map((id, index) => {
    const n = index + 1;
    const lines = [
      line({
        msg: "starting an etcd server",
        "etcd-version": version,
        name: `cp${n}`,
        "data-dir": dataDir,
        "advertise-client-urls": [`https://${host(n)}:2379`],
        "initial-advertise-peer-urls": [`https://${host(n)}:2380`],
        ...settings,
      }),
      line({ msg: "restarting local member", "local-member-id": id, "cluster-id": "c1" }),
      configuration({ second: 0, voters: ids }).replace(`"${SELF} `, `"${id} `),
      line({ msg: `raft.node: ${id} elected leader ${ids.at(-1)} at term 2`, logger: "raft" }),
      line({ msg: "ready to serve client requests" }),
      index === 0 ? trouble : quiet(30),
    ].flat();
    return [file(n), logOf(lines.map((text) => prefix(n) + text))];
  });
  const { incidents } = await readNamed(Object.fromEntries(logs));
  return incidents.flatMap(({ steps }) => steps);
}

const commandsIn = (steps) => `${steps.flatMap(({ command }) => command ?? []).join("\n")}\n`;

const stepWith = (steps, words) => steps.find(({ command }) => command?.includes(words));

const REMOVED = line({
  second: 20,
  level: "fatal",
  msg: "discovery failed",
  error: "the member has been permanently removed from the cluster",
});
const DAMAGE = line({ second: 20, level: "panic", msg: "failed to open database", error: "invalid database" });
const FULL = warning({ second: 20, msg: "alarm raised", alarm: "NOSPACE" });
const CORRUPT = warning({ second: 20, msg: "alarm raised", alarm: "CORRUPT" });
const TROUBLES = [
  DAMAGE,
  FULL,
  slowFsync({ second: 20, tookMs: 3000 }),
  CORRUPT,
  line({ second: 20, msg: "received signal; shutting down", signal: "terminated" }),
  warning({ second: 20, msg: "rejected connection", error: "x509: certificate has expired or is not yet valid" }),
];

describe.for(Object.entries(DEPLOYMENTS))("%s", ([, deployment]) => {
  test("replaces a damaged member in its own way", async () => {
    const steps = await stepsOn(deployment, DAMAGE);
    expect(commandsIn(steps)).toMatch(deployment.has);
    expect(commandsIn(steps)).not.toMatch(/member add(?!.* --learner)/);
  });

  test("gets sound steps, and never another deployment's programs", async () => {
    const allowed = [...deployment.runs, ...(deployment.runs.includes("crictl") ? ["kubectl", "kubeadm"] : [])];
    for (const size of [1, 3])
      for (const trouble of TROUBLES) {
        const steps = await stepsOn(deployment, trouble, size);
        expect(steps).not.toEqual([]);
        expectSoundSteps(steps);
        expect(allowed).toEqual(expect.arrayContaining(commandsIn(steps).match(PROGRAMS) ?? []));
      }
  });
});

test("Talos, which has no shell, is given nothing but talosctl", async () => {
  for (const trouble of TROUBLES)
    for (const { command } of await stepsOn(DEPLOYMENTS.Talos, trouble))
      expect(command ?? "talosctl").toMatch(/^(?:for node .*)?talosctl/);
});

test("the steps say so when the deployment is not known", async () => {
  const steps = await stepsOn(DEPLOYMENTS["one that is not known"], FULL);
  expect(steps.filter(({ text }) => text.includes("does not show how etcd is run"))).toHaveLength(1);
});

test.for([
  ["a second static pod beside kubeadm's", (n) => `kube-system_etcd-events-cp${n}_${STATIC_UID}/etcd/0.log`],
  ["a pod of no StatefulSet", (n) => `kube-system_etcd-cp${n}x_${POD_UID}/etcd/0.log`],
])("%s gets plain etcdctl", async ([, file]) => {
  expect(commandsIn(await stepsOn({ file, dataDir: "/var/lib/etcd" }, DAMAGE)).match(PROGRAMS)).toBeNull();
});

test("k0s's members are defragmented each on its own host", async () => {
  const { text, command } = (await stepsOn(DEPLOYMENTS.k0s, FULL)).find((step) => step.command?.includes("defrag"));
  expect(text).toMatch(/^On each member's host in turn/);
  expect(command).not.toMatch(/--cluster|--endpoints/);
});

test("a static pod whose log names no folder is not taken for kubeadm's, but one purged file tells", async () => {
  const commandsWith = async (...lines) =>
    commandsIn((await readNamed({ [inStaticPod("kube-system")(1)]: logOf(lines, FULL) })).incidents[0].steps);
  const purged = (folder) => line({ msg: "purged", path: `${folder}/member/snap/1.snap` });
  expect(await commandsWith()).not.toContain("crictl");
  expect(await commandsWith(purged("/var/lib/etcd"))).toContain("/etc/kubernetes/pki/etcd/ca.crt");
  expect(await commandsWith(purged("/var/lib/rancher/rke2/server/db/etcd"))).toContain(
    "/var/lib/rancher/rke2/server/tls",
  );
});

test.for(["k3s", "k0s", "RKE2 with its own folder", "Docker", "a unit that is not named"])(
  "on %s, a folder's name never runs as a command",
  async (name) => {
    const deployment = DEPLOYMENTS[name];
    const steps = await stepsOn({ ...deployment, dataDir: `/a'; : >made; '$(: >made)${deployment.dataDir}` }, DAMAGE);
    const cwd = tempFolder();
    const env = { PATH: "", UNIT: "u", HOST_DATA_DIR: "d" };
    for (const { command } of steps) spawnSync("/bin/sh", ["-c", command ?? ""], { cwd, env });
    expect(readdirSync(cwd)).not.toContain("made");
  },
);

test.for([
  ["NODE", DEPLOYMENTS.Talos, "etcd snapshot", " reset "],
  ["CONTAINER", { file: inFile, dataDir: "/bitnami/etcd/data" }, "snapshot save", "docker stop"],
])("the %s that is asked for a snapshot is never the one that is erased", async ([name, deployment, asks, erases]) => {
  const mismatch = line({
    second: 20,
    level: "error",
    msg: "Detected compaction hash mismatch",
    "peer-ids": PEER,
    "quorum-exist": true,
  });
  const start = line({ msg: "starting an etcd server", "data-dir": deployment.dataDir ?? "/data" });
  const own = line({ msg: "restarting local member", "local-member-id": SELF, "cluster-id": "c1" });
  const serves = [
    elected({ second: 1, leader: SELF, term: 2 }),
    line({ second: 1, msg: "ready to serve client requests" }),
  ];
  const { incidents } = await readNamed({ [deployment.file(1)]: logOf(start, own, serves, mismatch, CORRUPT) });
  const { steps } = incidents.find(({ cause }) => cause === "corruption");
  expect(stepWith(steps, asks).command).toContain(`{HEALTHY_${name}:?`);
  expect(stepWith(steps, erases).command).toContain(`{${name}:?`);
});

const BITNAMI = DEPLOYMENTS["Bitnami's chart, known by its addresses"];

test.for([
  ["Talos", DEPLOYMENTS.Talos, /-n 10.0.0.1 cp \/var\/lib\/etcd [\s\S]* reset /],
  ["a StatefulSet", BITNAMI, /cp -a [\s\S]*delete pvc/],
])("on %s, a removed member's sound data is copied before it is erased", async ([, deployment, order]) => {
  expect(commandsIn(await stepsOn(deployment, REMOVED))).toMatch(order);
});

test.for(["Talos", "k0s"])("%s resets nothing for a backup that is not there", async (name) => {
  const { command } = stepWith(await stepsOn(DEPLOYMENTS[name], DAMAGE, 1), " reset");
  const script = `talosctl() { echo erased; }; k0s() { echo erased; }; ${command}`;
  const runWith = (BACKUP) => spawnSync("sh", ["-c", script], { env: { PATH: process.env.PATH, BACKUP } }).stdout;
  expect(String(runWith("/no/such/backup"))).not.toContain("erased");
  expect(String(runWith(import.meta.filename))).toContain("erased");
});

test("a learner is not asked to save the snapshot or to remove a member", async () => {
  const withLearner = configuration({ second: 1, voters: [SELF, THIRD, "d4"], learners: [PEER] });
  const steps = await stepsOn(DEPLOYMENTS.Debian, [withLearner, DAMAGE]);
  expect(stepWith(steps, "snapshot save").command).toContain("10.0.0.3");
});

test("Bitnami's script neither erases the snapshot nor restores an old one", async () => {
  const commands = commandsIn(await stepsOn(BITNAMI, DAMAGE));
  expect(commands).toContain("snapshot save /bitnami/etcd/etcd-backup-");
  expect(commands).toMatch(/ETCD_START_FROM_SNAPSHOT=no[\s\S]*delete pvc/);
});

describe("RKE1", () => {
  test("keeps nothing in the folder that RKE empties, and reuses no container", async () => {
    const steps = await stepsOn(DEPLOYMENTS.RKE1, DAMAGE);
    expect(stepWith(steps, "snapshot save").command).toMatch(
      /mv \/var\/lib\/etcd\/"\$file" \/opt\/rke\/etcd-snapshots\/$/,
    );
    expect(commandsIn(steps)).toMatch(/member \/var\/lib\/etcd\.old-.*\ndocker rm etcd\nrke up\nrke up\n$/);
    expect(stepWith(steps, "rke up").text).toContain("take the etcd role off");
  });

  test("stops etcd before it copies the data for a restore", async () => {
    expect(commandsIn(await stepsOn(DEPLOYMENTS.RKE1, DAMAGE, 1))).toMatch(/docker stop etcd\ncp -a .*\nrke etcd /);
  });
});

describe("Docker", () => {
  test.for(["true", "false"])("a container is stopped only if that keeps it: AutoRemove is %s", async (autoRemove) => {
    const { command } = stepWith(await stepsOn(DEPLOYMENTS.Docker, DAMAGE, 1), "docker stop");
    const script = `docker() { [ "$1" = stop ] && echo stopped || echo ${autoRemove}; }; ${command}`;
    expect(String(spawnSync("sh", ["-c", script]).stdout).includes("stopped")).toBe(autoRemove === "false");
  });

  test("needs no env in the image", async () => {
    const commands = commandsIn(await stepsOn({ ...DEPLOYMENTS.Docker, version: "3.3.27" }, FULL));
    expect(commands).toContain("docker exec -e ETCDCTL_API=3 111111111111 etcdctl");
  });

  test("a WAL in a folder of its own is moved aside too", async () => {
    const steps = await stepsOn({ ...DEPLOYMENTS.Docker, settings: { "wal-dir": "/wal" } }, DAMAGE);
    expect(commandsIn(steps)).toContain('mv "${HOST_WAL_DIR:?');
  });
});

describe("OpenShift", () => {
  test("follows the manual's order, and leaves nothing in a data folder that would stop a restore", async () => {
    const steps = await stepsOn(DEPLOYMENTS.OpenShift, DAMAGE);
    expect(stepWith(steps, "snapshot save").command).toMatch(/"\$file" \/var\/lib\/etcd-backup\/$/);
    expect(commandsIn(steps)).toMatch(
      /etcd-pod.yaml.*\n.*member \/var\/lib\/etcd\.old-.*\n.*member remove.*\n.*:true.*\n.*delete secret.*\n.*forceRedeploy.*\n.*:null/,
    );
  });

  test("says which settings there are, as the operator takes no flags", async () => {
    const steps = await stepsOn(DEPLOYMENTS.OpenShift, FULL);
    expect(steps.find(({ text }) => text.includes("--quota-backend-bytes")).text).toContain("backendQuotaGiB");
  });
});

test("RKE2's script is told of a folder that was moved, or it would leave etcd running", async () => {
  const { command, text } = stepWith(await stepsOn(DEPLOYMENTS["RKE2 with its own folder"], DAMAGE), "killall");
  expect(command).toContain("RKE2_DATA_DIR=/data rke2-killall.sh");
  expect(text).toContain("deletes /var/log/pods");
});

test("k3s restores the local file, with no server to join", async () => {
  const steps = await stepsOn(DEPLOYMENTS.k3s, DAMAGE, 1);
  const restore = stepWith(steps, "--cluster-reset");
  expect(restore.command).toContain("--etcd-s3=false");
  expect(steps[steps.indexOf(restore) - 1].text).toContain("names a server to join");
});

test("kubeadm's restore first looks for its program on the host, and runs with the apiserver stopped", async () => {
  expect(commandsIn(await stepsOn(DEPLOYMENTS.kubeadm, DAMAGE, 1))).toMatch(
    /\netcdctl version\n.*mv \S+manifests\/kube-apiserver.*\nmv \S+manifests\/etcd[\s\S]*snapshot restore[\s\S]*manifests\/etcd.yaml\n.*manifests\/kube-apiserver.yaml\n$/,
  );
});

test.for([
  ["3.4.26", false],
  ["3.4.28", true],
  ["3.5.9", false],
  ["3.5.10", true],
  ["3.6.0", true],
])("whether a restore on %s raises the revision: %s", async ([version, bumps]) => {
  const commands = commandsIn(await stepsOn({ ...DEPLOYMENTS.Debian, version }, DAMAGE, 1));
  expect(commands.includes("--bump-revision")).toBe(bumps);
});

test.for([
  ["kubeadm", "kube-system"],
  ["RKE2 with its own folder", "kube-system"],
  ["OpenShift", "openshift-etcd"],
])("on %s, crictl never picks an application's etcd from another namespace", async ([name, namespace]) => {
  const filters = commandsIn(await stepsOn(DEPLOYMENTS[name], DAMAGE)).match(/--name '\^etcd[^)|]*/g);
  for (const filter of filters) expect(filter).toContain(`--label io.kubernetes.pod.namespace=${namespace}`);
});

test("the wait for a static pod to stop is not held up by another etcd in its namespace", async () => {
  const commands = commandsIn(await stepsOn(DEPLOYMENTS.kubeadm, DAMAGE));
  expect(commands).toMatch(/while \[ -n "\$\(crictl ps -q [^)]* --label io\.kubernetes\.pod\.name=etcd-cp\d\)"/);
});
