/**
 * Restarts each member of a real cluster under writes, gated by `etcdscope check --wait` and by nothing else. The first comes
 * back over a link that is too slow to catch up. It must run in a network namespace of its own, and prints what it saw as JSON.
 */

import { setTimeout as sleep } from "node:timers/promises";
import { gate } from "./gate.ts";
import { Lab } from "./lab.ts";

const LOAD_EVERY_MS = 200;
const LOAD_BYTES = 12_000;
/** Longer than an election, so that a lost quorum shows as a longer gap between writes. */
const DOWN_FOR_MS = 4500;
const SLOW_FOR_MS = 12_000;

const [etcd = "", folder = "", evidence = "metrics"] = process.argv.slice(2);
const lab = await Lab.start(etcd, 3, folder);

const args = ["--wait=2m", ...(evidence === "logs" ? lab.members.map(({ logFile }) => logFile) : [])];

const acknowledgedMs = [Date.now()];
const load = setInterval(() => {
  // A client moves on to another member when one fails. Each is tried here, but only the first writes much.
  for (const [index, member] of lab.members.toReversed().entries())
    void member
      .write(member.name, index === 0 ? LOAD_BYTES : 1, 2000)
      .then((ok) => ok && acknowledgedMs.push(Date.now()));
}, LOAD_EVERY_MS);

const gates = [await gate(lab, args)];
let mendedMs = 0;
let mending = Promise.resolve();
for (const member of lab.members.keys()) {
  await lab.apply({ member, to: "stopped" });
  await sleep(DOWN_FOR_MS);
  await lab.apply({ member, to: member === 0 ? "slow" : "well" });
  if (member === 0)
    mending = sleep(SLOW_FOR_MS).then(async () => {
      mendedMs = Date.now();
      await lab.apply({ member, to: "well" });
    });
  gates.push(await gate(lab, args));
}
await mending;
clearInterval(load);
const longestGapMs = Math.max(...acknowledgedMs.map((atMs, index) => (acknowledgedMs[index + 1] ?? Date.now()) - atMs));
await lab.close();
console.log(JSON.stringify({ gates, mendedMs, longestGapMs }));
