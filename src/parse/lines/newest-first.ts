import { InputError } from "../../sources/errors.ts";
import { NO_TIME, SECOND_MS } from "../../text/format.ts";
import type { LineEvent } from "../events.ts";

export interface OrderState {
  order: "undecided" | "oldest-first" | "newest-first";
  held: LineEvent[];
  heldBytes: number;
  forwardSteps: number;
  backwardSteps: number;
}

export const MAX_REVERSED_BYTES = 64 * 1024 * 1024;

const STEPS_TO_DECIDE = 24;
const MAX_UNDECIDED_EVENTS = 2000;
/** Neighbouring lines are often reversed by microseconds, but never most of them. */
const BACKWARD_SHARE = 0.75;

export function newOrderState(): OrderState {
  return { order: "undecided", held: [], heldBytes: 0, forwardSteps: 0, backwardSteps: 0 };
}

/** Passes a file's events on oldest first. Loki and Grafana export them newest first. */
export class OrderGuard {
  constructor(
    private readonly state: OrderState,
    private readonly fileName: string,
    private readonly notes: Set<string>,
    private readonly emit: (event: LineEvent) => void,
  ) {}

  take(event: LineEvent): void {
    const { state } = this;
    if (state.order === "oldest-first") {
      this.emit(event);
      return;
    }
    const previous = state.held.at(-1);
    state.held.push(event);
    state.heldBytes += event.line.text.length;
    if (
      Math.max(state.heldBytes, event.line.offset - (state.held[0]?.line.offset ?? 0)) > MAX_REVERSED_BYTES &&
      state.order === "newest-first"
    ) {
      throw new InputError(
        `${this.fileName} is newest first and over 64 MiB, too large to reverse in memory; reverse it with: tac FILE | etcdscope report`,
      );
    }
    if (state.order === "newest-first") return;
    if (previous && previous.atMs !== NO_TIME && event.atMs > previous.atMs) state.forwardSteps++;
    if (previous && event.atMs !== NO_TIME && event.atMs < previous.atMs) state.backwardSteps++;
    if (state.forwardSteps + state.backwardSteps >= STEPS_TO_DECIDE || state.held.length >= MAX_UNDECIDED_EVENTS)
      this.decide();
  }

  /** Decides on what has been seen. A reversed file is released only when `isWhole`. */
  flush(isWhole: boolean): void {
    const { state } = this;
    if (state.order === "undecided" && state.held.length > 0) this.decide();
    if (state.order !== "newest-first" || !isWhole) return;
    this.notes.add("Newest-first input was reversed.");
    // A panic has no time of its own, and at the top no line before it could lend one.
    const lastMs = state.held.find(({ atMs }) => atMs !== NO_TIME)?.atMs ?? NO_TIME;
    state.held = state.held.map((event) => (event.atMs === NO_TIME ? { ...event, atMs: lastMs } : event)).reverse();
    this.release();
  }

  private decide(): void {
    const { state } = this;
    const steps = state.forwardSteps + state.backwardSteps;
    const fallMs = (state.held[0]?.atMs ?? 0) - (state.held.at(-1)?.atMs ?? 0);
    const isClear = steps >= STEPS_TO_DECIDE / 3 || (steps >= 1 && fallMs >= SECOND_MS);
    state.order = isClear && state.backwardSteps >= steps * BACKWARD_SHARE ? "newest-first" : "oldest-first";
    if (state.order === "oldest-first") this.release();
  }

  private release(): void {
    const { held } = this.state;
    this.state.held = [];
    this.state.heldBytes = 0;
    for (const event of held) this.emit(event);
  }
}
