import { describe, expect, test } from "vitest";
import { run } from "../helpers/cli.ts";
import { elected, line, logOf, PEER, quiet, raft, running, slowRead, timeAt, warning } from "../helpers/lines.ts";
import { reportOf } from "../helpers/parse.ts";
import { record, reportOnRecording } from "../playback/recorded.ts";

const verdictOn = (...lines) => reportOf(logOf(running(), lines)).verdict;
const retry = (second) =>
  warning({
    second,
    msg: "retrying of unary invoker failed",
    error: "rpc error: code = DeadlineExceeded desc = too late",
  });
const unknownPeer = warning({ second: 5, msg: "failed to find remote peer in cluster", "remote-peer-id-from": PEER });

describe("calm must be earned", () => {
  test.for([
    [
      "a warning that no row knows",
      warning({ second: 5, msg: "the flux is odd", error: "EOF" }),
      "unexplained",
      "the flux is odd: EOF",
    ],
    [
      "a known warning that is not routine",
      warning({ second: 5, msg: "leadership transfer failed" }),
      "unexplained",
      "costs an election",
    ],
    [
      "a journal's line that sounds like a failure",
      `${timeAt(5)} cp1 etcd[7]: cannot mend the flux`,
      "unexplained",
      "cannot mend",
    ],
    ["a disagreement that has not passed", unknownPeer, "unexplained", "remote peer"],
    ["one damaged line", quiet(5).slice(0, -20), "damaged", "1 line"],
    [
      "an unfinished start",
      [line({ second: 4, msg: "closed etcd server" }), line({ second: 5, msg: "starting an etcd server" })],
      "starting",
      "still starting",
    ],
    [
      "lines that journald dropped",
      `${timeAt(9)} cp1 systemd-journald[2]: Suppressed 7 messages from etcd.service`,
      "gap",
      "dropped 7 lines",
    ],
    ["k3s's last words", `time="${timeAt(5)}" level=fatal msg="etcd cluster join failed"`, "complaint", "join failed"],
    ["a client that keeps timing out", [5, 6, 7].map(retry), "complaint", "too late"],
  ])("%s leaves it open", async ([, lines, kind, said]) => {
    const verdict = verdictOn(lines);
    expect(verdict).toMatchObject({ calm: false, doubts: [{ kind }], decidingStep: { command: expect.any(String) } });
    expect(verdict.summary).toMatch(new RegExp(`do not tell.*${said}`));
    expect((await reportOnRecording((await record([logOf(running(), lines)])).bytes)).verdict).toEqual(verdict);
  });

  test.for([
    ["a routine warning", warning({ second: 5, msg: "simple token is not cryptographically signed" })],
    ["a stray slow read", slowRead({ second: 5, tookMs: 130 })],
    ["a disagreement that has passed", [unknownPeer, quiet(6)]],
    ["one retry of a client", retry(5)],
    ["an error of k3s that etcd outlives", [`time="${timeAt(5)}" level=error msg="etcd is not ready"`, quiet(6)]],
  ])("%s does not", ([, lines]) => expect(verdictOn(lines)).toMatchObject({ calm: true, doubts: [] }));

  test("the report's first lines say so, quote the gravest, and give one command", () => {
    const lines = [
      warning({ second: 4, msg: "the flux is odd" }),
      line({ second: 5, level: "error", msg: "the flux broke" }),
    ];
    expect(run(["report"], { input: logOf(running(), lines) }).stdout).toMatch(
      /^UNCLEAR: these lines do not tell.*the error "the flux broke".*1 other warning.*sudo etcdscope report/s,
    );
  });
});

test("stray requests are named, and a threshold of nothing is not called slowness", () => {
  const list = slowRead({ second: 5, tookMs: 200, key: "/registry/pods/", sizeBytes: 18e6 });
  expect(verdictOn(list).summary).toContain("/registry/pods/ (18MB)");
  const fast = [1, 2, 3, 4].map((second) => slowRead({ second: second / 10, tookMs: 0.3 }));
  expect(verdictOn(fast)).toMatchObject({ severity: "none", summary: expect.stringContaining("threshold") });
});

test("etcd 3.7's log is known to be blind to streamed lists", () => {
  const start = line({ msg: "starting etcd server", "local-server-version": "3.7.1" });
  expect(verdictOn(start).summary).toMatch(/3\.7 logs no alarm.*streamed/);
});

test("a few lines that show no work are not calm, and a minute of them is", () => {
  const restored = line({ second: 0, msg: "kvstore restored" });
  expect(reportOf(logOf(restored, line({ second: 1, msg: "serving peer traffic" }))).verdict).toMatchObject({
    calm: false,
    doubts: [{ kind: "too-brief" }],
  });
  expect(reportOf(logOf(restored, quiet(600))).verdict.calm).toBe(true);
});

test("a fatal entry that was printed a field to a line, and then cut, is still a crash", () => {
  const fatal = line({
    second: 5,
    level: "fatal",
    msg: "range failed to find revision pair",
    stacktrace: "mvcc.Range",
  });
  expect(verdictOn(JSON.stringify(JSON.parse(fatal), null, 2).slice(0, -8))).toMatchObject({
    cause: "crash",
    reason: "data-damaged",
  });
});

test("a follower that votes in term after term, and learns of no leader, is not calm", () => {
  const votes = [0, 60, 120].flatMap((second, index) => [
    raft({ second, text: `became follower at term ${5 + index}` }),
    raft({ second, text: `[logterm: 2, index: 9, vote: 0] cast MsgVote for ${PEER} [logterm: 2, index: 9]` }),
  ]);
  expect(reportOf(logOf(votes)).verdict.calm).toBe(false);
  expect(reportOf(logOf(votes.slice(-2), elected({ second: 120.1, leader: PEER, term: 7 }))).verdict.calm).toBe(true);
});
