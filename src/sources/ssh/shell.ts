import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { formatSpan, SECOND_MS } from "../../text/format.ts";
import { Deadline } from "../deadline.ts";
import { DisconnectedError, errorCode, InputError } from "../errors.ts";

export interface ShellResult {
  readonly status: number;
  /** Standard output and standard error together. */
  readonly output: Buffer;
}

const FIRST_BACKOFF_MS = 500;
const MAX_BACKOFF_MS = 15_000;
const MAX_OUTPUT_BYTES = 16 * 1024 * 1024;
/** ssh's keepalives are answered even when every command hangs, as they do on a hung disk. */
const PATIENCE_MS = 12 * SECOND_MS;
const LOGIN_PATIENCE_MS = 20 * SECOND_MS;
/** The first login may ask for a password or a host key, and someone has to type the answer. */
const PROMPT_PATIENCE_MS = 90 * SECOND_MS;
/** A new login would need the same disk and leave one more hung process, so a late answer is waited for this long. */
const OVERDUE_MS = 60 * SECOND_MS;
const SSH_OPTIONS = [
  // OpenSSH before 8.7 lacks some of those below. A list of names would replace the one in the user's config.
  "IgnoreUnknown=*",
  // A link that has silently died must show as disconnected, not as a quiet log.
  "ServerAliveInterval=3",
  "ServerAliveCountMax=3",
  "ConnectTimeout=10",
  // What the user's config sets up for an interactive login would clash with this session.
  "ClearAllForwardings=yes",
  "RemoteCommand=none",
  "SessionType=default",
  "StdinNull=no",
  "ForkAfterAuthentication=no",
  // An existing master is still used. As the master itself, this ssh would end the user's other sessions when it quits.
  "ControlMaster=no",
  // Nothing there needs the user's keys.
  "ForwardAgent=no",
];
/** A name, `user@name`, an address or an ssh:// URL: nothing that ssh or a ProxyCommand's shell could read as more. */
const DESTINATION = /^(?:ssh:\/\/)?(?:\w[\w.@-]*@)?[\w[:][\w.:[\]-]*$/;

/** How ssh says that a host is down, as opposed to misnamed or unwilling. */
const HOST_IS_DOWN = /timed out|Connection (?:refused|reset|closed)|No route to host|unreachable|Host is down/i;

export function isSshDestination(text: string): boolean {
  return DESTINATION.test(text);
}

function sudoFix(complaint: string): string | null {
  if (/must have a tty/.test(complaint))
    return "sudoers there has requiretty, so add Defaults:USER !requiretty to it, or connect as root";
  return /\bsudo: |sudoers|not allowed to execute/.test(complaint)
    ? "--sudo needs sudo without a password there"
    : null;
}

/** One `sh` on a remote host, reached through the system's ssh. It ends when its input closes, so nothing is left behind. */
export class SshShell {
  private child: ChildProcessWithoutNullStreams | null = null;
  private queue: Promise<unknown> = Promise.resolve();
  private hasConnected = false;
  private hasTried = false;
  private isClosed = false;
  /** The host has not answered a script in time, and may yet. */
  private overdue: DisconnectedError | null = null;
  private stderr = "";
  private reason = "";
  private retryAt = 0;
  private backoffMs = FIRST_BACKOFF_MS;
  private readonly marker = `etcdscope-${crypto.randomUUID()}`;

  /** `onSlowLogin` is given if someone could answer a prompt, and is called when the first login takes long. */
  constructor(
    readonly destination: string,
    private readonly sudo: boolean,
    private readonly onSlowLogin?: () => void,
  ) {}

  /** Runs one script at a time, connecting first if need be. A host that sends nothing for `patienceMs` is disconnected. */
  run(script: string, patienceMs = PATIENCE_MS): Promise<ShellResult> {
    const result = this.queue.then(async () => {
      if (this.overdue) throw this.overdue;
      return this.exchange(this.child ?? (await this.connect()), script, patienceMs);
    });
    this.queue = result.catch(() => {});
    return result;
  }

  close(): void {
    this.isClosed = true;
    this.child?.stdin.end();
    this.child?.kill();
  }

  private async connect(): Promise<ChildProcessWithoutNullStreams> {
    const { spawn } = await import("node:child_process");
    if (this.isClosed || performance.now() < this.retryAt) throw this.disconnected();
    const options = [...SSH_OPTIONS];
    // A prompt is fine before the screen is taken over, and would wreck it afterwards.
    if (this.hasTried) options.push("BatchMode=yes");
    const child = spawn("ssh", [
      "-T",
      "-x",
      ...options.flatMap((option) => ["-o", option]),
      "--",
      this.destination,
      this.sudo ? "sudo -n sh" : "sh",
    ]);
    this.child = child;
    this.stderr = "";
    child.stdin.on("error", () => {});
    child.stderr.on("data", (chunk: Buffer) => {
      this.stderr = (this.stderr + chunk.toString()).slice(-2000);
    });
    child.on("error", (error) => {
      this.stderr = errorCode(error) === "ENOENT" ? "the ssh program is not on the PATH" : error.message;
    });
    child.on("close", () => this.noteLoss());
    // A ProxyCommand or a control master may outlive ssh and hold its pipes open.
    child.on("exit", () => setTimeout(() => [child.stdout, child.stderr].map((pipe) => pipe.destroy()), 100).unref());
    // Whatever the login scripts print comes before this first marker, and is dropped.
    const onSlowLogin = this.hasTried ? undefined : this.onSlowLogin;
    const slow = onSlowLogin && new Deadline(LOGIN_PATIENCE_MS, onSlowLogin);
    await this.exchange(child, "LC_ALL=C; export LC_ALL", slow ? PROMPT_PATIENCE_MS : LOGIN_PATIENCE_MS).finally(() => {
      slow?.cancel();
      this.hasTried = true;
    });
    this.hasConnected = true;
    this.backoffMs = FIRST_BACKOFF_MS;
    return child;
  }

  private noteLoss(): void {
    this.child = null;
    const lines = this.stderr.split(/[\r\n]+/).filter((line) => line.trim() !== "");
    this.reason = this.overdue ? "it timed out" : (lines.at(-1)?.trim() ?? "the connection closed");
    this.overdue = null;
    this.retryAt = performance.now() + this.backoffMs;
    this.backoffMs = Math.min(MAX_BACKOFF_MS, this.backoffMs * 2);
  }

  private disconnected(): InputError {
    if (this.hasConnected) return new DisconnectedError(`${this.destination}: disconnected (${this.reason})`);
    if (HOST_IS_DOWN.test(this.reason))
      return new DisconnectedError(`${this.destination} is not reachable (${this.reason})`);
    const fix = (this.sudo && sudoFix(this.reason)) || `check that this works: ssh ${this.destination}`;
    return new InputError(`cannot use ${this.destination}: ${this.reason.replace(/\.$/, "")}; ${fix}`);
  }

  /** A background job of the login may print at any time, so the reply is what stands between two markers. */
  private exchange(child: ChildProcessWithoutNullStreams, script: string, patienceMs: number): Promise<ShellResult> {
    const opening = `${this.marker}\n`;
    const ending = new RegExp(`\\n${this.marker} (\\d+)\\n`);
    return new Promise((resolve, reject) => {
      const chunks: Buffer[] = [];
      let sizeBytes = 0;
      let carried = "";
      let deadline = new Deadline(patienceMs, () => {
        const message = `${this.destination} has not answered for ${formatSpan(patienceMs)}; its disk or its login may hang`;
        this.overdue = new DisconnectedError(message, patienceMs);
        reject(this.overdue);
        // An ssh that still waits at a prompt must let go of the terminal.
        deadline = new Deadline(this.hasTried ? OVERDUE_MS : 0, () => child.kill());
      });
      const finish = (settle: () => void): void => {
        deadline.cancel();
        this.overdue = null;
        child.stdout.off("data", onData);
        child.off("close", onClose);
        settle();
      };
      const onClose = (): void => finish(() => reject(this.disconnected()));
      const onData = (chunk: Buffer): void => {
        deadline.extend();
        chunks.push(chunk);
        sizeBytes += chunk.length;
        if (sizeBytes > MAX_OUTPUT_BYTES) child.kill();
        const recent = carried + chunk.toString("latin1");
        const end = ending.exec(recent);
        carried = recent.slice(-2 * opening.length);
        if (!end) return;
        const all = Buffer.concat(chunks);
        const output = all.subarray(all.indexOf(opening) + opening.length, sizeBytes - recent.length + end.index);
        finish(() => resolve({ status: Number(end[1]), output }));
      };
      child.stdout.on("data", onData);
      child.on("close", onClose);
      child.stdin.write(
        `echo ${this.marker}; { ${script}\n} </dev/null 2>&1; printf '\\n%s %s\\n' ${this.marker} "$?"\n`,
      );
    });
  }
}
