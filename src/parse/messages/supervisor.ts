import type { Fact, MemberDetails } from "../facts.ts";
import type { LogRecord } from "../formats/record.ts";
import type { Groups, MessageRow } from "./row.ts";
import { OTHER, quoted } from "./row.ts";

const unitOf = ({ unit }: LogRecord): MemberDetails => ({ settings: { unit: quoted(unit.replace(/\.service$/, "")) } });

const OUT_OF_MEMORY: Fact = { kind: "stop", how: "out-of-memory", signal: null };

function exitOf({ unit }: LogRecord, [, code, status = "", name = ""]: Groups): Fact {
  if (code === "exited") return status === "0" ? OTHER : { kind: "exit", unit: quoted(unit), status };
  if (name === "KILL") return { kind: "stop", how: "killed", signal: null };
  if (name === "TERM" || name === "INT") return { kind: "stop", how: "signal", signal: `SIG${name}` };
  return { kind: "fatal", how: "panic", error: `ended by SIG${name}`, isAtStart: false };
}

/** What systemd and the kernel say of etcd's process, where the input has their lines. */
export const supervisorRows: readonly MessageRow[] = [
  {
    patterns: ["Main", "main"].map(
      (word) => new RegExp(String.raw`^${word} process exited, code=(\w+), status=(\d{1,3})(?:/(\w{1,20}))?`),
    ),
    meaning: "systemd saw etcd's process end.",
    examples: ["Main", "main"].map((word) => `${word} process exited, code=exited, status=1/FAILURE`),
    fact: exitOf,
    details: unitOf,
  },
  {
    patterns: [/^Deactivated successfully/, /^Succeeded\./],
    // The unit of a backup job says the same, and an etcd of its own logs its stop.
    when: /\bk3s\.service\b/,
    meaning: "systemd saw k3s stop cleanly, and its etcd with it.",
    examples: ["Deactivated successfully.", "Succeeded."].map((msg) => ({ msg, unit: "k3s.service" })),
    fact: () => ({ kind: "stop", how: "closed", signal: null }),
  },
  {
    patterns: [/^Failed with result 'oom-kill'/],
    meaning: "The kernel killed etcd for lack of memory.",
    examples: ["Failed with result 'oom-kill'."],
    fact: () => OUT_OF_MEMORY,
  },
  {
    patterns: ["Out of memory: ", "Memory cgroup out of memory: ", ""].map(
      (opening) => new RegExp(String.raw`^${opening}Killed process \d+ \((?:etcd|k3s)`),
    ),
    meaning: "The kernel killed etcd for lack of memory.",
    examples: ["Out of memory: ", "Memory cgroup out of memory: ", ""].map(
      (opening) => `${opening}Killed process 12 (etcd)`,
    ),
    fact: () => OUT_OF_MEMORY,
  },
];
