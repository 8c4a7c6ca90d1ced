import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { IncidentHook } from "../../src/cli/alerts/incident-hook.ts";
import { diagnose } from "../../src/diagnose/diagnose.ts";
import { AlertTracker } from "../../src/report/alerts.ts";
import { stateAfter } from "../diagnose/diagnosing.ts";
import { startJson } from "../helpers/cli.ts";
import { tempFolder, writeFile } from "../helpers/files.ts";
import { elected, line, logOf, msAt, quiet, running, SELF, slowFsync, warning } from "../helpers/lines.ts";
import { etcdscope, hasVirtualTerminal, inTerminal } from "../helpers/terminal.ts";
import { until } from "../helpers/until.ts";

const FOLLOWING = { name: "etcd.log", status: { state: "following" }, sinceMs: 0 };
const LOST = { name: "cp1", status: { state: "disconnected", message: "cp1: disconnected" }, sinceMs: 0 };
const stall = (second) => slowFsync({ second, tookMs: 2000 });
const alarm = (second, msg = "alarm raised") => warning({ second, msg, alarm: "NOSPACE" });

/** A watch that read its history at second 100. */
function snapshotAfter(lines, source = FOLLOWING) {
  return {
    diagnosis: diagnose(stateAfter(running(), lines)),
    status: { mode: "live", sources: [source] },
    openedMs: msAt(100),
  };
}

/** The changes at each look, as the lines come in these batches. */
function changesOver(...batches) {
  const tracker = new AlertTracker();
  return batches.map((_, index) =>
    tracker
      .update(snapshotAfter(batches.slice(0, index + 1).flat(2)))
      .map(({ change }) => change)
      .join(),
  );
}

describe("an alert", () => {
  test("comes when a live warning opens and ends, and never for history", () => {
    expect(changesOver([stall(10), quiet(100)], [stall(200)], [stall(203)], [quiet(230)])).toEqual([
      "",
      "opened",
      "",
      "ended",
    ]);
  });

  test("comes once for trouble that passed between two looks", () => {
    expect(changesOver([quiet(100)], [stall(110), quiet(130)], [quiet(140)])).toEqual(["", "ended", ""]);
  });

  test("comes for the end of an old alarm, but not for its start", () => {
    expect(changesOver([alarm(5), quiet(100)], [alarm(200, "alarm disarmed")])).toEqual(["", "ended"]);
  });

  test("does not come for a planned restart", () => {
    const stop = [line({ second: 200, msg: "received signal; shutting down", signal: "terminated" })];
    const start = [line({ second: 202, msg: "starting an etcd server" })];
    const back = [
      elected({ second: 203, leader: SELF, term: 3 }),
      line({ second: 204, msg: "ready to serve client requests" }),
    ];
    expect(changesOver([quiet(100)], stop, start, back)).toEqual(["", "", "", ""]);
  });

  test("comes when the watch goes blind, and when it sees again", () => {
    const tracker = new AlertTracker();
    const sources = [{ ...LOST, sinceMs: Date.now() }, LOST, LOST, { ...FOLLOWING, name: "cp1" }];
    const changes = sources.map((source) => tracker.update(snapshotAfter([], source)).map(({ change }) => change));
    expect(changes).toEqual([[], ["blind"], [], ["back"]]);
  });
});

describe("a hook", () => {
  const hookOf = (command, limits = {}) =>
    new IncidentHook(
      command,
      { ms: 10_000, isAssumed: true },
      { runMs: 10_000, runsPerMinute: 10, maxWaiting: 20, ...limits },
    );
  const noticeOf = (hook) =>
    until(
      () => hook.notices[0],
      () => "no notice",
    );

  test("that fails is noted with its last words", async () => {
    const hook = hookOf("echo no such pager >&2; exit 3");
    hook.look(snapshotAfter([stall(200)]));
    expect(await noticeOf(hook)).toBe("--on-incident failed with status 3: no such pager.");
  });

  test("that hangs is killed", async () => {
    const hook = hookOf("sleep 60; true", { runMs: 250 });
    hook.look(snapshotAfter([stall(200)]));
    expect(await noticeOf(hook)).toMatch(/was killed/);
  });

  test("is limited in a storm, and that is noted", async () => {
    const calls = join(tempFolder(), "calls");
    const hook = hookOf(`cat >> ${calls}`, { runsPerMinute: 2, maxWaiting: 3 });
    hook.look(snapshotAfter([[200, 300, 400, 500, 600, 700, 800].map(stall), quiet(900)]));
    expect(hook.notices).toEqual([expect.stringContaining("4 changes")]);
    await hook.finish();
    await until(
      () => existsSync(calls) && readFileSync(calls, "utf8").split("\n").length === 3,
      () => "not called twice",
    );
    expect(JSON.parse(readFileSync(calls, "utf8").split("\n")[0])).toMatchObject({ leftOut: 4 });
  });
});

const now = (text) => text.replace(/"ts":"[^"]+"/g, `"ts":"${new Date().toISOString()}"`);

test("--on-incident gets the incident on its standard input", async () => {
  const folder = tempFolder();
  const log = writeFile(join(folder, "etcd.log"), now(logOf(running())));
  const watch = startJson([
    "watch",
    log,
    "--on-incident",
    `{ echo "$ETCDSCOPE_CAUSE $#"; cat; } > ${folder}/new; mv ${folder}/new ${folder}/got`,
  ]);
  await watch.waitFor(({ state }) => state === "following");
  appendFileSync(log, now(logOf(alarm(0))));
  await until(
    () => existsSync(`${folder}/got`),
    () => "the hook did not run",
  );
  const [first, json] = readFileSync(`${folder}/got`, "utf8").split("\n");
  expect(first).toBe("no-space 0");
  expect(JSON.parse(json)).toMatchObject({ type: "incident", change: "opened", severity: "critical", status: {} });
});

test.runIf(hasVirtualTerminal())("the title follows the state and the bell rings once, even while paused", async () => {
  const log = writeFile(join(tempFolder(), "etcd.log"), now(logOf(running())));
  const terminal = inTerminal(etcdscope(log));
  const hasTitle = (title) =>
    until(
      () => terminal.output.includes(`\u001b]2;${title}`),
      () => `no title ${title}`,
    );
  await hasTitle("QUIET - etcdscope");
  terminal.type(" ");
  await terminal.shows("PAUSED");
  appendFileSync(log, now(logOf(stall(0), alarm(0))));
  await hasTitle("DEGRADED: no space");
  terminal.type("q");
  await terminal.shows("alarm disarm");
  expect(terminal.output.split("\u0007")).toHaveLength(2);
  expect(terminal.output).toContain("\u001b[23;2t");
});
