import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { reportOn, run, startJson } from "../helpers/cli.ts";
import { fixture } from "../helpers/files.ts";

const logsIn = (folder) =>
  readdirSync(fixture(folder))
    .filter((name) => name.endsWith(".gz"))
    .map((name) => fixture(`${folder}/${name}`));

test.each([
  ["one member", logsIn("faults/k8s-disk-severe")],
  ["three members", logsIn("faults/disk-leader")],
  ["overlapping faults", logsIn("overlapping/run-1")],
  ["a pod's restarts", [fixture("startup/kill-loop")]],
  ["a newest-first export", [fixture("shapes/csv-export.log")]],
])("watch, replay and report agree on %s", async (_, sources) => {
  const { input, members, verdict, incidents, status } = reportOn(sources);
  const slowRequests = members.reduce((sum, member) => sum + member.slowRequests.count, 0);
  const requestsIn = (objects) => objects.filter(({ type }) => type === "request");

  const { stdout } = run(["replay", ...sources, "--speed", "max", "--json"]);
  const replayed = stdout
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(replayed.at(-1)).toMatchObject({ type: "report", input, members, verdict, incidents, status });
  expect(requestsIn(replayed)).toHaveLength(slowRequests);

  const watch = startJson(["watch", ...sources]);
  await watch.waitFor(({ state }) => state === "following");
  // A watch judges at the wall clock's time, by when a stall is over and a loop has ended.
  const watched = await watch.stop();
  const told = (some) => some.map(({ cause, member, severity, start }) => ({ cause, member, severity, start }));
  expect(watched).toMatchObject({
    input,
    members,
    verdict: { cause: verdict.cause },
    status: { voters: status.voters, votersUp: status.votersUp },
  });
  expect(told(watched.incidents)).toEqual(told(incidents));
  expect(requestsIn(watch.objects)).toHaveLength(slowRequests);
});
