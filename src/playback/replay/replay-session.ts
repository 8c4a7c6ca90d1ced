import { diagnose } from "../../diagnose/diagnose.ts";
import { STALL_OVER_AFTER_MS } from "../../diagnose/stalls.ts";
import type { Finding } from "../../diagnose/types.ts";
import type { Capture } from "../../sources/capture.ts";
import { sleep } from "../../sources/sleep.ts";
import { type Observer, reduce } from "../../store/reducer.ts";
import type { State, TimeRange } from "../../store/state.ts";
import { formatSpan, NO_TIME, SECOND_MS } from "../../text/format.ts";
import { requireEtcdLines } from "../read-all.ts";
import { type Command, type ReplayStatus, Session, type Snapshot } from "../session.ts";
import { Playhead } from "./playhead.ts";

const MAX_SPEED = Number.POSITIVE_INFINITY;
const SPEEDS = [0.25, 0.5, 1, 2, 5, 10, 20, 50, 100, 500, 2000, MAX_SPEED];
const FRAME_MS = 100;
const NOTICE_MS = 3 * SECOND_MS;
/** A gap is skipped if it would take longer than this to sit through. */
const PATIENCE_MS = 2 * SECOND_MS;
/** One press of an arrow key moves by this share of the log, and by at least MIN_SEEK_MS. */
const SEEK_SHARE = 0.02;
const MIN_SEEK_MS = 5 * SECOND_MS;
/** A jump to a longer incident shows this much of it, so that its start is still on a one-minute chart. */
const INCIDENT_SHOWN_MS = 45 * SECOND_MS;
/** An incident that begins this much later would hide the one before it, so a jump to that one stops short of it. */
const INCIDENTS_APART_MS = 15 * SECOND_MS;
/** With no screen, time moves in steps of this, so that incidents are seen to open and end at any speed. */
const STEP_MS = SECOND_MS / 2;

interface Index {
  /** After the last line. */
  readonly state: State;
  readonly firstMs: number;
  readonly lastMs: number;
  readonly findings: readonly Pick<Finding, "startMs" | "endMs" | "severity">[];
}

/** Plays recordings on their own clock. */
export class ReplaySession extends Session {
  private readonly timeline: Playhead;
  private readonly seeking: ReplayStatus["seeking"];
  private index: Index | null = null;
  private phase: ReplayStatus["phase"] = "indexing";
  private paused = false;
  private nowMs = NO_TIME;
  private targetMs: number | null = null;
  private notice: { readonly text: string; readonly untilAt: number } | null = null;
  private alarm = new AbortController();
  private readonly empty: State;

  constructor(
    private readonly name: string,
    captures: readonly Capture[],
    private speed: number,
    private readonly range: TimeRange,
    private readonly observer?: Observer,
    /** Where to begin. A recording opens as its watch did, with the history already read. */
    private readonly openAtMs = NO_TIME,
  ) {
    super();
    this.timeline = new Playhead(captures, range, !observer);
    this.empty = structuredClone(this.timeline.state);
    this.seeking =
      (["forward", "slow"] as const).find((kind) => captures.some(({ seeking }) => seeking === kind)) ?? "fast";
  }

  get state(): State {
    return this.timeline.state;
  }

  override get wholeState(): State | null {
    return this.seeking === "forward" ? this.state : (this.index?.state ?? null);
  }

  async run(signal: AbortSignal, holdsAtEnd: boolean): Promise<void> {
    signal.addEventListener("abort", () => this.alarm.abort());
    try {
      if (this.seeking !== "forward") await this.buildIndex(signal);
      this.targetMs ??= this.range.sinceMs ?? this.openAtMs;
      let lastFrameAt = performance.now();
      while (!signal.aborted && (holdsAtEnd || this.phase !== "ended")) {
        this.alarm = new AbortController();
        const elapsedMs = Math.min(performance.now() - lastFrameAt, 5 * FRAME_MS);
        lastFrameAt = performance.now();
        if (this.targetMs !== null) await this.seek(this.targetMs, signal);
        else if (!this.paused && this.phase === "playing") await this.play(elapsedMs, signal);
        if (this.notice && performance.now() > this.notice.untilAt) this.notice = null;
        this.changed();
        const isStill = (this.paused || this.phase === "ended") && holdsAtEnd;
        const restMs = isStill ? (this.notice ? NOTICE_MS : 2 ** 30) : FRAME_MS;
        if (isStill || (this.speed !== MAX_SPEED && this.phase !== "ended")) await sleep(restMs, this.alarm.signal);
      }
      if (this.phase === "ended") requireEtcdLines(this.state, this.name);
    } finally {
      await this.timeline.close();
    }
  }

  command(command: Command): void {
    if (command.type === "data") return;
    if (command.type === "pause") {
      if (this.phase === "ended") this.goTo(NO_TIME);
      this.paused = this.phase !== "ended" && !this.paused;
    } else if (command.type === "speed") {
      this.speed =
        (command.direction > 0
          ? SPEEDS.find((speed) => speed > this.speed)
          : SPEEDS.findLast((speed) => speed < this.speed)) ?? this.speed;
    } else if (this.phase === "indexing") this.say("still reading the log");
    else if (command.type === "seek") {
      // From the end, playing on would be back there at once.
      this.paused ||= this.phase === "ended";
      const spanMs = this.index ? this.index.lastMs - this.index.firstMs : 0;
      this.goTo((this.targetMs ?? this.nowMs) + command.direction * Math.max(MIN_SEEK_MS, spanMs * SEEK_SHARE));
    } else this.jumpToIncident(command.direction);
    this.alarm.abort();
    this.changed();
  }

  protected describe(): Omit<Snapshot, "diagnosis"> {
    const { index, timeline, phase } = this;
    const share = (atMs: number): number =>
      index && index.lastMs > index.firstMs
        ? Math.min(1, Math.max(0, (atMs - index.firstMs) / (index.lastMs - index.firstMs)))
        : 1;
    const progress =
      phase === "indexing"
        ? Math.min(1, timeline.readBytes / Math.max(1, timeline.totalBytes))
        : index && share(this.targetMs ?? this.nowMs);
    const marks = index?.findings.map(({ startMs, severity }) => ({ at: share(startMs), severity })) ?? [];
    if (phase !== "indexing") reduce(this.state, { type: "tick", atMs: phase === "seeking" ? NO_TIME : this.nowMs });
    return {
      state: phase === "indexing" ? this.empty : this.state,
      status: {
        mode: "replay",
        name: this.name,
        paused: this.paused,
        speed: this.speed,
        phase,
        progress,
        seeking: this.seeking,
        marks,
      },
      openedMs: null,
      notice: this.notice?.text ?? null,
    };
  }

  private async buildIndex(signal: AbortSignal): Promise<void> {
    await this.timeline.index(() => {
      this.changed();
      return signal.aborted;
    });
    if (signal.aborted) return;
    requireEtcdLines(this.state, this.name);
    const { members, findings, nowMs } = diagnose(this.state);
    const firstMs = Math.min(nowMs, ...members.map((member) => member.firstMs).filter((ms) => ms !== NO_TIME));
    this.index = {
      state: this.state,
      firstMs: Math.max(firstMs, this.range.sinceMs ?? NO_TIME),
      lastMs: nowMs,
      findings: findings.map(({ startMs, endMs, severity }) => ({ startMs, endMs, severity })),
    };
  }

  private async seek(wantedMs: number, signal: AbortSignal): Promise<void> {
    const { timeline, index } = this;
    const targetMs = index ? Math.min(Math.max(wantedMs, index.firstMs), index.lastMs) : wantedMs;
    const isSuperseded = (): boolean => signal.aborted || this.targetMs !== wantedMs;
    if (index) await timeline.rewindFor(this.phase === "indexing" ? NO_TIME : targetMs);
    this.phase = "seeking";
    await timeline.advance(
      targetMs,
      () => {
        this.changed();
        return isSuperseded();
      },
      this.observer,
    );
    if (isSuperseded()) return;
    this.targetMs = null;
    this.phase = "playing";
    await this.moveTo(targetMs === NO_TIME ? (timeline.nextMs ?? NO_TIME) : targetMs, signal);
  }

  private async play(elapsedMs: number, signal: AbortSignal): Promise<void> {
    const { timeline } = this;
    const gapMs = (timeline.nextMs ?? this.nowMs) - this.nowMs;
    // The time in which a stall is called over is played, and the rest of a long silence is not.
    const isQuiet = this.nowMs - timeline.reachedMs >= STALL_OVER_AFTER_MS;
    if (isQuiet && (this.speed === MAX_SPEED || gapMs > Math.max(MIN_SEEK_MS, PATIENCE_MS * this.speed))) {
      if (this.speed !== MAX_SPEED) this.say(`skipped ${formatSpan(gapMs)} with no lines`);
      await this.moveTo(this.nowMs + gapMs, signal);
    } else if (this.speed !== MAX_SPEED) await this.moveTo(this.nowMs + elapsedMs * this.speed, signal);
    else if (this.observer)
      await this.moveTo(this.nowMs + Math.max(STEP_MS, Math.min(gapMs, STALL_OVER_AFTER_MS)), signal);
    else await this.moveTo(Number.POSITIVE_INFINITY, signal);
  }

  /** Stops early, with the clock where the lines are, if they take longer than a frame to apply. */
  private async moveTo(wantedMs: number, signal: AbortSignal): Promise<void> {
    const { timeline } = this;
    const deadline = performance.now() + FRAME_MS;
    const untilMs = this.range.untilMs !== null && wantedMs >= this.range.untilMs ? Number.POSITIVE_INFINITY : wantedMs;
    await timeline.advance(
      untilMs,
      () => signal.aborted || this.targetMs !== null || performance.now() > deadline,
      this.observer,
    );
    const { nextMs, reachedMs } = timeline;
    if (nextMs === null) this.phase = "ended";
    this.nowMs = Math.min(
      nextMs === null || nextMs <= untilMs ? reachedMs : wantedMs,
      this.range.untilMs ?? Number.POSITIVE_INFINITY,
    );
  }

  private goTo(targetMs: number): void {
    if (this.seeking === "forward" && targetMs < this.nowMs) this.say("a pipe can only be played forward");
    else {
      if (this.seeking === "slow") this.say("seeking in a .gz is slower: it is unpacked from its start");
      this.targetMs = targetMs;
    }
  }

  /** Pauses where the incident is all on screen: at its end, which is when its last line was written. */
  private jumpToIncident(direction: 1 | -1): void {
    if (!this.index) {
      this.say("a pipe has no list of incidents; use → or +");
      return;
    }
    const { firstMs, lastMs, findings } = this.index;
    const harmful = findings.filter(({ severity }) => severity !== "info");
    const incidents = harmful.length > 0 ? harmful : findings;
    const starts = incidents.map(({ startMs }) => startMs).sort((a, b) => a - b);
    const stops = incidents
      .map(({ startMs, endMs }) => {
        const nextMs = starts.find((ms) => ms >= startMs + INCIDENTS_APART_MS) ?? Number.POSITIVE_INFINITY;
        const stopMs = Math.min(endMs + 100, startMs + INCIDENT_SHOWN_MS + 100, nextMs - SECOND_MS);
        return Math.max(firstMs, Math.min(lastMs, stopMs));
      })
      .sort((a, b) => a - b)
      // Incidents that end together are on one screen.
      .filter((ms, index, all) => (all[index + 1] ?? Number.POSITIVE_INFINITY) - ms >= SECOND_MS);
    const fromMs = this.targetMs ?? this.nowMs;
    const position = direction > 0 ? stops.findIndex((ms) => ms > fromMs) : stops.findLastIndex((ms) => ms < fromMs);
    const stop = stops[position];
    if (stop === undefined) this.say(direction > 0 ? "no later incident" : "no earlier incident");
    else {
      this.goTo(stop);
      this.say(`incident ${position + 1} of ${stops.length}`);
      this.paused = true;
    }
  }

  private say(text: string): void {
    this.notice = { text, untilAt: performance.now() + NOTICE_MS - FRAME_MS };
  }
}
