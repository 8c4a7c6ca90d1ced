/** A step that this process slept through counts no more than any other. */
const STEP_MS = 250;

/**
 * A timer that counts only the time in which this process ran. After Ctrl-Z or a paused machine, an ordinary timer
 * would fire at once, and blame the other side for an answer that nobody was there to read.
 */
export class Deadline {
  private steps = 0;
  private readonly timer: NodeJS.Timeout;

  constructor(limitMs: number, onPassed: () => void) {
    this.timer = setInterval(() => {
      if (++this.steps * STEP_MS < limitMs) return;
      this.cancel();
      onPassed();
    }, STEP_MS);
  }

  /** Starts counting again, as when part of the answer has come. */
  extend(): void {
    this.steps = 0;
  }

  cancel(): void {
    clearInterval(this.timer);
  }
}

/** The answer, or `fallback` if it does not come within the limit. */
export function within<Answer>(limitMs: number, answer: Promise<Answer>, fallback: Answer): Promise<Answer> {
  return new Promise((resolve, reject) => {
    const deadline = new Deadline(limitMs, () => resolve(fallback));
    answer.then(resolve, reject).finally(() => deadline.cancel());
  });
}
