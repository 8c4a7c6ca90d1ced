import { readFileSync } from "node:fs";
import { Readable } from "node:stream";
import { gunzipSync, gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { diagnose } from "../../src/diagnose/diagnose.ts";
import { readRecording } from "../../src/playback/recording/read.ts";
import { Playhead } from "../../src/playback/replay/playhead.ts";
import { InputError } from "../../src/sources/errors.ts";
import { ALL_TIME } from "../../src/store/state.ts";
import { reportOf } from "../diagnose/diagnosing.ts";
import { reportOn, run } from "../helpers/cli.ts";
import { fixture } from "../helpers/files.ts";
import { reportOnRecording } from "./recorded.ts";

/** Every release must go on reading this file, so it is never made anew. */
const PATH = fixture("recordings/version-1.rec.gz");
const STORED = readFileSync(PATH);

test("the version 1 sample gives what was seen live", () => {
  const { verdict, incidents, members, status, input } = reportOn([PATH]);
  expect(verdict).toMatchObject({ cause: "slow-disk", severity: "warning", member: "9e80988e833ccb43" });
  expect(incidents.find(({ cause }) => cause === "slow-disk")).toMatchObject({
    ongoing: false,
    culprits: [{ name: "dd", pid: 133, detail: "wrote 387MB/s to vda in 8 processes" }],
  });
  expect(members).toMatchObject([
    { slowFsyncs: { count: 8 }, host: { disk: "vda" } },
    { metrics: { role: "leader" } },
    {},
  ]);
  expect([status, input]).toMatchObject([{ state: "ok", votersUp: 3, canLose: 1 }, { damagedLines: 0 }]);
});

test("--until cuts the probes' replies too, and a span counts from the recording's end", () => {
  expect(reportOn([PATH, "--until", "2026-12-26T10:59:10Z"]).verdict.severity).toBe("info");
  expect(reportOn([PATH, "--since", "10s"]).incidents).toEqual([]);
});

test("a replay names the process", () => {
  expect(run(["replay", PATH, "--speed", "max"]).stdout).toMatch(/slow disk on cp1.*dd \(pid 133\)/s);
});

test("seeking back gives the state that playing to that point gave", async () => {
  const { logs, events, startMs } = await readRecording("sample", Readable.from([STORED]));
  const playhead = new Playhead([...logs, events], ALL_TIME);
  const reportAt = async (atMs) => {
    await playhead.rewindFor(atMs);
    await playhead.advance(atMs, () => false);
    return reportOf(playhead.state);
  };
  const during = await reportAt(startMs + 35_000);
  expect(during.incidents.at(-1)).toMatchObject({ ongoing: true, culprits: [{ name: "dd" }] });
  await reportAt(Number.POSITIVE_INFINITY);
  expect(diagnose(playhead.state).status.state).toBe("ok");
  expect(await reportAt(startMs + 35_000)).toEqual(during);
});

/** Null if it is refused, which bad input may be. */
async function reportOrRefusal(bytes) {
  const report = await reportOnRecording(bytes).catch((error) => {
    if (error instanceof InputError) return null;
    throw error;
  });
  JSON.stringify(report, (name, value) => {
    if (typeof value === "number") expect(Number.isFinite(value), name).toBe(true);
    return value;
  });
  return report;
}

const check = (...property) => fc.assert(fc.asyncProperty(...property), { seed: 2379, numRuns: 25 });

test("a recording that is cut, or has a changed byte, is refused or says that it is damaged", () =>
  check(fc.nat(STORED.length - 11), fc.boolean(), async (offset, isCut) => {
    // The first ten bytes are gzip's header, of which the time and the system's name are not checked.
    const bytes = Buffer.from(STORED.subarray(0, isCut ? offset + 10 : undefined));
    if (!isCut) bytes[offset + 10] ^= 0x55;
    expect((await reportOrRefusal(bytes))?.input.damagedLines ?? 1).toBeGreaterThan(0);
  }));

test("changed entries never throw, and never hide the incident without a word", () => {
  const text = gunzipSync(STORED).toString();
  const damage = fc.constantFrom(...'"\\{}[]:,\n9-', "", "1e999", "99999999999999999999", "null");
  return check(
    fc.array(fc.tuple(fc.nat(text.length), fc.nat(12), damage), { minLength: 20, maxLength: 200 }),
    async (edits) => {
      const changed = edits.reduce(
        (all, [at, length, added]) => all.slice(0, at) + added + all.slice(at + length),
        text,
      );
      const report = await reportOrRefusal(gzipSync(changed, { level: 1 }));
      if (report?.verdict.severity === "none") expect(report.input.damagedLines).toBeGreaterThan(0);
    },
  );
});
