import { randomBytes } from "node:crypto";
import { appendFileSync, readdirSync, renameSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { Recorder } from "../../src/playback/recording/recorder.ts";
import { reportOn, run, startJson } from "../helpers/cli.ts";
import { tempFolder, writeFile } from "../helpers/files.ts";
import { line, logOf, msAt, running, slowFsync } from "../helpers/lines.ts";
import { until } from "../helpers/until.ts";
import { recordingParser } from "./recorded.ts";

const START = [
  line({ msg: "starting an etcd server", name: "cp1" }),
  running(),
  line({ msg: "ready to serve client requests" }),
];
const fsync = (second) => slowFsync({ second, tookMs: 1100 });
const bytesIn = (folder) => readdirSync(folder).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0);

/** One slow sync and some filling each minute, from minute 1 on. */
async function recordMinutes(folder, minutes, maxBytes) {
  const recorder = await Recorder.create(`${folder}/`, maxBytes);
  const parser = recordingParser(recorder);
  parser.write(Buffer.from(logOf(START)));
  let mostBytes = 0;
  for (let second = 60; second <= 60 * minutes; second += 60) {
    parser.write(Buffer.from(logOf(fsync(second), line({ second, msg: randomBytes(600).toString("base64") }))));
    parser.rest(true);
    recorder.flush(msAt(second + 1));
    await sleep(5);
    mostBytes = Math.max(mostBytes, bytesIn(folder));
  }
  await recorder.close(msAt(60 * minutes + 1));
  return mostBytes;
}

test("a folder's files give each line once, and --since gives the same without the older ones", async () => {
  const folder = tempFolder();
  await recordMinutes(folder, 60, 150_000);
  expect(readdirSync(folder).length).toBeGreaterThan(2);
  expect(reportOn([folder])).toMatchObject({
    members: [{ name: "cp1", starts: 1, slowFsyncs: { count: 60 } }],
    input: { lines: 125, since: null, notes: [] },
  });
  expect(reportOn([folder, "--since", "5m"]).members).toMatchObject([{ name: "cp1", slowFsyncs: { count: 5 } }]);
  const replayed = JSON.parse(run(["replay", folder, "--speed", "max", "--json"]).stdout.trim().split("\n").at(-1));
  expect(replayed.members).toMatchObject([{ slowFsyncs: { count: 60 } }]);
});

test("the oldest files go, a stranger's stays, and the member is still known", async () => {
  const folder = tempFolder();
  writeFileSync(join(folder, "etcdscope-notes.txt"), "mine");
  expect(await recordMinutes(folder, 200, 80_000)).toBeLessThanOrEqual(80_000);
  expect(readdirSync(folder)).toContain("etcdscope-notes.txt");
  const { members, input } = reportOn([folder]);
  const minutesLeft = Math.round((msAt(200 * 60) - Date.parse(input.since)) / 60_000);
  expect(minutesLeft).toSatisfy((minutes) => minutes > 20 && minutes < 150);
  expect(members).toMatchObject([{ name: "cp1", raft: { role: "leader" }, slowFsyncs: { count: minutesLeft } }]);
});

test.for([
  ["has grown", (log) => appendFileSync(log, logOf(fsync(120))), /was not running/],
  ["was replaced", (log) => writeFileSync(log, logOf(fsync(120))), /were gone when etcdscope started again/],
])("a watch that was killed goes on in its folder, when the log %s", async ([, change, note]) => {
  const log = writeFile(join(tempFolder(), "etcd.log"), logOf(START, fsync(60)));
  const folder = join(tempFolder(), "kept/");
  const recordUntil = async (count) => {
    const watch = startJson(["watch", log, "--record", folder]);
    await watch.waitFor(({ state }) => state === "following");
    const reportSoFar = () => JSON.parse(run(["report", "--json", folder]).stdout || "null");
    const report = await until(
      () => [reportSoFar()].find((found) => found?.members[0].slowFsyncs.count >= count),
      () => "the line was not recorded",
    );
    watch.child.kill("SIGKILL");
    return report;
  };
  await recordUntil(1);
  change(log);
  const { members, input } = await recordUntil(2);
  expect(members).toMatchObject([{ starts: 1, slowFsyncs: { count: 2 } }]);
  expect(input).toMatchObject({
    lines: 7,
    damagedLines: 0,
    notes: expect.arrayContaining([expect.stringMatching(note)]),
  });
});

test("a folder gives its recordings and the logs beside them, and needs no log", async () => {
  const folder = tempFolder();
  await recordMinutes(folder, 2, 1_000_000);
  const fsyncsIn = (path) => reportOn([path]).members.map(({ slowFsyncs }) => slowFsyncs.count);
  writeFile(join(folder, "README.md"), "Kept for the post-mortem.\n");
  expect(fsyncsIn(folder)).toEqual([2]);

  writeFile(join(folder, "etcd.log"), logOf(running(), fsync(500)));
  expect(fsyncsIn(folder)).toEqual([3]);

  const rolling = readdirSync(folder).find((name) => name.endsWith(".rec.gz"));
  renameSync(join(folder, rolling), join(folder, "outage.rec"));
  expect(fsyncsIn(`${folder}/`)).toEqual([3]);
  expect(reportOn([folder]).input.notes.join()).not.toContain("left out");
});
