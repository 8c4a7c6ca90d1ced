import { shellWord } from "../../text/safe.ts";
import type { SshShell } from "../ssh/shell.ts";

export interface Outcome {
  /** 127 if there is no such program. */
  readonly status: number;
  readonly complaint: string;
  /** The output was cut at a limit, and there is more. */
  readonly wasCut: boolean;
}

type Output = Outcome & { readonly text: string };

/** Runs journalctl or systemctl on one host. */
export interface Runner {
  readonly host: string | null;
  /** Whether a program may run for ever. Over ssh it would hold the one shell that everything is read through. */
  readonly canFollow: boolean;
  run(command: readonly string[], onOutput: (bytes: Buffer) => void, signal?: AbortSignal): Promise<Outcome>;
}

export const NOT_INSTALLED = 127;
const MAX_COMPLAINT_LENGTH = 2000;
/** journalctl prints nothing while it looks through gigabytes of journal for its first entry. */
const SEARCH_PATIENCE_MS = 30_000;
const REMOTE_BATCH_BYTES = 4 * 1024 * 1024;

export const localRunner: Runner = {
  host: null,
  canFollow: true,
  async run([program = "", ...args], onOutput, signal) {
    const { spawn } = await import("node:child_process");
    const child = spawn(program, args, { stdio: ["ignore", "pipe", "pipe"], signal });
    let complaint = "";
    child.stderr.on("data", (chunk: Buffer) => {
      complaint = (complaint + chunk).slice(0, MAX_COMPLAINT_LENGTH);
    });
    const ended = new Promise<number>((resolve) => {
      child.on("error", () => resolve(NOT_INSTALLED)).on("close", (code) => resolve(code ?? 1));
    });
    try {
      for await (const chunk of child.stdout) onOutput(chunk);
      return { status: await ended, complaint, wasCut: false };
    } finally {
      child.kill();
    }
  },
};

export function remoteRunner(shell: SshShell): Runner {
  return {
    host: shell.destination,
    canFollow: false,
    async run(command, onOutput) {
      // Complaints and the status are held in a variable until the output is through, so that they cannot mix with it.
      const { output } = await shell.run(
        `{ e=$({ { ${command.map(shellWord).join(" ")}; echo "status $?" >&2; } | head -c ${REMOTE_BATCH_BYTES} >&3; } 2>&1); } 3>&1; printf '\\000%s' "$e"`,
        SEARCH_PATIENCE_MS,
      );
      const end = output.lastIndexOf(0);
      const [, complaint = "", status = "1"] = /^(.*?)(?:status (\d+))?$/s.exec(output.toString("utf8", end + 1)) ?? [];
      onOutput(output.subarray(0, end));
      return { status: Number(status), complaint, wasCut: end >= REMOTE_BATCH_BYTES };
    },
  };
}

async function gathered(run: (onOutput: (bytes: Buffer) => void) => Promise<Outcome>): Promise<Output> {
  const chunks: Buffer[] = [];
  const outcome = await run((bytes) => chunks.push(bytes));
  return { ...outcome, text: Buffer.concat(chunks).toString() };
}

export function outputOf(runner: Runner, command: readonly string[]): Promise<Output> {
  return gathered((onOutput) => runner.run(command, onOutput));
}

const ONLY_USED_FIELDS = "--output-fields=MESSAGE,SYSLOG_IDENTIFIER,_COMM,_HOSTNAME";
/** Hosts with systemd 235 or older, whose journalctl can only print all of an entry's fields. */
const printsAllFields = new WeakSet<Runner>();

/** Without `--all`, a message of over 4 kB comes as null. */
export async function runJournalctl(
  runner: Runner,
  unit: string,
  args: readonly string[],
  onOutput: (bytes: Buffer) => void,
  signal?: AbortSignal,
): Promise<Outcome> {
  const fields = printsAllFields.has(runner) ? [] : [ONLY_USED_FIELDS];
  const command = ["journalctl", "--no-pager", "--all", "--output=json", ...fields, `--unit=${unit}`, ...args];
  const outcome = await runner.run(command, onOutput, signal);
  if (fields.length === 0 || !outcome.complaint.includes("--output-fields")) return outcome;
  printsAllFields.add(runner);
  return runJournalctl(runner, unit, args, onOutput, signal);
}

export function lastEntryOf(runner: Runner, unit: string): Promise<Output> {
  return gathered((onOutput) => runJournalctl(runner, unit, ["--lines=1"], onOutput));
}

/** journalctl exits with 0 when it may read only part of the journal, and says so in a hint. */
export function isForbidden({ complaint }: Outcome): boolean {
  return /insufficient permissions|not seeing messages from|Permission denied/i.test(complaint);
}
