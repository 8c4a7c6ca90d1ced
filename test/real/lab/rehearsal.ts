import { execFile } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { expect, onTestFinished } from "vitest";
import { BIN, reportOn } from "../../helpers/cli.ts";
import { tempFolder, writeFile } from "../../helpers/files.ts";
import { until } from "../../helpers/until.ts";
import { program } from "./programs.ts";

/** The members' logs as saved journals, so that the steps are those for a systemd unit. `edit` changes the list of lines. */
export function journalsOf(members, edit = (lines) => lines) {
  const folder = tempFolder();
  return members.map(({ name, log }) => {
    const files = readdirSync(log.folder).sort((a, b) => Number.parseInt(a, 10) - Number.parseInt(b, 10));
    const lines = files.flatMap((file) => readFileSync(join(log.folder, file), "utf8").trimEnd().split("\n"));
    const journal = edit(lines).map((line) => line.replace(/^(\S{26})\S* stderr F /, `$1+0000 ${name} etcd[7]: `));
    return writeFile(join(folder, `${name}.log`), `${journal.join("\n")}\n`);
  });
}

/** Waits for an ongoing incident that has these fields. */
export function incidentOf(members, fields, edit = undefined) {
  let incidents = [];
  const isWanted = (incident) =>
    Object.entries({ ongoing: true, ...fields }).every(([name, value]) => incident[name] === value);
  return until(
    async () => {
      await sleep(300);
      ({ incidents } = reportOn(journalsOf(members, edit)));
      return incidents.find(isWanted);
    },
    () => incidents.map(({ cause, reason, ongoing, summary }) => `${cause} ${reason} ${ongoing} ${summary}`).join("\n"),
  );
}

/** Writes through these members until `stop`, and remembers each key that etcd acknowledged. */
export function startWriter(members) {
  const acknowledged = [];
  let isOver = false;
  const writing = (async () => {
    for (let count = 0; !isOver; count++) {
      const key = `/kept/${count}`;
      const reply = await members[count % members.length].put(key, "yes").catch(() => null);
      if (reply?.header) acknowledged.push(key);
      await sleep(50);
    }
  })();
  const stop = () => {
    isOver = true;
    return writing;
  };
  onTestFinished(() => void stop());
  return { acknowledged, stop };
}

/** Each of these members takes a write, has every acknowledged key, and sees no alarm. All of them, and no other, vote. */
export async function expectWhole(members, acknowledged) {
  expect(acknowledged.length).toBeGreaterThan(0);
  for (const member of members) {
    await until(async () => (await member.put("/works", "yes").catch(() => null))?.header);
    const { stdout } = await member.etcdctl("get", "/kept/", "--prefix", "--keys-only");
    expect(stdout.split("\n")).toEqual(expect.arrayContaining(acknowledged));
    expect((await member.etcdctl("alarm", "list")).stdout).toBe("");
  }
  const listed = (await members[0].call("cluster/member/list", {})).members;
  expect(listed.map(({ name, isLearner }) => [name, !!isLearner]).sort()).toEqual(
    members.map(({ name }) => [name, false]).sort(),
  );
}

/** A list of the alarms goes through raft, so it proves a quorum even while an alarm refuses writes. */
async function expectQuorum(members, after) {
  for (const member of members)
    await until(
      () =>
        member.call("maintenance/alarm", { action: "GET" }).then(
          ({ code }) => code === undefined,
          () => false,
        ),
      () => `${member.name} has no quorum after the step: ${after}`,
      15_000,
    );
}

/**
 * Someone who does what the steps say, in one shell. `subject` is the member whose unit they stop and start, and `host`
 * is the member on whose host they run etcdctl. A stand-in for systemctl stops and starts the real process.
 */
export async function newOperator({ subject, host = subject, variables = {} }) {
  const folder = tempFolder();
  const flags = [];
  const systemd = createServer(async (request, response) => {
    const [, verb, unit] = request.url.split("/");
    if (verb !== "daemon-reload" && unit !== subject.name) return response.writeHead(404).end();
    if (verb === "stop" || verb === "restart") await subject.stop("SIGTERM");
    if (verb === "start" || verb === "restart") subject.launch(...flags);
    response.end();
  }).listen(0, "127.0.0.1");
  await once(systemd, "listening");
  onTestFinished(() => void systemd.close());
  const programs = {
    systemctl: `exec curl -sf --noproxy '*' http://127.0.0.1:${systemd.address().port}/"$1/$2"`,
    // etcdctl's default is the member on its own host. Here that has another port.
    etcdctl: `case "$*" in *--endpoints=*) ;; *) set -- --endpoints=${host.clientUrl} "$@" ;; esac; exec ${program("etcdctl", subject.version)} "$@"`,
    etcdscope: `exec ${process.execPath} ${BIN} "$@"`,
    sudo: 'exec "$@"',
  };
  for (const [name, script] of Object.entries(programs))
    chmodSync(writeFile(join(folder, "bin", name), `#!/bin/sh\n${script}\n`), 0o755);
  const env = { PATH: `${join(folder, "bin")}:${process.env.PATH}`, UNIT: subject.name, ...variables };
  const kept = writeFile(join(folder, "variables"), "");
  let printed = "";

  async function run(command) {
    const script = `. ${kept}\n${command}\nstatus=$?; set | grep -E '^(NAME|PEER_URL)=' > ${kept}; exit $status`;
    const { stdout } = await promisify(execFile)("sh", ["-c", script], { env, cwd: folder });
    printed += stdout;
    return stdout;
  }

  async function take({ text, command, risk }) {
    if (!command) {
      if (text.includes("ETCD_INITIAL_CLUSTER that member add printed"))
        flags.push(
          `--initial-cluster=${/ETCD_INITIAL_CLUSTER="(.*)"/.exec(printed)[1]}`,
          "--initial-cluster-state=existing",
        );
      // Any other step in words must be one to think about, or one with a condition.
      else if (risk !== "read") expect(text).toMatch(/^(?:If|Unless|Restart every client) /);
      return;
    }
    // A look at the host is not what is rehearsed, and may well find nothing.
    if (risk === "read" && !command.includes("etcdctl")) return;
    let failure = null;
    const attempt = () =>
      run(command).then(
        () => true,
        async (error) => {
          if (!text.includes("try it again")) throw error;
          failure = error;
          await sleep(300);
        },
      );
    await until(attempt, () => String(failure));
  }

  return {
    run,
    /** Takes the steps in order. After each it goes no further until `others` have shown that they have a quorum. */
    async follow({ steps }, others = []) {
      for (const step of steps) {
        await take(step);
        await expectQuorum(others, step.text);
      }
    },
  };
}
