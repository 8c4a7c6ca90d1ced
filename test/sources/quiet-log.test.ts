import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { localFiles } from "../../src/sources/files/local-files.ts";
import { sleep } from "../../src/sources/sleep.ts";
import { folderWith } from "../helpers/files.ts";
import { follow, numbered, POD } from "../helpers/follow.ts";

vi.mock("../../src/sources/sleep.ts", { spy: true });

const POLL_MS = 20;

/** The rest between two looks at etcd's log. That between looks at the other logs is a multiple of three. */
const lastRestMs = () => sleep.mock.calls.map(([ms]) => ms).findLast((ms) => ms % 3 !== 0);

function skipAhead(ms) {
  const now = performance.now.bind(performance);
  const clock = vi.spyOn(performance, "now").mockImplementation(() => now() + ms);
  onTestFinished(() => clock.mockRestore());
}

test.each([
  ["with a waker", localFiles.waker, 4],
  ["without one, as over ssh", undefined, 2],
])("a still log is looked at less often %s, until it grows", async (_, waker, factor) => {
  const podLogs = folderWith({ [`${POD}/etcd/0.log`]: numbered(1) });
  const follower = await follow({ podLogs, files: { ...localFiles, pollMs: POLL_MS, waker } });
  await follower.expectUpTo(1);
  expect(lastRestMs()).toBe(POLL_MS);
  skipAhead(60_000);
  await follower.looked();
  expect(lastRestMs()).toBe(factor * POLL_MS);
  appendFileSync(join(podLogs, POD, "etcd/0.log"), numbered(2));
  await follower.expectUpTo(2);
  expect(lastRestMs()).toBe(POLL_MS);
});

test("a log that is still awaited is looked for as often as ever", async () => {
  const follower = await follow({ podLogs: folderWith({}) });
  skipAhead(60_000);
  await follower.looked();
  expect(lastRestMs()).toBe(POLL_MS);
});
