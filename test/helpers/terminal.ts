import { onTestFinished } from "vitest";
import { commandLine, VirtualTerminal } from "../../tools/virtual-terminal.ts";
import { BIN } from "./cli.ts";

export { hasVirtualTerminal } from "../../tools/virtual-terminal.ts";

export const etcdscope = (...args) => commandLine([process.execPath, BIN, ...args]);

export function inTerminal(command, options = {}) {
  const terminal = new VirtualTerminal(command, options);
  onTestFinished(() => terminal.close());
  return terminal;
}
