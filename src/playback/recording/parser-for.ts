import { FileParser, type ParserState } from "../../parse/file-parser.ts";
import { rereadKubernetesLine } from "../../parse/kubernetes/reader.ts";
import { rereadLine } from "../../parse/line-event.ts";
import type { Capture } from "../../sources/capture.ts";
import type { ByteSink, StreamRef } from "../../sources/source.ts";
import { eventOnHost, lineOnHost } from "./merge/on-host.ts";
import type { PlayedEvent, TrackedLine } from "./played.ts";
import type { RecordedCapture } from "./track.ts";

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
  capture: Capture | RecordedCapture,
  emit: (event: PlayedEvent) => void,
  untilMs: number | null,
  state?: ParserState,
): ByteSink {
  if (!("holds" in capture)) return new FileParser(capture.log, emit, state);
  const { holds, recordedOn } = capture;
  if (holds === "lines")
    return eachValue((line: TrackedLine) => {
      const event = eventOf(recordedOn ? lineOnHost(line, recordedOn) : line, capture.log.stream);
      if (event) emit(event);
    });
  return eachValue((stored: PlayedEvent) => {
    const event = recordedOn ? eventOnHost(stored, recordedOn) : stored;
    if (event.type !== "probe" || untilMs === null || event.atMs <= untilMs) emit(event);
  });
}
