import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { controlPlaneSteps } from "../../src/diagnose/kubernetes/start-up.ts";
import { logsRead } from "../../src/store/selectors/kubernetes.ts";
import { reportOn, startJson } from "../helpers/cli.ts";
import { fixture, ROOT } from "../helpers/files.ts";
import { filesOf, folderOf, readFolder, readPaths, symptomsIn } from "./helpers.ts";

const recording = (name) => readPaths(fixture(`bundles/${name}.tar.gz`));
const incidentOf = ({ incidents }, cause) => incidents.find((incident) => incident.cause === cause);

test("a calm control plane has no incident, and its logs are listed apart from etcd's", async () => {
  const { incidents, members, input, state } = await recording("calm");
  expect({ incidents, members: members.length, skipped: input.skippedLines }).toEqual({
    incidents: [],
    members: 1,
    skipped: 0,
  });
  expect(logsRead(state).others.map(({ program }) => program)).toEqual([
    "kube-apiserver",
    "kube-controller-manager",
    "kube-scheduler",
  ]);
});

test("a lost lease is told as a fact, with its line", async () => {
  const { effects, kubernetes } = incidentOf(await recording("leases-lost"), "slow-disk");
  expect(effects).toContain("kube-scheduler lost its lease at 08:57:29, and exited.");
  expect(effects.join()).not.toMatch(/unless a retry|probably lost/);
  expect(kubernetes[0]).toMatchObject({
    symptom: "lease-lost",
    count: 1,
    evidence: [{ text: expect.stringContaining("failed to renew lease") }],
  });
});

test("a lease that was kept is not said to be in doubt", async () => {
  const { effects, kubernetes } = incidentOf(await recording("leases-kept"), "slow-disk");
  expect(kubernetes).toEqual([]);
  expect(effects[0]).toMatch(/kube-controller-manager and kube-scheduler.* kept their leases/);
});

test("a full database on etcd 3.6 shows in the apiserver's log alone", async () => {
  expect(incidentOf(await recording("nospace"), "no-space")).toMatchObject({ severity: "critical", ongoing: true });
});

test.each([
  [
    "list-audited",
    { name: "inventory-sync/3.1", user: "admin", detail: expect.stringMatching(/^listed configmaps 12 times.*120MB/) },
  ],
  ["list-traced", { name: "backup-agent/1.4", user: null }],
])("%s names the one client behind the lists", async (name, client) => {
  const { culprits } = incidentOf(await recording(name), "expensive-read");
  expect(culprits).toMatchObject([{ kind: "client", confidence: "likely", ...client }]);
});

test("without the audit log, the advice is what to turn on for that version", async () => {
  const { "audit.log": _, ...pods } = await filesOf("list-audited");
  const { culprits, nextSteps } = incidentOf(await readFolder(pods), "expensive-read");
  expect(culprits).toEqual([]);
  expect(nextSteps[0]).toMatch(/--audit-log-path.*-v=2: Kubernetes 1\.34/);
});

test("each symptom of a bad morning goes to its own cause", async () => {
  const report = await recording("one-morning");
  expect(symptomsIn(report).filter((symptom) => !/timeouts|errors/.test(symptom))).toEqual([
    "apiserver-connection: kube-apiserver cannot-reach-etcd",
    "apiserver-connection: kube-apiserver exited",
    "tls: kube-apiserver cannot-reach-etcd",
    "tls: kube-apiserver exited",
    "slow-disk: kube-controller-manager lease-lost",
    "slow-disk: kube-controller-manager exited",
  ]);
  expect(incidentOf(report, "apiserver-connection")).toMatchObject({ reason: "wrong-address", ongoing: false });
});

test("the start-up checklist goes on to the apiserver and the leases", async () => {
  const stepsOf = ({ state, diagnosis: { members } }) => controlPlaneSteps(state, members[0], members);
  expect(stepsOf(await recording("calm"))).toMatchObject([{ isReached: true }, { isReached: true }]);
  const files = Object.entries(await filesOf("one-morning"));
  const early = files.map(([name, text]) => [name, text.replace(/^(?!2026-12-26T08:(?:38|39:[01])).*\n/gm, "")]);
  const stuck = await readFolder(Object.fromEntries(early));
  expect(stepsOf(stuck)).toMatchObject([
    { isReached: false, problem: expect.stringContaining("127.0.0.1:23378") },
    { isReached: false },
  ]);
  expect(incidentOf(stuck, "apiserver-connection")).toMatchObject({ severity: "critical", ongoing: true });
});

test.each(["1.24", "1.29", "1.31"])("Kubernetes %s's wording is read, in the year of etcd's log", async (version) => {
  const { state } = await readPaths(`${folderOf(await filesOf("versions"))}/versions/${version}`);
  const bursts = state.kubernetes.components.flatMap(({ component, bursts }) =>
    bursts.map(({ symptom, firstMs }) => `${new Date(firstMs).toISOString().slice(0, 13)} ${component} ${symptom}`),
  );
  for (const told of ["kube-scheduler lease-lost", "kube-scheduler exited", "kube-apiserver request-timeouts"])
    expect(bursts).toContain(`2026-12-26T08 ${told}`);
});

test("replay of an archive ends with the report's incidents", async () => {
  const path = fixture("bundles/one-morning.tar.gz");
  const replayed = await startJson(["replay", "--speed", "max", path]).waitFor(({ type }) => type === "report");
  expect(symptomsIn(replayed)).toEqual(symptomsIn(reportOn([path])));
  expect(symptomsIn(replayed)).toContain("slow-disk: kube-controller-manager lease-lost");
});

test("after a reset, each cluster has only the symptoms of its own time", async () => {
  const [before, after] = [await filesOf("one-morning"), await filesOf("nospace")];
  const { incidents } = await readFolder({ ...before, ...after });
  expect(incidents.filter(({ cause }) => cause === "no-space")).toHaveLength(1);
  expect(incidents.find(({ cause }) => cause === "terminated").kubernetes).toEqual([]);
});

test("the page on Kubernetes quotes the report that its command prints", async () => {
  const [, quoted] = /```text\n(.*?)```/s.exec(readFileSync(join(ROOT, "docs/after-an-incident.md"), "utf8"));
  const told = (await recording("one-morning")).incidents.flatMap(({ summary, effects }) => [summary, ...effects]);
  for (const line of quoted.split("\n").filter(Boolean)) expect(told.join("\n")).toContain(line.replace(/^- /, ""));
});
