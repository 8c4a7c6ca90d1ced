import { diagnose } from "../../diagnose/diagnose.ts";
import { noCounts } from "../../parse/events.ts";
import { LiveSession } from "../../playback/live/live-session.ts";
import { pollOnce } from "../../playback/live/poller.ts";
import { futureSinceNotes, readCaptures, readSources, requireEtcdLines } from "../../playback/read-all.ts";
import { meetsFailOn } from "../../report/fail-on.ts";
import { InputError } from "../../sources/errors.ts";
import { sleep } from "../../sources/sleep.ts";
import type { StoreEvent } from "../../store/reducer.ts";
import { reduce } from "../../store/reducer.ts";
import { lastLineMs } from "../../store/selectors/members.ts";
import { endpointNotes } from "../../store/selectors/metrics.ts";
import type { State } from "../../store/state.ts";
import { newState } from "../../store/state.ts";
import type { Inputs } from "../inputs.ts";
import { openInputs } from "../inputs.ts";
import type { Options } from "../options.ts";
import { printHtmlReport, printReport } from "../terminal/print-report.ts";
import { hasSpan, RangeCoverage, rangeEndingAt, rangeInCaptures } from "../time-range.ts";
import { prepareToFollow } from "./follow.ts";

interface Gathered {
  readonly state: State;
  /** What could not be read, to say beside the verdict. */
  readonly unread: readonly string[];
}

/** Rates need two readings. */
const HOST_INTERVAL_MS = 1000;

async function sampleOnce(state: State, targets: Inputs["targets"]): Promise<void> {
  const watcher = { state, nowMs: Date.now, emit: (event: StoreEvent) => reduce(state, event) };
  const { signal } = new AbortController();
  await Promise.all(
    targets.map(async (target) => {
      await pollOnce(target, watcher, signal);
      if (target.probe !== "host") return;
      await sleep(HOST_INTERVAL_MS, signal);
      await pollOnce(target, watcher, signal);
    }),
  );
}

/** `--for`. Interrupting it gives the report early. */
async function followAWhile(args: readonly string[], options: Options): Promise<Gathered> {
  const { name, plan } = await prepareToFollow(args, options);
  const session = new LiveSession(plan, { request: () => {} });
  const stopper = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => stopper.abort());
  await session.run(stopper.signal, false);
  const { state, status } = session.snapshot();
  const statuses = (status.mode === "live" ? status.sources : []).map((source) => source.status);
  const unread = statuses.flatMap((one) => ("message" in one ? one.message : []));
  if (state.input.lines === 0 && unread[0]) throw new InputError(`no line was read in that time: ${unread[0]}`);
  requireEtcdLines(state, name);
  // The state has a gap for each source that was lost.
  const awaited = statuses.flatMap((one) => (one.state === "waiting" ? one.message : []));
  reduce(state, { type: "input", counts: noCounts(), notes: awaited });
  return { state, unread: [...awaited, ...(plan.recorder?.notices ?? [])] };
}

async function readToTheEnd(args: readonly string[], options: Options): Promise<Gathered> {
  const inputs = await openInputs(args, options);
  const { recordings } = inputs;
  if (recordings.length > 0 && !inputs.isCapture)
    throw new InputError("a recording cannot be read together with a live host; give it alone, or with files");
  const captures = inputs.isCapture && (hasSpan(options) || recordings.length > 0) ? await inputs.captures(true) : null;
  const range = captures ? await rangeInCaptures(options, captures, recordings) : rangeEndingAt(options, Date.now());
  const state = newState(range, { keepsHistory: false });
  const coverage = new RangeCoverage(state.range);
  const emit = (event: StoreEvent): void => {
    if (event.type === "line") coverage.take(event);
    reduce(state, event);
  };
  await (captures ? readCaptures(captures, emit, range.untilMs) : readSources(inputs.sources(), emit));
  const dataReader = inputs.data && { plan: inputs.data, ...(await import("../read-data.ts")) };
  await dataReader?.readNamedData(state, dataReader.plan);
  requireEtcdLines(state, inputs.name);
  emit({ type: "input", counts: noCounts(), notes: coverage.check() });
  await sampleOnce(state, inputs.targets);
  return { state, unread: (await dataReader?.readMembersData(state, dataReader.plan)) ?? [] };
}

export async function report(args: readonly string[], options: Options): Promise<number> {
  const { state, unread } = await (options.for ? followAWhile(args, options) : readToTheEnd(args, options));
  const diagnosis = diagnose(state);
  const future = futureSinceNotes(state.range, lastLineMs(diagnosis.members));
  // Such a check could never fail.
  if (future[0] && options.failOn) throw new InputError(future[0]);
  await (options.html ? printHtmlReport : printReport)(state, diagnosis, options, [
    ...future,
    ...unread,
    ...endpointNotes(state, true),
  ]);
  return options.failOn && meetsFailOn(state, diagnosis, options.failOn) ? 1 : 0;
}
