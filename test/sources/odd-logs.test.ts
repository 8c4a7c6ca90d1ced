import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { readSources } from "../../src/playback/read-all.ts";
import { DisconnectedError } from "../../src/sources/errors.ts";
import { reportOn, run, startJson } from "../helpers/cli.ts";
import { tempFolder, writeFile } from "../helpers/files.ts";
import { logOf, quiet, slowFsync } from "../helpers/lines.ts";

const FSYNCS = [2, 4, 6].map((second) => slowFsync({ second, tookMs: 1900 }));
const fileOf = (content) => writeFile(join(tempFolder(), "etcd.log"), content);

test("after the clock is set back, a span counts from the last line", () => {
  const ahead = Array.from({ length: 40 }, (_, index) => quiet(8 * 3600 + index));
  expect(reportOn(["--since", "10m", fileOf(logOf(ahead, FSYNCS))]).members[0].slowFsyncs.count).toBe(3);
});

test.each([
  ["UTC", 0],
  ["Etc/GMT+8", -8],
])("a followed syslog is of this year, in the host's zone: %s", async (zone, hours) => {
  const [, day, month, , time] = new Date(Date.now() + hours * 3_600_000 - 5000).toUTCString().split(" ");
  const syslog = fileOf(`${month} ${day} ${time} cp1 etcd[7]: sync duration of 2.5s, expected less than 1s\n`);
  const watch = startJson(["watch", "--since", "1h", syslog], { env: { TZ: zone } });
  await watch.waitFor(({ state }) => state === "following");
  expect((await watch.stop()).members[0].slowFsyncs.count).toBe(1);
});

test("a host that drops out does not take the other's log with it", async () => {
  const stream = { key: "good", label: "good", origin: null, host: "good" };
  const dying = { readOnce: () => Promise.reject(new DisconnectedError("dying: disconnected (reset)")) };
  const good = {
    async readOnce(receiver) {
      const sink = receiver.open({ name: "good", stream, named: true });
      sink.write(Buffer.from(logOf(FSYNCS)));
      sink.end();
    },
  };
  const events = [];
  await readSources([dying, good], (event) => events.push(event));
  expect(events.filter(({ type }) => type === "line")).toHaveLength(3);
  expect(events.flatMap(({ type, message }) => (type === "gap" ? message : []))).toEqual([
    expect.stringMatching(/^dying: .*not read/),
  ]);
  await expect(readSources([dying], () => {})).rejects.toThrow("disconnected");
});

const repeated = (text, millions) => Buffer.concat(Array(millions).fill(gzipSync(text.repeat(1e6))));

test.each(["\n", "\r\n"])("twenty million lines of %j are counted", (text) => {
  const { input, members } = reportOn([fileOf(Buffer.concat([repeated(text, 20), gzipSync(logOf(FSYNCS))]))]);
  expect(input).toMatchObject({ lines: 20e6 + 3, skippedLines: 20e6 });
  expect(members[0].slowFsyncs.count).toBe(3);
});

test("hundreds of millions of very short lines are refused after the first million", () => {
  const { status, stderr } = run(["report", fileOf(Buffer.concat([gzipSync(logOf(FSYNCS)), repeated("x\n", 200)]))], {
    timeout: 60_000,
  });
  expect({ status, stderr }).toEqual({ status: 2, stderr: expect.stringContaining("under 16 bytes") });
});
