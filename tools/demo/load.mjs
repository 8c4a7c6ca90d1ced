// Reads and writes as a small Kubernetes control plane does, through the JSON gateways of the members named.
// At SIGUSR1, one client begins to rewrite a ConfigMap of 60 kB ten times a second.
import { setTimeout as sleep } from "node:timers/promises";

const base64 = (text) => Buffer.from(text).toString("base64");
const hosts = process.argv.slice(2);

async function call(host, path, body, timeoutMs) {
  const request = { method: "POST", body: JSON.stringify(body), signal: AbortSignal.timeout(timeoutMs) };
  // Requests fail during the fault, and a real client carries on too.
  await fetch(`http://${host}:2379/v3/kv/${path}`, request).then(
    (response) => response.text(),
    () => {},
  );
}

/** An object that this manager has just changed. */
function write(host, name, manager, sizeBytes) {
  const key = base64(`/registry/${name}`);
  const managedFields = [{ manager, operation: "Update", time: new Date().toISOString().replace(/\.\d+/, "") }];
  const object = {
    apiVersion: "v1",
    metadata: { managedFields, name: name.split("/").at(-1) },
    spec: "x".repeat(sizeBytes),
  };
  const compare = [{ key, target: "MOD", result: "GREATER", mod_revision: -1 }];
  return call(
    host,
    "txn",
    { compare, success: [{ request_put: { key, value: base64(JSON.stringify(object)) } }] },
    10_000,
  );
}

async function every(everyMs, work) {
  await sleep(Math.random() * everyMs);
  for (let round = 0; ; round++) await Promise.all([work(round), sleep(everyMs)]);
}

function client(host, name, everyMs, manager, sizeBytes) {
  void every(everyMs, async () => {
    await call(host, "range", { key: base64(`/registry/${name}`) }, manager ? 5000 : 2000);
    if (manager) await write(host, name, manager, sizeBytes);
  });
}

const STORED = [
  ["pods", "kubelet", 240, 4200],
  ["secrets", "helm", 40, 38_000],
  ["replicasets", "kube-controller-manager", 120, 2600],
  ["deployments", "argocd-controller", 48, 3400],
  ["configmaps", "helm", 60, 1800],
];
const NAMESPACES = ["shop", "shop", "payments", "monitoring", "kube-system"];
for (const [resource, manager, count, sizeBytes] of STORED)
  for (let number = 0; number < count; number++)
    await write(hosts[0], `${resource}/${NAMESPACES[number % NAMESPACES.length]}/app-${number}`, manager, sizeBytes);

for (const [index, host] of hosts.entries()) {
  const holder = ["kube-controller-manager", "kube-scheduler", "kube-vip"][index];
  client(host, "health", 2000);
  client(host, `leases/kube-system/${holder}`, 2000, holder, 300);
  client(host, `leases/kube-node-lease/cp${index + 1}`, 3000, "kubelet", 340);
  client(host, `pods/shop/checkout-${index}`, 700, "kubelet", 4200);
  void every(900, (round) => write(host, `events/shop/checkout-${index}.18a${round.toString(16)}`, "kubelet", 600));
}

process.once("SIGUSR1", () =>
  every(100, () => write(hosts[1], "configmaps/shop/inventory-state", "inventory-sync", 60_000)),
);
