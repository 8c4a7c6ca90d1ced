/** A real etcd with real certificates. A copy of sh named kube-apiserver stands in for the process whose arguments name the rest. */

import { execFile, execFileSync, spawn } from "node:child_process";
import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { check, statesOf } from "../helpers/check.ts";
import { reportOn, run } from "../helpers/cli.ts";
import { tempFolder, writeFile } from "../helpers/files.ts";
import { until } from "../helpers/until.ts";
import { newCluster } from "./lab/etcd.ts";
import { program } from "./lab/programs.ts";
import { newWorkstation } from "./lab/sshd.ts";

const stamp = (days) => new Date(Date.now() + days * 86_400_000).toISOString().replace(/[-:T]|\.\d+/g, "");

function newPki() {
  const folder = tempFolder();
  const openssl = (words) => execFileSync(program("openssl"), words.split(" "), { cwd: folder, stdio: "pipe" });
  const newKey = (name) => `-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ${name}.key -subj /CN=${name}`;
  writeFile(join(folder, "index"), "");
  writeFile(
    join(folder, "config"),
    "[ca]\ndefault_ca=own\n[own]\ndatabase=index\nnew_certs_dir=.\nrand_serial=yes\nunique_subject=no\ndefault_md=sha256\npolicy=any\n[any]\ncommonName=supplied\n",
  );
  for (const name of ["etcd-ca", "other-ca"]) openssl(`req -x509 ${newKey(name)} -days 3650 -out ${name}.crt`);
  return {
    path: (name) => join(folder, name),
    issue(
      name,
      { ca = "etcd-ca", from = -1, until: to = 365, ip = "127.0.0.1", usage = "serverAuth,clientAuth" } = {},
    ) {
      writeFile(join(folder, "extensions"), `subjectAltName=IP:${ip}\nextendedKeyUsage=${usage}\n`);
      openssl(`req -new ${newKey(name)} -out ${name}.csr`);
      openssl(
        `ca -batch -notext -config config -cert ${ca}.crt -keyfile ${ca}.key -in ${name}.csr -out ${name}.crt -extfile extensions -startdate ${stamp(from)} -enddate ${stamp(to)}`,
      );
    },
  };
}

async function startWithTls({ server = {}, client = {}, apiserverCa = "etcd-ca", podLogsOf = undefined }) {
  const pki = newPki();
  pki.issue("server", server);
  pki.issue("client", client);
  const [member] = await newCluster(1, { podLogsOf });
  const url = member.clientUrl.replace("http:", "https:");
  member.launch(
    ...["listen", "advertise"].map((verb) => `--${verb}-client-urls=${url}`),
    `--cert-file=${pki.path("server.crt")}`,
    `--key-file=${pki.path("server.key")}`,
    `--trusted-ca-file=${pki.path("etcd-ca.crt")}`,
    "--client-cert-auth",
    "--enable-grpc-gateway=false",
  );
  await until(() => member.awaited.length === 0, member.process.stderr);
  const files = { cafile: `${apiserverCa}.crt`, certfile: "client.crt", keyfile: "client.key" };
  copyFileSync(program("sh"), pki.path("kube-apiserver"));
  const flags = [
    `--etcd-servers=${url}`,
    ...Object.entries(files).map(([flag, name]) => `--etcd-${flag}=${pki.path(name)}`),
  ];
  const apiserver = spawn(pki.path("kube-apiserver"), ["-c", "read line", "sh", ...flags]);
  onTestFinished(() => void apiserver.kill());
  const dial = () => {
    const tls = [
      `--cacert=${pki.path(files.cafile)}`,
      `--cert=${pki.path("client.crt")}`,
      `--key=${pki.path("client.key")}`,
    ];
    return promisify(execFile)(
      program("etcdctl"),
      [`--endpoints=${url}`, ...tls, "--command-timeout=500ms", "get", "a"],
      { env: {} },
    );
  };
  return { pki, member, dial, args: ["--pod-logs", member.podLogs, "--host-stats"] };
}

test.for([
  [365, "pass", true],
  [12.5, "warn", true],
  [1, "fail", false],
])("with %s days left, the check's result is %s", async ([days, state, ok]) => {
  const { args, dial } = await startWithTls({ client: { until: days } });
  await dial();
  expect(statesOf(await check(args))).toMatchObject({ ok, certificates: state, incidents: "pass" });
  expect(reportOn(args).incidents.map(({ reason }) => reason)).toEqual(state === "pass" ? [] : ["expiring"]);
});

test.for([
  [
    "the apiserver's CA is another",
    { apiserverCa: "other-ca" },
    "wrong-ca",
    /server\.crt, was signed by "CN=etcd-ca", and --etcd-cafile, \S+other-ca\.crt,/,
  ],
  [
    "etcd's has expired",
    { server: { from: -9, until: -2 } },
    "expired",
    /^.*etcd's certificate on cp1, \S+server\.crt, expired on/,
  ],
  [
    "etcd's names another address",
    { server: { ip: "127.0.0.9" } },
    "wrong-name",
    /server\.crt, does not name 127\.0\.0\.1, only 127\.0\.0\.9/,
  ],
  ["the apiserver's has not begun", { client: { from: 5 } }, "not-yet-valid", /client\.crt, is not valid before/],
  [
    "the apiserver's is for servers",
    { client: { usage: "serverAuth" } },
    "not-allowed",
    /client\.crt, is not for clients/,
  ],
  [
    "the apiserver's is from another CA",
    { client: { ca: "other-ca" } },
    "wrong-ca",
    /client\.crt, was signed by "CN=other-ca", and --trusted-ca-file/,
  ],
])("a failed handshake names the file: %s", async ([, setUp, reason, summary]) => {
  const { args, dial } = await startWithTls(setUp);
  // A refusal in its first second is taken for that of etcd's own gateway.
  if (reason === "not-allowed") await sleep(1100);
  await expect(dial()).rejects.toThrow();
  const { incidents } = reportOn(args);
  expect(incidents).toMatchObject([{ cause: "tls", reason, summary: expect.stringMatching(summary) }]);
  expect(incidents[0].nextSteps.join()).not.toContain("openssl");
});

test("they are read over ssh and replayed from a recording, and no key is opened", async () => {
  const workstation = newWorkstation();
  const host = await workstation.addHost("cp1");
  const { args, pki } = await startWithTls({ server: { until: 12.5 }, podLogsOf: () => host.podLogs });
  const expiring = [{ reason: "expiring", summary: expect.stringMatching(/server\.crt, expires in 12 days/) }];
  expect(
    reportOn(["--ssh", "cp1", "--pod-logs", "pods", "--host-stats"], { env: workstation.env }).incidents,
  ).toMatchObject(expiring);

  const [recording, trace] = ["watch.rec", "trace"].map((name) => join(tempFolder(), name));
  expect(run(["watch", ...args, "--for=2s", `--record=${recording}`]).status).toBe(0);
  expect(reportOn([recording]).incidents).toMatchObject(expiring);

  execFileSync(
    program("strace"),
    ["-f", "-e", "trace=%file", "-o", trace, process.execPath, "bin/etcdscope.js", "report", ...args],
    { env: { UV_USE_IO_URING: "0" } },
  );
  expect(readFileSync(trace, "utf8")).toContain(pki.path("server.crt"));
  expect(readFileSync(trace, "utf8")).not.toContain(".key");
});
