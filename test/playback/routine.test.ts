import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { reduce } from "../../src/store/reducer.ts";
import { areMetricsCalm } from "../../src/store/selectors/metrics.ts";
import { ALL_TIME, newState } from "../../src/store/state.ts";
import { fixture } from "../helpers/files.ts";
import { START_MS } from "../helpers/lines.ts";

const HEALTHY = gunzipSync(readFileSync(fixture("metrics/etcd-3.5.16.txt.gz"))).toString();
const changed = (name, change) => ({
  text: HEALTHY.replace(new RegExp(`^${name} (.*)$`, "m"), (_, value) => `${name} ${change(Number(value))}`),
});

test.for([
  ["the same figures", true, { text: HEALTHY }],
  ["a lost leader", false, changed("etcd_server_has_leader", () => 0)],
  ["another role", false, changed("etcd_server_is_leader", (value) => 1 - value)],
  ["a failed write", false, changed("etcd_server_proposals_failed_total", (value) => value + 1)],
  ["a closed port", false, { problem: "connection refused", isAbsent: true }],
])("whether a calm screen may wait for its tick after %s: %s", ([, isCalm, last]) => {
  const state = newState(ALL_TIME);
  const stream = { key: "http://127.0.0.1:2381/metrics", label: "cp1", origin: null, host: null };
  for (const [index, reply] of [...Array(3).fill({ text: HEALTHY }), last].entries())
    reduce(state, {
      type: "probe",
      probe: "metrics",
      stream,
      atMs: START_MS + 2000 * index,
      steadyMs: 2000 * index,
      reply,
    });
  expect(areMetricsCalm(state)).toBe(isCalm);
});
