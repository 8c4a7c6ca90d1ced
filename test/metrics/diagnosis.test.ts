import { expect, test } from "vitest";
import { REFUSED } from "../../src/probes/metrics/fetch.ts";
import { reduce } from "../../src/store/reducer.ts";
import { reportOf, stateAfter } from "../diagnose/diagnosing.ts";
import { line, msAt, running, slowFsync, slowRead } from "../helpers/lines.ts";
import { replyWithFsyncs, scraped } from "./replies.ts";

const STALL = [slowRead({ second: 62, tookMs: 1500 }), slowRead({ second: 64, tookMs: 1500 })];
const TIMEOUT = { problem: "no answer within 2s", unansweredMs: 2000 };
const CLOSED = { problem: REFUSED, isAbsent: true };
const listensOn = (port) => line({ msg: "Running:", args: ["etcd", `--listen-metrics-urls=http://127.0.0.1:${port}`] });
const syncsOf = (ms) => [ms, ms, ms];

/** The results are those of the scrapes at seconds 60, 62 and so on: the fsyncs since the last one, or a problem. */
function incidentsWith(lines, ...results) {
  const state = stateAfter(running(), lines);
  const fsyncs = [];
  if (!results[0].problem) reduce(state, scraped(msAt(58), replyWithFsyncs([])));
  for (const [index, result] of results.entries()) {
    if (!result.problem) fsyncs.push(...result);
    reduce(state, scraped(msAt(60 + 2 * index), result.problem ? result : replyWithFsyncs(fsyncs)));
  }
  return reportOf(state).incidents.map(({ cause, confidence, summary }) => `${confidence} ${cause}: ${summary}`);
}

test.for([
  ["slow syncs make a stall the disk's", STALL, [syncsOf(2), syncsOf(300), syncsOf(300)], /slow-disk: .*fsync p99/],
  ["fast syncs make it the CPU's", STALL, [syncsOf(2), syncsOf(2), syncsOf(2)], /host-stall: .*CPU, not disk/],
  ["scrapes from before it clear nothing", STALL, [syncsOf(2)], /host-stall: .*disk or CPU/],
  ["slow syncs are found under a quiet log", [], [syncsOf(300), syncsOf(300)], /slow-disk/],
  ["an endpoint that stops answering is frozen", [], [syncsOf(2), TIMEOUT], /host-stall: .*frozen/],
  [
    "a freeze casts doubt on one slow fsync",
    [slowFsync({ second: 63, tookMs: 3000 })],
    [syncsOf(2), TIMEOUT],
    /^possible slow-disk/,
  ],
  ["a port that closes with no stop logged is a kill", [], [syncsOf(2), CLOSED, CLOSED], /member-down/],
  [
    "a port that closes after a signal is not",
    [line({ second: 61, msg: "received signal; shutting down", signal: "terminated" })],
    [syncsOf(2), CLOSED, CLOSED],
    /terminated/,
  ],
])("%s", ([, lines, results, expected]) => {
  expect(incidentsWith(lines, ...results)).toEqual([expect.stringMatching(expected)]);
});

test("an endpoint that has never answered may be the wrong one, and is no incident", () => {
  expect(incidentsWith([], TIMEOUT, TIMEOUT, CLOSED, CLOSED)).toEqual([]);
});

test.for([
  ["http://127.0.0.1:2381/metrics", [], ["frozen"]],
  ["http://localhost:9381/metrics", [listensOn(9381)], ["frozen"]],
  ["http://127.0.0.1:2381/metrics", [listensOn(9381)], []],
  ["http://127.0.0.1:12381/metrics", [], []],
  ["http://192.0.2.1:2381/metrics", [], []],
])("silence from the start at %s is a freeze only if it is etcd's own port on this host", ([url, lines, reasons]) => {
  const state = stateAfter(lines, running());
  reduce(state, scraped(msAt(60), TIMEOUT, url));
  expect(reportOf(state).incidents.map(({ reason, ongoing }) => ongoing && reason)).toEqual(reasons);
});

test("when the port of every member closes, quorum is lost", () => {
  const state = stateAfter();
  for (const id of ["a1", "b2", "c3"]) {
    const up = `${replyWithFsyncs([2])}\netcd_server_id{server_id="${id}"} 1`;
    for (const [index, reply] of [up, CLOSED, CLOSED].entries())
      reduce(state, scraped(msAt(60 + 2 * index), reply, id));
  }
  reduce(state, { type: "tick", atMs: msAt(65) });
  expect(reportOf(state).verdict).toMatchObject({
    severity: "critical",
    cause: "no-quorum",
    summary: expect.stringContaining("a1, b2 and c3"),
  });
});

test("one long sync is not blamed on the disk if etcdscope was away, as it may have been a freeze", () => {
  const causesAfter = (...between) => {
    const state = stateAfter(running(), STALL);
    const events = [
      scraped(msAt(55), replyWithFsyncs([])),
      ...between,
      scraped(msAt(70), replyWithFsyncs([2, 8000, 2])),
    ];
    for (const event of events) reduce(state, event);
    return reportOf(state).incidents.map(({ cause }) => cause);
  };
  const pause = { source: "etcdscope", host: null, streamKey: null, why: "paused", message: "It was paused." };
  expect(causesAfter()).toEqual(["slow-disk"]);
  expect(causesAfter({ type: "gap", ...pause, fromMs: msAt(56), toMs: msAt(69) })).toEqual(["host-stall"]);
});
