import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { ROOT } from "./files.ts";
import { until } from "./until.ts";

export const BIN = join(ROOT, "bin/etcdscope.js");
const ENV = { ...process.env, LC_ALL: "C.UTF-8" };

/** Runs the built program to its end. */
export function run(args, { input = undefined, env = {}, ...options } = {}) {
  return spawnSync(process.execPath, [BIN, ...args], {
    input,
    stdio: [input === undefined ? "ignore" : "pipe", "pipe", "pipe"],
    encoding: "utf8",
    maxBuffer: 2 ** 28,
    env: { ...ENV, ...env },
    ...options,
  });
}

export function reportOn(args, options = {}) {
  const { status, stdout, stderr } = run(["report", "--json", ...args], options);
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  return JSON.parse(stdout);
}

/** Starts `etcdscope ARGS --json`, and collects the objects that it prints. */
export function startJson(args, { env = {}, stdin = "ignore" } = {}) {
  const child = spawn(process.execPath, [BIN, ...args, "--json"], {
    stdio: [stdin, "pipe", "pipe"],
    env: { ...ENV, ...env },
  });
  const closed = once(child, "close");
  const objects = [];
  let [partial, stderr] = ["", ""];
  child.stdout.setEncoding("utf8").on("data", (text) => {
    const lines = (partial + text).split("\n");
    partial = lines.pop();
    objects.push(...lines.map((line) => JSON.parse(line)));
  });
  child.stderr.setEncoding("utf8").on("data", (text) => {
    stderr += text;
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const describe = () =>
    [...objects.slice(-15).map((object) => JSON.stringify(object).slice(0, 400)), stderr].join("\n");
  return {
    child,
    objects,
    /** The first object printed, so far or from now on, that `matches`. */
    waitFor: (matches, limitMs = undefined) => until(() => objects.find(matches), describe, limitMs),
    /** Ends it as a user would, and returns the final report. */
    async stop(signal = "SIGTERM") {
      child.kill(signal);
      const [code] = await closed;
      expect({ code, stderr, last: objects.at(-1)?.type }).toEqual({ code: 0, stderr: "", last: "report" });
      return objects.at(-1);
    },
  };
}
