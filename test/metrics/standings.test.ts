import { expect, test } from "vitest";
import { metricsStanding } from "../../src/store/standings.ts";

const LEADER = { id: "a1", role: "leader", hasLeader: true, peers: {}, acknowledgedPerSecond: null };
const BEFORE = { ...LEADER, failedProposalsPerSecond: 2, pendingProposals: 2, committedIndex: 321 };

test.for([
  ["commits, with nothing left waiting", { committedIndex: 335, pendingProposals: 0 }, false],
  ["commits, but too late for the writes that wait", { committedIndex: 335, pendingProposals: 2 }, true],
  ["commits nothing", { committedIndex: 321, pendingProposals: 0 }, true],
])("a leader whose clients still time out, and that %s", ([, now, isStalled]) => {
  const sample = { ...LEADER, failedProposalsPerSecond: 1, ...now };
  expect(metricsStanding({ atMs: 2000, sample }, [{ atMs: 0, sample: BEFORE }])).toEqual({ is: "leads", isStalled });
});
