import { readdirSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { InputError } from "../../src/sources/errors.ts";
import { fixture, readFixture } from "../helpers/files.ts";
import { logOf } from "../helpers/lines.ts";
import { decoded, reportOf, stateOf } from "../helpers/parse.ts";
import { CAPNSLOG_STORY, CONSOLE_STORY, linesOf } from "../helpers/story.ts";

const check = (numRuns, ...property) => fc.assert(fc.property(...property), { seed: 2379, numRuns });

const SHAPES = readdirSync(fixture("shapes"))
  .filter((name) => name.endsWith(".log") && !name.startsWith("utf16"))
  .map((name) => readFixture(`shapes/${name}`));
const logsIn = (run) =>
  readdirSync(fixture(`faults/${run}`))
    .filter((name) => name.endsWith(".log.gz"))
    .map((name) => linesOf(`faults/${run}/${name}`));
const RECORDINGS = ["k8s-disk-severe", "leader-kill", "nospace", "v34-capnslog-leader-kill"].flatMap(logsIn);

test("any chunking of the bytes gives the same state", () => {
  const logs = fc.constantFrom(...SHAPES, Buffer.from(logOf(RECORDINGS[0].slice(0, 150))));
  check(200, logs, fc.array(fc.integer({ min: 1, max: 700 }), { minLength: 1 }), (bytes, sizes) => {
    const chunks = [];
    for (let at = 0; at < bytes.length; at += chunks.at(-1).length)
      chunks.push(bytes.subarray(at, at + sizes[chunks.length % sizes.length]));
    expect(stateOf(chunks)).toEqual(stateOf(bytes));
  });
});

describe("nothing but a refusal of binary or mixed input is thrown, and every figure is a number", () => {
  function expectSound(bytes) {
    let report = null;
    try {
      report = reportOf(bytes);
    } catch (error) {
      if (error instanceof InputError && /binary|mixes the lines/.test(error.message)) return;
      throw error;
    }
    JSON.stringify(report, (name, value) => {
      if (typeof value === "number" && !Number.isFinite(value)) throw new Error(`${name} is ${value}`);
      return value;
    });
    expect(report.input.skippedLines).toBeLessThanOrEqual(report.input.lines);
  }
  const damage = fc.oneof(
    fc.string({ unit: "binary", maxLength: 4 }),
    fc.constantFrom(...'"\\{}[]:,\n\r\0 9-', "1e999", "99999999999999999999", "null", " stderr P "),
  );
  const edits = fc.array(fc.tuple(fc.nat(), fc.nat(12), damage), { minLength: 1, maxLength: 60, size: "max" });
  const edited = (text, changes) =>
    changes.reduce((so, [at, cut, put]) => so.slice(0, at % so.length) + put + so.slice((at % so.length) + cut), text);

  test("for random bytes, alone or after a log's opening", () => {
    const openings = fc.constantFrom(Buffer.alloc(0), ...SHAPES);
    check(200, openings, fc.uint8Array({ maxLength: 2000, size: "max" }), (opening, bytes) =>
      expectSound(Buffer.concat([opening, bytes])),
    );
  });

  test("for damaged wrappers", () => {
    check(400, fc.constantFrom(...SHAPES), edits, (bytes, changes) => expectSound(edited(bytes.toString(), changes)));
  });

  test("for real lines, damaged and out of order", () => {
    const lines = RECORDINGS.flat();
    const stretches = fc.array(fc.nat(lines.length - 1), { minLength: 1, maxLength: 8 });
    check(200, stretches, edits, (starts, changes) =>
      expectSound(edited(logOf(starts.flatMap((start) => lines.slice(start, start + 15))), changes)),
    );
  });
});

test("other line ends, encodings and spacing give the same findings", async () => {
  const utf16 = (text) => Buffer.from(text, "utf16le");
  const encodings = fc.constantFrom(
    (text) => Buffer.from(text),
    (text) => Buffer.from(`\ufeff${text}`),
    (text) => Buffer.from(text, "latin1"),
    (text) => Buffer.from(Buffer.from(text).toString("latin1")),
    (text) => utf16(`\ufeff${text}`),
    (text) => utf16(`\ufeff${text}`).swap16(),
  );
  const spacings = fc.constantFrom(
    (line) => line,
    (line) => `  ${line}`,
    (line) => `\t${line} \t`,
    (line) => line.replaceAll("\t", "    "),
  );
  const lineEnds = fc.constantFrom("\n", "\r\n", "\r", "\r\r\n", "\n\n");
  const logs = fc.constantFrom(RECORDINGS[0].slice(0, 150), CAPNSLOG_STORY, CONSOLE_STORY, linesOf("shapes/cri.log"));
  const findings = (bytes) => {
    const { members, verdict, input } = reportOf(bytes);
    return { members, verdict, damagedLines: input.damagedLines };
  };
  const property = fc.asyncProperty(
    logs,
    encodings,
    spacings,
    lineEnds,
    fc.boolean(),
    async (lines, encode, space, lineEnd, endsLast) => {
      const saved = encode(lines.map(space).join(lineEnd) + (endsLast ? lineEnd : ""));
      expect(findings(await decoded(saved.subarray(0, 1), saved.subarray(1, 99), saved.subarray(99)))).toEqual(
        findings(logOf(lines)),
      );
    },
  );
  await fc.assert(property, { seed: 2379, numRuns: 200 });
});
