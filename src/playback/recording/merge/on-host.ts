/** Gives what a recording read on its own host the names that it would have had over ssh. */

import type { ReplyEvent } from "../../../probes/index.ts";
import type { StreamRef } from "../../../sources/source.ts";
import type { PlayedEvent, TrackedLine } from "../played.ts";

const pathOn = (host: string, path: string): string => `${host}:${path}`;

export function logOnHost(stream: StreamRef, host: string | null): StreamRef {
  return host === null || stream.host !== null ? stream : { ...stream, key: pathOn(host, stream.key), host };
}

export function lineOnHost(
  [atMs, text, source, line, offset, component, node]: TrackedLine,
  host: string,
): TrackedLine {
  return [atMs, text, pathOn(host, source), line, offset, component, node ?? host];
}

export function probeOnHost(
  { probe, stream }: Pick<ReplyEvent<string>, "probe" | "stream">,
  host: string | null,
): StreamRef {
  if (host === null || stream.host !== null) return stream;
  return {
    key: probe === "data" ? pathOn(host, stream.key) : `${stream.key} on ${host}`,
    label: probe === "metrics" ? host : stream.label,
    origin: stream.origin && pathOn(host, stream.origin),
    host,
  };
}

export function eventOnHost(event: PlayedEvent, host: string): PlayedEvent {
  switch (event.type) {
    case "probe":
      return event.probe === "clock" ? event : { ...event, stream: probeOnHost(event, host) };
    case "gap": {
      if (event.host !== null) return event;
      const streamKey = event.streamKey && pathOn(host, event.streamKey);
      return { ...event, source: pathOn(host, event.source), host, streamKey };
    }
    case "input": {
      const { logs, complaint } = event;
      return {
        ...event,
        logs: logs?.map((log) => ({ ...log, source: pathOn(host, log.source) })),
        complaint: complaint && { ...complaint, streamKey: pathOn(host, complaint.streamKey) },
      };
    }
    default:
      return event;
  }
}
