import { DisconnectedError, InputError } from "../errors.ts";
import { sleep } from "../sleep.ts";
import type { Receiver, Source } from "../source.ts";

/** The ssh shell has a backoff of its own, and refuses at once until that has passed. */
const RETRY_MS = 500;

/** Stands in for a host that was down at the start, and follows it once it is up. */
export class LateSource implements Source {
  constructor(
    readonly name: string,
    private readonly firstProblem: DisconnectedError,
    private readonly open: () => Promise<Source>,
    private readonly explain: (error: InputError) => string,
  ) {}

  get host(): string {
    return this.name;
  }

  async check(): Promise<void> {}

  async readOnce(): Promise<void> {
    throw this.firstProblem;
  }

  async follow(receiver: Receiver, signal: AbortSignal): Promise<void> {
    let outcome: Source | InputError = this.firstProblem;
    while (outcome instanceof InputError) {
      const state = outcome instanceof DisconnectedError ? "disconnected" : "unreadable";
      receiver.status({ state, message: this.explain(outcome) });
      await sleep(RETRY_MS, signal);
      if (signal.aborted) return;
      outcome = await this.open().catch((error: unknown) => {
        if (error instanceof InputError) return error;
        throw error;
      });
    }
    await outcome.follow(receiver, signal);
  }
}
