import { expect, test } from "vitest";
import { reportOnFixture } from "../diagnose/diagnosing.ts";

test("the look for why a member was killed comes before its start, which promises nothing", async () => {
  const { incidents } = await reportOnFixture("faults/quorum-lost-ongoing");
  const [look, start] = incidents.find(({ cause }) => cause === "no-quorum").steps;
  expect(look.text).toMatch(/^Look for the OOM killer/);
  expect(start).toMatchObject({ risk: "change", text: expect.stringMatching(/^m\d ended with no stop logged/) });
});
