import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, openSync, rmSync } from "node:fs";
import { Agent, request } from "node:http";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";

/** One real etcd on loopback, whose log lies as kubelet would keep it. */
export interface BenchEtcd {
  readonly folder: string;
  readonly podLogs: string;
  readonly dataFolder: string;
  readonly clientUrl: string;
  /** Through etcd's JSON gateway, as one transaction. */
  put(pairs: readonly (readonly [key: string, value: string])[]): Promise<void>;
}

export async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

const base64 = (text: string): string => Buffer.from(text).toString("base64");

function post(agent: Agent, url: string, body: unknown): Promise<void> {
  return new Promise((resolve, reject) => {
    request(url, { method: "POST", agent }, (response) =>
      response
        .resume()
        .on("end", () =>
          response.statusCode === 200 ? resolve() : reject(new Error(`${url} answered ${response.statusCode}`)),
        ),
    )
      .on("error", reject)
      .end(JSON.stringify(body));
  });
}

/** Starts a cluster of this size, and removes it afterwards. Each member has a folder of pod logs to itself. */
export async function withCluster<Value>(
  size: number,
  flags: readonly string[],
  use: (members: BenchEtcd[]) => Promise<Value>,
): Promise<Value> {
  const root = mkdtempSync(`${tmpdir()}/etcdscope-bench-`);
  const urls = (await freePorts(3 * size)).map((port) => `http://127.0.0.1:${port}`);
  const names = Array.from({ length: size }, (_, index) => `cp${index + 1}`);
  const agent = new Agent({ keepAlive: true });
  const started = names.map((name, index) => {
    const [clientUrl = "", peerUrl, metricsUrl] = urls.slice(3 * index);
    const folder = `${root}/${name}`;
    const pod = `${folder}/pods/kube-system_etcd-${name}_0123/etcd`;
    mkdirSync(pod, { recursive: true });
    const own = [
      ...[`--name=${name}`, `--data-dir=${folder}/data`, `--listen-metrics-urls=${metricsUrl}`],
      ...[`--listen-client-urls=${clientUrl}`, `--advertise-client-urls=${clientUrl}`],
      ...[`--listen-peer-urls=${peerUrl}`, `--initial-advertise-peer-urls=${peerUrl}`],
      `--initial-cluster=${names.map((each, place) => `${each}=${urls[3 * place + 1]}`).join(",")}`,
    ];
    const child = spawn(".cache/etcd/etcd", [...own, ...flags], {
      stdio: ["ignore", "ignore", openSync(`${pod}/0.log`, "a")],
    });
    const put: BenchEtcd["put"] = (pairs) =>
      post(agent, `${clientUrl}/v3/kv/txn`, {
        success: pairs.map(([key, value]) => ({ request_put: { key: base64(key), value: base64(value) } })),
      });
    return { child, member: { folder, podLogs: `${folder}/pods`, dataFolder: `${folder}/data`, clientUrl, put } };
  });
  try {
    await sleep(3000);
    return await use(started.map(({ member }) => member));
  } finally {
    agent.destroy();
    for (const { child } of started) child.kill("SIGKILL");
    await sleep(500);
    rmSync(root, { recursive: true, force: true });
  }
}

export function withEtcd<Value>(flags: readonly string[], use: (etcd: BenchEtcd) => Promise<Value>): Promise<Value> {
  return withCluster(1, flags, ([etcd]) => use(etcd as BenchEtcd));
}

/** A custom resource of about this size, as the apiserver stores it, which a client has just changed. */
export function customResource(number: number, sizeBytes: number): readonly [key: string, value: string] {
  const [name, namespace] = [`report-${number.toString(16).padStart(24, "0")}`, `team-${number % 200}`];
  const fieldsV1 = { "f:spec": { ".": {}, "f:findings": {} } };
  const time = new Date().toISOString().replace(/\.\d+/, "");
  const managedFields = [{ fieldsType: "FieldsV1", fieldsV1, manager: "scan-operator", operation: "Update", time }];
  const object = {
    apiVersion: "scans.example.test/v1",
    kind: "ScanReport",
    metadata: { managedFields, name, namespace },
  };
  const findings = "x".repeat(Math.max(0, sizeBytes - JSON.stringify(object).length));
  return [
    `/registry/scans.example.test/scanreports/${namespace}/${name}`,
    JSON.stringify({ ...object, spec: { findings } }),
  ];
}
