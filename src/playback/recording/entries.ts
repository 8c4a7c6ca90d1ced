import type { GapEvent, ParseEvent } from "../../parse/events.ts";
import type { StreamRef } from "../../sources/source.ts";
import { redact } from "../../text/redact.ts";
import type { Entry } from "./format.ts";

export function gapEntry(event: GapEvent): Entry {
  return { ...event, message: redact(event.message) };
}

/**
 * Turns the parser's events into a recording's entries. The parser has already joined each line, taken off its
 * wrappers and passed over other programs' lines, so what is masked here is what every report would quote.
 */
export class EntryWriter {
  /** The number that the recording gave to each stream of each file. */
  private readonly logs = new Map<string, number>();

  constructor(private readonly add: (entry: Entry) => void) {}

  /** `fileStream` is the stream of the file that was parsed, under which the lines of Kubernetes are kept. */
  write(event: ParseEvent, fileStream: StreamRef): void {
    if (event.type === "input") {
      const { counts, notes, logs = [], complaint } = event;
      this.add({ type: "input", counts: { ...counts }, notes: [...notes], logs: [...logs], complaint });
      return;
    }
    if (event.type === "gap") {
      this.add(gapEntry(event));
      return;
    }
    const { source, line, offset, text } = event.line;
    const log = this.numberOf(source, event.type === "line" ? event.stream : fileStream);
    const stored = { log, line, offset, atMs: event.atMs, text: redact(event.wholeText ?? text) };
    if (event.type === "line") this.add({ type: "line", ...stored });
    else this.add({ type: "kubernetes", ...stored, component: event.component, node: event.node });
  }

  private numberOf(source: string, stream: StreamRef): number {
    const key = `${source}\0${stream.key}`;
    let log = this.logs.get(key);
    if (log === undefined) {
      log = this.logs.size + 1;
      this.logs.set(key, log);
      this.add({ type: "log", log, source, stream });
    }
    return log;
  }
}
