import fc from "fast-check";
import { expect, test } from "vitest";
import { inLanes } from "../../src/report/html/lanes.ts";

const item = (label, left, right) => ({ label, left, right });
const names = (lanes) => lanes.map((lane) => lane.map(({ item, label }) => (label ? item.label : "")));

test("incidents that overlap get lanes of their own, and those far apart share one", () =>
  expect(names(inLanes([item("no quorum", 70, 80), item("member down", 69, 80), item("slow disk", 5, 6)]))).toEqual([
    ["no quorum", "slow disk"],
    ["member down"],
  ]));

test("repeats stay in one lane, under one label while they are close", () =>
  expect(names(inLanes([10, 12, 14, 60].map((left) => item("slow disk", left, left + 1))))).toEqual([
    ["slow disk", "", "", "slow disk"],
  ]));

test("every incident is drawn, and no two labels meet or leave the axis", () => {
  const any = fc
    .tuple(fc.nat(30), fc.nat(99), fc.nat(40))
    .map(([name, left, width]) => item(`cause ${"x".repeat(name)}`, left, Math.min(100, left + width + 0.4)));
  const property = fc.property(fc.array(any, { maxLength: 60 }), (items) => {
    const lanes = inLanes(items);
    expect(lanes.flat().length).toBe(items.length);
    for (const lane of lanes) {
      const labels = lane.flatMap(({ label }) => label ?? []).sort((a, b) => a.left - b.left);
      const edges = [0, ...labels.flatMap(({ left, right }) => [left, right]), 100];
      expect(edges).toEqual(edges.toSorted((a, b) => a - b));
    }
  });
  fc.assert(property, { seed: 23, numRuns: 100 });
});
