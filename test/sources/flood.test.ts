import { expect, test } from "vitest";
import { FloodGauge } from "../../src/sources/flood.ts";

test("a line now and then is no flood", () => {
  const gauge = new FloodGauge();
  expect(Array.from({ length: 20 }, (_, look) => gauge.isFlooded(look * 300, look * 500))).not.toContain(true);
});

test("steady writing is a flood, which outlasts a pause and ends with a calm", () => {
  const gauge = new FloodGauge();
  for (let look = 1; look < 5; look++) gauge.isFlooded(look * 300, look * 50);
  expect([250, 1000, 3000].map((now) => gauge.isFlooded(1500, now))).toEqual([true, true, false]);
});
