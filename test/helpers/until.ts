import { setTimeout as sleep } from "node:timers/promises";

/** Resolves with the first truthy result. The limit only keeps a broken test from hanging. */
export async function until(check, describe = () => "", limitMs = 40_000) {
  const deadline = Date.now() + limitMs;
  for (;;) {
    const result = await check();
    if (result) return result;
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${check}\n${describe()}`);
    await sleep(20);
  }
}
