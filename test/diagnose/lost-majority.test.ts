import { describe, expect, test } from "vitest";
import { configuration, line, PEER, quiet, raft, SELF, THIRD, warning } from "../helpers/lines.ts";
import { expectSoundSteps, reportOnLines, reportOnLogs } from "./diagnosing.ts";

const probes = (id, seconds, error = "connection refused") =>
  seconds.map((second) => warning({ second, msg: "prober detected unhealthy status", "remote-peer-id": id, error }));
const readTimedOut = (second) => warning({ second, msg: "timed out waiting for read index response", timeout: "7s" });
const bothLost = (error) => [PEER, THIRD].flatMap((id) => probes(id, [10, 15, 20], error));
const causesOf = ({ incidents }) => incidents.map(({ cause }) => cause);

const three = configuration({ second: 0, voters: [SELF, PEER, THIRD] });

describe("a log of warnings, in which two peers are lost and reads time out", () => {
  test.for(["connection refused", "i/o timeout"])("does not take its voters to be three, with %s", (error) => {
    const report = reportOnLines(bothLost(error), [14, 21].map(readTimedOut));
    expect(report.status).toMatchObject({ state: "degraded", voters: null, canLose: null });
    expect(report.incidents.map(({ member }) => member)).toEqual([PEER, THIRD]);
    expect(report.incidents[0].effects.join()).toContain("if there are three, that is no quorum");
  });

  test("shows a lost quorum once a line lists three voters", () => {
    const report = reportOnLines(three, bothLost(), [14, 21].map(readTimedOut));
    expect(report.verdict).toMatchObject({ cause: "no-quorum", severity: "critical" });
    expect(report.verdict.summary).toContain("member b2 and member c3 are not running");
    expect(report.status.state).toBe("down");
    expect(causesOf(report)).not.toContain("peer-latency");
    expectSoundSteps(report.incidents.find(({ cause }) => cause === "no-quorum").steps);
  });

  test("shows it as over once the log goes on without it", () => {
    const { incidents, status } = reportOnLines(three, bothLost(), readTimedOut(14), quiet(600));
    expect(incidents.find(({ cause }) => cause === "no-quorum").ongoing).toBe(false);
    expect(status.state).not.toBe("down");
  });
});

test("an election that has named the voters shows that the two lost peers are a majority", () => {
  const round = (second) => [
    raft({ second, text: "is starting a new election at term 9" }),
    ...[PEER, THIRD].map((id) =>
      raft({ second, text: `[logterm: 9, index: 7] sent MsgPreVote request to ${id} at term 9` }),
    ),
  ];
  const { status, verdict } = reportOnLines(round(0), probes(PEER, [0.3]), probes(THIRD, [0.4]), round(1.5));
  expect(status).toMatchObject({ state: "down", voters: 3, votersUp: 1 });
  expect(verdict.cause).toBe("no-quorum");
});

describe("lost peers are no lost quorum", () => {
  test.for([
    ["when only one is lost", [probes(PEER, [10, 15, 20]), readTimedOut(14)]],
    ["when they are lost in turn", [probes(PEER, [5, 10]), readTimedOut(14), probes(THIRD, [15, 20])]],
    ["when nothing waits for them", bothLost()],
    ["when the read timed out at another time", [bothLost(), readTimedOut(300)]],
    [
      "when they are two of five",
      [configuration({ second: 0, voters: [SELF, PEER, THIRD, "d4", "e5"] }), bothLost(), readTimedOut(14)],
    ],
  ])("%s", ([, lines]) => {
    expect(causesOf(reportOnLines(lines))).not.toContain("no-quorum");
  });

  test("when their own logs show them running", () => {
    const alive = (id) => [0, 30].map((second) => line({ second, msg: "storing new hash", "local-member-id": id }));
    const logs = { m1: [bothLost("i/o timeout"), readTimedOut(14)], m2: alive(PEER), m3: alive(THIRD) };
    expect(causesOf(reportOnLogs(logs))).not.toContain("no-quorum");
  });
});
