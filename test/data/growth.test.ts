import { range } from "es-toolkit";
import { expect, test } from "vitest";
import { growthOf } from "../../src/store/data/growth.ts";
import { reduce } from "../../src/store/reducer.ts";
import { membersOf } from "../../src/store/selectors/members.ts";
import { forecastInWords, growthInWords } from "../../src/wording/data.ts";
import { stateAfter } from "../diagnose/diagnosing.ts";
import { msAt, running } from "../helpers/lines.ts";
import { replyWithFsyncs, scraped } from "../metrics/replies.ts";

/** The size is given for each second from 0 to 30. */
function growthWith(bytesAt) {
  const state = stateAfter(running());
  for (const second of range(0, 31, 2)) {
    const gauges = `etcd_mvcc_db_total_size_in_bytes ${1e6 + bytesAt(second)}\netcd_server_quota_backend_bytes 2e9`;
    reduce(state, scraped(msAt(100 + second), `${replyWithFsyncs([])}\n${gauges}\n`));
  }
  const growth = growthOf(membersOf(state)[0], msAt(130));
  return [growthInWords(growth), forecastInWords(growth)];
}

test.for([
  ["steady growth", (second) => second * 1e6, "+60MB a minute", "full in about 32m"],
  ["bursts", (second) => Math.floor((second + 2) / 10) * 1e7, "+64.3MB a minute", "full in about 30m"],
  ["a step that has just come", (second) => second * 300 + (second > 22 ? 24e6 : 0), "+24MB in 14s", null],
  ["a step that did not go on", (second) => (second > 6 ? 24e6 : 0), "not growing", null],
])("%s", ([, bytesAt, ...words]) => {
  expect(growthWith(bytesAt)).toEqual(words);
});
