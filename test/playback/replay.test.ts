import { createReadStream } from "node:fs";
import { gzipSync } from "node:zlib";
import { describe, expect, onTestFinished, test } from "vitest";
import { readCaptures } from "../../src/playback/read-all.ts";
import { readRecording } from "../../src/playback/recording/read.ts";
import { Playhead } from "../../src/playback/replay/playhead.ts";
import { ReplaySession } from "../../src/playback/replay/replay-session.ts";
import { fileCaptures } from "../../src/sources/capture.ts";
import { localFiles } from "../../src/sources/files/local-files.ts";
import { pathLocator } from "../../src/sources/locate/paths.ts";
import { reduce } from "../../src/store/reducer.ts";
import { figuresOf, membersOf } from "../../src/store/selectors/members.ts";
import { ALL_TIME, newState } from "../../src/store/state.ts";
import { fixture, tempFolder, writeFile } from "../helpers/files.ts";
import { logOf, quiet, START_MS, slowRead, warning } from "../helpers/lines.ts";
import { until } from "../helpers/until.ts";

const recordingsOf = async (path) => fileCaptures(localFiles, [await pathLocator(localFiles, path)]);
const never = () => false;

async function play(path, speed) {
  return playing(new ReplaySession("log", await recordingsOf(path), speed, ALL_TIME));
}

function playing(session) {
  const stopper = new AbortController();
  const running = session.run(stopper.signal, true);
  onTestFinished(async () => {
    stopper.abort();
    await running;
  });
  const reaches = (matches) => until(() => matches(session.snapshot()) && session.snapshot());
  return {
    session,
    reaches,
    settles: () => reaches(({ status }) => status.phase === "playing" && session.targetMs === null),
  };
}

describe("the state after a seek equals the state after playing to that point", () => {
  const line = (index) =>
    logOf(
      slowRead({
        second: index / 4,
        key: `/registry/pods/ns/${"p".repeat(200)}${index % 700}`,
        tookMs: 100 + ((index * 37) % 900),
      }),
    );
  const long = Array.from({ length: 14_000 }, (_, index) => line(index)).join("");

  test.each([
    ["a file with several checkpoints", () => writeFile(`${tempFolder()}/etcd.log`, long)],
    ["a .gz", () => writeFile(`${tempFolder()}/etcd.log.gz`, gzipSync(long))],
    ["three members", () => fixture("faults/partition-leader")],
  ])("in %s", async (_name, pathOf) => {
    const recordings = await recordingsOf(pathOf());
    const seeker = new Playhead(recordings, ALL_TIME);
    await seeker.index(never);
    const [firstMs, lastMs] = [membersOf(seeker.state)[0].firstMs, seeker.reachedMs];
    for (const share of [0.9, 0.1, 0.55]) {
      const targetMs = firstMs + (lastMs - firstMs) * share;
      await seeker.rewindFor(targetMs);
      await seeker.advance(targetMs, never);
      const player = new Playhead(recordings, ALL_TIME);
      await player.advance(targetMs, never);
      expect(seeker.state.streams).toEqual(player.state.streams);
      await player.close();
    }
    await seeker.close();
  });
});

test("a replay ends with the figures of reading the log straight through", async () => {
  const path = fixture("faults/partition-leader");
  const { reaches } = await play(path, Number.POSITIVE_INFINITY);
  const { diagnosis } = await reaches(({ status }) => status.phase === "ended");
  const state = newState();
  await readCaptures(await recordingsOf(path), (event) => reduce(state, event));
  expect(diagnosis.members.map(figuresOf)).toEqual(membersOf(state).map(figuresOf));
});

test("a long gap is skipped, and that is said", async () => {
  const { reaches } = await play(
    writeFile(
      `${tempFolder()}/etcd.log`,
      logOf(slowRead({ second: 0, key: "a", tookMs: 200 })) + logOf(slowRead({ second: 3000, key: "b", tookMs: 200 })),
    ),
    50,
  );
  expect((await reaches(({ status }) => status.phase === "ended")).notice).toMatch(/^skipped 49m.* with no lines$/);
});

test("n and N pause at each incident", async () => {
  const log = [0, 100, 200, 300]
    .map((second, index) => logOf(slowRead({ second, key: "a", tookMs: index % 3 === 0 ? 150 : 2000 })))
    .join("");
  const { session, settles } = await play(writeFile(`${tempFolder()}/etcd.log`, log), 1);
  await settles();
  for (const [direction, second] of [
    [1, 100],
    [1, 200],
    [-1, 100],
  ]) {
    session.command({ type: "incident", direction });
    const { diagnosis, status } = await settles();
    expect([Math.floor((diagnosis.nowMs - START_MS) / 1000), diagnosis.findings.length, status.paused]).toEqual([
      second,
      second / 100,
      true,
    ]);
  }
  session.command({ type: "incident", direction: -1 });
  expect(session.snapshot().notice).toBe("no earlier incident");
});

test("n stops once for incidents that end together", async () => {
  const drift = { second: 100.3, msg: "prober found high clock drift", "remote-peer-id": "b2", "clock-drift": "5s" };
  const log = logOf(quiet(0), slowRead({ second: 100, tookMs: 2000 }), warning(drift), quiet(300));
  const { session, settles } = await play(writeFile(`${tempFolder()}/etcd.log`, log), 1);
  await settles();
  session.command({ type: "incident", direction: 1 });
  expect((await settles()).diagnosis.findings).toHaveLength(2);
  session.command({ type: "incident", direction: 1 });
  expect(session.snapshot().notice).toBe("no later incident");
});

test("n stops short of an incident that would hide a lasting one", async () => {
  const { logs, events, startMs } = await readRecording("demo", createReadStream(fixture("recordings/demo.rec.gz")));
  const { session, settles } = playing(new ReplaySession("demo", [...logs, events], 1, ALL_TIME, undefined, startMs));
  await settles();
  session.command({ type: "incident", direction: 1 });
  expect((await settles()).diagnosis.findings).toMatchObject([{ reason: "near-quota" }]);
});
