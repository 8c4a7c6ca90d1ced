import { appendFileSync, chmodSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterEach, describe, expect, test, vi } from "vitest";
import { Deadline } from "../../src/sources/deadline.ts";
import { DisconnectedError } from "../../src/sources/errors.ts";
import { runJournalctl } from "../../src/sources/journal/journalctl.ts";
import { SshShell } from "../../src/sources/ssh/shell.ts";
import { reportOn, run, startJson } from "../helpers/cli.ts";
import { fixture, tempFolder, writeFile } from "../helpers/files.ts";
import { logOf, running, slowFsync, slowRead, timeAt } from "../helpers/lines.ts";
import { reportOf } from "../helpers/parse.ts";
import { etcdscope, hasVirtualTerminal, inTerminal } from "../helpers/terminal.ts";
import { until } from "../helpers/until.ts";

afterEach(() => vi.unstubAllEnvs());

/** A PATH whose `ssh` is this script, and connects to nothing. */
function pathWithSsh(script) {
  const ssh = writeFile(join(tempFolder(), "ssh"), `#!/bin/sh\n${script}\n`);
  chmodSync(ssh, 0o755);
  return `${join(ssh, "..")}:${process.env.PATH}`;
}

test("a deadline does not count the time in which this process stood still", async () => {
  const passed = vi.fn();
  new Deadline(750, passed);
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 900);
  await sleep(20);
  expect(passed).not.toHaveBeenCalled();
  await vi.waitFor(() => expect(passed).toHaveBeenCalledOnce(), 5000);
});

describe("a shell over ssh", () => {
  test("is disconnected while a command hangs, and is used again once that answers", async () => {
    vi.stubEnv("PATH", pathWithSsh("exec sh"));
    const shell = new SshShell("cp1", false);
    const pid = (await shell.run("echo $$")).output.toString();
    await expect(shell.run("sleep 1.5; echo late", 250)).rejects.toThrow(/cp1 has not answered/);
    await expect(shell.run("true")).rejects.toThrow(DisconnectedError);
    expect((await vi.waitFor(() => shell.run("echo $$"), 10_000)).output.toString()).toBe(pid);
    shell.close();
  });

  test("drops what the login prints between replies", async () => {
    vi.stubEnv("PATH", pathWithSsh("sh | sed -u 's/^etcdscope-.* 0$/&\\n3 updates can be applied./'"));
    const shell = new SshShell("cp1", false);
    for (const word of ["one", "two"]) expect((await shell.run(`echo ${word}`)).output.toString()).toBe(`${word}\n`);
    shell.close();
  });

  test("names requiretty", async () => {
    vi.stubEnv("PATH", pathWithSsh("echo 'sudo: sorry, you must have a tty to run sudo' >&2; exit 1"));
    await expect(new SshShell("cp1", true).run("true")).rejects.toThrow(/!requiretty/);
  });
});

test("a journalctl from before systemd 236 is asked again without --output-fields", async () => {
  const run = vi.fn(async (command) => {
    const refused = command.find((word) => word.startsWith("--output-fields"));
    return { status: refused ? 1 : 0, complaint: refused ? `journalctl: unrecognized option '${refused}'` : "" };
  });
  const runner = { run };
  for (const _ of [1, 2]) expect((await runJournalctl(runner, "etcd", [], () => {})).status).toBe(0);
  expect(run).toHaveBeenCalledTimes(3);
});

test("the lines that journald dropped are counted and shown", () => {
  const lines = running().map((text) => `${timeAt(0)} cp1 etcd[7]: ${text}`);
  const dropped = `${timeAt(30)} cp1 systemd-journald[2]: Suppressed 4821 messages from etcd.service`;
  const anothers = `${timeAt(31)} cp1 systemd-journald[2]: Suppressed 9 messages from nginx.service`;
  expect(reportOf(logOf(lines, dropped, anothers)).input.notes).toEqual([
    expect.stringMatching(/10:00:00Z for 30s: journald dropped 4821 lines of etcd.service/),
  ]);
});

test("a lost host is a gap in the report, in the recording and in its replay", async () => {
  const folder = tempFolder();
  const [log, path] = [writeFile(join(folder, "etcd.log"), logOf(running())), join(folder, "cp1.rec")];
  const PATH = pathWithSsh(
    `[ -e ${folder}/pid ] && { echo "No route to host" >&2; exit 255; }; echo $$ > ${folder}/pid; exec sh`,
  );
  const watch = startJson(["watch", "--ssh", "cp1", log, "--record", path], { env: { PATH } });
  await watch.waitFor(({ state }) => state === "following");
  process.kill(Number(readFileSync(join(folder, "pid"), "utf8")));
  await watch.waitFor(({ state }) => state === "disconnected");
  const { notes } = (await watch.stop()).input;
  expect(notes).toEqual([expect.stringMatching(/^Not read from .* on: cp1: disconnected/)]);
  expect(reportOn([path]).input.notes).toEqual(notes);
  expect(run(["replay", path, "--json", "--speed", "max"]).stdout).toContain('"state":"disconnected"');
});

test("a pause of etcdscope, and the files that were rotated away meanwhile, are both said", async () => {
  const folder = tempFolder();
  const log = writeFile(join(folder, "etcd.log"), logOf(running()));
  const watch = startJson(["watch", folder]);
  await watch.waitFor(({ state }) => state === "following");
  await sleep(1200);
  watch.child.kill("SIGSTOP");
  for (const turn of [1, 2, 3]) {
    renameSync(log, `${log}.20250304-00000${turn}`);
    writeFileSync(log, logOf(slowFsync({ second: 60 * turn, tookMs: 1100 })));
  }
  for (const turn of [1, 2]) rmSync(`${log}.20250304-00000${turn}`);
  await sleep(3200);
  watch.child.kill("SIGCONT");
  await watch.waitFor(({ message }) => /etcdscope itself was paused/.test(message));
  await watch.waitFor(({ message }) => /10:00:00Z for 2m: .* rotated away/.test(message));
});

test("a reader that stalls does not stop the watch, and what it missed is counted", async () => {
  const log = writeFile(join(tempFolder(), "etcd.log"), logOf(running()));
  const path = `${log}.rec`;
  const watch = startJson(["watch", log, "--record", path]);
  await watch.waitFor(({ state }) => state === "following");
  watch.child.stdout.pause();
  const count = 20_000;
  for (let second = 1; second <= count; second++)
    appendFileSync(log, logOf(slowRead({ second, tookMs: 150, key: `/${second}${"k".repeat(400)}` })));
  await until(
    () => JSON.parse(run(["report", "--json", path]).stdout || "{}").members?.[0].slowRequests.count === count,
    () => "the recording stopped",
  );
  watch.child.stdout.resume();
  await watch.stop();
  const leftOut = Number.parseInt(watch.objects.find(({ source }) => source === "output")?.message ?? "0", 10);
  expect(watch.objects.filter(({ type }) => type === "request").length + leftOut).toBe(count);
});

describe.runIf(hasVirtualTerminal())("on the screen", () => {
  const STALL = fixture("faults/k8s-disk-severe/cp1.log.gz");
  const PASTED = "slow fdatasync\rleader failed to send; apply request";

  test.each([`\u001b[200~${PASTED}\u001b[201~`, PASTED])("the paste %j is text, never keys", async (paste) => {
    const cwd = tempFolder();
    const terminal = inTerminal(etcdscope(STALL), { cwd, columns: 120 });
    await terminal.shows("worst keys");
    terminal.type(paste);
    await terminal.shows("pasted text is not taken as keys");
    terminal.type("/");
    await terminal.shows((text) => !text.includes("pasted text"));
    terminal.type(paste);
    await terminal.shows("slow fdatasync leader failed");
    expect(readdirSync(cwd)).toEqual([]);
  });

  test("a paused replay exports the report of the whole log", async () => {
    const cwd = tempFolder();
    const terminal = inTerminal(etcdscope("replay", STALL, "--speed", "1"), { cwd, columns: 120 });
    await terminal.shows("worst keys");
    terminal.type(" e");
    await terminal.shows("wrote ");
    expect(readFileSync(join(cwd, readdirSync(cwd)[0]), "utf8")).toBe(run(["report", "--markdown", STALL]).stdout);
  });
});
