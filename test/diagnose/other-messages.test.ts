import { expect, test } from "vitest";
import { reduce } from "../../src/store/reducer.ts";
import { newState } from "../../src/store/state.ts";
import { line, logOf, msAt, quiet, running, slowFsync, slowRead, warning } from "../helpers/lines.ts";
import { eventsOf, reportOf as reportOnText } from "../helpers/parse.ts";
import { reportOf, reportOnFixture, reportOnLines, stateAfter } from "./diagnosing.ts";

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const error = (second, msg, fields = {}) => line({ second, level: "error", msg, ...fields });
const letters = (index) => index.toString(26).replace(/\d/g, (digit) => "qrstuvwxyz"[digit]);

test("one unknown error is listed, and the verdict says so", () => {
  const { otherMessages, verdict } = reportOnLines(
    running(),
    error(9, "ledger 7 is sealed"),
    error(9000, "ledger 8 is sealed"),
  );
  expect(otherMessages).toMatchObject([{ level: "error", message: "ledger 7 is sealed", meaning: null, count: 2 }]);
  expect(verdict).toMatchObject({ severity: "none", summary: expect.stringContaining("2 times") });
});

test("a fatal error during a stop is listed, and is a crash if the disk caused it", () => {
  const stop = line({ second: 60, msg: "received signal; shutting down", signal: "terminated" });
  const after = (error) => reportOnLines(running(), stop, line({ second: 61, level: "fatal", msg: "failed", error }));
  expect(after("context canceled")).toMatchObject({
    verdict: { cause: "terminated" },
    otherMessages: [{ level: "fatal", message: "failed: context canceled", routine: false }],
  });
  expect(after("write db: input/output error").verdict).toMatchObject({ cause: "crash", reason: "io-error" });
});

test("an error that repeats is an incident, which ends when it stops", () => {
  const errors = times(4, (index) => error(300 * index, "ledger is sealed"));
  expect(reportOnLines(errors).incidents).toMatchObject([{ cause: "unknown", severity: "warning", ongoing: true }]);
  expect(reportOnLines(errors, quiet(9000))).toMatchObject({ incidents: [{ ongoing: false }], otherMessages: [] });
});

test("an unknown message with a full disk behind it is a storage error", () => {
  const { verdict } = reportOnLines(
    warning({ msg: "could not rotate the ledger", error: "write x: no space left on device" }),
  );
  expect(verdict).toMatchObject({ cause: "storage-error", reason: "disk-full" });
});

test.for(["faults/healthy-3node", "faults/k8s-healthy", "failures/v36-healthy"])(
  "%s has only routine warnings",
  async (path) => {
    expect((await reportOnFixture(path)).otherMessages.filter(({ routine }) => !routine)).toEqual([]);
  },
);

test("past the cap every line is still counted, and the error outlives the warnings", () => {
  const state = stateAfter(
    error(0, "the one that matters"),
    times(3000, (index) => warning({ second: index, msg: `odd ${letters(index)}` })),
  );
  const { otherMessages, incidents } = reportOf(state);
  expect(state.streams[0].warnings.size).toBeLessThanOrEqual(410);
  expect(otherMessages[0].message).toBe("the one that matters");
  const inIncident = Number(/(\d+) times/.exec(incidents[0]?.summary)?.[1] ?? 0);
  expect(otherMessages.reduce((sum, { count }) => sum + count, inIncident)).toBe(3001);
});

test("a flood of TLS rejections does not push out an alarm", () => {
  const rejections = times(300, (index) =>
    warning({ second: 1 + index, msg: "rejected connection", error: `tls: odd ${letters(index)}` }),
  );
  const { verdict, incidents } = reportOnLines(warning({ msg: "alarm raised", alarm: "NOSPACE" }), rejections);
  expect(verdict.cause).toBe("no-space");
  expect(incidents.reduce((sum, { summary }) => sum + Number(/^(\d+) TLS/.exec(summary)?.[1] ?? 0), 0)).toBe(300);
});

test("a crash outlives the cap on runs, and a note counts what did not", () => {
  const runs = times(250, (index) => [
    line({ second: 3600 * index, msg: "starting an etcd server" }),
    line({ second: 3600 * index + 1, msg: "ready to serve client requests" }),
    index === 60
      ? line({ second: 3600 * index + 99, level: "fatal", msg: "odd" })
      : line({ second: 3600 * index + 99, msg: "received signal; shutting down" }),
  ]);
  const { verdict, input, members } = reportOnLines(runs);
  expect([verdict.cause, members[0].starts]).toEqual(["crash", 250]);
  expect(input.notes).toEqual([expect.stringContaining("150 runs")]);
});

test("a verdict on a badly damaged log says so first", () => {
  const cut = times(5, (second) => slowRead({ second, tookMs: 150 }).slice(0, 130));
  expect(reportOnText(logOf(running(), cut)).verdict.summary).toMatch(/^The log is damaged: 5 lines/);
});

test("a quiet log of 3.6 points to the metrics for a full database", async () => {
  expect((await reportOnFixture("failures/v36-nospace")).verdict.summary).toMatch(
    /3\.6 logs no alarm when its database is full \(--metrics/,
  );
});

test("a stall that ended well before --until is not ongoing", () => {
  const state = newState({ sinceMs: null, untilMs: msAt(100) });
  for (const event of eventsOf(logOf(running(), slowRead({ second: 20, tookMs: 3000 }), quiet(200))))
    reduce(state, event);
  expect(reportOf(state).incidents).toMatchObject([{ ongoing: false }]);
});

test("lines that differ only in a quoted request and its duration are one message", () => {
  const refused = (second, key, took) =>
    warning({ second, msg: `cannot place "put:<key:\\"${key.repeat(150)}\\" >" after (${took}), err is odd` });
  const { otherMessages } = reportOnLines(
    refused(1, "ab", "3.1µs"),
    refused(2, "cd", "1.2ms"),
    refused(3, "e", "2.5s"),
  );
  expect(otherMessages.map(({ count }) => count)).toEqual([3]);
});

test("slow syncs by the thousand do not push an election off the timeline", () => {
  const syncs = Array.from({ length: 1000 }, (_, index) => slowFsync({ second: 10 + index, tookMs: 1100 }));
  const [{ timeline }] = stateAfter(running(), syncs).streams;
  expect(timeline.map(({ what }) => what.event)).toContain("leader-elected");
  expect(timeline.at(-1).atMs).toBe(msAt(1009));
});

test.for([
  ["failed to revoke lease", "etcdserver: request timed out", "iostat"],
  ["could not rotate the ledger", "etcdserver: no leader", "iostat"],
  ["failed hash kv request", 'Get "https://192.0.2.12:2380/members/hashkv": context deadline exceeded', "peer port"],
])("one warning, %s, is an incident for its error", ([msg, error, advice]) => {
  const { verdict, incidents } = reportOnLines(running(), warning({ second: 600, msg, error }));
  expect(verdict).toMatchObject({ severity: "warning", cause: "unknown", summary: expect.stringContaining(error) });
  expect(JSON.stringify(incidents[0].nextSteps)).toContain(advice);
});

test("errors that run on through several stalls belong to them", () => {
  const stalls = [100, 150, 200].map((second) => [
    slowFsync({ second, tookMs: 6000 }),
    slowRead({ second, tookMs: 6000 }),
  ]);
  const errors = times(12, (index) => error(90 + 10 * index, "ledger is sealed"));
  expect(reportOnLines(running(), stalls, errors).incidents.map(({ cause }) => cause)).not.toContain("unknown");
});
