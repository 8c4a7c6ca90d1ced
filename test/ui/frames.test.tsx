import { expect, test } from "vitest";
import { ScriptedSession, show } from "../helpers/screen.tsx";

// `npx vitest run test/ui/frames -u` rewrites the frames. Read the difference before committing it.
test.each([
  ["stall", "faults/k8s-disk-severe", 80, 24, ""],
  ["stall", "faults/k8s-disk-severe", 40, 10, ""],
  ["incident", "faults/k8s-disk-severe", 80, 24, "n"],
  ["partition", "faults/partition-leader", 140, 40, ""],
  ["crash-loop", "startup/address-not-on-host", 80, 24, ""],
  ["quiet", "faults/k8s-healthy", 80, 24, ""],
])("%s, from %s, at %ix%i", async (name, folder, width, height, keys) => {
  const screen = await show(new ScriptedSession().load(folder), width, height);
  await expect(`${await screen.press(...keys)}\n`).toMatchFileSnapshot(`frames/${name}-${width}x${height}.txt`);
});
