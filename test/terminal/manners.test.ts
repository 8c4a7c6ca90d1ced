import { existsSync, readFileSync } from "node:fs";
import { constants } from "node:os";
import { describe, expect, test } from "vitest";
import { fixture, tempFolder, writeFile } from "../helpers/files.ts";
import { etcdscope, hasVirtualTerminal, inTerminal } from "../helpers/terminal.ts";
import { until } from "../helpers/until.ts";

const STALL = fixture("faults/k8s-disk-severe/cp1.log.gz");
const CSI = "\u001b[";

/** Runs it under a shell that outlives it, so that the terminal can be examined afterwards. */
async function started(env = {}) {
  const pidFile = `${tempFolder()}/pid`;
  const terminal = inTerminal(
    `ulimit -c 0; echo before; sh -c "echo \\$\\$ > ${pidFile}; exec ${etcdscope(STALL)}"; echo "exit $?"; read x`,
    { env },
  );
  await terminal.shows("worst keys");
  expect(terminal.isAlternate).toBe(true);
  return { terminal, pid: Number(readFileSync(pidFile, "utf8")) };
}

function expectRestored(terminal) {
  expect(terminal.isAlternate).toBe(false);
  expect(terminal.modes).toMatch(/ icanon .*echo /s);
  expect(terminal.emulator.modes.wraparoundMode).toBe(true);
  expect(terminal.output.lastIndexOf(`${CSI}?25h`)).toBeGreaterThan(terminal.output.lastIndexOf(`${CSI}?25l`));
}

describe.runIf(hasVirtualTerminal())("in a real terminal", () => {
  test.each(["q", "\u0003", "SIGTERM", "SIGHUP"])("%j restores it and leaves the verdict", async (how) => {
    const { terminal, pid } = await started();
    if (how.startsWith("SIG")) process.kill(pid, how);
    else terminal.type(how);
    expect(await terminal.shows("exit 0")).toMatch(/^before\nWARNING: slow disk.*\n +cp1 stalled/);
    expectRestored(terminal);
  });

  test.each(["SIGQUIT", "SIGALRM", "SIGUSR2"])("%s restores it, and still ends the program", async (signal) => {
    const { terminal, pid } = await started();
    process.kill(pid, signal);
    await terminal.shows(`exit ${128 + constants.signals[signal]}`);
    expectRestored(terminal);
  });

  test("a crash restores it, and the error can be read", async () => {
    const preload = writeFile(
      `${tempFolder()}/crash.cjs`,
      'process.on("SIGUSR2", () => { throw new Error("boom"); });',
    );
    const { terminal, pid } = await started({ CI: "true", NODE_OPTIONS: `--require ${preload}` });
    process.kill(pid, "SIGUSR2");
    expect(await terminal.shows("exit 2")).toContain("etcdscope: internal error: boom");
    expectRestored(terminal);
  });

  test.each([
    ["the screen", [], "q quit"],
    ["printed lines", ["--json"], '"type"'],
  ])("closing the terminal under %s ends the program with code 0", async (_name, args, shown) => {
    const codeFile = `${tempFolder()}/code`;
    // The shell passes the hang-up on, as an interactive one does, and outlives it to note the exit code.
    const terminal = inTerminal(
      `trap 'kill -HUP $!' HUP; ${etcdscope(STALL, ...args)} </dev/tty & wait; wait $!; echo $? > ${codeFile}`,
    );
    await terminal.shows(shown);
    await terminal.close();
    expect(await until(() => existsSync(codeFile) && readFileSync(codeFile, "utf8"))).toBe("0\n");
  });

  test("Ctrl-Z gives it back to the shell, and fg takes it again", async () => {
    const terminal = inTerminal("exec sh -i", { env: { PS1: "prompt> ", ENV: undefined } });
    terminal.type(`${etcdscope(STALL)}\n`);
    await terminal.shows("worst keys");
    terminal.type("\u001a");
    await terminal.shows(/Stopped[\s\S]*prompt>/);
    expectRestored(terminal);
    terminal.type("fg\n");
    await terminal.shows(/SLOW DISK[\s\S]*q quit/);
    terminal.type("?");
    expect(await terminal.shows("─ help")).toContain("Go back");
  });

  test("only changed rows are written, and the screen is never cleared", async () => {
    const { terminal } = await started();
    await terminal.shows("q quit");
    const before = terminal.output.length;
    terminal.type("j");
    await terminal.shows(/^> .*pods\/default/m);
    const rows = terminal.output.slice(before).match(/\[\d+H/g);
    expect(rows.length).toBeLessThanOrEqual(3);
    expect(terminal.output).not.toMatch(/\[[23]J/);
  });

  test("it follows a resize, from 40x10 to 250x70", async () => {
    const { terminal } = await started();
    for (const [columns, rows] of [
      [250, 70],
      [40, 10],
      [140, 40],
      [80, 24],
    ]) {
      terminal.resize(columns, rows);
      await terminal.shows(
        () => terminal.lines[rows - 1].length === columns - 1 && terminal.lines[rows - 1].endsWith("q quit"),
      );
      expect(terminal.lines[0]).toMatch(/^ cp1 .*\[1 Now\].* (LIVE|WATCHING)/);
      expect(terminal.text.match(/q quit/g)).toHaveLength(1);
    }
  });

  test.each([
    ["--ascii", ["--ascii"], {}],
    ["a locale that is not UTF-8", [], { LC_ALL: "C" }],
  ])("%s draws with ASCII only", async (_name, args, env) => {
    const terminal = inTerminal(etcdscope(STALL, ...args), { env });
    await terminal.shows(/- worst keys[\s\S]*q quit/);
    expect(terminal.output).toMatch(/^\p{ASCII}*$/u);
  });

  test.each([
    ["--no-color", ["--no-color"], {}, false],
    ["NO_COLOR", [], { NO_COLOR: "1" }, false],
    ["CI=true", [], { CI: "true" }, true],
  ])("colour with %s", async (_name, args, env, hasColor) => {
    const terminal = inTerminal(etcdscope(STALL, ...args), { env });
    await terminal.shows(/^> +6\.97s/m);
    expect(/\[[349][0-7]m/.test(terminal.output)).toBe(hasColor);
  });

  test("TERM=dumb gets plain lines", async () => {
    const terminal = inTerminal(etcdscope("demo", "--speed", "max"), { env: { TERM: "dumb" } });
    expect(await terminal.exitCode).toBe(0);
    expect(terminal.output).toContain("WARNING: resource limit");
    expect(terminal.output).not.toContain(CSI);
  });
});
