import type { LeaseDeadline } from "../../diagnose/impact.ts";
import type { Status } from "../../diagnose/status.ts";
import type { SourceStatus } from "../../sources/source.ts";
import { tallyKeyOf } from "../../store/requests/keys.ts";
import { endOf, type SlowRequest } from "../../store/requests/request.ts";
import type { Stream } from "../../store/state.ts";
import type { TimelineEvent } from "../../store/timeline.ts";
import { formatBytes, formatDuration, formatIso } from "../../text/format.ts";
import { printable, printableJson } from "../../text/safe.ts";
import { describeEvent } from "../../wording/events.ts";
import { findingJson, roundMs } from "../json.ts";
import { statusJson } from "../measured.ts";
import type { IncidentChange } from "./incident-tracker.ts";

/** One line of output for each thing that happens. */
export interface LineFormat {
  request(stream: Stream, request: SlowRequest): string;
  event(stream: Stream, item: TimelineEvent): string;
  incident(change: IncidentChange): string;
  status(atMs: number, status: Status): string;
  source(name: string, status: SourceStatus | { readonly state: "metrics" | "note"; readonly message: string }): string;
}

function nameOf(stream: Stream): string | null {
  return stream.runs.list.findLast(({ name }) => name !== null)?.name ?? null;
}

function sourceMessage(name: string, status: Parameters<LineFormat["source"]>[1]): string {
  if (status.state === "following") return `following ${status.file}`;
  if (status.state === "waiting")
    return [status.message, ...status.hints.map((hint) => hint.trim())].join("; ").replace(":;", ":");
  return "message" in status ? status.message : `${status.state === "loading" ? "reading" : "end of"} ${name}`;
}

function plainLine(atMs: number, who: string, kind: string, text: string): string {
  return printable(`${formatIso(atMs) ?? "-"} ${who} ${kind.padEnd(9)} ${text}`);
}

export const plainLines: LineFormat = {
  request(stream, request) {
    const { durationMs, operation, sizeBytes, error, key } = request;
    const notes = [sizeBytes ? formatBytes(sizeBytes) : null, error].filter((note) => note !== null);
    const what = key === null ? tallyKeyOf(request) : `${operation} ${key}`;
    return plainLine(
      endOf(request),
      nameOf(stream) ?? stream.ref.label,
      "request",
      `${formatDuration(durationMs)} ${what}${notes.length > 0 ? ` (${notes.join(", ")})` : ""}`,
    );
  },
  event(stream, { atMs, what }) {
    const { type, text } = describeEvent(what);
    return plainLine(atMs, nameOf(stream) ?? stream.ref.label, type, text);
  },
  incident: ({ id, change, finding }) =>
    plainLine(
      finding.endMs,
      finding.subject?.label ?? "cluster",
      "incident",
      `#${id} ${change}: ${finding.severity.toUpperCase()} ${finding.kind.title}: ${finding.summary}`,
    ),
  status: (atMs, { state, summary }) => plainLine(atMs, "cluster", "status", `${state.toUpperCase()}: ${summary}`),
  source: (name, status) => printable(`-- ${sourceMessage(name, status)}`),
};

export function jsonLines(deadline: LeaseDeadline): LineFormat {
  const who = (stream: Stream): object => ({ member: stream.id, name: nameOf(stream) });
  return {
    request(stream, request) {
      const { durationMs, applyMs, operation, isWrite, key, sizeBytes, error, client, firstLine } = request;
      return printableJson({
        type: "request",
        time: formatIso(endOf(request)),
        ...who(stream),
        start: formatIso(request.startMs),
        durationMs: roundMs(durationMs),
        applyMs: applyMs && roundMs(applyMs),
        ...{ operation, isWrite, key, sizeBytes, error, client, source: firstLine.source, line: firstLine.line },
      });
    },
    event(stream, { what, atMs, line }) {
      const { type, text } = describeEvent(what);
      const { role, term, leader } = stream.raft;
      const isRaft = type === "raft" || type === "peer";
      return printableJson({
        type: isRaft ? "raft" : "lifecycle",
        time: formatIso(atMs),
        ...who(stream),
        event: what.event === "signal" ? what.id : what.event,
        text,
        ...(isRaft ? { role, term, leader } : {}),
        source: line.source,
        line: line.line,
      });
    },
    incident: ({ id, change, finding }) =>
      printableJson({ type: "incident", id, change, ...findingJson(finding, deadline) }),
    status: (atMs, status) => printableJson({ type: "status", time: formatIso(atMs), ...statusJson(status) }),
    source: (name, status) =>
      printableJson({ type: "source", source: name, state: status.state, message: sourceMessage(name, status) }),
  };
}
