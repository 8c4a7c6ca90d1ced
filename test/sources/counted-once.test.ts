import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { klogHeader, klogTime } from "../../src/parse/formats/klog.ts";
import { fileCaptures } from "../../src/sources/capture.ts";
import { localFiles } from "../../src/sources/files/local-files.ts";
import { pathLocator } from "../../src/sources/locate/paths.ts";
import { reportOn, run } from "../helpers/cli.ts";
import { tempFolder, writeFile } from "../helpers/files.ts";
import { line, logOf, running, slowFsync } from "../helpers/lines.ts";
import { eventsOf } from "../helpers/parse.ts";

const fsyncs = (...seconds) => seconds.map((second) => slowFsync({ second, tookMs: 1200 + second }));
const fsyncCount = ({ members }) => members.reduce((sum, member) => sum + member.slowFsyncs.count, 0);

test.for([
  ["two hosts' logs", logOf(fsyncs(1, 2, 3)), logOf(fsyncs(7, 8)), 5],
  ["one log and its later copy", logOf(running(), fsyncs(1, 2, 3)), logOf(running(), fsyncs(1, 2, 3, 4)), 4],
])("a tar holds %s under one name", ([, first, second, count]) => {
  const cwd = tempFolder();
  for (const text of [first, second]) {
    writeFile(join(cwd, "etcd.log"), text);
    execFileSync("tar", ["-rf", "all.tar", "etcd.log"], { cwd });
  }
  expect(fsyncCount(reportOn([join(cwd, "all.tar")]))).toBe(count);
});

test("a zip entry that cannot be unpacked is named, and the others are read", () => {
  const cwd = tempFolder();
  writeFile(join(cwd, "etcd.log"), logOf(fsyncs(1)));
  const script =
    "import zipfile as z\nwith z.ZipFile('a.zip', 'w') as f: f.write('etcd.log'); f.write('etcd.log', 'cp2.log', z.ZIP_BZIP2)";
  execFileSync("python3", ["-c", script], { cwd });
  const report = reportOn([join(cwd, "a.zip")]);
  expect([fsyncCount(report), report.input.notes]).toEqual([1, [expect.stringContaining("cp2.log")]]);
});

test("members' lines in turn are refused with the fix, and members one after another are read", () => {
  const logFor = (ids) => logOf(ids.map((id, second) => line({ second, msg: `${id} became follower at term 2` })));
  const mixed = run(["report"], { input: logFor(["a1", "b2", "a1", "b2", "a1"]) });
  expect(mixed).toMatchObject({ status: 2, stderr: expect.stringContaining("--prefix") });
  expect(reportOn([], { input: logFor(["a1", "a1", "b2", "b2", "a1"]) }).members).toHaveLength(2);
});

test("a named log says that its rotations were not read", () => {
  const log = writeFile(join(tempFolder(), "etcd.log"), logOf(fsyncs(5)));
  writeFile(`${log}.1`, logOf(fsyncs(1)));
  expect(reportOn([log]).input.notes).toEqual([expect.stringContaining("etcd.log.1")]);
  expect(reportOn([log, `${log}.1`]).input.notes).toEqual([]);
});

test.for([
  ["Feb 28 23:55", "2027-02-28T23:55:00Z", "Mar 01 00:03", "2027-03-01T00:03:00Z"],
  ["Feb 28 23:55", "2028-02-28T23:55:00Z", "Mar 01 00:03", "2028-03-01T00:03:00Z"],
  ["Dec 31 23:55", "2026-12-31T23:55:00Z", "Jan 01 00:03", "2027-01-01T00:03:00Z"],
  ["Jan 01 00:55", "2026-12-31T23:55:00Z", "Jan 01 01:03", "2027-01-01T00:03:00Z"],
])("after %s, which was %s, systemd's %s is %s", ([before, ts, after, expected]) => {
  const events = eventsOf(
    logOf(
      `${before}:00 cp1 etcd[7]: ${line({ msg: "compact tree index", ts })}`,
      `${after}:00 cp1 systemd[1]: etcd.service: Main process exited, code=killed, status=9/KILL`,
    ),
  );
  expect(events.findLast(({ type }) => type === "line").atMs).toBe(Date.parse(expected));
});

test("a syslog that was rotated at New Year goes on in the next year", () => {
  const folder = tempFolder();
  const sync = "cp1 etcd[7]: sync duration of 2.5s, expected less than 1s";
  writeFile(join(folder, "syslog.1"), logOf(`Dec 31 23:00:00 ${sync}`));
  writeFile(join(folder, "syslog"), logOf(`Jan  1 01:00:00 ${sync}`));
  const [{ firstLine, lastLine }] = reportOn([folder]).members;
  expect(Date.parse(lastLine) - Date.parse(firstLine)).toBe(2 * 3_600_000);
});

test("klog's lines take the zone that etcd's log had at their time", async () => {
  const folder = tempFolder();
  const times = ["03-01T12:00:00+0100", "03-29T01:59:00+0100", "03-29T03:01:00+0200", "10-24T12:00:00+0200"];
  const later = ["10-25T12:00:00+0100", "12-20T12:00:00+0100"];
  const lines = [...times, ...later].map((time) => line({ msg: "compact tree index", ts: `2026-${time}` }));
  writeFile(join(folder, "etcd.log"), logOf(lines));
  const klog = writeFile(join(folder, "kube-scheduler.log"), "I0302 12:00:00.000000       1 a.go:1] x\n");
  const { clock } = (await fileCaptures(localFiles, [await pathLocator(localFiles, folder)])).at(-1).log;
  const timeOn = (day) => new Date(klogTime(klogHeader(readFileSync(klog, "utf8").replace("0302", day)), clock));
  expect(["0302", "0701", "1026"].map((day) => timeOn(day).toISOString().slice(0, 13))).toEqual([
    "2026-03-02T11",
    "2026-07-01T10",
    "2026-10-26T11",
  ]);
});
