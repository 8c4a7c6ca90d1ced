import { expect, test } from "vitest";
import { ScriptedSession, show } from "../helpers/screen.tsx";

// `npx vitest run test/ui/frames -u` rewrites the frames. Read the difference before committing it.
test.each([
  ["stall", "faults/k8s-disk-severe", 80, 24, ""],
  ["stall", "faults/k8s-disk-severe", 40, 10, ""],
  ["load", "faults/k8s-disk-severe", 80, 24, "3"],
  ["log", "faults/k8s-disk-severe", 80, 24, "5"],
  ["partition", "faults/partition-leader", 120, 40, ""],
  ["members", "faults/partition-leader", 80, 24, "2"],
  ["quiet", "faults/k8s-healthy", 80, 24, ""],
])("%s, from %s, at %ix%i", async (name, folder, width, height, keys) => {
  // That log ends as etcd has started, when the checklist is still shown.
  const session = Object.assign(new ScriptedSession(), name === "quiet" && { idleMs: 30_000 });
  const screen = await show(session.load(folder), width, height);
  await expect(`${await screen.press(...keys)}\n`).toMatchFileSnapshot(`frames/${name}-${width}x${height}.txt`);
});
