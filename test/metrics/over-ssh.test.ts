import { execSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { DROP_UNUSED } from "../../src/probes/metrics/fetch.ts";
import { condenseMetrics } from "../../src/probes/metrics/prometheus-text.ts";
import { fixture } from "../helpers/files.ts";

const filtered = (input) => execSync(DROP_UNUSED, { input, encoding: "utf8" });

test.for(readdirSync(fixture("metrics")))("what crosses the link of %s is small, and has all that is used", (name) => {
  const whole = gunzipSync(readFileSync(fixture(`metrics/${name}`))).toString();
  expect(condenseMetrics(filtered(whole))).toBe(condenseMetrics(whole));
  expect(filtered(whole).length).toBeLessThan(whole.length / 4);
});

test("a complaint, a health reply and the status cross it whole", () => {
  const text = 'curl: (7) Failed to connect\nfailed: Connection refused.\n{"health":"true"}\n\nstatus 7\n';
  expect(filtered(text)).toBe(text);
});
