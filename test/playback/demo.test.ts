import { expect, test } from "vitest";
import { reportOn, run } from "../helpers/cli.ts";
import { fixture } from "../helpers/files.ts";

const PATH = fixture("recordings/demo.rec.gz");

test("the demo names the client that fills the database, and the member whose syncs are slow", () => {
  const { incidents, members } = reportOn([PATH]);
  expect(incidents).toMatchObject([
    { reason: "near-quota", ongoing: true, count: 1, culprits: [{ name: "inventory-sync" }] },
    { cause: "slow-disk", ongoing: false, member: members.find(({ name }) => name === "cp1").id },
  ]);
});

test("the warning of a filling database stands while a stall pauses its writer", () => {
  const changes = run(["demo", "--speed", "max", "--json"])
    .stdout.trim()
    .split("\n")
    .map((line) => JSON.parse(line))
    .filter(({ type, reason }) => type === "incident" && reason === "near-quota")
    .map(({ change }) => change);
  expect(changes[0]).toBe("opened");
  expect(changes).not.toContain("ended");
});
