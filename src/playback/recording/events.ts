import type { ParseEvent } from "../../parse/events.ts";
import { FileParser, type ParserState } from "../../parse/file-parser.ts";
import type { Sufferer } from "../../parse/kubernetes/facts.ts";
import { rereadKubernetesLine } from "../../parse/kubernetes/reader.ts";
import { rereadLine } from "../../parse/line-event.ts";
import type { ProbeEvent } from "../../probes/index.ts";
import type { Capture } from "../../sources/capture.ts";
import type { ByteSink, StreamRef } from "../../sources/source.ts";
import { NO_TIME } from "../../text/format.ts";

export type PlayedEvent = ParseEvent | ProbeEvent;

/** A recorded line, as it is held in memory. The last two parts are given for a line of Kubernetes. */
export type TrackedLine = readonly [
  atMs: number,
  text: string,
  source: string,
  line: number,
  offset: number,
  component?: Sufferer,
  node?: string | null,
];

/** When a watch learned of it. */
export function timeOf(event: PlayedEvent): number {
  if (event.type === "gap") return event.toMs ?? event.fromMs;
  return event.type === "input" ? NO_TIME : event.atMs;
}

function eventOf([atMs, text, source, line, offset, component, node = null]: TrackedLine, stream: StreamRef) {
  const ref = { source, line, offset, text };
  return component ? rereadKubernetesLine(ref, atMs, component, node) : rereadLine(ref, atMs, stream);
}

function eachValue<Value>(take: (value: Value) => void): ByteSink {
  return {
    write(bytes) {
      for (const line of bytes.toString().split("\n").slice(0, -1)) take(JSON.parse(line));
    },
    rest() {},
    cut() {},
    end() {},
  };
}

/** Turns the bytes of a log, or of a part of a recording, into events. Probes' replies after `untilMs` are dropped. */
export function parserFor(
  capture: Capture,
  emit: (event: PlayedEvent) => void,
  untilMs: number | null,
  state?: ParserState,
): ByteSink {
  if (!("holds" in capture)) return new FileParser(capture.log, emit, state);
  if (capture.holds === "lines")
    return eachValue((line: TrackedLine) => {
      const event = eventOf(line, capture.log.stream);
      if (event) emit(event);
    });
  return eachValue((event: PlayedEvent) => {
    if (event.type !== "probe" || untilMs === null || event.atMs <= untilMs) emit(event);
  });
}
