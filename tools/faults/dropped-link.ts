/**
 * Drops the packets between the two followers of a real cluster, which then serves as before but cannot lose its leader. It
 * must run in a network namespace of its own, and prints as JSON what `etcdscope check` said meanwhile and afterwards.
 */
import { setTimeout as sleep } from "node:timers/promises";
import { gate } from "./gate.ts";
import { Lab } from "./lab.ts";

const [etcd = "", folder = ""] = process.argv.slice(2);
const lab = await Lab.start(etcd, 3, folder);
const before = await gate(lab, ["--wait=1m"]);

const scrapes = await Promise.all(
  lab.members.map(async ({ metricsUrl }) => (await fetch(`${metricsUrl}/metrics`)).text()),
);
const member = (scrapes.findIndex((text) => /^etcd_server_is_leader 1/m.test(text)) + 1) % 3;
await lab.apply({ member, to: "link-cut" });
await sleep(1000);
const during = await gate(lab, []);
await lab.apply({ member, to: "well" });
const after = await gate(lab, ["--wait=1m"]);
await lab.close();
console.log(JSON.stringify({ before, during, after }));
