import { readdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { Recorder } from "../../src/playback/recording/recorder.ts";
import { reportOn, run, startJson } from "../helpers/cli.ts";
import { fixture, folderWith, tempFolder, writeFile } from "../helpers/files.ts";
import { line, logOf, msAt, running, slowFsync } from "../helpers/lines.ts";
import { tarOf } from "../kubernetes/helpers.ts";
import { recordingParser } from "./recorded.ts";

const DEMO = fixture("recordings/demo.rec.gz");
const entries = gunzipSync(readFileSync(DEMO)).toString().trim().split("\n").map(JSON.parse);
const packed = (list, edit = String) => gzipSync(list.map((entry) => `${edit(JSON.stringify(entry))}\n`).join(""));

/** What a watch on that member's own host would have recorded, where the metrics port is the same as on the others. */
function recordedOn(number, edit = String) {
  const isOwn = ({ label }) => label === `cp${number}` || label.endsWith(`:238${number}`);
  const logs = entries.flatMap(({ type, log, stream }) => (type === "log" && isOwn(stream) ? log : []));
  const own = entries.filter(({ type, log, stream }) =>
    stream ? isOwn(stream) : log ? logs.includes(log) : type !== "input" || number === 1,
  );
  return packed(own, (text) =>
    edit(text.replace(`"key":"http://127.0.0.1:238${number}`, '"key":"http://127.0.0.1:2381')),
  );
}

/** A unit's journal has one name on every host, and names no node. */
const asUnit = (text) =>
  text.replace(/"\/var\/log\/pods\/[^"]*"/g, '"etcd.service"').replace(/"origin":"cp\d"/, '"origin":null');

const figuresOf = ({ members, status, incidents }) => ({
  members,
  status,
  incidents: incidents.map(({ cause, member, summary, start, end }) => ({ cause, member, summary, start, end })),
});

describe("recordings that were made on three hosts tell what one watch of all three does", () => {
  const expected = () => figuresOf(reportOn([DEMO]));
  const onEach = (pathOf, edit = String) =>
    Object.fromEntries([1, 2, 3].map((number) => [pathOf(number), recordedOn(number, edit)]));

  test.for([
    ["in a folder", (number) => `cp${number}.rec`, String],
    ["in a folder each", (number) => `cp${number}/var/outage.rec.gz`, String],
    ["of a unit", (number) => `host${number}.rec`, asUnit],
    ["as rolling files", (number) => `cp${number}/etcdscope-000001-20261231T100000Z.rec.gz`, asUnit],
    ["as rolling files in one folder", (number) => `etcdscope-000001-20261231T10000${number}Z.rec.gz`, asUnit],
  ])("%s", ([, pathOf, edit]) => {
    expect(figuresOf(reportOn([folderWith(onEach(pathOf, edit))]))).toEqual(expected());
  });

  test("in an archive, and when they are replayed", async () => {
    const archive = writeFile(
      join(tempFolder(), "all.tar"),
      await tarOf(onEach((number) => `cp${number}.rec`, asUnit)),
    );
    expect(figuresOf(reportOn([archive]))).toEqual(expected());
    const { stdout } = run(["replay", archive, "--speed", "max", "--json"]);
    expect(figuresOf(JSON.parse(stdout.trim().split("\n").at(-1)))).toEqual(expected());
  });
});

test("two watches that ran at once on one host count each measurement once", () => {
  const later = entries.map((entry) => (entry.steadyMs ? { ...entry, steadyMs: entry.steadyMs + 700 } : entry));
  const { data, ...both } = reportOn([folderWith({ "unit.rec": packed(entries), "by-hand.rec": packed(later) })]);
  const one = reportOn([DEMO]);
  expect(figuresOf(both)).toEqual(figuresOf(one));
  expect(data).toEqual(one.data);
});

describe("a second watch on a host counts where the first has no answers", () => {
  const isMetrics = ({ type, probe }) => type === "reply" && probe === "metrics";
  const later = entries.map((entry) => (entry.type === "clock" ? { ...entry, atMs: entry.atMs + 1 } : entry));
  const replies = entries.filter(isMetrics);
  const isEdge = (entry) => replies.slice(0, 3).includes(entry) || replies.slice(-3).includes(entry);

  test.for([
    ["it was paused", entries.filter((entry) => !isMetrics(entry) || isEdge(entry))],
    [
      "it was refused",
      entries.map((entry) => (isMetrics(entry) ? { ...entry, reply: { problem: "connection refused" } } : entry)),
    ],
  ])("%s", ([, first]) => {
    const both = reportOn([folderWith({ "first.rec": packed(first), "second.rec": packed(later) })]);
    expect(figuresOf(both)).toEqual(figuresOf(reportOn([DEMO])));
  });
});

describe("recordings of one log that share no line", () => {
  async function recordingOf(second, lines) {
    const path = join(tempFolder(), "one.rec");
    const recorder = await Recorder.create(path);
    const parser = recordingParser(recorder);
    parser.write(Buffer.from(logOf(lines)));
    parser.end();
    await recorder.close(msAt(second));
    return path;
  }
  const named = (second, id) =>
    line({ second, msg: "published local member to cluster through raft", "local-member-id": id });

  test("are one member's if both name it", async () => {
    const days = [0, 86_400].map((day) =>
      recordingOf(day + 100, [named(day, "a1"), slowFsync({ second: day + 10, tookMs: 1100 })]),
    );
    expect(reportOn(await Promise.all(days)).members).toMatchObject([{ slowFsyncs: { count: 2 } }]);
  });

  test("are kept apart otherwise, so that one host's start does not end another's crash", async () => {
    const crash = line({
      second: 10,
      level: "fatal",
      msg: "failed to save Raft hard state",
      error: "input/output error",
    });
    const { members, incidents } = reportOn([
      await recordingOf(20, [named(0, "a1"), crash]),
      await recordingOf(200, [line({ second: 100, msg: "starting an etcd server" }), named(101, "b2")]),
    ]);
    expect(members).toHaveLength(2);
    expect(incidents).toContainEqual(expect.objectContaining({ cause: "crash", ongoing: true }));
  });
});

test("a rolling folder whose newest file cannot be read is refused, as the older ones would tell a stale state", () => {
  const newer = gzipSync(`${JSON.stringify({ ...entries[0], version: 99 })}\n`);
  const named = (first, second) =>
    folderWith({
      "etcdscope-000001-20261231T100000Z.rec.gz": first,
      "etcdscope-000002-20261231T110000Z.rec.gz": second,
    });
  expect(run(["report", named(packed(entries), newer)])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/version 99/),
  });
  expect(reportOn([named(newer, packed(entries))]).members).toHaveLength(3);
});

test.for([
  ["of a newer version", gzipSync(`${JSON.stringify({ ...entries[0], version: 99 })}\n`), /version 99/],
  ["with a damaged first line", gzipSync(`${JSON.stringify(entries[0]).slice(0, -1)}\n`), /first line is damaged/],
])("a recording %s is left out with a note, unless it was named or is all there is", ([, bytes, why]) => {
  const folder = folderWith({ "etcd.log": logOf(running()), "deep/old.rec": bytes });
  const { members, input } = reportOn([folder]);
  expect(members).toHaveLength(1);
  expect(input).toMatchObject({ damagedLines: 1, notes: expect.arrayContaining([expect.stringMatching(why)]) });
  for (const paths of [["deep"], ["etcd.log", "deep/old.rec"]])
    expect(run(["report", ...paths.map((path) => join(folder, path))])).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(why),
    });
});

test("a recording beside a node's pod logs is read, however deep it lies", () => {
  const folder = folderWith({
    "pods/kube-system_etcd-other_0123456789abcdef0123456789abcdef/etcd/0.log": logOf(running()),
    "home/sre/outage.rec": readFileSync(fixture("recordings/version-1.rec.gz")),
  });
  expect(reportOn([folder]).verdict).toMatchObject({ cause: "slow-disk" });
});

test("an archive of recordings that is cut says so", async () => {
  const whole = await tarOf({ "cp1.rec": recordedOn(1), "notes.bin": Buffer.alloc(200_000, 1) });
  const archive = writeFile(join(tempFolder(), "cut.tar"), whole.subarray(0, -100_000));
  const { input } = reportOn([archive]);
  expect(input.damagedLines).toBeGreaterThan(0);
  expect(input.notes.join()).toContain("cut.tar");
});

describe("rolling folders", () => {
  /** One file for each ten minutes, as the watch is started again that often. */
  async function rollingOf(folder, name) {
    const lines = [line({ msg: "starting an etcd server", name })];
    for (let second = 600; second <= 2400; second += 600) {
      lines.push(
        line({ second: second - 1, msg: `${name} is at work` }),
        slowFsync({ second, tookMs: 1100 + name.length }),
      );
      const recorder = await Recorder.create(`${folder}/`, 1_000_000);
      const parser = recordingParser(recorder);
      parser.write(Buffer.from(logOf(lines)));
      parser.end();
      await recorder.close(msAt(second + 1) + name.length);
    }
    return readdirSync(folder).map((file) => join(folder, file));
  }

  test("the time for which one host's files are gone is not taken for quiet", async () => {
    const folder = tempFolder();
    await rollingOf(join(folder, "a"), "first");
    const [oldest] = await rollingOf(join(folder, "b"), "the-second");
    renameSync(oldest, join(tempFolder(), "gone"));
    const { members, input } = reportOn([folder]);
    expect(members.map(({ name }) => name)).toEqual(["first", "the-second"]);
    expect(input.notes).toContainEqual(expect.stringMatching(/recording of .*\/b does not reach as far back/));
    const recent = reportOn([folder, "--since", "15m"]);
    expect(recent.members).toMatchObject([{ slowFsyncs: { count: 2 } }, { slowFsyncs: { count: 2 } }]);
    expect(recent.input.notes.join()).not.toContain("as far back");
  });

  test("a watch follows the log in the folder that it recorded into before", async () => {
    const folder = folderWith({ "etcd.log": logOf(running()) });
    await rollingOf(folder, "first");
    const watch = startJson(["watch", folder, "--record", `${folder}/`]);
    expect(await watch.waitFor(({ state }) => state === "following")).toMatchObject({ type: "source" });
    watch.child.kill();
  });
});
