import { randomBytes } from "node:crypto";
import { appendFileSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { gunzipSync, gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { Recorder } from "../../src/playback/recording/recorder.ts";
import { pipeLog } from "../../src/sources/pipe.ts";
import { reportOn, run, startJson } from "../helpers/cli.ts";
import { fixture, readFixture, tempFolder, writeFile } from "../helpers/files.ts";
import { line, logOf, running, START_MS, slowFsync, timeAt } from "../helpers/lines.ts";
import { until } from "../helpers/until.ts";
import { replyWithFsyncs, serve } from "../metrics/replies.ts";
import { inMemory, record, recordingParser, reportOnRecording } from "./recorded.ts";

const story = ({ members, incidents, input }) => ({
  members,
  incidents,
  lines: input.lines,
  damaged: input.damagedLines,
});

test.for([
  ...readdirSync(fixture("shapes"))
    .filter((name) => name.endsWith(".log") && !name.startsWith("utf16"))
    .map((name) => `shapes/${name}`),
  "faults/k8s-disk-severe/cp1.log.gz",
])("%s gives the same report from a recording", async (path) => {
  const bytes = readFixture(path);
  const chunks = Array.from({ length: Math.ceil(bytes.length / 333) }, (_, index) =>
    bytes.subarray(333 * index, 333 * (index + 1)),
  );
  const recorded = await record(chunks);
  expect(story(await reportOnRecording(recorded.bytes))).toEqual(story(recorded.live));
});

describe("no secret is stored", () => {
  const record1 = line({
    msg: "authenticated a user",
    token: "hunter2.77",
    request: 'put:<key:"/k" value:"hunter2" >',
  });
  const cut = record1.indexOf("hunter2") + 3;
  const docker = (log) => JSON.stringify({ log, stream: "stderr", time: timeAt(0) });
  test.for([
    ["a plain line", record1],
    [
      "a line that the runtime split",
      `${timeAt(0)} stderr P ${record1.slice(0, cut)}\n${timeAt(0)} stderr F ${record1.slice(cut)}`,
    ],
    ["a line that Docker split", `${docker(record1.slice(0, cut))}\n${docker(`${record1.slice(cut)}\n`)}`],
    ["a journal entry", JSON.stringify({ MESSAGE: record1 })],
    ["a journal entry in bytes", JSON.stringify({ MESSAGE: [...Buffer.from(record1)] })],
    ["a logrus message", `time="${timeAt(0)}" level=info msg=${JSON.stringify(record1)} component=etcd`],
    [
      "an audit event's body",
      JSON.stringify({
        apiVersion: "audit.k8s.io/v1",
        stage: "ResponseComplete",
        requestURI: "/api/v1/namespaces/a/secrets",
        verb: "create",
        requestObject: { data: { key: "hunter2" } },
        requestReceivedTimestamp: timeAt(0),
        stageTimestamp: timeAt(1),
      }),
    ],
    ["a CSV export", `time,message\n${timeAt(0)},"${record1.replaceAll('"', '""')}"`],
    ["a line that a terminal wrapped", record1.match(/.{1,40}/g).join("\n")],
    ["another program's line", `Mar  4 10:15:00 cp1 etcd[1]: ${record1}\nMar  4 10:15:01 cp1 sh[2]: + login hunter2`],
  ])("in %s", async ([, text]) => {
    const stored = gunzipSync((await record([...`${text}\n`])).bytes).toString();
    expect(stored).toMatch(/authenticated a user|verb/);
    expect(stored).not.toMatch(/hun|ter2|104,117,110/);
  });
});

test("the bytes that repeat another file are left out, and the lines keep their numbers", async () => {
  const [repeated, own] = [
    line({ msg: "login", password: "a long password, which masking would shorten" }),
    slowFsync({ second: 5, tookMs: 2000 }),
  ];
  const { bytes } = await record([logOf(repeated, own)], { ...pipeLog("etcd.log"), skipBytes: repeated.length + 1 });
  expect(await reportOnRecording(bytes)).toMatchObject({
    input: { lines: 1 },
    incidents: [{ evidence: [{ line: 2 }] }],
  });
});

test.for(["/app/secret=db", "/app/password=x y", "/app/session:token:", "/app/value:", "/a/Bearer b", "/a&lt;b"])(
  "the key %s is recorded as it is",
  async (key) => {
    const { bytes, live } = await record([
      logOf(
        line({ level: "warn", msg: "apply request took too long", took: "2s", request: `key:"${key}" ` }),
        line({ second: 9, msg: "trace[1] range", duration: "3s", detail: `{range_begin:${key}; range_end:; }` }),
      ),
    ]);
    expect(live.members[0].worstKeys).toMatchObject([{ key, count: 2 }]);
    expect(story(await reportOnRecording(bytes))).toEqual(story(live));
  },
);

test.for([
  [{ failsAfter: 20_000 }, /its disk is full/, "ends early"],
  [{ maxBytes: 20_000 }, /its limit of 20kB/, "reached its limit"],
])("%j stops the recording with a notice, and what came before opens", async ([limits, notice, note]) => {
  const { recorder, bytes } = inMemory(limits);
  const sink = recordingParser(recorder);
  for (let second = 1; second <= 40; second++) {
    sink.write(
      Buffer.from(
        logOf(slowFsync({ second, tookMs: 1200 }), line({ second, msg: randomBytes(1000).toString("base64") })),
      ),
    );
    recorder.flush(START_MS + 1000 * second);
    await sleep(2);
  }
  await recorder.close(START_MS);
  expect(recorder.notices).toEqual([expect.stringMatching(notice)]);
  expect(bytes().length).toBeLessThanOrEqual(20_000);
  const { members, input } = await reportOnRecording(bytes());
  expect(members[0].slowFsyncs.count).toBeGreaterThan(0);
  expect(input.notes.join()).toContain(note);
});

describe("watch --record", () => {
  async function recording(lines = running(), args = []) {
    const folder = tempFolder();
    const [log, path] = [writeFile(join(folder, "etcd.log"), logOf(lines)), join(folder, "incident.rec.gz")];
    const watch = startJson(["watch", log, "--record", path, ...args]);
    await watch.waitFor(({ state }) => state === "following");
    return { log, path, watch };
  }

  test("gives report and replay what was seen live, metrics included", async () => {
    const fsyncs = [];
    const server = await serve((response) => response.end(replyWithFsyncs(fsyncs.push(300, 300) && fsyncs)));
    const { path, watch } = await recording(running(), ["--metrics-url", server.url]);
    await watch.waitFor(({ cause }) => cause === "slow-disk");
    const live = story(await watch.stop());
    expect(statSync(path).mode & 0o777).toBe(0o600);
    expect(story(reportOn([path]))).toEqual(live);
    expect(story(reportOn([], { input: readFileSync(path) }))).toEqual(live);
    const replayed = run(["replay", path, "--speed", "max", "--json"]).stdout.trim().split("\n").at(-1);
    expect(story(JSON.parse(replayed))).toEqual(live);
    expect(run(["watch", path])).toMatchObject({ status: 2, stderr: expect.stringContaining("etcdscope replay") });
  });

  test("opens after SIGKILL", async () => {
    const { log, path, watch } = await recording();
    const sizeBefore = await until(
      () => statSync(path).size > 100 && statSync(path).size,
      () => "nothing was written",
    );
    appendFileSync(log, logOf(slowFsync({ second: 5, tookMs: 1500 })));
    await watch.waitFor(({ cause }) => cause === "slow-disk");
    await until(
      () => statSync(path).size > sizeBefore + 60,
      () => "the line was not written",
    );
    watch.child.kill("SIGKILL");
    expect(reportOn([path])).toMatchObject({
      verdict: { cause: "slow-disk" },
      input: { notes: [expect.stringContaining("ends early")] },
    });
  });

  test("warns if it is on etcd's own disk", async () => {
    const { watch } = await recording([line({ msg: "starting an etcd server", "data-dir": tempFolder() })]);
    expect((await watch.waitFor(({ source }) => source === "recording")).message).toContain("on etcd's own disk");
  });

  test("never overwrites a file", () => {
    const log = writeFile(join(tempFolder(), "etcd.log"), logOf(running()));
    expect(run(["watch", log, "--record", log])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("never overwritten"),
    });
    expect(readFileSync(log, "utf8")).toBe(logOf(running()));
  });
});

test("a history longer than the backlog may be is compressed without waiting for the disk", async () => {
  const chunks = [];
  let wake = () => {};
  const awake = new Promise((resolve) => {
    wake = resolve;
  });
  const output = { writeFile: (chunk) => awake.then(() => chunks.push(chunk)), close: async () => {} };
  const recorder = new Recorder("test.rec", output);
  const sink = recordingParser(recorder);
  const megabyte = Buffer.from(logOf(line({ msg: "#".repeat(100_000) })).repeat(10));
  for (let count = 0; count < 160; count++) {
    sink.write(megabyte);
    sink.rest(false);
    await sleep(0);
  }
  wake();
  await recorder.close(0);
  expect(recorder.notices).toEqual([]);
  expect(gunzipSync(Buffer.concat(chunks)).length).toBeGreaterThan(160_000_000);
});

test("a newer version is refused", () => {
  const path = writeFile(
    join(tempFolder(), "new.gz"),
    gzipSync('{"format":"etcdscope-recording","version":99}\n{"type":"x"}\n'),
  );
  expect(run(["report", path])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/version 99.*use a newer etcdscope/),
  });
});

test("entries of a type or probe that a later release adds are passed over", async () => {
  const stored = gunzipSync((await record([logOf(running())])).bytes);
  const later = `${stored}{"type":"bookmark"}\n{"type":"reply","probe":"network"}\n`;
  expect((await reportOnRecording(gzipSync(later))).input).toMatchObject({ damagedLines: 0, notes: [] });
});

test("the output of --json is refused, with the way to make a recording", () => {
  const { stdout } = run(["replay", fixture("shapes/zap-json.log"), "--speed", "max", "--json"]);
  const refusal = { status: 2, stderr: expect.stringContaining("watch --record FILE") };
  expect(run(["report", writeFile(join(tempFolder(), "out.jsonl"), stdout)])).toMatchObject(refusal);
  for (const command of ["replay", "watch"]) expect(run([command], { input: stdout })).toMatchObject(refusal);
});

test("a recording is never taken for a log", () => {
  const [folder, input] = [tempFolder(), readFileSync(fixture("recordings/version-1.rec.gz"))];
  writeFile(join(folder, "etcd.log.gz"), input);
  expect(reportOn([folder])).toEqual(reportOn([join(folder, "etcd.log.gz")]));
  expect(run(["watch", folder])).toMatchObject({ status: 2, stderr: expect.stringContaining("cannot be followed") });
  expect(run(["watch"], { input })).toMatchObject({ status: 2, stderr: expect.stringContaining("is a recording") });
});

describe("each line counts once", () => {
  const lines = [...running(), ...Array.from({ length: 30 }, (_, at) => slowFsync({ second: 5 + at, tookMs: 1200 }))];
  async function reportOnParts(...parts) {
    const folder = tempFolder();
    const paths = [];
    for (const [kind, from, to] of parts) {
      const text = logOf(lines.slice(from, to));
      paths.push(
        writeFile(join(folder, `${paths.length}.${kind}`), kind === "rec" ? (await record([text])).bytes : text),
      );
    }
    const { members, input } = reportOn(paths);
    return [members.map(({ slowFsyncs }) => slowFsyncs.count), input.lines];
  }
  test.for([
    ["a recording and the same log", ["rec", 0], ["txt", 0]],
    ["a recording and a log that goes on", ["rec", 0, -10], ["txt", -20]],
    ["a recording within a log", ["rec", -20, -10], ["txt", 0]],
    ["a recording that goes on from a log", ["rec", -20], ["txt", 0, -19]],
    ["three recordings that overlap", ["rec", -8], ["rec", 0, -15], ["rec", -20, -5]],
  ])("in %s", async ([, ...parts]) => {
    expect(await reportOnParts(...parts)).toEqual([[30], lines.length]);
  });
});
