import { setImmediate as yieldToInput } from "node:timers/promises";
import type { LineEvent } from "../../parse/events.ts";
import type { Capture } from "../../sources/capture.ts";
import { clockOffsetOf } from "../../store/clocks/correct.ts";
import { type Observer, reduce } from "../../store/reducer.ts";
import { newState, type State, type TimeRange } from "../../store/state.ts";
import { NO_TIME, SECOND_MS } from "../../text/format.ts";
import { type PlayedEvent, timeOf } from "../recording/played.ts";
import { Cursor, type CursorMark } from "./cursor.ts";

interface Checkpoint {
  /** The latest time among the events before it. */
  readonly reachedMs: number;
  /** Packed; null at the start. */
  readonly state: Buffer | null;
  readonly cursors: readonly CursorMark[];
}

const CHECKPOINTS = 40;
/** Playing this much from the checkpoint before takes a few hundredths of a second. */
const MIN_CHECKPOINT_BYTES = 2 * 1024 * 1024;
/** Work is broken up so that keys are answered meanwhile. */
const SLICE_MS = 20;

/** Only a long replay needs it, and it is slow to load. */
const packing = (): Promise<typeof import("./packed-state.ts")> => import("./packed-state.ts");

/** Recordings merged in time order, and the state that they give up to a point. */
export class Playhead {
  state: State;
  /** The latest time among the events applied. */
  reachedMs = NO_TIME;
  readonly totalBytes: number;
  /** Of the input as stored, in the current pass. */
  readBytes = 0;
  private cursors: Cursor[];
  private checkpoints: Checkpoint[] = [];
  private sliceStartedAt = 0;

  /** `isForScreen`: printed lines need neither windows of time nor checkpoints to seek from. */
  constructor(
    captures: readonly Capture[],
    private readonly range: TimeRange,
    private readonly isForScreen = true,
  ) {
    const streams = [...new Set(captures.map(({ log }) => log.stream.key))];
    this.cursors = streams.map((key) =>
      this.cursorOver(
        captures.filter(({ log }) => log.stream.key === key),
        () => true,
      ),
    );
    this.totalBytes = captures.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0);
    this.state = this.emptyState();
    this.addCheckpoint(null);
  }

  /** The time of the next line; null at the end. Valid once `advance` has returned. */
  get nextMs(): number | null {
    const head = this.nextCursor()?.head;
    return head ? this.timeOf(head) : null;
  }

  /** Applies events until the next is later than `untilMs`. `shouldStop` is asked between slices of work. */
  async advance(
    untilMs: number,
    shouldStop: () => boolean,
    observer?: Observer,
    onLine?: (event: LineEvent, cursor: Cursor) => void,
  ): Promise<void> {
    for (;;) {
      for (const cursor of this.cursors) if (cursor.head === undefined && !cursor.isDone) await cursor.fill();
      if (performance.now() - this.sliceStartedAt > SLICE_MS) {
        await yieldToInput();
        this.sliceStartedAt = performance.now();
        if (shouldStop()) return;
      }
      for (let cursor = this.nextCursor(), count = 0; ; cursor = this.nextCursor()) {
        const event = cursor?.head;
        if (!cursor || !event || this.timeOf(event) > untilMs) return;
        cursor.skip();
        reduce(this.state, event, observer);
        this.reachedMs = Math.max(this.reachedMs, this.timeOf(event));
        if (event.type === "line") onLine?.(event, cursor);
        if (cursor.head === undefined || ++count > 2000) break;
      }
    }
  }

  /** Reads everything once, leaving checkpoints on the way and the state at the end. */
  async index(shouldStop: () => boolean): Promise<void> {
    const writers = new Map(
      this.cursors.map((cursor) => [cursor, { keys: new Set<string>(), lastMs: NO_TIME, isUnordered: false }]),
    );
    await this.indexPass(shouldStop, (event, cursor) => {
      const seen = writers.get(cursor);
      if (!seen) return;
      seen.keys.add(event.stream.key);
      seen.isUnordered ||= seen.keys.size > 1 && event.atMs !== NO_TIME && event.atMs < seen.lastMs - SECOND_MS;
      seen.lastMs = Math.max(seen.lastMs, event.atMs);
    });
    if (shouldStop() || ![...writers.values()].some(({ isUnordered }) => isUnordered)) return;
    // A dump holds its members one after another. To play them side by side, each needs a cursor of its own.
    this.cursors = [...writers].flatMap(([{ files }, { keys, isUnordered }]) =>
      isUnordered
        ? [...keys].map((key, index) =>
            this.cursorOver(
              files,
              (event) => (event.type === "line" ? event.stream.key === key : index === 0),
              1 / keys.size,
            ),
          )
        : this.cursorOver(files, () => true),
    );
    this.state = this.emptyState();
    this.reachedMs = NO_TIME;
    this.readBytes = 0;
    this.checkpoints = [];
    this.addCheckpoint(null);
    await this.indexPass(shouldStop);
  }

  /** Goes to the checkpoint from which `advance` gets to `targetMs` soonest, unless the present point is closer. */
  async rewindFor(targetMs: number): Promise<void> {
    const checkpoint = this.checkpoints.findLast(({ reachedMs }) => reachedMs <= targetMs) ?? this.checkpoints[0];
    if (!checkpoint || (this.reachedMs <= targetMs && this.reachedMs >= checkpoint.reachedMs && this.nextMs !== null))
      return;
    for (const [index, mark] of checkpoint.cursors.entries()) await this.cursors[index]?.restore(mark);
    this.state = checkpoint.state ? (await packing()).unpackState(checkpoint.state) : this.emptyState();
    this.reachedMs = checkpoint.reachedMs;
  }

  async close(): Promise<void> {
    for (const cursor of this.cursors) await cursor.close();
  }

  private async indexPass(
    shouldStop: () => boolean,
    onLine?: (event: LineEvent, cursor: Cursor) => void,
  ): Promise<void> {
    const everyBytes = Math.max(MIN_CHECKPOINT_BYTES, this.totalBytes / CHECKPOINTS);
    do {
      const dueBytes = this.readBytes + everyBytes;
      await this.advance(Number.POSITIVE_INFINITY, () => shouldStop() || this.readBytes >= dueBytes, undefined, onLine);
      if (this.nextMs !== null && this.isForScreen) this.addCheckpoint((await packing()).packState(this.state));
    } while (this.nextMs !== null && !shouldStop());
  }

  private emptyState(): State {
    return newState(this.range, { keepsHistory: this.isForScreen });
  }

  private addCheckpoint(state: Buffer | null): void {
    this.checkpoints.push({ reachedMs: this.reachedMs, state, cursors: this.cursors.map((cursor) => cursor.mark()) });
  }

  private cursorOver(files: readonly Capture[], filter: (event: PlayedEvent) => boolean, share = 1): Cursor {
    return new Cursor(
      files,
      filter,
      (bytes) => {
        this.readBytes += bytes * share;
      },
      this.range.untilMs,
    );
  }

  /** Members are played side by side on the cluster's clock, once it is known that theirs differ. */
  private timeOf(event: PlayedEvent): number {
    const atMs = timeOf(event);
    return event.type === "line" && atMs !== NO_TIME ? atMs - clockOffsetOf(this.state, event.stream.key) : atMs;
  }

  private nextCursor(): Cursor | undefined {
    let next: Cursor | undefined;
    let nextMs = Number.POSITIVE_INFINITY;
    for (const cursor of this.cursors) {
      const { head } = cursor;
      if (head && this.timeOf(head) < nextMs) {
        next = cursor;
        nextMs = this.timeOf(head);
      }
    }
    return next;
  }
}
