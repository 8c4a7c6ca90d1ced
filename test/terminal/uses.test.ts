import { appendFileSync, readdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { fixture, readFixture, tempFolder, writeFile } from "../helpers/files.ts";
import { logOf, slowRead } from "../helpers/lines.ts";
import { etcdscope, hasVirtualTerminal, inTerminal } from "../helpers/terminal.ts";
import { until } from "../helpers/until.ts";

const stallLog = () => writeFile(`${tempFolder()}/etcd.log`, readFixture("faults/k8s-disk-severe/cp1.log.gz"));

describe.runIf(hasVirtualTerminal())("in a real terminal", () => {
  test("watch waits for the pod's log, follows it, and keeps reading while paused", async () => {
    const root = `${tempFolder()}/pods`;
    const terminal = inTerminal(etcdscope("--pod-logs", root));
    await terminal.shows("waiting for etcd's log");
    const log = writeFile(
      `${root}/kube-system_etcd-cp1_0123/etcd/0.log`,
      logOf(slowRead({ second: 0, key: "/registry/pods/a/first", tookMs: 200 })),
    );
    await terminal.shows("pods/a/first");
    appendFileSync(log, logOf(slowRead({ second: 1, key: "/registry/pods/a/second", tookMs: 300 })));
    await terminal.shows(/LIVE[\s\S]*pods\/a\/second/);
    terminal.type(" ");
    await terminal.shows("PAUSED");
    appendFileSync(log, logOf(slowRead({ second: 2, key: "/registry/pods/a/third", tookMs: 400 })));
    terminal.type("s");
    expect(await terminal.shows("↓total")).not.toContain("third");
    terminal.type(" ");
    expect(await terminal.shows("pods/a/third")).toContain("3 slow requests");
  });

  test("the selection stays on its row while worse ones arrive", async () => {
    const reads = (names, tookMs) =>
      names.map((name, at) => logOf(slowRead({ second: at, key: `/registry/pods/a/${name}`, tookMs: tookMs - at })));
    const log = writeFile(`${tempFolder()}/etcd.log`, reads(["first", "chosen"], 300).join(""));
    const terminal = inTerminal(etcdscope(log));
    await terminal.shows("pods/a/chosen");
    terminal.type("j");
    await terminal.shows(/^> .*pods\/a\/chosen/m);
    appendFileSync(log, reads(["worst", "worse"], 900).join(""));
    expect(await terminal.shows(/pods\/a\/worse[\s\S]*^> .*pods\/a\/chosen/m)).toContain("4 slow requests");
  });

  test("keys work while the log arrives on stdin", async () => {
    const terminal = inTerminal(`cat ${stallLog()} | ${etcdscope()}`);
    await terminal.shows(/END OF INPUT[\s\S]*44 slow requests/);
    terminal.type("/lease\r");
    await terminal.shows((text) => text.includes("/lease ") && !text.includes("pods/"));
    terminal.type("\r\r");
    await terminal.shows("Where the time went");
    terminal.type("l");
    await terminal.shows(/standard input:\d+/);
    terminal.type("q");
    expect(await terminal.exitCode).toBe(0);
  });

  test("replay pauses, changes speed, seeks both ways, jumps to an incident and holds the last frame", async () => {
    const terminal = inTerminal(etcdscope("replay", stallLog(), "--speed", "0.25"), { columns: 140, rows: 40 });
    await terminal.shows("─ raft");
    terminal.type(" +");
    await terminal.shows("0.5x paused");
    terminal.type("n");
    await terminal.shows(/SLOW DISK[\s\S]*incident 1 of 1/);
    terminal.type("\u001b[D".repeat(5));
    expect(await terminal.shows(/paused .*10:43:26Z/)).toContain("QUIET");
    terminal.type("\u001b[C".repeat(3));
    await terminal.shows(/paused .*10:43:41Z[\s\S]*SLOW DISK/);
    terminal.type("++++++ ");
    expect(await terminal.shows(/ended .*100%[\s\S]*44 slow requests/)).toContain("whole log");
  });

  test("a large file shows progress while it is read, and keys work meanwhile", async () => {
    const lines = Array.from({ length: 60_000 }, (_, index) =>
      logOf(slowRead({ second: index, key: `/registry/pods/a/${index}`, tookMs: 200 })),
    );
    const terminal = inTerminal(etcdscope("replay", writeFile(`${tempFolder()}/etcd.log`, lines.join(""))));
    terminal.type("?");
    await terminal.shows("─ help");
    terminal.type("\u001b");
    await terminal.shows("worst keys");
    expect(terminal.output).toMatch(/ reading.*\d+%/);
  });

  test("a replay that has not reached its incident does not say that the log has none", async () => {
    const log = fixture("faults/k8s-disk-severe/cp1.log.gz");
    const terminal = inTerminal(etcdscope("replay", log, "--speed", "0.25"), { columns: 140, rows: 40 });
    expect(await terminal.shows("none so far")).not.toContain("none in this log");
  });

  test("a .gz seeks both ways, and says that it is slower", async () => {
    const terminal = inTerminal(etcdscope("replay", fixture("faults/k8s-disk-severe/cp1.log.gz"), "--speed", "max"));
    // At 80 columns the name gives way, as the raft pane has it too.
    expect(await terminal.shows(/ended .*100%/)).toContain("6 Data");
    terminal.resize(90, 24);
    await terminal.shows(/^ cp1 .*100%/);
    terminal.type("\u001b[D");
    expect(await terminal.shows(/paused[\s\S]*seeking in a \.gz is slower/)).not.toContain("100%");
    terminal.type("\u001b[C".repeat(2));
    await terminal.shows("100%");
  });

  test("a pipe that stays open plays forward only, and says so", async () => {
    const terminal = inTerminal(`tail -n +1 -f ${stallLog()} | ${etcdscope("replay", "--speed", "0.25")}`);
    await terminal.shows("─ raft");
    terminal.type("\u001b[D");
    expect(await terminal.shows("a pipe can only be played forward")).not.toContain("%");
  });

  test("a cluster's panes, members, groups and incidents are a key away", async () => {
    const terminal = inTerminal(etcdscope(fixture("faults/partition-leader")));
    await terminal.shows(/m1 \+2[\s\S]*PARTITION/);
    for (const [keys, shown] of [
      ["r", /worst resources[\s\S]* pods /],
      ["4", /─ incidents[\s\S]*> .*partition/],
      ["\r", /\[4 Incidents\].*\n─ partition on m1[\s\S]*Next steps/],
      ["2", /who led[\s\S]*m1 .*■+!+/],
      ["\t", /─ events[\s\S]*> .*m1 +follows m2/],
      ["m", /^ m1 \(1 of 3\)/],
    ]) {
      terminal.type(keys);
      expect(await terminal.shows(shown)).toContain("q quit");
    }
  });

  test("y fills the terminal's clipboard, and e writes a new report each time", async () => {
    const cwd = tempFolder();
    const terminal = inTerminal(etcdscope(stallLog()), { cwd, columns: 160 });
    const [, command] = /\$ (.*?) *│/.exec(await terminal.shows("q quit").then(() => terminal.shows("y copies")));
    terminal.type("y");
    await terminal.shows("clipboard");
    expect(terminal.output).toContain(`\u001b]52;c;${Buffer.from(command).toString("base64")}\u0007`);
    terminal.type("ee");
    const [, path] = /wrote (\S+)/.exec(await terminal.shows(/wrote \S+\.md/));
    expect(readFileSync(path, "utf8")).toMatch(/^#+ .*slow disk/im);
    expect(await until(() => readdirSync(cwd).length === 2)).toBe(true);
  });

  test("a replay of something that is no etcd log ends with one line", async () => {
    const terminal = inTerminal(etcdscope("replay", writeFile(`${tempFolder()}/x.log`, "hello\n")), { columns: 250 });
    expect(await terminal.exitCode).toBe(2);
    expect(terminal.text.trim()).toMatch(/^etcdscope: .*has no etcd lines[^\n]*$/);
  });
});
