import { expect, onTestFinished, test, vi } from "vitest";
import { stepsOf } from "../../src/advice/index.ts";
import { KEYMAP } from "../../src/ui/keymap.ts";
import { line, logOf, quiet, slowFsync, slowRead, warning } from "../helpers/lines.ts";
import { KEYS, ScriptedSession, show } from "../helpers/screen.tsx";

const { enter, escape: back, tab } = KEYS;

function threeKeys() {
  return new ScriptedSession().write(
    [
      logOf(slowRead({ second: 1, key: "/registry/pods/shop/worst", tookMs: 900 })),
      ...[2, 3, 4].map((second) => logOf(slowRead({ second, key: "/registry/pods/web/often", tookMs: 200 }))),
      ...[5, 6].map((second) => logOf(slowRead({ second, key: "/registry/secrets/shop/longest", tookMs: 600 }))),
      logOf(slowRead({ second: 7, key: "/registry/configmaps/web/largest", tookMs: 150, sizeBytes: 50_000 })),
    ].join(""),
  );
}

const stall = () => new ScriptedSession().load("faults/k8s-disk-severe");

test("s sorts by worst, total, count and size", async () => {
  const screen = await show(threeKeys());
  for (const top of ["worst", "longest", "often", "largest", "worst"]) {
    expect(screen.selected()).toContain(`/${top}`);
    await screen.press("s");
  }
});

test("r groups by resource and by namespace", async () => {
  const screen = await show(threeKeys());
  expect(await screen.press("r")).toMatch(/worst resources[\s\S]*900ms +1\.50s +4 +read .* pods\n/);
  expect(await screen.press("r")).toMatch(/worst namespaces[\s\S]*900ms +2\.10s +3 +read .* shop\n/);
  expect(await screen.press(enter)).toMatch(/3 slow requests[\s\S]*worst[\s\S]*longest/);
});

test("/ filters as it is typed, ! inverts, and Esc clears", async () => {
  const screen = await show(threeKeys());
  const shown = (text) => ["worst", "longest", "often", "largest"].filter((name) => text.includes(`/${name}`));
  expect(shown(await screen.press("/", "SHOP"))).toEqual(["worst", "longest"]);
  expect(shown(await screen.press(back, "/!shop\r"))).toEqual(["often", "largest"]);
  expect(shown(await screen.press(back))).toHaveLength(4);
  expect(await screen.press("/", "q")).toContain("nothing matches");
  expect(screen.requests).toEqual([]);
});

test("the selection stays on its row while worse ones arrive", async () => {
  const session = threeKeys();
  const screen = await show(session);
  await screen.press("j");
  session.write(
    [1, 2, 3, 4, 5, 6]
      .map((n) => logOf(slowRead({ second: 8, key: `/registry/pods/new/${n}`, tookMs: 1000 + n })))
      .join(""),
  );
  await screen.refresh();
  expect(screen.selected()).toContain("/longest");
  await screen.press("G");
  expect(screen.selected()).toContain("/largest");
  await screen.press("g", KEYS.down);
  expect(screen.selected()).toContain("new/5");
});

test("Enter leads from a key to its requests to their steps, and l to the raw lines", async () => {
  const screen = await show(stall());
  const panes = screen.text();
  expect(await screen.press(enter)).toMatch(/─ \/registry\/namespaces\/kube-system .*3 slow requests/);
  expect(await screen.press(enter)).toMatch(/client[\s\S]*100% ■+ agreement among raft nodes[\s\S]*Waited for raft/);
  expect(await screen.press("l")).toMatch(/cp1\.log\.gz:\d+\n +\{"level":/);
  expect(await screen.press(back, back, back)).toBe(panes);
});

test("an incident opens with its summary and next steps, then has its timeline, then evidence", async () => {
  const screen = await show(stall(), 100, 90);
  expect(await screen.press("4", enter)).toMatch(
    /stalled for[\s\S]*Next steps[\s\S]*\$ [\s\S]*health checks failed[\s\S]*Timeline[\s\S]*■ ?·* ?WAL fsync[\s\S]*Evidence/,
  );
  expect(await screen.press("l")).toMatch(/raw lines[\s\S]*wal\/wal\.go/);
});

test("moving down a page passes over none of its text", async () => {
  const rowsOf = (text) =>
    text
      .split("\n")
      .slice(2, -1)
      .map((row) => row.slice(2).trim());
  const screen = await show(stall(), 80, 12);
  const seen = new Set(rowsOf(await screen.press("i")));
  for (let presses = 0; presses < 70; presses++) for (const row of rowsOf(await screen.press("j"))) seen.add(row);
  for (const heading of ["Next steps", "Impact", "Timeline", "Evidence"]) expect(seen).toContain(heading);
  expect(screen.text()).toMatch(/-(\d+) of \1 ─/);
});

test("the number keys choose the view, and Esc leads back to Now", async () => {
  const screen = await show(stall());
  for (const [key, tab, title] of [
    ["2", "Members", "who led"],
    ["3", "Load", "load"],
    ["4", "Incidents", "incidents"],
    ["5", "Log", "recent lines"],
  ])
    expect(await screen.press(key)).toMatch(new RegExp(`\\[${key} ${tab}\\][\\s\\S]*─ ${title}`));
  expect(await screen.press(back)).toContain("[1 Now]");
});

test("y copies the box's command, a page's selected command, and a log line with its secrets masked", async () => {
  const session = stall();
  const commands = stepsOf(session.snapshot().diagnosis.findings[0]).flatMap(({ command }) => command ?? []);
  const screen = await show(session, 100, 50);
  await screen.press("y", "i", "j", "y");
  expect(screen.copied).toEqual(commands.slice(0, 2));

  const log = await show(new ScriptedSession().write(logOf(warning({ msg: "odd", url: "https://root:hunter2@peer" }))));
  await log.press("5", "y");
  expect(JSON.parse(log.copied[0])).toMatchObject({ msg: "odd", url: "https://root:***@peer" });
});

test("a destructive step is marked, and the box never offers its command", async () => {
  const session = new ScriptedSession().load("faults/quorum-lost-ongoing");
  const snapshot = session.snapshot();
  // No real sequence opens with a destructive step, so the steps that were worked out are overwritten.
  for (const found of snapshot.diagnosis.findings)
    stepsOf(found).splice(0, Infinity, { advice: "Wipe it.", command: "rm -r x", risk: "destructive" });
  const screen = await show(Object.assign(session, { snapshot: () => snapshot }));
  expect(screen.text()).toMatch(/Next +CAN LOSE DATA: Wipe it\./);
  expect(screen.text()).not.toContain("rm -r");
  expect(await screen.press("i")).toMatch(/1\. +DESTRUCTIVE .*\n +Wipe it\.\n> +\$ rm -r x/);
});

test("t shows this machine's time, and says its zone", async () => {
  vi.stubEnv("TZ", "Asia/Kolkata");
  onTestFinished(() => void vi.unstubAllEnvs());
  const screen = await show(stall(), 120, 40);
  expect(await screen.press("5")).toContain("10:43:51");
  expect(await screen.press("t")).toMatch(/UTC\+05:30[\s\S]*16:13:51/);
  expect(await screen.press("t")).not.toContain("16:13");
});

test("the log follows its end, filters by level, searches, and explains the selected line", async () => {
  const session = new ScriptedSession().write(
    logOf(quiet(0), slowFsync({ second: 1, tookMs: 1200 }), line({ second: 2, level: "error", msg: "a novel error" })),
  );
  const screen = await show(session);
  await screen.press("5");
  expect(screen.selected()).toContain("a novel error");
  session.write(logOf(line({ second: 3, msg: "the newest" })));
  await screen.refresh();
  expect(screen.selected()).toContain("the newest");
  expect(await screen.press("v")).not.toMatch(/storing new hash|the newest/);
  expect(await screen.press("v")).not.toContain("fdatasync");
  expect(await screen.press("v", "/took\r")).toMatch(
    /^> .*slow fdatasync took=1200ms[\s\S]*─ what it means.*\n .*(disk|WAL)/m,
  );
});

test.each([
  [40, 10],
  [80, 24],
  [140, 40],
])("Tab reaches every list at %ix%i", async (width, height) => {
  const screen = await show(new ScriptedSession().load("faults/partition-leader"), width, height);
  let seen = screen.text();
  for (let presses = 0; presses < 9; presses++) seen += await screen.press(tab);
  for (const title of ["worst keys", "incidents", "members", "events", "load", "recent lines"])
    expect(seen).toContain(`─ ${title}`);
});

test("m steps through the members and back to all", async () => {
  const screen = await show(new ScriptedSession().load("faults/partition-leader"));
  expect(await screen.press("m")).toMatch(/^ m1 \(1 of 3\)[\s\S]*leader m2.*\n m1 follower/);
  expect(await screen.press("m")).toMatch(/^ m2 \(2 of 3\)[\s\S]*LEADER/);
  expect(await screen.press("m", "m")).toMatch(/^ m1 \+2/);
});

test("w steps through the windows", async () => {
  const screen = await show(stall());
  for (const title of ["last 5m", "last 15m", "last 1h", "whole log", "last 1m"])
    expect(await screen.press("w")).toContain(`apply latency, ${title}`);
});

test("the replay keys go to a replay, and explain themselves on a live source", async () => {
  const session = stall();
  const screen = await show(session);
  expect(await screen.press(KEYS.left)).toContain("that needs a replay");
  session.status = { mode: "replay", name: "x", speed: 10, phase: "playing", progress: 0.5, marks: [] };
  await screen.press(" ", "+", "-", KEYS.left, KEYS.right, "n", "N");
  expect(session.commands.map(({ type, direction = "" }) => type + direction).join(" ")).toBe(
    "pause speed1 speed-1 seek-1 seek1 incident1 incident-1",
  );
});

test("? lists every key of the table, and no key is bound twice", async () => {
  const text = await (await show(stall(), 120, 40)).press("?");
  for (const { label, help } of KEYMAP) expect(text).toContain(`${label.padEnd(14)}${help}`);
  const keys = KEYMAP.flatMap((binding) => binding.keys);
  expect(new Set(keys).size).toBe(keys.length);
});
