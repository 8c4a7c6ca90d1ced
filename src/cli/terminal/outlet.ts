import { constants, openSync, writeSync } from "node:fs";
import { errorCode, errorMessage } from "../../sources/errors.ts";

/** A full pipe or terminal is tried again after a wait that grows between these. */
const MIN_WAIT_MS = 0.1;
const MAX_WAIT_MS = 50;
const RETRY_MS = 20;
const NEVER_SET = new Int32Array(new SharedArrayBuffer(4));

export function isReaderGone(error: unknown): boolean {
  return ["EPIPE", "ECONNRESET", "EIO"].includes(errorCode(error) ?? "");
}

export function failToWrite(error: unknown): never {
  process.stderr.write(`etcdscope: cannot write the output: ${errorMessage(error)}\n`);
  process.exit(2);
}

/**
 * Node makes a pipe non-blocking, but a write to a terminal blocks for as long as an ssh window is stalled. The shell
 * shares that descriptor and its mode, so the terminal is opened a second time. After `su`, only /dev/tty may be.
 */
function openOutput(): number {
  for (const path of process.stdout.isTTY ? ["/proc/self/fd/1", "/dev/tty"] : []) {
    try {
      return openSync(path, constants.O_WRONLY | constants.O_NONBLOCK | constants.O_NOCTTY);
    } catch {
      // The next way may work.
    }
  }
  return 1;
}

/** Standard output, which waits for its reader only when it is told to. */
export class Outlet {
  /** What the reader has not taken yet. */
  backlogBytes = 0;
  /** The reader has left, as `head` does, or the terminal was closed. */
  isGone = false;
  /** Called when the reader has caught up with a backlog. */
  onCaughtUp = (): void => {};
  private readonly backlog: Buffer[] = [];
  private descriptor: number | undefined;
  private retry: NodeJS.Timeout | undefined;

  write(text: string): void {
    if (this.isGone) return;
    const bytes = Buffer.from(text);
    this.backlog.push(bytes);
    this.backlogBytes += bytes.length;
    this.handOver();
    this.retryLater();
  }

  /** Blocks until at most `leftBytes` are left, or the reader has taken nothing for `patienceMs`. */
  wait(leftBytes = 0, patienceMs = Number.POSITIVE_INFINITY): void {
    for (let waitMs = MIN_WAIT_MS, waitedMs = 0; this.backlogBytes > leftBytes && waitedMs < patienceMs; ) {
      Atomics.wait(NEVER_SET, 0, 0, waitMs);
      [waitMs, waitedMs] = this.handOver() ? [MIN_WAIT_MS, 0] : [Math.min(MAX_WAIT_MS, waitMs * 2), waitedMs + waitMs];
    }
  }

  private retryLater(): void {
    if (this.backlogBytes === 0) return;
    this.retry ??= setTimeout(() => {
      this.retry = undefined;
      this.handOver();
      if (this.backlogBytes === 0) this.onCaughtUp();
      this.retryLater();
    }, RETRY_MS);
  }

  /** Writes as much as the reader will take now, and says whether it took any. */
  private handOver(): boolean {
    const before = this.backlogBytes;
    this.descriptor ??= openOutput();
    try {
      for (let [bytes] = this.backlog; bytes; [bytes] = this.backlog) {
        const written = writeSync(this.descriptor, bytes);
        this.backlogBytes -= written;
        if (written < bytes.length) this.backlog[0] = bytes.subarray(written);
        else this.backlog.shift();
      }
    } catch (error) {
      if (isReaderGone(error)) [this.isGone, this.backlogBytes, this.backlog.length] = [true, 0, 0];
      else if (errorCode(error) !== "EAGAIN") failToWrite(error);
    }
    return this.backlogBytes < before;
  }
}

export const outlet = new Outlet();
