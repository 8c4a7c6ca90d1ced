import type { InputEvent, LineEvent, ParseEvent } from "../parse/events.ts";
import type { Fact, FactOf, MemberDetails } from "../parse/facts.ts";
import type { ProbeEvent } from "../probes/index.ts";
import { NO_TIME } from "../text/format.ts";
import { clip } from "../text/safe.ts";
import { route } from "./assign-stream.ts";
import { pushCapped } from "./capped.ts";
import { clockOffsetOf, compareClocks, onClusterClock } from "./clocks/correct.ts";
import { type GapEvent, reduceGap } from "./gaps.ts";
import { reduceKubernetes } from "./kubernetes/index.ts";
import { addToOverview } from "./overview.ts";
import { cutMaintenance, reduceMaintenance } from "./process/maintenance.ts";
import { endRun, isFailure, placeInRun, type Run } from "./process/runs.ts";
import { withoutThrowAwayRun } from "./process/throw-away-run.ts";
import { cutOutages, noteClusterFormed, notePeerUrl, reduceMembership, reducePeer } from "./raft/peers.ts";
import { cutGap, noteConfiguration, noteHeartbeat, type RaftFact, reduceRaft, restartRaft } from "./raft/raft.ts";
import { raftHappening } from "./raft/raft-events.ts";
import { rememberLine } from "./recent-lines.ts";
import type { SlowRequest } from "./requests/request.ts";
import { currentPeriods, noteSampling, reduceRequestLine, reduceStallSign } from "./requests/slowness.ts";
import { notePause, reduceSamples } from "./samples.ts";
import { listenUrlsOn } from "./selectors/settings.ts";
import { clearAlarmsAfterPut, clearSignals, reduceSignal } from "./signals.ts";
import { LATE_MS, type State, type Stream } from "./state.ts";
import { addToTimeline, type Happening, type TimelineEvent } from "./timeline.ts";
import { countWarning, warningLevel } from "./warnings.ts";

export type StoreEvent = ParseEvent | ProbeEvent | GapEvent | { readonly type: "tick"; readonly atMs: number };

/** Told of things as they happen, for output that cannot wait for a snapshot. */
export interface Observer {
  /** At its first line. Later lines amend the same object. */
  request(stream: Stream, request: SlowRequest): void;
  event?(stream: Stream, item: TimelineEvent): void;
}

const MAX_COMPLAINTS = 5;
const MAX_NOTES = 20;
const MAX_NAME_LENGTH = 253;

/** The switch below has narrowed `event.fact`, which TypeScript does not carry over to `event`. */
function withFact<Of extends Fact>(event: LineEvent, _fact: Of): LineEvent<Of> {
  return event as LineEvent<Of>;
}

function noteDetails(stream: Stream, run: Run, details: MemberDetails, { atMs, line }: LineEvent): void {
  if (details.id) {
    stream.id = details.id;
    run.sawId = true;
  }
  stream.clusterId = details.clusterId ?? stream.clusterId;
  stream.quotaBytes = details.quotaBytes ?? stream.quotaBytes;
  Object.assign(run.settings, details.settings);
  if (details.lastIndex) run.lastIndexes[details.lastIndex.of] = { index: details.lastIndex.index, line };
  if (details.peerUrl) notePeerUrl(stream.peers, ...details.peerUrl);
  if (details.name) run.name = clip(details.name, MAX_NAME_LENGTH);
  if (details.version) run.version = clip(details.version, MAX_NAME_LENGTH);
  if (details.databaseBytes)
    stream.database = { atMs, sizeBytes: details.databaseBytes, inUseBytes: details.databaseInUseBytes ?? null, line };
}

function leaveProcess(stream: Stream, atMs: number): void {
  cutGap(stream.raft);
  cutOutages(stream.peers);
  cutMaintenance(stream.maintenance, atMs);
}

function reduceMilestone(stream: Stream, run: Run, event: LineEvent<FactOf<"milestone">>): Happening | null {
  const { reached } = event.fact;
  if (reached === "database") run.databaseMs ??= event.atMs;
  else if (reached === "applying") pushCapped(run.snapshotTimes, event.atMs, 2);
  else if (reached !== "serving") {
    run.raftMs = event.atMs;
    run.isFresh = reached === "new-raft";
    restartRaft(stream.raft, event, run.isFresh);
    if (reached !== "forced-raft") return null;
    run.forced = { atMs: event.atMs, line: event.line };
    return { event: "member-forced" };
  } else if (run.servingMs === null) {
    run.servingMs = event.atMs;
    run.blocked = null;
    noteConfiguration(stream.raft, event.atMs, false);
    return { event: "serving", afterMs: run.sawStart ? Math.max(0, event.atMs - run.first.atMs) : null };
  }
  return null;
}

function reduceRaftLine(stream: Stream, run: Run, event: LineEvent<RaftFact>): Happening | null {
  const { fact } = event;
  // 3.3 logs the members that it recovers before it starts raft.
  if (fact.kind === "membership") reduceMembership(stream.peers, fact);
  else if (!run.end && run.sawStart && run.raftMs === null) {
    run.raftMs = event.atMs;
    restartRaft(stream.raft, event, false);
  }
  const { learners } = stream.raft;
  const leaderTerm = reduceRaft(stream.raft, event, stream.id);
  noteConfiguration(stream.raft, event.atMs, run.servingMs === null && (run.sawStart || run.raftMs !== null));
  if (run.end) cutGap(stream.raft);
  if (!leaderTerm) return raftHappening(fact, run, learners);
  run.leaderMs ??= event.atMs;
  const { leader: id, term, isPlanned, previous } = leaderTerm;
  return { event: "leader-elected", id, term, isPlanned, isSelf: id === stream.id, isFirst: previous === null };
}

/** When the process began to serve, or else when it started. */
function phaseMsOf(run: Run): number {
  return run.servingMs ?? run.first.atMs;
}

function reduceFact(
  stream: Stream,
  run: Run,
  event: LineEvent,
  counts: boolean,
  observer?: Observer,
): Happening | null {
  const { fact, atMs, line } = event;
  switch (fact.kind) {
    case "request": {
      const request = counts ? reduceRequestLine(stream.slowness, withFact(event, fact)) : null;
      if (counts) addToOverview(stream.overview, atMs, fact.durationMs, request !== null);
      if (request && run.end?.how === "signal") request.wasCutByStop = true;
      if (request) observer?.request(stream, request);
      return clearAlarmsAfterPut(stream.signals, withFact(event, fact), phaseMsOf(run));
    }
    case "fsync":
    case "read-loop":
    case "read-retry":
    case "late-heartbeat":
      if (fact.kind === "late-heartbeat") noteHeartbeat(stream.raft, stream.id);
      if (counts) reduceStallSign(stream.slowness, withFact(event, fact));
      return fact.kind === "fsync" ? { event: "slow-fsync", durationMs: fact.durationMs } : null;
    case "role":
    case "leader":
    case "leaderless":
    case "vote-request":
    case "vote":
    case "transfer":
    case "configuration":
    case "voters":
    case "membership":
      return reduceRaftLine(stream, run, withFact(event, fact));
    case "peer": {
      // A process that is shutting down loses every peer.
      const outage = run.end ? null : reducePeer(stream.peers, withFact(event, fact), run.sawStart);
      if (!outage || outage.wasNeverUp) return null;
      const how = outage.refusals > 0 ? "refused" : outage.timeouts > 0 ? "timed-out" : "closed";
      return outage.outcome === "recovered"
        ? { event: "peer-back", id: fact.id }
        : { event: "peer-lost", id: fact.id, how };
    }
    case "cluster-formed":
      noteClusterFormed(stream.peers, run.first.atMs);
      return null;
    case "start":
      run.sawBanner ||= fact.isBanner;
      return null;
    case "milestone":
      return reduceMilestone(stream, run, withFact(event, fact));
    case "blocked":
      run.blocked = { on: fact.on, atMs, line, firstMs: run.blocked?.on === fact.on ? run.blocked.firstMs : atMs };
      return { event: "blocked", on: fact.on };
    case "stop":
    case "fatal":
    case "exit":
      if (!endRun(run, withFact(event, fact)) || !run.end) return null;
      leaveProcess(stream, atMs);
      // A failed start closes the server first and gives its reason after.
      return (run.end.how === "closed" && run.servingMs === null) || run.end.awaitsFatalLine
        ? null
        : { event: isFailure(run.end) ? "fatal" : "stopped", how: run.end.how, reason: run.end.reason };
    case "maintenance": {
      const job = reduceMaintenance(stream.maintenance, withFact(event, fact));
      return job && { event: job.job, durationMs: atMs - job.startMs };
    }
    case "snapshot":
      return { event: "snapshot", what: fact.what };
    case "signal": {
      // A process that is shutting down forgets its peers before it stops listening to them.
      if (run.end && fact.id === "unknown-peer") return null;
      // The line that says that a defragmentation failed is also its end.
      if (fact.detail.startsWith("failed to defragment"))
        cutMaintenance(
          stream.maintenance.filter(({ job }) => job === "defrag"),
          atMs,
        );
      const signal = reduceSignal(stream.signals, withFact(event, fact), phaseMsOf(run));
      return (
        signal && {
          event: signal.isCleared ? "alarm-cleared" : "signal",
          id: signal.id,
          detail: signal.detail,
        }
      );
    }
    case "all-clear":
      return clearSignals(stream.signals, fact.ids, event, phaseMsOf(run));
    case "other":
      return null;
  }
}

function noteWarning(stream: Stream, run: Run, event: LineEvent, counts: boolean): void {
  const { atMs, line, message, fact } = event;
  // A fatal error during a stop ends nothing, so no incident would quote it.
  if (fact.kind === "fatal" && counts && !isFailure(run.end)) {
    const failure: LineEvent = { ...event, message: fact.error, fact: { kind: "other", weight: "failure" } };
    countWarning(stream.warnings, failure, event.level || "panic", false);
  }
  const level = warningLevel(event);
  if (level && counts) countWarning(stream.warnings, event, level, run.end !== null);
  if ((level || event.level === "") && (fact.kind === "signal" || (fact.kind === "other" && fact.weight !== "routine")))
    pushCapped(run.complaints, { atMs, line, message, level: event.level }, MAX_COMPLAINTS);
}

function announce(stream: Stream, what: Happening, { atMs, line }: LineEvent, observer?: Observer): void {
  const item = { what, atMs, line, count: 1 };
  addToTimeline(stream.timeline, item);
  observer?.event?.(stream, item);
}

/** Lines before `--since` are not counted, but they still tell who the member is and what state it was left in. */
function reduceLine(state: State, logged: LineEvent, observer?: Observer): void {
  const offsetMs = logged.atMs === NO_TIME ? 0 : clockOffsetOf(state, logged.stream.key);
  const event = offsetMs === 0 ? logged : { ...logged, atMs: logged.atMs - offsetMs };
  const { atMs } = event;
  const { sinceMs, untilMs } = state.range;
  if (untilMs !== null && atMs > untilMs) {
    state.isPastUntil = true;
    state.tickMs = untilMs;
    return;
  }
  const counts = sinceMs === null || atMs === NO_TIME || atMs >= sinceMs;
  const stream = route(state, event);
  if (counts && state.keepsHistory) rememberLine(stream.recentLines, event);
  for (const own of withoutThrowAwayRun(stream, event)) reduceOwnLine(stream, own, counts, observer);
  compareClocks(state, stream, event);
}

function reduceOwnLine(stream: Stream, event: LineEvent, counts: boolean, observer?: Observer): void {
  const { atMs } = event;
  const { run, isStart } = placeInRun(stream.runs, event);
  if (isStart) {
    leaveProcess(stream, stream.runs.list.at(-2)?.lastMs ?? atMs);
    Object.assign(stream.peers, { activeSinceMs: new Map(), awaited: [] });
    if (counts) {
      stream.runs.starts++;
      announce(stream, { event: "started" }, event, observer);
    }
  }
  if (event.details) noteDetails(stream, run, event.details, event);
  if (event.sampledAs !== null && event.fact.kind !== "signal" && counts && atMs !== NO_TIME)
    noteSampling(stream.slowness, event.sampledAs, atMs);
  const what = reduceFact(stream, run, event, counts, observer);
  if (what && counts) announce(stream, what, event, observer);
  if (event.fact.kind !== "request") noteWarning(stream, run, event, counts);
}

function reduceInput(state: State, event: InputEvent): void {
  const { input, notes } = state;
  if (event.complaint?.latest) state.complaints.set(event.complaint.streamKey, event.complaint.latest);
  else if (event.complaint) state.complaints.delete(event.complaint.streamKey);
  for (const name of Object.keys(input) as (keyof typeof input)[]) input[name] += event.counts[name];
  for (const note of event.notes) if (notes.length < MAX_NOTES && !notes.includes(note)) notes.push(note);
}

function reduceGapInRange({ gaps, samples, range: { untilMs } }: State, event: GapEvent): void {
  if (event.why === "paused") notePause(samples);
  if (untilMs === null || (event.toMs ?? event.fromMs) <= untilMs) reduceGap(gaps, event);
  else if (event.fromMs <= untilMs) reduceGap(gaps, { ...event, toMs: null });
}

/** Evidence comes late when a host is back, or one file is read after another, and may then change what was long over. */
function noteLateness(state: State, event: StoreEvent): void {
  if (event.type === "tick" || event.type === "input") return;
  const atMs = event.type === "gap" ? event.fromMs : event.atMs;
  if (atMs > state.latestMs) state.latestMs = atMs;
  else if (atMs < state.latestMs - LATE_MS && atMs !== NO_TIME) state.lateEvents++;
}

/** Updates the state in place, which copying would make several times slower. The same events always give the same state. */
export function reduce(state: State, event: StoreEvent, observer?: Observer): void {
  noteLateness(state, event);
  if (event.type === "line") reduceLine(state, event, observer);
  else if (event.type === "tick") state.tickMs = state.isPastUntil ? (state.range.untilMs ?? event.atMs) : event.atMs;
  else if (event.type === "gap") reduceGapInRange(state, event);
  else if (event.type === "probe")
    reduceSamples(state.samples, onClusterClock(state, event), (host) => listenUrlsOn(state, host));
  else {
    if (event.type === "input") reduceInput(state, event);
    reduceKubernetes(state.kubernetes, event, state.range, () =>
      state.streams.flatMap(({ slowness }) => currentPeriods(slowness).filter(({ large }) => large.length > 0)),
    );
  }
}
