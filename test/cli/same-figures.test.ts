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
  ["a pod's restarts", [fixture("startup/kill-loop")]],
  ["a newest-first export", [fixture("shapes/csv-export.log")]],
])("watch, replay and report agree on %s", async (_, sources) => {
  const { input, members, verdict } = reportOn(sources);
  const slowRequests = members.reduce((sum, member) => sum + member.slowRequests.count, 0);
  const requestsIn = (objects) => objects.filter(({ type }) => type === "request");

  const { stdout } = run(["replay", ...sources, "--speed", "max", "--json"]);
  const replayed = stdout
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(replayed.at(-1)).toMatchObject({ type: "report", input, members, verdict });
  expect(requestsIn(replayed)).toHaveLength(slowRequests);

  const watch = startJson(["watch", ...sources]);
  await watch.waitFor(({ state }) => state === "following");
  expect(await watch.stop()).toMatchObject({ input, members, verdict: { cause: verdict.cause } });
  expect(requestsIn(watch.objects)).toHaveLength(slowRequests);
});
