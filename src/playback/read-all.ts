import { sortBy } from "es-toolkit";
import type { ParseEvent } from "../parse/events.ts";
import { FileParser, NO_ETCD_LINES } from "../parse/file-parser.ts";
import type { Capture } from "../sources/capture.ts";
import { DisconnectedError, InputError } from "../sources/errors.ts";
import { writeAll } from "../sources/pipe.ts";
import type { Source } from "../sources/source.ts";
import { burstsOf } from "../store/selectors/kubernetes.ts";
import type { State, TimeRange } from "../store/state.ts";
import { formatDateTime, listInWords, MINUTE_MS, NO_TIME, plural } from "../text/format.ts";
import { sourceLost } from "./live/gaps.ts";
import { clientErrorInWords, complaintInWords, WHERE } from "./other-input.ts";
import { parserFor } from "./recording/parser-for.ts";
import type { PlayedEvent } from "./recording/played.ts";

/** A host that drops out may be the very outage that is being looked at, so the others are read without it. */
export async function readSources(sources: readonly Source[], emit: (event: ParseEvent) => void): Promise<void> {
  const dropped: DisconnectedError[] = [];
  for (const source of sources) {
    let lastMs = NO_TIME;
    const take = (event: ParseEvent): void => {
      if (event.type === "line") lastMs = event.atMs;
      emit(event);
    };
    try {
      await source.readOnce({ open: (file) => new FileParser(file, take), status: () => {} });
    } catch (error) {
      if (!(error instanceof DisconnectedError) || dropped.push(error) === sources.length) throw error;
      emit(
        sourceLost(
          source,
          `${error.message}, so its log was not read${lastMs === NO_TIME ? "" : " to its end"}`,
          lastMs,
        ),
      );
    }
  }
}

/** A recording's replies after `untilMs` are left out. */
export async function readCaptures(
  captures: readonly Capture[],
  emit: (event: PlayedEvent) => void,
  untilMs: number | null = null,
): Promise<void> {
  // Only etcd's lines must come oldest first.
  for (const capture of sortBy(captures, [({ log, place = 0 }) => (log.program ? place : 0)]))
    await writeAll(capture.chunks(0), parserFor(capture, emit, untilMs));
}

/** What input without a line of etcd's looks like instead. Null if it has one. */
export function whyNoEtcdLines({ input, notes, kubernetes, complaints }: State, name: string): string | null {
  if (input.etcdLines > 0) return null;
  const reason = notes.find((note) => !note.endsWith(NO_ETCD_LINES));
  if (input.damagedLines > 0)
    return `${name} has no readable etcd lines, only ${plural(input.damagedLines, "damaged one")}${reason ? ` (${reason.replace(/\.$/, "")})` : ""}; copy the log again, whole`;
  const programs = [...new Set(Array.from(kubernetes.logs.values(), ({ program }) => program))];
  const [complaint] = complaints.values();
  if (complaint && complaint.from !== "client") return `${name} has ${complaintInWords(complaint)}`;
  const dial = burstsOf(kubernetes.components).findLast(({ line }) => line.text.includes("createTransport"))?.line.text;
  const failing = dial && clientErrorInWords(dial, /dial tcp (\S+): /.exec(dial)?.[1] ?? "");
  const told = failing ? `. For that client${failing}` : "";
  if (input.lines === input.skippedLines && input.klogLines === 0 && programs.length > 0)
    return `${name} has no etcd lines, only those of ${listInWords(programs).replace("audit", "an audit log")}${told}; ${WHERE}`;
  if (input.lines === 0) return reason ? `${name} has no log to read: ${reason}` : `${name} is empty; ${WHERE}`;
  if (complaint) return `${name} has ${complaintInWords(complaint)}`;
  if (input.clientLines > 0) return `${name} has only etcd client lines: ${WHERE}`;
  const looksLike = input.klogLines > 0 ? ", and looks like the log of a Kubernetes component" : "";
  return `${name} has no etcd lines among its ${plural(input.lines, "line")}${looksLike}${told}; ${WHERE}`;
}

export function requireEtcdLines(state: State, name: string): void {
  // A data folder or a backup is a source without any log.
  const problem = state.samples.data.length > 0 ? null : whyNoEtcdLines(state, name);
  if (problem) throw new InputError(problem);
}

/** East of Greenwich, local time read as UTC is still to come, and counting from there would call any outage quiet. */
export function futureSinceNotes({ sinceMs }: TimeRange, lastLineMs: number): string[] {
  const nowMs = Math.max(Date.now(), lastLineMs);
  if (sinceMs === null || sinceMs <= nowMs + MINUTE_MS) return [];
  return [
    `--since (${formatDateTime(sinceMs)}) is in the future, so nothing is counted. A time with no zone is UTC: add yours, or give a span such as 10m.`,
  ];
}
