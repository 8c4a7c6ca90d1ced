import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, chmodSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { tempFolder, writeFile } from "../../helpers/files.ts";
import { until } from "../../helpers/until.ts";
import { freePorts, launch, program } from "./programs.ts";

const IS_ROOT = process.getuid() === 0;

function writeScript(path, body) {
  chmodSync(writeFile(path, `#!/bin/sh\n${body}\n`), 0o755);
}

/** Returns the public key. */
function newKey(path) {
  execFileSync(program("ssh-keygen"), ["-q", "-t", "ed25519", "-N", "", "-f", path]);
  return readFileSync(`${path}.pub`, "utf8");
}

/** A real sshd whose sessions start in `home`, with `home/bin` first on their PATH. */
async function startHost(home, authorizedKeys) {
  // Root may read any file. Without these two capabilities it is bound by a file's mode, as any other user is.
  const asUser = IS_ROOT ? `${program("setpriv")} --bounding-set=-dac_override,-dac_read_search --inh-caps=-all` : "";
  writeScript(
    join(home, "login"),
    `cd "$HOME"; echo "Welcome, says a login script."; PATH="$HOME/bin:$PATH"\nexec ${asUser} sh -c "$SSH_ORIGINAL_COMMAND"`,
  );
  const publicKey = newKey(join(home, "host_key"));
  const [port] = await freePorts(1);
  const config = writeFile(
    join(home, "sshd_config"),
    `ListenAddress 127.0.0.1:${port}
     HostKey ${home}/host_key
     AuthorizedKeysFile ${authorizedKeys}
     AuthenticationMethods publickey
     ForceCommand ${home}/login
     SetEnv HOME=${home}
     PermitUserRC no
     PidFile none
     StrictModes no
     UsePAM no\n`,
  );
  // sshd's service unit makes this folder, and a container has run none.
  if (IS_ROOT) mkdirSync("/run/sshd", { recursive: true, mode: 0o755 });
  const sshd = launch("sshd", ["-D", "-e", "-f", config]);
  await until(() => sshd.stderr().includes("Server listening"), sshd.stderr);
  return { port, publicKey };
}

/** Relays connections to a port until it is cut. */
async function startLink(toPort) {
  const sockets = new Set();
  let isCut = false;
  const server = createServer((near) => {
    if (isCut) return near.destroy();
    const far = connect(toPort, "127.0.0.1");
    for (const socket of [near, far]) {
      sockets.add(socket);
      socket.on("error", () => {}).on("close", () => [near, far].map((end) => end.destroy()));
    }
    near.pipe(far).pipe(near);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const cut = () => {
    isCut = true;
    for (const socket of sockets) socket.destroy();
  };
  const mend = () => {
    isCut = false;
  };
  onTestFinished(() => void server.close());
  onTestFinished(cut);
  return { port: server.address().port, cut, mend };
}

/** The command lines of the processes that have this entry in their environment. */
function processesWith(entry) {
  return readdirSync("/proc").flatMap((pid) => {
    try {
      const read = (name) => readFileSync(`/proc/${pid}/${name}`, "utf8").split("\0");
      return read("environ").includes(entry) ? [read("cmdline").join(" ")] : [];
    } catch {
      // Not a process, or one that has ended.
      return [];
    }
  });
}

/** A workstation whose ssh has a config, a key and known hosts of its own. Run etcdscope with its `env`. */
export function newWorkstation() {
  const folder = tempFolder();
  const [config, knownHosts, key] = ["config", "known_hosts", "key"].map((name) => join(folder, name));
  newKey(key);
  writeFile(knownHosts, "");
  writeFile(
    config,
    `HostName 127.0.0.1
     IdentityFile ${key}
     IdentitiesOnly yes
     IdentityAgent none
     UserKnownHostsFile ${knownHosts}
     GlobalKnownHostsFile /dev/null
     StrictHostKeyChecking yes\n`,
  );
  writeScript(join(folder, "bin/ssh"), `WORKSTATION=${folder} exec ${program("ssh")} -F ${config} "$@"`);
  return {
    env: { PATH: `${folder}/bin:${process.env.PATH}` },
    processes: () => processesWith(`WORKSTATION=${folder}`),

    /** Its port was free a moment ago, and nothing listens there. */
    async addDeadHost(name) {
      appendFileSync(config, `Host ${name}\nPort ${(await freePorts(1))[0]}\n`);
    },

    /** With `viaLink` the connection can be cut. The link runs in this process, so the test must not block. */
    async addHost(name, { viaLink = false, isKnown = true, settings = [] } = {}) {
      const home = join(folder, name);
      const { port, publicKey } = await startHost(home, `${key}.pub`);
      const link = viaLink ? await startLink(port) : null;
      const lines = [`Host ${name}`, `Port ${link?.port ?? port}`, `HostKeyAlias ${name}`, ...settings];
      appendFileSync(config, `${lines.join("\n")}\n`);
      if (isKnown) appendFileSync(knownHosts, `${name} ${publicKey}`);
      return {
        home,
        link,
        podLogs: join(home, "pods"),
        install: (command, body) => writeScript(join(home, "bin", command), body),
        processes: () => processesWith(`HOME=${home}`),
      };
    },
  };
}
