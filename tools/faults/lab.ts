import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { openSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Host, Network } from "./network.ts";
import type { Change, Fault } from "./schedule.ts";

/** systemd and kubelet also kill a process that has not stopped after a while. */
const STOP_PATIENCE_MS = 15_000;

export class LabMember {
  fault: Fault | null = null;
  /** When its process was last stopped or started. */
  changedMs = 0;
  readonly clientUrl: string;
  readonly metricsUrl: string;
  readonly logFile: string;
  private child: ChildProcess | null = null;

  constructor(
    readonly name: string,
    private readonly host: Host,
    private readonly command: readonly string[],
    private readonly folder: string,
  ) {
    this.clientUrl = `http://${host.clientAddress}:2379`;
    this.metricsUrl = `http://${host.clientAddress}:2381`;
    this.logFile = join(folder, `${name}.log`);
  }

  start(): void {
    this.changedMs = Date.now();
    const peerUrl = `http://${this.host.peerAddress}:2380`;
    const flags = {
      name: this.name,
      "data-dir": join(this.folder, "data", this.name),
      "listen-client-urls": this.clientUrl,
      "advertise-client-urls": this.clientUrl,
      "listen-peer-urls": peerUrl,
      "initial-advertise-peer-urls": peerUrl,
      "listen-metrics-urls": this.metricsUrl,
    };
    const [program = "", ...args] = [...this.host.enter, ...this.command];
    this.child = spawn(program, [...args, ...Object.entries(flags).map(([name, value]) => `--${name}=${value}`)], {
      stdio: ["ignore", "ignore", openSync(this.logFile, "a")],
      env: { PATH: process.env.PATH },
      // The kernel hangs up on a process group that has a frozen member when its shell goes away.
      detached: true,
    });
  }

  signal(name: NodeJS.Signals): void {
    this.child?.kill(name);
  }

  async stop(signal: "SIGTERM" | "SIGKILL"): Promise<void> {
    const { child } = this;
    if (!child || child.exitCode !== null || child.signalCode !== null) return;
    const timer = setTimeout(() => child.kill("SIGKILL"), STOP_PATIENCE_MS);
    this.changedMs = Date.now();
    child.kill(signal);
    await once(child, "exit");
    clearTimeout(timer);
  }

  /** Whether a real write through this member is acknowledged in time. */
  async write(key: string, sizeBytes: number, timeoutMs: number): Promise<boolean> {
    const body = JSON.stringify({ key: btoa(key), value: btoa("x".repeat(sizeBytes)) });
    try {
      const signal = AbortSignal.timeout(timeoutMs);
      const response = await fetch(`${this.clientUrl}/v3/kv/put`, { method: "POST", body, signal });
      await response.text();
      return response.ok;
    } catch {
      return false;
    }
  }
}

/** A real cluster in network namespaces, into which faults can be injected. */
export class Lab {
  private constructor(
    readonly members: readonly LabMember[],
    private readonly network: Network,
  ) {}

  /** Resolves once every member accepts writes. */
  static async start(etcd: string, size: number, folder: string): Promise<Lab> {
    const network = await Network.create(size);
    const peers = network.hosts.map(({ peerAddress }, index) => `cp${index + 1}=http://${peerAddress}:2380`);
    const command = [etcd, `--initial-cluster=${peers.join(",")}`];
    const members = network.hosts.map((host, index) => new LabMember(`cp${index + 1}`, host, command, folder));
    const lab = new Lab(members, network);
    for (const member of members) member.start();
    const deadline = Date.now() + 60_000;
    for (const member of members)
      while (!(await member.write("ready", 1, 1000))) {
        if (Date.now() > deadline) {
          await lab.close();
          throw new Error(`etcd did not start; see ${member.logFile}`);
        }
        await sleep(200);
      }
    return lab;
  }

  async apply({ member: index, to }: Change): Promise<void> {
    const member = this.members[index];
    if (!member) return;
    const before = member.fault;
    member.fault = to === "well" || to === "restart" ? null : to;
    const { length } = this.members;
    this.network.cutLinks((from, other) => {
      const fault = this.members[from]?.fault;
      return fault === "cut" || (fault === "link-cut" && other === (from + 1) % length);
    });
    if ((before === "slow") !== (to === "slow")) this.network.setSlow(index, to === "slow");
    if (to === "killed") return member.stop("SIGKILL");
    if (before === "frozen") member.signal("SIGCONT");
    if (to === "stopped" || to === "restart") await member.stop("SIGTERM");
    if (to === "restart" || (to !== "stopped" && (before === "killed" || before === "stopped"))) member.start();
    if (to !== "frozen") return;
    // A process that was only just started has to be etcd, and no longer nsenter, to be worth freezing.
    if (before === "killed" || before === "stopped") await sleep(500);
    member.signal("SIGSTOP");
  }

  async close(): Promise<void> {
    await Promise.all(this.members.map((member) => member.stop("SIGKILL")));
    this.network.close();
  }
}
