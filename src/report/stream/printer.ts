import type { Diagnosis } from "../../diagnose/diagnose.ts";
import type { Gap } from "../../parse/events.ts";
import type { Session, Snapshot } from "../../playback/session.ts";
import type { Observer } from "../../store/reducer.ts";
import type { SlowRequest } from "../../store/requests/request.ts";
import { hasBeenPolled } from "../../store/selectors/metrics.ts";
import type { Stream } from "../../store/state.ts";
import type { TimelineEvent } from "../../store/timeline.ts";
import { plural } from "../../text/format.ts";
import { gapInWords } from "../../wording/input-notes.ts";
import { IncidentTracker } from "./incident-tracker.ts";
import type { LineFormat } from "./lines.ts";

interface Pending {
  readonly line: () => string;
  /** For a request: its other lines may still be on their way. */
  readonly request: SlowRequest | null;
  readonly queuedAt: number;
}

/** How long a request is held for its other lines, on the log's clock or on the wall's. */
const HOLD_LOG_MS = 1000;
const HOLD_WALL_MS = 200;
const MAX_PENDING = 20_000;
/** Diagnosing a large state after every step would take longer than reading it. */
const DIAGNOSIS_ALLOWANCE_MS = 1000;
const DIAGNOSIS_SHARE = 0.2;

/** Prints a session one line at a time, for when there is no terminal to draw on. */
export class StreamPrinter implements Observer {
  private readonly pending: Pending[] = [];
  private readonly tracker = new IncidentTracker();
  private readonly said = new Map<string, string>();
  private latestMs = 0;
  private timer: NodeJS.Timeout | undefined;
  private readonly startedAt = performance.now();
  private diagnosingMs = 0;
  private isInHistory = true;
  private leftOut = 0;

  /** While `hasRoom` is false, requests and events are counted and left out. Incidents never are. */
  constructor(
    private readonly format: LineFormat,
    private readonly write: (text: string) => void,
    private readonly hasRoom: (isInHistory: boolean) => boolean = () => true,
  ) {}

  request(stream: Stream, request: SlowRequest): void {
    this.latestMs = request.loggedMs;
    if (this.hasRoom(this.isInHistory)) this.queue(() => this.format.request(stream, request), request);
    else this.leftOut++;
  }

  event(stream: Stream, item: TimelineEvent): void {
    const line = this.format.event(stream, item);
    if (this.hasRoom(this.isInHistory)) this.queue(() => line, null);
    else this.leftOut++;
  }

  /** Returns the function to call when the session is over. */
  attach(session: Session): () => void {
    const unsubscribe = session.subscribe(() => {
      const startedAt = performance.now();
      if (this.diagnosingMs <= DIAGNOSIS_ALLOWANCE_MS + (startedAt - this.startedAt) * DIAGNOSIS_SHARE) {
        this.noteChanges(session.snapshot());
        this.diagnosingMs += performance.now() - startedAt;
      }
      this.flush(false);
    });
    return () => {
      unsubscribe();
      this.noteChanges(session.snapshot());
      this.flush(true);
    };
  }

  private noteChanges({ state, status, diagnosis }: Snapshot): void {
    if (status.mode === "live") {
      for (const source of status.sources)
        if (source.status.state !== "loading")
          this.sayOnce(source.name, this.format.source(source.name, source.status));
      for (const note of status.notes)
        this.sayOnce(
          note,
          this.format.source(
            note.startsWith("Host") ? "host" : note.startsWith("--on-incident") ? "hook" : "recording",
            { state: "note", message: note },
          ),
        );
      const metrics = status.metricsNotes.join(" ") || "Metrics are being read.";
      if (status.hasMetrics && hasBeenPolled(state))
        this.sayOnce("metrics", this.format.source("metrics", { state: "metrics", message: metrics }));
    }
    // One member's history without the others' would be misread.
    const isPartial =
      status.mode === "live"
        ? status.sources.some((source) => source.status.state === "loading")
        : status.phase === "indexing";
    this.isInHistory = isPartial;
    if (isPartial) return;
    // A watch has said from its sources' own status when they were lost.
    for (const gap of state.gaps) if (status.mode === "replay" || gap.why !== "source-lost") this.noteGap(gap);
    for (const change of this.tracker.update(diagnosis.findings)) {
      const line = this.format.incident(change);
      this.queue(() => line, null);
    }
    if (diagnosis.members.length > 0) this.noteStatus(diagnosis);
  }

  /** The summary holds durations, which change every second, so only the state and the counts make a new line. */
  private noteStatus({ status, nowMs }: Diagnosis): void {
    const gist = [status.state, status.voters, status.votersUp, status.canLose].join();
    if (gist === this.said.get("status")) return;
    this.said.set("status", gist);
    const line = this.format.status(nowMs, status);
    this.queue(() => line, null);
  }

  private noteGap(gap: Gap): void {
    const state = gap.why === "source-lost" && gap.toMs === null ? "disconnected" : "note";
    this.sayOnce(`${gap.source} ${gap.fromMs}`, this.format.source(gap.source, { state, message: gapInWords(gap) }));
  }

  private noteLeftOut(): void {
    const message = `${plural(this.leftOut, "line")} of requests and events could not be printed, as the output was not read in time. The report counts them.`;
    this.queue(() => this.format.source("output", { state: "note", message }), null);
    this.leftOut = 0;
  }

  private sayOnce(topic: string, line: string): void {
    if (this.said.get(topic) !== line) this.queue(() => line, null);
    this.said.set(topic, line);
  }

  private queue(line: () => string, request: SlowRequest | null): void {
    this.pending.push({ line, request, queuedAt: performance.now() });
  }

  private flush(isLast: boolean): void {
    clearTimeout(this.timer);
    if (this.leftOut > 0 && (isLast || this.hasRoom(false))) this.noteLeftOut();
    const now = performance.now();
    const mustWait = ({ request, queuedAt }: Pending): boolean =>
      request !== null &&
      !request.statsLine &&
      Math.abs(this.latestMs - request.loggedMs) < HOLD_LOG_MS &&
      now - queuedAt < HOLD_WALL_MS;
    const waiting = isLast || this.pending.length > MAX_PENDING ? -1 : this.pending.findIndex(mustWait);
    const ready = this.pending.splice(0, waiting < 0 ? this.pending.length : waiting);
    if (ready.length > 0) this.write(`${ready.map(({ line }) => line()).join("\n")}\n`);
    if (this.pending.length > 0) this.timer = setTimeout(() => this.flush(false), HOLD_WALL_MS);
  }
}
