import { expect, test } from "vitest";
import { localHostFiles } from "../../src/probes/host/files.ts";
import { identify } from "../../src/probes/host/find-etcd.ts";
import { FoundEndpoints } from "../../src/probes/host/metrics-port.ts";
import { FakeHost } from "./fake-host.ts";

const PID = 900;

/** `listens` has the ports in the host's table, each with the inode of its socket. The process holds inode 11. */
async function urlFor(args, { logged = [], listens = {}, network = "net:[1]" } = {}) {
  const host = new FakeHost();
  host.start(PID, "etcd", { args, files: ["socket:[11]"] });
  host.save();
  host.link("/proc/self/ns/net", "net:[1]");
  host.link(`/proc/${PID}/ns/net`, network);
  const rows = Object.entries(listens).map(
    ([port, inode]) => `  0: 0100007F:${Number(port).toString(16)} 00000000:0000 0A 0:0 00:0 0 0 0 ${inode} 1\n`,
  );
  host.write(`/proc/${PID}/net/tcp`, rows.join(""));
  const files = localHostFiles(host.root);
  const member = { stream: { key: "etcd.log" }, metricsUrls: logged };
  const found = new FoundEndpoints();
  expect(found.urlOf(member)).toBeUndefined();
  await found.note(files, member, await identify(files, { pid: PID, stat: { name: "etcd", startMs: 0 } }));
  return found.urlOf(member)?.replace(/^http:\/\/|\/metrics$/g, "") ?? null;
}

test.for([
  [["--listen-metrics-urls=http://127.0.0.1:2381", "--listen-client-urls=http://127.0.0.1:2379"], "127.0.0.1:2381"],
  [["--listen-metrics-urls", "http://[::1]:2381"], "[::1]:2381"],
  [["--listen-metrics-urls=https://0.0.0.0:9978,http://[::]:2382"], "127.0.0.1:2382"],
  [["--listen-client-urls=http://192.0.2.7:2379,http://localhost:2379"], "127.0.0.1:2379"],
  [["--listen-metrics-urls=http://192.0.2.7:2381", "--listen-client-urls=https://127.0.0.1:2379"], null],
  [["--listen-metrics-urls=http://127.999.0.1:2381"], null],
])("the arguments %j give %s, whatever the log says", async ([args, address]) =>
  expect(await urlFor(args, { logged: ["http://127.0.0.1:2500"], listens: { 2500: 11 } })).toBe(address),
);

test("with none in its arguments, a logged or the usual port is used only if that process listens on it", async () => {
  const logged = ["http://127.0.0.1:2500"];
  expect(await urlFor([], { logged, listens: { 2500: 11 } })).toBe("127.0.0.1:2500");
  expect(await urlFor([], { logged, listens: { 2500: 99, 2381: 11 } })).toBe("127.0.0.1:2381");
  expect(await urlFor([], { logged, listens: { 2500: 99, 2381: 98 } })).toBeNull();
});

test("a process in a network of its own has no port on this loopback", async () =>
  expect(await urlFor(["--listen-metrics-urls=http://127.0.0.1:2381"], { network: "net:[2]" })).toBeNull());
