import { expect, test } from "vitest";
import { diagnose } from "../../src/diagnose/diagnose.ts";
import { readSources } from "../../src/playback/read-all.ts";
import { FileSource } from "../../src/sources/files/file-source.ts";
import { localFiles } from "../../src/sources/files/local-files.ts";
import { pathLocator } from "../../src/sources/locate/paths.ts";
import { reduce } from "../../src/store/reducer.ts";
import { stateAfter } from "../diagnose/diagnosing.ts";
import { fixture } from "../helpers/files.ts";
import { line, msAt, PEER, quiet, running, SELF, slowFsync, THIRD } from "../helpers/lines.ts";
import { scraped } from "../metrics/replies.ts";

const THREE = running({ voters: [SELF, PEER, THIRD] });
const active = (id) => line({ second: 1, msg: "peer became active", "peer-id": id });
const lost = (id) =>
  line({
    second: 9,
    level: "warn",
    msg: "peer became inactive (message send to peer failed)",
    "peer-id": id,
    error: "connect: connection refused",
  });
const figures = ({ state, voters, votersUp, canLose }) => [state, voters, votersUp, canLose];

test.for([
  ["no line", [], ["unknown", null, null, null]],
  ["a log that names no voters", [quiet(1)], ["quiet", null, null, null]],
  ["a lone voter", running(), ["quiet", 1, 1, 0]],
  ["peers that the log says nothing of", THREE, ["quiet", 3, null, null]],
  ["peers that answer", [THREE, active(PEER), active(THIRD)], ["quiet", 3, 3, null]],
  ["one peer lost", [THREE, active(PEER), active(THIRD), lost(THIRD), quiet(20)], ["degraded", 3, 2, 0]],
  ["both peers lost", [THREE, active(PEER), active(THIRD), lost(PEER), lost(THIRD)], ["down", 3, 1, 0]],
  ["a stall going on", [running(), slowFsync({ second: 9, tookMs: 3000 })], ["degraded", 1, 1, 0]],
  ["a stall that is over", [running(), slowFsync({ second: 9, tookMs: 3000 }), quiet(60)], ["quiet", 1, 1, 0]],
  [
    "a stop",
    [running(), line({ second: 9, msg: "received signal; shutting down", signal: "terminated" })],
    ["down", 1, 0, 0],
  ],
])("%s", ([, lines, expected]) => {
  expect(figures(diagnose(stateAfter(lines)).status)).toEqual(expected);
});

test.for([
  [1, "ok"],
  [0, "degraded"],
])("metrics with has_leader %d make it %s", ([hasLeader, expected]) => {
  const state = stateAfter(running());
  reduce(state, scraped(msAt(5), `etcd_server_has_leader ${hasLeader}`));
  expect(diagnose(state).status.state).toBe(expected);
});

test("a recorded loss of quorum", async () => {
  const state = stateAfter();
  const source = new FileSource(
    localFiles,
    [await pathLocator(localFiles, fixture("faults/quorum-lost-ongoing"))],
    String,
  );
  await readSources([source], (event) => reduce(state, event));
  expect(figures(diagnose(state).status)).toEqual(["down", 3, 1, 0]);
});
