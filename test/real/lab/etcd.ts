import { execFile } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { onTestFinished } from "vitest";
import { tempFolder } from "../../helpers/files.ts";
import { until } from "../../helpers/until.ts";
import { podLog } from "./pod-log.ts";
import { freePorts, launch, program } from "./programs.ts";

const base64 = (text) => Buffer.from(text).toString("base64");

/** One real etcd process on loopback. */
class Member {
  constructor(name, folder, podLogs, urls, flags, version) {
    Object.assign(this, {
      name,
      podLogs,
      version,
      ...urls,
      log: podLog(podLogs, name),
      dataFolder: join(folder, `${name}.etcd`),
    });
    this.args = [
      `--name=${name}`,
      `--data-dir=${this.dataFolder}`,
      `--listen-client-urls=${urls.clientUrl}`,
      `--advertise-client-urls=${urls.clientUrl}`,
      `--listen-peer-urls=${urls.peerUrl}`,
      `--initial-advertise-peer-urls=${urls.peerUrl}`,
      `--listen-metrics-urls=${urls.metricsUrl}`,
      ...flags,
    ];
  }

  /** Of two equal flags, the later one counts. */
  launch(...flags) {
    if (this.process) this.log.restart();
    this.process = launch("etcd", [...this.args, ...flags], { env: {}, version: this.version });
    // The second is logged only once etcd handles signals.
    this.awaited = this.version === "3.4" ? ["embed: serving "] : ["serving client traffic", "notifying init daemon"];
    createInterface({ input: this.process.child.stderr }).on("line", (line) => {
      this.log.write(line);
      this.awaited = this.awaited.filter((message) => !line.includes(message));
    });
  }

  /** Resolves once it serves clients. */
  async start(...flags) {
    this.launch(...flags);
    await until(() => this.awaited.length === 0, this.process.stderr);
    // The gateway's JSON has the ID in decimal.
    this.id = BigInt((await this.status()).header.member_id).toString(16);
  }

  stop(signal) {
    return this.process.stop(signal);
  }

  signal(name) {
    this.process.child.kill(name);
  }

  /** Through etcd's JSON gateway, which costs far less than an etcdctl for each request. */
  async call(path, body) {
    const response = await fetch(`${this.clientUrl}/v3/${path}`, { method: "POST", body: JSON.stringify(body) });
    return response.json();
  }

  status() {
    return this.call("maintenance/status", {});
  }

  async isLeader() {
    const { header, leader } = await this.status();
    return leader === header.member_id;
  }

  put(key, value) {
    return this.call("kv/put", { key: base64(key), value: base64(value) });
  }

  etcdctl(...args) {
    return promisify(execFile)(program("etcdctl", this.version), [`--endpoints=${this.clientUrl}`, ...args], {
      env: {},
    });
  }

  /** A few clients that each write and read a small key, until the test ends. */
  startLoad() {
    let isOver = false;
    onTestFinished(() => {
      isOver = true;
    });
    const client = async (key) => {
      while (!isOver) {
        // Requests fail under the injected faults, and a real client carries on too.
        await this.put(key, "renewed").catch(() => {});
        await this.call("kv/range", { key: base64(key) }).catch(() => {});
        await sleep(100 + 100 * Math.random());
      }
    };
    for (const name of ["a", "b", "c"]) void client(`/registry/leases/kube-node-lease/${name}`);
  }

  /** Delays every sync. Returns the function that ends the delay. */
  async slowDisk(delayMs) {
    const strace = launch("strace", [
      ...["-f", "-o", "/dev/null", "-e", "trace=fdatasync,fsync"],
      ...["-e", `inject=fdatasync,fsync:delay_enter=${delayMs * 1000}`, "-p", String(this.process.child.pid)],
    ]);
    await until(() => strace.stderr().includes("attached") || strace.child.exitCode !== null, strace.stderr);
    if (strace.child.exitCode !== null) throw new Error(`strace needs root, or CAP_SYS_PTRACE: ${strace.stderr()}`);
    return () => strace.stop("SIGTERM");
  }
}

/** Members cp1, cp2 and so on, not yet started. They share one pod log folder unless `podLogsOf` gives each its own. */
export async function newCluster(size, { flags = [], podLogsOf = undefined, version = "3.5" } = {}) {
  const folder = tempFolder();
  const urls = (await freePorts(3 * size)).map((port) => `http://127.0.0.1:${port}`);
  const plans = Array.from({ length: size }, (_, index) => {
    const [clientUrl, peerUrl, metricsUrl] = urls.slice(3 * index);
    return [`cp${index + 1}`, { clientUrl, peerUrl, metricsUrl }];
  });
  const cluster = `--initial-cluster=${plans.map(([name, { peerUrl }]) => `${name}=${peerUrl}`).join(",")}`;
  return plans.map(
    ([name, own]) =>
      new Member(name, folder, podLogsOf?.(name) ?? join(folder, "pods"), own, [cluster, ...flags], version),
  );
}

export async function startCluster(size, options = {}) {
  const members = await newCluster(size, options);
  await Promise.all(members.map((member) => member.start()));
  return members;
}
