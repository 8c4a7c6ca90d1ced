import stringWidth from "string-width";
import { describe, expect, test } from "vitest";
import { IncidentsPane } from "../../src/ui/panes/incidents/IncidentsPane.tsx";
import { ClientsPane } from "../../src/ui/panes/load/ClientsPane.tsx";
import { LoadPane } from "../../src/ui/panes/load/LoadPane.tsx";
import { ProcessesPane } from "../../src/ui/panes/load/ProcessesPane.tsx";
import { LogPane } from "../../src/ui/panes/log/LogPane.tsx";
import { MeaningPane } from "../../src/ui/panes/log/MeaningPane.tsx";
import { MessagesPane } from "../../src/ui/panes/log/MessagesPane.tsx";
import { ControlPlanePane } from "../../src/ui/panes/members/ControlPlanePane.tsx";
import { EventsPane } from "../../src/ui/panes/members/EventsPane.tsx";
import { LeadersPane } from "../../src/ui/panes/members/LeadersPane.tsx";
import { MembersPane } from "../../src/ui/panes/members/MembersPane.tsx";
import { KeysPane } from "../../src/ui/panes/now/KeysPane.tsx";
import { LatencyPane } from "../../src/ui/panes/now/LatencyPane.tsx";
import { RaftPane } from "../../src/ui/panes/now/RaftPane.tsx";
import { StartupPane } from "../../src/ui/panes/now/StartupPane.tsx";
import { StatusPane } from "../../src/ui/panes/now/StatusPane.tsx";
import { WaitingPane } from "../../src/ui/panes/WaitingPane.tsx";
import { draw, visible } from "../helpers/screen.tsx";

const member = (name, role, fields = {}) => ({
  name,
  role: { text: role },
  version: "",
  since: "",
  isDown: false,
  term: 4,
  lag: null,
  roundTripMs: null,
  fsyncMs: null,
  commitMs: null,
  database: null,
  slow: null,
  lastLine: "",
  ...fields,
});
const MEMBERS = [
  member("cp1", "LEADER", {
    fsyncMs: 6000,
    commitMs: 12,
    lag: 0,
    roundTripMs: 2,
    database: { bytes: 9e8, share: 0.41, isNearQuota: false },
  }),
  member("cp2", "follower", { fsyncMs: 3, lag: 17 }),
  member("cp3", "DOWN", { isDown: true, since: "2m ago" }),
];
const SAFETY = [{ text: "2 of 3 up: restarting cp1 or cp2 would stop writes" }, { text: "2 of 3 up" }];

describe("status", () => {
  const props = {
    level: "warning",
    state: "SLOW DISK",
    on: "cp1",
    detail: "for 25s",
    hints: ["y copies"],
    rows: [
      { label: "Why", text: "WAL fsync takes 6.0s; etcd needs under 10ms." },
      { label: "Who", text: "dd writes 180MB/s to vda." },
      { label: "Impact", text: "4 requests failed." },
      { label: "Next", text: "Stop or throttle dd on cp1." },
      { label: "$", text: `etcdctl ${"--flag ".repeat(30)}endpoint status` },
    ],
  };

  test("says why, who, the impact and the next step, and keeps both ends of a long command", () => {
    expect(draw(StatusPane, props, { width: 60, height: 7, isBoxed: true })).toEqual([
      "╭─  SLOW DISK  on cp1, for 25s ───────────────── y copies ─╮",
      "│ Why     WAL fsync takes 6.0s; etcd needs under 10ms.     │",
      "│ Who     dd writes 180MB/s to vda.                        │",
      "│ Impact  4 requests failed.                               │",
      "│ Next    Stop or throttle dd on cp1.                      │",
      "│         $ etcdctl --fl…lag --flag --flag endpoint status │",
      "╰──────────────────────────────────────────────────────────╯",
    ]);
  });

  test("keeps why and the next step in two rows, and shows where it cuts", () => {
    expect(draw(StatusPane, props, { width: 40, height: 3 }).slice(1)).toEqual([
      " Why   WAL fsync takes 6.0s; etcd needs…",
      " Next  Stop or throttle dd on cp1.",
    ]);
  });
});

describe("raft", () => {
  const props = { term: 4, leader: null, safety: SAFETY, members: MEMBERS, remark: null };

  test("has every member on one row, and what is safe in its title", () => {
    const [title, row] = draw(RaftPane, props, { height: 2 });
    expect(title).toMatch(/^─ raft, term 4 ─+ 2 of 3 up: restarting cp1 or cp2 would stop writes ─$/);
    expect(row).toBe(" cp1 LEADER fsync 6.00s!   cp2 follower fsync 3ms   cp3 DOWN 2m ago");
  });

  test("counts the members that it has no room for", () => {
    expect(draw(RaftPane, props, { width: 34, height: 2 })).toEqual([
      "─ raft, term 4 ─────── 2 of 3 up ─",
      " cp1 LEADER  cp2 follower  +1 more",
    ]);
  });

  test("gives each member a row where there is room, with its own latest change", () => {
    const rows = draw(
      RaftPane,
      { ...props, members: MEMBERS.with(0, { ...MEMBERS[0], change: "10:00:00 became leader" }) },
      { width: 120, height: 4 },
    );
    expect(rows[1]).toMatch(/cp1 +LEADER +fsync 6\.00s! +db ■■■■······ 41% +10:00:00 became leader/);
    expect(rows[3]).toMatch(/cp3 +DOWN +2m ago/);
  });
});

test("latency has a chart on a log axis and sparklines that end in the same column", () => {
  const columnsMs = [null, 0, 0, 100, 10_000, 10_000, 0, 0];
  const spark = { columnsMs, count: 3, maxMs: 10_000 };
  const none = { columnsMs: columnsMs.map((ms) => ms && 0), count: 0, maxMs: 0 };
  const marks = [null, "restart", ...Array(6).fill(null)];
  const scale = { floor: 100, top: 10_000 };
  const series = { slowestMs: columnsMs, all: spark, reads: spark, writes: none, applies: none };
  const props = { window: "last 1m", note: "", fsync: null, scale, marks, axis: "    now┘", ...series };
  expect(draw(LatencyPane, props, { width: 40, height: 8 }).slice(1)).toEqual([
    "   10s ┤    ╭─╮",
    "    1s ┤    │ │",
    " 100ms ┤   ╭╯ │",
    " quiet ┼ S─╯  ╰─ S etcd started",
    "  reads  ··▁▇▇·· 3, worst 10s",
    " writes  ······· none",
    "            now┘",
  ]);
});

test("start-up lists its steps, or in one row the one that it is waiting for", () => {
  const checks = [
    { name: "started", state: "done", detail: "10:00:00Z" },
    { name: "leader", state: "waiting", detail: "waiting for 8s" },
    { name: "serving clients", state: "later", detail: "" },
  ];
  const props = { title: "start-up", starts: 2, checks, problem: { text: "Blocked: no quorum" } };
  expect(draw(StartupPane, props, { height: 5 }).slice(1)).toEqual([
    " ✓ started          10:00:00Z",
    " ○ leader           waiting for 8s",
    " ○ serving clients",
    " Blocked: no quorum",
  ]);
  expect(draw(StartupPane, props, { width: 34, height: 2 })[1]).toBe(" 2 of 3 ○ leader waiting for 8s");
});

describe("keys", () => {
  const tally = { isNamed: true, count: 2, writes: 0, failed: 0, maxMs: 1830, totalMs: 3000, maxSizeBytes: 0 };
  const key = (name, fields) => ({ ...tally, key: name, operation: "get", waitShare: 0, isSuspect: false, ...fields });
  const rows = [
    key("/registry/secrets/shop/sh.helm.release.v1.shop.v1", { writes: 2, maxSizeBytes: 1.04e6, isSuspect: true }),
    key("/registry/minions/worker-1", { waitShare: 0.9 }),
    key("/registry/health", { failed: 2 }),
  ];
  const props = { window: "last 1m", sort: "worst", group: "key", requests: 40, empty: "nothing", filter: "" };

  test("shows the suspect whole at 80 columns, in plain words", () => {
    const [, head, ...shown] = draw(KeysPane, { ...props, list: visible(rows, { selected: 0, below: 14 }) });
    expect(head).toMatch(/↓worst +n +op +size +key/);
    expect(shown[0]).toMatch(/^> +1\.83s +2 +write +1\.04MB +secrets\/shop\/sh\.helm\.release\.v1\.shop\.v1 +SUSPECT$/);
    expect(shown[1]).toMatch(/read +nodes\/worker-1 +held up$/);
    expect(shown[2]).toMatch(/health \(the apiserver's check\) +2 failed$/);
    expect(shown[3]).toBe("  and 14 more keys");
  });

  test("keeps its columns in line with wide characters", () => {
    const list = visible(["/鍵/".repeat(30), "/k/".repeat(30)].map((name) => key(name, { failed: 1 })));
    expect(
      draw(KeysPane, { ...props, list })
        .slice(2, 4)
        .map((row) => stringWidth(row)),
    ).toEqual([80, 80]);
  });

  test("says why it is empty", () => {
    expect(draw(KeysPane, { ...props, list: visible([]) })[1]).toBe(" nothing");
    expect(draw(KeysPane, { ...props, list: visible([]), filter: "x" })[1]).toContain("nothing matches");
  });
});

test("members has a column for each figure that some member has", () => {
  const props = { list: visible(MEMBERS), filter: "", safety: SAFETY, missing: null };
  const [, head, first, second] = draw(MembersPane, props);
  expect(head).toMatch(/member +role +term +lag +fsync +commit +round trip +db of quota$/);
  expect(first).toMatch(/cp1 +LEADER +4 +0 +6\.00s! +12ms +2ms +■■■···· 41%$/);
  expect(second).toMatch(/cp2 +follower +4 +17 +3ms$/);
  expect(draw(MembersPane, { ...props, list: visible([MEMBERS[2]]) })[1]).not.toContain("fsync");
});

test("who led tells each state by its own character", () => {
  const members = [{ name: "cp1", roles: ["unknown", "led", "leaderless", "down", "followed"] }];
  const rows = draw(LeadersPane, { window: "last 1m", nameWidth: 3, members, hidden: 2, axis: " now┘" });
  expect(rows.slice(1, 3)).toEqual(["  cp1  ■!x─", "       now┘"]);
  expect(rows[0]).toContain("2 not shown");
});

test("events says which part of the list is on screen", () => {
  const list = visible([{ time: "10:00:00", member: "cp1", what: { text: "became leader" } }], { above: 3, below: 5 });
  const [title, row] = draw(EventsPane, { list, filter: "" });
  expect([title.includes("4-4 of 9"), row]).toEqual([true, "  10:00:00  cp1  became leader"]);
});

test("incidents calls a harmless one a blip, and counts repeats", () => {
  const row = {
    when: "3m ago",
    severity: "info",
    title: "host stall",
    member: "cp1",
    occurrences: 4,
    summary: "Held.",
  };
  const props = { list: visible([row]), filter: "", occurrences: 4, hasMoreToPlay: true };
  expect(draw(IncidentsPane, props)[1]).toBe("  3m ago  blip  host stall, 4 times  cp1  Held.");
  expect(draw(IncidentsPane, { ...props, list: visible([]) })[1]).toBe(" none so far");
});

test("load gives each series its present value and peak, and says how to get what is missing", () => {
  const figures = { now: { text: "2ms " }, peak: { text: "6.00s!" } };
  const series = [{ label: "WAL fsync", values: [null, 0, 2, 3000, 6000], top: 6000, limit: 10, rows: 2, ...figures }];
  const props = { window: "last 1m", isOfSeveral: false, series, hidden: 0, axis: " now┘" };
  expect(draw(LoadPane, { ...props, missing: ["Add --host-stats."] }).slice(1, 5)).toEqual([
    "                now┐      now      peak",
    "                   ▇",
    " WAL fsync      ·▁██      2ms     6.00s!",
    " Add --host-stats.",
  ]);
});

test("processes marks the suspect, and never shows an unread figure as zero", () => {
  const who = { name: "dd", pid: 41, count: 1, pod: "ci/builder-7", unit: null, member: "", isCulprit: true };
  const figures = { cpuCores: 0.3, writeBytesPerSecond: 18e7, readBytesPerSecond: null, memoryBytes: 2e6 };
  expect(draw(ProcessesPane, { list: visible([{ ...who, ...figures }]), filter: "" })[2]).toMatch(
    /dd SUSPECT +41 +30% +180MB\/s +\? +2MB +ci\/builder-7$/,
  );
});

test("clients names only a culprit as suspect", () => {
  const client = { user: null, count: 3, totalMs: 9000, maxMs: 4000, what: "listed pods" };
  const rows = [
    { ...client, name: "backup/1.0", isCulprit: true },
    { ...client, name: "kubelet", isCulprit: false },
  ];
  const [, , first, second] = draw(ClientsPane, { list: visible(rows), filter: "" });
  expect(first).toMatch(/9\.00s +4\.00s +3 +backup\/1\.0 +listed pods +SUSPECT$/);
  expect(second).toMatch(/kubelet +listed pods$/);
});

test("the control plane has a row for each host, and says where no log was read", () => {
  const components = [{ name: "scheduler", state: "lost its lease", isTrouble: true }];
  const hosts = [
    { member: "cp1", components },
    { member: "cp2", components: [] },
  ];
  expect(draw(ControlPlanePane, { hosts }).slice(1, 3)).toEqual([
    "  cp1  scheduler lost its lease",
    "  cp2  no log read",
  ]);
});

test("the log spells out control characters, and cuts a long line visibly", () => {
  const row = { time: "10:00:00", member: "", level: "warn", message: "a\u001b[2Jb", fields: "x=1 ".repeat(40) };
  expect(draw(LogPane, { list: visible([row]), filter: "", level: "all" })[1]).toMatch(
    /^ {2}10:00:00 +WARN +a\\x1b\[2Jb x=1 .*…$/,
  );
});

test("a message's meaning is given, or said to be unknown", () => {
  expect(draw(MeaningPane, { message: "slow fdatasync", meaning: "The disk is slow." })[1]).toBe(" The disk is slow.");
  expect(draw(MeaningPane, { message: "other", meaning: null })[1]).toContain("no explanation");
});

test("other messages are grouped with their count", () => {
  const row = {
    count: 12,
    level: "error",
    isRoutine: false,
    last: "3m ago",
    member: "cp1",
    message: "failed to purge",
  };
  expect(draw(MessagesPane, { list: visible([row]), filter: "" })[1]).toMatch(
    /12 times +ERR +3m ago +cp1 +failed to purge/,
  );
});

test("waiting shows progress and hints", () => {
  const waits = [{ text: "reading etcd.log", progress: 0.5, hints: ["Try sudo."] }];
  const rows = draw(WaitingPane, { waits }, { width: 26 });
  expect(rows.slice(1, 4)).toEqual([" reading etcd.log", ` ${"■".repeat(10)}${"·".repeat(10)} 50%`, " Try sudo."]);
});
