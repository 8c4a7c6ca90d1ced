import { expect, test } from "vitest";
import { version } from "../../package.json";
import { checkOptions } from "../../src/cli/options.ts";
import { reportOn, run } from "../helpers/cli.ts";
import { fixture, readFixture } from "../helpers/files.ts";

const LOG = fixture("shapes/zap-json.log");

test.each([
  ["10m", { agoMs: 600_000 }],
  ["1d12h", { agoMs: 129_600_000 }],
  ["2025-03-04", { atMs: Date.UTC(2025, 2, 4) }],
  ["2025-03-04 10:15", { atMs: Date.UTC(2025, 2, 4, 10, 15) }],
  ["2025-03-04T11:15:20.5+01:00", { atMs: Date.UTC(2025, 2, 4, 10, 15, 20, 500) }],
])("--since %s", (since, expected) => expect(checkOptions({ since }).since).toEqual(expected));

test.each([
  ...["", "10", "yesterday", "2025-02-30", "2025-03-04T10:15+25:00", "99999999999d"].map((since) => [
    { since },
    "--since takes an ISO time",
  ]),
  [{ failOn: "error" }, "--fail-on takes info, warning or critical"],
  [{ speed: "-1" }, "--speed takes"],
  [{ leaseDeadline: "0s" }, "--lease-deadline takes"],
  [{ metricsUrl: ["ftp://localhost"] }, "--metrics-url takes"],
  [{ json: true, markdown: true }, "cannot be combined"],
  [{ sudo: true }, "--sudo applies to --ssh"],
])("%j is refused", (options, message) => expect(() => checkOptions(options)).toThrow(message));

test("--since and --until choose what is counted, and earlier lines still name the member", () => {
  const { members } = reportOn([LOG, "--since", "2025-03-04T10:15:15Z", "--until", "2025-03-04T10:15:25Z"]);
  expect(members).toMatchObject([{ name: "cp-a", raft: { term: 4 }, slowRequests: { count: 1, maxMs: 1500 } }]);
});

test("a span counts back from a capture's last line", () => {
  const { members } = reportOn(["--since", "15s"], { input: readFixture("shapes/zap-json.log") });
  expect(members[0].slowRequests).toEqual({ count: 1, maxMs: 750 });
});

test("a --since after the last line is pointed out", () => {
  expect(reportOn([LOG, "--since", "2025-03-05"]).input.notes).toEqual([expect.stringMatching(/^No line was counted/)]);
});

test.each([
  ["info", 1],
  ["warning", 1],
  ["critical", 0],
])("--fail-on %s, given a warning, exits with %d after the report", (severity, status) => {
  expect(run(["report", LOG, "--fail-on", severity])).toMatchObject({
    status,
    stdout: expect.stringMatching(/^WARNING: slow disk/),
    stderr: "",
  });
});

test("--version", () => expect(run(["--version"])).toMatchObject({ status: 0, stdout: `${version}\n` }));

test.each([
  [["--help"], /watch.*replay.*report.*demo.*Exit codes/s],
  [["report", "--help"], /--fail-on.*--since.*Examples/s],
])("%j", (args, text) => expect(run(args)).toMatchObject({ status: 0, stdout: expect.stringMatching(text) }));
