import { join } from "node:path";
import { expect, test } from "vitest";
import { checkOptions, metricsUrlsOf } from "../../src/cli/options.ts";
import { loopbackUrls } from "../../src/probes/etcd-metrics.ts";
import { fetchHere } from "../../src/probes/metrics/fetch.ts";
import { startJson } from "../helpers/cli.ts";
import { tempFolder, writeFile } from "../helpers/files.ts";
import { line, logOf } from "../helpers/lines.ts";
import { recordedReply, serve } from "./replies.ts";

const scrape = (url) => fetchHere(url, new AbortController().signal);

function endlessly(response) {
  const write = () => response.write("#".repeat(2 ** 16), (error) => error || write());
  write();
}

function halfway(response) {
  response.writeHead(200, { "content-length": 1000 }).write("etcd_server_has_leader 1\n", () => response.destroy());
}

test.for([
  ["no answer within 2s", () => {}, 2000],
  ["the reply is over 4 MiB", endlessly],
  ["the reply was cut short", halfway],
  ["HTTP status 404", (response) => response.writeHead(404).end()],
])("%s", async ([problem, answer, unansweredMs]) => {
  expect(await scrape((await serve(answer)).url)).toEqual({ problem, unansweredMs });
});

test("a redirect is not followed", async () => {
  const server = await serve((response) => response.writeHead(302, { location: "/elsewhere" }).end());
  expect(await scrape(server.url)).toMatchObject({ problem: "HTTP status 302" });
  expect(server.paths).toEqual(["/metrics"]);
});

function logNaming(url) {
  const banner = line({ second: 0, msg: "starting an etcd server", name: "cp1", "listen-metrics-urls": [url] });
  const lines = [banner, line({ second: 1, msg: "serving metrics", address: url })];
  return writeFile(join(tempFolder(), "etcd.log"), logOf(lines));
}

test("without a flag there is no endpoint, and an address in the log is never asked", async () => {
  expect(metricsUrlsOf(checkOptions({}))).toEqual([]);
  const server = await serve((response) => response.end(recordedReply("3.5.16")));
  const watch = startJson(["watch", logNaming(server.url)]);
  await watch.waitFor(({ state }) => state === "following");
  expect((await watch.stop()).members).toMatchObject([{ name: "cp1", metrics: null }]);
  expect(server.paths).toEqual([]);
});

test("watch says what the metrics lack, and carries on with the log when they fail", async () => {
  let reply = recordedReply("3.4.23");
  const server = await serve((response) => response.end(reply));
  const watch = startJson(["watch", logNaming(server.url), "--metrics-url", server.url]);
  await watch.waitFor(({ message }) => message?.includes("this version has no apply histogram"));
  reply = "process_open_fds 9\nnode_load1 0.2\n";
  await watch.waitFor(({ message }) => message?.includes("not etcd's metrics; using the log alone"));
  expect((await watch.stop()).members).toMatchObject([{ name: "cp1", version: "3.4.23" }]);
});

test.for([
  [[], "2381"],
  [["http://127.0.0.1:2481"], "2481"],
  [["https://0.0.0.0:9978", "http://0.0.0.0:2382"], "2382"],
  [["http://192.0.2.7:2500"], "2381"],
  [["http://127.0.0.1:80@example.com:2500", "http://localhost:99999"], "2381"],
])("for the logged %j, the bare flag means loopback port %s", ([metricsUrls, port]) => {
  expect(loopbackUrls([{ metricsUrls }])).toEqual([`http://127.0.0.1:${port}/metrics`]);
});

test("in an IPv6 cluster the bare flag means IPv6's loopback", () =>
  expect(loopbackUrls([{ metricsUrls: ["http://[::1]:2381"] }])).toEqual(["http://[::1]:2381/metrics"]));
