import { uniq } from "es-toolkit";
import type { LineEvent, LineRef } from "../../parse/events.ts";
import type { Fact, FactOf, Settings } from "../../parse/facts.ts";
import { quoted, quotedEnds } from "../../parse/messages/row.ts";
import { systemErrorIn } from "../../parse/messages/system-errors.ts";
import { NO_TIME, SECOND_MS } from "../../text/format.ts";
import { pushKeepingGravest } from "../capped.ts";

export interface Moment {
  readonly atMs: number;
  readonly line: LineRef;
}

export interface RunEnd extends Moment {
  readonly how: FactOf<"stop" | "fatal">["how"];
  /** The signal's name, or the error. */
  readonly reason: string;
  /** The line just before, where that holds the real error. */
  readonly before?: LineRef;
  /** etcd gives this error only as it starts. */
  readonly isAtStart?: boolean;
  /** etcd has given up, and its fatal line, which may say more, is still to come. */
  readonly awaitsFatalLine?: boolean;
  /** No line says that the process ended. Its last line only reads like a fatal one. */
  readonly isImplied?: boolean;
}

/** One process's life. */
export interface Run {
  /** Its start was logged. If not, the log begins in the middle of it. */
  readonly sawStart: boolean;
  readonly first: Moment;
  /** It has only what k3s said of etcd, and gives way to the run that etcd's own first line begins. */
  readonly isHearsay: boolean;
  sawBanner: boolean;
  sawId: boolean;
  /** It has lines below the level of a warning. Raft's are, so without any the log does not tell who leads. */
  hasInfoLines: boolean;
  lastInfoMs: number;
  /** When the next run began, if the cap has left that one out. */
  forgottenFromMs: number | null;
  name: string | null;
  version: string | null;
  readonly settings: Settings;
  /** It began with an empty data folder. */
  isFresh: boolean;
  /** It was started with --force-new-cluster. */
  forced: Moment | null;
  /** Where its WAL and its database ended when it started. */
  readonly lastIndexes: Partial<Record<"wal" | "database", { readonly index: number; readonly line: LineRef }>>;
  /** When it passed each step of starting. */
  databaseMs: number | null;
  raftMs: number | null;
  leaderMs: number | null;
  servingMs: number | null;
  blocked: (Moment & { readonly on: FactOf<"blocked">["on"]; readonly firstMs: number }) | null;
  /** When it took its last two raft snapshots. */
  readonly snapshotTimes: number[];
  end: RunEnd | null;
  lastMs: number;
  lastLine: LineRef;
  /** Its latest few lines that may have been errors: any but those that are known to be routine or of level info. */
  readonly complaints: (Moment & { readonly message: string; readonly level: string })[];
  /** `lastMs` without the latest burst of nondescript lines, which may turn out to be the next process's first. */
  surelyLastMs: number | null;
  surelyLastLine: LineRef;
}

export interface Runs {
  readonly list: Run[];
  /** Exact, however many runs are kept. */
  starts: number;
  /** Runs that the cap left out, and how many of those had failed. */
  readonly dropped: { count: number; failed: number };
}

/** The warnings that a new process logs before its command line come within milliseconds of it. */
const PREAMBLE_MS = SECOND_MS;
/** A journal gives 3.4's lines no level, and may lose the last of them, so the last line need not be the error. */
const SOUNDS_LIKE_ERROR =
  /fail|error|cannot|can't|could ?n[o']t|unable|invalid|missing|denied|refused|no such|must |should |unknown|expected/i;
const MAX_RUNS = 100;
/** etcd exits within this of the line that says why. */
const LAST_WORDS_MS = 5 * SECOND_MS;

export function isFailure(end: RunEnd | null): boolean {
  return end?.how === "fatal" || end?.how === "panic" || end?.how === "flags";
}

/** The first run, and the first to end in each way, matter most: the rest of a crash loop repeats them. */
function gravityOf(run: Run, all: readonly Run[]): number {
  const ending = ({ end }: Run): string => `${end?.how} ${end?.reason.slice(0, 60).replace(/\d+/g, "")}`;
  const before = all[all.indexOf(run) - 1];
  const isFirst = !before || ending(before) !== ending(run);
  return (isFailure(run.end) ? 2 : run.end ? 0 : 1) + (isFirst ? 3 : 0);
}

function beginRun(runs: Runs, { atMs, line, isHearsay }: LineEvent, sawStart: boolean): Run {
  const previous = runs.list.at(-1);
  if (previous && (atMs - previous.lastMs < PREAMBLE_MS || previous.lastMs === NO_TIME)) {
    if (previous.surelyLastMs === null) runs.list.pop();
    else {
      previous.lastMs = previous.surelyLastMs;
      previous.lastLine = previous.surelyLastLine;
    }
  }
  const run: Run = {
    sawStart,
    first: { atMs, line },
    isHearsay,
    sawBanner: false,
    sawId: false,
    hasInfoLines: false,
    lastInfoMs: NO_TIME,
    forgottenFromMs: null,
    name: null,
    version: null,
    settings: {},
    isFresh: false,
    forced: null,
    lastIndexes: {},
    databaseMs: null,
    raftMs: null,
    leaderMs: null,
    servingMs: null,
    blocked: null,
    snapshotTimes: [],
    end: null,
    lastMs: atMs,
    lastLine: line,
    complaints: [],
    surelyLastMs: null,
    surelyLastLine: line,
  };
  const dropped = pushKeepingGravest(runs.list, run, MAX_RUNS, (old) => gravityOf(old, runs.list));
  if (!dropped) return run;
  runs.dropped.count++;
  if (isFailure(dropped.end)) runs.dropped.failed++;
  const before = runs.list.findLast(({ first }) => first.atMs <= dropped.first.atMs);
  if (before) before.forgottenFromMs ??= dropped.first.atMs;
  return run;
}

function isNewProcess(current: Run | undefined, { fact }: LineEvent): boolean {
  const hasOnlyCommandLine = current?.sawStart === true && !current.sawBanner && !current.end;
  if (fact.kind === "start") return !(fact.isBanner && hasOnlyCommandLine);
  // An unknown flag stops etcd before it logs anything else.
  return (
    fact.kind === "fatal" &&
    fact.how === "flags" &&
    !hasOnlyCommandLine &&
    !(current?.sawStart && !current.end && current.databaseMs === null && current.raftMs === null)
  );
}

/** A log that has only warnings shows no starts. A process exits at its fatal line, so a later one is the next process's. */
function isAnotherDeath({ end }: Run, { fact, level, atMs }: LineEvent): boolean {
  const hasEnded = !!end && isFailure(end) && !end.awaitsFatalLine;
  return hasEnded && fact.kind === "fatal" && level === "fatal" && atMs - end.atMs > PREAMBLE_MS;
}

/** A process that has given up may still log these. Any other fact comes from one that went on. */
const FACTS_OF_AN_END: readonly Fact["kind"][] = ["other", "signal", "blocked", "stop", "fatal", "exit"];

/** The run that a line belongs to, and whether the line starts it. */
export function placeInRun(runs: Runs, event: LineEvent): { readonly run: Run; readonly isStart: boolean } {
  if (runs.list.at(-1)?.isHearsay && !event.isHearsay) runs.list.pop();
  const current = runs.list.at(-1);
  const { fact, atMs, line } = event;
  const isStart = (fact.kind === "start" || fact.kind === "fatal") && isNewProcess(current, event);
  const run = isStart || !current || isAnotherDeath(current, event) ? beginRun(runs, event, isStart) : current;
  // A member that joins tries each name in its list, and one that does not resolve need not end the start.
  if (run.end?.awaitsFatalLine && !FACTS_OF_AN_END.includes(fact.kind)) run.end = null;
  if (fact.kind !== "other") {
    run.surelyLastMs = atMs;
    run.surelyLastLine = line;
  } else if (atMs - run.lastMs > PREAMBLE_MS && run.lastMs !== NO_TIME) {
    run.surelyLastMs = run.lastMs;
    run.surelyLastLine = run.lastLine;
  }
  if (atMs !== NO_TIME) run.lastMs = atMs;
  run.lastLine = line;
  run.hasInfoLines ||= event.level === "info" || event.level === "";
  if (event.level === "info") run.lastInfoMs = atMs;
  return { run, isStart };
}

export function lastWords({ complaints }: Run, atMs: number): Run["complaints"] {
  return complaints.filter((complaint) => atMs - complaint.atMs < LAST_WORDS_MS);
}

/** "cannot fetch cluster info" leaves each peer's error to the warnings before it. */
function withEarlierErrors(run: Run, error: string, atMs: number): Pick<RunEnd, "reason" | "before"> {
  const earlier = error.includes("cannot fetch cluster info") ? lastWords(run, atMs) : [];
  const dials = uniq(earlier.flatMap(({ line }) => /(?:dial tcp|x509: |tls: )[^"]{1,200}/.exec(line.text)?.[0] ?? []));
  return dials.length > 0
    ? { reason: `${error} (${quoted(dials.join("; "))})`, before: earlier.at(-1)?.line }
    : { reason: error };
}

function endOfRun(run: Run, { fact, atMs, line }: LineEvent<FactOf<"stop" | "fatal" | "exit">>): RunEnd {
  if (fact.kind === "stop") return { how: fact.how, reason: fact.signal ?? "", atMs, line };
  if (fact.kind === "fatal") {
    const { how, isAtStart, awaitsFatalLine } = fact;
    return { how, isAtStart, awaitsFatalLine, ...withEarlierErrors(run, fact.error, atMs), atMs, line };
  }
  // k3s exits for many reasons that are not etcd's, so only etcd's own unit is taken to have died of its last line.
  const last = !/^(?:k3s|k0s|rke2)/.test(fact.unit)
    ? lastWords(run, atMs).findLast(({ message }) => SOUNDS_LIKE_ERROR.test(message))
    : null;
  const reason = last ? quotedEnds(last.message) : `${fact.unit} exited with status ${fact.status}`;
  return { how: "fatal", reason, before: last?.line, atMs, line };
}

/** Returns whether the line gave the cause: a process that is going down says so several times, and the first has it. */
export function endRun(run: Run, event: LineEvent<FactOf<"stop" | "fatal" | "exit">>): boolean {
  const end = endOfRun(run, event);
  const how = run.end?.how;
  const isWorse = isFailure(end) && (how === "closed" || (how === "signal" && systemErrorIn(end.reason) !== null));
  const isAwaited = !!run.end?.awaitsFatalLine && event.fact.kind === "fatal";
  const replaces = !how || isWorse || isAwaited || (how === "killed" && end.how === "out-of-memory");
  if (replaces) run.end = isAwaited ? { ...end, isAtStart: true } : end;
  return replaces;
}

/** etcd says that it is ready just before it opens its client port, which can still fail. */
const OPENING_PORTS_MS = SECOND_MS;

/** A run whose start is not in the log was serving, unless the log shows it still starting. */
export function wasServing({ servingMs, sawStart, databaseMs, raftMs, end }: Run): boolean {
  if (servingMs === null) return !end?.isAtStart && !sawStart && databaseMs === null && raftMs === null;
  return !(sawStart && end && isFailure(end) && end.atMs - servingMs < OPENING_PORTS_MS);
}
