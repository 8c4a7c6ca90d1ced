import { range } from "es-toolkit";
import { expect, test } from "vitest";
import { diagnosisOf, logsOf } from "./recorded.ts";

test("members that have just been started again are not said to be out of each other's reach", () => {
  const events = logsOf("faults/quorum-lost").flat();
  const restartedMs = Date.parse("2026-12-25T10:33:55.800Z");
  const summaries = range(0, 1000, 50).flatMap((afterMs) =>
    diagnosisOf(events, restartedMs + afterMs).findings.map(({ summary }) => summary),
  );
  expect(summaries.filter((summary) => summary.includes("reach each other"))).toEqual([]);
  expect(summaries).toContainEqual(expect.stringContaining("m1 and m2 have only just started"));
});
