import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:net";
import { delimiter, join } from "node:path";
import { onTestFinished } from "vitest";
import { ROOT } from "../../helpers/files.ts";

const SYSTEM_FOLDERS = [...process.env.PATH.split(delimiter), "/usr/sbin"];
const DEBIAN_PACKAGES = {
  sshd: "openssh-server",
  ssh: "openssh-client",
  "ssh-keygen": "openssh-client",
  setpriv: "util-linux",
};

/** The full path of a program that the tests need. `version` is that of etcd's own programs. */
export function program(name, version = "3.5") {
  const { folders, fix } = name.startsWith("etcd")
    ? {
        folders: [join(ROOT, version === "3.5" ? ".cache/etcd" : `.cache/etcd-${version}`)],
        fix: "tools/fetch-etcd.sh",
      }
    : { folders: SYSTEM_FOLDERS, fix: `apt-get install ${DEBIAN_PACKAGES[name] ?? name}` };
  const path = folders.map((folder) => join(folder, name)).find((candidate) => existsSync(candidate));
  if (!path) throw new Error(`${name} is missing; run: ${fix}`);
  return path;
}

/** Starts a program, and kills it when the test ends. */
export function launch(name, args, { version = undefined, ...options } = {}) {
  const child = spawn(program(name, version), args, { stdio: ["ignore", "ignore", "pipe"], ...options });
  const closed = once(child, "close");
  let stderr = "";
  child.stderr.setEncoding("utf8").on("data", (text) => {
    stderr = (stderr + text).slice(-4000);
  });
  const stop = async (signal) => {
    child.kill(signal);
    await closed;
  };
  onTestFinished(() => stop("SIGKILL"));
  return { child, stop, stderr: () => stderr };
}

/** Distinct loopback ports that were free a moment ago. */
export async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}
