import { expect, test } from "vitest";
import wrapAnsi from "wrap-ansi";
import { logOf, quiet } from "../helpers/lines.ts";
import { reportOf } from "../helpers/parse.ts";
import { linesOf } from "../helpers/story.ts";

const json = JSON.stringify;
const LINES = linesOf("faults/k8s-disk-severe/cp1.log.gz")
  .filter((line) => line.startsWith("{"))
  .slice(0, 250);
const LOG = logOf(LINES);
const RECORDS = LINES.map((line) => JSON.parse(line));
const figuresOf = ({ members }) => members.map(({ slowRequests, slowFsyncs }) => ({ slowRequests, slowFsyncs }));
const WHOLE = figuresOf(reportOf(LOG));

test.each(
  Object.entries({
    "one field of an object": json({ changed: true, stdout: LOG }),
    "one field of an indented object": json({ rc: 0, stdout: LOG }, null, 2),
    "the message of an envelope": json({ body: LOG }),
    "HTML's names for characters": LOG.replaceAll("<", "&lt;").replaceAll(">", "&gt;").replaceAll('"', "&quot;"),
    "an indented array": json(RECORDS, null, 2),
    "an array of envelopes, newest first": json(
      RECORDS.map((record) => ({ "@timestamp": record.ts, "@message": record })).reverse(),
      null,
      4,
    ),
    "coloured and indented records": RECORDS.map((record) =>
      json(record, null, 2).replace(/^.*$/gm, "    \u001b[1;39m$&\u001b[0m"),
    ).join("\n"),
  }),
)("a log saved as %s is read whole", (_, text) => {
  const report = reportOf(text);
  expect(WHOLE[0].slowFsyncs.count).toBeGreaterThan(0);
  expect(figuresOf(report)).toEqual(WHOLE);
  expect(report.input.damagedLines).toBe(0);
});

test.each(
  Object.entries({
    "wrapped at spaces": wrapAnsi(LOG, 100),
    "without its backslashes": LOG.replaceAll('\\"', '"'),
    "with typographic quotes": LOG.replace(/"(.*?)"/g, "“$1”"),
    "with single quotes": LOG.replaceAll('"', "'"),
    "without the ends of its lines": LOG.replace(/^(.{150}).*$/gm, "$1"),
    "without the starts of its lines": LOG.replace(/^.{150}/gm, ""),
    "quoted in a mail, and wrapped": wrapAnsi(LOG, 72, { hard: true }).replace(/^/gm, "> "),
  }),
)("a log that is %s counts as damaged, even after whole lines", (_, text) => {
  const { input } = reportOf(logOf(LINES.slice(0, 3)) + text);
  expect(input.damagedLines).toBeGreaterThan(LINES.length / 4);
});

test("talk about etcd's messages is no damage", () => {
  const { input } = reportOf(logOf(['$ grep "took too long" etcd.log', "we saw slow fdatasync twice", ...LINES]));
  expect(input).toMatchObject({ damagedLines: 0, skippedLines: 2 });
});

test.for(["", "2025-03-04T10:00:30Z\t"])(
  "a panic at the top of a newest-first export is etcd's, after %j",
  (prefix) => {
    const running = Array.from({ length: 30 }, (_, second) => quiet(second));
    const panic = ["panic: runtime error", "", "goroutine 9 [running]:", "main.run(0x1, {0x2?})", "\tmain.go:7 +0x5a"];
    const { incidents } = reportOf(logOf([...running, ...panic.map((text) => prefix + text)].reverse()));
    expect(incidents).toMatchObject([{ cause: "crash", start: expect.stringMatching(/T10:00:(?:29|30)/) }]);
  },
);
