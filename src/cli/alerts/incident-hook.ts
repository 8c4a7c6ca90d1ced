import { spawn } from "node:child_process";
import { once } from "node:events";
import { finished } from "node:stream/promises";
import { minBy } from "es-toolkit";
import type { LeaseDeadline } from "../../diagnose/impact.ts";
import type { Companion } from "../../playback/live/live-session.ts";
import type { Snapshot } from "../../playback/session.ts";
import { type Alert, AlertTracker } from "../../report/alerts.ts";
import { findingJson } from "../../report/json.ts";
import { statusJson } from "../../report/measured.ts";
import { Deadline, within } from "../../sources/deadline.ts";
import { errorMessage } from "../../sources/errors.ts";
import { formatSpan, MINUTE_MS, plural, SECOND_MS } from "../../text/format.ts";
import { redact } from "../../text/redact.ts";
import { printableJson } from "../../text/safe.ts";

export interface HookLimits {
  /** A command that runs longer is killed, with all that it started. */
  readonly runMs: number;
  readonly runsPerMinute: number;
  readonly maxWaiting: number;
}

const LIMITS: HookLimits = { runMs: 30 * SECOND_MS, runsPerMinute: 10, maxWaiting: 20 };
const QUIT_PATIENCE_MS = SECOND_MS;
const MAX_COMPLAINT_LENGTH = 200;

interface Call {
  readonly id: string;
  readonly json: { readonly change: string; readonly severity: string; readonly cause: string | null };
}

/** Runs `--on-incident`, one call at a time. The watch never waits for it. */
export class IncidentHook implements Companion {
  private readonly alerts = new AlertTracker();
  private waiting: Call[] = [];
  private running: Promise<void> | null = null;
  private startedAt: number[] = [];
  private leftOut = 0;
  private leftOutSinceRun = 0;
  private failure: string | null = null;

  constructor(
    private readonly command: string,
    private readonly deadline: LeaseDeadline,
    private readonly limits = LIMITS,
  ) {}

  get notices(): string[] {
    const storm = `--on-incident was called too often, and ${plural(this.leftOut, "change")} did not get a call.`;
    return [...(this.failure ? [`--on-incident ${this.failure}.`] : []), ...(this.leftOut > 0 ? [storm] : [])];
  }

  look(snapshot: Snapshot): void {
    for (const alert of this.alerts.update(snapshot)) this.queue(this.callFor(alert, snapshot));
    this.runNext();
  }

  /** A command that has begun is left to finish by itself. */
  async finish(): Promise<void> {
    const drained = async (): Promise<void> => {
      while (this.running) await this.running;
    };
    await within(QUIT_PATIENCE_MS, drained(), undefined);
  }

  private callFor(alert: Alert, { diagnosis }: Snapshot): Call {
    const { id, change } = alert;
    const about =
      "finding" in alert
        ? { type: "incident", ...findingJson(alert.finding, this.deadline) }
        : { type: "source", source: alert.source, cause: null, severity: "warning", summary: alert.summary };
    const json = { id, change, ...about, status: statusJson(diagnosis.status) };
    return { id, json };
  }

  /** In a storm, an incident's latest change stands for its earlier ones, and then the oldest of the mildest gives way. */
  private queue(call: Call): void {
    this.waiting.push(call);
    if (this.waiting.length <= this.limits.maxWaiting) return;
    const weightOf = (one: Call): number =>
      this.waiting.findLast(({ id }) => id === one.id) !== one ? 0 : one.json.severity === "critical" ? 2 : 1;
    const dropped = minBy(this.waiting, weightOf);
    this.waiting = this.waiting.filter((one) => one !== dropped);
    this.leftOut++;
    this.leftOutSinceRun++;
  }

  private runNext(): void {
    this.startedAt = this.startedAt.filter((at) => performance.now() - at < MINUTE_MS);
    const call = this.running || this.startedAt.length >= this.limits.runsPerMinute ? undefined : this.waiting.shift();
    if (!call) return;
    this.startedAt.push(performance.now());
    this.running = this.run(call)
      .catch((error: unknown) => `could not be started: ${errorMessage(error)}`)
      .then((failure) => {
        this.failure = failure;
        this.running = null;
        this.runNext();
      });
  }

  /** Resolves with what went wrong, or null. No text of a log reaches the command line or the environment. */
  private async run({ json }: Call): Promise<string | null> {
    const { change, severity, cause } = json;
    const env = {
      ...process.env,
      ETCDSCOPE_CHANGE: change,
      ETCDSCOPE_SEVERITY: severity,
      ETCDSCOPE_CAUSE: cause ?? "",
    };
    // In a session of its own it cannot write on the screen or read the keyboard, and can be killed as a group.
    const child = spawn("/bin/sh", ["-c", this.command], { env, detached: true, stdio: ["pipe", "ignore", "pipe"] });
    let complaint = "";
    child.stderr.on("data", (chunk: Buffer) => {
      complaint = (complaint + chunk.toString()).slice(-10 * MAX_COMPLAINT_LENGTH);
    });
    child.stdin.on("error", () => {}).end(`${printableJson({ ...json, leftOut: this.leftOutSinceRun })}\n`);
    this.leftOutSinceRun = 0;
    let isKilled = false;
    const deadline = new Deadline(this.limits.runMs, () => {
      isKilled = true;
      try {
        if (child.pid) process.kill(-child.pid, "SIGKILL");
      } catch {
        // It has just ended by itself.
      }
    });
    const [code, signal] = await once(child, "exit").finally(() => deadline.cancel());
    if (isKilled) return `was killed, as it ran for over ${formatSpan(this.limits.runMs)}`;
    if (code === 0) return null;
    // A background job of the command may keep the pipe open.
    await within(
      SECOND_MS,
      finished(child.stderr).catch(() => {}),
      undefined,
    );
    const said = redact(complaint.trim().split("\n").at(-1) ?? "").slice(0, MAX_COMPLAINT_LENGTH);
    return `failed with ${signal ?? `status ${code}`}${said && `: ${said}`}`;
  }
}
