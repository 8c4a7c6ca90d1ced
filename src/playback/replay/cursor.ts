import { newParserState, type ParserState } from "../../parse/file-parser.ts";
import type { Capture } from "../../sources/capture.ts";
import { DamagedGzipError } from "../../sources/inflate.ts";
import type { ByteSink } from "../../sources/source.ts";
import { parserFor } from "../recording/parser-for.ts";
import type { PlayedEvent } from "../recording/played.ts";

/** Enough to carry on from where a cursor stood. Events never change, so the queue is shared, not copied. */
export interface CursorMark {
  readonly fileIndex: number;
  readonly offset: number;
  readonly parser: ParserState;
  readonly queue: readonly PlayedEvent[];
  readonly position: number;
}

/** Which of a file's events a cursor passes on. */
export type EventFilter = (event: PlayedEvent) => boolean;

/** Reads one stream's files in order, a chunk at a time. */
export class Cursor {
  private fileIndex = 0;
  private offset = 0;
  private parserState = newParserState();
  private queue: readonly PlayedEvent[] = [];
  private position = 0;
  private reading: { readonly chunks: AsyncGenerator<Buffer>; readonly parser: ByteSink } | null = null;
  private parsed: PlayedEvent[] = [];

  constructor(
    readonly files: readonly Capture[],
    private readonly filter: EventFilter,
    private readonly onRead: (bytes: number) => void,
    private readonly untilMs: number | null,
  ) {}

  /** Undefined if the cursor is done, or needs filling. */
  get head(): PlayedEvent | undefined {
    return this.queue[this.position];
  }

  get isDone(): boolean {
    return this.head === undefined && this.fileIndex >= this.files.length;
  }

  skip(): void {
    this.position++;
  }

  /** Reads until there is an event or the files end. */
  async fill(): Promise<void> {
    for (let file = this.files[this.fileIndex]; file && this.head === undefined; file = this.files[this.fileIndex]) {
      const emit = (event: PlayedEvent): unknown => this.filter(event) && this.parsed.push(event);
      this.reading ??= {
        chunks: file.chunks(this.offset, this.onRead),
        parser: parserFor(file, emit, this.untilMs, this.parserState),
      };
      const { chunks, parser } = this.reading;
      const next = await chunks.next().catch((error: unknown) => {
        if (!(error instanceof DamagedGzipError)) throw error;
        parser.cut(error.message);
        return { done: true } as const;
      });
      if (next.done) {
        parser.end();
        this.reading = null;
        this.fileIndex++;
        this.offset = 0;
        this.parserState = newParserState();
      } else {
        parser.write(next.value);
        this.offset += next.value.length;
        // The next chunk of a pipe may be long in coming.
        if (file.seeking === "forward") parser.rest(false);
      }
      this.queue = this.parsed;
      this.parsed = [];
      this.position = 0;
    }
  }

  mark(): CursorMark {
    const { fileIndex, offset, queue, position } = this;
    return { fileIndex, offset, parser: structuredClone(this.parserState), queue, position };
  }

  async restore(mark: CursorMark): Promise<void> {
    await this.close();
    ({ fileIndex: this.fileIndex, offset: this.offset, queue: this.queue, position: this.position } = mark);
    this.parserState = structuredClone(mark.parser);
  }

  async close(): Promise<void> {
    if (this.files[this.fileIndex]?.seeking !== "forward") await this.reading?.chunks.return(undefined);
    this.reading = null;
  }
}
