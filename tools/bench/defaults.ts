import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { sum } from "es-toolkit";
import { type BenchEtcd, customResource, freePorts, withCluster } from "./etcd.ts";
import { cpuSecondsOf, NODE_BUILD, onScreen, type Result, residentMbOf } from "./measure.ts";

/** V8 compiles, and compacts its heap, for the first minute or so. */
const WARM_UP_MS = 60_000;
const MEASURED_MS = 120_000;
/** An idle Kubernetes renews a few leases a second. */
const WRITE_EVERY_MS = 250;

function childrenOf(pid: number): number[] {
  return readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean).map(Number);
}

/** The screen is open on the first view. The CPU time includes that of the ssh programs. */
async function idleCost(command: readonly string[], etcd: BenchEtcd): Promise<{ percent: number; megabytes: number }> {
  let writes = 0;
  const renewing = setInterval(() => etcd.put([customResource(writes++ % 12, 500)]).catch(() => {}), WRITE_EVERY_MS);
  try {
    return await onScreen(command, async (terminal) => {
      await sleep(WARM_UP_MS);
      await terminal.shows("fsync latency");
      const pids = [terminal.pid, ...childrenOf(terminal.pid)];
      const before = sum(pids.map(cpuSecondsOf));
      await sleep(MEASURED_MS);
      return {
        percent: ((sum(pids.map(cpuSecondsOf)) - before) * 1e5) / MEASURED_MS,
        megabytes: residentMbOf(terminal.pid),
      };
    });
  } finally {
    clearInterval(renewing);
  }
}

export function idleWithDefaults(): Promise<Result[]> {
  return withCluster(1, [], async ([etcd]) => {
    if (!etcd) return [];
    const { percent, megabytes } = await idleCost([...NODE_BUILD.command, "--pod-logs", etcd.podLogs], etcd);
    const figure = `${percent.toFixed(2)}% of a core, ${Math.round(megabytes)} MB`;
    return [
      {
        work: "idle with the log, host, metrics and WAL",
        figure,
        target: "1%, 100 MB",
        isMet: percent < 1 && megabytes < 100,
      },
    ];
  });
}

function newKey(path: string): string {
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", path]);
  return readFileSync(`${path}.pub`, "utf8");
}

/** An sshd on loopback for each member, whose sessions start in that member's folder. `folder` gets an ssh that knows them. */
async function startSshds(members: readonly BenchEtcd[], folder: string): Promise<ChildProcess[]> {
  mkdirSync(folder);
  mkdirSync("/run/sshd", { recursive: true });
  newKey(`${folder}/key`);
  writeFileSync(`${folder}/known_hosts`, `bench ${newKey(`${folder}/host_key`)}`);
  const ports = await freePorts(members.length);
  const common = `HostName 127.0.0.1\nHostKeyAlias bench\nIdentityFile ${folder}/key\nIdentitiesOnly yes\nUserKnownHostsFile ${folder}/known_hosts\n`;
  writeFileSync(
    `${folder}/config`,
    common + ports.map((port, index) => `Host cp${index + 1}\nPort ${port}\n`).join(""),
  );
  writeFileSync(`${folder}/ssh`, `#!/bin/sh\nexec /usr/bin/ssh -F ${folder}/config "$@"\n`, { mode: 0o755 });
  return members.map((member, index) => {
    const settings = [
      ...[
        `ListenAddress=127.0.0.1:${ports[index]}`,
        `HostKey=${folder}/host_key`,
        `AuthorizedKeysFile=${folder}/key.pub`,
      ],
      ...[
        "AuthenticationMethods=publickey",
        "PidFile=none",
        "StrictModes=no",
        `ForceCommand=cd ${member.folder} && exec sh`,
      ],
    ];
    return spawn("/usr/sbin/sshd", ["-D", "-f", "/dev/null", ...settings.flatMap((one) => ["-o", one])], {
      stdio: "ignore",
    });
  });
}

export function idleOverSsh(): Promise<Result[]> {
  return withCluster(3, [], async (members) => {
    const [first] = members;
    if (!first) return [];
    const folder = `${first.folder}/workstation`;
    const sshds = await startSshds(members, folder);
    try {
      await sleep(500);
      const hosts = members.flatMap((_, index) => ["--ssh", `cp${index + 1}`]);
      const command = [
        "env",
        `PATH=${folder}:${process.env.PATH}`,
        ...NODE_BUILD.command,
        ...hosts,
        "--pod-logs",
        "pods",
      ];
      const { percent, megabytes } = await idleCost(command, first);
      const figure = `${percent.toFixed(2)}% of a core, ${Math.round(megabytes)} MB`;
      return [{ work: "idle on three hosts over ssh", figure, target: "2%", isMet: percent < 2 }];
    } finally {
      for (const sshd of sshds) sshd.kill();
    }
  });
}
