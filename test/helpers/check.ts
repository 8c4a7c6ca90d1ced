import { execFile } from "node:child_process";
import { expect } from "vitest";
import { BIN } from "./cli.ts";

/** Runs `etcdscope check --json`. Its standard input is an open pipe, as in a script. */
export function check(args, env = {}) {
  return new Promise((resolve) => {
    const options = { env: { ...process.env, ...env } };
    execFile(process.execPath, [BIN, "check", "--json", ...args], options, (error, stdout, stderr) =>
      resolve({ error, stdout, stderr }),
    );
  }).then(({ error, stdout, stderr }) => {
    expect(stderr).toBe("");
    const result = JSON.parse(stdout);
    expect(error?.code ?? 0).toBe(result.ok ? 0 : 1);
    return result;
  });
}

/** `told` puts the summaries into the message of a test that fails. */
export function statesOf({ ok, checks }) {
  const told = checks.map(({ id, state, summary }) => `${id} ${state} ${summary}`);
  return { ok, ...Object.fromEntries(checks.map(({ id, state }) => [id, state])), told };
}
