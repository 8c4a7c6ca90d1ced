import { type Diagnosis, diagnose } from "../diagnose/diagnose.ts";
import type { Finding } from "../diagnose/types.ts";
import type { SourceStatus } from "../sources/source.ts";
import type { State } from "../store/state.ts";

export interface LiveStatus {
  readonly mode: "live";
  readonly paused: boolean;
  readonly sources: readonly { readonly name: string; readonly status: SourceStatus; readonly sinceMs: number }[];
  /** One for each metrics endpoint that is not answering usefully. */
  readonly metricsNotes: readonly string[];
  readonly hasMetrics: boolean;
  readonly hasHostStats: boolean;
  /** Whether data folders are read. Over ssh that waits for a key. */
  readonly data: "on" | "on-request" | "off";
  /** A line has arrived since the history was read. */
  readonly hasLiveLine: boolean;
  /** What the host figures lack, and what became of the recording. */
  readonly notes: readonly string[];
}

export interface ReplayStatus {
  readonly mode: "replay";
  readonly name: string;
  readonly paused: boolean;
  /** Infinity for `max`. */
  readonly speed: number;
  readonly phase: "indexing" | "playing" | "seeking" | "ended";
  /** Of the indexing while that lasts, and then of the log's time. Null for a pipe. */
  readonly progress: number | null;
  readonly seeking: "fast" | "slow" | "forward";
  /** Where in the log, from 0 to 1, each finding starts. */
  readonly marks: readonly { readonly at: number; readonly severity: Finding["severity"] }[];
}

/** All that the screen shows at one moment. The state is the session's own, and must not be changed. */
export interface Snapshot {
  readonly state: State;
  readonly diagnosis: Diagnosis;
  readonly status: LiveStatus | ReplayStatus;
  /** When a watch had read its history, from which the opening window is chosen. Null until then, and in a replay. */
  readonly openedMs: number | null;
  /** A passing message, such as that a gap was skipped. */
  readonly notice: string | null;
}

export type Command =
  | { readonly type: "pause" }
  /** The Data view was opened, or with `insists` its key was pressed. */
  | { readonly type: "data"; readonly insists: boolean }
  | { readonly type: "speed"; readonly direction: 1 | -1 }
  | { readonly type: "seek"; readonly direction: 1 | -1 }
  | { readonly type: "incident"; readonly direction: 1 | -1 };

/** `isRoutine`: the change is a measurement that shows nothing wrong, which can wait for the next tick. */
type Listener = (isRoutine: boolean) => void;

/** A log being followed or replayed. */
export abstract class Session {
  private readonly listeners = new Set<Listener>();
  private cached: Snapshot | null = null;
  private hasRoutineChanges = false;

  /** Resolves when `signal` aborts, or when the input ends unless `holdsAtEnd` keeps the session open for a screen. */
  abstract run(signal: AbortSignal, holdsAtEnd: boolean): Promise<void>;
  abstract command(command: Command): void;
  /** The state with every line read so far, whether or not the view is paused. */
  abstract get state(): State;
  protected abstract describe(): Omit<Snapshot, "diagnosis">;

  /** The state with all of the input, wherever a replay stands in it. Null until it has been read. */
  get wholeState(): State | null {
    return this.state;
  }

  /** Whether nothing would be missed if the session stood still until its output has been read. */
  get canWait(): boolean {
    return true;
  }

  subscribe(listener: Listener): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  snapshot(): Snapshot {
    if (!this.cached || this.hasRoutineChanges) {
      const described = this.describe();
      this.cached = { ...described, diagnosis: diagnose(described.state) };
      this.hasRoutineChanges = false;
    }
    return this.cached;
  }

  /** Its diagnosis may lack the routine changes since the last tick. */
  protected recentSnapshot(): Snapshot {
    return this.cached ?? this.snapshot();
  }

  protected changed(isRoutine = false): void {
    if (isRoutine) this.hasRoutineChanges = true;
    else this.cached = null;
    for (const listener of this.listeners) listener(isRoutine);
  }
}
