import { once } from "node:events";
import { diagnose } from "../../diagnose/diagnose.ts";
import type { LineEvent } from "../../parse/events.ts";
import { type GapEvent, noCounts } from "../../parse/events.ts";
import { FileParser } from "../../parse/file-parser.ts";
import type { ClockEvent, ProbeEvent, ProbeId } from "../../probes/index.ts";
import type { Target } from "../../probes/types.ts";
import { PipeSource } from "../../sources/pipe.ts";
import { sleep } from "../../sources/sleep.ts";
import type { LogFile, Source, SourceStatus } from "../../sources/source.ts";
import { clockOffsetOf } from "../../store/clocks/correct.ts";
import type { StoreEvent } from "../../store/reducer.ts";
import { type Observer, reduce } from "../../store/reducer.ts";
import { lastLineMs, type Member, membersOf } from "../../store/selectors/members.ts";
import { areMetricsCalm, endpointNotes, hostNotes, isHostCalm } from "../../store/selectors/metrics.ts";
import { settingsOf } from "../../store/selectors/settings.ts";
import { newState, type State, type TimeRange } from "../../store/state.ts";
import { NO_TIME, SECOND_MS } from "../../text/format.ts";
import { futureSinceNotes } from "../read-all.ts";
import type { Recorder } from "../recording/recorder.ts";
import { type Command, Session, type Snapshot } from "../session.ts";
import type { DataWatch } from "./data-watch.ts";
import { GapWatch } from "./gaps.ts";
import { poll } from "./poller.ts";

/** Just after a line, the seconds matter, and a stall is about to be called over. Later, a redraw only costs CPU. */
const BUSY_FOR_MS = 15 * SECOND_MS;
const BUSY_TICK_MS = SECOND_MS;
const IDLE_TICK_MS = 5 * SECOND_MS;

/** One stream's lines are out of order by less than this, unless its clock was set back. */
const SET_BACK_MS = 5 * SECOND_MS;

/** Follows the present beside the session, once a second, even while the view is paused. */
export interface Companion {
  look(snapshot: Snapshot): void;
  /** For the user. */
  readonly notices: readonly string[];
  finish?(): Promise<void>;
}

export interface LivePlan {
  readonly sources: readonly Source[];
  readonly targets: readonly Target<ProbeId>[];
  readonly data?: DataWatch;
  readonly range: TimeRange;
  /** `--for`: it ends by itself this long after etcd's history has been read, but not before the others' has. */
  readonly forMs?: number;
  readonly recorder?: Recorder;
  readonly hook?: Companion;
}

/** Follows sources as they grow. */
export class LiveSession extends Session {
  readonly state: State;
  private readonly statuses = new Map<Source, { status: SourceStatus; sinceMs: number }>();
  /** The newest live line's time, and when it arrived: another host's clock may be anywhere. */
  private anchor: { readonly lineMs: number; readonly at: number } | null = null;
  private frozen: State | null = null;
  private openedMs: number | null = null;
  private lastLineAt = Number.NEGATIVE_INFINITY;
  private lastTickAt = 0;
  private progressShownAt = Number.NEGATIVE_INFINITY;
  private readonly lastLiveMs = new Map<string, number>();
  private wasSetBack = false;
  private readonly otherHistories: Promise<void>[] = [];
  private readonly gaps = new GapWatch(
    () => this.nowMs(),
    (event) => this.takeGap(event),
  );
  private readonly companions: Companion[] = [];
  private hasLoaded = (): void => {};

  constructor(
    private readonly plan: LivePlan,
    private readonly observer?: Observer,
  ) {
    super();
    this.state = newState(plan.range, { keepsHistory: !observer });
    if (plan.hook) this.accompany(plan.hook);
    for (const source of plan.sources)
      this.statuses.set(source, { status: { state: "loading", doneBytes: 0, totalBytes: null }, sinceMs: Date.now() });
  }

  async run(signal: AbortSignal, holdsAtEnd: boolean): Promise<void> {
    const finished = new AbortController();
    const stop = (): void => finished.abort();
    signal.addEventListener("abort", stop);
    if (signal.aborted) stop();
    const ticker = setInterval(() => {
      if (this.openedMs !== null) this.gaps.look();
      this.keepRecording();
      this.tick();
      this.showCompanions();
    }, BUSY_TICK_MS);
    const { sources, targets, forMs } = this.plan;
    const watcher = { state: this.state, nowMs: () => this.nowMs(), emit: (event: ProbeEvent) => this.take(event) };
    // The history says which process and port to look for.
    const loaded = new Promise<void>((resolve) => {
      this.hasLoaded = resolve;
      if (sources.length === 0) resolve();
    });
    const polling = loaded.then(() =>
      Promise.all([
        ...targets.map((target) => poll(target, watcher, finished.signal)),
        this.plan.data?.run(watcher, finished.signal),
        forMs &&
          sleep(forMs, finished.signal)
            .then(() => Promise.all(this.otherHistories))
            .then(stop),
      ]),
    );
    const following = async (): Promise<void> => {
      await Promise.all(sources.map((source) => this.follow(source, finished.signal)));
      if (holdsAtEnd && !finished.signal.aborted) await once(finished.signal, "abort");
      this.hasLoaded();
      stop();
    };
    try {
      await Promise.all([following(), polling]);
      if (forMs) this.take(this.clock());
    } finally {
      clearInterval(ticker);
      stop();
      this.showCompanions();
      await Promise.all([this.closeRecording(), ...this.companions.map((companion) => companion.finish?.())]);
      reduce(this.state, { type: "input", counts: noCounts(), notes: this.plan.hook?.notices ?? [] });
      this.changed();
    }
  }

  /** A pipe's writer waits too, but a file is rotated away, and a measurement cannot be taken later. */
  override get canWait(): boolean {
    const { sources, targets, data, recorder, hook } = this.plan;
    return (
      targets.length === 0 && !data && !recorder && !hook && sources.every((source) => source instanceof PipeSource)
    );
  }

  command(command: Command): void {
    if (command.type === "data") this.plan.data?.ask(command.insists);
    if (command.type !== "pause") return;
    this.frozen = this.frozen ? null : structuredClone(this.state);
    this.changed();
  }

  accompany(companion: Companion): void {
    this.companions.push(companion);
  }

  private showCompanions(): void {
    if (this.companions.length === 0) return;
    const described = this.frozen ? { ...this.describe(), state: this.state } : null;
    const snapshot = described ? { ...described, diagnosis: diagnose(this.state) } : this.recentSnapshot();
    for (const companion of this.companions) companion.look(snapshot);
  }

  private keepRecording(): void {
    const { recorder } = this.plan;
    if (!recorder) return;
    const members = membersOf(this.state);
    recorder.flush(this.clock(members).atMs, this.openedMs === null);
    for (const member of members) {
      const folder = member.host?.latest?.sample.dataDir ?? settingsOf(member)["data-dir"];
      if (folder && member.streams.at(-1)?.ref.host === null) void recorder.warnIfOn(folder);
    }
  }

  private async closeRecording(): Promise<void> {
    const { recorder } = this.plan;
    await recorder?.close(this.clock().atMs);
    if (recorder?.stopNotice) reduce(this.state, { type: "input", counts: noCounts(), notes: [recorder.stopNotice] });
  }

  private takeGap(event: GapEvent): void {
    this.plan.recorder?.gap(event);
    reduce(this.state, event);
    if (!this.frozen) this.changed();
  }

  /** How many lines the files held that were deleted unread cannot be known, but their time can. */
  private noteLostFiles({ name, host = null }: Source, file: LogFile, toMs: number): void {
    const streamKey = file.stream.key;
    const fromMs = Math.min(toMs, this.state.routes.get(streamKey)?.runs.list.at(-1)?.lastMs ?? toMs);
    const message = `The files before ${file.name} were rotated away before they could be read.`;
    this.takeGap({ type: "gap", source: name, host, streamKey, why: "lines-dropped", message, fromMs, toMs });
  }

  private take(event: ProbeEvent): void {
    if (event.probe !== "clock") this.plan.recorder?.reply(event);
    reduce(this.state, event);
    // A calm host's figures can wait for the next tick, which saves a diagnosis and a frame.
    if (this.frozen || (event.probe === "host" && isHostCalm(this.state))) return;
    const isRead = event.probe === "data" && "text" in event.reply;
    this.changed(isRead || (event.probe === "metrics" && areMetricsCalm(this.state)));
  }

  private clock(members = membersOf(this.state)): ClockEvent {
    const lastMs = this.wasSetBack ? NO_TIME : lastLineMs(members);
    return { type: "probe", probe: "clock", atMs: Math.max(this.nowMs(), lastMs) };
  }

  private tick(): void {
    const now = performance.now();
    const isWaiting = [...this.statuses.values()].some(({ status }) => status.state === "waiting");
    if (
      this.frozen ||
      (now - this.lastLineAt > BUSY_FOR_MS && now - this.lastTickAt < IDLE_TICK_MS - 100 && !isWaiting)
    )
      return;
    this.lastTickAt = now;
    this.changed();
  }

  protected describe(): Omit<Snapshot, "diagnosis"> {
    reduce(this.state, { type: "tick", atMs: this.nowMs() });
    if (this.wasSetBack) reduce(this.state, this.clock());
    const state = this.frozen ?? (this.showsOnlyProgress() ? newState(this.state.range) : this.state);
    const sources = [...this.statuses].map(([{ name }, entry]) => ({ name, ...entry }));
    return {
      state,
      status: {
        mode: "live",
        paused: this.frozen !== null,
        sources,
        metricsNotes: endpointNotes(state),
        hasMetrics: (state.samples.metrics?.length ?? 0) > 0,
        hasHostStats: this.plan.targets.some(({ probe }) => probe === "host"),
        data: this.plan.data?.isOn ? "on" : this.plan.data ? "on-request" : "off",
        hasLiveLine: this.anchor !== null,
        notes: [
          ...futureSinceNotes(state.range, this.nowMs()),
          ...hostNotes(state),
          ...(this.plan.recorder?.notices ?? []),
          ...this.companions.flatMap(({ notices }) => notices),
        ],
      },
      openedMs: this.openedMs,
      notice: null,
    };
  }

  /** Until the history is read the screen shows a progress bar, which needs no diagnosis and few frames. */
  private showsOnlyProgress(): boolean {
    const isLoading = [...this.statuses.values()].some(({ status }) => status.state === "loading");
    return isLoading && this.openedMs === null && !this.observer;
  }

  protected override changed(isRoutine = false): void {
    if (this.showsOnlyProgress()) {
      if (performance.now() - this.progressShownAt < BUSY_TICK_MS) return;
      this.progressShownAt = performance.now();
    }
    super.changed(isRoutine);
  }

  private nowMs(): number {
    return this.anchor ? this.anchor.lineMs + performance.now() - this.anchor.at : Date.now();
  }

  private follow(source: Source, signal: AbortSignal): Promise<void> {
    let isLive = false;
    let isAnnouncing = false;
    const announce = (): void => {
      isAnnouncing = false;
      if (isLive) this.lastLineAt = performance.now();
      if (!this.frozen) this.changed();
    };
    const emit = (event: StoreEvent): void => {
      reduce(this.state, event, this.observer);
      if (event.type === "line" && isLive) this.noteLiveLine(event);
      // Listeners hear once of each batch of lines.
      if (!isAnnouncing) queueMicrotask(announce);
      isAnnouncing = true;
    };
    return source.follow(
      {
        open: (file) => {
          let { followsLoss } = file;
          return new FileParser(file, (event) => {
            if (followsLoss && event.type === "line") this.noteLostFiles(source, file, event.atMs);
            followsLoss &&= event.type !== "line";
            this.plan.recorder?.parsed(event, file.stream);
            emit(event);
          });
        },
        status: (status) => {
          // Lines that were written during a disconnection are history too.
          isLive = status.state === "following";
          this.setStatus(source, status);
        },
        readingOthers: (done) => this.otherHistories.push(done),
      },
      signal,
    );
  }

  private noteLiveLine({ stream: { key: stream }, atMs }: LineEvent): void {
    if (atMs === NO_TIME) return;
    const lineMs = atMs - clockOffsetOf(this.state, stream);
    const isSetBack = lineMs < (this.lastLiveMs.get(stream) ?? lastLineMs(this.membersLogging(stream))) - SET_BACK_MS;
    this.lastLiveMs.set(stream, lineMs);
    this.wasSetBack ||= isSetBack;
    if (isSetBack || !this.anchor || lineMs > this.anchor.lineMs) this.anchor = { lineMs, at: performance.now() };
  }

  private membersLogging(stream: string): Member[] {
    return membersOf(this.state).filter(({ streams }) => streams.at(-1)?.ref.key === stream);
  }

  private setStatus(source: Source, status: SourceStatus): void {
    const before = this.statuses.get(source);
    if (JSON.stringify(before?.status) === JSON.stringify(status)) return;
    this.statuses.set(source, { status, sinceMs: before?.status.state === status.state ? before.sinceMs : Date.now() });
    this.gaps.noteStatus(source, status);
    const hasHistory = [...this.statuses.values()].every((entry) => entry.status.state !== "loading");
    if (hasHistory) this.hasLoaded();
    if (hasHistory && status.state !== "waiting") this.openedMs ??= this.nowMs();
    this.changed();
  }
}
